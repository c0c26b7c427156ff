"""The few files that make a git directory. Writing them saves starting git several times for each box."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

SHARED_INDEX = ".git/matebox-shared-index"
"""In a shared checkout. A workspace that still shows it has not been made the box's own."""
HOLD = "/tmp/.matebox-history"
HOLD_PIPE = f"{HOLD}/pipe"
HOLD_VIEW = f"{HOLD}/view"
"""With the path of a held git directory after it, that directory without the setting that holds it."""


def write_files(directory: str, files: Mapping[str, str]) -> None:
    for name, content in files.items():
        path = f"{directory}/{name}"
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(os.fsencode(content))


def read_file(path: str) -> str:
    """Empty if there is no such regular file."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def write_git_directory(
    directory: str,
    *,
    object_format: str,
    head: str,
    config: Mapping[str, str],
    alternates: Iterable[str],
    shallow: Iterable[str],
) -> None:
    """`head` is a commit, or `ref: ` and a ref."""
    settings = {"core.repositoryformatversion": "0", **config}
    if object_format != "sha1":
        settings |= {"core.repositoryformatversion": "1", "extensions.objectformat": object_format}
    files = {
        "config": config_text(settings),
        "objects/info/alternates": lines(map(_alternate, alternates)),
        "HEAD": head + "\n",
    }
    if boundary := lines(shallow):
        files["shallow"] = boundary
    for folder in ("objects/pack", "refs/heads"):
        os.makedirs(f"{directory}/{folder}", exist_ok=True)
    write_files(directory, files)


def config_text(settings: Mapping[str, str]) -> str:
    text, current = "", None
    for key, value in settings.items():
        group, _, name = key.rpartition(".")
        section, _, subsection = group.partition(".")
        if group != current:
            text += f"[{section} {quoted(subsection)}]\n" if subsection else f"[{section}]\n"
            current = group
        text += f"\t{name} = {value if value.isalnum() else quoted(value)}\n"
    return text


def lines(items: Iterable[str]) -> str:
    return "".join(item + "\n" for item in items)


def common_directory(git_dir: str) -> str:
    """Where a repository's objects and branches are, which for a linked worktree is not its own git directory."""
    return os.path.realpath(os.path.join(git_dir, read_file(f"{git_dir}/commondir").removesuffix("\n")))


def git_directory(root: str) -> str:
    pointer = read_file(f"{root}/.git").strip()
    return os.path.join(root, pointer.removeprefix("gitdir: ") if pointer.startswith("gitdir: ") else ".git")


def objects_directory(root: str) -> str:
    return f"{common_directory(git_directory(root))}/objects"


def is_inside(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder + "/") for folder in folders)


def exclude_patterns(names: Iterable[str]) -> str:
    """Lines for info/exclude that match exactly these paths."""
    return "".join("\n/" + re.sub(r"([\\*?\[ ])", r"\\\1", name) for name in names if "\n" not in name)


def file_digest(path: str) -> str:
    """Of a file's content or a link's text."""
    import hashlib

    if os.path.islink(path):
        return "link " + os.readlink(path)
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def lfs_object_path(oid: str) -> str:
    return f"lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"


def _alternate(path: str) -> str:
    # git-lfs reads this file too, and knows only the plain form.
    return quoted(path) if "\n" in path else path


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
