"""The Docker and Podman back end. It shares only the link with the engine, which may be on another machine."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress

from matebox import process
from matebox.errors import ServiceError
from matebox.process import Environ
from matebox.sandbox import interior
from matebox.sandbox.backend import BASE_IMAGE, Sandbox, SandboxSpec
from matebox.sandbox.carrier import carry
from matebox.sandbox.container import argv
from matebox.sandbox.container.engine import Engine
from matebox.sandbox.container.health import probe as probe
from matebox.sandbox.container.images import image_environment
from matebox.sandbox.container.layer import CLAUDE, Claude, Layer, ensure_layer, tag_for
from matebox.sandbox.container.mounts import folders_above, user_for
from matebox.sandbox.container.record import Record, read_record
from matebox.sandbox.copies import can_be_copied, copy_in
from matebox.sandbox.folder import delete_folder, disk_errors, lock_folder
from matebox.sandbox.limits import memory_bytes
from matebox.sandbox.linked import LinkedSandbox

LENDS_HOST_FOLDERS = False

_RELEASE_SECONDS = 20
# The engine may still be making the container. The client prints the name of one that it has removed.
_SWEEP = '(for pause in 1 2 4; do sleep "$pause"; [ -z "$("$@")" ] || exit; done) >/dev/null 2>&1 &'


@asynccontextmanager
async def start(spec: SandboxSpec, environ: Environ) -> AsyncIterator[Sandbox]:
    async with AsyncExitStack() as stack:
        with disk_errors("prepare", spec.directory):
            await lock_folder(spec.directory, stack)
            engine, record, layer, container = await asyncio.to_thread(_prepare, spec, environ)
        command = [engine.program, *argv.box_argv(spec.kind, container, os.getuid())]
        carrier, sweep = None, _sweep(engine, container)
        starting = stack.enter_context(ExitStack())
        starting.enter_context(process.run_if_killed(sweep, env=engine.env))
        try:
            async with carry(command, env=engine.env, explain=engine.explain) as carrier:
                carrier.link.on_greeting = starting.close
                sandbox = LinkedSandbox(
                    carrier.link,
                    python=argv.PYTHON,
                    workspace=spec.workspace,
                    claude=CLAUDE,
                    env=image_environment(layer.env) | _as_user(container.uid),
                    failure=carrier.failure,
                    image_id=layer.base_id,
                )
                await asyncio.gather(*(copy_in(sandbox, mount) for mount in spec.mounts if can_be_copied(mount)))
                yield sandbox
                carrier.is_empty = not spec.leaves_no_trace and await sandbox.end()
        finally:
            # Until it is known to be gone the record keeps the container's name, for the next start or for `remove`.
            if not (carrier and carrier.is_empty):
                with suppress(ServiceError, OSError):
                    if carrier and not carrier.link.greeted and (carrier.code or 0) < 0:  # The client was killed.
                        process.run(sweep, env=engine.env)
                    if not (carrier and carrier.code == 0):
                        await asyncio.to_thread(_remove_container, engine, record)
                    record.container = None
                    record.save(spec.directory)


def remove(spec: SandboxSpec, environ: Environ) -> None:
    if record := read_record(spec.directory):
        try:
            engine = Engine(spec.kind, environ, record.address)
            _remove_container(engine, record)
            _remove_volumes(engine, spec.name)
        except ServiceError as error:
            hint = f"{error.hint}; if that engine is gone for good, delete {spec.directory} and try again"
            raise ServiceError(error.message, hint=hint) from error
    delete_folder(spec.directory)


def bytes_elsewhere(spec: SandboxSpec, environ: Environ) -> int:
    """Measured from a container: the engine's own figures are rounded, and cost a walk of every volume that it has."""
    if not (record := read_record(spec.directory)):
        return 0
    volumes = [f"--volume={name}:/mnt/{name}:ro,nocopy" for name in argv.volumes(spec.name)]
    confined = argv.confined(spec.kind, record.uid or 0, os.getuid())
    du = ["--entrypoint=du", tag_for(spec.image or BASE_IMAGE), "-sk", "/mnt"]
    with suppress(ServiceError, ValueError):
        return (
            int(Engine(spec.kind, environ, record.address).attempt(*confined, *volumes, *du).text.split("\t")[0]) << 10
        )
    return 0


