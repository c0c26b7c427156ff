"""The real remote, reached as the user's own git would reach it. Every method blocks."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from matebox.errors import MateboxError, ServiceError, UsageError
from matebox.gateway.git import transport
from matebox.gateway.git.transport import REMOTE_NAME
from matebox.git import Git
from matebox.policy.push import explain_rejection
from matebox.policy.secrets import redact
from matebox.policy.text import one_line, printable
from matebox.policy.verdict import ALLOW, Verdict
from matebox.process import Completed, Environ, run_detached

_DENIED = re.compile(
    r"(?i)authentication (failed|required)|authorization error|could not read (username|password)|bad credentials"
    r"|returned error: 40[13]|HTTP 40[13]|permission denied|permission to \S+ denied|repository (\S+ )?not found"
)


class NoDepthError(ServiceError):
    """The remote sends a whole history or nothing."""


class ForgeToken(NamedTuple):
    web_url: str
    """The forge's own address, such as `https://github.com`. The token is sent nowhere else."""
    read: Callable[[], str | None]


class Timeouts(NamedTuple):
    question: float = 45
    transfer: float = 1800


class Remote:
    def __init__(
        self,
        url: str,
        environ: Environ,
        *,
        checkout: Path | None = None,
        token: ForgeToken | None = None,
        timeouts: Timeouts = Timeouts(),  # noqa: B008
    ) -> None:
        self._given_url = url
        # To git, anything with no colon before its first slash is a path.
        is_path = ":" not in url.partition("/")[0]
        self._url = os.path.abspath(os.path.join(checkout or "", url)) if is_path else url
        self.url = transport.without_credentials(self._url)
        """Safe to show and to store."""
        self.checkout = checkout
        self._user = transport.user_git(checkout, environ)
        self._token = token
        self._token_value: str | None = None
        self._timeouts = timeouts

    @classmethod
    def of_checkout(
        cls, checkout: Path, environ: Environ, *, name: str = "origin", token: ForgeToken | None = None
    ) -> Remote:
        urls = Git.checkout(checkout, environ).attempt("config", "--get-all", f"remote.{name}.url").text
        if not urls:
            raise UsageError(
                f"{checkout} has no remote called {name}", hint=f"add one (`git remote add {name} URL`) or pass --repo"
            )
        return cls(urls.splitlines()[0], environ, checkout=checkout, token=token)

    @property
    def names(self) -> list[str]:
        """What the checkout calls this remote."""
        return transport.names_of(self._given_url, self._user_settings) if self.checkout else []

    @property
    def secrets(self) -> list[str]:
        """The credentials that have been used to reach it, as far as Matebox knows them."""
        login = transport.login_in(self._url)
        return [secret for secret in (self._token_value, login and login[1]) if secret]

    def default_branch(self) -> str:
        listing = self._ask(None, "read", "ls-remote", "--symref", REMOTE_NAME, "HEAD")
        head = re.search(r"^ref: refs/heads/(\S+)\tHEAD$", listing, re.MULTILINE)
        if not head:
            raise UsageError(f"{self.url} has no default branch", hint="push a first commit to it")
        return head[1]

    def check_push(self) -> None:
        """Raises unless the remote lets this user start a push. Nothing is sent."""
        with tempfile.TemporaryDirectory() as empty:
            Git.owned(Path(empty), self._user.env).run("init", "--quiet", "--bare", "--template=")
            self._ask(Path(empty), "push to", "push", "--dry-run", REMOTE_NAME, "refs/none/*:refs/none/*")

    def fetch(
        self, git_dir: Path, refspecs: Sequence[str], *, tags: bool = False, depth: int = 0, files: bool = True
    ) -> None:
        """Into one of Matebox's bare repositories. With `tags`, also those that point into what is fetched."""
        options = ["--quiet", "--prune", "--no-write-fetch-head", "--recurse-submodules=no"]
        options += [f"--depth={depth}"] if depth else []
        options += [] if files else ["--filter=tree:0"]
        done = self._run(git_dir, ["fetch", *options, *([] if tags else ["--no-tags"]), REMOTE_NAME, *refspecs])
        if done.code == 1 and depth:  # Only with a depth does git mind that the patterns match nothing.
            patterns = [refspec.lstrip("+").partition(":")[0] for refspec in refspecs]
            if not self._ask(None, "read", "ls-remote", REMOTE_NAME, *patterns):
                return
        if done.code:
            raise self._error("fetch from", done)

    def push(self, git_dir: Path, commit: str, branch: str, *, expected: str | None) -> Verdict:
        """Moves the branch, or a full ref, if it is still at `expected`. Returns the remote's refusal, if any."""
        ref = branch if branch.startswith("refs/") else f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected or ''}"
        done = self._run(git_dir, ["push", "--porcelain", "--no-verify", lease, REMOTE_NAME, f"{commit}:{ref}"])
        rejections = re.findall(rb"^!\t\S+\t(.*)$", done.stdout, re.MULTILINE)
        if rejections:
            from_remote = re.findall(rb"^remote: *(.*)$", done.stderr, re.MULTILINE)
            return explain_rejection(self._presentable(b"\n".join([*from_remote, *rejections])), branch)
        if done.code:
            raise self._error("push to", done)
        return ALLOW

    def upload_lfs(self, git_dir: Path, oids: Sequence[str]) -> None:
        for start in range(0, len(oids), 500):
            done = self._run(git_dir, ["lfs", "push", "--object-id", REMOTE_NAME, *oids[start : start + 500]])
            if done.code:
                raise self._error("send Git LFS files to", done)

    def download_lfs(self, git_dir: Path, pointer: bytes) -> None:
        """Into the repository's LFS store."""
        with open(os.devnull, "wb") as discard:
            done = self._run(git_dir, ["lfs", "smudge"], stdin=pointer, sink=discard)
        if done.code:
            raise self._error("fetch a Git LFS file from", done)

    @cached_property
    def _user_settings(self) -> transport.Settings:
        # With no checkout, naming the remote lets `includeIf hasconfig:remote.*.url` match.
        return transport.read_settings(self._user, *([] if self.checkout else ["-c", f"remote.origin.url={self.url}"]))

    def _ask(self, git_dir: Path | None, action: str, *args: str) -> str:
        done = self._run(git_dir, args, seconds=self._timeouts.question)
        if done.code:
            raise self._error(action, done)
        return done.text

    def _run(
        self,
        git_dir: Path | None,
        args: Sequence[str],
        *,
        seconds: float | None = None,
        stdin: bytes = b"",
        sink: IO[bytes] | None = None,
    ) -> Completed:
        def attempt() -> Completed:
            settings = transport.transport_settings(self._url, self._user_settings, self._user.env)
            if self._token and self._token_value:
                settings = transport.signed_in(settings, self._token.web_url, "x-access-token", self._token_value)
            git = transport.with_settings(self._user, git_dir, [*settings, ("remote.lfsdefault", REMOTE_NAME)])
            limit = seconds or self._timeouts.transfer
            return run_detached(git.argv(*args), git.env, seconds=limit, stdin=stdin, sink=sink)

        if self._token and self._token_value is None:
            self._token_value = self._token.read() or ""
        done = attempt()
        if done.code and self._token and _DENIED.search(done.stderr.decode(errors="replace")):
            refused, self._token_value = self._token_value, self._token.read() or ""
            if self._token_value != refused:
                return attempt()
        return done

    def _presentable(self, output: bytes) -> str:
        text = redact(transport.without_credentials(printable(output.decode(errors="replace"))), self.secrets)
        return "\n".join(f"  {one_line(line, 400)}" for line in [*filter(str.strip, text.splitlines())][-30:])

    def _error(self, action: str, done: Completed) -> MateboxError:
        said = self._presentable(done.stderr)
        message = f"cannot {action} {self.url}: {one_line(said, 700) or f'git ended with code {done.code}'}"
        if "'lfs' is not a git command" in said:
            return ServiceError(f"cannot {action} {self.url}: git-lfs is not installed", hint="install it on the host")
        if "does not support shallow" in said:
            return NoDepthError(message, hint="use an address that serves git's own protocol, such as SSH")
        if "Host key verification failed" in said:
            return UsageError(message, hint="connect to that host once with `ssh`, to check and accept its key")
        if not _DENIED.search(said):
            return ServiceError(message, hint="check the address, the network and any proxy, and try again")
        if self._token and self._token_value and self.url.startswith(transport.origin_of(self._token.web_url)):
            return UsageError(message, hint="renew the forge token, or give it write access to this repository")
        return UsageError(message, hint="make sure that your own git can do this with no prompt (helper or ssh-agent)")
