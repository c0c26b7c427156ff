"""What a publishing box holds on the host: its way to the remote, and to GitHub if that is where the remote is."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from matebox.box.state import Box
from matebox.box.workspace import late_history, refs
from matebox.errors import UsageError
from matebox.forge.access import Access
from matebox.forge.client import GitHub
from matebox.forge.pulls import Proposal, Pull, open_pull
from matebox.gateway.git.publisher import Publisher
from matebox.git import Git
from matebox.operations.scope import Scope
from matebox.policy.calls import Grant
from matebox.policy.events import Notice, Pushed
from matebox.policy.paths import protected_patterns
from matebox.process import Environ
from matebox.workflows.pull_request.remotes import Remotes
from matebox.workflows.pull_request.target import HELD, PULL, TARGET, WAS_DRAFT, Target


class Publishing:
    """`github`, `access` and `scope` are None for a remote that is not GitHub."""

    def __init__(self, box: Box, environ: Environ, on_change: Callable[[], None]) -> None:
        target = box.fact(TARGET, Target)
        if not target:
            raise UsageError(
                f"{box.name} has no branch to publish to, since it did not come from `matebox start`",
                hint=f"take its work with `matebox apply {box.name} --branch NAME`, and push that yourself",
            )
        self.box, self.target = box, target
        self.remotes = Remotes(box.project.root, box.started_in, environ)
        self.push_branch: Callable[[], Awaitable[None]] = self._no_session
        """How `matebox pr create` gets the box's commits to the remote."""
        self.opens_draft = True
        """False while the user is opening the pull request with a text of their own."""
        self._on_change = on_change
        self.github: GitHub | None = None
        self.access: Access | None = None
        self.scope: Scope | None = None
        settings = box.spec.settings
        if repository := target.home.repository:
            self.github = GitHub(repository.site, self.remotes.environ)
            self.access = Access.under(settings, self.github, repository)
            self.scope = Scope(
                github=self.github,
                access=self.access,
                repository=repository,
                fork=target.fork.repository if target.fork else None,
                grant=Grant.READ,
                branch=target.branch,
                base=target.base,
                issue=target.issue,
                picks=target.picks,
                held=self.remotes.secrets,
                publish=lambda: self.push_branch(),
                on_pull=self._record_pull,
            )
        git_dir = box.directory / refs.REPOSITORY
        began_at = Git.owned(git_dir, environ).resolve(refs.BASE) if late_history.is_owed(git_dir) else None
        self.publisher = Publisher(
            git_dir,
            self.remotes.destination(target, began_at),
            environ,
            box.emit,
            held=self.secrets,
            protected=protected_patterns(settings.protected_paths),
            on_pushed=self._after_push,
        )
        self.reload()

    @property
    def pull(self) -> int | None:
        return self.scope.pull if self.scope else None

    @property
    def was_draft(self) -> bool:
        """Whether the box opened its pull request as a draft, which may turn ready while nobody watches."""
        return bool(self.box.fact(WAS_DRAFT, bool))

    @property
    def is_held(self) -> bool:
        """Whether nothing may leave the machine yet."""
        return self.publisher.hold

    def secrets(self) -> set[str]:
        return {*self.remotes.secrets, *(self.github.tokens_held if self.github else ())}

    def reload(self) -> None:
        """Takes up what is stored, which a command on the host may have changed."""
        self.publisher.hold = bool(self.box.fact(HELD, bool))
        if self.scope:
            self.scope.pull = self.box.fact(PULL, int)
            free = Grant.ATTENDED if self.box.spec.interactive else Grant.OWN
            self.scope.grant = Grant.READ if self.is_held else free
        self._on_change()

    async def ensure_pull(self) -> Pull | None:
        """Opens the branch's draft. None if the box already has one, or can have none yet."""
        scope, target = self.scope, self.target
        if not scope or scope.pull or self.is_held or not self.opens_draft:
            return None
        git, tips = self.publisher.git, self.publisher.known_tips()
        if tips.branch and not git.can_compare(tips.branch, tips.base):
            await asyncio.to_thread(self.publisher.destination.fetch)
        if not tips.branch or git.is_ancestor(tips.branch, tips.base):
            return None
        proposal = Proposal(
            branch=target.branch, title=target.title, base=target.base, fork=scope.fork, closes=target.issue
        )
        pull = await open_pull(scope.github, scope.repository, proposal, held=self.secrets())
        scope.adopt(pull)
        return pull

    async def _after_push(self, _: Pushed) -> list[str]:
        pull = await self.ensure_pull()
        return [f"Pull request: {pull.html_url}"] if pull else []

    def _record_pull(self, pull: Pull) -> None:
        with self.box.database.transaction():
            self.box.remember(PULL, pull.number)
            self.box.remember(WAS_DRAFT, pull.draft)
            self.box.update(pr_url=pull.html_url)
            self.box.emit(Notice(f"{'draft ' * pull.draft}pull request: {pull.html_url}"))
        self._on_change()

    async def _no_session(self) -> None:
        raise UsageError("the box is not ready to push", hint="try again in a moment")


@asynccontextmanager
async def open_publishing(
    box: Box, environ: Environ, on_change: Callable[[], None] = lambda: None
) -> AsyncIterator[Publishing]:
    """`on_change` is called when the box gets its pull request, and when its hold ends."""
    publishing = Publishing(box, environ, on_change)
    async with AsyncExitStack() as stack:
        if publishing.github:
            await stack.enter_async_context(publishing.github)
        stack.push_async_callback(publishing.publisher.close)
        yield publishing
