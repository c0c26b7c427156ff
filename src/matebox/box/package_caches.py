"""The user's package caches, which a box borrows copy-on-write.

Only packages are lent. Most managers also keep the requests that fetched them, passwords included.
"""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from matebox.guest.workspace_files import is_inside, read_file
from matebox.policy.confinement import Mount
from matebox.process import Environ
from matebox.sandbox.interior import HOME

_PNPM_STORE = ".local/share/pnpm/store"
_CARGO_SETTINGS = ".cargo/config.toml"


def _uv_private(root: str) -> Iterator[str]:
    """All that did not come from the public index. A bucket that the user's uv makes later is hidden in advance."""
    names = os.listdir(root)
    for kind in ("simple", "flat-index", "wheels", "sdists"):
        versions = [int(match[1]) for name in names if (match := re.fullmatch(rf"{kind}-v(\d+)", name))]
        later = range(max(versions) + 1, max(versions) + 4) if versions else range(40 if kind == "simple" else 12)
        yield from (f"{kind}-v{version}" for version in later)
        origins = ("index", "url", "git", "path", "editable")
        yield from (f"{kind}-v{version}/{origin}" for version in versions for origin in origins)
    yield from (f"{kind}-v{version}" for kind in ("git", "builds", "environments") for version in range(4))
    shared = r"(simple|flat-index|wheels|sdists|archive)-v\d+|CACHEDIR.TAG|\.gitignore"
    yield from (name for name in names if not re.fullmatch(shared, name))


class Cache(NamedTuple):
    places: str
    """The user's folder is the first of these whose variable is set."""
    marker: str
    """What must be in it, so that a variable cannot lend just any folder."""
    parts: str = "."
    hidden: Callable[[str], Iterator[str]] = lambda root: iter(())
    """Given the folder of a part, the paths in it that a box does not get."""
    frozen: str = ""
    """The parts in which the next note of a URL cannot be hidden in advance, so the box must not see it arrive."""
    used_by: str = ""
    """Freezing takes time, so such a cache needs one of these files near the project's top or in a lent folder."""
    variables: Mapping[str, str] = {}
    """What makes the box's programs use it at its host path, for which `{}` stands."""
    in_home: str = ""
    """Where it goes instead, if nothing records its path and no variable can name it alone."""


# fmt: off
CACHES = {
    "uv": Cache("$UV_CACHE_DIR $XDG_CACHE_HOME/uv $HOME/.cache/uv", "archive-v0",
                hidden=_uv_private, variables={"UV_CACHE_DIR": "{}"}),
    "pip": Cache("$PIP_CACHE_DIR $XDG_CACHE_HOME/pip $HOME/.cache/pip", "wheels", "wheels",
                 variables={"PIP_CACHE_DIR": "{}"}),
    "npm": Cache("$npm_config_cache $NPM_CONFIG_CACHE $HOME/.npm", "_cacache/content-v2", "_cacache",
                 hidden=lambda root: (f"index-v{version}" for version in range(5, 9)),
                 variables={"npm_config_cache": "{}"}),
    "pnpm": Cache(f"$pnpm_config_store_dir $npm_config_store_dir $PNPM_HOME/store $XDG_DATA_HOME/pnpm/store "
                  f"$HOME/{_PNPM_STORE}", "", "v3/files v10/files v10/links v10/index v11 v11/files v11/links",
                  frozen="v10/index v11", used_by="pnpm-*.yaml .modules.yaml"),
    # Yarn 1's is not lent: it notes a URL in each unpacked package, and has too many files to freeze.
    "yarn": Cache("$YARN_GLOBAL_FOLDER $XDG_DATA_HOME/yarn/berry $HOME/.yarn/berry", "cache", "cache",
                  variables={"YARN_GLOBAL_FOLDER": "{}"}),
    "corepack": Cache("$COREPACK_HOME $XDG_CACHE_HOME/node/corepack $HOME/.cache/node/corepack", "v1", "v1",
                      variables={"COREPACK_HOME": "{}"}),
    "cargo": Cache("$CARGO_HOME $HOME/.cargo", "registry", "registry git",
                   variables={"CARGO_HOME": "{}", "CARGO_INSTALL_ROOT": f"{HOME}/.local"}),
    "go": Cache("$GOMODCACHE $GOPATH/pkg/mod $HOME/go/pkg/mod", "cache/download",
                hidden=lambda root: iter(["cache/vcs"]), variables={"GOMODCACHE": "{}"}),
    "maven": Cache("$HOME/.m2/repository", "", frozen=".", used_by="pom.xml",
                   variables={"MAVEN_OPTS": "-Dmaven.repo.local={}"}),
    "gradle": Cache("$GRADLE_USER_HOME $HOME/.gradle", "", "caches/modules-2 wrapper/dists",
                    frozen="caches/modules-2", used_by="*.gradle*", in_home=".gradle"),
}
# fmt: on


