"""Judging a push and sending it on: the only way that a box's commits reach the remote."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from matebox.errors import MateboxError
from matebox.gateway.git import lfs, rewrite
from matebox.gateway.git.commits import list_commits
from matebox.gateway.git.content import ContentCheck
from matebox.gateway.git.destination import Destination, Tips
from matebox.gateway.git.record import Record, Waiting, waiting_pushes
from matebox.git import Git
from matebox.policy.events import Emit, Notice, Pushed, PushRefused
from matebox.policy.paths import PROTECTED_PATHS, ProtectedPaths
from matebox.policy.push import PushLimits, judge_findings, judge_ref, refuse_dropping, what_is_permitted
from matebox.policy.secrets import redact
from matebox.policy.text import one_line
from matebox.policy.verdict import Refuse, Verdict
from matebox.process import Environ

OnPushed: TypeAlias = Callable[[Pushed], Awaitable[Sequence[str]]]

LAST_PUSH_SECONDS = 15
_HELD = Refuse(
    "nothing left this machine: the commits are held on the host",
    hint="they are published when the user asks for a pull request or runs `matebox push`",
)
_INTERRUPTED = Refuse("the push was interrupted", hint="push again, or run `matebox push`")


class Outcome(NamedTuple):
    refusal: Verdict
    lines: Sequence[str]
    """What to tell whoever pushed."""


class _Offer(NamedTuple):
    ref: str
    commit: str | None
    refresh: bool
    waive_content: bool
    replacing: str | None


class Publisher:
    def __init__(
        self,
        git_dir: Path,
        destination: Destination,
        environ: Environ,
        emit: Emit,
        *,
        held: Callable[[], Collection[str]] = tuple,
        protected: Sequence[str] = PROTECTED_PATHS,
        limits: PushLimits = PushLimits(),  # noqa: B008
        hold: bool = False,
        on_pushed: OnPushed | None = None,
    ) -> None:
        """`held` gives the credentials that the host holds now. Under `hold`, accepted pushes stay on this machine."""
        self.git = Git.owned(git_dir, environ)
        self.destination = destination
        self.limits = limits
        self.hold = hold
        self._emit = emit
        self._held = held
        self._protected = ProtectedPaths(protected)
        self._on_pushed = on_pushed
        self._record = Record(self.git, destination)
        self._has_history = False
        self._turn = asyncio.Lock()
        self._under_way: set[asyncio.Task[Outcome]] = set()

    async def refresh(self, *, latest_will_do: bool = False) -> Tips:
        """Shows the box what the remote has now."""
        async with self._turn:
            tips, landed = await asyncio.to_thread(self._refresh, latest_will_do)
        if landed:
            await self._announce(landed)
        return tips

    async def publish(
        self,
        commit: str | None,
        *,
        ref: str | None = None,
        refresh: bool = True,
        waive_content: bool = False,
        replacing: str | None = None,
    ) -> Outcome:
        """Offers a commit for the box's branch. A commit of None, or another `ref`, is always refused.

        `waive_content` skips paths, secrets and size, for a user who has confirmed the push. `replacing` is a tip of
        the remote's branch whose commits the caller knows may go, such as an earlier run's.
        """
        offer = _Offer(ref or self._record.branch_ref, commit, refresh, waive_content, replacing)
        task = asyncio.create_task(self._publish(offer))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        # A push cannot be called back, so it is seen through and recorded even if whoever asked has gone.
        return await asyncio.shield(task)

    async def release(self, commit: str, *, waive_content: bool = False) -> Outcome:
        """Offers a commit as if there were no hold, and ends the hold if it is published."""
        was_held, self.hold = self.hold, False
        outcome = await self.publish(commit, waive_content=waive_content)
        self.hold = was_held and outcome.refusal is not None
        return outcome

    def known_tips(self) -> Tips:
        """What the remote had when it was last asked."""
        return self._record.tips() or self.destination.fetch()

    def judge_content(self, commit: str, tips: Tips) -> Verdict:
        """Paths, secrets and size, in every commit that the remote lacks. It blocks."""
        held = [*self._held(), *self.destination.push_remote.secrets, *self.destination.mirror.remote.secrets]
        return judge_findings(ContentCheck(self.git, self._protected, self.limits, held).findings(commit, tips))

    async def close(self) -> None:
        """Waits for pushes that are under way. A box that is being stopped leaves a slow one to its next refresh."""
        task = asyncio.current_task()
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=LAST_PUSH_SECONDS if task and task.cancelling() else None)

    def report(self, ref: str, commit: str | None, refusal: Refuse) -> Outcome:
        """Logs a refusal and words it for whoever pushed."""
        self._emit(PushRefused(one_line(redact(ref)), commit or "", refusal.reason, refusal.hint))
        return Outcome(refusal, str(refusal).splitlines())

    async def _publish(self, offer: _Offer) -> Outcome:
        async with self._turn:
            commit, verdict = await asyncio.to_thread(self._decide, offer)
        if verdict is _HELD:
            return Outcome(None, [f"Matebox accepted this push, and {_HELD.reason}.", f"hint: {_HELD.hint}"])
        if verdict:
            refused = self.report(offer.ref, commit, verdict)
            kept = ["Nothing was published. The commits are kept on the host."] if commit else []
            return Outcome(verdict, [*refused.lines, *kept])
        assert commit
        return Outcome(None, await self._announce(commit))

    async def _announce(self, commit: str) -> list[str]:
        subject = await asyncio.to_thread(self._describe, commit, "%s")
        event = Pushed(self.destination.branch, commit, subject)
        self._emit(event)
        lines = [f"Matebox published {event.branch} to {self.destination.push_remote.url}"]
        try:
            return [*lines, *(await self._on_pushed(event) if self._on_pushed else ())]
        except MateboxError as error:
            self._emit(Notice(error.message, error.hint, "warning"))
            return [*lines, f"warning: {error.message}", f"hint: {error.hint}"]

    def _fetch(self) -> Tips:
        tips = self.destination.fetch()
        self._has_history = True
        return tips

    def _refresh(self, latest_will_do: bool) -> tuple[Tips, str | None]:
        """Also finds a push that the remote took although its answer never came."""
        with self._record.turn():
            tips = self.destination.fetch_latest() if latest_will_do else self._fetch()
            self._record.set_tips(tips, keep_held=self.hold)
            if not latest_will_do:
                self._record.copy_tags()
            newest = waiting_pushes(self.git.directory)[:1]
            if [(push.ref, push.commit) for push in newest] != [(self._record.branch_ref, tips.branch)]:
                return tips, None
            self._record.settle()
            return tips, tips.branch

    def _decide(self, offer: _Offer) -> tuple[str | None, Verdict]:
        branch = self.destination.branch
        commit = self.git.resolve(f"{offer.commit}^{{commit}}") if offer.commit else None
        verdict = judge_ref(offer.ref, branch, is_delete=offer.commit is None)
        if not commit:
            return None, verdict or Refuse("what was pushed is not a commit", hint=what_is_permitted(branch))

        def keep(refusal: Refuse) -> None:
            self._record.keep(Waiting(offer.ref, commit, refusal.reason, refusal.hint, held=refusal is _HELD))

        with self._record.turn():
            if not verdict:
                keep(_INTERRUPTED)
                try:
                    verdict = self._judge_and_send(commit, offer)
                except MateboxError as error:
                    verdict = Refuse(error.message, hint=error.hint)
            if verdict:
                keep(verdict)
            else:
                self._record.settle()
        return commit, verdict

    def _judge_and_send(self, commit: str, offer: _Offer) -> Verdict:
        destination, remote = self.destination, self.destination.push_remote
        # Across a gap in the history, a merge could bring back what the base has removed, and pass for git's own.
        tips = self._record.tips() if self._has_history and not offer.refresh else None
        if not tips:
            tips = self._fetch()
            self._record.set_tips(tips, keep_held=self.hold)

        if not offer.waive_content and (refusal := self.judge_content(commit, tips)):
            return refusal
        replaceable = list_commits(self.git, offer.replacing, f"^{tips.base}") if offer.replacing else []
        history = rewrite.compare(self.git, commit, tips, self._record.own() | {old.id for old in replaceable})
        if history.lost:
            return refuse_dropping([self._describe(lost, "%h %s (%an)") for lost in history.lost], destination.branch)

        if self.hold:
            self._record.show_to_box(commit)
            return _HELD
        if destination.pull:
            return Refuse(
                f"the branch of pull request {destination.pull} is in a repository that this box cannot push to",
                hint="carry on committing; the user can take the work with `matebox apply`",
            )
        lfs.send(self.git, commit, tips, destination)
        self._record.add_own(history.own)
        refusal = remote.push(self.git.directory, commit, destination.branch, expected=tips.branch)
        if not refusal:
            self._record.set_tips(Tips(tips.base, commit))
        return refusal

    def _describe(self, commit: str, layout: str) -> str:
        return one_line(redact(self.git.text("log", "-1", f"--format={layout}", commit), self._held()))
