"""The work happens in a forked child, and an audit hook strikes just before its Nth change to the disk."""

import errno
import itertools
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import psutil
import pytest

from matebox.box.results.journal import recover
from matebox.config.disk import file_lock
from matebox.errors import MateboxError, TaskError
from support.finished_box import numbered, state
from support.scratch import write
from support.user import eventually

CHANGES = ("os.rename", "os.mkdir", "os.rmdir", "os.link", "os.remove", "subprocess.Popen")


def kill():
    """As a power cut would, this takes the guardian too, so recovery is left to the next command."""
    for child in psutil.Process().children():
        if child.name() == "sh":
            child.kill()
    kill_alone()


def kill_alone():
    os.kill(os.getpid(), signal.SIGKILL)


def interrupt():
    os.kill(os.getpid(), signal.SIGINT)


def fill_the_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def strike(action, fault, moment, *, counted_from="journal.draft"):
    """True if the fault struck, and False if the action was over before that moment came."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, 1, -signal.SIGKILL)
        return code != 0
    seen = []

    def watch(event, arguments):
        if event in CHANGES and (seen or counted_from in str(arguments[0])):
            seen.append(event)
            if len(seen) == moment + 1:
                fault()

    code = 2
    try:
        sys.addaudithook(watch)
        action()
        code = int(len(seen) > moment)
    except (MateboxError, KeyboardInterrupt):
        code = 1
    finally:
        os._exit(code)


@pytest.fixture
def box(scratch, project, start_box):
    scratch.commit(project, {"folder/a": "a\n"})
    box = start_box(project)
    box.commit({"app.txt": numbered(l1="agent"), "folder": "now a file\n", "new/file": "n\n"})
    write(project, {"app.txt": numbered(l9="mine")})
    return box


@pytest.mark.parametrize(
    ("verb", "fault", "stride", "counted_from"),
    [
        ("apply", kill, 1, "journal.draft"),
        ("undo", kill, 2, "journal.draft"),
        ("apply", kill, 17, ""),
        ("apply", interrupt, 5, "journal.draft"),
        ("apply", fill_the_disk, 3, "journal.draft"),
    ],
)
def test_the_checkout_is_never_left_half_changed(scratch, project, box, verb, fault, stride, counted_from):
    unapplied = state(scratch, project)
    box.apply()
    applied = state(scratch, project)
    before, after, reverse = (unapplied, applied, box.undo) if verb == "apply" else (applied, unapplied, box.apply)
    if verb == "apply":
        box.undo()
    outcomes = set()
    for moment in itertools.count(0, stride):
        struck = strike(getattr(box, verb), fault, moment, counted_from=counted_from)
        if fault is kill:
            recover(box.project, box.dir, scratch.environ)
        now = state(scratch, project)
        assert now in (before, after), moment
        outcomes.add(now == after)
        if not struck:
            break
        if now == after:
            reverse()
    assert outcomes == ({True} if fault is interrupt else {True, False})


def test_a_killed_apply_is_rolled_back_with_no_further_command(scratch, project, box):
    before = state(scratch, project)
    assert strike(box.apply, kill_alone, 8)
    eventually(lambda: not list(box.dir.parent.glob(".apply/*/journal.json")), 30)
    with file_lock(next(box.dir.parent.glob(".apply/*/lock"))):  # The journal goes before the last clearing away.
        assert state(scratch, project) == before


@pytest.mark.parametrize("moved", [False, True])
def test_a_git_that_is_killed_while_it_moves_the_branch_leaves_no_lock(scratch, project, box, moved):
    move = 'PATH=${PATH#*:} git "$@"' if moved else "touch .git/refs/heads/main.lock"
    dying = f'case "$*" in *"update-ref -m matebox"*) cd {project}; {move}; touch .git/HEAD.lock; kill -9 $$;; esac'
    write(scratch.root, {"bin/git": f'#!/bin/sh\n{dying}\nPATH=${{PATH#*:}} exec git "$@"\n'})
    (scratch.root / "bin/git").chmod(0o755)
    scratch.environ["PATH"] = f"{scratch.root}/bin:{scratch.environ['PATH']}"

    with nullcontext() if moved else pytest.raises(TaskError, match="nothing was changed"):
        box.apply()

    assert ((project / "new/file").exists(), list(project.glob(".git/**/*.lock"))) == (moved, [])


def test_recovery_can_itself_be_killed(scratch, project, box):
    before = state(scratch, project)
    strike(box.apply, kill, 8)
    assert state(scratch, project) != before
    for moment in itertools.count():
        if not strike(lambda: recover(box.project, box.dir, scratch.environ), kill, moment, counted_from=""):
            break
    assert state(scratch, project) == before


def test_recovery_spares_a_file_written_since_the_kill(scratch, project, box):
    strike(box.apply, kill, 8)
    write(project, {"app.txt": "written after the crash\n"})
    with pytest.raises(TaskError, match=r"app\.txt"):
        box.apply()
    (project / "app.txt").rename(scratch.root / "kept")
    box.apply()
    assert (project / "app.txt").read_text() == numbered(l1="agent", l9="mine")


def test_applies_to_one_project_take_turns(scratch, project, start_box):
    boxes = [start_box(project) for _ in range(3)]
    for line, box in zip((1, 5, 9), boxes, strict=True):
        box.commit({"app.txt": numbered(**{f"l{line}": "agent"})})
    with ThreadPoolExecutor(3) as pool:
        assert all(len(applied.commits) == 1 for applied in pool.map(lambda box: box.apply(), boxes))
    assert (project / "app.txt").read_text() == numbered(l1="agent", l5="agent", l9="agent")
    assert scratch.git(project, "status", "--short") == ""


def test_recovery_keeps_what_was_staged_after_the_user_removed_the_lock(scratch, project, box):
    def apply_until_the_index_is_due():
        sys.addaudithook(lambda event, arguments: event == "os.rename" and arguments[1].endswith("/index") and kill())
        box.apply()

    assert strike(apply_until_the_index_is_due, kill, 1000)
    (project / ".git/index.lock").unlink()
    write(project, {"later": "l\n"})
    scratch.git(project, "add", "later")
    assert box.apply().is_empty
    assert scratch.git(project, "status", "--short") == " M app.txt\nA  later"
