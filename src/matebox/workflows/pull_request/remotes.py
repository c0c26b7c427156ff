"""Reaching a target's remotes with the user's git settings and their current token."""

import time
from contextlib import suppress
from pathlib import Path

from matebox.config.load import Flags, load_config
from matebox.config.paths import Paths
from matebox.config.variables import held_secrets
from matebox.errors import MateboxError
from matebox.forge.address import Site
from matebox.forge.tokens import TOKEN_VARIABLES, find_token
from matebox.gateway.git.destination import Destination
from matebox.gateway.git.forge_remote import mirror_of
from matebox.gateway.git.remote import ForgeToken, Remote
from matebox.gateway.git.transport import without_credentials
from matebox.git import Git
from matebox.process import Environ
from matebox.workflows.pull_request.target import Place, Target


def remote_urls(checkout: Path, environ: Environ) -> dict[str, str]:
    """By name, as the user wrote them, credentials included."""
    listed = Git.checkout(checkout, environ).attempt("config", "-z", "--get-regexp", r"^remote\..*\.url$").text
    entries = (entry.partition("\n") for entry in reversed(listed.split("\0")[:-1]))
    return {key.removeprefix("remote.").removesuffix(".url"): url for key, _, url in entries}


class Remotes:
    def __init__(self, checkout: Path | None, started_in: Path, environ: Environ) -> None:
        self.checkout = checkout if checkout and checkout.is_dir() else None
        self.secrets = set(held_secrets(environ))
        """Every credential that the host has held so far."""
        self._started_in = started_in
        self._environ = environ
        self._since = time.time()
        urls = remote_urls(self.checkout, environ).values() if self.checkout else ()
        self._written = {without_credentials(url): url for url in urls}

    def environ(self) -> Environ:
        """With a token that the user has since renewed in a settings file."""
        files = (self._started_in / ".env", Paths(self._environ).config / "env")
        if any(file.is_file() and file.stat().st_mtime > self._since for file in files):
            others = {name: value for name, value in self._environ.items() if name not in TOKEN_VARIABLES}
            with suppress(MateboxError):
                renewed = {**self._environ, **load_config(self._started_in, others, Flags()).environ}
                self.secrets |= held_secrets(renewed)
                return renewed
        return self._environ

    def token(self, site: Site) -> str | None:
        if token := find_token(site, self.environ()):
            self.secrets.add(token)
        return token

    def remote(self, place: Place) -> Remote:
        site = place.repository.site if place.repository else None
        token = ForgeToken(site.web, lambda: self.token(site)) if site else None
        return Remote(self._written.get(place.url, place.url), self._environ, checkout=self.checkout, token=token)

    def destination(self, target: Target, began_at: str | None = None) -> Destination:
        mirror = mirror_of(self.remote(target.home), self._environ)
        fork = self.remote(target.fork) if target.fork else None
        return Destination(
            mirror, target.branch, target.base, target.default_branch, fork, target.read_only_pull, began_at
        )
