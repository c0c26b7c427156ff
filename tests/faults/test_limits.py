"""The limits in docs/limits.md that no part's own tests reach."""

import asyncio
import gzip
import json
import socket
from unittest import mock

import aiohttp
import pytest

from matebox.box.workspace.dialogue import GuestError
from matebox.box.workspace.report import MAX_COMMITS, parse_report
from matebox.config.paths import Paths
from matebox.errors import ServiceError
from matebox.forge.queries import Page, PageInfo
from matebox.forge.snapshot import every
from matebox.gateway import model_provider
from matebox.gateway.forge_route import ForgeRoute
from matebox.gateway.git.addresses import ORIGIN_PATH
from matebox.gateway.server import MAX_HEADER_BYTES, MAX_HEADERS, GatewayServer
from matebox.git import Git
from matebox.policy.addresses import FORGE_PATH
from matebox.policy.calls import Reply
from matebox.policy.fetch_posts import MAX_POST, checked_body
from matebox.policy.hosts import Target
from matebox.policy.markup import MAX_LENGTH, visible
from matebox.policy.security import results_file
from matebox.workflows.security.change import MAX_DIFF_CHARACTERS, Change
from support.finished_box import FinishedBox
from support.publishing import Box, Forge
from support.starting import command_after, hurried

MIB = 1 << 20


def message(*chunks, **fields):
    """A request or a reply whose body arrives in these pieces."""

    async def pieces():
        for chunk in chunks:
            yield chunk

    return mock.Mock(content=mock.Mock(iter_any=pieces, read=mock.AsyncMock(side_effect=[*chunks, b""])), **fields)


async def test_a_models_reply_or_one_line_of_its_stream_cannot_grow_without_end():
    reply = message(*[bytes(MIB)] * 17)

    with pytest.raises(aiohttp.ClientPayloadError, match="over 16 MB"):
        await model_provider.whole_body(reply)
    with pytest.raises(aiohttp.ClientPayloadError, match="over 16 MB"):
        await anext(model_provider.whole_lines(reply))


async def test_commands_cannot_pile_up_at_the_forge_route():
    over = asyncio.Event()

    async def call(argv, stdin):
        await over.wait()
        return Reply()

    route = ForgeRoute(call)
    waiting = asyncio.gather(*(route.handle(message(b'{"argv":[]}', method="POST")) for _ in range(40)))
    asyncio.get_running_loop().call_soon(over.set)

    assert [answer.status for answer in await waiting] == [200] * 32 + [429] * 8


@pytest.fixture
async def gateway_address():
    gateway = GatewayServer({})
    async with await asyncio.get_running_loop().create_server(gateway.connection, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()
        await gateway.close()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (b"a: b\r\n", b"403"),
        (b"a: b\r\n" * (MAX_HEADERS + 1), b"400"),
        (b"a: %b\r\n" % (b"b" * 2 * MAX_HEADER_BYTES), b"400"),
    ],
    ids=["usual", "many", "long"],
)
async def test_a_head_past_the_limit_is_refused_and_not_logged(gateway_address, capfd, headers, status):
    reader, writer = await asyncio.open_connection(*gateway_address)
    writer.write(b"GET %b HTTP/1.0\r\n%b\r\n" % (FORGE_PATH.encode(), headers))

    assert (await reader.read()).split()[1] == status
    assert capfd.readouterr().err == ""
    writer.close()


async def test_connections_to_the_gateway_past_the_limit_are_turned_away(gateway_address, monkeypatch):
    monkeypatch.setattr("matebox.gateway.server.MAX_CONNECTIONS", 3)
    held = []
    for _ in range(3):
        reader, writer = await asyncio.open_connection(*gateway_address)
        writer.write(b"GET / HTTP/1.1\r\nHost: box\r\n\r\n")
        assert b"403" in await reader.readline()
        held.append(writer)

    reader, writer = await asyncio.open_connection(*gateway_address)

    assert await asyncio.wait_for(reader.read(), 20) == b""
    for each in (*held, writer):
        each.close()


def test_a_fetch_request_past_the_limit_is_refused(scratch):
    with Box(scratch, Forge(scratch).path) as box, socket.socket() as connection:
        connection.connect(("127.0.0.1", int(box.url.rpartition(":")[2])))
        head = f"POST {ORIGIN_PATH}/git-upload-pack HTTP/1.0\r\nContent-Length: {11 * MIB}\r\n\r\n"
        connection.sendall(head.encode() + bytes(11 * MIB))

        assert b"over 10 MiB" in connection.makefile("rb").read()


