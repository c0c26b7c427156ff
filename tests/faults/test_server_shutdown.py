"""What a server logs as it ends."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from aiohttp import web

from matebox.gateway.server import GatewayServer


@pytest.mark.parametrize("is_faulty", [False, True])
async def test_a_request_that_ends_as_patience_does_is_logged_only_if_it_failed(capsys, is_faulty):
    loop, asked, answer = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()

    async def handle(_):
        asked.set()
        await answer.wait()
        if is_faulty:
            raise asyncio.InvalidStateError("the route's own")
        return web.Response()

    gateway = GatewayServer({"/slow": lambda: SimpleNamespace(handle=handle)})
    async with await loop.create_server(gateway.connection, "127.0.0.1", 0) as server:
        _, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(b"GET /slow HTTP/1.1\r\nHost: box\r\n\r\n")
        await asked.wait()
        # The loop stalls until both the answer and the end of the wait are due.
        loop.call_later(0.01, time.sleep, 0.1)
        loop.call_later(0.04, answer.set)
        await gateway.close()
        writer.close()

    logged = capsys.readouterr().err
    assert "Unhandled exception" not in logged
    assert ("the route's own" in logged) is is_faulty
