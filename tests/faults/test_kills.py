"""SIGKILL for each of Matebox's processes, at 200 seeded moments. A failure prints each kill and what followed."""

import signal

import pytest

from matebox.box.lock import BoxLock
from matebox.demo.model import Bash, Say
from support.finished_box import state
from support.starting import PUSH, commit, does, once
from support.strikes import Striker, is_explained
from support.user import eventually

# Every wait has its own limit. This one is for their sum on a busy machine.
pytestmark = pytest.mark.timeout(900)

ON_THE_HOST = ("command", "git")
OF_A_BOX = ("supervisor", "sandbox", "shim", "claude", "git")


def seeds(quick, slow, each):
    """Seeds with their numbers of kills."""
    slow_ones = [pytest.param(seed, each, marks=pytest.mark.slow) for seed in range(1, slow + 1)]
    return pytest.mark.parametrize(("seed", "kills"), [*([(0, quick)] if quick else []), *slow_ones])


def struck(user, striker, *args):
    """Runs a command under fire, and says whether it claimed success."""
    with user.start(*args) as running:
        striker.during(running.pid, lambda: running.poll() is not None)
        try:
            said = "".join(running.communicate(timeout=90))
        finally:
            running.kill()
    print(f"matebox {args[0]} ended with {running.returncode}:", said, sep="\n")
    assert running.returncode in (0, -signal.SIGKILL) or is_explained(running.returncode, said), user.bug_logs()
    striker.leaves_nothing_running()
    return running.returncode == 0


@seeds(quick=2, slow=4, each=12)
def test_a_run_loses_nothing_that_the_agent_finished(user, model, seed, kills):
    model.script = does("echo one > one.txt && git add -A && git commit -qm One; echo two > two.txt && echo WRITTEN")
    striker, checkout = Striker(user, seed, ("command", *OF_A_BOX)), state(user.scratch, user.project)
    for number in range(10 * kills):
        model.requests.clear()
        succeeded = struck(user, striker, "run", "--name", f"box-{number}", "do the work")

        was_written = any("WRITTEN" in str(request.tool_results) for request in model.requests)
        assert was_written or not succeeded
        shown = user("diff", f"box-{number}", code=0 if was_written else None)
        assert shown.returncode == 0 or is_explained(shown.returncode, shown.stderr), shown.stderr
        assert not was_written or ("+one" in shown.stdout and "+two" in shown.stdout)
        assert state(user.scratch, user.project) == checkout
        if len(striker.strikes) == kills:
            break
    assert len(striker.strikes) == kills
    assert user.result("run", "do the work")["status"] == "done"


@seeds(quick=2, slow=4, each=24)
def test_an_apply_or_an_undo_changes_everything_or_nothing(user, seed, kills):
    many = "mkdir new; for n in $(seq 200); do echo $n > new/$n; done"
    user.shell(f"{many}; git rm -q .gitignore; {commit('app.py')}; echo loose > loose.txt")
    (user.project / "mine.txt").write_text("not committed\n")
    unapplied = state(user.scratch, user.project)
    striker = Striker(user, seed, ON_THE_HOST)
    struck(user, striker, "apply")
    applied = now = state(user.scratch, user.project)
    for _ in range(10 * kills):
        verb, goal = ("undo", unapplied) if now == applied else ("apply", applied)
        succeeded = struck(user, striker, verb)

        now = state(user.scratch, user.project)
        assert now == goal if succeeded else now in (applied, unapplied)
        assert list(user.project.glob(".git/**/*.lock")) == []
        if len(striker.strikes) == kills:
            break
    assert len(striker.strikes) == kills
    user("apply")
    assert state(user.scratch, user.project) == applied


@seeds(quick=0, slow=4, each=10)
def test_a_push_can_be_repeated_and_opens_one_pull_request(user, model, hosted, seed, kills):
    model.script = does(f"{commit()} && {PUSH}")
    striker = Striker(user, seed, ON_THE_HOST)
    for number in range(10 * kills):
        # A box is struck until its push gets through, and then the next takes its place.
        branch = f"fix-{len(hosted.pulls)}"
        if not number or branch not in [box["name"] for box in user.boxes()]:
            once(user, "--branch", branch, "--name", branch, "--no-pr")
        if struck(user, striker, "push", branch, "--yes"):
            assert branch in [pull.head for pull in hosted.pulls]
        if len(striker.strikes) == kills:
            break
    assert len(striker.strikes) == kills
    branches = sorted(box["name"] for box in user.boxes())
    for branch in branches:
        user("push", branch, "--yes")
        assert hosted.read(branch, "fix.py") == "FIXED = True\n"
    assert sorted(pull.head for pull in hosted.pulls) == branches


@seeds(quick=0, slow=2, each=6)
def test_a_watching_box_answers_every_comment_exactly_once(user, model, hosted, seed, kills):
    hosted.grant("rita")
    hosted.push("maintainer", "work", {"new.py": "NEW = 1\n"})
    pull = hosted.open_pull("maintainer", "work", "Add new", "", draft=True)
    striker, asked = Striker(user, seed, OF_A_BOX), []

    def answer_the_newest(request):
        """Like a model that cannot tell how far it got, it does everything again until it has seen the end."""
        newest = asked[-1].id
        if f"ANSWERED-{newest}" in str(request.tool_results):
            return Say("Answered.")
        save = f"echo done > {newest}.txt && git add -A && git commit -q --allow-empty -m Mend && {PUSH}"
        reply = f"matebox pr reply {newest} --body 'Mended {newest}.' && echo ANSWERED-{newest}"
        # The agent's own git may have been killed, and then git tells it to remove the lock.
        return Bash(f"{save} && {reply} || find .git -name '*.lock' -delete")

    def is_settled():
        return asked[-1].reacted("eyes")

    def is_dead():
        return not BoxLock(user.state / "boxes/box").is_held()

    def wake():
        if is_dead():
            user("resume", "box", "--detach")

    model.script = answer_the_newest
    for number in range(10 * kills):
        asked.append(pull.comment("rita", f"Please mend part {number}."))
        if number:
            wake()
        else:
            user("start", "--pr", pull.number, "--headless", "--detach", "--name", "box")
        striker.during(None, lambda: is_settled() or is_dead())
        eventually(lambda: is_settled() or wake(), 120)
        if len(striker.strikes) == kills:
            break
    user("stop", "box")

    striker.leaves_nothing_running()
    assert len(striker.strikes) == kills
    for comment in asked:
        assert sum(f"Mended {comment.id}." in each.body for each in pull.comments) == 1
        assert hosted.read("work", f"{comment.id}.txt") == "done\n"
