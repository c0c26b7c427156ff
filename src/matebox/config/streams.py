"""Reading all of a stream whose sender is not trusted to end it."""

from typing import Protocol

_CHUNK = 1 << 18


class Readable(Protocol):
    async def read(self, n: int, /) -> bytes: ...


async def read_within(stream: Readable, limit: int) -> bytes | None:
    """None as soon as there are more than `limit` bytes."""
    content = bytearray()
    while chunk := await stream.read(_CHUNK):
        content += chunk
        if len(content) > limit:
            return None
    return bytes(content)
