"""The parts together, in a real sandbox, against the fake GitHub."""

import asyncio

from matebox.box.workspace import Workspace, prepare_commit
from matebox.gateway.git.addresses import ORIGIN_URL, box_git_config
from matebox.gateway.git.destination import Destination
from matebox.gateway.git.mirror import Mirror
from matebox.gateway.git.publisher import Publisher
from matebox.gateway.git.record import waiting_pushes
from matebox.gateway.git.remote import ForgeToken, Remote
from matebox.gateway.git.route import GitRoute
from matebox.gateway.git.signing import Signer
from matebox.gateway.server import GatewayServer
from matebox.guest import GATEWAY_PORT
from matebox.policy.addresses import GIT_PREFIX
from support.git_servers import ssh_key
from support.github import github  # noqa: F401
from support.publishing import BRANCH
from support.sandboxes import running, shell

WORKFLOW = ".github/workflows/ci.yml"


async def test_a_box_with_no_token_or_key_publishes_signed_commits_and_hears_the_forges_refusal(scratch, github):  # noqa: F811
    project = github.repository("maintainer/project", {"README.md": "# Sample\n"}, private=True)
    token = github.token("maintainer", "classic", workflows=False)
    key = ssh_key(scratch.home / "signing")
    for setting in {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key}.items():
        scratch.git(scratch.root, "config", "--global", *setting)

    environ, box_dir = scratch.environ, scratch.root / "boxes/one"
    remote = Remote(project.clone_url, environ, token=ForgeToken(github.url, lambda: token))
    destination = Destination(Mirror(scratch.root / "mirrors", remote, environ), BRANCH, "main", "main")
    tips = await asyncio.to_thread(destination.fetch)
    prepare_commit(destination.mirror.path, tips.start, box_dir, BRANCH, environ)
    publisher = Publisher(box_dir / "repo.git", destination, environ, [].append, protected=())
    await publisher.refresh()
    server = GatewayServer({GIT_PREFIX: lambda: GitRoute(publisher, Signer.from_settings(None, environ))})
    workspace = Workspace(box_dir, environ)

    async with running(scratch, mounts=tuple(workspace.mounts(None, ()))) as sandbox:
        await (await sandbox.listen(GATEWAY_PORT)).serve(server.connection)
        await workspace.populate(sandbox, borrow=True, origin=ORIGIN_URL)
        for setting in box_git_config(signs=True):
            await sandbox.run(["git", "config", *setting])
        project.push("maintainer", "main", {"news.txt": "1\n"}, "Move the base")
        script = "echo 1 > a; git add a; git commit -qm Add; git fetch -q; git rebase -q origin/main; git push -q"
        commit = await shell(sandbox, f"{script}; git rev-parse HEAD")
        assert project.branches[BRANCH] == commit
        assert "BEGIN SSH SIGNATURE" in project.git.text("cat-file", "commit", commit)
        assert project.git.is_ancestor("main", commit)

        script = f"mkdir -p .github/workflows; echo 'on: push' > {WORKFLOW}; git add -A; git commit -qm CI"
        output = await shell(sandbox, f"{script}; ! git push 2>&1")
        assert "the forge token may not change workflow files" in output
        assert waiting_pushes(box_dir / "repo.git")[0].commit == await shell(sandbox, "git rev-parse HEAD")
        assert token not in output + await shell(sandbox, "env; git config --list")
    await server.close()
