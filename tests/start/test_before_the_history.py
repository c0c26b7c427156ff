"""Every kind of publishing box begins before its remote's history has come."""

import pytest

from matebox.demo.model import Bash, Hang
from support.long_history import COMMITS, LOOK, SEEN, WHOLE_HISTORY, git_after
from support.starting import PUSH, commit, does, once, outputs
from support.user import eventually

pytestmark = pytest.mark.slow


def begins_early(user, held, *flags, **env):
    """What the agent sees of the history once it has come. Then it pushes."""
    user.model.script = does("cat counter && git status --short", LOOK, f"{commit()} && {PUSH}")
    user("start", "--once", "--query", "go", "--detach", *flags, env=held.env | env)
    eventually(lambda: outputs(user), 50)
    held.release()
    user("wait")
    return outputs(user)[1]


def notices(user):
    return " ".join(event["text"] for event in user.log() if event["type"] == "notice")


def test_with_no_checkout(long, long_hosted, held):
    (folder := long.scratch.root / "elsewhere").mkdir()
    long.project = folder
    assert begins_early(long, held, "--repo", long_hosted.clone_url, "--branch", "fix") == SEEN
    assert long_hosted.read("fix", "fix.py") == "FIXED = True\n"
    assert "may lack" not in notices(long)


def test_in_a_partial_clone_which_is_left_untouched(long, long_hosted, held):
    long.git("config", "--global", "maintenance.auto", "false")  # A newer git tidies the clone in the background.
    long.git("clone", "--filter=blob:none", long_hosted.clone_url, clone := long.scratch.root / "partial")
    long.project = clone
    long.git("branch", "fix")
    for number in range(15):
        long_hosted.push("maintainer", "fix", {"theirs": str(number)})
    before = sorted(clone.rglob("*"))
    assert begins_early(long, held, "--branch", "fix") == f"{COMMITS + 15}\nv1\n0"
    assert sorted(clone.rglob("*")) == before
    assert "unpushed" not in notices(long)


def test_on_a_forks_branch_from_long_ago(long, long_hosted, held):
    fork = long_hosted.fork("stranger")
    fork.push("stranger", "patch", {"theirs": "0"}, onto="main~2000")
    for number in range(15):
        fork.push("stranger", "patch", {"theirs": f"more {number}"})
    long_hosted.open_pull("stranger", "stranger:patch", "An offer", "")
    assert begins_early(long, held, "--pr", "1") == f"{COMMITS - 2000 + 16}\nv1\n0"
    assert fork.read("patch", "fix.py") == "FIXED = True\n"


def test_on_a_new_branch_of_ones_own_fork(long, github, long_hosted, held):
    fork = long_hosted.fork("contributor")
    long.git("remote", "rename", "origin", "upstream")
    long.git("remote", "add", "origin", fork.clone_url)
    assert begins_early(long, held, "--branch", "fix", GITHUB_TOKEN=github.user("contributor").token) == SEEN
    assert fork.read("fix", "fix.py") == "FIXED = True\n"


def test_with_local_commits_behind_the_base(long, long_hosted, held):
    long.scratch.commit(long.project, {"mine": "mine\n"})
    for number in range(15):
        long_hosted.push("maintainer", "main", {"theirs": str(number)})
    assert begins_early(long, held, "--branch", "fix", "--include-local") == f"{COMMITS + 1}\nv1\n0"
    assert long_hosted.read("fix", "mine") == "mine\n"


def test_unpushed_commits_are_still_noticed(long, long_hosted, held):
    long.git("branch", "fix", long.git("commit-tree", "-m", "Mine", "-p", "HEAD~500", "HEAD^{tree}"))
    assert begins_early(long, held, "--branch", "fix") == SEEN
    assert "unpushed commits on fix" in notices(long)


def test_a_branch_that_was_merged_long_ago_gets_no_pull_request_until_it_has_new_work(long, long_hosted, held):
    long_hosted.git.run("branch", "fix", "main~2000")
    assert begins_early(long, held, "--branch", "fix") == f"{COMMITS - 2000}\nv1\n0"
    assert (len(long_hosted.pulls), "no pull request was opened" in notices(long)) == (1, False)


