"""The renames that the shim does itself take time, in which the sandbox may end and other programs go on."""

import os
import subprocess
import sys

import pytest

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
    os.utime(tmp_path / "old/a", (0, 0))
    late = {"a": "rewritten", "deep/late/d": "d"}

    def write_late(step):
        if step == "rename" and not (tmp_path / "new").exists():
            (tmp_path / "old/a").unlink()
            write(tmp_path / "old", late)

    before_each_step(monkeypatch, write_late)
    rename(tmp_path)

    assert holds(tmp_path / "new", WORK | late)
    assert os.listdir(tmp_path) == ["new"]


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
