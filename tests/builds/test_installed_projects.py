"""What the user has already installed works in a box, with no downloads."""

import base64
import json
import os
import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from matebox.policy.confinement import Mount
from matebox.sandbox import cow
from support.published import equip, inside, outside
from support.registry import PASSWORD, pages
from support.scratch import write

CACHED = (
    *(".cache/uv/archive-v0/a", ".cache/pip/wheels/a", ".npm/_cacache/content-v2/a", ".yarn/berry/cache/a"),
    *(".local/share/pnpm/store/v10/files/a", ".cargo/registry/a", "go/pkg/mod/cache/download/a", ".m2/repository/a"),
)
PRIVATE = (".cargo/credentials.toml", ".npm/_logs/a", "go/pkg/mod/cache/vcs/a/config", ".gradle/gradle.properties")


@pytest.fixture
def registry():
    """Its replies vary by password, so that clients keep the password in their caches."""
    table = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = table.get(self.path, b"")
            kind = {str: "text/html", dict: "application/json"}.get(type(page), "application/octet-stream")
            body = page if isinstance(page, bytes) else (page if isinstance(page, str) else json.dumps(page)).encode()
            self.send_response(200 if page else 404)
            headers = {"Content-Type": kind, "Content-Length": len(body), "Vary": "Authorization", "ETag": '"1"'}
            for name, value in (*headers.items(), ("Cache-Control", "public, max-age=600")):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}"
        table |= pages(origin, "")
        yield origin
        server.shutdown()


@pytest.fixture
def offline(user):
    write(user.scratch.home, {".config/matebox/config.toml": "downloads = false\n"})


def test_caches_are_at_their_host_paths_and_no_box_changes_the_users_or_anothers(user):
    home = user.scratch.home
    write(home, dict.fromkeys((*CACHED, ".gradle/caches/modules-2/a"), "mine\n") | dict.fromkeys(PRIVATE, PASSWORD))
    write(user.project, {"service/pom.xml": "", "build.gradle.kts": "", "pnpm-lock.yaml": ""})
    files = " ".join([*(f"{home}/{name}" for name in CACHED), "~/.gradle/caches/modules-2/a"])
    for _ in range(2):
        output = inside(user, f"cat {files}; echo spoiled | tee {files} >/dev/null; ! grep -r {PASSWORD} {home} ~")
        assert output == "mine\n" * (len(CACHED) + 1)
    assert {(home / name).read_text() for name in CACHED} == {"mine\n"}
    write(home, {".config/matebox/config.toml": "caches = false\n"})
    user.shell(f"test ! -e {home}/.npm")


def test_package_managers_look_where_their_caches_are_lent(user):
    equip(user, "uv", "npm")
    write(user.scratch.home, dict.fromkeys(CACHED, ""))
    asked = "uv cache dir; npm config get cache"
    assert inside(user, asked) == outside(user, asked)


def test_a_variable_cannot_lend_the_users_home_as_a_cache(user):
    write(user.scratch.home, {"archive-v0/a": "", "private": ""})
    user.shell(f"test ! -e {user.scratch.home}/private", env={"UV_CACHE_DIR": str(user.scratch.home)})


def test_without_overlays_a_cache_starts_empty_and_is_not_copied(scratch):
    write(scratch.root, {"cache/large": ""})
    (lent,) = cow.lend(
        shutil.which("false"), [Mount(f"{scratch.root}/cache", "/c", "cache")], scratch.root / "box", scratch.root
    )
    assert os.listdir(lent.source) == []


@pytest.mark.slow
def test_passwords_that_package_managers_keep_in_their_caches_stay_out(user, registry, offline):
    equip(user, "uv", "npm", "pip")
    registry = registry.replace("//", f"//builder:{PASSWORD}@")
    user.scratch.commit(user.project, {"package.json": "{}"})
    outside(
        user,
        f"""npm install --no-audit --registry {registry}/npm greeting; rm -r node_modules
        uv pip install --target ../uv -i {registry}/python/simple greeting
        pip download -d ../pip --disable-pip-version-check --trusted-host 127.0.0.1 -i {registry}/python/simple greeting
        mkdir ~/.cache/pip/wheels; sed -i 's/builder:[^@]*@//' package-lock.json""",
    )
    encoded = base64.b64encode(f"builder:{PASSWORD}".encode()).decode()
    search = f"grep -rlE '{PASSWORD}|{encoded}' {user.scratch.home} || true"
    assert all(name in outside(user, search) for name in ("/.cache/uv/", "/.cache/pip/", "/_cacache/"))
    assert inside(user, search) == ""
    assert "hello" in inside(user, "npm ci --offline; node -r greeting -e ''")


