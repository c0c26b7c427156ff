"""Every request to GitHub passes here: the token, the pace, the retries."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import aiohttp
import gidgethub.abc
from msgspec import Struct
from yarl import URL

from matebox import __version__
from matebox.config.outbound import Outbound
from matebox.config.streams import read_within
from matebox.errors import ServiceError
from matebox.forge.address import Site
from matebox.forge.failures import Rejected, Unavailable, failure_in, failure_in_query
from matebox.forge.tokens import require_token
from matebox.policy.text import one_line
from matebox.process import Environ

PAGE_SIZE = 100
MAX_REPLY_BYTES = 128 << 20
_CACHED_PAGES = 128
_READ_POINTS, _WRITE_POINTS = 1, 5
_TIMEOUT = aiohttp.ClientTimeout(total=60, connect=15)
_DOWNLOAD_TIMEOUT = aiohttp.ClientTimeout(total=120, connect=15)

T = TypeVar("T")
Answer: TypeAlias = tuple[int, Mapping[str, str], bytes]
Charge: TypeAlias = Callable[[int], Awaitable[None]]


class Pace(Struct, frozen=True):
    """Seconds between two writes, and before each retry."""

    write_gap: float = 1.0
    retry_delays: tuple[float, ...] = (0.5, 2.0)

    async def retry(self, send: Callable[[], Awaitable[T]]) -> T:
        for delay in self.retry_delays:
            try:
                return await send()
            except Unavailable:
                await asyncio.sleep(delay)
        return await send()


class _PageCache(dict[str, tuple[str | None, str | None, Any, str | None]]):
    def __setitem__(self, url: str, entry: tuple[str | None, str | None, Any, str | None]) -> None:
        etag, _, data, next_page = entry
        self.pop(url, None)
        # A full last page stays 304 when a page after it appears, and the link to that page would be missed.
        if next_page is None and isinstance(data, list) and len(data) >= PAGE_SIZE:
            return
        if len(self) >= _CACHED_PAGES:
            del self[next(iter(self))]
        super().__setitem__(url, (etag, None, data, next_page))


class Transport(gidgethub.abc.GitHubAPI):
    def __init__(self, site: Site, environ: Callable[[], Environ], pace: Pace) -> None:
        super().__init__(f"matebox/{__version__}", cache=_PageCache(), base_url=site.api)
        self._site, self._environ, self._pace = site, environ, pace
        self.charge: Charge | None = None
        self._outbound = Outbound(environ())
        self._session: aiohttp.ClientSession | None = None
        self._token = ""
        self._token_lock = asyncio.Lock()
        self._write_lock = asyncio.Lock()
        self._next_write = 0.0
        self.tokens_held: set[str] = set()

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def token(self, *, stale: str = "") -> str:
        async with self._token_lock:
            if self._token == stale or not self._token:
                self._token = await asyncio.to_thread(lambda: require_token(self._site, self._environ()))
                self.tokens_held.add(self._token)
            return self._token

    async def read(self, url: str, headers: Mapping[str, str]) -> Answer:
        """A GET that neither uses the cache nor follows a redirect to another host."""
        return await self._request("GET", url, {"user-agent": self.requester, **headers})

    async def download_tail(self, url: str, size: int) -> bytes:
        """The last `size` bytes behind a signed link. It is on another host, so no token goes with it."""
        tail = bytearray()
        try:
            async with self._outbound.session(url, may_redirect=True, timeout=_DOWNLOAD_TIMEOUT) as session:
                response = await session.get(URL(url, encoded=True))
                if response.status != 200:
                    raise Unavailable(f"a download gave {response.status}")
                async for chunk in response.content.iter_any():
                    tail += chunk
                    del tail[:-size]
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own text would hold the signed link.
            raise Unavailable(f"a download failed ({type(error).__name__})") from error
        return bytes(tail)

    async def _request(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> Answer:
        if method != "GET" and url != self._site.graphql:
            async with self._write_lock:
                await asyncio.sleep(self._next_write - time.monotonic())
                try:
                    return await self._authorised(method, url, headers, body, _WRITE_POINTS)
                finally:
                    self._next_write = time.monotonic() + self._pace.write_gap
        return await self._pace.retry(lambda: self._authorised(method, url, headers, body, _READ_POINTS))

    async def _authorised(self, method: str, url: str, headers: Mapping[str, str], body: bytes, points: int) -> Answer:
        if not self._is_api(url):
            raise ServiceError(
                f"GitHub pointed at {one_line(URL(url).host or '')}, which the token is not meant for",
                hint="set GITHUB_API_URL to the address that the server uses for itself",
            )
        if self.charge:
            await self.charge(points)
        token = await self.token()
        try:
            return await self._send(method, url, headers, body, token)
        except Rejected as error:
            if error.status != 401 or (fresh := await self.token(stale=token)) == token:
                raise
            return await self._send(method, url, headers, body, fresh)

    async def _send(self, method: str, url: str, headers: Mapping[str, str], body: bytes, token: str) -> Answer:
        self._session = self._session or self._outbound.session(self._site.api, timeout=_TIMEOUT)
        headers = {**headers, "authorization": f"Bearer {token}"}
        try:
            response = await self._session.request(method, url, headers=headers, data=body, allow_redirects=False)
            content = await _read(response)
            # A repository that was renamed answers from its new address.
            if response.status in (301, 307) and self._is_api(moved := response.headers.get("location", "")):
                response = await self._session.request(method, moved, headers=headers, data=body, allow_redirects=False)
                content = await _read(response)
        except aiohttp.ClientResponseError as error:
            # Its text would hold the proxy's address, password included.
            raise Unavailable(f"{self._site.host} or the proxy before it gave {error.status}") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(one_line(str(error)) or f"{self._site.host} timed out") from error
        failure = failure_in(response.status, response.headers, content, f"{method} {URL(url).path}")
        if not failure and url == self._site.graphql:
            failure = failure_in_query(response.headers, content)
        if failure:
            raise failure
        return response.status, response.headers, content

    def _is_api(self, url: str) -> bool:
        target, api = URL(url), URL(self._site.api)
        return (target.scheme, target.host, target.port) == (api.scheme, api.host, api.port)


async def _read(response: aiohttp.ClientResponse) -> bytes:
    async with response:
        if (content := await read_within(response.content, MAX_REPLY_BYTES)) is None:
            raise ServiceError(
                f"a reply from {response.url.host} is larger than {MAX_REPLY_BYTES >> 20} MiB",
                hint="delete oversized comments there, or check that GITHUB_API_URL names GitHub's API",
            )
    return content
