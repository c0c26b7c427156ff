"""A partial clone downloads whatever git reads in it. Matebox works with what is there, and adds nothing to it."""

import re

import pytest

from matebox.box.workspace import late_history
from matebox.box.workspace.store import borrowed_by
from matebox.workflows.security.rules import CONFIG_FILE
from support.long_history import COMMITS
from support.sandboxes import shell
from support.security import VULNERABLE, spotting
from support.user import eventually

each_kind = pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])


def move_to_a_clone(user, left_out):
    """Returns a check that nothing has been added to it."""
    user.git("config", "uploadpack.allowFilter", "true")
    user.git("config", "--global", "maintenance.auto", "false")  # A newer git tidies the clone in the background.
    user.git("clone", f"--filter={left_out}", user.project.as_uri(), clone := user.scratch.root / "partial")
    user.project, before = clone, sorted(clone.rglob("*"))
    return lambda: sorted(clone.rglob("*")) == before


@each_kind
async def test_a_partial_clone_is_not_waited_for_and_downloads_nothing(long, new_box, left_out):
    is_untouched = move_to_a_clone(long, left_out)
    box = new_box(long.project).snapshot()
    async with box.open() as sandbox:
        assert box.workspace.lacks_history
        assert await shell(sandbox, "git status -s; cat counter") == str(COMMITS - 1)
        await box.workspace.complete_history(sandbox, None)
        assert await shell(sandbox, "git rev-list --count HEAD; git describe --abbrev=0") == f"{COMMITS}\nv1"
    assert is_untouched()


@pytest.mark.slow
def test_a_stop_ends_the_copy_from_a_clone_without_trees(long, held):
    move_to_a_clone(long, "tree:0")
    git = long.scratch.root / "bin/git"
    git.write_text(git.read_text().replace("*pack-objects*--revs*", "*--stdin\\ --objects\\ --no-object-names"))
    long("exec", "--detach", "--", "git", "tag", env=held.env)
    eventually(held.is_reached)
    long("stop")
    eventually(lambda: not long.processes())


@pytest.mark.slow
@each_kind
def test_the_gate_says_how_to_get_the_old_files_that_a_partial_clone_lacks(user, left_out):
    user.scratch.commit(user.project, {"db.py": "OLD = 1\n", CONFIG_FILE: "# Old\n"})
    user.scratch.commit(user.project, {"db.py": VULNERABLE, CONFIG_FILE: "# New\n"})
    is_untouched, user.model.script = move_to_a_clone(user, left_out), spotting()

    refused = user("security", "--base", "HEAD~", code=3)

    assert is_untouched()
    user.git(*re.search(r"run `git (diff .*?)`", refused.stdout + refused.stderr)[1].split())
    assert "db.py:2" in user("security", "--base", "HEAD~", code=1).stdout


def test_the_files_of_a_base_are_not_stored_a_second_time(user, new_box):
    user.scratch.commit(user.project, {"new": ""})
    move_to_a_clone(user, "blob:none")
    box = new_box(user.project).snapshot()
    packs = borrowed_by(box.git.directory)[0] / "objects/pack"
    before = set(packs.iterdir())
    late_history.store_files_of(box.git, user.project, user.git("rev-parse", "HEAD~"), user.environ)
    assert set(packs.iterdir()) == before