def test_a_small_compressed_request_that_stands_for_a_large_one_is_refused():
    body = gzip.compress(json.dumps({"padding": " " * 8 * MAX_POST}).encode())

    assert "larger than" in checked_body("audit", body, "gzip", Target("registry.example.test", 443)).reason


def test_a_comment_is_read_only_up_to_the_limit():
    assert visible("a" * MAX_LENGTH + "UNREAD") == "a" * MAX_LENGTH


def test_a_report_of_too_many_branches_is_refused():
    oid = "1" * 40
    side = {f"refs/heads/{number}": oid for number in range(MAX_COMMITS)}
    repository = {"path": "", "head": oid, "branch": "main", "result": oid, "side": side}

    with pytest.raises(GuestError, match="more than 20000"):
        parse_report({"repositories": [repository], "flat": oid, "missing": [], "fingerprint": ""}, id_length=40)


def test_another_scanners_results_past_the_limit_fail_the_gate():
    with pytest.raises(ServiceError, match="64 MiB"):
        results_file.read_results(bytes(results_file.MAX_BYTES + 1), "results.sarif", lambda path, line: True)


def test_a_detached_commands_output_is_logged_only_up_to_the_limit(user):
    hurried(
        user, f"workflows.command.MAX_LOGGED_BYTES = {MIB}", "exec", "--detach", "--", "sh", "-c", "yes | head -c 9M"
    )
    user("wait")

    log = user.log()
    assert 0 < sum(len(event["text"]) for event in log if event["type"] == "command_output") <= MIB
    assert any("were kept" in event.get("text", "") for event in log)


def test_setups_output_is_logged_and_its_result_cached_only_up_to_their_limits(user):
    setup = "yes | head -c 9M; mkdir deps; head -c 2M /dev/urandom > deps/large"
    user.scratch.commit(user.project, {".matebox.toml": f'setup = "{setup}"', ".gitignore": "deps/"})
    limits = f"from matebox.box import script, setup; script.MAX_LOGGED_BYTES = setup.run.MAX_RESULT_BYTES = {MIB}"

    ran = command_after(user, f"import matebox.box.setup.run; {limits}", "exec", "--", "cp", "-r", "deps", "work")

    assert ran.returncode == 0, ran.stderr[-2000:]
    log = user.log()
    assert MIB <= sum(len(event["text"]) for event in log if event["type"] == "command_output") < 2 * MIB
    warnings = [event["text"] for event in log if event.get("level") == "warning"]
    assert ["are kept" in warnings[0], "over the limit" in warnings[1]] == [True, True], warnings
    assert list((Paths(user.environ).cache / "setup").iterdir()) == []


@pytest.mark.parametrize(("commits", "kept"), [(2, 2), (3, 0)])
def test_past_the_limit_of_replayed_commits_the_files_arrive_without_them(scratch, monkeypatch, commits, kept):
    monkeypatch.setattr("matebox.box.results.commits.MAX_REPLAYED", 2)
    project = scratch.repository()
    box = FinishedBox(scratch, project)
    scratch.commit(project, {"mine": "later\n"})
    for number in range(commits):
        box.commit({"count": f"{number + 1}\n"})

    applied = box.apply()

    assert (len(applied.commits), (project / "count").read_text()) == (kept, f"{commits}\n")
    assert applied.commits_not_kept == (None if kept else "there are more than 2 of them")


async def test_a_discussion_that_never_ends_is_an_error():
    page = Page(["comment"], PageInfo(has_next_page=True, end_cursor="next"))
    more = mock.AsyncMock(return_value=page)

    with pytest.raises(ServiceError, match="more than 200 pages"):
        await every(page, more)
    assert more.await_count <= 200


@pytest.mark.parametrize("first", [b"text", b"\0"], ids=["text", "binary"])
def test_a_diff_past_the_limit_fails_the_gate_and_is_not_read_whole(scratch, monkeypatch, first):
    project = scratch.repository()
    scratch.commit(project, {"vendor/large.js": first + b"a" * MAX_DIFF_CHARACTERS})
    git = Git.owned(project / ".git", scratch.environ)

    assert Change(git, "HEAD~", "HEAD", ["vendor"]).files == {}
    with pytest.raises(ServiceError, match="larger than 16 MiB"):
        Change(git, "HEAD~", "HEAD", [])
    monkeypatch.setattr("matebox.workflows.security.change.MAX_READ_BYTES", MIB)
    with pytest.raises(ServiceError, match="whole diff is larger than 1 MiB"):
        Change(git, "HEAD~", "HEAD", [])
