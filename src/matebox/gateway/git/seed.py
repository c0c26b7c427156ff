"""Saving most of a mirror's first download, by copying the history that the checkout last saw on the remote."""

from contextlib import suppress
from pathlib import Path

from matebox.errors import ServiceError
from matebox.gateway.git.latest import open_latest
from matebox.git import Git
from matebox.guest.workspace_files import objects_directory, read_file, write_files

SEED = "refs/seed"
_SOURCE = "matebox-seed-source"


def begin_seed(mirror: Git, root: Path, remote_name: str) -> None:
    """Of a long history, or one that the checkout lacks, it copies only the latest commit."""
    checkout = Git.checkout(root, mirror.env)
    if checkout.attempt("config", "--get-regexp", r"^remote\..*\.promisor$").code == 0:
        return
    tracking = (f"refs/remotes/{remote_name}/{name}^{{commit}}" for name in ("HEAD", "main", "master"))
    if tip := next(filter(None, map(checkout.resolve, tracking)), None):
        # Only what is reachable from there: no stash, staged file or unpushed commit. If this fails,
        # the remote sends it all.
        with suppress(ServiceError):
            if _is_whole(checkout) and not checkout.is_long([tip]):
                _copy_history(checkout, mirror, tip)
                return
            checkout.copy_commits(objects_directory(str(root)), mirror.directory / "objects", [tip], mirror)
            with open_latest(mirror) as latest:
                write_files(str(latest.directory), {SEED: f"{tip}\n", "shallow": f"{tip}\n"})
            write_files(str(mirror.directory), {_SOURCE: f"{tip} {root.absolute()}"})


def finish_seed(mirror: Git) -> None:
    """Copies the rest, if the checkout has it. The caller holds the mirror's lock."""
    tip, _, root = read_file(f"{mirror.directory}/{_SOURCE}").partition(" ")
    if root and not (mirror.directory / SEED).exists():
        with suppress(ServiceError):
            if _is_whole(checkout := Git.checkout(Path(root), mirror.env)):
                _copy_history(checkout, mirror, tip)


def _copy_history(checkout: Git, mirror: Git, tip: str) -> None:
    checkout.copy_history(objects_directory(str(checkout.directory)), mirror.directory / "objects", [tip])
    set_seed(mirror, tip)


def set_seed(mirror: Git, commit: str) -> None:
    """Tells later fetches that this commit's whole history is there. The caller holds the mirror's lock."""
    (mirror.directory / f"{SEED}.lock").unlink(missing_ok=True)
    mirror.run("update-ref", SEED, commit)


def _is_whole(checkout: Git) -> bool:
    return checkout.attempt("rev-parse", "--is-shallow-repository").text == "false"
