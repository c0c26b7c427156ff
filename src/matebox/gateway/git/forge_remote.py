"""The usual ways to reach a remote: with the forge's token, and through this user's mirror of it."""

from matebox.config.paths import Paths
from matebox.forge.address import Site
from matebox.forge.tokens import find_token
from matebox.gateway.git.mirror import Mirror
from matebox.gateway.git.remote import ForgeToken, Remote
from matebox.process import Environ


def forge_token(site: Site, environ: Environ) -> ForgeToken:
    return ForgeToken(site.web, lambda: find_token(site, environ))


def mirror_of(remote: Remote, environ: Environ) -> Mirror:
    paths = Paths(environ)
    paths.make_state()
    return Mirror(paths.state / "mirrors", remote, environ)