SIGNED = f"https://builder:{PASSWORD}@registry.example.test"
NOTES_IN_CACHES = {
    ".m2/repository/b/1/a-1.pom.lastUpdated": SIGNED.replace(":", "\\:") + "/.error=",
    ".m2/repository/b/resolver-status.properties": SIGNED.replace(":", "\\:"),
    ".gradle/caches/modules-2/metadata-2.107/resource-at-url.bin": f"\0{SIGNED}",
    ".cache/yarn/v6/npm-a/node_modules/@team/a/.yarn-metadata.json": json.dumps(SIGNED),
    ".cache/yarn/v6/.tmp/a/.yarn-metadata.json": json.dumps(SIGNED),
    ".cache/uv/simple-v9/index/a": SIGNED,
    ".cache/pip/http-v2/a": SIGNED,
    ".npm/_cacache/index-v5/a": SIGNED,
}


def test_passwords_in_the_urls_that_package_managers_note_stay_out(user):
    home, records = user.scratch.home, (".modules.yaml", ".package-lock.json", ".yarn-integrity")
    kept = {".m2/repository/b/1/a-1.jar": ""}
    write(home, NOTES_IN_CACHES | kept | dict.fromkeys(CACHED, ""))
    user.scratch.commit(user.project, dict.fromkeys(("pom.xml", "a.gradle", "yarn.lock", ".gitignore"), "node_modules"))
    write(user.project / "node_modules", dict.fromkeys(records, f"{SIGNED}/npm ssh://git@example.test\n"))

    output = inside(
        user,
        f"test -e {home}/.m2/repository/b/1/a-1.jar -a -d ~/.gradle/caches\n"
        "cat node_modules/.[mpy]*\n"
        f"grep -rl {PASSWORD} {home} ~ . || true",
    )

    assert output == "https://registry.example.test/npm ssh://git@example.test\n" * 3


def test_a_copied_dependency_folder_has_no_password_either(scratch):
    write(scratch.root, {"node_modules/.modules.yaml": SIGNED})
    folder = Mount(f"{scratch.root}/node_modules", "/c", "cow")
    (lent,) = cow.lend(shutil.which("false"), [folder], scratch.root / "box", scratch.root)
    assert Path(lent.source, ".modules.yaml").read_text() == "https://registry.example.test"


def test_a_lent_folder_can_be_removed_and_installed_again(user, registry):
    equip(user, "npm")
    manifest = {"package.json": '{"dependencies": {"greeting": "1"}}', "pom.xml": "", "old/file": ""}
    user.scratch.commit(user.project, manifest | {".gitignore": "node_modules\ntarget\n"})
    write(user.project, dict.fromkeys(("node_modules/.stale", "node_modules/st ale/a", "target/a.class"), ""))
    write(user.scratch.home, {".npmrc": f"registry={registry}/npm/"})
    script = """test ! -e target
        rm node_modules 2>/dev/null && exit 1
        ln -s $PWD/node_modules /tmp/node_modules; rm -r /tmp/node_modules; test -e node_modules/.stale
        rm -rf old node_modules/; test ! -e old -a ! -e node_modules
        npm install --silent; touch node_modules/stale; npm ci --silent; ls node_modules"""

    assert user.shell(f"set -e; {script}").stdout == "greeting\n"
    assert (user.project / "node_modules/.stale").exists()


BACKEND = """
import zipfile
def build_editable(directory, config_settings=None, metadata_directory=None):
    import greeting, os
    with zipfile.ZipFile(f"{directory}/app-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("app.pth", os.path.abspath("src"))
        wheel.writestr("app-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: app\\nVersion: 1\\n")
        wheel.writestr("app-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("app-1.dist-info/RECORD", "")
    return "app-1-py3-none-any.whl"
"""
PYPROJECT = """
project = {{name = "app", version = "1", requires-python = ">=3.9", dependencies = ["greeting"]}}
build-system = {{requires = ["greeting"], build-backend = "backend", backend-path = ["."]}}
tool.uv.index = [{{url = "{index}/python/simple", default = true}}]
"""


def test_an_installed_uv_project_runs_at_once_with_a_python_that_is_not_on_the_path(user, registry, offline):
    equip(user, "uv")
    prefix, version = user.scratch.root / "pythons/one", f"python3.{sys.version_info.minor}"
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(os.path.realpath(sys.executable), prefix / "bin" / version)
    unwanted = shutil.ignore_patterns("site-packages", "test", "__pycache__", "config-*", "idlelib")
    shutil.copytree(f"{sys.base_prefix}/lib/{version}", prefix / "lib" / version, ignore=unwanted)
    (prefix.parent / "newest").symlink_to(prefix)
    files = {
        "pyproject.toml": PYPROJECT.format(index=registry),
        "backend.py": BACKEND,
        "src/sample.py": "import greeting",
    }
    user.scratch.commit(user.project, files | {".gitignore": ".venv\n__pycache__\n"})
    outside(user, f"uv sync --python {prefix.parent}/newest/bin/{version}")

    assert inside(user, "uv run python -m sample") == "hello\n"


