"""Takes the project's objects from the host, in a sandbox that cannot borrow them."""

from __future__ import annotations

import os
import sys

from matebox.guest.workspace_files import lines
from matebox.guest.workspace_job import GuestGit, Job, receive, run, send

_CHUNK = 1 << 20


def main() -> None:
    run(_receive)


def _receive(job: Job) -> None:
    complete = f"{job.delivered}/complete"
    git = GuestGit(job.delivered, GIT_DIR=job.delivered)
    wanted = job.request["late"] or not (os.path.exists(complete) and job.is_populated())
    if job.request["afresh"] and not wanted:
        heads = lines(repository["head"] for repository in job.repositories if repository["head"])
        wanted = b"missing" in git("cat-file", "--batch-check", stdin=heads.encode())
    send(wanted)
    if not wanted:
        return
    job.write_git_directory(job.delivered, "", "ref: refs/heads/main", {"core.bare": "true"}, [])
    incoming = f"{job.delivered}/{'late' if job.request['late'] else 'incoming'}"  # The two may come at once.
    for name, size in iter(receive, None):
        with open(incoming, "wb") as file:
            for done in range(0, size, _CHUNK):
                file.write(sys.stdin.buffer.read(min(_CHUNK, size - done)))
            if file.tell() != size:
                sys.exit("the copy was cut short")
        os.makedirs(os.path.dirname(f"{job.delivered}/{name}"), exist_ok=True)
        os.replace(incoming, f"{job.delivered}/{name}")
    open(complete, "w").close()
