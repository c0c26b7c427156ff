"""The gateway's HTTP port, which hands each request to the route that owns its first path segment."""

from __future__ import annotations

import asyncio
import gc
import logging
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from matebox.policy.verdict import Refuse

if TYPE_CHECKING:
    from aiohttp import web

MAX_CONNECTIONS = 512
MAX_HEADERS, MAX_HEADER_BYTES = 64, 4096
_COLLECT_EVERY = 128


class Route(Protocol):
    async def handle(self, request: web.BaseRequest) -> web.StreamResponse: ...


def server_log() -> logging.Logger:
    """For aiohttp, which would also log two things that are no bug of Matebox's."""
    from aiohttp.http import HttpProcessingError

    def is_bug(record: logging.LogRecord) -> bool:
        error = record.exc_info and record.exc_info[1]
        # It trips over a request that is answered at the very moment when a shutdown stops waiting for it.
        is_late = isinstance(error, asyncio.InvalidStateError) and record.msg == "Unhandled exception"
        # A malformed request's sender is told. A traceback for each would let a box fill the disk.
        return not (is_late or isinstance(error, HttpProcessingError))

    log = logging.Logger("server")
    log.addFilter(is_bug)
    return log


class _TurnAway(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


class GatewayServer:
    """aiohttp takes longer to import than a sandbox takes to start, so nothing is built before it is needed."""

    def __init__(self, builders: Mapping[str, Callable[[], Route]]) -> None:
        self._builders = builders
        self._routes: dict[str, Route] = {}
        self._accepted = 0

    def connection(self) -> asyncio.BaseProtocol:
        # A refused request's buffers are held by a cycle. The collector counts objects, not bytes, so it comes late.
        self._accepted += 1
        if not self._accepted % _COLLECT_EVERY:
            gc.collect()
        return self._server() if len(self._server.connections) < MAX_CONNECTIONS else _TurnAway()

    def route(self, prefix: str) -> Route:
        if prefix not in self._routes:
            self._routes[prefix] = self._builders[prefix]()
        return self._routes[prefix]

    async def close(self) -> None:
        if "_server" in vars(self):
            self._server.pre_shutdown()
            await self._server.shutdown(timeout=0.05)

    @cached_property
    def _server(self) -> web.Server:
        from aiohttp import web

        return web.Server(
            self._handle,
            handler_cancellation=True,
            logger=server_log(),
            access_log=None,
            auto_decompress=False,
            max_headers=MAX_HEADERS,
            max_field_size=MAX_HEADER_BYTES,
        )

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        from aiohttp import web

        prefix = "/" + request.path.lstrip("/").partition("/")[0]
        if prefix not in self._builders:
            refusal = Refuse(
                f"this box has no {prefix.strip('/')[:40] or 'such'} route",
                hint="only a box from `matebox start` reaches a forge; here, leave your work in the workspace",
            )
            return web.Response(status=403, text=f"{refusal}\n")
        return await self.route(prefix).handle(request)
