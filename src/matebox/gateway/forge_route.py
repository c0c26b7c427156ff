"""The forge route: takes a command line from the box and hands it to the table of operations."""

import asyncio
from typing import Annotated

import msgspec
from aiohttp import web

from matebox.config.streams import read_within
from matebox.errors import UsageError
from matebox.policy.calls import Call, Reply

MAX_REQUEST_BYTES = 2**20
MAX_ARGUMENTS = 256
_MAX_WAITING = 32
_UPLOAD_SECONDS = 30


class _Request(msgspec.Struct, forbid_unknown_fields=True):
    argv: Annotated[list[str], msgspec.Meta(max_length=MAX_ARGUMENTS)]
    stdin: str | None = None


class ForgeRoute:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._waiting = 0
        # One at a time, as GitHub asks. It also keeps two `pr create` calls from racing.
        self._turn = asyncio.Lock()

    async def handle(self, request: web.BaseRequest) -> web.Response:
        if request.method != "POST":
            return _refusal(405, "the forge route takes only POST", "use the `matebox` command")
        if self._waiting >= _MAX_WAITING:
            return _refusal(429, f"{_MAX_WAITING} commands are already waiting", "run them one after another")
        self._waiting += 1
        try:
            return await self._answer(request)
        finally:
            self._waiting -= 1

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        try:
            async with asyncio.timeout(_UPLOAD_SECONDS):
                body = await read_within(request.content, MAX_REQUEST_BYTES)
            if body is None:
                return _refusal(413, "the command and its input are over 1 MiB", "send a shorter text")
            asked = msgspec.json.decode(body, type=_Request)
        except TimeoutError:
            return _refusal(408, f"the command did not arrive within {_UPLOAD_SECONDS} s", "run it again")
        except (ValueError, RecursionError):
            return _refusal(400, f"this is not a command of at most {MAX_ARGUMENTS} arguments", "see `matebox --help`")
        async with self._turn:
            return _response(200, await self._call(asked.argv, asked.stdin))


def _refusal(status: int, reason: str, hint: str) -> web.Response:
    return _response(status, Reply.of(UsageError(reason, hint=hint)))


def _response(status: int, reply: Reply) -> web.Response:
    return web.Response(status=status, body=msgspec.json.encode(reply), content_type="application/json")
