"""The caches that note URLs are lent as they were, and no password reaches a box through them."""

import errno
import os

from matebox.box.package_caches import PackageCaches
from matebox.policy.confinement import Mount
from matebox.sandbox.url_passwords import freeze
from support.sandboxes import running, shell
from support.scratch import write

SIGNED = "https://builder:made-up-secret@registry.example.test"
STORE = ".local/share/pnpm/store"
PACKAGES = (".m2/repository/a/a.jar", ".gradle/caches/modules-2/a.jar", f"{STORE}/v10/files/a", f"{STORE}/v11/files/a")
CLEAN_NOTES = (
    ".m2/repository/a/resolver-status.properties",
    ".gradle/caches/modules-2/metadata-2.107/resource-at-url.bin",
    f"{STORE}/v10/index/00/0-a@1.json",
    f"{STORE}/v11/index.db",
)
SIGNED_NOTES = (
    *(name for name in CLEAN_NOTES if "/v10/" not in name),
    ".m2/repository/b/b.pom.lastUpdated",
    ".cache/yarn/v6/npm-b/node_modules/b/.yarn-metadata.json",
    f"{STORE}/v10/https+++builder+made-up-secret@registry.example.test/integrity.json",
    f"{STORE}/v10/index/00/0-https+++builder+made-up-secret@registry.example.test.json",
    f"{STORE}/v11/index.db-wal",
    f"{STORE}/v11/tmp/clone/.git/config",
)


async def test_a_password_that_is_first_used_while_a_box_runs_reaches_no_box(scratch):
    home, project = scratch.home, scratch.root / "project"
    write(project, dict.fromkeys(("pom.xml", "build.gradle", "yarn.lock", "node_modules/.modules.yaml"), ""))
    write(home, dict.fromkeys((*PACKAGES, *CLEAN_NOTES, ".cache/yarn/v6/npm-a/a"), "clean\n"))
    search = f"grep -rl made-up-secret . ~ {home} || find ~ {home} -name '*made-up-secret*'"

    def box(name):
        lent = Mount(f"{project}/node_modules", f"{project}/node_modules", "cow")
        return running(scratch, name, mounts=(lent, *PackageCaches(scratch.environ, project, lend=True).mounts))

    def show(names):
        return "cat " + " ".join(f"{'~' if name.startswith('.gradle') else home}/{name}" for name in names)

    async with box("first") as sandbox:
        write(project / "node_modules", dict.fromkeys((".modules.yaml", ".package-lock.json"), SIGNED))
        write(home, dict.fromkeys(SIGNED_NOTES, SIGNED))
        assert await shell(sandbox, search) == ""
        assert (await shell(sandbox, show(PACKAGES + CLEAN_NOTES))).split() == ["clean"] * 8
    for name in ("first", "later"):
        async with box(name) as sandbox:
            assert await shell(sandbox, search) == ""
            assert (await shell(sandbox, show(PACKAGES))).split() == ["clean"] * 4


def test_a_node_modules_from_pnpm_brings_its_store_however_deep_it_is(user):
    store = user.scratch.home / STORE
    write(store, {"v10/files/a": "stored\n"})
    user.scratch.commit(user.project, {".gitignore": "node_modules\n", "a/b/[c]/pnpm-lock.yaml": ""})
    write(user.project, {"a/b/[c]/node_modules/.modules.yaml": ""})
    assert user.shell(f"cat {store}/v10/files/a ~/.config/pnpm/rc").stdout == f"stored\nstore-dir={store}\n"


def test_pnpms_database_is_lent_from_another_disk_too(tmp_path, monkeypatch):
    write(tmp_path / "v11", {"index.db": "clean", "files/a": "", "projects/other": ""})

    def link(*_, **__):
        raise OSError(errno.EXDEV, "another disk")

    monkeypatch.setattr(os, "link", link)
    freeze(f"{tmp_path}/v11", f"{tmp_path}/frozen")
    assert os.listdir(tmp_path / "frozen") == ["index.db"]
