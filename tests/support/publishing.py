"""A git route on loopback, and a clone that uses it as a box does."""

import asyncio
import contextlib
import subprocess
import threading

from matebox.gateway.git.addresses import ORIGIN_PATH, box_git_config
from matebox.gateway.git.destination import Destination
from matebox.gateway.git.mirror import Mirror
from matebox.gateway.git.publisher import Publisher
from matebox.gateway.git.record import waiting_pushes
from matebox.gateway.git.remote import Remote
from matebox.gateway.git.route import GitRoute
from matebox.gateway.server import GatewayServer
from matebox.policy.addresses import GIT_PREFIX
from support.scratch import Scratch

BRANCH = "feature"
HELD_SECRET = "made-up/held+key-7f3a9c1e5b2d"
# Put together here so that no scanner takes this file for a leak.
GITHUB_TOKEN = "ghp" + "_" + "q7Zr2LmX9vKd4TnB8wYc3HsF6jPa1GeU5oRi"


class Forge:
    """A bare repository, and a colleague's clone of it."""

    def __init__(self, scratch, files=None, name="forge"):
        self.scratch = scratch
        self.clone = scratch.repository(files, f"{name}-clone")
        self.path = scratch.root / f"{name}.git"
        scratch.git(scratch.root, "clone", "-q", "--bare", "--template=", self.clone, self.path)
        scratch.git(self.clone, "remote", "add", "origin", self.path)

    def tip(self, branch=BRANCH):
        return self.scratch.git(self.path, "rev-parse", "-q", "--verify", f"refs/heads/{branch}", check=False) or None

    def refs(self):
        return self.scratch.git(self.path, "for-each-ref", "--format=%(refname)").split()

    def switch(self, branch):
        self.scratch.git(self.clone, "fetch", "-q")
        self.scratch.git(self.clone, "checkout", "-q", "-B", branch, self.tip(branch) or self.tip("main"))

    def commit(self, branch, files, message="A colleague's change"):
        self.switch(branch)
        commit = self.scratch.commit(self.clone, files, message)
        self.scratch.git(self.clone, "push", "-q", "origin", branch)
        return commit


class Box(contextlib.ExitStack):
    def __init__(self, scratch, remote, *, fork=None, pull=None, signer=None, **options):
        super().__init__()
        self.events = []
        self.user = Scratch(scratch.root / "inside")
        self.work = self.user.root / "work"
        self.repo = scratch.root / "box/repo.git"
        scratch.git(scratch.root, "init", "-q", "--bare", "--template=", self.repo)
        remote = remote if isinstance(remote, Remote) else Remote(str(remote), scratch.environ)
        mirror = Mirror(scratch.root / "mirrors", remote, scratch.environ)
        destination = Destination(mirror, BRANCH, "main", "main", fork, pull)
        self.publisher = Publisher(
            self.repo, destination, scratch.environ, self.events.append, held=lambda: [HELD_SECRET], **options
        )
        self._start_loop()
        tips = self.wait(self.publisher.refresh())
        self.url = self.wait(self._serve(GitRoute(self.publisher, signer)))

        self.user.git(self.user.root, "clone", "-q", "--no-local", "--no-checkout", self.repo, self.work)
        origin = {
            "remote.origin.url": self.url + ORIGIN_PATH,
            f"branch.{BRANCH}.remote": "origin",
            f"branch.{BRANCH}.merge": f"refs/heads/{BRANCH}",
        }
        for key, value in [*origin.items(), *box_git_config(signs=bool(signer), gateway_url=self.url)]:
            self.git("config", key, value)
        self.git("checkout", "-q", "--no-track", "-B", BRANCH, tips.start)

    def _start_loop(self):
        self.loop = asyncio.new_event_loop()
        thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        thread.start()
        self.callback(self.loop.close)
        self.callback(thread.join)
        self.callback(self.loop.call_soon_threadsafe, self.loop.stop)

    async def _serve(self, route):
        gateway = GatewayServer({GIT_PREFIX: lambda: route})
        listener = await self.loop.create_server(gateway.connection, "127.0.0.1", 0)
        self.callback(lambda: self.wait(gateway.close()))
        self.callback(self.loop.call_soon_threadsafe, listener.close)
        return f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"

    def wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    def git(self, *args, check=True):
        return self.user.git(self.work, *args, check=check)

    def attempt(self, *args):
        """Git's exit code and all that it printed."""
        done = subprocess.run(["git", *args], cwd=self.work, env=self.user.environ, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def commit(self, files, message="Change files"):
        return self.user.commit(self.work, files, message)

    def push(self, *args):
        code, output = self.attempt("push", *args)
        assert code == 0, output
        return output

    def refused(self, *args):
        code, output = self.attempt("push", *args)
        assert code != 0, output
        return output

    @property
    def waiting(self):
        return waiting_pushes(self.repo)
