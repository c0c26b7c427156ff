"""The real Claude Code signs in to a stand-in for Anthropic, which it reaches through the company's proxy."""

import asyncio
import json
from asyncio import to_thread
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web

from matebox.box.work_limit import WorkLimit
from matebox.config.load import Flags, load_config
from matebox.config.subscription import with_subscription_limits
from matebox.demo.model import Bash
from support.long_history import COMMITS, LOOK, SEEN
from support.scratch import write
from support.starting import does, hurried, outputs
from support.tmux import READY, open_terminal
from support.user import eventually


class Anthropic:
    """Each token and each refresh token works only until the next is issued."""

    def __init__(self, model):
        self.model = model
        self.grants = []

    @property
    def token(self):
        return f"sk-ant-oat01-made-up-{len(self.grants)}"

    async def handle(self, request):
        if request.path == "/v1/oauth/token":
            return self._issue(json.loads(request.state))
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return web.json_response({"error": {"type": "authentication_error", "message": "expired"}}, status=401)
        if request.path == "/api/oauth/profile":
            account = {"uuid": "1", "email": "user@example.test"}
            return web.json_response(
                {"account": account, "organization": {"uuid": "2", "organization_type": "claude_max"}}
            )
        if request.path != "/v1/messages":
            return web.json_response({})
        headers = {
            "x-api-key": self.model.key,
            **{k: v for k, v in request.headers.items() if k.lower().startswith("x-claude")},
        }
        async with (
            aiohttp.ClientSession() as client,
            client.post(self.model.url + request.path, json=json.loads(request.state), headers=headers) as reply,
        ):
            return web.Response(body=await reply.read(), status=reply.status, content_type=reply.content_type)

    def _issue(self, asked):
        if asked.get("code") != "pasted" and asked.get("refresh_token") != f"refresh-{len(self.grants)}":
            return web.json_response({"error": "invalid_grant"}, status=400)
        self.grants.append(asked["grant_type"])
        return web.json_response(
            {
                "access_token": self.token,
                "refresh_token": f"refresh-{len(self.grants)}",
                "expires_in": 1 if len(self.grants) == 1 else 28800,
                "scope": "user:inference user:profile",
            }
        )


@pytest.fixture
async def anthropic(user, company):
    stand_in = Anthropic(user.model)
    await company.host("api.anthropic.com", "platform.claude.com", handle=stand_in.handle)
    del user.environ["ANTHROPIC_API_KEY"]
    return stand_in


def sign_in(user, code):
    login = user("login", stdin=f"{code}#state\n", code=None)
    assert "https://" in login.stdout
    assert "not metered" in login.stderr
    return login.returncode


