"""Lending a folder copy-on-write: by overlay, else as a copy that the box keeps."""

from __future__ import annotations

import os
import stat
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from matebox import process
from matebox.config.paths import short_hash
from matebox.errors import ServiceError
from matebox.guest.workspace_files import read_file, write_files
from matebox.policy.confinement import Mount
from matebox.sandbox import masks, system
from matebox.sandbox.bwrap_argv import Bind, Entry, Overlay, options
from matebox.sandbox.trees import remove_tree
from matebox.sandbox.url_passwords import NODE_MODULES_RECORDS, freeze, without_passwords

_ENV = {"PATH": ":".join(system.PATH)}


def lend(bwrap: str, mounts: Sequence[Mount], directory: Path, cache: Path) -> list[Entry]:
    """A box stays with the method that it started with, because its changes are stored that way."""
    homes = {mount: directory / _folder_name(mount.target) for mount in mounts}
    new = {mount: home for mount, home in homes.items() if not home.exists()}
    sources = [mount.source for mount in new if mount.mode != "blank"]
    all_work = not sources or known_to_work(bwrap, sources, directory, cache / "overlays")
    for mount, home in new.items():
        partial = home.with_name(f"{home.name}.partial")
        remove_tree(partial)
        partial.mkdir(parents=True)
        if mount.mode == "blank":
            (partial / "copy").mkdir()
        elif all_work or (len(sources) > 1 and overlays_work(bwrap, [mount.source], directory)):
            _hide(mount.hidden, partial)
        elif mount.mode == "cache":
            (partial / "copy").mkdir()
        else:
            _copy(mount.source, partial / "copy")
            for name, content in _stand_ins(str(partial / "copy")).items():
                (partial / "copy" / name).unlink()
                (partial / "copy" / name).write_bytes(content)
        partial.rename(home)
    return [
        Bind(mount.target, str(home / "copy"), "--bind") if (home / "copy").exists() else _live(mount, home)
        for mount, home in homes.items()
    ]


def _live(mount: Mount, home: Path) -> Overlay:
    """What the user adds shows through an overlay, so each start covers it anew, and in advance where it can."""
    upper, frozen = home / "upper", home / "frozen"
    upper.mkdir(exist_ok=True)
    absent = [name for name in mount.hidden if "/" not in name]
    if mount.mode == "cow":
        absent += NODE_MODULES_RECORDS if os.path.basename(mount.source) == "node_modules" else ()
        for name, content in _stand_ins(mount.source).items():
            _cover(upper / name, content, like=os.stat(f"{mount.source}/{name}"))
    for name in absent:
        with suppress(FileExistsError):
            os.mknod(upper / name, stat.S_IFCHR, 0)
    if mount.frozen and not frozen.exists():
        remove_tree(partial := home / "freezing")
        try:
            freeze(mount.source, str(partial))
        except OSError:  # It is on another disk, say, and the box goes without.
            remove_tree(partial)
            partial.mkdir()
        partial.rename(frozen)
    return _overlay(mount.target, str(frozen) if frozen.exists() else mount.source, home)


def return_note(target: str, directory: Path) -> Path:
    """It exists once the box has removed the folder, which is then lent no more."""
    return directory / _folder_name(target) / "returned"


def overlays_work(bwrap: str, sources: Sequence[str], directory: Path) -> bool:
    """Only trying tells: it depends on bubblewrap, the kernel and the file systems on both sides."""
    trial = directory / "trial"
    try:
        overlays = [_overlay(f"/{index}", source, trial / str(index)) for index, source in enumerate(sources)]
        # The kernel falls back to a read-only overlay where it cannot use the upper folder.
        writes = ["mkdir", *(f"{overlay.target}/.matebox-trial" for overlay in overlays)]
        argv = [bwrap, *options([*system.programs(), *overlays], {}), "/usr/bin/env", *writes]
        return process.run(argv, env={}).code == 0
    finally:
        remove_tree(trial)


def known_to_work(bwrap: str, sources: Sequence[str], directory: Path, notes: Path) -> bool:
    """A trial costs as much as starting the sandbox, so a good one stands until the machine's mounts change."""
    machine = (os.uname().release, os.stat(bwrap).st_ctime_ns, Path("/proc/self/mountinfo").read_bytes())
    note, state = notes / short_hash("\0".join(map(os.path.realpath, sources))), short_hash(ascii(machine))
    if read_file(str(note)) == state:
        return True
    if works := overlays_work(bwrap, sources, directory):
        write_files(str(notes), {note.name: state})
    return works


def _folder_name(target: str) -> str:
    return f"{''.join(filter(str.isalnum, target))[-40:]}-{zlib.crc32(os.fsencode(target)):08x}"


def _overlay(target: str, source: str, home: Path) -> Overlay:
    for name in ("upper", "work"):
        (home / name).mkdir(parents=True, exist_ok=True)
    return Overlay(target, source, str(home / "upper"), str(home / "work"))


def _hide(paths: Sequence[str], home: Path) -> None:
    """To an overlay, device 0 in the upper folder means that the path is deleted. Failing that, nothing is lent."""
    try:
        for path in paths:
            (home / "upper" / path).parent.mkdir(parents=True, exist_ok=True)
            os.mknod(home / "upper" / path, stat.S_IFCHR, 0)
    except OSError:
        (home / "copy").mkdir()


def _stand_ins(folder: str) -> dict[str, bytes]:
    """The files at the top of a dependency folder that may hold a password, and what the box gets for each."""
    records = (Path(folder, name) for name in NODE_MODULES_RECORDS)
    cleaned = {path.name: without_passwords(path.read_bytes()) for path in records if path.is_file()}
    return cleaned | masks.blank_credentials(folder)


def _cover(path: Path, content: bytes, like: os.stat_result) -> None:
    """Whatever the box left under that name covers it too. npm trusts a record only if it is the newest file."""
    with suppress(FileExistsError), path.open("xb") as file:
        file.write(content)
        file.flush()
        os.utime(file.fileno(), ns=(like.st_atime_ns, like.st_mtime_ns))


def _copy(source: str, copy: Path) -> None:
    argv = ["cp", "-RPT", "--preserve=mode,timestamps,links", "--reflink=auto", "--", source, str(copy)]
    done = process.run(argv, env=_ENV)
    if done.code:
        raise ServiceError(
            f"cannot copy {source} for the box: {done.complaint}",
            hint="check that it is readable and that the disk has room; `matebox gc` frees space",
        )
