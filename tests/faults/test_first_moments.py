"""Bubblewrap's child waits for a word from its parent. A kill before that word must not leave it waiting."""

import psutil
import pytest

from support.sandboxes import running, shell
from support.scratch import require
from support.strikes import is_alive, is_explained
from support.user import eventually


@pytest.mark.parametrize("victim", ["$$", "$PPID"], ids=["bubblewrap", "the supervisor"])
def test_a_kill_as_the_sandbox_starts_ends_the_run_and_leaves_nothing(user, victim):
    (folder := user.scratch.root / "bin").mkdir()
    # The sleeper stands for that child, whose moment is too short to hit.
    dying = f"/bin/sleep 600 & echo $! > {folder}/child; kill -9 {victim}; exit"
    (folder / "bwrap").write_text(f'#!/bin/sh\nif [ "$1" = --args ]; then {dying}; fi\nexec {require("bwrap")} "$@"\n')
    (folder / "bwrap").chmod(0o755)

    done = user("exec", "--", "true", env={"PATH": f"{folder}:{user.environ['PATH']}"}, code=3)

    assert is_explained(done.returncode, done.stdout + done.stderr)
    child = int((folder / "child").read_text())
    eventually(lambda: not any(each.pid == child and is_alive(each) for each in psutil.process_iter()))


async def test_the_box_leaves_the_session_that_bubblewrap_shares_with_its_starter(scratch):
    """That session may have the user's terminal. One whose leader is outside the box shows as 0."""
    async with running(scratch) as sandbox:
        assert await shell(sandbox, "cut -d ' ' -f 6 /proc/1/stat") == "1"
