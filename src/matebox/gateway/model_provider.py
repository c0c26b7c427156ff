"""The connection to the model's provider."""

import io
from collections.abc import AsyncIterator, Mapping

import aiohttp
import msgspec

from matebox.config.outbound import Outbound
from matebox.config.streams import read_within
from matebox.policy.model_requests import COUNT_PATH, ModelAccess

_MAX_REPLY_BYTES = 16 * 2**20
# A message that is not streamed is silent until it is whole.
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=15, sock_read=900)
_COUNT_TIMEOUT = aiohttp.ClientTimeout(total=20)

FAILURES = (aiohttp.ClientError, TimeoutError)
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


class _Count(msgspec.Struct):
    input_tokens: int


class Provider:
    def __init__(self, access: ModelAccess, outbound: Outbound) -> None:
        self._base_url = access.base_url.rstrip("/")
        self._outbound = outbound
        self._session: aiohttp.ClientSession | None = None
        if self._base_url.startswith("https:"):
            outbound.load_tls_meanwhile()

    async def post(
        self, target: str, headers: Mapping[str, str], body: bytes, timeout: aiohttp.ClientTimeout = _TIMEOUT
    ) -> aiohttp.ClientResponse:
        self._session = self._session or self._outbound.session(self._base_url)
        return await self._session.post(
            self._base_url + target, headers=headers, data=io.BytesIO(body), allow_redirects=False, timeout=timeout
        )

    async def count_tokens(self, headers: Mapping[str, str], body: bytes) -> int | None:
        """A ceiling for the prompt from the provider's free count, which it calls an estimate. None if it has none."""
        try:
            async with await self.post(f"{COUNT_PATH}?beta=true", headers, body, _COUNT_TIMEOUT) as reply:
                tokens = msgspec.json.decode(await whole_body(reply), type=_Count).input_tokens
        except (*FAILURES, msgspec.DecodeError):
            return None
        return tokens + tokens // 20 if tokens > 0 else None

    async def close(self) -> None:
        if self._session:
            await self._session.close()


async def whole_body(reply: aiohttp.ClientResponse) -> bytes:
    if (body := await read_within(reply.content, _MAX_REPLY_BYTES)) is None:
        raise _too_large()
    return body


async def whole_lines(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """The stream as it arrives, cut only at line ends, so that neither an event nor a key is ever split."""
    held = bytearray()
    async for chunk in reply.content.iter_any():
        lines, newline, rest = chunk.rpartition(b"\n")
        if newline:
            yield b"".join((held, lines, newline))
            held.clear()
        held += rest
        if len(held) > _MAX_REPLY_BYTES:
            raise _too_large()


def _too_large() -> aiohttp.ClientPayloadError:
    return aiohttp.ClientPayloadError(f"over {_MAX_REPLY_BYTES >> 20} MB came in one piece")


def describe(error: Exception) -> str:
    """Why a request failed. aiohttp's own text can hold the proxy's URL, with its password, or the reply's bytes."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"its certificate is not trusted: {error.certificate_error}"
    if isinstance(error, aiohttp.ClientConnectorError):
        via = "the proxy: " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
        return f"{via}{error.os_error}"
    return "it timed out" if isinstance(error, TimeoutError) else "the reply was cut off, too large or not HTTP"