class PackageCaches:
    def __init__(self, environ: Environ, project: Path, *, lend: bool, beside: Sequence[Mount] = ()) -> None:
        """`beside` is what the box borrows of the project."""
        self.mounts: tuple[Mount, ...] = ()
        # The cache and the workspace are different mounts, and uv would warn that it cannot link between them.
        self.variables: dict[str, str] = {"UV_LINK_MODE": "copy"}
        self._lent: dict[str, str] = {}
        if not lend:
            return
        environ = _pnpm_setting(environ) | dict(environ)
        for name, cache in CACHES.items():
            root = _find(cache, environ)
            if root and _stands_apart(root, str(project), environ) and _is_used(cache, project, beside):
                self._lend(name, cache, root)

    def home_files(self, home: str, settings: Mapping[str, bytes]) -> dict[str, bytes]:
        """The package managers' `settings`, by their paths from `home`, with what the caches add to them."""
        # Left to itself, pnpm would make a store inside the workspace, which is a file system of its own.
        store = self._lent.get("pnpm", f"{home}/{_PNPM_STORE}")
        files = {
            **settings,
            ".config/pnpm/rc": os.fsencode(f"store-dir={store}\n"),
            ".config/pnpm/config.yaml": os.fsencode(f"storeDir: '{store}'\n"),
        }
        if "cargo" in self._lent and _CARGO_SETTINGS in settings:
            files[f"{self._lent['cargo']}/config.toml"] = settings[_CARGO_SETTINGS]
        return files

    def _lend(self, name: str, cache: Cache, root: str) -> None:
        parts = [part for part in cache.parts.split() if os.path.isdir(f"{root}/{part}")]
        if not parts:
            return
        target = f"{HOME}/{cache.in_home}" if cache.in_home else root
        mounts = []
        for part in parts:
            source = os.path.normpath(f"{root}/{part}")
            hidden = tuple(dict.fromkeys(cache.hidden(source)))
            mounts.append(Mount(source, f"{target}/{part}", "cache", hidden, part in cache.frozen.split()))
        if parts != ["."] and not cache.in_home:
            mounts.append(Mount(root, root, "blank"))
        if name == "cargo" and os.path.isdir(programs := f"{root}/bin"):
            mounts.append(Mount(programs, programs))
        self.mounts += tuple(mounts)
        self.variables |= {variable: value.format(root) for variable, value in cache.variables.items()}
        self._lent[name] = root


def _find(cache: Cache, environ: Environ) -> str | None:
    for place in cache.places.split():
        variable, _, below = place.removeprefix("$").partition("/")
        if value := environ.get(variable):
            root = os.path.normpath(f"{value.split(os.pathsep)[0]}/{below}")
            return root if os.path.isabs(root) and os.access(f"{root}/{cache.marker}", os.R_OK | os.X_OK) else None
    return None


def _is_used(cache: Cache, project: Path, borrowed: Sequence[Mount]) -> bool:
    folders = ["", "*/", "*/*/", *(f"{glob.escape(mount.source)}/" for mount in borrowed if mount.mode == "cow")]
    patterns = [folder + name for folder in folders for name in cache.used_by.split()]
    return not patterns or any(any(glob.iglob(pattern, root_dir=project)) for pattern in patterns)


def _stands_apart(root: str, project: str, environ: Environ) -> bool:
    """Whether the folder is no part of the project, and holds neither that nor the user's home."""
    real = os.path.realpath(root)
    home = os.path.realpath(environ.get("HOME", "/"))
    return not (is_inside(real, [project]) or any(is_inside(path, [real.rstrip("/")]) for path in (project, home)))


def _pnpm_setting(environ: Environ) -> dict[str, str]:
    """The store that the user's own files choose. pnpm refuses a node_modules that was made from another."""
    home = environ.get("HOME", "")
    folder = f"{environ.get('XDG_CONFIG_HOME') or home + '/.config'}/pnpm"
    text = "\n".join(map(read_file, (f"{home}/.npmrc", f"{folder}/rc", f"{folder}/config.yaml")))
    found = re.search(r"""(?m)^\ufeff?[ \t]*(?:store-dir[ \t]*=|storeDir:)[ \t]*["']?(.+?)["']?\s*$""", text)
    return {"npm_config_store_dir": re.sub(r"^~(?=/)", lambda _: home, found[1])} if found else {}
