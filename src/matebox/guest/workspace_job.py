"""What the workspace's programs in the sandbox share: the host's request, and git out of the agent's reach."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping

from matebox.guest.workspace_files import (
    HOLD_PIPE,
    HOLD_VIEW,
    SHARED_INDEX,
    exclude_patterns,
    is_inside,
    write_files,
    write_git_directory,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MARKER = "matebox-clone"
"""A file in each git directory that Matebox made, which holds the commit that was asked for, if one was."""

_LFS_FILTER = {
    "filter.lfs.clean": "git-lfs clean -- %f",
    "filter.lfs.smudge": "git-lfs smudge -- %f",
    "filter.lfs.process": "git-lfs filter-process",
    "filter.lfs.required": "true",
    "lfs.skipdownloaderrors": "true",
}


class GitError(Exception):
    pass


class GuestGit:
    def __init__(self, root: str, **variables: str) -> None:
        self.root = root
        self.variables = variables

    def with_env(self, **variables: str) -> GuestGit:
        return GuestGit(self.root, **{**self.variables, **variables})

    def start(self, *args: str, stdin: int = subprocess.PIPE, stdout: int = subprocess.PIPE) -> subprocess.Popen[bytes]:
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "LC_ALL": "C",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_NO_REPLACE_OBJECTS": "1",
            **self.variables,
        }
        view = HOLD_VIEW + env.get("GIT_DIR", f"{self.root}/.git")
        if os.path.exists(HOLD_PIPE) and not os.path.isfile(HOLD_PIPE) and os.path.exists(f"{view}/{MARKER}"):
            env["GIT_COMMON_DIR"] = view  # Saving work must not depend on history that may never come.
        argv = ["git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", *args]
        return subprocess.Popen(argv, cwd=self.root, env=env, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE)

    def __call__(self, *args: str, stdin: bytes = b"") -> bytes:
        return finish(self.start(*args), stdin)[0]


def finish(process: subprocess.Popen[bytes], stdin: bytes = b"") -> tuple[bytes, str]:
    """The output and the warnings."""
    stdout, stderr = process.communicate(stdin)
    if process.returncode:
        raise GitError(os.fsdecode(stderr))
    return stdout, os.fsdecode(stderr)


class Job:
    """The first line of stdin. box/workspace/manifest.py describes its parts."""

    def __init__(self) -> None:
        self.request: dict[str, Any] = receive()
        self.manifest: dict[str, Any] = self.request["manifest"]
        self.repositories: list[dict[str, Any]] = self.request["repositories"]
        self.workspace: str = os.path.realpath(self.request["workspace"])
        self.state: str = self.request["home"] + "/.matebox/workspace"
        self.delivered = self.state + "/delivered"
        self.unfinished = self.state + "/unfinished"
        self.shared_index = f"{self.workspace}/{SHARED_INDEX}"
        self.alternates = [f"{store}/objects" for store in self.request["stores"] or [self.delivered]]
        self.foreign: list[str] = sorted({*self.manifest["lent"], *self._mount_points()})
        """Paths in the workspace whose content is not the box's own."""
        self._has_lfs = any(os.access(f"{folder}/git-lfs", os.X_OK) for folder in os.get_exec_path())

    def root(self, path: str) -> str:
        return f"{self.workspace}/{path}" if path else self.workspace

    def settings(self, path: str) -> dict[str, Any]:
        """A repository that the agent made follows the rules of the one at the top."""
        known: dict[str, dict[str, Any]] = self.manifest["settings"]
        return known.get(path) or {**known[""], "sparse": None}

    def write_git_directory(
        self, directory: str, path: str, head: str, config: Mapping[str, str], alternates: list[str]
    ) -> None:
        settings = self.settings(path)
        shared = {
            "core.bare": "false",
            "core.autocrlf": "input" if settings["autocrlf"] else "false",
            "core.attributesFile": f"{directory}/info/global-attributes",
            "gc.auto": "0",
            **(_LFS_FILTER if self._has_lfs else {}),
        }
        prefix = path + "/" if path else ""
        patterns = exclude_patterns(name.removeprefix(prefix) for name in self.foreign if name.startswith(prefix))
        write_git_directory(
            directory,
            object_format=self.manifest["object_format"],
            head=head,
            config={**shared, **config},
            alternates=alternates,
            shallow=self.manifest["shallow"],
        )
        write_files(
            directory,
            {
                "info/exclude": f"{settings['exclude']}{patterns}\n",
                "info/attributes": settings["attributes"],
                "info/global-attributes": settings["global_attributes"],
            },
        )

    def is_populated(self) -> bool:
        """Whether the workspace may hold work, so that nothing in it may be overwritten."""
        is_unfinished = os.path.exists(self.unfinished) or os.path.exists(self.shared_index)
        return not is_unfinished and self._holds_files("")

    def _holds_files(self, prefix: str) -> bool:
        with os.scandir(f"{self.workspace}/{prefix}") as entries:
            return any(
                not entry.is_dir(follow_symlinks=False)
                or not os.access(entry, os.R_OK | os.X_OK)
                or self._holds_files(f"{prefix}{entry.name}/")
                for entry in entries
                if not is_inside(prefix + entry.name, self.foreign)
            )

    def mounts(self) -> dict[str, str]:
        """The kind of file system at each mount point."""
        if not os.path.exists("/proc/self/mountinfo"):
            return {}
        with open("/proc/self/mountinfo", "rb") as table:
            rows = [(line.split(b" ")[4], line.partition(b" - ")[2].split(b" ")[0]) for line in table]
        return {
            os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), point)): kind.decode()
            for point, kind in rows
        }

    def _mount_points(self) -> list[str]:
        return [point[len(self.workspace) + 1 :] for point in self.mounts() if point.startswith(self.workspace + "/")]


def receive() -> Any:
    return json.loads(sys.stdin.buffer.readline())


def send(message: object) -> None:
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
    sys.stdout.buffer.flush()


def run(work: Callable[[Job], None]) -> None:
    try:
        work(Job())
    except (GitError, OSError) as error:
        sys.exit(str(error))
    # Everything is written, and every run would wait for the interpreter to tidy up.
    os._exit(0)
