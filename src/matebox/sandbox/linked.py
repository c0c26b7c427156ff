"""The one implementation of Sandbox. A back end supplies only a program whose stdio is the shim's."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from matebox.config.streams import read_within
from matebox.errors import ServiceError, UsageError
from matebox.guest import frames
from matebox.policy.text import one_line
from matebox.process import Completed, Environ
from matebox.sandbox import interior
from matebox.sandbox.backend import Listener
from matebox.sandbox.guest_process import LinkedProcess
from matebox.sandbox.link import Link
from matebox.sandbox.listeners import Handoff, LinkListener
from matebox.sandbox.stream import Stream

MAX_OUTPUT = 64 << 20

_END_SECONDS = 2

_Result = TypeVar("_Result")


class LinkedSandbox:
    home = interior.HOME
    resources = interior.RESOURCES

    def __init__(
        self,
        link: Link,
        *,
        python: str,
        workspace: str,
        claude: str,
        env: dict[str, str],
        failure: Callable[[], Awaitable[ServiceError]],
        confined: asyncio.Future[None] | None = None,
        handoff: Handoff | None = None,
        image_id: str = "",
    ) -> None:
        """`failure` explains a link that has ended. No process starts until `confined` is done."""
        self.workspace = workspace
        self.claude = claude
        self.env = env
        self.image_id = image_id
        self._link = link
        self._python = python
        self._failure = failure
        self._confined = confined
        self._handoff = handoff

    def guest(self, module: str) -> list[str]:
        return interior.guest_argv(self._python, module)

    async def spawn(
        self,
        argv: Sequence[str],
        *,
        env: Environ | None = None,
        cwd: str | None = None,
        terminal: tuple[int, int] | None = None,
    ) -> LinkedProcess:
        variables = {**({"TERM": "xterm-256color"} if terminal else {}), **self.env, **(env or {})}
        fields = [*argv, *(f"{name}={value}" for name, value in variables.items())]
        request = _request("spawn", cwd or self.workspace, *(terminal or ("", "")), len(argv), *fields)
        if self._confined:
            await asyncio.shield(self._confined)
        if self._link.ended.is_set():
            raise await self._failure()
        return LinkedProcess(self._link, request, self._failure)

    async def run(
        self, argv: Sequence[str], *, env: Environ | None = None, cwd: str | None = None, stdin: bytes = b""
    ) -> Completed:
        child = await self.spawn(argv, env=env, cwd=cwd)
        child.stdin.write(stdin)
        child.stdin.close()
        try:
            stdout, stderr = await asyncio.gather(_read_all(child.stdout, argv[0]), _read_all(child.stderr, argv[0]))
            code = await child.wait()
        except BaseException:
            child.signal(signal.SIGKILL)
            child.abandon()
            raise
        if child.lost_output:
            raise await self._failure()
        return Completed(code, stdout, stderr)

    async def listen(self, address: int | str) -> Listener:
        def listener(stream: Stream) -> Listener:
            return self._handoff.receive() if self._handoff else LinkListener(self._link, stream)

        return await self._open("listen", address, asyncio.Protocol(), listener)

    async def connect(self, address: int | str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        reader = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(reader)
        stream = await self._open("connect", address, protocol, lambda stream: stream)
        return reader, asyncio.StreamWriter(stream, protocol, reader, asyncio.get_running_loop())

    async def end(self) -> bool:
        """Ends every process. True if the shim says in good time that it alone is left."""
        is_empty = asyncio.Event()
        [stream] = self._link.open(_request("end"), asyncio.Protocol())
        stream.on_note = lambda _: is_empty.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(is_empty.wait(), 0 if self._link.ended.is_set() else _END_SECONDS)
        return is_empty.is_set()

    async def _open(
        self, verb: str, address: int | str, protocol: asyncio.BaseProtocol, on_ready: Callable[[Stream], _Result]
    ) -> _Result:
        if not (address.startswith("/") if isinstance(address, str) else 0 < address < 65536):
            raise UsageError(f"{address!r} is not an address", hint="give a port from 1 to 65535, or an absolute path")
        outcome: asyncio.Future[_Result] = asyncio.get_running_loop().create_future()
        [stream] = self._link.open(_request(verb, address), protocol)

        def on_note(fields: list[str]) -> None:
            stream.on_note = None
            # Handed-over sockets arrive in the order of these notes, so one is taken even if nobody waits for it.
            with suppress(asyncio.InvalidStateError):
                if fields == ["ready"]:
                    outcome.set_result(on_ready(stream))
                else:
                    outcome.set_exception(_refusal(verb, address, fields[-1]))

        stream.on_note = on_note
        ended = asyncio.ensure_future(self._link.ended.wait())
        try:
            either: list[asyncio.Future[Any]] = [outcome, ended]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not outcome.done():
                raise await self._failure()
            return outcome.result()
        finally:
            ended.cancel()
            if outcome.cancel():
                stream.abort()


def _request(*fields: str | int) -> bytes:
    try:
        request = frames.pack(*fields)
    except ValueError:
        raise UsageError("an argument or variable holds a NUL byte", hint="remove it and try again") from None
    if len(request) > frames.MAX_REQUEST:
        raise UsageError("the command and its variables are over 8 MB", hint="pass long text in a file or on stdin")
    return request


def _refusal(verb: str, address: int | str, reason: str) -> ServiceError:
    place = f"port {address}" if isinstance(address, int) else address
    if verb == "listen":
        return ServiceError(f"cannot listen on {place} in the box: {one_line(reason)}", hint="choose another address")
    return ServiceError(f"cannot connect to {place} in the box: {one_line(reason)}", hint="start the server first")


async def _read_all(reader: asyncio.StreamReader, program: str) -> bytes:
    if (output := await read_within(reader, MAX_OUTPUT)) is None:
        raise ServiceError(
            f"{one_line(program)} printed more than {MAX_OUTPUT >> 20} MB in the box",
            hint="send its output to a file instead",
        )
    return output
