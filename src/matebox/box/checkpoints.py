"""When a box's work is brought home, and what happens when that did not finish."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from matebox.box.results.changes import changed_files
from matebox.box.sandboxes import sandbox_spec, workspace_mounts
from matebox.box.state import Box
from matebox.box.workspace import Workspace
from matebox.errors import MateboxError, ServiceError, TaskError
from matebox.policy.events import Notice
from matebox.policy.text import one_line
from matebox.process import Environ
from matebox.sandbox.backend import Sandbox, load_backend

INTERVAL_SECONDS = 30.0
_PATIENCE_SECONDS = 900.0


class Checkpoints:
    def __init__(self, box: Box, workspace: Workspace, sandbox: Sandbox, environ: Environ) -> None:
        self._box = box
        self._workspace = workspace
        self._sandbox = sandbox
        self._environ = environ
        self._one_at_a_time = asyncio.Lock()
        # A save can be cut short between its checkpoint and its count, and then the next sees no change.
        self._is_counted = not box.has_unsaved_work

    async def save(self) -> None:
        """For a caller that goes on to read the work on the host, and with it the history."""
        await self._save(_PATIENCE_SECONDS)
        await self._workspace.wait_for_history()

    async def _save(self, patience: float) -> None:
        try:
            async with asyncio.timeout(patience), self._one_at_a_time:
                was_counted, self._is_counted = self._is_counted, False
                checkpoint = await self._workspace.checkpoint(self._sandbox)
                if checkpoint.changed or not was_counted:
                    files = await asyncio.to_thread(changed_files, self._box.directory, self._environ)
                    self._box.update(files_changed=len(files))
                self._is_counted = True
        except TimeoutError as error:
            raise ServiceError(
                f"saving the box's work took more than {patience:g} s", hint="`matebox diff` tries again"
            ) from error
        if checkpoint.missing:
            raise TaskError(
                f"some of the box's work could not be saved: {one_line(', '.join(checkpoint.missing), 600)}",
                hint=f'the workspace is kept; mend those paths with `matebox resume {self._box.name} "…"`',
            )

    async def save_last(self, patience: float = _PATIENCE_SECONDS) -> None:
        await self._save(patience)
        self._box.has_unsaved_work = False

    @asynccontextmanager
    async def kept(self) -> AsyncIterator[None]:
        """Saves every so often and at the end. If the last save fails, the box is left marked for `salvage`."""
        self._box.has_unsaved_work = True
        timer = asyncio.create_task(self._save_regularly())
        try:
            yield
        except BaseException:
            timer.cancel()
            with suppress(MateboxError):
                await self.save_last(patience=20)
            raise
        timer.cancel()
        await self.save_last()

    async def _save_regularly(self) -> None:
        reported = ""
        while True:
            await asyncio.sleep(INTERVAL_SECONDS)
            try:
                await self._save(_PATIENCE_SECONDS)
            except MateboxError as error:
                if error.message != reported:
                    self._box.emit(Notice(error.message, error.hint, "warning"))
                reported = error.message


async def salvage(box: Box, environ: Environ) -> None:
    """Checkpoints the workspace from a fresh sandbox with no gateway. The caller holds the box's lock."""
    workspace = Workspace(box.directory, environ)
    backend = load_backend(box.spec.settings.sandbox)
    spec = sandbox_spec(box, environ, mounts=workspace_mounts(box, workspace, dependencies=False))
    async with backend.start(replace(spec, leaves_no_trace=True), environ) as sandbox:
        await workspace.populate(sandbox, borrow=backend.LENDS_HOST_FOLDERS)
        await Checkpoints(box, workspace, sandbox, environ).save_last()
