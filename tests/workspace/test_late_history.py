"""A project's first box starts before a long history is copied, and git waits for what it lacks."""

import json

import pytest

from matebox.box.workspace import prepare_commit
from matebox.demo.model import Bash
from support.long_history import COMMITS, LOOK, SEEN, git_after
from support.mates import answer
from support.sandboxes import shell
from support.scratch import write
from support.security import VULNERABLE, spotting
from support.starting import does, once, outputs
from support.user import eventually


def test_setup_and_the_agent_begin_without_the_history_and_git_waits_for_it(long, held):
    write(long.scratch.home, {".config/matebox/config.toml": 'setup = "cat counter > ~/seen"\n'})
    long.model.script = does("cat ~/seen", LOOK.replace("git describe", "/usr/bin/git describe"))
    long("run", "--detach", "go", env=held.env)
    eventually(lambda: outputs(long), 50)
    assert long.git("log", "-1", "--format=%h") in json.dumps(long.model.requests[0].body)
    held.release()
    long("wait")
    assert outputs(long) == [str(COMMITS - 1), SEEN]


@pytest.mark.slow
def test_a_command_and_a_second_box_begin_without_the_history(long, held):
    for name in ("one", "two"):
        long("exec", "--detach", "--name", name, "--", "sh", "-c", "echo begun; git tag", env=held.env)
        eventually(lambda name=name: "begun" in printed(long, name), 50)
    held.release()
    for name in ("one", "two"):
        long("wait", name)
        assert printed(long, name) == "begun\nv1\n"


@pytest.mark.slow
def test_a_box_that_is_stopped_saves_its_work_and_ends_the_copy(long, held):
    long.model.script = does("echo new > new", "git tag")
    long("run", "--detach", "go", env=held.env)
    eventually(lambda: outputs(long), 50)
    long("stop")
    assert long.boxes()[0]["files_changed"] == 1
    eventually(lambda: not long.processes())


def printed(user, name):
    return "".join(event["text"] for event in user.log(name) if event["type"] == "command_output")


@pytest.mark.slow
def test_the_security_gate_does_without_the_history(long, long_hosted, held):
    long.model.script = spotting()
    long_hosted.push("maintainer", "query", {"db.py": VULNERABLE}, "Query")
    pull = long_hosted.open_pull("maintainer", "query", "Query", "")
    assert "db.py:2" in long("security", "--pr", pull.number, env=held.env, code=1).stdout
    write(long.project, {"db.py": VULNERABLE})
    assert long.result("security", "--base", "HEAD~100", env=held.env, code=1)["files_changed"] == 2


@pytest.mark.slow
def test_a_mate_begins_without_the_history(long, long_hosted, held):
    long_hosted.push("maintainer", "main", {"README.md": "# Counter\n"}, "Explain")
    long.model.script = [Bash("cat README.md"), Bash("git describe --abbrev=0"), answer()]
    long("mates", "run", "docs", "--dry-run", "--detach", "--since", "HEAD", env=held.env)
    eventually(lambda: outputs(long), 50)
    held.release()
    long("wait")
    assert outputs(long)[:2] == ["# Counter", "v1"]


async def test_the_rest_reaches_a_box_that_was_stopped_before_it_came(long, new_box, borrow):
    box = new_box(long.project).snapshot()
    async with box.open(borrow=borrow) as sandbox:
        assert box.workspace.lacks_history
        assert await shell(sandbox, "git status -s; git log --oneline -n 5 | wc -l") == "5"
        assert not (await box.workspace.checkpoint(sandbox)).changed
    async with box.open(borrow=borrow) as sandbox:
        await box.workspace.complete_history(sandbox, None)
        assert await shell(sandbox, LOOK) == SEEN
    assert not box.workspace.lacks_history


