"""How the host reaches the network: the company proxy and private CA named in the environment."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from matebox.errors import UsageError
from matebox.process import Environ

if TYPE_CHECKING:
    import ssl

    import aiohttp

_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO")
_MACOS_AUTHORITIES = "/private/etc/ssl/cert.pem"
_LOADING = threading.Lock()


def basic_authorization(url: str) -> str | None:
    """The header value for the user name and password in a URL."""
    from base64 import b64encode
    from urllib.parse import unquote_to_bytes, urlsplit

    parts = urlsplit(url)
    if not parts.username and not parts.password:
        return None
    return "Basic " + b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}")).decode()


@cache
def _trusting(ca_files: tuple[str, ...]) -> ssl.SSLContext:
    """One for all routes, since the system's certificates take 20 ms to parse."""
    import ssl

    context, system = ssl.create_default_context(), ssl.get_default_verify_paths()
    # Python 3.13 began to refuse company authorities that curl, git and browsers accept, for how they are encoded.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    # python.org's builds for macOS come with no authorities.
    bundle = system.cafile or (_MACOS_AUTHORITIES if os.path.exists(_MACOS_AUTHORITIES) else None)
    context.set_alpn_protocols(["http/1.1"])
    # `cli.main` hides the system's bundle from OpenSSL's own search.
    for path in filter(None, (bundle, *ca_files)):
        try:
            context.load_verify_locations(path)
        except OSError as error:
            if path == system.openssl_cafile:  # It may be empty where only a company's authority is trusted.
                continue
            raise UsageError(
                f"cannot load the CA certificates in {path}: {error}",
                hint=f"correct or unset whichever of {', '.join(_CA_VARIABLES)} names it",
            ) from error
    return context


class Outbound:
    def __init__(self, environ: Environ) -> None:
        self._environ = environ

    def _variable(self, name: str) -> str:
        return self._environ.get(name) or self._environ.get(name.upper(), "")

    def proxy_for(self, scheme: str, host: str, port: int) -> str | None:
        proxy = self._variable(f"{scheme}_proxy") or self._variable("all_proxy")
        if not proxy:
            return None
        import urllib.request

        exempt = {"no": self._variable("no_proxy")}
        if urllib.request.proxy_bypass_environment(f"{host}:{port}", exempt):  # type: ignore[attr-defined]
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    @property
    def ca_files(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self._environ.get, _CA_VARIABLES))))

    @cached_property
    def _private_ca_files(self) -> tuple[str, ...]:
        """Each file once, without the system's own, which many images name in every variable."""
        import ssl

        files = {os.path.realpath(path): path for path in self.ca_files}
        if system := ssl.get_default_verify_paths().cafile:
            files.pop(os.path.realpath(system), None)
        return tuple(files.values())

    @property
    def tls(self) -> ssl.SSLContext:
        with _LOADING:
            return _trusting(self._private_ca_files)

    def load_tls_meanwhile(self) -> None:
        """OpenSSL parses the certificates on another core, before the first connection needs them."""

        def load() -> None:
            with suppress(UsageError):  # It is raised again where the context is needed.
                _ = self.tls

        threading.Thread(target=load).start()

    def aiohttp_tls(self, scheme: str, proxy: str | None) -> ssl.SSLContext | bool:
        """Plain HTTP does not wait for the certificates."""
        return self.tls if "https" in (scheme, (proxy or "")[:5].lower()) else True

    def session(self, url: str, *, may_redirect: bool = False, **options: Any) -> aiohttp.ClientSession:
        """A client for one service. It keeps no cookies and never reads `.netrc`."""
        import aiohttp
        from yarl import URL

        target = URL(url)
        proxy = self.proxy_for(target.scheme, target.host or "", target.port or 0)
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self.tls if may_redirect else self.aiohttp_tls(target.scheme, proxy)),
            proxy=proxy,
            cookie_jar=aiohttp.DummyCookieJar(),
            **options,
        )
