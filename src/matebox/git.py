"""The one door to git on the host. Never point it at a folder that a box can write."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from matebox import process
from matebox.errors import ServiceError
from matebox.guest.workspace_files import lines, quoted
from matebox.process import Completed, Environ

LONG_HISTORY = 5000
"""More commits than this take long enough to copy that a box starts without most of them."""
_COPY_SECONDS = 6 * 3600
_ABANDONED_SECONDS = 3600
_LATEST = 20
_SHOWN = 5  # to Claude Code as it starts

# Nothing that a commit brings in may run, and no command may start work that outlives it.
_INERT = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")

# Set when Matebox is called from a hook or an alias. They would point git at some other repository or settings,
# or change which files a path matches and how much a patch shows.
_CALLERS_VARIABLES = frozenset(
    "GIT_" + name
    for name in (
        *("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES"),
        *("PREFIX", "NAMESPACE", "SHALLOW_FILE", "GRAFT_FILE", "QUARANTINE_PATH", "IMPLICIT_WORK_TREE", "CONFIG"),
        *("LITERAL_PATHSPECS", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS", "DIFF_OPTS"),
    )
)
_DISK_FULL = (b"no space left", b"disk quota", b"out of diskspace", b"unable to write")
_PACK = ("-c", "pack.compression=1", "pack-objects", "--quiet", "--non-empty", "--delta-base-offset", "--window=0")
ALLOW_GAPS = "--missing=allow-any"
"""Without this, a partial clone downloads what it lacks."""
_LIST = ("rev-list", ALLOW_GAPS, "--ignore-missing", "--stdin")
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}
_OWN_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Matebox"), ("EMAIL", "matebox@localhost"))
}


def drop_abandoned_packs(objects: Path) -> None:
    """A copy or a fetch that is stopped leaves all that it had written."""
    for leftover in objects.glob("pack/tmp_*"):
        with suppress(FileNotFoundError):  # A new one may be another box's latest commits.
            if leftover.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                leftover.unlink()


class Git(NamedTuple):
    directory: Path
    env: Environ

    @classmethod
    def owned(cls, git_dir: Path, environ: Environ) -> Git:
        """One of Matebox's own bare repositories, out of reach of the user's and the system's settings."""
        isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        path = environ.get("PATH", os.defpath)
        return cls(git_dir, {"PATH": path, "GIT_DIR": str(git_dir), **isolated, **_OWN_IDENTITY, **_QUIET})

    @classmethod
    def checkout(cls, directory: Path, environ: Environ) -> Git:
        """The user's checkout, with the settings that apply there."""
        inherited = {name: value for name, value in environ.items() if name not in _CALLERS_VARIABLES}
        return cls(directory, {**inherited, **_QUIET})

    def with_env(self, **variables: str) -> Git:
        return Git(self.directory, {**self.env, **variables})

    def argv(self, *args: str | Path) -> list[str]:
        settings = [part for setting in _INERT for part in ("-c", setting)]
        return ["git", "-C", str(self.directory), *settings, *map(str, args)]

    def attempt(self, *args: str | Path, stdin: bytes = b"", timeout: float | None = None) -> Completed:
        return process.run(self.argv(*args), env=self.env, stdin=stdin, timeout=timeout)

    def run(self, *args: str | Path, stdin: bytes = b"", timeout: float | None = None) -> Completed:
        return self._checked(args, self.attempt(*args, stdin=stdin, timeout=timeout))

    def _checked(self, args: Sequence[str | Path], done: Completed) -> Completed:
        if done.code:
            verb = next((arg for arg in map(str, args) if arg[:1].isalpha() and "=" not in arg), "")
            full = any(sign in done.stderr.lower() for sign in _DISK_FULL)
            hint = "free some disk space (`matebox gc` removes finished boxes)" if full else "run `matebox doctor`"
            raise ServiceError(f"git {verb} failed in {self.directory}: {done.complaint}", hint=hint)
        return done

    def text(self, *args: str | Path, stdin: bytes = b"") -> str:
        return self.run(*args, stdin=stdin).text

    def fields(self, *args: str | Path, stdin: bytes = b"") -> list[str]:
        """The output of a command that was given `-z`."""
        return [os.fsdecode(field) for field in self.run(*args, stdin=stdin).stdout.split(b"\0")[:-1]]

    def copy_objects(self, own: str, target: Path, names: Iterable[str]) -> None:
        """Packs some of this repository's objects, which are in the folder `own`, into another's object folder."""
        self.writing_to(target, own).run(*_PACK, f"{target}/pack/pack", stdin=os.fsencode(lines(names)))

    def copy_history(self, own: str, target: Path, revisions: Iterable[str], *options: str) -> None:
        """Likewise with all that these reach. That takes long enough to outlive a box that is stopped."""
        self.writing_to(target, own)._run_long((*_PACK, *options, "--revs", f"{target}/pack/pack"), revisions)

    def copy_commits_and_present_files(self, own: str, target: Path, revisions: Iterable[str]) -> None:
        """For a clone that lacks trees, at which git's own packing of a history stops."""
        listed = self._run_long((*_LIST, "--objects", "--no-object-names"), revisions)
        self.writing_to(target, own)._run_long((*_PACK, f"{target}/pack/pack"), listed.text.split())

    def _run_long(self, args: Sequence[str], given: Iterable[str]) -> Completed:
        stdin = os.fsencode(lines(given))
        return self._checked(args, process.run_detached(self.argv(*args), self.env, seconds=_COPY_SECONDS, stdin=stdin))

    def writing_to(self, target: Path, own: str) -> Git:
        """Keeps git's temporary files, and what a partial clone downloads, out of the user's object folder."""
        return self.with_env(GIT_OBJECT_DIRECTORY=str(target)).also_reading(own)

    def also_reading(self, objects: str) -> Git:
        return self.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=quoted(objects))

    def is_long(self, revisions: Sequence[str]) -> bool:
        return bool(self.text(*_LIST, f"--skip={LONG_HISTORY}", "--max-count=1", stdin=lines(revisions).encode()))

    def latest_of(self, revisions: Sequence[str]) -> list[str]:
        """The few commits that a box can start with."""
        latest = self.text(*_LIST, "--parents", f"--max-count={_LATEST}", stdin=lines(revisions).encode()).split("\n")
        # Git shows a merge only if it can read each parent, however old.
        parents = [parent for line in latest[:_SHOWN] for parent in line.split()[1:]]
        return [*(line.split()[0] for line in latest), *parents]

    def copy_commits(
        self, own: str, target: Path, commits: Sequence[str], reader: Git, *, is_partial: bool = False
    ) -> None:
        """With those of their files that `target` lacks, and without their parents.

        `reader` is a repository of Matebox's own. If a partial clone looked into `target`, it would download the rest.
        """
        listing = ("rev-list", *[ALLOW_GAPS] * is_partial, "--objects", "--no-walk", "--stdin")
        found = self.text(*listing, stdin=lines(commits).encode()).split("\n")
        if any(target.glob("pack/*.idx")):
            there = reader.with_env(GIT_OBJECT_DIRECTORY=str(target))
            answers = there.text(
                "cat-file",
                "--batch-check=%(rest)",
                stdin=lines(f"{line.partition(' ')[0]} ." for line in found).encode(),
            )
            found = [line for line, answer in zip(found, answers.split("\n"), strict=True) if answer != "."]
        self.copy_objects(own, target, found)

    def resolve(self, revision: str) -> str | None:
        done = self.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", revision)
        return None if done.code else done.text

    def current_branch(self) -> str | None:
        """Not `symbolic-ref --short`, which says heads/NAME where a tag has the same name."""
        return self.attempt("branch", "--show-current").text or None

    def is_whole_since(self, commit: str, *tips: str) -> bool:
        """Whether all that came after `commit` is here. Where history is cut, a commit seems to have no parent."""
        reached = all(self.is_ancestor(commit, tip) for tip in tips)
        return reached and not self.text("rev-list", "--max-parents=0", *tips, f"^{commit}", "--")

    def has_history_of(self, commit: str) -> bool:
        """For a repository whose refs have all of theirs."""
        return not self.attempt("rev-list", "--quiet", commit, "--not", "--all").code

    def can_compare(self, one: str, other: str) -> bool:
        """Whether git finds where these two parted, or that they never met, without running into a missing commit."""
        done = self.attempt("merge-base", "--all", "--end-of-options", one, other)
        return done.code in (0, 1) and not done.stderr

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", ancestor, descendant).code == 0
