"""All that a mate's box needs to know, gathered before anything is spent."""

import asyncio

from msgspec import Struct
from msgspec.structs import replace

from matebox.config.mates_catalog import Mate
from matebox.errors import UsageError
from matebox.forge.address import Repository
from matebox.forge.client import GitHub
from matebox.forge.pulls import Pull
from matebox.forge.remotes import remote_repository, runner_repository
from matebox.forge.tokens import find_token
from matebox.git import Git
from matebox.workflows.mates.commits import carry, declined_fixes, is_all_the_bots, make_commit
from matebox.workflows.mates.first_run import mark_start
from matebox.workflows.mates.plan import Plan
from matebox.workflows.mates.project import MateProject
from matebox.workflows.mates.pulls import Pulls, read_pulls


class Assignment(Struct, frozen=True, kw_only=True):
    mate: Mate
    plan: Plan
    dry_run: bool
    repository: Repository | None
    base: str
    branch: str
    start: str
    """The plan's head, with the fixes of the open pull request."""
    pull: Pull | None = None
    is_labelled: bool = False
    """Whether the run that last pushed to `pull` got to its end."""
    replacing: str | None = None
    earlier_fixes: list[str] = []
    redo: list[str] = []
    """Files whose fixes on the open pull request no longer fit."""
    declined_marks: list[str] = []
    declined_paths: list[str] = []
    notes: list[str] = []


def assign(project: MateProject, plan: Plan, *, dry_run: bool) -> Assignment:
    """Its plan says to skip if a person has taken the open pull request over."""
    upstream, mate = project.upstream, project.mate
    repository = _repository(project, dry_run=dry_run)
    plan = plan if dry_run else mark_start(upstream, mate, plan)
    pulls = asyncio.run(_read_pulls(project, repository)) if repository else Pulls()
    # A run that failed half way and its retry share a name, so no branch is left behind.
    last_review = plan.cursor_version if plan.cursor and plan.cursor.reviewed else None
    branch = f"{mate.prefix}/{mate.name}/{(last_review or plan.since or plan.head)[:10]}"
    assignment = Assignment(
        mate=mate,
        plan=plan,
        dry_run=dry_run,
        repository=repository,
        base=upstream.default_branch,
        branch=pulls.open.head.ref if pulls.open else branch,
        start=plan.head,
        pull=pulls.open,
        notes=list(pulls.notes),
    )
    mirror, proposed = upstream.mirror, plan.cursor.proposed if plan.cursor else None
    refs = [f"refs/heads/{name}" for name in (assignment.base, assignment.branch)]
    refs += [f"refs/pull/{number}/head" for number in pulls.declined]
    _, tip, *declined = mirror.fetch_latest(
        refs, until=lambda found: all(mirror.git.can_compare(plan.head, each) for each in found if each)
    )
    earlier = proposed if proposed and proposed.commit == tip else None
    if tip and (earlier or is_all_the_bots(mirror.git, tip, plan.head)):
        assignment = replace(assignment, replacing=tip)
    elif pulls.open:
        return replace(assignment, plan=replace(plan, skip="pr_taken_over"))
    if tip and pulls.open:
        tree, redo = carry(mirror.git, tip, plan.head)
        start = make_commit(mirror.git, tree, plan.head, mate)
        assignment = replace(assignment, start=start, redo=redo)
        if earlier:
            assignment = replace(assignment, earlier_fixes=earlier.fixes, is_labelled=True)
    marks, paths = declined_fixes(mirror.git, filter(None, declined), plan.head)
    return replace(assignment, declined_marks=marks, declined_paths=paths)


def _repository(project: MateProject, *, dry_run: bool) -> Repository | None:
    """A dry run does without GitHub if it must."""
    environ = project.config.environ
    found = remote_repository(Git.checkout(project.upstream.checkout.root, environ), "origin", environ)
    found = found or runner_repository(environ)  # The origin may be a runner's cache.
    if dry_run:
        return found if found and find_token(found.site, environ) else None
    if not found:
        raise UsageError(
            "a mate opens pull requests on GitHub, and this checkout's origin is not there",
            hint="for GitHub Enterprise set GITHUB_API_URL; `--dry-run` works with any remote",
        )
    return found


async def _read_pulls(project: MateProject, repository: Repository) -> Pulls:
    async with GitHub(repository.site, project.config.environ) as github:
        return await read_pulls(github, repository, project.mate)
