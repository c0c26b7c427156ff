"""A new mirror gives a remote's latest commits at once, and its whole history later."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from matebox.box.workspace import prepare_commit
from matebox.gateway.git.destination import Destination
from matebox.gateway.git.mirror import DEPTHS, Mirror
from matebox.gateway.git.publisher import Publisher
from matebox.gateway.git.record import Record
from matebox.gateway.git.remote import Remote
from support.long_history import COMMITS
from support.user import eventually

MAIN, OLD = "refs/heads/main", "refs/heads/old"


@pytest.fixture
def remote(long):
    long.git("branch", "old", long.git("commit-tree", "-m", "Old", "-p", "HEAD~1000", "HEAD~1000^{tree}"))
    long.git("clone", "--bare", ".", path := long.scratch.root / "remote.git")
    long.git("remote", "add", "origin", path)
    long.git("fetch", "origin")
    return path


def mirror_of(user, remote, *, seeded=False, **env):
    environ = user.environ | env
    return Mirror(
        user.state / "mirrors", Remote(str(remote), environ, checkout=user.project if seeded else None), environ
    )


def stored(mirror, kind):
    return mirror.git.text("cat-file", "--batch-all-objects", "--batch-check=%(objecttype)").split().count(kind)


@pytest.mark.parametrize("seeded", [True, False])
def test_a_branch_from_long_ago_comes_without_its_history_which_follows_with_the_tags(long, remote, seeded):
    mirror, tips = mirror_of(long, remote, seeded=seeded), long.git("rev-parse", MAIN, OLD).split()
    assert mirror.fetch_latest([MAIN, OLD, "refs/heads/none"]) == [*tips, None]
    assert (mirror.gave_only_latest, stored(mirror, "commit")) == (True, 2 * DEPTHS[0])
    assert mirror.fetch([MAIN, OLD]) == tips
    assert mirror.git.text("rev-list", "--count", "--all") == str(COMMITS + 1)
    assert mirror.git.text("tag") == "v1"
    mirror.git.run("fsck", "--connectivity-only")

    later = mirror_of(long, remote)
    assert (later.fetch_latest([OLD]), later.gave_only_latest) == (tips[1:], False)


@pytest.mark.parametrize("seeded", [True, False])
def test_no_file_is_downloaded_twice(long, remote, seeded):
    (long.project / "large").write_bytes(os.urandom(size := 3_000_000))
    long.scratch.commit(long.project, {})
    long.git("push", "origin", "main")
    for number in range(DEPTHS[0] + 5):
        long.git("commit", "--allow-empty", "-m", f"Later {number}")
    long.git("push", remote, "main")  # By its path, so that the checkout does not note it.
    mirror = mirror_of(long, remote, seeded=seeded)
    mirror.fetch_latest([MAIN])
    if seeded:
        (long.project / ".git/objects").rename(long.scratch.root / "lost")
        (long.project / ".git/objects").mkdir()
    [tip] = mirror.fetch([MAIN])
    assert mirror.git.text("rev-list", "--count", tip) == str(COMMITS + DEPTHS[0] + 6)
    assert sum(path.stat().st_size for path in (mirror.path / "objects").rglob("*")) < 1.5 * size


def test_a_branch_that_does_not_exist_yet_is_no_error(long, remote):
    assert mirror_of(long, remote).fetch_latest(["refs/heads/none"]) == [None]


@pytest.mark.parametrize("seeded", [True, False])
def test_the_latest_commits_do_not_queue_behind_the_whole_history(long, remote, held, seeded):
    first = mirror_of(long, remote, seeded=seeded, **held.env)
    first.fetch_latest([MAIN])
    with ThreadPoolExecutor() as pool:
        whole = pool.submit(first.fetch, [MAIN])
        try:
            eventually(held.is_reached)
            second = mirror_of(long, remote, **held.env)
            [old] = pool.submit(second.fetch_latest, [OLD]).result(50)
        finally:
            held.release()
        whole.result()
    assert second.fetch([OLD]) == [old]
    second.git.run("fsck", "--connectivity-only")


def test_a_killed_fetch_blocks_no_later_one(long, remote):
    mirror = mirror_of(long, remote)
    tips = mirror.fetch_latest([MAIN])
    for leftover in ("latest/shallow.lock", "refs/seed.lock", "deepening/shallow.lock"):
        (mirror.path / leftover).parent.mkdir(exist_ok=True)
        (mirror.path / leftover).touch()
    assert mirror.fetch_latest([MAIN]) == mirror.fetch([MAIN]) == tips


def test_what_a_stopped_fetch_had_downloaded_is_not_kept_for_ever(long, remote):
    mirror = mirror_of(long, remote)
    mirror.fetch_latest([MAIN])
    for name in ("tmp_pack_old", "tmp_pack_arriving"):
        (mirror.path / "objects/pack" / name).touch()
    os.utime(mirror.path / "objects/pack/tmp_pack_old", (0, 0))
    mirror.fetch([MAIN])
    assert [path.name for path in mirror.path.glob("objects/pack/tmp_*")] == ["tmp_pack_arriving"]


def test_a_server_that_knows_no_depth_sends_everything(long, remote):
    long.scratch.git(remote, "update-server-info")
    handler = partial(SimpleHTTPRequestHandler, directory=remote)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, ThreadPoolExecutor() as pool:
        pool.submit(server.serve_forever, 0.01)
        try:
            mirror = mirror_of(long, f"http://127.0.0.1:{server.server_port}/")
            [tip] = mirror.fetch_latest([MAIN])
        finally:
            server.shutdown()
    assert (mirror.gave_only_latest, mirror.git.text("rev-list", "--count", tip)) == (False, str(COMMITS))


async def test_a_push_is_judged_only_with_the_whole_history(long, remote):
    destination = Destination(mirror_of(long, remote), "old", "main", "main")
    tips = destination.fetch_latest()
    prepare_commit(destination.mirror.path, tips.start, long.state / "box", "old", long.environ, lacks_history=True)
    publisher = Publisher(long.state / "box/repo.git", destination, long.environ, [].append)
    Record(publisher.git, destination).set_tips(tips)
    commit = publisher.git.text("commit-tree", "-m", "More", "-p", tips.start, f"{tips.start}^{{tree}}")

    assert not (await publisher.publish(commit, refresh=False)).refusal
    assert publisher.git.can_compare(commit, tips.base)
