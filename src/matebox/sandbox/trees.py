"""Working on folders that a box could write, without following anything in them."""

from __future__ import annotations

import os
import stat
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW | os.O_CLOEXEC
_HOLD: int = getattr(os, "O_PATH", 0)
_MOST_HELD, _FILES_PER_THREAD = 240, 24


def remove_tree(root: Path) -> None:
    """Deletes `root`, however deep and whatever its modes. A missing one is no error."""
    held: list[int] = []

    def remove(parent: int, name: str, status: os.stat_result) -> None:
        if _HOLD and stat.S_ISREG(status.st_mode):
            with suppress(OSError):
                held.append(os.open(name, _HOLD | os.O_NOFOLLOW, dir_fd=parent))
        (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(name, dir_fd=parent)
        if len(held) == _MOST_HELD:
            _let_go(held)

    try:
        _walk(root, remove, unlock=True)
    finally:
        _let_go(held)


def _let_go(held: list[int]) -> None:
    """A deleted file's blocks are freed when it is closed, and some disks take a millisecond over each."""

    def close() -> None:
        with suppress(IndexError):
            while True:
                os.close(held.pop())

    helpers = [threading.Thread(target=close) for _ in range(len(held) // _FILES_PER_THREAD)]
    for helper in helpers:
        helper.start()
    close()
    for helper in helpers:
        helper.join()


def tree_size(root: Path) -> int:
    """The bytes that deleting `root` frees. It changes nothing, so a folder that cannot be read counts as empty."""
    total = 0
    links_seen: dict[int, int] = {}

    def add(parent: int, name: str, status: os.stat_result) -> None:
        nonlocal total
        if status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode):
            links_seen[status.st_ino] = links_seen.get(status.st_ino, 0) + 1
            if links_seen[status.st_ino] != status.st_nlink:
                return
        total += status.st_blocks * 512

    _walk(root, add, unlock=False)
    return total


def clear_mount_point(root: Path, parts: Sequence[str], *, folder: bool) -> None:
    """Renames whatever would divert or block a mount at `parts` below `root`. No box may be using `root`."""
    fd = _enter(None, str(root), unlock=True)
    try:
        for depth, name in enumerate(parts, 1):
            try:
                mode = os.lstat(name, dir_fd=fd).st_mode
            except FileNotFoundError:
                return
            wants_folder = folder or depth < len(parts)
            if not (stat.S_ISDIR(mode) if wants_folder else stat.S_ISREG(mode)):
                _move_aside(name, fd)
                return
            if wants_folder:
                fd = _replace(fd, _enter(fd, name, unlock=True))
    finally:
        os.close(fd)


def make_mount_point(upper: Path, parts: Sequence[str], *, folder: bool) -> None:
    """The same for an overlay's upper folder, where the whole path is made, to cover any link in the lower one."""
    fd = _enter(None, str(upper), unlock=True)
    try:
        for depth, name in enumerate(parts, 1):
            wants_folder = folder or depth < len(parts)
            mode = 0
            with suppress(FileNotFoundError):
                mode = os.lstat(name, dir_fd=fd).st_mode
            fits = stat.S_ISDIR(mode) if wants_folder else stat.S_ISREG(mode)
            made = f".matebox-{os.urandom(4).hex()}" if mode else name
            if not fits:
                (os.mkdir if wants_folder else os.mknod)(made, 0o755 if wants_folder else 0o644, dir_fd=fd)
            if mode and not fits:
                if wants_folder:
                    # The box deleted or replaced what the lower folder has here, which must not come back.
                    os.setxattr(f"/proc/self/fd/{fd}/{made}", "user.overlay.opaque", b"y")
                # A device is the overlay's mark for a deletion.
                os.unlink(name, dir_fd=fd) if stat.S_ISCHR(mode) else _move_aside(name, fd)
                os.rename(made, name, src_dir_fd=fd, dst_dir_fd=fd)
            if wants_folder:
                fd = _replace(fd, _enter(fd, name, unlock=True))
    finally:
        os.close(fd)


def _move_aside(name: str, fd: int) -> None:
    os.rename(name, f"{name[:50]}.moved-{os.urandom(4).hex()}", src_dir_fd=fd, dst_dir_fd=fd)


def _replace(old: int, new: int) -> int:
    os.close(old)
    return new


def _enter(parent: int | None, name: str, *, unlock: bool) -> int:
    mode = os.lstat(name, dir_fd=parent).st_mode
    if unlock and stat.S_ISDIR(mode) and mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(name, stat.S_IMODE(mode) | stat.S_IRWXU, dir_fd=parent)
    return os.open(name, _FOLDER, dir_fd=parent)


def _walk(root: Path, visit: Callable[[int, str, os.stat_result], None], *, unlock: bool) -> None:
    """Visits children before their folder. It holds one descriptor and no path, so depth has no limit."""
    try:
        fd = os.open(root.parent, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return
    names = [root.name]
    above: list[tuple[os.stat_result, list[str], str, os.stat_result]] = []
    try:
        while names or above:
            if not names:
                parent, names, name, status = above.pop()
                fd = _replace(fd, os.open("..", _FOLDER, dir_fd=fd))
                if not os.path.samestat(parent, os.fstat(fd)):
                    return  # A live box moved the folder, so this is no longer the way back.
                visit(fd, name, status)
                continue
            name = names.pop()
            try:
                status = os.lstat(name, dir_fd=fd)
                if not stat.S_ISDIR(status.st_mode):
                    visit(fd, name, status)
                elif unlock or os.access(name, os.R_OK | os.X_OK, dir_fd=fd):
                    inside = _enter(fd, name, unlock=unlock)
                    above.append((os.fstat(fd), names, name, status))
                    fd = _replace(fd, inside)
                    names = os.listdir(fd)
            except (FileNotFoundError, NotADirectoryError):
                continue
    finally:
        os.close(fd)