def test_a_review_comment_reaches_the_agent(long, long_hosted, held):
    long_hosted.push("maintainer", "fix", {"theirs": "0"})
    long_hosted.open_pull("maintainer", "fix", "Fix", "").comment("maintainer", "Why zero?")
    long("start", "--pr", "1", "--headless", "--detach", env=held.env)
    long.model.wait_for(lambda request: "Why zero?" in request.text)
    long("stop")


def test_a_box_that_is_stopped_early_keeps_its_work_and_says_what_it_lacks(long, long_hosted, held):
    for number in range(15):
        long_hosted.push("maintainer", "main", {"theirs": str(number)})
    stop_early(long, held)

    assert "+new" in long("diff").stdout
    assert "run `git fetch`" in long("apply", "--branch", "work", code=3).stderr
    long("apply")
    assert (long.project / "new").read_text() == "new\n"
    long.model.script = does("true", LOOK, f"git add new && git commit -qm New && {PUSH}")
    long("resume", "fix", "go on")
    assert outputs(long)[-2].startswith(f"{COMMITS + 15}\nv1\n0")
    long("apply", "--branch", "work")


def stop_early(user, held, *flags):
    user.model.script = [Bash("echo new > new"), Hang()]
    user("start", "--once", "--query", "go", "--branch", "fix", "--detach", *flags, env=held.env)
    eventually(lambda: outputs(user), 50)
    user("stop")
    eventually(lambda: not user.processes())


@pytest.fixture
def stopped_on_a_deleted_branch(long, long_hosted, held):
    for number in range(15):
        long_hosted.push("maintainer", "fix", {"theirs": str(number)})
    stop_early(long, held, "--no-pr")
    long_hosted.git.run("branch", "-D", "fix")
    long.model.script = does("true", LOOK, "git add new && git commit -qm New")


@pytest.mark.usefixtures("stopped_on_a_deleted_branch")
def test_a_branch_that_is_deleted_meanwhile_does_not_take_the_boxs_history_with_it(long, long_hosted):
    long("resume", "fix", "go on")
    assert outputs(long)[-2].startswith(f"{COMMITS + 15}\nv1\n0")
    long("push", "--yes")
    assert long_hosted.read("fix", "new") == "new\n"


@pytest.mark.usefixtures("stopped_on_a_deleted_branch")
def test_a_history_that_the_remote_has_lost_is_named_and_the_work_can_be_taken(long, long_hosted):
    long_hosted.git.run("reflog", "expire", "--expire=now", "--all")
    long_hosted.git.run("gc", "--prune=now")
    assert "older commits that never reached it" in long("push", "--yes", code=1).stderr
    long("apply")
    assert (long.project / "new").read_text() == "new\n"


def test_a_box_whose_base_is_deleted_meanwhile_can_be_resumed(long, long_hosted, held):
    for number in range(15):
        long_hosted.push("maintainer", "parent", {"theirs": str(number)})
    stop_early(long, held, "--base", "parent", "--no-pr")
    long_hosted.git.run("branch", "-D", "parent")
    long.model.script = does("true", LOOK)
    long("resume", "fix", "go on")
    assert outputs(long)[-1].startswith(f"{COMMITS + 15}\nv1\n0")


def test_the_agent_is_told_why_git_takes_long(long, long_hosted, held):
    waiting = "(git log -1 > /dev/null 2> /tmp/said &); until grep matebox /tmp/said; do sleep 0.1; done"
    long.model.script = does(waiting)
    long("start", "--once", "--query", "go", "--branch", "fix", "--no-pr", "--detach", env=held.env)
    eventually(lambda: outputs(long), 50)
    assert "git waits until the project's older history has arrived" in outputs(long)[0]
    long("stop")


def test_one_failed_fetch_does_not_end_the_run(long, long_hosted):
    long.git("update-ref", "-d", "refs/remotes/origin/main")  # So that the remote has to send the history.
    failed = long.scratch.root / "failed"
    failing = f'case "$GIT_DIR $*" in {WHOLE_HISTORY}) mkdir {failed} && exit 128 ;; esac 2>/dev/null'
    long.model.script = does(LOOK)
    once(long, "--branch", "fix", "--no-pr", env=git_after(long, failing))
    assert (outputs(long), failed.exists()) == ([SEEN], True)
