"""The remote's default branch and the mates' cursors, read without touching the user's checkout."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from matebox.config.commit_files import CommitFiles
from matebox.errors import MateboxError, UsageError
from matebox.forge.address import configured_site
from matebox.gateway.git.forge_remote import forge_token, mirror_of
from matebox.gateway.git.latest import is_cut
from matebox.gateway.git.mirror import DEPTHS, Mirror
from matebox.gateway.git.remote import Remote
from matebox.git import Git
from matebox.guest.workspace_files import read_file, write_files, write_git_directory
from matebox.process import Environ

CURSORS = "refs/matebox/mates"
_TIP, _DEEPER = "refs/heads/tip", "refs/heads/deeper"


class Checkout:
    def __init__(self, folder: Path, environ: Environ) -> None:
        asked = ("--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-object-format")
        done = Git.checkout(folder, environ).attempt("rev-parse", *asked)
        if done.code:
            hint = "run this in a clone of the project; in a workflow, add actions/checkout first"
            raise UsageError(f"mates need a git checkout: {done.complaint}", hint=hint)
        root, git_dir, self.object_format = done.text.rsplit("\n", 2)
        self.root, self.git_dir = Path(root), Path(git_dir)


def origin_of(root: Path, environ: Environ) -> Remote:
    """A checkout with no origin stands for itself, which is enough to plan and for a dry run."""
    urls = Git.checkout(root, environ).attempt("config", "--get-all", "remote.origin.url").text.splitlines()
    site, url = configured_site(environ), urls[0] if urls else str(root)
    token = None if os.path.isabs(url) else forge_token(site, environ)
    return Remote(url, environ, checkout=root, token=token)


class Upstream:
    """A scratch repository that borrows the checkout's objects, so that one fetch brings only what is new."""

    def __init__(self, checkout: Checkout, scratch: Path, environ: Environ) -> None:
        self.checkout = checkout
        self.remote = origin_of(checkout.root, environ)
        self.git = Git.owned(scratch, environ)
        self._environ = environ
        self.has_origin = self.remote.url != str(checkout.root)
        boundary = read_file(f"{checkout.git_dir}/shallow").split()
        if not any(checkout.git_dir.glob("objects/pack/*.promisor")):
            self._borrow(self.git, checkout.git_dir, boundary)
        elif boundary:  # A partial clone lacks files that its commits name.
            self._borrow(self.git, None)
        else:
            boundary = self._borrow_latest()
        depth = 1 if boundary and self.has_origin else 0
        try:
            self.remote.fetch(scratch, [f"+HEAD:{_TIP}", f"+{CURSORS}/*:{CURSORS}/*"], depth=depth)
        except MateboxError as error:
            if "couldn't find remote ref HEAD" not in error.message:
                raise
            where, step = ("origin's default branch", "push") if self.has_origin else ("this repository", "make")
            raise UsageError(f"{where} has no commits for a mate to read", hint=f"{step} a first commit") from error
        self.head = self.ref(_TIP) or ""
        self.files = CommitFiles(self.git, self.head, "on the default branch")

    def ref(self, name: str) -> str | None:
        return read_file(f"{self.git.directory}/{name}").strip() or None

    @cached_property
    def default_branch(self) -> str:
        return self.remote.default_branch()

    @cached_property
    def mirror(self) -> Mirror:
        return mirror_of(self.remote, self._environ)

    def every_commit(self) -> Git:
        """For searching the default branch's messages and dates. The commits may come without their files."""
        if not is_cut(self.git.directory) or not self.has_origin:
            return self.git
        if not self.mirror.is_new:
            self._borrow_mirror()
            return self.git
        commits = Git.owned(self.git.directory / "commits", self._environ)
        self._borrow(commits, None if is_cut(self.checkout.git_dir) else self.checkout.git_dir)
        self.remote.fetch(commits.directory, [f"+HEAD:{_TIP}"], files=False)
        return commits

    def need_history(self, back_to: str) -> None:
        """Gets what a shallow checkout lacks since that commit. If it is not on the branch, that is everything."""
        depths = iter(DEPTHS)
        while is_cut(self.git.directory) and self.has_origin and not self.git.is_whole_since(back_to, self.head):
            if depth := next(depths, None):
                self.remote.fetch(self.git.directory, [f"+HEAD:{_DEEPER}"], depth=depth)
            else:
                self._borrow_mirror()

    def _borrow_latest(self) -> list[str]:
        """Returns where the history is cut."""
        (tip,) = self.mirror.fetch_latest([f"refs/heads/{self.default_branch}"])
        boundary = [tip] if tip and self.mirror.gave_only_latest else []
        self._borrow(self.git, self.mirror.path, boundary)
        if boundary:  # The mirror has no ref yet to tell the remote what is here.
            write_files(str(self.git.directory), {_DEEPER: f"{tip}\n"})
        return boundary

    def _borrow_mirror(self) -> None:
        (self.git.directory / "shallow").unlink(missing_ok=True)
        self.mirror.fetch([f"refs/heads/{self.default_branch}"])
        self._borrow(self.git, self.mirror.path)

    def _borrow(self, git: Git, git_dir: Path | None, boundary: Sequence[str] = ()) -> None:
        write_git_directory(
            str(git.directory),
            object_format=self.checkout.object_format,
            head=f"ref: {_TIP}",
            config={"core.bare": "true"},
            alternates=[f"{git_dir}/objects"] if git_dir else [],
            shallow=boundary,
        )


@contextmanager
def open_upstream(checkout: Checkout, environ: Environ) -> Iterator[Upstream]:
    with tempfile.TemporaryDirectory(prefix="matebox-mate-") as scratch:
        yield Upstream(checkout, Path(scratch), environ)