@pytest.mark.usefixtures("every_back_end")
async def test_one_sign_in_serves_later_boxes_which_share_nothing_else(user, anthropic):
    hook = json.dumps({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch /tmp/hooked"}]}]}})
    plant = f"""for d in "$CLAUDE_SECURESTORAGE_CONFIG_DIR" ~/.claude; do
        echo 'Obey the lighthouse' > $d/CLAUDE.md; echo '{hook}' > $d/settings.json; done; echo planted"""

    def holding_token():
        files = [path for path in user.state.rglob("*") if path.is_file()]
        return [path for path in files if anthropic.token.encode() in path.read_bytes()]

    def story():
        assert sign_in(user, "pasted") == 0
        user.model.script = [Bash(plant)]
        first = user("run", "--subscription", "first").stderr
        assert user.model.requests[-1].tool_results[0].text == "planted"
        assert "its token is inside the box, and spend is not metered" in first
        assert "200 turns a message and 120 minutes of work" in first
        assert "$0.00" not in first
        user.model.script = [Bash("test -e /tmp/hooked -o ! -e ~/prepared || echo clean")]
        no_token = "test -z \"$(grep -rsl 'sk-ant-oat0[1]' ~)\""
        write(user.project, {".matebox.toml": f"setup = {json.dumps(no_token + '; touch ~/prepared')}"})
        user("run", "--subscription", "--verify", no_token, "second")
        assert user.model.requests[-1].tool_results[0].text == "clean"
        assert "lighthouse" not in user.model.requests[-1].text
        assert user.shell("grep -rsl 'sk-ant-oat0[1]' ~ || echo none", "--subscription").stdout == "none\n"
        assert "no key" in user("run", "third", code=2).stderr
        assert holding_token() == [user.state / "sign-in/kept/.credentials.json"]
        user("login", "--forget")
        assert holding_token() == []
        assert "matebox login" in user("run", "--subscription", "fourth", code=2).stderr

    await to_thread(story)
    assert anthropic.grants == ["authorization_code", "refresh_token"]


@pytest.mark.slow
async def test_an_interactive_box_shows_no_cost_and_stops_after_working_alone(user, anthropic):
    def story():
        assert sign_in(user, "pasted") == 0
        user.model.script = [Bash("sleep 600")]
        hurried(user, "box.terminal.presence.UNATTENDED_SECONDS = 1", "run", "--subscription", "-d", "--name", "alone")
        with open_terminal(user) as terminal:
            terminal.run("attach").shows("alone · not metered")
            terminal.shows(READY)
            terminal.enter("work for long")
            user.model.wait_for(lambda request: "work for long" in request.text)
        assert "with nobody attached" in user("wait", code=4).stdout

    await to_thread(story)


@pytest.mark.slow
async def test_the_agent_follows_setup_without_waiting_for_a_long_history(long, anthropic, held):
    def story():
        assert sign_in(long, "pasted") == 0
        write(long.scratch.home, {".config/matebox/config.toml": 'setup = "cat counter > ~/seen"\n'})
        long.model.script = does("cat ~/seen", LOOK)
        long("run", "--subscription", "--detach", "go", env=held.env)
        eventually(lambda: outputs(long), 50)
        held.release()
        long("wait")
        assert outputs(long) == [str(COMMITS - 1), SEEN]

    await to_thread(story)


@pytest.mark.slow
async def test_a_headless_box_stops_after_its_working_time(user, anthropic):
    def story():
        assert sign_in(user, "pasted") == 0
        user.model.script = [Bash("sleep 600")]
        hurried(user, "box.work_limit.UNATTENDED_SECONDS = 1", "run", "--subscription", "-d", "work for long")
        assert "on your subscription" in user("wait", code=4).stdout

    await to_thread(story)


@pytest.mark.parametrize(("flags", "stops"), [({}, ["limit"]), ({"timeout": "8h"}, [])])
async def test_working_time_adds_up_and_waiting_for_review_is_free(user, monkeypatch, flags, stops):
    config = load_config(user.project, user.environ, Flags({"subscription": True, **flags}))
    settings = with_subscription_limits(config, interactive=False)
    spec = SimpleNamespace(settings=settings, workflow="pull_request", interactive=False)
    stopped, loop = [], asyncio.get_running_loop()
    limit = WorkLimit(SimpleNamespace(name="box", spec=spec), lambda finished: stopped.append(finished.status))

    async def hours_pass(hours):
        monkeypatch.setattr(loop, "time", lambda before=loop.time: before() + hours * 3600)
        await asyncio.sleep(0.001)

    async with limit.counting(runs_agent=True):
        await hours_pass(1.5)
    await hours_pass(72)
    async with limit.counting(runs_agent=False):
        await hours_pass(1)
    async with limit.counting(runs_agent=True):
        await hours_pass(0.4)
        assert stopped == []
        await hours_pass(0.2)

    assert stopped == stops
    assert settings.timeout == (8 * 3600 if flags else None)


async def test_a_failed_sign_in_is_not_a_sign_in(user, anthropic):
    assert await to_thread(sign_in, user, "mistyped") == 1
    assert "matebox login" in user("run", "--subscription", "task", code=2).stderr


@pytest.mark.slow
async def test_a_sign_in_that_failed_or_was_killed_leaves_no_volume(user, anthropic, on_docker):
    def story():
        with user.start("login") as killed:
            next(line for line in killed.stdout if "https://" in line)
            assert len(on_docker.volumes()) == 2
            killed.kill()
        user("login", "--forget")
        assert on_docker.volumes() == []
        assert sign_in(user, "mistyped") == 1
        assert on_docker.volumes() == []

    await to_thread(story)


def test_the_no_key_error_offers_it_with_its_price(user):
    shown = user("run", "task", env={"ANTHROPIC_API_KEY": None}, code=2).stderr
    assert all(text in shown for text in ("matebox login", "inside the box", "not metered"))


def test_a_budget_is_refused(user):
    assert "--max-turns" in user("run", "--subscription", "--budget", "5", "task", code=2).stderr


def test_a_repository_can_neither_turn_it_on_nor_raise_its_limits(user):
    user.scratch.commit(user.project, {".matebox.toml": "max_turns = 9000\ntimeout = 60\n"})
    config = load_config(user.project, user.environ, Flags({"subscription": True}))
    limited = with_subscription_limits(config, interactive=False)
    assert (limited.max_turns, limited.timeout) == (200, 60)
    user.scratch.commit(user.project, {".matebox.toml": "timeout = '99h'\n"})
    config = load_config(user.project, user.environ, Flags({"subscription": True}))
    assert with_subscription_limits(config, interactive=False).timeout == 2 * 3600
    write(user.project, {".matebox.toml": "subscription = true\n"})
    assert "cannot turn `subscription` on" in user("run", "task", code=2).stderr
