"""Hearing each rename and rmdir in the sandbox before the kernel acts on it, through a seccomp listener.

This guards nothing. A call that is not heard, or not understood, goes to the kernel as it was made.
"""

from __future__ import annotations

import _thread
import contextlib
import ctypes
import errno
import fcntl
import os
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Handler = Callable[[list[str], int], bool]

# The processor's audit number, that of `seccomp`, that of `unlinkat`, and each other call's arguments:
# a folder's descriptor, a path, or flags.
_MACHINES = {
    "x86_64": (0xC000003E, 317, 263, {82: "pp", 84: "p", 264: "dpdp", 316: "dpdpf"}),
    "aarch64": (0xC00000B7, 277, 35, {38: "dpdp", 276: "dpdpf"}),
}
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_NUMBER, _ARCH, _THIRD_ARGUMENT = 0, 4, 32
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_SET_FLAGS, _WAKE_AT_ONCE = 0x40082104, 1
_CALL, _ANSWER = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_AT_FDCWD, _AT_REMOVEDIR, _PATH_MAX = -100, 0x200, 4096
_MOST_THREADS = 32


def listen(handler: Handler) -> None:
    """`handler` gets one path to remove or two to rename, and the flags. It returns True if it did the work."""
    system = os.uname()
    version = tuple(int(part) for part in system.release.partition("-")[0].split(".")[:2] if part.isdigit())
    if system.machine not in _MACHINES or version < (5, 5):  # Older kernels cannot let a call go on.
        return
    arch, seccomp, unlinkat, calls = _MACHINES[system.machine]
    reading, writing = os.pipe()
    # A filter binds the thread that sets it and what that starts later, so this thread's own calls are free.
    _thread.start_new_thread(_serve, (reading, {**calls, unlinkat: "dp"}, handler))
    os.write(writing, struct.pack("i", _set_filter(seccomp, _program(arch, unlinkat, list(calls)))))
    os.close(writing)


def _program(arch: int, unlinkat: int, calls: list[int]) -> bytes:
    count = len(calls)
    steps = [(_LOAD, 0, 0, _ARCH), (_IF_EQUAL, 0, count + 5, arch), (_LOAD, 0, 0, _NUMBER)]
    steps += [(_IF_EQUAL, count - index + 2, 0, number) for index, number in enumerate(calls)]
    steps += [(_IF_EQUAL, 0, 3, unlinkat), (_LOAD, 0, 0, _THIRD_ARGUMENT), (_IF_ANY_BIT, 0, 1, _AT_REMOVEDIR)]
    steps += [(_RETURN, 0, 0, _NOTIFY), (_RETURN, 0, 0, _ALLOW)]
    return b"".join(struct.pack("HBBI", *step) for step in steps)


def _set_filter(seccomp: int, program: bytes) -> int:
    """The listener, or -1 where something around the sandbox already has the only one allowed."""
    steps = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    for flags in (_NEW_LISTENER | _WAIT_KILLABLE, _NEW_LISTENER):
        if (listener := ctypes.CDLL(None).syscall(seccomp, _SET_FILTER, flags, header)) >= 0:
            break
    return int(listener)


def _serve(pipe: int, shapes: dict[int, str], handler: Handler) -> None:
    [listener] = struct.unpack("i", os.read(pipe, 4))
    os.close(pipe)
    with contextlib.suppress(OSError, ValueError):  # Since Linux 6.6, which makes each round trip shorter.
        fcntl.ioctl(listener, _SET_FLAGS, _WAKE_AT_ONCE)
    if listener >= 0:
        _Calls(listener, shapes, handler).receive()


class _Calls:
    """Answers one call at a time. A signal interrupts a call until it is received, so a thread is always receiving."""

    def __init__(self, listener: int, shapes: dict[int, str], handler: Handler) -> None:
        self._listener, self._shapes, self._handler = listener, shapes, handler
        self._turn = _thread.allocate_lock()
        self._tickets: set[int] = set()
        self._threads = 1
        # Before Linux 5.19 a signal can take the caller away even then, and it asks again for what has been done.
        self._unheard: dict[tuple[object, ...], int] = {}

    def receive(self) -> None:
        while True:
            received = bytearray(_CALL.size)
            try:
                fcntl.ioctl(self._listener, _RECEIVE, received)
            except OSError:
                continue
            ticket, thread, _, number, _, _, *arguments = _CALL.unpack(received)
            self._tickets.add(ticket)
            if self._threads <= len(self._tickets) < _MOST_THREADS:
                self._threads += 1
                with contextlib.suppress(RuntimeError):
                    _thread.start_new_thread(self.receive, ())
            with self._turn:
                self._answer(ticket, thread, self._shapes[number], arguments)
            self._tickets.discard(ticket)

    def _answer(self, ticket: int, thread: int, shape: str, arguments: list[int]) -> None:
        code, call = None, None
        try:
            paths, flags = _read(thread, shape, arguments)
            call = (thread, *paths)
            code = self._unheard.pop(call) if call in self._unheard else _outcome(self._handler, paths, flags)
        except Exception:  # If this thread ended, the call would wait for ever.
            code = None
        try:
            fcntl.ioctl(self._listener, _SEND, _ANSWER.pack(ticket, 0, -(code or 0), _CONTINUE if code is None else 0))
        except OSError:
            if call and code is not None:
                self._unheard[call] = code


def _outcome(handler: Handler, paths: list[str], flags: int) -> int | None:
    try:
        return 0 if handler(paths, flags) else None
    except OSError as error:
        return error.errno or errno.EIO


def _read(thread: int, shape: str, arguments: list[int]) -> tuple[list[str], int]:
    paths, flags, folder = [], 0, _AT_FDCWD
    memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
    try:
        for kind, value in zip(shape, arguments, strict=False):
            if kind == "d":
                folder = ctypes.c_int(value).value
            elif kind == "f":
                flags = ctypes.c_int(value).value
            else:
                text = os.pread(memory, _PATH_MAX, value)
                path = os.fsdecode(text[: text.index(0)])
                if not path or path.startswith(("/proc/", "/dev/")):  # `self` would be the shim.
                    raise ValueError(path)
                base = f"/proc/{thread}/cwd" if folder == _AT_FDCWD else f"/proc/{thread}/fd/{folder}"
                paths.append(os.path.join(base, path))
    finally:
        os.close(memory)
    return paths, flags
