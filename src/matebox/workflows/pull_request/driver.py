"""The workflow that a publishing box's supervisor runs."""

import asyncio
from functools import partial
from typing import Any

from msgspec.structs import replace

from matebox.agent.protocol import CONTINUE
from matebox.box.control_server import Call
from matebox.box.session import Session, SessionPlan
from matebox.box.state import Box
from matebox.box.supervisor import Supervisor
from matebox.box.timeline import stopped_mid_turn
from matebox.errors import MateboxError, TaskError
from matebox.gateway.git.addresses import ORIGIN_URL, box_git_config
from matebox.gateway.git.signing import Signer
from matebox.gateway.server import Route
from matebox.policy.addresses import FORGE_PATH, GIT_PREFIX
from matebox.policy.events import Finished, Notice, TurnEnded
from matebox.workflows.monitor import Monitor
from matebox.workflows.pull_request.hooks import install_hooks
from matebox.workflows.pull_request.instructions import instructions
from matebox.workflows.pull_request.outcome import judge_outcome
from matebox.workflows.pull_request.publishing import Publishing, open_publishing
from matebox.workflows.work import Job, work


async def drive(supervisor: Supervisor) -> Finished:
    if _was_cut_short(supervisor.box):
        supervisor.post(CONTINUE, sender="matebox")
    async with open_publishing(supervisor.box, supervisor.environ, supervisor.notify) as publishing:

        async def reload(_: Call) -> dict[str, Any]:
            publishing.reload()
            return {}

        monitor = Monitor(supervisor, publishing, watch=not publishing.target.once)
        with supervisor.control.offering("reload-publishing", reload):
            async with asyncio.TaskGroup() as tasks:
                watching = tasks.create_task(_watch(supervisor, publishing, monitor))
                job = _job(supervisor, publishing, monitor)
                async with monitor.reporting_failure():
                    while monitor.outlasts(finished := await work(supervisor, job)):
                        pass
                watching.cancel()
        if finished.status != "done":
            return finished
        outcome = await asyncio.to_thread(judge_outcome, publishing, finished)
        if supervisor.box.spec.interactive:  # Leaving with work in hand is the person's choice, and no failure.
            return replace(outcome, status="done")
        await publishing.ensure_pull()
        return outcome


def _was_cut_short(box: Box) -> bool:
    """Whether a headless box that is started with no message has a task to finish."""
    if box.spec.interactive or box.inbox.pending():
        return False
    return stopped_mid_turn(box) or any(turn.status != "done" for turn in box.events_of(TurnEnded)[-1:])


async def _watch(supervisor: Supervisor, publishing: Publishing, monitor: Monitor) -> None:
    await supervisor.until(lambda: not publishing.is_held)
    try:
        await publishing.ensure_pull()
    except MateboxError as error:
        supervisor.box.emit(Notice(f"no pull request was opened: {error.message}", error.hint, "warning"))
    await monitor.run()


def _job(supervisor: Supervisor, publishing: Publishing, monitor: Monitor) -> Job:
    target = publishing.target

    async def prepare(session: Session) -> None:
        publishing.push_branch = partial(_push_from, session, target.branch)
        await install_hooks(session)

    async def after_turn(session: Session, turn: TurnEnded) -> None:
        if not publishing.is_held:
            await monitor.after_turn(session, turn)

    interactive = supervisor.box.spec.interactive
    return Job(
        plan=_plan(supervisor, publishing),
        instructions=instructions(target, pull=publishing.pull, held=publishing.is_held, interactive=interactive),
        prepare=prepare,
        after_turn=after_turn,
        stays=lambda: not publishing.is_held and monitor.is_watching,
    )


def _plan(supervisor: Supervisor, publishing: Publishing) -> SessionPlan:
    signer = Signer.from_settings(
        publishing.remotes.checkout, supervisor.environ, committer=publishing.target.committer
    )

    # The routes load at their first request, so that the agent's start does not wait for an HTTP server.
    def git_route() -> Route:
        from matebox.gateway.git.route import GitRoute

        return GitRoute(publishing.publisher, signer)

    def forge_route() -> Route:
        from matebox.gateway.forge_route import ForgeRoute
        from matebox.operations import table

        no_github = TaskError("the remote is not on GitHub, so it has no pull requests or issues", hint="use git alone")
        return ForgeRoute(partial(table.call, publishing.scope or no_github))

    return SessionPlan(
        routes={GIT_PREFIX: git_route, FORGE_PATH: forge_route},
        origin=ORIGIN_URL,
        fetch=publishing.publisher.destination.fetch_history,
        git_config=tuple(box_git_config(signs=signer is not None)),
    )


async def _push_from(session: Session, branch: str) -> None:
    """As the agent would, so that the repository's hooks run."""
    done = await session.sandbox.run(["git", "push", "--quiet", "origin", f"HEAD:refs/heads/{branch}"])
    if done.code:
        raise TaskError(f"the branch could not be pushed: {done.complaint}", hint="`git push origin HEAD` says more")
