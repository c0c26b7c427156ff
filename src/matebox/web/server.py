"""Starting and ending the dashboard."""

import asyncio
import os
import secrets
import socket
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from subprocess import DEVNULL

from aiohttp import web

from matebox import process
from matebox.box.control import STOP_SIGNALS
from matebox.box.database import Database
from matebox.config.dashboard_port import reserved
from matebox.config.paths import Paths
from matebox.errors import ServiceError, UsageError
from matebox.gateway.server import server_log
from matebox.process import Environ
from matebox.web.routes import application

_LOOPBACK = "127.0.0.1"


def serve(environ: Environ, port: int | None, announce: Callable[[str], None], *, open_browser: bool) -> None:
    """Runs until a signal ends it."""
    paths = Paths(environ)
    with closing(Database(paths)) as database:
        database.value("SELECT 1")  # a state folder that cannot be used is an error now, and not an empty page
    token = secrets.token_urlsafe(32)
    with _bind(port) as listener, reserved(port := listener.getsockname()[1]):
        listener.listen()
        # A browser sends the part after # to no server, and puts it in no Referer.
        link = f"http://{_LOOPBACK}:{port}/#token={token}"
        with _opened(link, paths, environ, wanted=open_browser):
            asyncio.run(_run(application(environ, token), listener, lambda: announce(link)))


def _bind(port: int | None) -> socket.socket:
    listener = socket.socket()
    # Elsewhere, reuse would take the port from a server that listens on every address.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform == "linux")
    try:
        listener.bind((_LOOPBACK, port or 0))
    except OSError as error:
        listener.close()
        raise UsageError(
            f"cannot use port {port}: {os.strerror(error.errno or 0).lower()}",
            hint="choose another, or leave out --port to take any free one",
        ) from error
    return listener


@contextmanager
def _opened(link: str, paths: Paths, environ: Environ, *, wanted: bool) -> Iterator[None]:
    """Other users can read a program's arguments, so the browser is given a private file that leads to the link."""
    page = paths.state / f"dashboard-{os.getpid()}.html"
    is_mac = sys.platform == "darwin"
    try:
        if wanted and (is_mac or environ.get("DISPLAY") or environ.get("WAYLAND_DISPLAY")):
            page.touch(0o600)
            page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={link}">')
            with suppress(ServiceError):  # the printed link still works
                argv = ["open" if is_mac else "xdg-open", str(page)]
                process.start(argv, env=environ, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
        yield
    finally:
        page.unlink(missing_ok=True)


async def _run(app: web.Application, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(32))  # a few slow commands must not hold up the transcript
    for number in STOP_SIGNALS:
        loop.add_signal_handler(number, ended.set)
    runner = web.AppRunner(app, logger=server_log(), access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        on_ready()
        await ended.wait()
    finally:
        await runner.cleanup()
