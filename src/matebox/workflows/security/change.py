"""The difference between two commits. It is read in a bare repository, where no `.gitattributes` applies."""

import hashlib
import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from matebox.errors import ServiceError
from matebox.gateway.git.bounded import run_limited
from matebox.git import Git
from matebox.policy.security.diff import FileDiff, Skipped, is_asset, is_excluded, number_patch
from matebox.policy.security.findings import Claim, Finding, identified, relocated

MAX_DIFF_CHARACTERS = 16 << 20
MAX_READ_BYTES = 128 << 20
"""With the excluded folders, which git must see to find what was moved out of them."""
SMALLER = "split the change, or list folders that need no review in `mates.security.exclude_directories`"

_DIFF_SECONDS = 60
_SUBMODULE, _LINK = "160000", "120000"
_VERBS = {"A": "added", "D": "deleted", "M": "changed", "T": "changed", "R": "renamed"}
_LFS_POINTER = re.compile(r"^ +1 [ +]version https://git-lfs", re.MULTILINE)


class _Entry(NamedTuple):
    old_mode: str
    mode: str
    status: str
    names: list[bytes]
    patch: bytes

    @property
    def happened(self) -> str:
        words = [_VERBS[self.status] + (f" from {_name(self.names[0])}" if self.status == "R" else "")]
        words += ["a symbolic link"] if self.mode == _LINK else []
        words += ["now executable"] if self.mode == "100755" != self.old_mode else []
        return ", ".join(words)


class Tree:
    """A commit's files. A path from a model or a scanner is only ever looked up here, never opened."""

    def __init__(self, git: Git, commit: str, root: Path, held: Collection[str]) -> None:
        self._git, self._commit, self._root, self._held = git, commit, root, held
        self._sources: dict[str, list[bytes]] = {}

    @cached_property
    def blobs(self) -> dict[str, str]:
        listing = self._git.run("ls-tree", "-r", "-z", self._commit).stdout
        return {_name(path): oid.decode() for oid, path in re.findall(rb"(?:\A|\0)\d+ blob (\w+)\t([^\0]+)", listing)}

    def relative(self, path: str) -> str:
        return path and posixpath.normpath(path).removeprefix(f"{self._root}/")

    def identify(self, claim: Claim) -> Finding:
        path = self.relative(claim.file)
        return identified(claim, path, self._source(path), self._held)

    def relocate(self, finding: Finding) -> Finding | None:
        return relocated(finding, self._source(finding.file))

    def _source(self, path: str) -> list[bytes]:
        if path in self.blobs and path not in self._sources:
            self._sources[path] = self._git.run("cat-file", "blob", self.blobs[path]).stdout.split(b"\n")
        return self._sources.get(path, [])


class Change:
    def __init__(self, git: Git, base: str, head: str, excluded: Collection[str]) -> None:
        self._diff = ("diff-tree", "-r", "-M", "--no-abbrev", "--patch", base, head)
        self._git, self._base = git, base
        self.files: dict[str, FileDiff] = {}
        self.skipped: list[Skipped] = []
        listing, _, patches = self._read(git, "--raw", "-z").partition(b"\0\0")
        self.digest = hashlib.sha256(listing).hexdigest()
        """Of every changed path, with its mode and whole content before and after."""
        entries, size = list(_entries(listing, patches)), 0
        self.size = len(entries)
        for entry in entries:
            size += self._add(entry, excluded)
            if size > MAX_DIFF_CHARACTERS:
                raise ServiceError("the diff is larger than 16 MiB", hint=SMALLER)

    def shows(self, path: str, line: int) -> bool:
        return path in self.files and line in self.files[path].shown

    def _read(self, git: Git, *options: str) -> bytes:
        done = run_limited(git, *self._diff, *options, seconds=_DIFF_SECONDS, output_bytes=MAX_READ_BYTES)
        if len(done.stdout) >= MAX_READ_BYTES:
            raise ServiceError(f"the whole diff is larger than {MAX_READ_BYTES >> 20} MiB", hint="split the change")
        if done.code:
            hint = "try again, or split the change"
            if b"unable to read" in done.stderr:
                hint = f"in a partial clone, run `git diff --stat {self._base[:12]}` to download the old files"
            raise ServiceError(f"git cannot make the diff: {done.complaint}", hint=hint)
        return done.stdout

    def _add(self, entry: _Entry, excluded: Collection[str]) -> int:
        path, patch = _name(entry.names[-1]), entry.patch
        binary = b"\nBinary files " in patch
        if all(is_excluded(_name(name), excluded) for name in entry.names):
            self.skipped.append(Skipped(path, "in an excluded folder"))
        elif binary and is_asset(path):
            self.skipped.append(Skipped(path, "binary"))
        else:
            if binary and entry.status != "D":
                names = [name.decode(errors="surrogateescape") for name in entry.names]
                patch = self._read(self._git.with_env(GIT_LITERAL_PATHSPECS="1"), "--text", "--", *names)
            if len(patch) <= MAX_DIFF_CHARACTERS:
                self.files[path] = file = number_patch(path, entry.happened, patch.decode(errors="replace"))
                if entry.mode == _SUBMODULE or _LFS_POINTER.search(file.text):
                    self.skipped.append(Skipped(path, "only its pointer is in this repository"))
            return len(patch)
        return 0


def _entries(listing: bytes, patches: bytes) -> Iterator[_Entry]:
    fields = iter(listing.split(b"\0") if listing else ())
    # Every line of a file's content has a prefix, so only git can start a line this way.
    sections = iter(re.split(rb"(?m)^(?=diff --git )", patches)[1:])
    for record in fields:
        old_mode, mode, _, _, status = record.decode().removeprefix(":").split()
        names = [next(fields) for _ in range(2 if status[0] == "R" else 1)]
        patch = b"".join(next(sections) for _ in range(2 if status == "T" else 1))
        yield _Entry(old_mode, mode, status[0], names, patch)


def _name(path: bytes) -> str:
    return path.decode(errors="backslashreplace")
