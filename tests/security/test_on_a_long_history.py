"""A runner fetches only the history that the gate needs, and still judges the whole change."""

import subprocess

import pytest

from matebox.gateway.git.mirror import Mirror
from matebox.gateway.git.remote import Remote
from matebox.workflows.security.subject import fetch_change

REFS = ["refs/heads/main", "refs/heads/feature"]


class History:
    def __init__(self, scratch):
        self.scratch, self.path, self.commits = scratch, scratch.root / "remote.git", []
        scratch.git(scratch.root, "init", "-q", "--bare", self.path)

    def add(self, branch, number, *parents):
        """A run of commits, the first of which has these parents. Returns the last one's mark."""
        for _ in range(number):
            mark = len(self.commits) + 1
            links = "".join(f"{'merge' if index else 'from'} :{parent}\n" for index, parent in enumerate(parents))
            about = f"mark :{mark}\ncommitter A <a@example.test> {1_600_000_000 + mark} +0000\ndata 0\n"
            self.commits.append(f"commit refs/heads/{branch}\n{about}{links}")
            parents = [mark]
        return mark

    def fetched(self):
        """The number of commits that a runner gets, once it has found the same merge base as the remote does."""
        git, environ = self.scratch.git, self.scratch.environ
        stream = "".join(self.commits).encode()
        subprocess.run(["git", "fast-import", "--quiet"], input=stream, cwd=self.path, env=environ, check=True)
        main, head = git(self.path, "rev-parse", *REFS).split()
        mirror = Mirror(self.scratch.root / "mirrors", Remote(self.path.as_uri(), environ), environ)
        start = git(self.path, "merge-base", main, head, check=False) or None
        assert fetch_change(mirror, *REFS, head) == main
        assert (mirror.git.attempt("merge-base", main, head).text or None) == start
        return mirror.git.text("cat-file", "--batch-all-objects", "--batch-check").count(" commit ")


@pytest.fixture
def history(scratch):
    return History(scratch)


@pytest.mark.parametrize(("behind", "most"), [(3, 15), (50, 155), (450, 1053)])
def test_history_is_fetched_back_to_where_the_branch_began(history, behind, most):
    fork = history.add("main", 600)
    history.add("main", behind, fork)
    history.add("feature", 3, fork)
    assert history.fetched() <= most


def test_a_short_cut_to_an_older_commit_does_not_move_the_start_of_the_diff(history):
    old = history.add("main", 5)
    fix = history.add("main", 5, old)
    history.add("feature", 1, history.add("feature", 30, fix), old)
    history.fetched()


def test_a_branch_with_no_common_history_has_no_start(history):
    history.add("main", 30)
    history.add("feature", 30)
    assert history.fetched() == 60
