"""Whether a box's work reached the remote."""

from matebox.box.results.changes import describe
from matebox.box.workspace import late_history, refs
from matebox.errors import TaskError
from matebox.gateway.git.record import waiting_pushes
from matebox.policy.events import Finished
from matebox.policy.text import one_line
from matebox.workflows.pull_request.publishing import Publishing


def unpublished_commit(publishing: Publishing) -> str | None:
    """The newest commit for the branch that the remote lacks: the box's HEAD, or one that it tried to push."""
    git, tips = publishing.publisher.git, publishing.publisher.known_tips()
    ref, head = f"refs/heads/{publishing.target.branch}", git.text("rev-parse", refs.HEAD)
    if late_history.is_owed(git.directory) and git.attempt("rev-list", "--quiet", head, *tips.published).code:
        name = publishing.box.name
        raise TaskError(
            "the box cannot publish, since it builds on older commits that never reached it",
            hint=f"`matebox resume {name}` gets those that still exist, and `matebox apply {name}` takes the work",
        )
    offered = next((push.commit for push in waiting_pushes(git.directory) if push.ref == ref), None)
    newest_first = [offered, head] if offered and git.is_ancestor(head, offered) else [head, offered]
    return next((one for one in newest_first if one and git.text("rev-list", "-1", one, *tips.published)), None)


def uncommitted_files(publishing: Publishing) -> list[str]:
    return [change.path for change in describe(publishing.publisher.git, refs.HEAD, refs.RESULT)]


def judge_outcome(publishing: Publishing, finished: Finished) -> Finished:
    """An agent that says it is done may have left its work behind."""
    name, target = publishing.box.name, publishing.target
    waiting = waiting_pushes(publishing.publisher.git.directory)

    def failed(reason: str, hint: str) -> Finished:
        return Finished("failed", reason, hint, finished.text)

    if publishing.is_held:
        if waiting and not waiting[0].held:
            return failed(f"the push was refused: {waiting[0].reason}", f"see it with `matebox push {name}`")
        is_empty = not unpublished_commit(publishing)
        hint = "" if is_empty else f"nothing has left this machine; `matebox push {name}` publishes the commits"
        return Finished("done", hint=hint, text=finished.text)
    if commit := unpublished_commit(publishing):
        refusal = next((push.reason for push in waiting if push.commit == commit), None)
        reason = f"the push was refused: {refusal}" if refusal else "the agent's commits were never pushed"
        return failed(
            reason, f"the work is kept: see it with `matebox {'diff' if target.read_only_pull else 'push'} {name}`"
        )
    if files := uncommitted_files(publishing):
        reason = f"changes were never committed or pushed: {one_line(', '.join(files), 400)}"
        return failed(reason, f'the work is kept: matebox resume {name} "commit and push your work"')
    if target.issue and not (publishing.pull or publishing.publisher.known_tips().branch):
        reason = f"the agent changed nothing, so issue #{target.issue} has no pull request"
        return failed(reason, f"read why with `matebox logs {name}`")
    return finished
