"""The bubblewrap back end: no daemon and no image."""

from __future__ import annotations

import asyncio
import os
import re
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from functools import partial
from importlib.machinery import SourceFileLoader
from typing import BinaryIO

from matebox.process import Environ, group_that_ends_if_killed
from matebox.sandbox import interior, layout, seccomp
from matebox.sandbox.backend import Sandbox, SandboxSpec
from matebox.sandbox.bwrap_argv import File, options
from matebox.sandbox.bwrap_health import explain, find
from matebox.sandbox.bwrap_health import probe as probe
from matebox.sandbox.carrier import carry
from matebox.sandbox.folder import delete_folder, disk_errors, lock_folder
from matebox.sandbox.limits import Limiter
from matebox.sandbox.linked import LinkedSandbox
from matebox.sandbox.listeners import Handoff
from matebox.sandbox.returns import taking_back

LENDS_HOST_FOLDERS = True


@asynccontextmanager
async def start(spec: SandboxSpec, environ: Environ, *, shortcut: bool = True) -> AsyncIterator[Sandbox]:
    """Without `shortcut`, connections travel over the link, as they do from a container."""
    bwrap = find(environ)
    async with AsyncExitStack() as stack:
        with disk_errors("prepare", spec.directory):
            await lock_folder(spec.directory, stack)
            plan = layout.prepare(bwrap, spec, environ)
        limiter = Limiter(spec.limits, environ)
        stack.callback(limiter.release)
        with _Inherited() as inherited:
            shim = interior.guest_argv(plan.python, "shim")
            if plan.lent or plan.has_overlay_workspace:
                ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
                stack.enter_context(taking_back(ours, plan.lent))
                channel = str(inherited.add(theirs.detach()))
                shim = [*interior.guest_argv(plan.python, "shim_folders"), channel, spec.workspace, *plan.lent, "--"]
            handoff = None
            if shortcut:
                ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
                handoff = Handoff(stack.enter_context(ours))
                stack.push_async_callback(handoff.close)
                shim.append(str(inherited.add(theirs.detach())))
            reading, writing = os.pipe()
            info = stack.enter_context(os.fdopen(reading, "rb"))
            arguments = inherited.holding(_arguments(spec, plan, inherited, inherited.add(writing)))
            argv = [*limiter.prefix, bwrap, "--args", str(arguments), *shim]
            # If bubblewrap or this process dies in the first moments, bubblewrap's child waits for it for ever.
            starting = stack.enter_context(ExitStack())
            group = starting.enter_context(group_that_ends_if_killed())
            launch = carry(argv, env=limiter.env, explain=partial(explain, bwrap), pass_fds=inherited.fds, group=group)
            carrier = await stack.enter_async_context(launch)
            carrier.link.on_greeting = starting.close
        # The limits are set while the shim starts, so they cost no time.
        confined = asyncio.get_running_loop().run_in_executor(None, _confine, limiter, info)
        stack.push_async_callback(asyncio.wait, [confined])
        _cache_bytecode()
        yield LinkedSandbox(
            carrier.link,
            python=plan.python,
            workspace=spec.workspace,
            claude=plan.claude,
            env=plan.env,
            failure=carrier.failure,
            confined=confined,
            handoff=handoff,
        )


def remove(spec: SandboxSpec, environ: Environ) -> None:
    delete_folder(spec.directory)


def bytes_elsewhere(spec: SandboxSpec, environ: Environ) -> int:
    return 0


class _Inherited(ExitStack):
    """Descriptors for bubblewrap, which the host closes once that has started."""

    def __init__(self) -> None:
        super().__init__()
        self.fds: list[int] = []

    def add(self, fd: int) -> int:
        self.callback(os.close, fd)
        self.fds.append(fd)
        return fd

    def holding(self, content: bytes) -> int:
        fd = self.add(_unnamed_file())
        os.pwrite(fd, content, 0)
        return fd


def _unnamed_file() -> int:
    """The Pythons of conda and uv are built for a C library that has no `memfd_create`."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("matebox")
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _arguments(spec: SandboxSpec, plan: layout.Layout, inherited: _Inherited, info: int) -> bytes:
    files = [entry for entry in plan.entries if isinstance(entry, File)]
    arguments = options(plan.entries, {file.target: inherited.holding(os.fsencode(file.content)) for file in files})
    arguments += ["--remount-ro", spec.workspace] if spec.read_only else []
    arguments += ["--info-fd", str(info)]
    if program := seccomp.program(os.uname().machine):
        arguments += ["--seccomp", str(inherited.holding(program))]
    return b"".join(os.fsencode(argument) + b"\0" for argument in arguments)


def _confine(limiter: Limiter, info: BinaryIO) -> None:
    if found := re.search(rb'"child-pid": *(\d+)', info.read()):
        limiter.confine(int(found[1]))


def _cache_bytecode() -> None:
    """The box cannot write to the package, and would compile these at every start."""
    for source in (interior.HOST_PACKAGE / "guest").glob("*.py"):
        with suppress(OSError, SyntaxError):
            SourceFileLoader(source.stem, str(source)).get_code(source.stem)
