"""What is being judged: the user's checkout, a pull request, or an entry in a merge queue."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec import Struct

from matebox.box.project import Project
from matebox.config.commit_files import CommitFiles
from matebox.errors import ServiceError, UsageError
from matebox.forge import actions
from matebox.forge.address import Repository, parse_reference
from matebox.forge.remotes import remote_repository, runner_repository
from matebox.gateway.git.forge_remote import forge_token, mirror_of
from matebox.gateway.git.mirror import Found, Mirror
from matebox.gateway.git.remote import Remote
from matebox.git import Git
from matebox.guest.workspace_files import objects_directory
from matebox.policy.authority import GHOST, Account
from matebox.process import Environ

_PULL_EVENTS = ("pull_request", "pull_request_target")
_ON_THE_BASE = "on the base branch"
_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


class _Named(Struct, frozen=True):
    name: str = ""
    full_name: str = ""


class _Side(Struct):
    ref: str
    sha: str
    repo: _Named | None = None


class _Pull(Struct):
    number: int
    head: _Side
    base: _Side
    user: Account | None = None
    labels: list[_Named] = []


class _Group(Struct):
    head_sha: str
    head_ref: str
    base_sha: str
    base_ref: str


class Event(Struct):
    action: str = ""
    sender: Account = GHOST
    label: _Named = _Named()
    pull_request: _Pull | None = None
    merge_group: _Group | None = None
    issue: dict[str, object] = {}


class Target(NamedTuple):
    repository: Repository
    number: int

    @property
    def url(self) -> str:
        return f"{self.repository.url}/pull/{self.number}"


class Subject(NamedTuple):
    base: CommitFiles
    """The base branch's newest commit, which has the rules."""
    start: str
    """Where the change begins."""
    head: str | None = None
    """None for the checkout, uncommitted edits included."""
    lacks_history: bool = False

    @contextmanager
    def reading_base(self) -> Iterator[CommitFiles]:
        """A partial clone downloads the files that it lacks, and they must not end up in the user's checkout."""
        if self.head:
            yield self.base
            return
        git = self.base.git
        with TemporaryDirectory() as downloads:
            yield self.base._replace(git=git.writing_to(Path(downloads), objects_directory(str(git.directory))))


def name_pull(text: str | None, project: Project, environ: Environ) -> Target:
    """The pull request that the user named, or else the one that the workflow's event is about."""
    if text is None:
        if not actions.on_runner(environ):
            raise UsageError("no pull request was named", hint="add --pr N")
        return _of_event(actions.read_event(environ, Event), environ)
    reference = parse_reference(text, "pull", environ)
    git = Git.checkout(project.root, environ)
    remotes = (remote_repository(git, name, environ) for name in ("upstream", "origin") if project.is_repository)
    if repository := reference.repository or next(filter(None, remotes), None) or runner_repository(environ):
        return Target(repository, reference.number)
    raise UsageError("this folder has no remote on GitHub", hint="give --pr the pull request's whole address")


def read_gate_event(environ: Environ) -> tuple[Event, Target]:
    if (name := actions.event_name(environ)) not in (*_PULL_EVENTS, "merge_group"):
        raise ServiceError(
            f"the security gate judges pull requests and merge queues, and this event is `{name}`",
            hint="run it on pull_request, pull_request_target or merge_group",
        )
    event = actions.read_event(environ, Event)
    return event, _of_event(event, environ)


def is_from_outside(event: Event, target: Target) -> bool:
    if not (pull := event.pull_request):
        return False
    at_home = pull.head.repo and pull.head.repo.full_name.casefold() == str(target.repository).casefold()
    return not at_home or pull.user == Account("dependabot[bot]")


def in_checkout(project: Project, base: str | None, environ: Environ) -> Subject:
    if not project.is_repository:
        raise UsageError(f"{project.root} is not a git repository", hint="run this in a checkout, or pass --pr URL")
    git = Git.checkout(project.root, environ)
    tip = next(filter(None, (git.resolve(f"{name}^{{commit}}") for name in ([base] if base else _USUAL_BASES))), None)
    if not tip:
        problem = f"there is no commit `{base}`" if base else "cannot tell which branch is the base"
        raise UsageError(problem, hint="name a branch that you have fetched, such as --base origin/main")
    return Subject(CommitFiles(git, tip, _ON_THE_BASE), _merge_base(git, tip, "HEAD"))


def of_event(event: Event, target: Target, project: Project, environ: Environ) -> Subject:
    if group := event.merge_group:
        return _fetch(target, group.base_ref, group.head_ref, group.head_sha, project, environ, since=group.base_sha)
    assert event.pull_request
    return of_pull(target, event.pull_request.base.ref, event.pull_request.head.sha, project, environ)


def of_pull(target: Target, branch: str, head: str, project: Project, environ: Environ) -> Subject:
    return _fetch(target, f"refs/heads/{branch}", f"refs/pull/{target.number}/head", head, project, environ)


def _fetch(
    target: Target,
    base_ref: str,
    head_ref: str,
    head: str,
    project: Project,
    environ: Environ,
    since: str | None = None,
) -> Subject:
    # On a runner, the checkout's settings may hold another token.
    checkout = project.root if project.is_repository and not actions.on_runner(environ) else None
    token = forge_token(target.repository.site, environ)
    remote = Remote(f"{target.repository.url}.git", environ, checkout=checkout, token=token)
    mirror = mirror_of(remote, environ)
    tip = fetch_change(mirror, base_ref, head_ref, head, since)
    if not tip or not mirror.git.resolve(f"{head}^{{commit}}"):
        missing = f"commit {head[:12]}" if tip else base_ref
        raise ServiceError(f"{target.repository} no longer has {missing}", hint="run the gate on the newest push")
    start = _merge_base(mirror.git, since or tip, head)
    return Subject(CommitFiles(mirror.git, tip, _ON_THE_BASE), start, head, mirror.gave_only_latest)


def fetch_change(mirror: Mirror, base_ref: str, head_ref: str, head: str, since: str | None = None) -> str | None:
    """The base's newest commit. A new mirror gets history only back to where `head` left `since`, or else that."""

    def reaches_start(found: Found) -> bool:
        return not found[0] or mirror.git.can_compare(since or found[0], head)

    return mirror.fetch_latest([base_ref, head_ref], until=reaches_start)[0]


def _merge_base(git: Git, base: str, head: str) -> str:
    done = git.attempt("merge-base", "--end-of-options", base, head)
    if done.code:
        hint = "name another base, or run `git fetch --unshallow` in a shallow clone"
        raise UsageError("the change shares no history with its base", hint=hint)
    return done.text


def _of_event(event: Event, environ: Environ) -> Target:
    number = event.issue.get("number") if "pull_request" in event.issue else None
    if event.pull_request:
        number = event.pull_request.number
    elif event.merge_group and (queued := re.search(r"/pr-(\d{1,9})-\w+\Z", event.merge_group.head_ref)):
        number = int(queued[1])
    if isinstance(number, int) and (repository := runner_repository(environ)):
        return Target(repository, number)
    raise ServiceError(f"this {actions.event_name(environ)} event names no pull request", hint="pass --pr N")