def prepare_layer(spec: SandboxSpec, environ: Environ) -> tuple[Engine, Layer]:
    """On the engine that holds the sandbox's volumes, if it has any."""
    record = read_record(spec.directory)
    engine = Engine(spec.kind, environ, record.address if record else None)
    return engine, ensure_layer(engine, spec.image or BASE_IMAGE, Claude(spec.claude, spec.claude_version), spec.cache)


def _prepare(spec: SandboxSpec, environ: Environ) -> tuple[Engine, Record, Layer, argv.Container]:
    engine, layer = prepare_layer(spec, environ)
    record = read_record(spec.directory) or Record(engine.address)
    _remove_container(engine, record)
    mounts = tuple(mount for mount in spec.mounts if not can_be_copied(mount))
    copies = tuple(mount.target for mount in spec.mounts if can_be_copied(mount))
    uid = user_for(engine, layer.id, mounts)
    name = record.container = f"{spec.name}-{os.urandom(4).hex()}"
    limits = memory_bytes(spec.limits), spec.limits.processes
    container = argv.Container(name, spec.name, layer.id, spec.workspace, uid, *limits, mounts, spec.read_only, copies)
    folders = folders_above(mounts, spec.workspace)
    if uid != record.uid or not record.folders >= folders:
        record.uid = None
        record.save(spec.directory)
        _hand_over(engine, container, folders)
        record.uid, record.folders = uid, folders
    record.save(spec.directory)
    return engine, record, layer, container


def _as_user(uid: int) -> dict[str, str]:
    # Claude Code will not skip its prompts under id 0 unless it is told that it is confined.
    return {"IS_SANDBOX": "1"} if uid == 0 else {}


def _hand_over(engine: Engine, container: argv.Container, folders: set[str]) -> None:
    """Gives the volumes to the box's user. It runs only the image's own programs, and sees nothing of the host."""
    options = [f"--name={container.name}", "--cap-add=CHOWN", "--cap-add=DAC_OVERRIDE", "--entrypoint=/bin/sh"]
    options += argv.volume_options(container.sandbox)
    volumes = " ".join(argv.volumes(container.sandbox).values())
    script = f'export PATH=/usr/bin:/bin; mkdir -p "$@"; chown -hR {container.uid}:{container.uid} {volumes}'
    command = [container.image, "-c", script, "-", interior.HOME, *folders]
    with process.run_if_killed(_sweep(engine, container), env=engine.env):
        engine.run(*argv.confined(engine.kind, 0, os.getuid()), *options, *command, timeout=None)


def _sweep(engine: Engine, container: argv.Container) -> list[str]:
    """A command that removes it in the background. One that has started needs none: it goes when it ends."""
    return ["/bin/sh", "-c", _SWEEP, "sh", engine.program, "rm", "--force", "--volumes", container.name]


def _remove_container(engine: Engine, record: Record) -> None:
    if record.container:
        done = engine.attempt("rm", "--force", "--volumes", record.container)
        if done.code and not any(words in done.complaint.lower() for words in ("no such", "already in progress")):
            raise engine.explain(done.complaint)


def _remove_volumes(engine: Engine, sandbox: str) -> None:
    """A container that the engine is still clearing away holds them for a moment."""
    deadline = time.monotonic() + _RELEASE_SECONDS
    while (done := engine.attempt("volume", "rm", "--force", *argv.volumes(sandbox), timeout=None)).code:
        if "in use" not in done.complaint or time.monotonic() > deadline:
            raise engine.explain(done.complaint)
        time.sleep(0.1)
