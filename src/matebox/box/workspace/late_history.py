"""A long history's older commits, which are stored while a project's first box starts. So are its tags."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from matebox.box.workspace import refs
from matebox.box.workspace.checkout import Checkout
from matebox.box.workspace.store import add_history, borrowed_by
from matebox.box.workspace.tags import Tags, load_tags, read_tags, save_tags
from matebox.errors import MateboxError, ServiceError
from matebox.git import Git
from matebox.guest.workspace_files import read_file, write_files
from matebox.process import Environ

_NOTE = "matebox-late-history"


def owe(git_dir: Path, checkout: Path | None) -> None:
    """`checkout` has the rest. The box's mirror, if it has one, gets its own rest too."""
    write_files(str(git_dir), {_NOTE: os.fspath(checkout or "")})


def is_owed(git_dir: Path) -> bool:
    return (git_dir / _NOTE).exists()


def settle(git_dir: Path) -> None:
    (git_dir / _NOTE).unlink(missing_ok=True)


def store_files_of(repository: Git, commit: str, environ: Environ) -> None:
    """One older commit with its files, ahead of the rest."""
    git_dir = repository.directory
    if root := read_file(f"{git_dir}/{_NOTE}"):
        checkout = Checkout(Path(root), environ, git_dir, compare=False)
        checkout.git.copy_commits(f"{checkout.common}/objects", borrowed_by(git_dir)[0] / "objects", [commit])


def store_the_rest(repository: Git, environ: Environ, fetch: Callable[[], object] | None) -> bool:
    """`fetch` brings the mirror up to date. Returns False if some commits or tags are still to come."""
    git_dir = repository.directory
    root, lenders = read_file(f"{git_dir}/{_NOTE}"), borrowed_by(git_dir)
    tags = _copy_from_checkout(Path(root), lenders.pop(0), repository, environ) if root else None
    is_whole = True
    if lenders:
        mirror = Git.owned(lenders[0], environ)
        is_whole = _fill_mirror(mirror, fetch)
        if tags is None:
            tags = read_tags(mirror, repository)[0]
            # A branch that was rewritten meanwhile may have taken the box's own history with it.
            base = repository.text("rev-parse", refs.BASE)
            is_whole = is_whole and not mirror.attempt("rev-list", "--quiet", base, "--not", "--all").code
    save_tags(git_dir, load_tags(git_dir) | {"": tags or {}})
    return is_whole


def _copy_from_checkout(root: Path, store: Path, repository: Git, environ: Environ) -> Tags:
    base = repository.text("rev-parse", refs.BASE)
    try:
        return add_history(store, Checkout(root, environ, repository.directory, compare=False), base, repository)
    except MateboxError as error:
        raise ServiceError(
            f"cannot copy the history of {root}: {error.message}",
            hint="`matebox resume` tries again, and `matebox diff` has any work so far",
        ) from error


def _fill_mirror(mirror: Git, fetch: Callable[[], object] | None) -> bool:
    from matebox.gateway.git.mirror import finish_from_checkout

    if fetch:
        fetch()
    else:
        finish_from_checkout(mirror)
    return fetch is not None