def test_an_installed_pnpm_workspace_runs_at_once_and_can_install_again(user, registry, offline):
    equip(user, "pnpm")
    app = {"name": "app", "dependencies": {"lib": "workspace:*"}, "scripts": {"test": "node -r lib -e ''"}}
    files = {
        "package.json": "{}",
        "pnpm-workspace.yaml": "packages: [packages/*]",
        "packages/app/package.json": json.dumps(app),
        "packages/lib/package.json": json.dumps({"name": "lib", "dependencies": {"greeting": "1"}}),
        "packages/lib/index.js": "require('greeting')",
        ".npmrc": f"registry={registry}/npm/",
        ".gitignore": "node_modules\n",
    }
    user.scratch.commit(user.project, files)
    outside(user, "pnpm install")

    output = inside(user, "pnpm -r test; rm -r node_modules packages/*/node_modules; pnpm i --offline; pnpm -r test")

    assert output.count("hello") == 2
    assert "changed in the box" not in output


def test_pnpm_makes_no_store_among_the_projects_files(user):
    equip(user, "pnpm")
    user.scratch.commit(user.project, {"web/package.json": "{}"})
    assert inside(user, "cd web; pnpm store path").startswith("/home/box/")


POM = """<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><packaging>pom</packaging>
<parent><groupId>demo</groupId><artifactId>greeting</artifactId><version>1.0</version></parent>
<repositories><repository><id>own</id><url>ORIGIN/maven</url></repository></repositories></project>"""
GRADLE = """repositories { maven { url = "ORIGIN/maven"; allowInsecureProtocol = true } }
configurations { lib }
dependencies { lib "demo:greeting:1.0@pom" }
tasks.register("show") { def files = configurations.lib; doLast { println files.singleFile.text } }"""
CARGO = """package = {name = "app", version = "1.0.0"}
dependencies.greeting = {version = "1", registry = "own"}"""
# A project's files, what the user ran, and what must then work in a box with no downloads.
FETCHED = {
    "cargo": (
        {
            "Cargo.toml": CARGO,
            "src/lib.rs": "",
            ".cargo/config.toml": 'registry.global-credential-providers = ["cargo:token"]\n'
            'registries.own = {index = "sparse+ORIGIN/cargo/index/", token = "any"}',
        },
        "cargo build",
        "cargo build -v --offline 2>&1 | grep 'Fresh greeting'",
    ),
    "go": (
        {"go.mod": "module app\nrequire example.test/greeting v1.0.0\n"},
        "GOPROXY=ORIGIN/go GOSUMDB=off GOFLAGS=-modcacherw go mod download example.test/greeting",
        "GOPROXY=off go mod download example.test/greeting",
    ),
    "mvn": (
        {"pom.xml": POM},
        "mvn -B -q validate",
        "mvn -B -q --offline validate",
    ),
    "gradle": (
        {"settings.gradle": "", "build.gradle": GRADLE},
        "gradle -q --no-daemon show",
        "gradle -q --no-daemon --offline show",
    ),
    "pnpm": (
        {"package.json": "{}", ".npmrc": "update-notifier=false"},
        "pnpm add greeting --registry ORIGIN/npm/; rm -r node_modules",
        "pnpm install --offline --frozen-lockfile; node -r greeting -e ''",
    ),
    "yarn": (
        {"package.json": "{}", ".yarnrc.yml": "npmRegistryServer: ORIGIN/npm\nunsafeHttpWhitelist: [127.0.0.1]"},
        "yarn add greeting",
        "YARN_ENABLE_NETWORK=0 yarn install; yarn node -r greeting -e ''",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("program", FETCHED)
def test_what_the_user_has_downloaded_is_not_downloaded_again(user, registry, offline, program):
    files, fetch, use = FETCHED[program]
    equip(user, program)
    # Java takes the home from the password file.
    java = {"JAVA_TOOL_OPTIONS": f"-Duser.home={user.scratch.home}"}
    write(user.project, {name: text.replace("ORIGIN", registry) for name, text in files.items()})
    write(user.project, {".gitignore": "target\n.gradle\n.yarn\n.pnp.*\n"})
    outside(user, fetch.replace("ORIGIN", registry), env=java)
    inside(user, use)


@pytest.mark.slow
@pytest.mark.parametrize("program", ["mvn", "gradle"])
def test_a_password_that_a_failed_download_left_in_a_cache_stays_out(user, registry, program):
    files, fetch, _ = FETCHED[program]
    equip(user, program)
    home, signed = user.scratch.home, registry.replace("//", f"//builder:{PASSWORD}@")
    missing = {"1.0</version>": "2.0</version>", "@pom": "@jar", "ORIGIN": signed}
    for name, text in files.items():
        write(user.project, {name: re.sub("|".join(missing), lambda match: missing[match[0]], text)})
    outside(user, f"! {fetch}", env={"JAVA_TOOL_OPTIONS": f"-Duser.home={home}"})
    search = f"grep -rl {PASSWORD} {home} ~ || true"
    assert re.search("lastUpdated|modules-2", outside(user, search))
    assert user.shell(search).stdout == ""
