"""The host's end of the link. Whatever breaks the protocol ends it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TypeAlias, cast

from matebox.guest import frames
from matebox.sandbox.stream import Stream

ProtocolFactory: TypeAlias = Callable[[], asyncio.BaseProtocol]

_MAX_UNREAD = 4 * frames.MAX_REQUEST


class Link(asyncio.Protocol):
    def __init__(self) -> None:
        self.greeted = False
        self.on_greeting: Callable[[], None] = lambda: None
        self.congested = False
        self.ended = asyncio.Event()
        self.violation = ""
        """How the sandbox broke the protocol, if it did."""
        self.factories: dict[int, ProtocolFactory] = {}
        """What serves the connections to each listener, by the id of its stream."""
        self._decoder = frames.Decoder(frames.MAX_DATA)
        self._streams: dict[int, Stream] = {}
        self._last_id = -1
        self._guest_streams = 0

    def open(self, request: bytes, *protocols: asyncio.BaseProtocol) -> list[Stream]:
        """Sends a request, with a stream for each protocol. Nothing waits for the shim to have started."""
        self.send(frames.OPEN, self._last_id + 2, request)
        streams = []
        for protocol in protocols:
            self._last_id += 2
            streams.append(self._attach(self._last_id, protocol))
        return streams

    def send(self, kind: int, stream_id: int, payload: bytes | bytearray = b"") -> None:
        if self._transport.is_closing():
            return
        self._transport.write(frames.encode(kind, stream_id, payload))
        if self._transport.get_write_buffer_size() > _MAX_UNREAD:
            self.end("requests while reading no replies")

    def forget(self, stream: Stream) -> None:
        if self._streams.pop(stream.id, None) and stream.id % 2 == 0:
            self._guest_streams -= 1

    def end(self, violation: str = "") -> None:
        self.violation = self.violation or violation
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(frames.WINDOW)

    def data_received(self, data: bytes) -> None:
        try:
            for frame in self._decoder.feed(data):
                self._dispatch(*frame)
        except frames.FrameError as error:
            self.end(str(error))

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()
        for stream in list(self._streams.values()):
            stream.lose_link()
        self._streams.clear()

    def pause_writing(self) -> None:
        self.congested = True

    def resume_writing(self) -> None:
        self.congested = False
        for stream in list(self._streams.values()):
            if self.congested:
                break
            if stream.get_write_buffer_size() and stream.id in self._streams:
                self._streams[stream.id] = self._streams.pop(stream.id)  # Busy streams take turns.
                stream.flush()

    def _dispatch(self, kind: int, stream_id: int, payload: bytes) -> None:
        if not self.greeted:
            if kind != frames.HELLO:
                raise frames.FrameError("no greeting")
            self.greeted = True
            self.on_greeting()
        elif kind == frames.OPEN:
            self._accept(stream_id, frames.number(payload))
        elif stream := self._streams.get(stream_id):
            stream.receive(kind, payload)
        else:
            raise frames.FrameError("a frame for an unknown stream")

    def _accept(self, stream_id: int, listener: int) -> None:
        if stream_id % 2 or not stream_id or stream_id in self._streams:
            raise frames.FrameError("a stream id that it may not use")
        if listener not in self.factories:
            raise frames.FrameError("a connection to an unknown listener")
        if self._guest_streams >= frames.MAX_GUEST_STREAMS:
            raise frames.FrameError("too many streams")
        self._guest_streams += 1
        self._attach(stream_id, self.factories[listener]())

    def _attach(self, stream_id: int, protocol: asyncio.BaseProtocol) -> Stream:
        stream = self._streams[stream_id] = Stream(self, stream_id, protocol)
        stream.tell(protocol.connection_made, stream)
        if self.ended.is_set():
            stream.lose_link()
        return stream
