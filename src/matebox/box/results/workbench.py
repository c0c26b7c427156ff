"""A throwaway object store that sees the box's objects and the user's, for merging without touching either."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from matebox import process
from matebox.box.results import trees
from matebox.box.results.checkout import Checkout
from matebox.box.results.conflict import ConflictError
from matebox.box.results.trees import Changes, Entries, Entry, set_entries
from matebox.box.workspace import late_history
from matebox.errors import ServiceError
from matebox.git import Git


class Workbench:
    def __init__(self, folder: Path, repository: Git) -> None:
        self.folder = folder
        self.objects = folder / "objects"
        self.git = self.lend_to(repository)

    def lend_to(self, git: Git) -> Git:
        """The same git with its own settings, reading and writing objects here."""
        return git.with_env(GIT_OBJECT_DIRECTORY=str(self.objects))

    def new_path(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder)) / "file"

    @cached_property
    def empty_tree(self) -> str:
        return self.git.text("mktree")

    def tree_of(self, commit: str | None) -> str:
        return self.git.text("rev-parse", commit + "^{tree}") if commit else self.empty_tree

    def index_of(self, entries: Mapping[str, Entry | None]) -> str:
        index = str(self.new_path())
        set_entries(self.git.with_env(GIT_INDEX_FILE=index), {path: entry for path, entry in entries.items() if entry})
        return index

    def sizes(self, oids: Collection[str]) -> dict[str, int]:
        listing = self.git.text("cat-file", "--batch-check=%(objectsize)", stdin=lines(oids)) if oids else ""
        return {oid: int(size) for oid, size in zip(oids, listing.splitlines(), strict=True) if size.isdigit()}

    def read(self, oids: Collection[str]) -> dict[str, bytes]:
        output = self.git.run("cat-file", "--batch=%(objectsize)", stdin=lines(oids)).stdout if oids else b""
        contents, position = {}, 0
        for oid in oids:
            start = output.index(b"\n", position) + 1
            end = start + int(output[position:start])
            contents[oid], position = output[start:end], end + 1
        return contents

    def hash_raw(self, files: Sequence[Path], *, write: bool) -> list[str]:
        """The ids of the files' exact bytes. A symlink stands for its own text and is never followed."""
        sources = [self._link_text(file) if file.is_symlink() else file for file in files]
        return hash_files(self.git, sources, "--no-filters", *(["-w"] if write else []))

    def _link_text(self, link: Path) -> Path:
        copy = self.new_path()
        copy.write_bytes(os.fsencode(os.readlink(link)))
        return copy

    def merge_trees(self, base: str, ours: str, theirs: str) -> str:
        if base == ours or ours == theirs:
            return theirs
        if base == theirs:
            return ours
        # Before git 2.40 merge-tree takes its base from history only.
        root = self.git.text("commit-tree", "-m", "base", base)
        sides = [self.git.text("commit-tree", "-m", "side", "-p", root, tree) for tree in (ours, theirs)]
        command = ("-c", "merge.directoryRenames=false", "merge-tree", "--write-tree", "-z", "--name-only")
        done = self.git.attempt(*command, "--no-messages", *sides)
        if not done.stdout:
            done = self.git.run(*command, "--no-messages", *sides)
        tree, *conflicted = (os.fsdecode(field) for field in done.stdout.split(b"\0")[:-1])
        if done.code:
            # Git moves a file out of the way of a folder by adding the side's name to it.
            raise ConflictError(path.removesuffix("~" + sides[0]).removesuffix("~" + sides[1]) for path in conflicted)
        return tree

    def merge_entries(self, changes: Changes, ours: Entries) -> Entries:
        """What each changed path holds once the changes are made on top of `ours`. The cost follows the changes."""
        merged = {path: change.new for path, change in changes.items()}
        contested = {path for path, change in changes.items() if ours[path] not in change}
        conflicts = {path for path in contested if not (changes[path].old and ours[path])}
        contested -= conflicts
        if any(changes[path].new is None for path in contested):
            # The file may have been renamed, and then our edit follows it.
            contested |= {path for path, change in changes.items() if not change.old and not ours[path]}
        if contested:
            base = self._tree({path: changes[path].old for path in contested})
            theirs = self._tree({path: changes[path].new for path in contested})
            try:
                tree = self.merge_trees(base, self._tree({path: ours[path] for path in contested}), theirs)
                merged |= {path: change.new for path, change in trees.compare(self.git, theirs, tree).items()}
            except ConflictError as conflict:
                conflicts.update(conflict.paths)
        if conflicts:
            raise ConflictError(conflicts)
        return merged

    def send(self, checkout: Checkout, oids: Collection[str]) -> None:
        """Copy commits or blobs to the user's repository, checked as git checks a push. No ref points at them yet."""
        if not oids:
            return
        known = [f"^{checkout.head}"] if checkout.head else []
        prefix = self.new_path()
        git, revisions = self.lend_to(checkout.git), lines([*oids, *known])
        lacks_history = late_history.is_owed(self.git.directory)
        if lacks_history and git.attempt("rev-list", "--quiet", "--stdin", stdin=revisions).code:
            raise ServiceError(
                "nothing was changed: the box builds on commits that neither it nor your checkout has fetched yet",
                hint="run `git fetch`, or `matebox resume`, and apply again",
            )
        name = git.text("pack-objects", "--revs", "-q", prefix, stdin=revisions)
        with open(f"{prefix}-{name}.pack", "rb") as pack:
            argv = checkout.git.argv("index-pack", "--stdin", "--strict")
            running = process.start(
                argv, env=checkout.git.env, stdin=pack, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
            stdout, stderr = running.communicate()
        if running.returncode:
            complaint = process.Completed(running.returncode, stdout, stderr).complaint
            raise ServiceError(
                f"nothing was changed: git did not accept the box's commits: {complaint}",
                hint="check for free disk space; `matebox diff` still has the changes as a patch",
            )

    def _tree(self, entries: Entries) -> str:
        return self.git.with_env(GIT_INDEX_FILE=self.index_of(entries)).text("write-tree")


@contextmanager
def open_workbench(repository: Git, checkout: Checkout | None) -> Iterator[Workbench]:
    with tempfile.TemporaryDirectory(prefix="workbench-", dir=repository.directory.parent) as folder:
        bench = Workbench(Path(folder), repository)
        (bench.objects / "info").mkdir(parents=True)
        (bench.objects / "pack").mkdir()
        lenders = [repository.directory / "objects", *([checkout.objects] if checkout else [])]
        (bench.objects / "info/alternates").write_bytes(_quoted_lines(lenders))
        yield bench


def hash_files(git: Git, files: Sequence[Path], *options: str) -> list[str]:
    command = ("-c", "core.safecrlf=false", "hash-object", *options, "--stdin-paths")
    return git.text(*command, stdin=_quoted_lines(files)).split() if files else []


def lines(words: Collection[str]) -> bytes:
    return "".join(word + "\n" for word in words).encode()


def _quoted_lines(paths: Sequence[Path]) -> bytes:
    """For the places where git has no `-z`."""
    escaped = (str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") for path in paths)
    return os.fsencode("".join(f'"{path}"\n' for path in escaped))
