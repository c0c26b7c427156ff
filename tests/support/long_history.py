"""A project with more commits than a box waits for, and a way to keep the rest from coming."""

import fcntl
import subprocess
from types import SimpleNamespace

import pytest

from matebox.git import LONG_HISTORY
from support.starting import host

COMMITS = LONG_HISTORY + 100
LOOK = "git rev-list --count HEAD && git describe --abbrev=0 && git show v1:counter && git fsck --connectivity-only"
SEEN = f"{COMMITS}\nv1\n0"
# A copy of a history, a fetch that goes far back, and a fetch into a mirror, whose refs have all their history.
WHOLE_HISTORY = "*pack-objects*--revs* | *--depth=????*\\ --no-tags* | */mirrors/*.git\\ *\\ fetch\\ *"


@pytest.fixture
def long(user):
    commits = (
        f"commit refs/heads/main\ncommitter A <a@example.test> {10**9 + index} +0000\ndata 0\n"
        f"M 644 inline counter\ndata {len(str(index)) + 1}\n{index}\n\n"
        for index in range(COMMITS)
    )
    argv = ["git", "fast-import", "--quiet", "--force"]
    subprocess.run(argv, cwd=user.project, env=user.environ, input="".join(commits).encode(), check=True)
    user.git("reset", "--hard")
    user.git("tag", "-a", "-m", "First", "v1", f"HEAD~{COMMITS - 1}")
    return user


@pytest.fixture
def long_hosted(long, github):
    repository = host(long, github)
    long.git("update-ref", "refs/remotes/origin/main", "HEAD")
    return repository


def git_after(user, script):
    """An environment whose `git` runs a line of shell first."""
    (folder := user.scratch.root / "bin").mkdir()
    (folder / "git").write_text(f'#!/bin/sh\n{script}\nexec /usr/bin/git "$@"\n')
    (folder / "git").chmod(0o755)
    return {"PATH": f"{folder}:{user.environ['PATH']}"}


@pytest.fixture
def held(user):
    """An environment in which no whole history is copied or fetched until `held.release()`."""
    reached = user.scratch.root / "reached"
    with (user.scratch.root / "gate").open("w") as gate:
        waiting = f'case "$GIT_DIR $*" in {WHOLE_HISTORY}) touch {reached}; flock {gate.name} true ;; esac'
        fcntl.flock(gate, fcntl.LOCK_EX)
        yield SimpleNamespace(env=git_after(user, waiting), release=gate.close, is_reached=reached.exists)
