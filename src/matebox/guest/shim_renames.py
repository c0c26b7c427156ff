"""The kernel's part in a rename that the shim does in its place: the checks, and the work on single files."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` imports `enum`, which is slow.
import errno
import fcntl
import os
import stat
from contextlib import suppress

from matebox.guest.workspace_files import is_inside

_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_F_SETSIG, _F_SETLEASE = 10, 1024


def check_rename(source: str, target: str, *, replace: bool, names_folder: bool) -> None:
    """Raises what a plain disk would, in its order. `names_folder` is for a path that ended in a slash."""
    mode, theirs = os.lstat(source).st_mode, 0
    with suppress(FileNotFoundError):
        theirs = os.lstat(target).st_mode
    is_folder, parents = stat.S_ISDIR(mode), {os.path.dirname(source), os.path.dirname(target)}
    if theirs and not replace:
        code = errno.EEXIST
    elif names_folder and not is_folder:
        code = errno.ENOTDIR
    elif is_inside(target, [source]):
        code = errno.EINVAL
    elif is_inside(source, [target]):
        code = errno.ENOTEMPTY
    elif not all(os.access(parent, os.W_OK) for parent in parents):
        code = errno.EACCES
    elif theirs and is_folder != stat.S_ISDIR(theirs):
        code = errno.ENOTDIR if is_folder else errno.EISDIR
    elif is_folder and len(parents) == 2 and not os.access(source, os.W_OK):
        code = errno.EACCES
    elif theirs and is_folder and os.listdir(target):
        code = errno.ENOTEMPTY
    elif stat.S_ISREG(mode) and _is_being_written(source):  # A copy would miss the rest.
        code = errno.EXDEV
    else:
        return
    raise OSError(code, source)


def link_or_copy(source: str, target: str, status: os.stat_result) -> None:
    """For anything but a folder."""
    with suppress(OSError):
        os.link(source, target, follow_symlinks=False)
        return
    if stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(source), target)
    else:
        os.mknod(target, stat.S_IFMT(status.st_mode) | 0o600)
        if stat.S_ISREG(status.st_mode):
            with open(os.open(source, _READ), "rb") as old, open(target, "r+b") as new:
                while os.sendfile(new.fileno(), old.fileno(), None, 1 << 30):
                    pass
        os.chmod(target, status.st_mode)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)


def is_outdated(copy: str, original: os.stat_result) -> bool:
    try:
        status = os.lstat(copy)
    except FileNotFoundError:
        return True
    differs = (status.st_size, status.st_mtime_ns) != (original.st_size, original.st_mtime_ns)
    # Programs such as `tar` backdate what they write, which they cannot do to its ctime.
    return status.st_mtime_ns < original.st_mtime_ns or (differs and status.st_ctime_ns <= original.st_ctime_ns)


def discard(path: str) -> None:
    """As far as it can. Importing `shutil` here could leave a lock held in a child that the shim forks meanwhile."""
    with suppress(OSError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
        for name in os.listdir(path):
            discard(f"{path}/{name}")
        os.rmdir(path)


def _is_being_written(path: str) -> bool:
    """The kernel grants no lease on such a file."""
    try:
        with open(os.open(path, _READ), "rb") as file:
            fcntl.fcntl(file, _F_SETSIG, _signal.SIGURG)  # The usual signal for a broken lease is fatal.
            fcntl.fcntl(file, _F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return error.errno == errno.EAGAIN
    return False
