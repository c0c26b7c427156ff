"""Keeping a picture of the pull request up to date, with as few requests as will do."""

import asyncio
from collections.abc import Sequence
from math import inf

from msgspec.structs import replace

from matebox.box.allowance import Allowance
from matebox.box.clock import Clock
from matebox.forge.checks import read_checks
from matebox.forge.failures import Rejected
from matebox.forge.snapshot import read_snapshot
from matebox.gateway.git.commits import conflicts_between
from matebox.gateway.git.publisher import Publisher
from matebox.operations.scope import Scope
from matebox.policy.checks import Checks
from matebox.policy.discussion import Snapshot
from matebox.policy.monitor import schedule
from matebox.policy.monitor.situation import Conflict, Situation
from matebox.policy.paths import ProtectedPaths

_UNREADABLE = "This token can read neither checks nor Actions runs and statuses, so CI is not being watched."


class Lookout:
    def __init__(self, scope: Scope, number: int, publisher: Publisher, protected: Sequence[str], clock: Clock) -> None:
        self._scope, self._number, self._publisher, self._clock = scope, number, publisher, clock
        self._protected = ProtectedPaths(protected)
        self.situation: Situation | None = None
        self.is_stale = True
        """Set by whoever knows of a change. The next look then reads everything."""
        self._unscreened: Snapshot | None = None
        self._etag = ""
        self._unsettled_reads = 0
        self._changed_at = self._checks_changed_at = clock.now()
        self._signal_at = self._sweep_at = 0.0
        self._checks_at = inf

    @property
    def due(self) -> float:
        return 0.0 if self.is_stale else min(self._signal_at, self._sweep_at, self._checks_at)

    async def look(self, allowance: Allowance, known_tip: str | None) -> None:
        """Does what is due. After a failure it is all still due."""
        etag, now = self._etag, self._clock.now()
        # A clock that was set back must not put every look into the far future.
        if now >= self._signal_at or self._signal_at > now + schedule.signal_interval(inf):
            await allowance.queue()
            # Not /pulls/N, which holds the repository's own counters and so changes with every star and push.
            etag = await self._scope.github.etag(f"{self._scope.repository.path}/issues/{self._number}", etag)
            self._changed_at = self._clock.now() if etag != self._etag else self._changed_at
            self._signal_at = now + schedule.signal_interval(now - self._changed_at)
        was_stale, self.is_stale = self.is_stale, False
        try:
            if was_stale or etag != self._etag or now >= self._sweep_at:
                await self._read_everything(known_tip, echo=etag != self._etag)
                self._etag = etag
            elif self.situation and now >= self._checks_at:
                await allowance.queue(2)
                if (checks := await self._read_checks(self.situation.pull.head_commit)) != self.situation.checks:
                    await self._assess(self.situation.pull, checks, known_tip)
                self._plan_checks(checks)
        except BaseException:
            self.is_stale = True
            raise

    async def _read_everything(self, known_tip: str | None, *, echo: bool) -> None:
        scope = self._scope
        read = await read_snapshot(scope.github, scope.repository, self._number)
        if self.situation and read == self._unscreened:
            pull = self.situation.pull
        else:
            pull = await scope.access.screen(read, scope.pick(read))
        if pull.state != "open":
            self.situation = Situation(pull=pull, checks=Checks(pull.head_commit, ()), tip=None)
            return
        situation = await self._assess(pull, await self._read_checks(pull.head_commit), known_tip)
        self._unscreened = read
        self._plan_checks(situation.checks)
        wait = schedule.sweep_interval(self._clock.now() - self._changed_at)
        if pull.mergeable is None or not situation.is_current:
            wait = schedule.backoff(self._unsettled_reads, wait)
            self._unsettled_reads += 1
        else:
            self._unsettled_reads = 0
        self._sweep_at = self._clock.now() + (min(wait, schedule.ECHO) if echo else wait)

    async def _assess(self, pull: Snapshot, checks: Checks, known_tip: str | None) -> Situation:
        before = self.situation
        situation = Situation(pull=pull, checks=checks, tip=known_tip)
        is_known = before is not None and before.tip == pull.head_commit == known_tip
        if not is_known or checks.failed or pull.mergeable is False:
            tips = await self._publisher.refresh(latest_will_do=pull.mergeable is not False)
            situation = replace(situation, tip=tips.branch)
            if checks.failed:
                on_base = await self._read_checks(tips.base)
                situation = replace(situation, red_on_base=frozenset(check.name for check in on_base.failed))
            if pull.mergeable is False and tips.branch:
                situation = replace(situation, conflict=await self._find_conflict(pull, tips.branch, tips.base))
        if before is None or before.checks != checks:
            self._checks_changed_at = self._clock.now()
        self.situation = situation
        return situation

    async def _find_conflict(self, pull: Snapshot, branch: str, base: str) -> Conflict | None:
        if pull.base != self._publisher.destination.base:
            return Conflict(retargeted=True)
        paths = await asyncio.to_thread(conflicts_between, self._publisher.git, branch, base)
        if paths is None:
            return Conflict()
        # With no paths, GitHub's answer is about an earlier commit.
        return Conflict(tuple(paths), tuple(filter(self._protected.match, paths))) if paths else None

    async def _read_checks(self, commit: str) -> Checks:
        notice = self.situation.checks.notice if self.situation else ""
        try:
            if notice != _UNREADABLE:
                return await read_checks(self._scope.github, self._scope.repository, commit, limited=bool(notice))
        except Rejected as error:
            if error.status in (404, 422):  # a commit that GitHub does not show yet, or any more
                return Checks(commit, (), notice)
            if error.status != 403:
                raise
        return Checks(commit, (), _UNREADABLE)

    def _plan_checks(self, checks: Checks) -> None:
        now = self._clock.now()
        self._checks_at = now + (schedule.checks_interval(checks, now - self._checks_changed_at) or inf)
