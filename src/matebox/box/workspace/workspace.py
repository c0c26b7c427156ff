"""A prepared box's workspace, as its supervisor uses it."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from matebox.box.workspace import checkpoint, late_history, manifest, refs, shared
from matebox.box.workspace.checkpoint import Checkpoint
from matebox.box.workspace.delivery import deliver
from matebox.box.workspace.dialogue import Dialogue, dialogue, launch
from matebox.box.workspace.editables import current_editables
from matebox.box.workspace.layout import repositories_at
from matebox.box.workspace.lending import dependency_folders
from matebox.box.workspace.manifest import Manifest, Repository, State
from matebox.box.workspace.store import borrowed_by
from matebox.box.workspace.tags import load_tags
from matebox.errors import ServiceError
from matebox.git import Git
from matebox.policy.confinement import Mount
from matebox.process import Environ

if TYPE_CHECKING:
    import asyncio

    from matebox.sandbox.backend import Sandbox


class Workspace:
    def __init__(self, box_dir: Path, environ: Environ) -> None:
        self.repository = Git.owned(box_dir.absolute() / refs.REPOSITORY, environ)
        self._git_dir = self.repository.directory
        self._environ = environ
        self.is_new = False
        """Whether `populate` found the workspace empty."""
        self._borrows = True
        self._editables: list[dict[str, object]] = []

    def mounts(self, lend_from: Path | None, folders: Sequence[str]) -> tuple[Mount, ...]:
        """The project's objects, and the dependency folders of the checkout at `lend_from`."""
        (self._git_dir / "lfs/objects").mkdir(parents=True, exist_ok=True)
        objects = [store / part for store in self._stores() for part in ("objects", "lfs/objects")]
        mounts = [Mount(str(path), str(path)) for path in objects if path.is_dir()]
        if lend_from and folders:
            known = manifest.load(self._git_dir, Manifest)
            lent = dependency_folders(lend_from, folders, self.repository, known, self._environ)
            self.disown(lent, {})
            self._editables = list(current_editables(lend_from, lent))
            mounts += [Mount(str(lend_from / path), str(lend_from / path), "cow") for path in lent]
        return tuple(mounts)

    async def populate(
        self,
        sandbox: Sandbox,
        *,
        borrow: bool,
        at: str | None = None,
        origin: str | None = None,
        config: Sequence[tuple[str, str]] = (),
    ) -> None:
        """Gives an empty workspace the last checkpoint, or the commit `at`. One that holds files keeps them.

        `config` is further git settings for a clone that has an `origin`.
        """
        self._borrows = borrow
        repositories = manifest.load(self._git_dir, State).repositories
        if at:
            at = self.repository.text("rev-parse", "--verify", "--end-of-options", f"{at}^{{commit}}")
            repositories = repositories_at(self.repository, Repository("", at, at, repositories[0].branch))
        request = self._request(sandbox, repositories) | {
            "tags": load_tags(self._git_dir),
            "editables": self._editables,
            "at": at,
            "origin": origin,
            "remote_branches": self._remote_branches() if origin else {},
            "config": dict(config),
        }
        if not borrow:
            await self._deliver(sandbox, request, repositories)
        program = await launch(sandbox, "workspace")
        async with dialogue(program, request, goal="check out the project in the box") as talk:
            files = await talk.receive()
        self.is_new = files is not None
        if borrow and isinstance(files, int) and files >= shared.MIN_FILES and not shared.chosen(self._git_dir.parent):
            shared.make_in_background(self.repository, self._environ)

    @property
    def lacks_history(self) -> bool:
        return late_history.is_owed(self._git_dir)

    async def hold_git(self, sandbox: Sandbox) -> str:
        """Until `complete_history`. Returns a folder whose `git` lets through what an agent asks as it starts."""
        held: dict[str, object] = {"held": late_history.waiting_repositories(self._git_dir)}
        async with self.talk(sandbox, "workspace_hold", held, goal="make git wait for the history") as talk:
            return str(await talk.receive())

    async def complete_history(self, sandbox: Sandbox, fetch: Callable[[], object] | None) -> None:
        """For a sandbox that `populate` has seen. `fetch` brings a publishing box's mirror up to date."""
        import asyncio

        async with self._history_arriving:
            is_whole = await asyncio.to_thread(late_history.store_the_rest, self.repository, self._environ, fetch)
            repositories = manifest.load(self._git_dir, State).repositories
            request = self._request(sandbox, repositories) | {"late": True, "tags": load_tags(self._git_dir)}
            request["held"] = late_history.waiting_repositories(self._git_dir)
            if not self._borrows:
                await self._deliver(sandbox, request, repositories)
            async with dialogue(await launch(sandbox, "workspace_hold"), request, goal="give the box its history"):
                pass
            if is_whole:
                late_history.settle(self._git_dir)

    async def wait_for_history(self) -> None:
        async with self._history_arriving:
            pass

    async def checkpoint(self, sandbox: Sandbox) -> Checkpoint:
        """Saves the work in a sandbox that `populate` has seen. Raises ServiceError if nothing could be saved."""
        async with self._one_at_a_time:
            return await self._try_each_way(sandbox)

    def disown(self, folders: Sequence[str], files: Mapping[str, str]) -> None:
        """Keeps these out of every checkpoint: the folders for good, and the files while they have these digests."""
        known = manifest.load(self._git_dir, Manifest)
        lent, generated = sorted({*known.lent, *folders}), {**known.generated, **files}
        if (lent, generated) != (known.lent, known.generated):
            manifest.save(self._git_dir, msgspec.structs.replace(known, lent=lent, generated=generated))

    def flat_commit(self, at: str | None) -> str:
        """The files that `populate` gives for `at`, with those of submodules where a checkpoint has them."""
        last = manifest.load(self._git_dir, State)
        commit = self.repository.resolve(at) if at else None
        return commit if commit and commit != last.repositories[0].result else last.flat

    def is_start(self, flat: str) -> bool:
        return flat == manifest.load(self._git_dir, Manifest).start.flat

    def remote_start(self) -> str | None:
        """The start commit, unless the box started from the user's checkout."""
        known = manifest.load(self._git_dir, Manifest)
        return known.start.flat if known.from_remote else None

    @contextlib.asynccontextmanager
    async def talk(
        self, sandbox: Sandbox, module: str, details: dict[str, object], *, goal: str
    ) -> AsyncIterator[Dialogue]:
        """Runs another guest program that works on the workspace."""
        request = self._request(sandbox, manifest.load(self._git_dir, State).repositories) | details
        async with dialogue(await launch(sandbox, module), request, goal=goal) as talk:
            yield talk

    @cached_property
    def _one_at_a_time(self) -> asyncio.Lock:
        import asyncio

        return asyncio.Lock()

    @cached_property
    def _history_arriving(self) -> asyncio.Lock:
        import asyncio

        return asyncio.Lock()

    async def _try_each_way(self, sandbox: Sandbox) -> Checkpoint:
        """Each attempt relies on less of what the agent could have killed or broken."""
        for afresh in (False, True):
            with contextlib.suppress(ServiceError):
                return await self._checkpoint(sandbox, afresh=afresh)
        return await self._checkpoint(sandbox, afresh=True, files_only=True)

    async def _checkpoint(self, sandbox: Sandbox, *, afresh: bool, files_only: bool = False) -> Checkpoint:
        last, start = manifest.load(self._git_dir, State), manifest.load(self._git_dir, Manifest).start
        request = self._request(sandbox, last.repositories) | {
            "afresh": afresh,
            "files_only": files_only,
            "fingerprint": last.fingerprint,
            "max_file_bytes": checkpoint.MAX_FILE_BYTES,
        }
        if afresh and not self._borrows:
            await self._deliver(sandbox, request, last.repositories)
        known = last.commits() | start.commits()
        async with dialogue(await launch(sandbox, "checkpoint"), request, goal="save the box's work") as talk:
            state = await checkpoint.receive_objects(talk, self.repository, self._stores(), known)
            saved = state and await checkpoint.adopt(self.repository, state, last, start, self._stores())
        return saved or Checkpoint(False, last.missing)

    async def _deliver(self, sandbox: Sandbox, request: dict[str, object], repositories: list[Repository]) -> None:
        program = await launch(sandbox, "workspace_receive")
        async with dialogue(program, request, goal="copy the project into the box") as talk:
            await deliver(talk, self.repository, self._stores(), repositories)

    def _request(self, sandbox: Sandbox, repositories: list[Repository]) -> dict[str, object]:
        return {
            "manifest": manifest.load(self._git_dir, Manifest),
            "repositories": repositories,
            "workspace": sandbox.workspace,
            "home": sandbox.home,
            "stores": [str(store) for store in self._stores()] if self._borrows else [],
            "afresh": False,
            "late": False,
        }

    def _stores(self) -> list[Path]:
        return list(dict.fromkeys([self._git_dir, *borrowed_by(self._git_dir)]))

    def _remote_branches(self) -> dict[str, str]:
        listed = self.repository.text("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in listed.split("\n") if line)
