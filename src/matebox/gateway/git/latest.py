"""The shallow repository through which a new mirror gets a remote's latest commits.

It has its own refs and its own lock, and the mirror's objects. So every ref of the mirror has its whole history, and
a box that starts does not queue behind another's long download.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from matebox.gateway.git.lock import exclusive
from matebox.git import Git
from matebox.guest.workspace_files import write_files

# Packs appear whole or not at all, so a commit that is there has its files.
_CONFIG = "[core]\nbare = true\n[fetch]\nunpackLimit = 1\n"


@contextmanager
def open_latest(mirror: Git) -> Iterator[Git]:
    """With the sole right to change it."""
    directory = mirror.directory / "latest"
    (directory / "refs").mkdir(parents=True, exist_ok=True)
    with exclusive(directory, "fetched"):
        write_files(str(directory), {"HEAD": "ref: refs/heads/main\n", "config": _CONFIG})
        with suppress(FileExistsError):
            (directory / "objects").symlink_to("../objects")
        (directory / "shallow.lock").unlink(missing_ok=True)  # Only a git that was killed can have left it.
        yield Git.owned(directory, mirror.env)


@contextmanager
def copy_of_latest(mirror: Git) -> Iterator[Git]:
    """For a long fetch, by the holder of the mirror's own lock."""
    copy = mirror.directory / "deepening"
    shutil.rmtree(copy, ignore_errors=True)
    with open_latest(mirror) as latest:
        shutil.copytree(latest.directory, copy, symlinks=True)
    try:
        yield Git.owned(copy, mirror.env)
    finally:
        shutil.rmtree(copy, ignore_errors=True)


def is_cut(git_dir: Path) -> bool:
    return (git_dir / "shallow").exists()
