"""Ordinary tools can remove and rename what a box borrows."""

import os

import pytest

from matebox.box.workspace import shared_make
from matebox.policy.confinement import Mount
from matebox.sandbox import cow
from support.sandboxes import shell
from support.scratch import write

LENT = {"web/node_modules/pkg/index.js": "lent\n", "web/node_modules/.npmrc": "made-up-secret", "target/app": "built\n"}


def python(code):
    return f"python3 -c 'import os; {code}'"


@pytest.fixture(params=["plain", "shared checkout", "copied"])
def box(request, scratch, new_box, monkeypatch):
    project = scratch.repository({"web/src/app.js": "app\n", "notes/a": "a\n", ".gitignore": "node_modules\ntarget\n"})
    write(project, LENT)
    if request.param == "shared checkout":
        shared_make.make(new_box(project, "first").snapshot().git.directory, scratch.environ)
    elif request.param == "copied":
        monkeypatch.setattr(cow, "overlays_work", lambda *_: False)
    yield new_box(project).snapshot()
    assert {name: (project / name).read_text() for name in LENT} == LENT


def lending(box, **options):
    return box.open(lend=["node_modules", "target"], **options)


async def test_a_removed_folder_is_gone_and_what_takes_its_place_stays(box):
    async with lending(box) as sandbox:
        assert "not empty" in await shell(sandbox, "rmdir target 2>&1 || cat web/node_modules/.npmrc")
        await shell(sandbox, "git clean -xfdq; test ! -e target -a ! -e web/node_modules")
        await shell(sandbox, "mkdir target; echo own > target/new")
    async with lending(box) as sandbox:
        assert await shell(sandbox, "ls target web") == "target:\nnew\n\nweb:\nsrc"
        assert not (await box.workspace.checkpoint(sandbox)).changed


async def test_a_bare_rename_moves_a_folder_or_a_file_into_and_out_of_what_is_lent(box):
    renames = (
        ("web/node_modules/pkg", "web/node_modules/other"),
        ("target/app", "app"),
        ("notes", "target/notes"),
        ("target", "built"),
        ("web", "site"),
    )
    async with lending(box) as sandbox:
        await shell(sandbox, python("; ".join(f'os.rename("{old}", "{new}")' for old, new in renames)))
        shown = await shell(sandbox, "ls -A; cat app built/notes/a site/node_modules/other/index.js site/src/app.js")
        await shell(sandbox, "rm -r site; test ! -e site")
    assert shown.split() == [".git", ".gitignore", "app", "built", "site", "built", "a", "lent", "app"]


async def test_renamed_dependencies_stay_out_of_the_work_and_in_their_new_place(box):
    async with lending(box) as sandbox:
        await shell(sandbox, "echo own > web/node_modules/own; mv web site; mv target old; echo work > old/new")
        await box.workspace.checkpoint(sandbox)
    assert box.changes() == {"web/src/app.js": "D", "site/src/app.js": "A", "old/new": "A"}
    async with lending(box) as sandbox:
        shown = await shell(sandbox, "ls; cat old/app site/node_modules/own site/node_modules/pkg/index.js")
    assert shown.split() == ["notes", "old", "site", "built", "own", "lent"]


async def test_a_rename_fails_as_it_does_on_a_plain_disk(box):
    program = """
import ctypes, itertools, os
libc = ctypes.CDLL(None, use_errno=True)
os.chmod("web/node_modules/pkg", 0o555)
taken = ["notes", "notes/a", "target", "target/app", "web", "web/node_modules/pkg", "web/node_modules/pkg/index.js"]
attempts = [(*pair, 1) for pair in itertools.product(taken, taken)]
attempts += [(old, new, 0) for old in ("target/absent", taken[-1], "target/app/") for new in ("notes", "notes/a", "n")]
attempts += [(old, new, 0) for old in ("notes", "target") for new in taken if new != old]
for old, new, flags in attempts:
    print(old, new, flags, libc.renameat2(-100, old.encode(), -100, new.encode(), flags), ctypes.get_errno())
"""
    script = "python3 -; find . -path ./.git -prune -o -print | sort"
    async with lending(box) as sandbox:
        plain = await shell(sandbox, f"cp -a . /tmp/plain; cd /tmp/plain; {script}", stdin=program.encode())
        assert await shell(sandbox, script, stdin=program.encode()) == plain


async def test_a_file_that_is_still_being_written_is_not_copied_in_part(box):
    move = python('os.rename("log", "target/log")')
    async with lending(box) as sandbox:
        assert "cross-device" in await shell(sandbox, f"exec 3> log; {move} 2>&1 || echo late >&3")
        assert await shell(sandbox, f"{move}; cat target/log") == "late"


async def test_a_rename_that_must_fail_changes_nothing(scratch, box):
    write(scratch.root, {"data/theirs": ""})
    attempts = (("web", "notes"), ("web", "web/node_modules/in"), ("target", ".gitignore"), ("notes", "/tmp/notes"))
    attempts += (("notes/data", "data"), ("notes/data/theirs", "theirs"))
    look = "find . -path ./.git -prune -o -print | sort"
    async with lending(box, mounts=(Mount(f"{scratch.root}/data", f"{box.project}/notes/data", "rw"),)) as sandbox:
        before = await shell(sandbox, look)
        for old, new in attempts:
            await shell(sandbox, python(f'os.rename("{old}", "{new}")') + " && exit 1; true")
        await shell(sandbox, python('os.rename("notes", "n"); os.rename("n", "notes")') + " || true")
        assert await shell(sandbox, look) == before
    assert os.listdir(scratch.root / "data") == ["theirs"]


async def test_a_sandbox_that_ends_during_a_rename_leaves_the_work_whole(scratch, new_box):
    names = [f"{number % 10}/{number}" for number in range(300)]
    project = scratch.repository({f"old/{name}": "" for name in names} | {".gitignore": ".*\n!.gitignore\n"})
    shared_make.make(new_box(project, "first").snapshot().git.directory, scratch.environ)
    box = new_box(project).snapshot()
    async with box.open() as sandbox:
        await shell(sandbox, "for folder in old/*; do echo work > $folder/mine; done")
        await sandbox.spawn(["python3", "-c", "import os; os.rename('old', 'new')"])
        await shell(sandbox, "until find .moving-* new -name mine | grep -q .; do :; done")
    async with box.open() as sandbox:
        await box.workspace.checkpoint(sandbox)

    names += [f"{number}/mine" for number in range(10)]
    assert any({f"{folder}/{name}" for name in names} <= box.names() for folder in ("old", "new"))
