"""Package managers note the URLs that they fetched from, with any password in them, in folders that a box borrows."""

import os
import re
from contextlib import suppress
from pathlib import Path

# Java's properties files escape each colon.
_USERINFO = re.compile(rb"(https?\\?://)[^/\s\"'\0]*@")
NODE_MODULES_RECORDS = (".modules.yaml", ".package-lock.json", ".yarn-integrity", ".yarn-state.yml")
# Maven's, Gradle's and pnpm's.
_NOTE = re.compile(r"(\.lastUpdated|\.properties|/metadata-[^/]+/[^/]+\.bin|/index\.db(-wal)?)$")
# What pnpm names after a URL, its work in progress, your other projects, and its packages, which are lent as they are.
_LEFT_OUT = re.compile(r"\+\+\+[^/]*$|/v11/(tmp|projects|index\.db-shm|files|links)$")


def without_passwords(text: bytes) -> bytes:
    return _USERINFO.sub(rb"\1", text)


def freeze(cache: str, frozen: str) -> None:
    """The cache as it is now, in hard links, less each note with a password. Notes are rewritten, so are copied."""
    os.mkdir(frozen)
    for entry in list(os.scandir(cache)):
        if _LEFT_OUT.search(entry.path):
            continue
        target = f"{frozen}/{entry.name}"
        with suppress(FileNotFoundError, PermissionError):  # What is missing is fetched again.
            if entry.is_dir(follow_symlinks=False):
                freeze(entry.path, target)
            elif not _NOTE.search(entry.path):
                os.link(entry.path, target, follow_symlinks=False)
            elif not _USERINFO.search(note := Path(entry.path).read_bytes()):
                Path(target).write_bytes(note)
