"""Where a box's branch starts from and where it goes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from matebox.errors import UsageError
from matebox.gateway.git.mirror import Found, Mirror
from matebox.gateway.git.remote import Remote
from matebox.policy.push import judge_branch


class Tips(NamedTuple):
    base: str
    branch: str | None
    """None until the branch is first pushed."""

    @property
    def start(self) -> str:
        return self.branch or self.base

    @property
    def published(self) -> list[str]:
        """Arguments that make `git rev-list` leave out all that the remote has."""
        return [f"^{tip}" for tip in self if tip]


@dataclass(frozen=True)
class Destination:
    mirror: Mirror
    """Of the repository that has the base: the upstream, when there is a fork."""
    branch: str
    base: str
    default_branch: str
    fork: Remote | None = None
    pull: int | None = None
    """For a PR whose branch cannot be reached. It is read from the pull ref, and nothing can be pushed."""
    began_at: str | None = None
    """The first commit of a box that started before its history had come."""

    def __post_init__(self) -> None:
        if refusal := judge_branch(self.branch, (self.base, self.default_branch)):
            raise UsageError(refusal.reason, hint=refusal.hint)
        if self.base.startswith("-") or any(character in self.base for character in "*:^ \n"):
            raise UsageError(f"{self.base!r} is not a branch name", hint="give --base the name of a remote branch")

    @property
    def push_remote(self) -> Remote:
        return self.fork or self.mirror.remote

    def fetch(self) -> Tips:
        """Brings the base and the branch into the mirror. It blocks."""
        return self._tips(*self.fetch_history())

    def fetch_history(self) -> Found:
        """Likewise, but a base that has since been deleted is no error."""
        found = self._find(self.mirror.fetch)
        if self.began_at:
            self.mirror.fetch_behind(self.began_at, fork=self.fork)
        return found

    def fetch_latest(self, until: Callable[[Found], bool] = lambda _: True) -> Tips:
        """Like `fetch`, but a new mirror gets only as much history as `until` asks for."""
        return self._tips(*self._find(partial(self.mirror.fetch_latest, until=until)))

    def _find(self, fetch: Callable[..., Found]) -> Found:
        base_ref = f"refs/heads/{self.base}"
        branch_ref = f"refs/pull/{self.pull}/head" if self.pull else f"refs/heads/{self.branch}"
        if self.fork and not self.pull:
            return [*fetch([base_ref]), *fetch([branch_ref], fork=self.fork)]
        return fetch([base_ref, branch_ref])

    def _tips(self, base: str | None, branch: str | None) -> Tips:
        url = self.mirror.remote.url
        if not base:
            raise UsageError(f"{url} has no branch {self.base}", hint="name one that it has with --base")
        if self.pull and not branch:
            raise UsageError(f"{url} has no pull request {self.pull}", hint="check the number and the repository")
        return Tips(base, branch)
