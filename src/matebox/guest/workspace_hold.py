"""Making git wait in a clone whose older commits and tags are still on their way.

The clone's settings include a named pipe, so whatever reads them waits until the pipe is released: git by any path,
and the libraries that stand in for it. All of this is in /tmp, and ends with the sandbox.
"""

from __future__ import annotations

import os
import shlex
import shutil
import time

from matebox.guest.workspace_files import HOLD, HOLD_PIPE, HOLD_VIEW, config_text, lines, read_file, write_files
from matebox.guest.workspace_job import MARKER, GuestGit, Job, run, send

# The latest commits answer these in full. First, what Claude Code asks before its first request.
_NEEDS_NO_HISTORY = (
    '"ls-files -z --error-unmatch -- "*',
    '"log --no-show-signature --no-color --oneline --encoding=none -n 5"',
    '"config --includes -z --show-scope --list"',
    '"rev-parse --is-inside-work-tree --show-cdup --absolute-git-dir"',
    '"status --short --ignore-submodules=dirty"',
    '"remote get-url origin"',
    '"remote"',
    *('"status -s"', '"status --short"', '"status --porcelain"', '"diff"', '"diff --stat"', '"ls-files"'),
)
_GIT = """#!/bin/sh
needs_no_history() {{
    while :; do case $1 in -c) shift 2 || return ;; --no-optional-locks) shift ;; *) break ;; esac; done
    case $* in {commands}) ;; *) return 1 ;; esac
}}
explain_a_long_wait() {{
    case $1 in -* | init | clone) return ;; esac
    timeout 10 {git} rev-parse >/dev/null 2>&1 </dev/null
    [ $? -lt 124 ] || echo {waiting} >&2
}}
if [ -p {pipe} ] && [ -d {view} ] && [ -z "$GIT_DIR" ]; then
    if [ . -ef {workspace} ] && needs_no_history "$@"; then export GIT_COMMON_DIR={view}
    else explain_a_long_wait "$@"; fi
fi
exec {git} "$@"
"""
_WAITING = (
    "matebox: git waits until the project's older history has arrived. "
    "Nothing is broken. If this times out, do other work and try again."
)
_LATE_READERS, _PAUSE_SECONDS = 50, 0.2


def main() -> None:
    run(lambda job: _release(job) if job.request["late"] else _hold(job))


def _hold(job: Job) -> None:
    """Answers with a folder for the agent's PATH. Tools may note its `git`, so that outlasts the sandbox."""
    view, programs = f"{HOLD_VIEW}{job.workspace}/.git", f"{job.state}/bin"
    places = {"pipe": HOLD_PIPE, "view": view, "workspace": job.workspace, "git": shutil.which("git") or "false"}
    quoted = {name: shlex.quote(place) for name, place in (places | {"waiting": _WAITING}).items()}
    write_files(programs, {"git": _GIT.format(commands=" | ".join(_NEEDS_NO_HISTORY), **quoted)})
    os.chmod(f"{programs}/git", 0o755)
    os.makedirs(HOLD, exist_ok=True)
    os.mkfifo(HOLD_PIPE)
    for directory in _clones(job).values():
        _include_pipe(directory)
    send(programs)


def _include_pipe(directory: str) -> None:
    config, view = read_file(f"{directory}/config"), HOLD_VIEW + directory
    write_files(view, {"config": config.replace(HOLD_PIPE, os.devnull)})
    for name in set(os.listdir(directory)) - {"config"}:
        os.symlink(f"{directory}/{name}", f"{view}/{name}")
    if HOLD_PIPE not in config:  # Git passes over an include that is not there, so this can stay.
        with open(f"{directory}/config", "a") as file:
            file.write("\n" + config_text({"include.path": HOLD_PIPE}))


def _release(job: Job) -> None:
    for path, directory in _clones(job).items():
        if updates := lines(f"update {name} {oid}" for name, oid in job.request["tags"].get(path, {}).items()):
            GuestGit(job.root(path), GIT_DIR=directory)("update-ref", "--stdin", stdin=os.fsencode(updates))
    if not os.path.exists(HOLD_PIPE):
        return
    os.link(HOLD_PIPE, old := f"{HOLD}/old")
    write_files(HOLD, {"empty": ""})
    os.rename(f"{HOLD}/empty", HOLD_PIPE)
    if not os.fork():
        os.closerange(0, 3)
        # A reader may have found the pipe and not yet opened it.
        for _ in range(_LATE_READERS):
            os.close(os.open(old, os.O_RDWR))
            time.sleep(_PAUSE_SECONDS)


def _clones(job: Job) -> dict[str, str]:
    """The git directories to hold, by path, without any that the agent has replaced."""
    directories = {path: f"{job.root(path)}/.git" for path in job.request["held"]}
    return {path: directory for path, directory in directories.items() if os.path.exists(f"{directory}/{MARKER}")}
