"""Reading the user's checkout, without writing to it or to its .git."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from matebox import process
from matebox.box.workspace.manifest import Settings
from matebox.errors import UsageError
from matebox.git import Git
from matebox.guest.workspace_files import common_directory, git_directory, read_file, write_git_directory
from matebox.guest.workspace_tree import LISTING, STATUS, Changes
from matebox.process import Completed, Environ

# A folder that is no repository seldom has a .gitignore to say so.
_PLAIN_EXCLUDES = "node_modules/\n.venv/\n__pycache__/\n"
_CONFIG = ("config", "--list", "-z")
_IGNORED = re.compile(rb"\0! ([^\0]*)/")
_FALSE = ("false", "no", "off", "0", "")


class Checkout:
    """One working tree. Without a `blank` git directory to stand in for its own, it is a repository."""

    def __init__(
        self, root: Path, environ: Environ, scratch: Path, blank: Path | None = None, *, compare: bool = True
    ) -> None:
        self.root = root
        self.environ = environ
        self.is_repository = blank is None
        self.git_dir = str(blank or git_directory(str(root)))
        self.common = common_directory(self.git_dir)
        # With a broken .git, git would carry on in the repository above.
        self.git = Git.checkout(root, environ).with_env(GIT_CEILING_DIRECTORIES=str(root.parent))
        if blank:
            self.git = self.git.with_env(GIT_DIR=str(blank), GIT_WORK_TREE=str(root))
        # Comparing an LFS file runs git-lfs, which keeps a copy of what it reads.
        status = ("-c", f"lfs.storage={scratch}/lfs", *STATUS, "--ignored=matching")
        settings, *comparison = _side_by_side(self.git, [_CONFIG, status, LISTING] if compare else [_CONFIG])
        entries = (entry.partition("\n") for entry in os.fsdecode(settings).split("\0"))
        self.config = {key: value if separator else "true" for key, separator, value in entries}
        self.changes = Changes(str(root), *comparison, every_file=False)
        self.ignored_folders = _folders_of(_IGNORED.findall(comparison[0]) if compare else [])
        """Each folder that is ignored, or holds something that is."""
        self.object_format = self.config.get("extensions.objectformat", "sha1")
        self.shallow = read_file(f"{self.common}/shallow").split()
        self.is_partial = any(key == "extensions.partialclone" or key.endswith(".promisor") for key in self.config)
        self.lacks_trees = any(
            key.endswith("partialclonefilter") and "tree:" in self.config[key] for key in self.config
        )
        self.lfs_storage = Path(self.common, self.config.get("lfs.storage", "lfs"))

    def settings(self) -> Settings:
        is_sparse = self._is_set("core.sparsecheckout")
        return Settings(
            exclude=self.global_excludes() + "\n" + self._info(self.common, "exclude"),
            attributes=self._info(self.common, "attributes"),
            global_attributes=self._users_file("core.attributesfile", "attributes"),
            autocrlf=self._is_set("core.autocrlf"),
            sparse=(self._info(self.git_dir, "sparse-checkout") or None) if is_sparse else None,
            cone=self._is_set("core.sparsecheckoutcone"),
        )

    def global_excludes(self) -> str:
        return self._users_file("core.excludesfile", "ignore")

    def identity(self, part: str) -> str | None:
        configured = self.config.get(f"author.{part}") or self.config.get(f"user.{part}")
        fallback = self.environ.get("EMAIL") if part == "email" else None
        return self.environ.get(f"GIT_AUTHOR_{part.upper()}") or configured or fallback

    def _is_set(self, key: str) -> bool:
        return self.config.get(key, "false").lower() not in _FALSE

    def _info(self, directory: str, name: str) -> str:
        return read_file(f"{directory}/info/{name}").removeprefix("\ufeff")

    def _users_file(self, key: str, default_name: str) -> str:
        home = self.environ.get("HOME", "")
        default = f"{self.environ.get('XDG_CONFIG_HOME') or home + '/.config'}/git/{default_name}"
        path = self.config.get(key, default)
        return read_file(str(self.root / (home + path[1:] if path.startswith("~/") else path)))


def blank_git_directory(scratch: Path, object_format: str) -> Path:
    """Lets git look at a plain folder."""
    directory = scratch / "blank"
    write_git_directory(
        str(directory),
        object_format=object_format,
        head="ref: refs/heads/main",
        config={},
        alternates=[],
        shallow=[],
    )
    (directory / "info").mkdir(exist_ok=True)
    (directory / "info/exclude").write_text(_PLAIN_EXCLUDES)
    return directory


def _folders_of(paths: list[bytes]) -> list[str]:
    parts = [os.fsdecode(path).split("/") for path in set(paths)]
    return sorted({"/".join(each[:depth]) for each in parts for depth in range(1, len(each) + 1)})


def _side_by_side(git: Git, commands: Sequence[Sequence[str]]) -> list[bytes]:
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    running = [process.start(git.argv(*command), env=git.env, **pipes) for command in commands]
    outputs = [child.communicate() for child in running]
    for child, output in zip(running, outputs, strict=True):
        if child.returncode:
            complaint = Completed(child.returncode, *output).complaint
            raise UsageError(f"git cannot read {git.directory}: {complaint}", hint="get `git status` to work there")
    return [stdout for stdout, _ in outputs]
