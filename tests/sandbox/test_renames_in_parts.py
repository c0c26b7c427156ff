"""The renames that the shim does itself take time, in which the sandbox may end and other programs go on."""

import errno
import itertools
import os
import subprocess
import sys

import pytest

from matebox.guest import shim_folders
from matebox.guest.shim_folders import _Folders
from support.scratch import write

WORK = {"a": "a", "deep/b": "b", "deep/er/c": "c", ".gitignore": "built\n"}


def before_each_step(monkeypatch, look):
    def watched(call):
        return lambda *args, **options: look(call.__name__) or call(*args, **options)

    for name in ("link", "unlink", "rename", "mkdir", "rmdir"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))


def holds(folder, files):
    return all((folder / name).is_file() and (folder / name).read_text() == text for name, text in files.items())


def rename(project):
    _Folders(None, str(project), [])._rename_in_parts(f"{project}/old", f"{project}/new")


def test_one_folder_is_whole_at_every_step_and_git_sees_nothing_else(scratch, monkeypatch):
    project, seen = scratch.repository(), set()
    write(project / "old", WORK | {"built": ""})

    def look(_):
        whole = tuple(name for name in ("old", "new") if holds(project / name, WORK))
        shown = scratch.git(project, "ls-files", "--others", "--exclude-standard").split()
        seen.add((whole, *{name.partition("/")[2] for name in shown} - WORK.keys()))

    with monkeypatch.context() as patch:
        before_each_step(patch, look)
        rename(project)

    assert seen == {(("old",),), (("old", "new"),), (("new",),)}
    assert not [*project.glob("old"), *project.glob(".moving-*")]


def test_what_is_written_after_the_copy_moves_too(tmp_path, monkeypatch):
    write(tmp_path / "old", WORK)
    late = {"a": "rewritten", "deep/late/d": "d"}

    def write_late(step):
        if step == "rename" and not (tmp_path / "new").exists():
            (tmp_path / "old/a").unlink()
            write(tmp_path / "old", late)
            os.utime(tmp_path / "old/a", (0, 0))  # As `tar` or `cp -p` would.

    before_each_step(monkeypatch, write_late)
    rename(tmp_path)

    assert holds(tmp_path / "new", WORK | late)
    assert os.listdir(tmp_path) == ["new"]


@pytest.mark.parametrize("step", ["link", "unlink"])
def test_files_that_are_deleted_meanwhile_do_not_fail_the_rename(tmp_path, monkeypatch, step):
    write(tmp_path / "old", {"one": "", "two": "", "three": ""})
    call, unlink, first = getattr(os, step), os.unlink, []

    def delete_the_others(path, *args, **options):
        if path.startswith(f"{tmp_path}/old/") and not first:
            first.append(os.path.basename(path))
            for name in {"one", "two", "three"} - {*first}:
                unlink(tmp_path / "old" / name)
        call(path, *args, **options)

    monkeypatch.setattr(os, step, delete_the_others)
    rename(tmp_path)

    assert os.listdir(tmp_path) == ["new"]
    assert first[0] in os.listdir(tmp_path / "new")


def keep_adding(monkeypatch, folder, names):
    """One each time that the folder seems empty. Returns those that were added."""
    added = []

    def add(step):
        if step == "rmdir" and folder.exists() and not os.listdir(folder) and (name := next(names, None)):
            (folder / name).write_text(name)
            added.append(name)

    before_each_step(monkeypatch, add)
    return added


def test_files_that_arrive_while_the_old_folder_is_cleared_move_too(tmp_path, monkeypatch):
    write(tmp_path / "old", WORK)
    monkeypatch.setattr(shim_folders, "_CHASE_SECONDS", 60)
    keep_adding(monkeypatch, tmp_path / "old/deep", iter("xyz"))

    rename(tmp_path)

    assert holds(tmp_path / "new", WORK | {f"deep/{name}": name for name in "xyz"})
    assert os.listdir(tmp_path) == ["new"]


def test_a_program_that_never_stops_adding_files_fails_the_rename_and_loses_none(tmp_path, monkeypatch):
    write(tmp_path / "old", WORK)
    monkeypatch.setattr(shim_folders, "_CHASE_SECONDS", 0.01)
    added = keep_adding(monkeypatch, tmp_path / "old", map(str, itertools.count()))

    with pytest.raises(OSError, match=f"Errno {errno.ENOTEMPTY}"):
        rename(tmp_path)

    assert holds(tmp_path / "new", WORK | {name: name for name in added[:-1]})
    assert os.listdir(tmp_path / "old") == added[-1:]


def test_a_disk_that_fills_during_the_copy_leaves_everything_as_it_was(tmp_path, monkeypatch):
    write(tmp_path / "old", WORK)

    def fill(step):
        if step == "mkdir" and any(tmp_path.glob(".moving-*/copy/deep")):
            raise OSError(errno.ENOSPC, "full")

    before_each_step(monkeypatch, fill)
    with pytest.raises(OSError, match="full"):
        rename(tmp_path)

    assert holds(tmp_path / "old", WORK)
    assert os.listdir(tmp_path) == ["old"]


WAITING_BEHIND_A_SLOW_CALL = """
import ctypes, os, signal, threading, time
from matebox.guest import shim_calls

ctypes.CDLL(None).prctl(38, 1, 0, 0, 0)  # No new privileges, as in a box.
began, may_end, heard = threading.Event(), threading.Event(), []
receive = shim_calls._Calls.receive
shim_calls._Calls.receive = lambda calls: heard.append(calls._tickets) or receive(calls)
shim_calls.listen(lambda paths, flags: began.set() or may_end.wait())

def interrupt():
    while not heard or len(heard[0]) < 2:
        time.sleep(0.001)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM)
    time.sleep(0.02)
    may_end.set()

signal.signal(signal.SIGALRM, lambda *_: None)
threading.Thread(target=os.rename, args=("slow", "slower")).start()
began.wait()
threading.Thread(target=interrupt).start()
os.rename("a", "b")
"""


@pytest.mark.skipif(tuple(map(int, os.uname().release.split(".")[:2])) < (5, 19), reason="needs Linux 5.19")
def test_a_signal_does_not_interrupt_a_rename_that_waits_for_another(tmp_path):
    subprocess.run([sys.executable, "-c", WAITING_BEHIND_A_SLOW_CALL], cwd=tmp_path, env={}, timeout=30, check=True)
