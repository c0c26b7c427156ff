"""The variables and files that lead the programs in a box to its proxy, its authority and the user's registries."""

from collections.abc import Mapping
from pathlib import Path

from matebox.config.outbound import Outbound
from matebox.config.registries.jvm import configure_maven
from matebox.config.registries.managers import MANAGERS, Manager
from matebox.config.registries.source import Answer
from matebox.gateway.egress import trust
from matebox.guest import PROXY_PORT
from matebox.policy.addresses import PROXY_URL
from matebox.process import Environ

_FOLDER = ".matebox/network"
_BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO"),
    *("AWS_CA_BUNDLE", "DENO_CERT"),
)
# Each box has a new home, so these would ask in every one, about a program that the box cannot update.
NO_UPDATE_CHECKS = {
    **dict.fromkeys(("npm_config_update_notifier", "pnpm_config_update_notifier"), "false"),
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
# Lock files often name a public git dependency by its SSH address, and a box has no key.
_GIT_OVER_HTTPS = "".join(
    f'[url "https://{host}/"]\n\tinsteadOf = git@{host}:\n\tinsteadOf = ssh://git@{host}/\n'
    for host in ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
)


def client_variables(home: str, answers: Mapping[Manager, Answer]) -> dict[str, str]:
    folder = f"{home}/{_FOLDER}"
    proxies = {"http_proxy": PROXY_URL, "https_proxy": PROXY_URL, "no_proxy": "localhost,127.0.0.1,::1,0.0.0.0"}
    java = {
        **{f"{scheme}.proxyHost": "127.0.0.1" for scheme in ("http", "https")},
        **{f"{scheme}.proxyPort": PROXY_PORT for scheme in ("http", "https")},
        "javax.net.ssl.trustStore": f"{folder}/trust.jks",
        "javax.net.ssl.trustStorePassword": trust.STORE_PASSWORD,
    }
    return {
        **proxies,
        **NO_UPDATE_CHECKS,
        **{name.upper(): value for name, value in proxies.items()},
        "YARN_HTTP_PROXY": PROXY_URL,
        "YARN_HTTPS_PROXY": PROXY_URL,
        **dict.fromkeys(_BUNDLE_VARIABLES, f"{folder}/bundle.pem"),
        "NODE_EXTRA_CA_CERTS": f"{folder}/extra.pem",
        "NODE_OPTIONS": f"--require={folder}/fetch_proxy.cjs",
        "JAVA_TOOL_OPTIONS": " ".join(f"-D{name}={value}" for name, value in java.items()),
        **{name: value for answer in answers.values() for name, value in answer.variables.items()},
    }


def client_files(authority: bytes, environ: Environ, answers: Mapping[Manager, Answer]) -> dict[str, bytes]:
    own, system = trust.certificates(authority.decode()), trust.system_certificates()
    company = trust.certificates_in(Outbound(environ).ca_files)
    # Node has the public roots built in, and parses this file at every start, so it is kept short.
    public = set(system)
    for_node = [pem for pem in company if pem not in public]
    for_node += trust.certificates_in(filter(None, [environ.get("NODE_EXTRA_CA_CERTS")]))
    settings: dict[str, str] = {}
    for manager in MANAGERS:
        if manager in answers and answers[manager].sources:
            # npm and pnpm share a file, in which the later line wins.
            settings |= {
                path: settings.get(path, "") + text for path, text in manager.configure(answers[manager]).items()
            }
    settings = {".config/git/config": _GIT_OVER_HTTPS, **configure_maven(Answer()), **settings}
    return {
        f"{_FOLDER}/bundle.pem": trust.bundle(own + company + system),
        f"{_FOLDER}/extra.pem": trust.bundle(own + for_node),
        f"{_FOLDER}/trust.jks": trust.java_store(own + company + system),
        f"{_FOLDER}/fetch_proxy.cjs": Path(__file__).with_name("fetch_proxy.cjs").read_bytes(),
        **{path: text.encode() for path, text in settings.items()},
    }
