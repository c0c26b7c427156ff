"""The one way to start a program on the host: an argv list and an explicit environment."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeAlias

from matebox.errors import ServiceError
from matebox.policy.text import one_line

if TYPE_CHECKING:
    import asyncio

Environ: TypeAlias = Mapping[str, str]
Argv: TypeAlias = Sequence[str | Path]

# TERM lets git remove its lock files. It misses a child that is just being started, so KILL follows.
_END_GROUP = 'kill -s TERM -- -"$0" && sleep 1 && kill -s KILL -- -"$0"'


class Completed(NamedTuple):
    code: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="surrogateescape").removesuffix("\n")

    @property
    def complaint(self) -> str:
        """The end of stderr, with no line twice, fit for an error message."""
        lines = dict.fromkeys(self.stderr[-600:].decode(errors="replace").splitlines())
        return one_line(" ".join(lines), 600) or f"exit code {self.code}"


def run(
    argv: Argv, *, env: Environ, cwd: Path | None = None, stdin: bytes = b"", timeout: float | None = None
) -> Completed:
    try:
        done = subprocess.run(argv, env=env, cwd=cwd, input=stdin, capture_output=True, timeout=timeout, check=False)
    except (FileNotFoundError, PermissionError) as error:
        raise _cannot_start(argv, error) from error
    except subprocess.TimeoutExpired as error:
        raise ServiceError(f"{argv[0]} gave no answer in {timeout:g} s", hint="run `matebox doctor`") from error
    # Callers read a failure as an answer, such as "there is no such ref". A program that was killed gave none.
    if done.returncode < 0:
        raise ServiceError(
            f"{argv[0]} was ended by signal {-done.returncode}", hint="try again; the machine may be short of memory"
        )
    return Completed(done.returncode, done.stdout, done.stderr)


def start(argv: Argv, *, env: Environ, **options: Any) -> subprocess.Popen[bytes]:
    """A running program. `options` are those of `subprocess.Popen`."""
    try:
        return subprocess.Popen(argv, env=env, **options)
    except (FileNotFoundError, PermissionError) as error:
        raise _cannot_start(argv, error) from error


def run_if_killed(argv: Argv, *, env: Environ) -> AbstractContextManager[object]:
    """Runs the program if this process dies inside the block. Until then only a shell waits, on a pipe."""
    return _waiting_shell('exec "$@"', argv, env, start_new_session=True)


def group_that_ends_if_killed() -> AbstractContextManager[int]:
    """A process group for children to join. They are killed if this process dies inside the block."""
    return _waiting_shell("kill -s KILL 0", (), {}, process_group=0)


@contextmanager
def _waiting_shell(script: str, arguments: Argv, env: Environ, **options: Any) -> Iterator[int]:
    waiting = ["/bin/sh", "-c", f"read -r over || {script}", "sh", *arguments]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    shell = start(waiting, env=env, cwd="/", stdin=subprocess.PIPE, **quiet, **options)
    try:
        yield shell.pid
    finally:
        shell.communicate(b"\n")


def run_detached(
    argv: Argv, env: Environ, *, seconds: float, stdin: bytes = b"", sink: IO[bytes] | None = None
) -> Completed:
    """With no terminal to prompt on. When time is up, or Matebox dies, the program is killed with its children.

    Output goes through files, because a shared SSH connection or a credential cache can hold a pipe open for hours.
    """
    import tempfile

    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        child = start(argv, env=env, stdin=given, stdout=sink or out, stderr=err, start_new_session=True)

        def give_up() -> None:
            os.write(err.fileno(), f"\nno answer in {seconds:g} s\n".encode())
            kill_group(child.pid)

        timer = threading.Timer(seconds, give_up)
        timer.start()
        try:
            with run_if_killed(["/bin/sh", "-c", _END_GROUP, str(child.pid)], env={"PATH": os.defpath}):
                child.wait()
        finally:
            timer.cancel()
            timer.join()
            if child.returncode is None:
                kill_group(child.pid)
                child.wait()
        out.seek(0)
        err.seek(0)
        return Completed(child.returncode, out.read(), err.read())


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


async def spawn(argv: Argv, *, env: Environ, **options: Any) -> asyncio.subprocess.Process:
    """A running program on the event loop. `options` are those of `asyncio.create_subprocess_exec`."""
    import asyncio

    try:
        return await asyncio.create_subprocess_exec(*argv, env=env, **options)
    except (FileNotFoundError, PermissionError) as error:
        raise _cannot_start(argv, error) from error


def _cannot_start(argv: Argv, error: OSError) -> ServiceError:
    return ServiceError(
        f"cannot start {argv[0]}: {error.strerror} ({error.filename})",
        hint="install it or correct the path; `matebox doctor` lists what is missing",
    )
