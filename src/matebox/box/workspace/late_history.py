"""A long history's older commits, which are stored while a box starts. So are its tags."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from matebox.box.workspace import manifest, refs
from matebox.box.workspace.checkout import Checkout
from matebox.box.workspace.store import add_commits, add_history, add_latest_if_long, borrowed_by
from matebox.box.workspace.tags import Tags, load_tags, read_tags, save_tags
from matebox.errors import MateboxError, ServiceError
from matebox.git import Git
from matebox.guest.workspace_files import read_file, write_files
from matebox.process import Environ

_COPIES, _FETCH = "matebox-late-copies.json", "matebox-late-fetch"
_RETRY_AFTER = (1, 5)
"""Giving up ends a turn that is being paid for."""


class _Copy(NamedTuple):
    root: str
    """Of the checkout that has the history."""
    commit: str


def store_or_owe(store: Path, checkout: Checkout, commit: str, repository: Git, path: str) -> Tags:
    """The history of the workspace's repository at `path`. Of a long one, the older commits and the tags are owed."""
    if not add_latest_if_long(store, checkout, commit, repository):
        return add_history(store, checkout, commit, repository)
    copies = _copies(repository.directory) | {path: _Copy(str(checkout.root), commit)}
    write_files(str(repository.directory), {_COPIES: json.dumps(copies)})
    return {}


def owe_fetch(git_dir: Path) -> None:
    """The box's mirror has only the remote's latest commits."""
    write_files(str(git_dir), {_FETCH: ""})


def is_owed(git_dir: Path) -> bool:
    return (git_dir / _COPIES).exists() or (git_dir / _FETCH).exists()


def waiting_repositories(git_dir: Path) -> list[str]:
    """The paths of those in which git must wait. The top one's git reaches into all others."""
    return sorted({"", *_copies(git_dir)})


def settle(git_dir: Path) -> None:
    for note in (_COPIES, _FETCH):
        (git_dir / note).unlink(missing_ok=True)


def store_files_of(repository: Git, root: Path, commit: str, environ: Environ) -> None:
    """One older commit with its files, ahead of the rest. A partial clone may have downloaded them only lately."""
    git_dir = repository.directory
    checkout = Checkout(root, environ, git_dir, compare=False)
    if checkout.is_partial or "" in _copies(git_dir):
        add_commits(borrowed_by(git_dir)[0], checkout, [commit], repository)


def store_the_rest(repository: Git, environ: Environ, fetch: Callable[[], object] | None) -> bool:
    """`fetch` brings the mirror up to date. Returns False if some commits or tags are still to come."""
    git_dir = repository.directory
    lenders, from_remote = borrowed_by(git_dir), manifest.load(git_dir, manifest.Manifest).from_remote
    store = git_dir if from_remote else lenders[0]
    copied = {path: _copy_from_checkout(copy, store, repository, environ) for path, copy in _copies(git_dir).items()}
    tags = load_tags(git_dir) | ({} if from_remote else copied)
    is_whole = True
    if (git_dir / _FETCH).exists():
        mirror = Git.owned(lenders[-1], environ)
        is_whole = _fill_mirror(mirror, fetch)
        if from_remote:
            tags[""] = read_tags(mirror, repository)[0]
            # A branch that was rewritten meanwhile may have taken the box's own history with it.
            is_whole = is_whole and mirror.has_history_of(repository.text("rev-parse", refs.BASE))
    save_tags(git_dir, tags)
    return is_whole


def _copies(git_dir: Path) -> dict[str, _Copy]:
    return {path: _Copy(*copy) for path, copy in json.loads(read_file(f"{git_dir}/{_COPIES}") or "{}").items()}


def _copy_from_checkout(copy: _Copy, store: Path, repository: Git, environ: Environ) -> Tags:
    try:
        checkout = Checkout(Path(copy.root), environ, repository.directory, compare=False)
        return add_history(store, checkout, copy.commit, repository)
    except MateboxError as error:
        raise ServiceError(
            f"cannot copy the history of {copy.root}: {error.message}",
            hint="`matebox resume` tries again, and `matebox diff` has any work so far",
        ) from error


def _fill_mirror(mirror: Git, fetch: Callable[[], object] | None) -> bool:
    from matebox.gateway.git.mirror import finish_from_checkout

    if not fetch:
        finish_from_checkout(mirror)
        return False
    for seconds in _RETRY_AFTER:
        with suppress(ServiceError):
            fetch()
            return True
        time.sleep(seconds)
    fetch()
    return True
