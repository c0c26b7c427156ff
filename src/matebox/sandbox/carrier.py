"""The host program, such as bubblewrap, whose stdio is the shim's."""

from __future__ import annotations

import asyncio
import socket
import subprocess
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from matebox import process
from matebox.errors import ServiceError
from matebox.guest import frames
from matebox.policy.text import one_line
from matebox.sandbox.link import Link

_GRACE_SECONDS = 5
_LOOK_SECONDS = 0.5
_MAX_COMPLAINT = 600


class _Stderr(asyncio.Protocol):
    def __init__(self) -> None:
        self.tail = b""
        self.closed = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.tail = (self.tail + data)[-_MAX_COMPLAINT:]

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    async def finish(self) -> str:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.closed.wait(), _GRACE_SECONDS)
        return one_line(self.tail.decode(errors="replace"), _MAX_COMPLAINT)


class Carrier:
    def __init__(self, explain: Callable[[str], ServiceError]) -> None:
        self.link = Link()
        self.stderr = _Stderr()
        self.code: int | None = None
        """The program's, once the context has been left."""
        self.is_empty = False
        """Set it when only the shim still runs inside, and nothing waits for the program to end."""
        self._explain = explain

    async def failure(self) -> ServiceError:
        """Why the link has ended."""
        hint = "the box's work is kept; `matebox resume` starts a new sandbox"
        if self.link.violation:
            return ServiceError(f"the sandbox was stopped because it sent {self.link.violation}", hint=hint)
        complaint = await self.stderr.finish()
        if not self.link.greeted:
            return self._explain(complaint)
        return ServiceError(f"the sandbox ended unexpectedly{complaint and ': '}{complaint}", hint=hint)


async def _end_failed_start(child: subprocess.Popen[bytes], group: int, link: Link) -> None:
    while not link.greeted:
        if child.poll() is not None:
            process.kill_group(group)
            return
        await asyncio.sleep(_LOOK_SECONDS)


@asynccontextmanager
async def carry(
    argv: process.Argv,
    *,
    env: process.Environ,
    explain: Callable[[str], ServiceError],
    pass_fds: Sequence[int] = (),
    group: int | None = None,
) -> AsyncIterator[Carrier]:
    """Starts the program and waits for nothing. `explain` turns the stderr of a failed start into an error.

    With a process `group`, the program joins that, and all of it is killed if the program ends before the greeting.
    """
    loop = asyncio.get_running_loop()
    carrier = Carrier(explain)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        for end in (ours, theirs):
            for buffer in (socket.SO_SNDBUF, socket.SO_RCVBUF):  # macOS gives each 8 kB.
                end.setsockopt(socket.SOL_SOCKET, buffer, 2 * frames.WINDOW)
        # A parent-death signal follows the thread that forked, so this must be the loop's own and not a worker.
        # A group of its own keeps the terminal's Ctrl-C away until the work has been saved.
        child = process.start(
            argv,
            env=env,
            cwd="/",
            stdin=theirs,
            stdout=theirs,
            stderr=subprocess.PIPE,
            pass_fds=pass_fds,
            start_new_session=not group,
            process_group=group,
        )
        theirs.close()
        watch = group and loop.create_task(_end_failed_start(child, group, carrier.link))
        try:
            complaints, _ = await loop.connect_read_pipe(lambda: carrier.stderr, child.stderr)
            await loop.connect_accepted_socket(lambda: carrier.link, ours)
            try:
                yield carrier
            finally:
                failed_to_start = carrier.link.ended.is_set() and not carrier.link.greeted
                carrier.link.end()
                await carrier.link.ended.wait()
                if not carrier.is_empty:
                    await carrier.stderr.finish()  # It closes when the shim, and so everything inside, has gone.
                complaints.close()
            if failed_to_start:
                raise await carrier.failure()
        finally:
            if watch:
                watch.cancel()
            child.kill()
            carrier.code = child.wait()
