"""The tags on a box's history, from which builds derive their version."""

from __future__ import annotations

import json
import os
from pathlib import Path

from matebox.config.disk import replacing
from matebox.git import Git
from matebox.guest.workspace_files import lines

_FILE = "matebox-tags.json"

Tags = dict[str, str]
"""Object ids, by full ref name."""


def read_tags(source: Git, repository: Git) -> tuple[Tags, list[str]]:
    """The tags of `source` on commits that `repository` has, and the revisions for the tag objects that it lacks."""
    listed = os.fsdecode(source.attempt("show-ref", "--tags", "--dereference").stdout).split("\n")[:-1]
    named = {name: oid for oid, _, name in (line.partition(" ") for line in listed)}
    if not named:
        return {}, []
    asked = lines(set(named.values())).encode()
    answers = repository.text("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=asked)
    kinds = dict(line.split(" ") for line in answers.split("\n"))
    targets = {name: named.get(name + "^{}", oid) for name, oid in named.items() if not name.endswith("^{}")}
    tags = {name: named[name] for name, target in targets.items() if kinds[target] == "commit"}
    lacking = [name for name, oid in tags.items() if kinds[oid] == "missing"]
    return tags, [revision for name in lacking for revision in (tags[name], f"^{targets[name]}")]


def save_tags(git_dir: Path, tags: dict[str, Tags]) -> None:
    """`tags` is by the path of each repository in the workspace."""
    with replacing(git_dir / _FILE) as file:
        file.write(json.dumps(tags).encode())


def load_tags(git_dir: Path) -> dict[str, Tags]:
    tags: dict[str, Tags] = json.loads((git_dir / _FILE).read_text())
    return tags
