import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from matebox.errors import MateboxError, ServiceError, UsageError
from matebox.gateway.git.destination import Destination
from matebox.gateway.git.mirror import DEPTHS, Mirror, idle_mirrors
from matebox.gateway.git.remote import Remote, Timeouts
from support.git_servers import free_port, sshd
from support.publishing import BRANCH

MAIN = "refs/heads/main"


@pytest.fixture
def checkout(scratch, forge):
    scratch.git(scratch.root, "clone", "-q", forge.path, "checkout")
    return scratch.root / "checkout"


def mirror_of(scratch, remote):
    return Mirror(scratch.root / "mirrors", remote, scratch.environ)


def test_an_ssh_remote_works_with_settings_that_apply_only_in_the_checkout(scratch, forge, checkout, open_box):
    with sshd(scratch.root / "sshd") as (host, command):
        (scratch.home / "work").write_text(f'[core]\nsshCommand = {command}\n[url "{host}:"]\ninsteadOf = work:\n')
        scratch.git(checkout, "config", "--global", f"includeIf.gitdir:{checkout}/.path", "~/work")
        scratch.git(checkout, "remote", "set-url", "origin", f"work:{forge.path}")
        remote = Remote.of_checkout(checkout, scratch.environ)
        assert remote.default_branch() == "main"
        box = open_box(remote)
        commit = box.commit({"a": "1"})
        box.push()
        assert forge.tip() == commit

        (scratch.root / "sshd/known_hosts").unlink()
        with pytest.raises(UsageError, match="Host key verification failed"):
            remote.check_push()


def test_settings_that_would_push_more_are_left_behind_and_the_push_url_is_kept(scratch, forge, checkout, open_box):
    other = scratch.root / "other.git"
    scratch.git(scratch.root, "clone", "-q", "--bare", forge.path, other)
    for key, value in {
        "remote.origin.mirror": "true",
        "push.followTags": "true",
        "remote.origin.pushurl": other,
    }.items():
        scratch.git(checkout, "config", key, value)
    remote = Remote.of_checkout(checkout, scratch.environ)
    remote.check_push()
    box = open_box(remote)
    box.commit({"a": "1"})
    box.push()
    assert scratch.git(other, "for-each-ref", "--format=%(refname)").split() == ["refs/heads/feature", MAIN]


def test_the_mirror_is_seeded_with_nothing_that_the_user_has_not_pushed(scratch, forge, checkout):
    pushed = forge.tip("main")
    unpushed = scratch.commit(checkout, {"private.txt": "notes"})
    blob = scratch.git(checkout, "rev-parse", "HEAD:private.txt")
    newest = forge.commit("main", {"b": "1"})
    mirror = mirror_of(scratch, Remote.of_checkout(checkout, scratch.environ))

    assert mirror.fetch([MAIN, "refs/heads/missing"]) == [newest, None]
    assert mirror.git.resolve("refs/seed") == pushed
    objects = mirror.git.text("cat-file", "--batch-all-objects", "--batch-check")
    assert unpushed not in objects
    assert blob not in objects


@pytest.mark.parametrize("newer", [0, 2])
def test_a_shallow_checkout_starts_a_mirror_and_the_next_fetch_makes_it_whole(scratch, forge, newer):
    first = forge.tip("main")
    for number in range(DEPTHS[0]):
        forge.commit("main", {"b": str(number)})
    scratch.git(scratch.root, "clone", "-q", "--depth=1", forge.path.as_uri(), "cut")
    for number in range(newer):
        forge.commit("main", {"c": str(number)})
    mirror = mirror_of(scratch, Remote.of_checkout(scratch.root / "cut", scratch.environ))

    assert mirror.fetch_latest([MAIN]) == [forge.tip("main")]
    assert mirror.gave_only_latest
    assert not mirror.git.resolve(f"{first}^{{commit}}")
    assert mirror.fetch([MAIN]) == [forge.tip("main")]
    assert first in mirror.git.text("rev-list", "--objects", forge.tip("main"))


def test_the_mirror_serves_several_boxes_at_once_and_survives_a_killed_fetch(scratch, forge):
    def fetch(_=None):
        return mirror_of(scratch, Remote(str(forge.path), scratch.environ)).fetch([MAIN])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fetch, range(4))) == [[forge.tip("main")]] * 4
    (mirror,) = (scratch.root / "mirrors").glob("*/")
    next(mirror.glob("refs/fetched/*/tip")).with_suffix(".lock").touch()
    newest = forge.commit("main", {"b": "1"})
    assert fetch() == [newest]


def test_a_mirror_is_not_offered_for_removal_while_a_box_is_starting_from_it(scratch, forge):
    mirrors = scratch.root / "mirrors"
    mirror = Mirror(mirrors, Remote(str(forge.path), scratch.environ), scratch.environ)
    mirror.fetch(["refs/heads/main"])
    assert list(idle_mirrors(mirrors)) == []

    path = mirror.path
    del mirror
    assert list(idle_mirrors(mirrors)) == [path]


def test_a_missing_base_or_pull_request_or_remote_is_explained(scratch, forge):
    mirror = mirror_of(scratch, Remote(str(forge.path), scratch.environ))
    with pytest.raises(UsageError, match="has no branch develop"):
        Destination(mirror, BRANCH, "develop", "main").fetch()
    with pytest.raises(UsageError, match="has no pull request 9"):
        Destination(mirror, BRANCH, "main", "main", pull=9).fetch()
    with pytest.raises(UsageError, match="default or base branch"):
        Destination(mirror, "Trunk", "develop", "trunk")
    with pytest.raises(UsageError, match="no remote called upstream"):
        Remote.of_checkout(forge.clone, scratch.environ, name="upstream")


@pytest.mark.parametrize("login", ["user:made-up-password", "made-up-password", "user:made-up-password@too"])
def test_credentials_in_a_url_are_never_shown(scratch, login):
    address = f"127.0.0.1:{free_port()}/o/r.git"
    remote = Remote(f"http://{login}@{address}", scratch.environ)
    with pytest.raises(MateboxError) as caught:
        remote.default_branch()
    assert remote.url == f"http://{address}"
    assert "made-up" not in caught.value.message


def test_a_remote_that_never_answers_is_given_up_on(scratch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/r.git"
        with pytest.raises(ServiceError, match=r"no answer in 0\.2 s"):
            Remote(url, scratch.environ, timeouts=Timeouts(question=0.2)).default_branch()