async def test_the_latest_commits_can_be_listed_when_one_merges_an_old_branch(long, new_box):
    long.git("reset", long.git("commit-tree", "-m", "Merge", "-p", "HEAD", "-p", "HEAD~3000", "HEAD^{tree}"))
    box = new_box(long.project).snapshot()
    async with box.open() as sandbox:
        assert box.workspace.lacks_history
        assert await shell(sandbox, "git log --format=%H -n 5") == long.git("log", "--format=%H", "-n", "5")


async def test_git_is_released_though_a_tool_has_rewritten_its_settings(long, new_box):
    box = new_box(long.project).snapshot()
    async with box.open() as sandbox:
        await box.workspace.hold_git(sandbox)
        await shell(sandbox, "sed -i 's/\\tpath = /path=/' .git/config")
    async with box.open() as sandbox:
        await box.workspace.hold_git(sandbox)
        await box.workspace.complete_history(sandbox, None)
        assert await shell(sandbox, LOOK) == SEEN


@pytest.fixture
def with_long_submodule(long):
    project = long.scratch.repository(name="outer")
    long.scratch.git(project, "-c", "protocol.file.allow=always", "submodule", "add", long.project, "lib")
    long.scratch.commit(project, {})
    long.project = project
    return project


@pytest.mark.slow
def test_the_agent_begins_without_a_submodules_history_and_git_waits_for_it(long, with_long_submodule, held):
    # Only the copy from the submodule is held, since the project's own history is short.
    git = long.scratch.root / "bin/git"
    git.write_text(git.read_text().replace("*pack-objects*", "*/lib\\ *pack-objects*"))
    long.model.script = does("cat lib/counter", f"cd lib && {LOOK} --no-dangling")
    long("run", "--detach", "go", env=held.env)
    eventually(lambda: outputs(long), 50)
    held.release()
    long("wait")
    assert outputs(long) == [str(COMMITS - 1), SEEN]


async def test_a_box_that_publishes_saves_work_in_a_submodule_whose_history_is_to_come(
    long, with_long_submodule, new_box, borrow
):
    long.git("clone", "--bare", ".", mirror := long.scratch.root / "mirror.git")
    box = new_box(with_long_submodule)
    prepare_commit(mirror, "HEAD", box.directory, "fix", long.environ, checkout=with_long_submodule)
    async with box.open(borrow=borrow) as sandbox:
        assert box.workspace.lacks_history
        await box.workspace.hold_git(sandbox)
        assert await shell(sandbox, "echo new > lib/new; timeout 0.1 git -C lib tag || echo $?") == "124"
        assert await box.workspace.checkpoint(sandbox) == (True, [])
        await box.workspace.complete_history(sandbox, None)
        assert await shell(sandbox, "git -C lib rev-list --count HEAD") == str(COMMITS)
    assert (box.changes(), box.workspace.lacks_history) == ({"lib/new": "A"}, False)


def test_a_short_history_is_stored_at_once(user, new_box):
    assert not new_box(user.project).snapshot().workspace.lacks_history


def test_a_history_that_cannot_be_copied_fails_the_run_and_loses_no_work(long):
    acted = f"until [ -e {long.state}/boxes/*/sandboxes/main/workspace/acted ]; do sleep 0.05; done"
    broken = git_after(long, f'case "$*" in *pack-objects*--revs*) {acted}; exit 1 ;; esac')
    long.model.script = does("touch acted; git tag > tags && touch wrong")
    result = long.result("run", "go", env=broken, code=3)
    assert "cannot copy the history" in result["reason"]
    long("apply")
    assert [(long.project / name).exists() for name in ("acted", "wrong")] == [True, False]


def test_a_box_that_publishes_gets_its_whole_history_and_tags(long, long_hosted):
    long.git("branch", "fix", "HEAD~1000")
    long.model.script = does(LOOK, "echo new > new && git add new && git commit -qm New && git push -q origin HEAD")
    once(long, "--branch", "fix")
    assert outputs(long)[0] == SEEN
    assert "unpushed" not in long("logs").stdout
    assert long_hosted.read("fix", "new") == "new\n"
