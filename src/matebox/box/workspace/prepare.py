"""Making a box's own repository on the host."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from matebox.box.project import Project
from matebox.box.workspace import late_history, lfs, manifest, refs, shared
from matebox.box.workspace.checkout import Checkout, blank_git_directory
from matebox.box.workspace.layout import gitlinks, refs_for
from matebox.box.workspace.lending import note_ignored
from matebox.box.workspace.manifest import Manifest, Repository, Settings, State
from matebox.box.workspace.snapshot import Snapshot, commit_checkout
from matebox.box.workspace.store import borrowed_by, locked, store_for
from matebox.box.workspace.tags import read_tags, save_tags
from matebox.errors import ServiceError
from matebox.git import Git
from matebox.guest.workspace_files import is_inside, lines, read_file, write_files, write_git_directory
from matebox.process import Environ


def prepare_snapshot(
    project: Project,
    box_dir: Path,
    stores_dir: Path,
    environ: Environ,
    held: Collection[str] = (),
) -> list[str]:
    """Starts a box from what the user sees. A long history is left to `late_history`.

    Returns the uncommitted files that stayed out: `.env` files, those with a credential in `held`, and unreadable ones.
    """
    with _scratch(box_dir) as scratch:
        blank = None if project.is_repository else blank_git_directory(scratch, "sha1")
        checkout = Checkout(project.root, environ, scratch, blank)
        own = [os.path.relpath(folder.resolve(), project.root) for folder in (box_dir.parent, stores_dir)]
        if own := [folder for folder in own if not folder.startswith("../")]:
            checkout.changes.leave_out(lambda name: is_inside(name, own))
        top = Snapshot(checkout, scratch)
        parts = list(top.walk())
        left_out = sorted(name for part in parts for name in part.leave_out_secrets(held))
        shallow = sorted({oid for part in parts for oid in part.checkout.shallow})
        store = store_for(stores_dir.absolute(), [part.checkout for part in parts])
        with locked(store):
            (store / "objects").mkdir(parents=True, exist_ok=True)
            repository = _create(box_dir, store, checkout.object_format, shallow, environ)
            tags = {
                part.path: late_history.store_or_owe(store, part.checkout, head, repository, part.path)
                for part in parts
                if (head := part.checkout.changes.head)
            }
            save_tags(repository.directory, tags)
            top.commit(repository)
            for part in parts:
                lfs.copy_content(repository, part.start, part.checkout.lfs_storage, store)
        note_ignored(repository, {part.path: part.checkout.ignored_folders for part in parts})
        start = State([part.as_repository() for part in parts], top.flat)
        settings = {part.path: part.checkout.settings() for part in parts}
        _finish(repository, checkout, checkout.changes.head, start, settings, shallow)
    return left_out


def prepare_commit(
    source_git_dir: Path,
    commit: str,
    box_dir: Path,
    branch: str,
    environ: Environ,
    checkout: Path | None = None,
    *,
    lacks_history: bool = False,
) -> None:
    """Starts a box from a commit of a mirror, which must outlive the box and never be pruned.

    `checkout` gives the user's name and the submodules and LFS content that the commit names, and nothing else.
    """
    start = Git.owned(source_git_dir, environ).text("rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}")
    object_format = "sha256" if len(start) == 64 else "sha1"
    shallow = read_file(f"{source_git_dir}/shallow").split()
    with _scratch(box_dir) as scratch:
        repository = _create(box_dir, source_git_dir.absolute(), object_format, shallow, environ)
        if lacks_history:
            late_history.owe_fetch(repository.directory)
        blank = None if checkout else blank_git_directory(scratch, object_format)
        users = Checkout(checkout or blank or scratch, environ, scratch, blank, compare=False)
        repositories = [Repository("", start, start, branch)]
        flat = _add_submodules(repository, users, repositories, shallow, scratch) if checkout else start
        autocrlf = users.settings().autocrlf
        settings = Settings(
            exclude=users.settings().exclude if checkout else users.global_excludes(), autocrlf=autocrlf
        )
        save_tags(repository.directory, {"": read_tags(Git.owned(source_git_dir, environ), repository)[0]})
        _finish(repository, users, start, State(repositories, flat), {"": settings}, shallow, from_remote=True)


def _add_submodules(
    repository: Git, checkout: Checkout, found: list[Repository], shallow: list[str], scratch: Path
) -> str:
    """Adds what `checkout` has for the last repository in `found`, and returns that one's flat commit."""
    parent = found[-1]
    lfs.copy_content(repository, parent.result, checkout.lfs_storage, repository.directory)
    nested = {}
    for name, oid in gitlinks(repository, parent.result).items() if (checkout.root / ".gitmodules").exists() else ():
        root = checkout.root / name
        if (root / ".git").exists() and root.resolve().is_relative_to(checkout.root.resolve()):
            submodule = Checkout(root, checkout.environ, scratch, compare=False)
            if submodule.git.with_env(GIT_NO_LAZY_FETCH="1").resolve(f"{oid}^{{commit}}"):
                if submodule.shallow:
                    shallow += submodule.shallow
                    write_files(str(repository.directory), {"shallow": lines(shallow)})
                found.append(Repository(path := os.path.join(parent.path, name), oid, oid))
                late_history.store_or_owe(repository.directory, submodule, oid, repository, path)
                nested[name] = (oid, _add_submodules(repository, submodule, found, shallow, scratch))
    checkout.changes.head = parent.result
    return commit_checkout(checkout, nested, repository, scratch)[1]


@contextmanager
def _scratch(box_dir: Path) -> Iterator[Path]:
    scratch = box_dir.absolute() / "preparing"
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        yield scratch
    except OSError as error:
        raise ServiceError(
            f"cannot prepare the box's files: {error}", hint="check the disk's free space (`matebox gc` frees some)"
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _create(box_dir: Path, store: Path, object_format: str, shallow: list[str], environ: Environ) -> Git:
    git_dir = box_dir.absolute() / refs.REPOSITORY
    write_git_directory(
        str(git_dir),
        object_format=object_format,
        head="ref: refs/heads/main",
        config={"core.bare": "true", "gc.auto": "0"},
        alternates=[str(store / "objects")],
        shallow=shallow,
    )
    date = f"{int(time.time())} +0000"
    return Git.owned(git_dir, environ).with_env(GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)


def _finish(
    repository: Git,
    user: Checkout,
    base: str | None,
    start: State,
    settings: dict[str, Settings],
    shallow: list[str],
    *,
    from_remote: bool = False,
) -> None:
    git_dir = repository.directory
    named = {refs.START: start.repositories[0].result, refs.FLAT_START: start.flat, **refs_for(start, start)}
    if base:
        named[refs.BASE] = base
        shared.choose(repository, borrowed_by(git_dir)[0], base, settings[""])
    write_files(str(git_dir), {name: oid + "\n" for name, oid in named.items()})
    object_format = "sha256" if len(start.flat) == 64 else "sha1"
    name, email = user.identity("name") or "Matebox", user.identity("email") or "matebox@localhost"
    date = repository.env["GIT_AUTHOR_DATE"]
    manifest.save(git_dir, start)
    manifest.save(
        git_dir, Manifest(object_format, shallow, name, email, date, settings, start, from_remote=from_remote)
    )
