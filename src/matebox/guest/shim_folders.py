"""The shim of a sandbox with overlays or lent folders, where it makes rename and rmdir work as they do outside.

Without privileges, an overlay renames only the folders that were made on it. A lent folder is a mount point, which
nothing in its own namespace can remove or rename. The first arguments are a descriptor on which to ask the host to
remove one, the workspace, and then the lent folders up to `--`.
"""

from __future__ import annotations

import _socket
import errno
import os
import stat
import struct
import sys
import time
from contextlib import suppress

from matebox.guest import shim, shim_calls
from matebox.guest.shim_renames import check_rename, discard, is_outdated, link_or_copy
from matebox.guest.workspace_files import exclude_patterns, write_files

_NO_REPLACE = 1
_CHASE_SECONDS = 2
_IGNORE = ".gitignore"
_WHY_IGNORED = "# Matebox: these were ignored before their folder was renamed. Delete this file to commit them."


def main() -> None:
    end = sys.argv.index("--")
    channel, workspace, *lent = sys.argv[1:end]
    del sys.argv[1 : end + 1]
    os.set_inheritable(int(channel), False)
    shim_calls.listen(_Folders(_socket.socket(fileno=int(channel)), workspace, lent).handle)
    shim.main()


class _Folders:
    def __init__(self, host: _socket.socket, workspace: str, lent: list[str]) -> None:
        self._host = host
        self._lent = {_identity(os.lstat(path)): path for path in lent}
        self._project_mounts = {_mount(path) for path in (workspace, *lent)}

    def handle(self, paths: list[str], flags: int) -> bool:
        names = [path.rstrip("/") for path in paths]
        if flags & ~_NO_REPLACE or any(os.path.basename(name) in ("", ".", "..") for name in names):
            return False
        if len(names) == 1:
            if is_lent := self._is_lent(names[0]):
                self._remove(names[0])
            return is_lent
        try:
            is_folder, crosses = _is_folder(names[0]), self._crosses_mounts(*names)
            if not crosses and (not is_folder or (flags and os.path.lexists(names[1]))):
                return False
            # The caller may be killed meanwhile, and its paths in /proc go with it.
            source, target = map(_absolute, names)
            is_done = not crosses and self._rename_at_once(*names)
        except OSError:  # The kernel has the right answer.
            return False
        if not is_done:
            check_rename(source, target, replace=not flags, names_folder=names != paths)
            self._rename_in_parts(source, target)
        self._replace_what_came_along(source, target)
        return True

    def _crosses_mounts(self, source: str, target: str) -> bool:
        """Whether what is one disk outside is two mounts here."""
        folders = {os.path.dirname(path) or "/" for path in (source, target)}
        mounts = set(map(_mount, folders)) if self._lent and len(folders) == 2 else set()
        return len(mounts) == 2 and mounts <= self._project_mounts

    def _rename_at_once(self, source: str, target: str) -> bool:
        """Returns False if only an overlay or a loan is in the way."""
        try:
            os.rename(source, target)
        except OSError as error:
            if error.errno == errno.EBUSY and (self._is_lent(source) or self._is_lent(target)):
                return False
            if error.errno == errno.EXDEV and _mount(os.path.dirname(source)) == _mount(os.path.dirname(target)):
                return False
            raise
        return True

    def _rename_in_parts(self, source: str, target: str) -> None:
        """The source is whole until the target is, so neither a failure nor the sandbox's end splits a folder."""
        self._put_copy(source, target)
        deadline = None
        while not self._clear(source, target):
            deadline = deadline or time.monotonic() + _CHASE_SECONDS
            if time.monotonic() > deadline:
                raise OSError(errno.ENOTEMPTY, source)

    def _replace_what_came_along(self, source: str, target: str) -> None:
        """A mount moves with a folder above it, but the box's next sandbox would have it in its old place."""
        for moved in [target + path[len(source) :] for path in self._lent.values() if path.startswith(f"{source}/")]:
            if self._is_lent(moved):
                held = os.open(moved, os.O_PATH)  # It still leads to the loan once that has been returned.
                with suppress(OSError):  # The rename itself has been done.
                    self._put_copy(moved, moved)
                    self._clear_inside(f"/proc/self/fd/{held}/.", moved)
                os.close(held)

    def _put_copy(self, source: str, target: str) -> None:
        """It appears in one step, and until then git ignores it."""
        aside = f"{os.path.dirname(target)}/.moving-{os.urandom(4).hex()}"
        try:
            write_files(aside, {_IGNORE: "*\n"})
            self._copy(source, f"{aside}/copy")
            if self._is_lent(target):
                (self._give_back if source == target else self._remove)(target)
            os.rename(f"{aside}/copy", target)
        finally:
            discard(aside)

    def _copy(self, source: str, target: str) -> None:
        status = os.lstat(source)
        is_mounted = not stat.S_ISLNK(status.st_mode) and _mount(source) != _mount(os.path.dirname(source))
        if is_mounted and not self._is_lent(source):  # That is not the box's to carry off.
            raise OSError(errno.EBUSY, source)
        if not stat.S_ISDIR(status.st_mode):
            link_or_copy(source, target, status)
            return
        os.mkdir(target)
        _unlock(status, source, target)
        try:
            names = os.listdir(source)
            # Under another name nothing would keep the user's dependencies out of the box's work.
            if self._is_lent(source) and names and _IGNORE not in names:
                write_files(target, {_IGNORE: f"{_WHY_IGNORED}\n{exclude_patterns([_IGNORE, *names])}\n"})
            for name in names:
                try:
                    self._copy(f"{source}/{name}", f"{target}/{name}")
                except FileNotFoundError:  # Another program has deleted it meanwhile.
                    discard(f"{target}/{name}")
        finally:
            os.chmod(source, status.st_mode)

    def _clear(self, source: str, target: str) -> bool:
        """Removes the source, unless more keeps arriving. What came since it was copied goes to the target first."""
        try:
            status = os.lstat(source)
            if stat.S_ISDIR(status.st_mode):
                self._clear_inside(source, target)
                self._remove(source)
                return True
            if is_outdated(target, status):
                self._put_copy(source, target)
            os.unlink(source)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                raise
            return not os.path.lexists(source)
        return True

    def _clear_inside(self, source: str, target: str) -> None:
        status = os.lstat(source)
        os.makedirs(target, exist_ok=True)
        _unlock(status, source, target)
        # Until the end, what a folder ignores must not show among the box's work.
        for name in sorted(os.listdir(source), key=lambda name: name == _IGNORE):
            self._clear(f"{source}/{name}", f"{target}/{name}")
        for folder in (source, target):
            os.chmod(folder, status.st_mode)
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _is_lent(self, path: str) -> bool:
        return bool(self._lent) and os.path.lexists(path) and _identity(os.lstat(path)) in self._lent

    def _remove(self, folder: str) -> None:
        if not self._is_lent(folder):
            os.rmdir(folder)
        elif os.listdir(folder):
            raise OSError(errno.ENOTEMPTY, folder)
        else:
            self._give_back(folder)

    def _give_back(self, folder: str) -> None:
        identity, mount = _identity(os.lstat(folder)), _mount(folder)
        parent = os.open(os.path.dirname(folder), os.O_PATH)
        try:
            rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", parent))
            self._host.sendmsg([os.fsencode(self._lent[identity])], [rights])
        finally:
            os.close(parent)
        if code := int(self._host.recv(16) or errno.EBUSY):
            raise OSError(code, folder)
        del self._lent[identity]
        self._project_mounts.discard(mount)


def _unlock(status: os.stat_result, *folders: str) -> None:
    for folder in folders:
        os.chmod(folder, status.st_mode | stat.S_IRWXU)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _absolute(path: str) -> str:
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _mount(folder: str) -> bytes:
    """Two mounts of one disk have the same device, and a rename between them fails all the same."""
    held = os.open(folder, os.O_PATH)
    try:
        with open(f"/proc/self/fdinfo/{held}", "rb", buffering=0) as details:
            return details.read(4096).partition(b"mnt_id:")[2].split()[0]
    finally:
        os.close(held)
