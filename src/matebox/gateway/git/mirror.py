"""A cached bare copy of what a remote has. Boxes borrow its objects, so none is removed while it is in use."""

import fcntl
import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeAlias

from matebox.errors import MateboxError
from matebox.gateway.git import seed
from matebox.gateway.git.latest import copy_of_latest, is_cut, open_latest
from matebox.gateway.git.lock import exclusive
from matebox.gateway.git.remote import NoDepthError, Remote
from matebox.git import Git, drop_abandoned_packs
from matebox.process import Environ

DEPTHS = (10, 100, 1000, 10_000)
"""Of the fetches that are tried before the whole history is."""
_WHOLE = 2**31 - 1

Found: TypeAlias = list[str | None]
"""The commit at each full ref name, or None where the remote has no such ref."""


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()[:20]


def _open_lock(mirror: Path) -> int:
    return os.open(mirror.with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o600)


def idle_mirrors(mirrors: Path) -> Iterator[Path]:
    """Those that no process has open. Each stays so until the next is asked for."""
    for mirror in sorted(mirrors.glob("*.git")):
        with os.fdopen(_open_lock(mirror)) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            if mirror.exists():
                yield mirror


def finish_from_checkout(mirror: Git) -> None:
    """As much of a new mirror's history as can be had with no remote."""
    with _turn(mirror):
        seed.finish_seed(mirror)


def _turn(mirror: Git) -> AbstractContextManager[None]:
    return exclusive(mirror.directory, "fetched", "tags")


def _fetch(git: Git, refs: Sequence[str], source: Remote, *, tags: bool = False, depth: int = 0) -> Found:
    # A folder for each ref, so that `a` and a later `a/b`, or `A` on macOS, cannot collide.
    copies = [f"refs/fetched/{_digest(source.url, ref)}/tip" for ref in refs]
    # A pattern may match nothing, which a plain name may not. That saves asking first.
    refspecs = [f"+{ref}*:{copy}*" for ref, copy in zip(refs, copies, strict=True)]
    source.fetch(git.directory, refspecs, tags=tags, depth=depth)
    listing = git.text("for-each-ref", "--format=%(refname) %(objectname)", *copies)
    tips = dict(line.split(" ") for line in listing.splitlines())
    return [tips.get(copy) for copy in copies]


class Mirror:
    def __init__(self, mirrors: Path, remote: Remote, environ: Environ) -> None:
        self.remote = remote
        self.path = mirrors / f"{_digest(remote.url.rstrip('/').removesuffix('.git'))}.git"
        self.git = Git.owned(self.path, environ)
        self.gave_only_latest = False
        """Whether `fetch_latest` has left older commits and tags to `fetch`."""
        self._in_use: int | None = None

    @property
    def is_new(self) -> bool:
        """No whole history has reached it yet."""
        return not ((self.path / seed.SEED).exists() or any(self.path.glob("refs/fetched/*/tip")))

    def fetch(self, refs: Sequence[str], *, fork: Remote | None = None) -> Found:
        """With all of their history. A fork's refs come into the same mirror, since it shares nearly all of that."""
        self._open()
        source = fork or self.remote
        with _turn(self.git):
            drop_abandoned_packs(self.path / "objects")
            if self.is_new:
                seed.finish_seed(self.git)
            if self.is_new:
                self._deepen_latest(refs, source)
            return _fetch(self.git, refs, source, tags=fork is None)

    def fetch_latest(
        self, refs: Sequence[str], *, fork: Remote | None = None, until: Callable[[Found], bool] = lambda _: True
    ) -> Found:
        """A new mirror gets only as much history as `until` asks for. Git on it fails where that ends."""
        self._open()
        with suppress(NoDepthError):
            for depth in DEPTHS:
                if not self.is_new:
                    break
                with open_latest(self.git) as latest:
                    found = _fetch(latest, refs, fork or self.remote, depth=depth)
                    if not is_cut(latest.directory):
                        break
                if until(found):
                    self.gave_only_latest = True
                    return found
        return self.fetch(refs, fork=fork)

    def fetch_behind(self, commit: str, *, fork: Remote | None = None) -> None:
        """The history of one of the latest commits, whose branch may since have been rewritten or deleted.

        A remote has it until its next clean-up. After that the gap stays.
        """
        for source in filter(None, (fork, self.remote)):
            if self.git.resolve(f"{commit}^{{commit}}") and not self.git.has_history_of(commit):
                with _turn(self.git), suppress(MateboxError):
                    source.fetch(self.path, [f"{commit}:refs/fetched/{commit}/tip"], tags=source is self.remote)

    def _deepen_latest(self, refs: Sequence[str], source: Remote) -> None:
        """A plain fetch would be sent the latest commits' files a second time."""
        with copy_of_latest(self.git) as copy, suppress(NoDepthError):
            if is_cut(copy.directory):
                tip = next(filter(None, _fetch(copy, refs, source, depth=_WHOLE)), None)
                if tip and not is_cut(copy.directory):
                    seed.set_seed(self.git, tip)  # Otherwise git would check every object again.

    def _open(self) -> None:
        self._hold()
        self._create()

    def _hold(self) -> None:
        """Keeps `gc` away for as long as this object lives, since no box may borrow from the mirror yet."""
        if self._in_use is None:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._in_use = _open_lock(self.path)
            weakref.finalize(self, os.close, self._in_use)
        fcntl.flock(self._in_use, fcntl.LOCK_SH)

    def _create(self) -> None:
        if self.path.exists():
            return
        aside = Git.owned(Path(tempfile.mkdtemp(prefix=".new-", dir=self.path.parent)), self.git.env)
        try:
            aside.run("init", "--quiet", "--bare", "--template=")
            aside.run("config", "gc.pruneExpire", "never")
            if self.remote.checkout and self.remote.names:
                seed.begin_seed(aside, self.remote.checkout, self.remote.names[0])
            aside.directory.rename(self.path)
        except OSError:
            if not self.path.exists():  # Otherwise another box was quicker.
                raise
        finally:
            shutil.rmtree(aside.directory, ignore_errors=True)
