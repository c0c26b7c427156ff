"""A project's committed history, in objects that Matebox owns and that its boxes borrow."""

from __future__ import annotations

import hashlib
import os
import shutil
from contextlib import AbstractContextManager
from pathlib import Path

from matebox.box.workspace import refs, shared
from matebox.box.workspace.checkout import Checkout
from matebox.box.workspace.tags import Tags, read_tags
from matebox.config.disk import file_lock
from matebox.git import ALLOW_GAPS, Git, drop_abandoned_packs
from matebox.guest.workspace_files import lines, read_file

_RECENT_TIPS = 64
_MAX_PACKS = 50


def store_for(stores_dir: Path, checkouts: list[Checkout]) -> Path:
    """Worktrees share a store. Histories with different gaps cannot, since a stored commit counts as complete."""
    project = checkouts[0]
    gaps = sorted({gap for each in checkouts for gap in (*each.shallow, *["partial"] * each.is_partial)})
    identity = project.common if project.is_repository else str(project.root)
    digest = hashlib.sha256(os.fsencode(lines([identity, project.object_format, *gaps])))
    return stores_dir / digest.hexdigest()[:16]


def locked(store: Path) -> AbstractContextManager[None]:
    store.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    return file_lock(store.with_suffix(".lock"))


def add_history(store: Path, checkout: Checkout, commit: str, repository: Git) -> Tags:
    """Copies what `commit` reaches, and only the tags on that, into a store that `repository` borrows from."""
    # Not the store's own lock, for which every new box of the project would wait.
    with file_lock(store / "copying.flock"):
        return _add_history(store, checkout, commit, repository)


def _add_history(store: Path, checkout: Checkout, commit: str, repository: Git) -> Tags:
    packs, tips = store / "objects/pack", store / "tips"
    for folder in (packs, tips):
        folder.mkdir(parents=True, exist_ok=True)
    git, own, target = checkout.git, f"{checkout.common}/objects", store / "objects"
    gaps = (ALLOW_GAPS,) if checkout.is_partial else ()

    def copy(revisions: list[str]) -> None:
        if checkout.lacks_trees:
            git.copy_commits_and_present_files(own, target, revisions)
        else:
            git.copy_history(own, target, revisions, *gaps)

    if not (tips / commit).exists():
        drop_abandoned_packs(target)
        copy(_unstored(store, commit))
        (tips / commit).touch()
        if len(list(packs.glob("*.pack"))) > _MAX_PACKS:
            # A geometric repack joins packs and drops nothing, so it is safe under running boxes.
            only_store = repository.with_env(GIT_OBJECT_DIRECTORY=str(target))
            only_store.attempt("repack", "--geometric=2", "-d", "-n", "--quiet", "--no-write-bitmap-index")
    if checkout.is_partial:
        # A partial clone may have fetched this commit's files since the commit was stored.
        listing = ("rev-list", "--objects", "--no-object-names", "--no-walk", *gaps, commit)
        if fetched := set(git.text(*listing).split()) - set(repository.text(*listing).split()):
            git.copy_objects(own, target, fetched)
    tags, lacking = read_tags(git, repository)
    if lacking:
        copy(lacking)
    return tags


def add_latest_if_long(store: Path, checkout: Checkout, commit: str, repository: Git) -> bool:
    """If much history is missing, stores just enough for a box to start, and returns True."""
    if (store / "tips" / commit).exists():
        return False
    if not checkout.git.is_long(unstored := _unstored(store, commit)):
        return False
    (store / "objects/pack").mkdir(exist_ok=True)
    add_commits(store, checkout, checkout.git.latest_of(unstored), repository)
    return True


def add_commits(store: Path, checkout: Checkout, commits: list[str], repository: Git) -> None:
    """With their files, and without their parents."""
    own = f"{checkout.common}/objects"
    checkout.git.copy_commits(own, store / "objects", commits, repository, is_partial=checkout.is_partial)


def _unstored(store: Path, commit: str) -> list[str]:
    recent = sorted(store.glob("tips/*"), key=lambda tip: tip.stat().st_mtime)[-_RECENT_TIPS:]
    return [commit, *(f"^{tip.name}" for tip in recent)]


def borrowed_by(git_dir: Path) -> list[Path]:
    """The stores and mirrors whose objects a box's repository uses."""
    return [Path(line).parent for line in read_file(f"{git_dir}/objects/info/alternates").split("\n") if line]


def drop_unused_stores(stores_dir: Path, boxes_dir: Path) -> int:
    """Returns the bytes freed."""
    freed = 0
    for store in sorted(stores_dir.glob("*/")):
        freed += shared.drop_unused_checkouts(store, boxes_dir)
        with locked(store):
            used = {path.resolve() for box in boxes_dir.glob(f"*/{refs.REPOSITORY}") for path in borrowed_by(box)}
            if store.is_dir() and store.resolve() not in used:
                freed += sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
                # Moved first: what is left must not pass for a store, to a box or to a checkout that is being made.
                shutil.rmtree(store.rename(stores_dir / f"gone-{os.urandom(8).hex()}"))
    return freed
