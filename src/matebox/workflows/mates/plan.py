"""What a mate will review, decided before any model call."""

import time

from msgspec import Struct
from msgspec.structs import replace

from matebox.config.mates_catalog import Mate
from matebox.errors import UsageError
from matebox.forge.actions import event_name
from matebox.git import Git
from matebox.policy.mate_guards import DISPATCH, Commit, Skip, is_due, is_mate_branch, judge_commits, markers
from matebox.policy.text import one_line
from matebox.process import Environ
from matebox.workflows.mates.cursor import Cursor, read_cursor
from matebox.workflows.mates.upstream import Upstream


class Plan(Struct, frozen=True, kw_only=True):
    head: str
    at: float
    skip: Skip | None = None
    since: str | None = None
    window_source: str | None = None
    changed_files: int = 0
    review_set: list[str] = []
    related: dict[str, list[str]] = {}
    """With the terms that each file mentions."""
    related_left_out: int = 0
    waiting: list[str] = []
    """What is left for the next run."""
    cursor: Cursor | None = None
    cursor_version: str | None = None


def make_plan(upstream: Upstream, mate: Mate, environ: Environ, since: str | None = None) -> Plan:
    """`since` takes the cursor's place."""
    version, cursor = read_cursor(upstream, mate)
    plan, event = Plan(head=upstream.head, at=time.time(), cursor=cursor, cursor_version=version), event_name(environ)
    if not mate.enabled:
        return replace(plan, skip="disabled")
    if event.startswith("pull_request") and is_mate_branch(environ.get("GITHUB_HEAD_REF", ""), mate.prefix):
        return replace(plan, skip="self_loop")
    if not is_due(mate.schedule, event, (plan.at - (cursor.at if cursor and cursor.reviewed else 0)) / 3600):
        return replace(plan, skip="not_due")
    if since:
        return _select(
            upstream.git, mate, replace(plan, since=_named(upstream, since, environ), window_source="given"), event
        )
    if cursor and cursor.commit == plan.head and not cursor.waiting:
        return replace(plan, skip="window_empty", since=plan.head, window_source="cursor")
    if cursor:
        upstream.need_history(cursor.waiting_since or cursor.commit)
    start, source = _window(upstream.git if cursor else upstream.every_commit(), mate, plan)
    if not start:
        return replace(plan, skip="no_window")
    if not cursor:
        upstream.need_history(start)
    return _select(upstream.git, mate, replace(plan, since=start, window_source=source), event)


def _named(upstream: Upstream, revision: str, environ: Environ) -> str:
    commit = Git.checkout(upstream.checkout.root, environ).resolve(f"{revision}^{{commit}}")
    if commit:
        upstream.need_history(commit)
    if not (commit and upstream.git.is_ancestor(commit, upstream.head)):
        hint = "name a commit that has been pushed, such as origin/HEAD~5"
        raise UsageError(f"--since {one_line(revision)} is not a commit of the remote's default branch", hint=hint)
    return commit


def _window(git: Git, mate: Mate, plan: Plan) -> tuple[str, str]:
    cursor, before = plan.cursor, plan.at - mate.max_window_hours * 3600
    if cursor and git.is_ancestor(cursor.commit, plan.head):
        return cursor.commit, "cursor"
    if cursor:  # The branch was rewritten.
        before = min(before, cursor.at)
    # Not a merge of the mate's commit, which would hide what landed between its run and that merge.
    elif marked := git.text("rev-list", "-1", "--no-merges", "-F", *_greps(mate), plan.head):
        return marked, "cursor"
    start = git.text("rev-list", "-1", "--first-parent", f"--min-age={max(int(before), 0)}", plan.head)
    return start, f"{mate.max_window_hours:g}h-fallback"


def _greps(mate: Mate) -> list[str]:
    return [f"--grep={marker}" for marker in markers(mate.prefix, mate.name)]


def _select(git: Git, mate: Mate, plan: Plan, event: str) -> Plan:
    assert plan.since
    cursor = plan.cursor if plan.window_source != "given" else None
    owed = cursor.waiting if cursor else []
    commits = _commits(git, f"{plan.since}..{plan.head}")
    is_on_marker = not commits and not cursor and plan.window_source == "cursor"
    skip = judge_commits(_commits(git, "-1", plan.head) if is_on_marker else commits, event, mate.prefix)
    if skip and not owed:
        return replace(plan, skip=skip)
    changed = git.fields("diff-tree", "-r", "-z", "--name-only", plan.since, plan.head)
    own = [commit for commit in commits if any(marker in commit.message for marker in markers(mate.prefix, mate.name))]
    if own and event != DISPATCH:
        reviewed = _paths_of(git, own) - _paths_of(git, list(set(commits) - set(own)))
        changed = [path for path in changed if path not in reviewed]
    if not (changed or owed):
        return replace(plan, skip="window_empty")
    scope = mate.scope()
    due = [path for path in dict.fromkeys((*owed, *changed)) if scope.reviews(path)]
    plan = replace(plan, changed_files=len(changed), review_set=due[: mate.max_files], waiting=due[mate.max_files :])
    if mate.related and changed and plan.since:
        from matebox.workflows.mates.related import MAX_RELATED, find_related

        found = find_related(git, plan.since, plan.head, scope, changed=set(changed), besides=set(due))
        related = dict(list(found.items())[:MAX_RELATED])
        plan = replace(plan, related=related, related_left_out=len(found) - len(related))
    if cursor and cursor.waiting_since and git.is_ancestor(cursor.waiting_since, plan.head):
        plan = replace(plan, since=cursor.waiting_since)
    return plan if plan.review_set or plan.related else replace(plan, skip="none_in_scope")


def _commits(git: Git, *revisions: str) -> list[Commit]:
    entries = (entry.partition("\n") for entry in git.fields("log", "-z", "--format=%H %P%n%B", *revisions, "--"))
    return [Commit(ids.split()[0], len(ids.split()) > 2, message) for ids, _, message in entries]


def _paths_of(git: Git, commits: list[Commit]) -> set[str]:
    """For a merge, what it changed by itself."""
    ids = "".join(f"{commit.id}\n" for commit in commits).encode()
    return set(
        git.fields("diff-tree", "--stdin", "--no-commit-id", "--root", "-r", "-c", "-z", "--name-only", stdin=ids)
    )


def next_cursor(plan: Plan) -> Cursor:
    """For a run that has reviewed its plan."""
    proposed = plan.cursor.proposed if plan.cursor else None
    since = plan.since if plan.waiting else None
    return Cursor(commit=plan.head, at=plan.at, waiting=plan.waiting, waiting_since=since, proposed=proposed)
