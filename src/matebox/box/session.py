"""One running sandbox of a box, with its workspace and its gateway."""

from __future__ import annotations

import asyncio
import importlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from matebox.agent.command import gateway_variables
from matebox.box.checkpoints import Checkpoints
from matebox.box.history import late_history
from matebox.box.home import bring_claude_home
from matebox.box.ledger import BoxLedger
from matebox.box.package_caches import PackageCaches
from matebox.box.sandboxes import MAIN, sandbox_spec, user_mounts, workspace_mounts
from matebox.box.state import Box
from matebox.box.subscription import SUBSCRIPTION_VARIABLES, subscription_mounts, uses_subscription
from matebox.box.workspace import Workspace
from matebox.config.model_access import model_access
from matebox.config.outbound import Outbound
from matebox.gateway.no_model import NoModel
from matebox.gateway.server import GatewayServer, Route
from matebox.guest import GATEWAY_PORT
from matebox.policy.addresses import MODEL_PREFIX
from matebox.policy.confinement import Mount
from matebox.policy.events import Event, ModelRefused
from matebox.process import Environ
from matebox.sandbox.backend import Sandbox, load_backend

if TYPE_CHECKING:
    from matebox.gateway.model import ModelRoute


class SessionPlan(Struct, frozen=True, kw_only=True):
    label: str = MAIN
    """Any other label names a scratch sandbox: it starts fresh, is never checkpointed and is removed afterwards."""
    at: str | None = None
    """A commit of the box's repository to check out, in place of the box's own work."""
    closed: bool = False
    """Nothing but the model is reachable, and none of the user's folders or variables is lent."""
    read_only_after: Callable[[Sandbox], Awaitable[None]] | None = None
    """Mounts the workspace read-only. An earlier sandbox fills it, and is handed to this for any last change."""
    runs_setup: bool = True
    runs_agent: bool = True
    """Without one, the sandbox gets no subscription's token."""
    routes: Mapping[str, Callable[[], Route]] = {}
    origin: str | None = None
    git_config: tuple[tuple[str, str], ...] = ()
    fetch: Callable[[], object] | None = None
    """Brings the box's mirror up to date. It blocks."""
    is_prelude: bool = False
    """Another sandbox follows at once, and waits for any history that is still on its way."""
    env: Environ = {}
    mounts: tuple[Mount, ...] = ()


class Session:
    def __init__(self, box: Box, environ: Environ, plan: SessionPlan, sandbox: Sandbox, workspace: Workspace) -> None:
        from matebox.box.network import Network  # loads while the sandbox starts

        self.box = box
        self.environ = environ
        self.plan = plan
        self.sandbox = sandbox
        self.workspace = workspace
        self.checkpoints = Checkpoints(box, workspace, sandbox, environ)
        main = plan.label == MAIN and plan.runs_agent
        self.network = Network(box, environ, sandbox, closed=plan.closed, main=main, agent=plan.runs_agent)
        self.gateway = GatewayServer({MODEL_PREFIX: lambda: self.model, **plan.routes})
        self.placeholder = f"matebox-placeholder-{os.urandom(12).hex()}"
        self.model_refusal: ModelRefused | None = None

    @cached_property
    def model(self) -> ModelRoute | NoModel:
        if uses_subscription(self.box):
            return NoModel()
        from matebox.gateway.model import ModelRoute
        from matebox.gateway.model_prices import load_prices

        settings = self.box.spec.settings
        return ModelRoute(
            model_access(self.environ),
            self.placeholder,
            BoxLedger(self.box),
            load_prices(settings.prices),
            Outbound(self.environ),
            self._on_model_event,
            web_search=settings.web_search and not self.plan.closed,
        )

    def _on_model_event(self, event: Event) -> None:
        if isinstance(event, ModelRefused):
            self.model_refusal = event
        self.box.emit(event)

    async def open_gateway(self) -> None:
        await (await self.sandbox.listen(GATEWAY_PORT)).serve(self.gateway.connection)

    async def close_gateway(self) -> None:
        await self.gateway.close()
        await self.network.close()
        if "model" in vars(self):
            await self.model.close()


@asynccontextmanager
async def open_session(box: Box, environ: Environ, plan: SessionPlan) -> AsyncIterator[Session]:
    signed_in = plan.runs_agent and uses_subscription(box)
    if signed_in and box.spec.settings.setup and plan.runs_setup and not plan.closed:
        # Install scripts are strangers' code, so they run in an earlier sandbox that has no token.
        async with open_session(box, environ, replace(plan, runs_agent=False, is_prelude=True)):
            plan = replace(plan, runs_setup=False)
    backend = load_backend(box.spec.settings.sandbox)
    workspace = Workspace(box.directory, environ)
    lends_caches = backend.LENDS_HOST_FOLDERS and box.spec.settings.caches and not plan.closed
    mounts = workspace_mounts(box, workspace, dependencies=not plan.closed)
    caches = PackageCaches(environ, box.project.root, lend=lends_caches, beside=mounts)
    mounts += caches.mounts
    mounts += subscription_mounts(box) if signed_in else ()
    spec = sandbox_spec(box, environ, plan.label, mounts + plan.mounts + (() if plan.closed else user_mounts(box)))
    async with AsyncExitStack() as stack:
        if plan.label != MAIN:
            if spec.directory.exists():
                await asyncio.to_thread(backend.remove, spec, environ)
            stack.push_async_callback(asyncio.to_thread, backend.remove, spec, environ)

        async def populate(sandbox: Sandbox) -> None:
            borrow = backend.LENDS_HOST_FOLDERS
            if not spec.read_only:
                await workspace.populate(sandbox, borrow=borrow, at=plan.at, origin=plan.origin, config=plan.git_config)

        if plan.read_only_after:
            async with backend.start(spec, environ) as sandbox:
                await populate(sandbox)
                await plan.read_only_after(sandbox)
            spec = replace(spec, read_only=True)
        sandbox = await stack.enter_async_context(backend.start(spec, environ))
        session = Session(box, environ, plan, sandbox, workspace)
        stack.push_async_callback(session.close_gateway)
        if sandbox.image_id and box.spec.workflow != "command":
            importlib.import_module("matebox.gateway.model")  # The engine takes longer to start a container.
        await asyncio.gather(
            populate(sandbox),
            session.open_gateway(),
            session.network.connect(caches),
            bring_claude_home(box, environ, sandbox, closed=plan.closed),
        )
        agents_git = await stack.enter_async_context(late_history(session))
        sandbox.env |= caches.variables
        sandbox.env |= {} if plan.closed else box.spec.settings.env
        sandbox.env |= SUBSCRIPTION_VARIABLES if signed_in else gateway_variables(session.placeholder)
        sandbox.env |= plan.env
        if box.spec.settings.setup and plan.runs_setup and not plan.closed:
            from matebox.box.setup.run import set_up

            await set_up(session, box.spec.settings.setup, spec.mounts)
        if agents_git:
            sandbox.env["PATH"] = f"{agents_git}:{sandbox.env['PATH']}"
        if plan.label == MAIN:
            await stack.enter_async_context(session.checkpoints.kept())
        yield session
