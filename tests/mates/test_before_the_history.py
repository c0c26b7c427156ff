"""A mate on a fresh runner decides, and begins, without the whole history."""

import pytest

from matebox.demo.model import Bash
from support.mates import FILES, RENAMED_FLAG, answer, commit_aged, fixing
from support.starting import outputs
from support.user import eventually

pytestmark = pytest.mark.slow
CUTS = [("--depth=1",), ("--filter=blob:none",), ("--depth=1", "--filter=blob:none")]


@pytest.fixture
def repo(long, long_hosted, github):
    commit_aged(long.scratch, long.project, FILES, 720)
    long.git("push", long_hosted.url_with(github.user("maintainer").token), "main")
    return long_hosted


def fresh_runner(user, repo, cut=CUTS[0]):
    """A new checkout, and no mirror."""
    user("gc", "--force")
    assert not list(user.state.glob("mirrors/*.git"))
    user.git("clone", *cut, repo.clone_url, clone := user.project.with_name(f"{user.project.name}+"))
    user.project = clone


def runs_early(user, held, *script):
    user.model.script = [Bash("cat README.md"), Bash("git describe --abbrev=0"), *script]
    user("mates", "run", "docs", "--detach", env=held.env)
    eventually(lambda: outputs(user), 50)
    held.release()
    user("wait")
    assert outputs(user)[1] == "v1"


@pytest.mark.parametrize("cut", CUTS)
def test_its_first_job_ever(long, repo, held, cut):
    repo.push("maintainer", "main", RENAMED_FLAG)
    fresh_runner(long, repo, cut)
    runs_early(long, held, *fixing())
    assert "--target" in repo.read(repo.pulls[0].head, "README.md")


def test_the_marker_of_an_earlier_tool_is_found_however_far_back(long, repo, held):
    marked = repo.push("maintainer", "main", {"docs/guide.md": "# Old\n"}, "docs: Tidy [claude-mate:docs]")
    for number in range(15):
        repo.push("maintainer", "main", {"docs/other.md": f"# {number}\n"})
    fresh_runner(long, repo)
    plan = long("mates", "plan", "docs", "--json", env=held.env).stdout
    assert marked in plan
    assert "docs/guide.md" not in plan


@pytest.mark.parametrize("is_declined", [False, True])
def test_with_an_earlier_pull_request(long, repo, held, is_declined):
    repo.push("maintainer", "main", RENAMED_FLAG)
    long.model.script = fixing()
    long("mates", "run", "docs")
    (pull,) = repo.pulls
    if is_declined:
        pull.close("maintainer")
    for number in range(15):
        repo.push("maintainer", "main", {"README.md": f"{FILES['README.md']}\nNight {number}.\n"})
    fresh_runner(long, repo)

    runs_early(long, held, *(fixing() if is_declined else [answer()]))

    assert repo.pulls == [pull]
    assert ("--target" in outputs(long)[0]) is not is_declined
