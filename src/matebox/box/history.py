"""Bringing a box the rest of a long history while it works. Only git waits for it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from matebox.policy.events import Notice

if TYPE_CHECKING:
    from matebox.box.session import Session


@asynccontextmanager
async def late_history(session: Session) -> AsyncIterator[str | None]:
    """Yields a folder for the PATH of an agent that starts early. A failure to get the history ends the block."""
    workspace, plan = session.workspace, session.plan
    # A read-only workspace is for an agent with no tool that runs anything.
    if not workspace.lacks_history or plan.read_only_after:
        yield None
        return
    programs = await workspace.hold_git(session.sandbox)
    body, task = asyncio.current_task(), asyncio.create_task(_complete(session))
    assert body

    def interrupt(_: object) -> None:
        if not task.cancelled() and task.exception():
            body.cancel()

    task.add_done_callback(interrupt)
    try:
        yield programs if plan.runs_agent and session.box.spec.workflow != "command" else None
        if not plan.is_prelude:
            # From here on the box's work does not depend on what the user does to their repository.
            await asyncio.wait([task])
            task.result()
    except asyncio.CancelledError:
        if task.done() and not task.cancelled() and (error := task.exception()) and not body.uncancel():
            raise error from None
        raise
    finally:
        task.remove_done_callback(interrupt)
        task.cancel()


async def _complete(session: Session) -> None:
    await session.workspace.complete_history(session.sandbox, session.plan.fetch)
    if session.workspace.lacks_history:
        text = "the box may lack older commits and tags, since they have not been fetched"
        session.box.emit(Notice(text, "`matebox resume` fetches those that the remote still has", "warning"))
