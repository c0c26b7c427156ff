import ssl
import subprocess
import sys

import pytest
import trustme

from matebox.config.outbound import Outbound, _trusting
from matebox.errors import UsageError


def test_the_systems_certificates_are_not_parsed_again_when_a_variable_names_them(tmp_path):
    (tmp_path / "link.pem").symlink_to(ssl.get_default_verify_paths().cafile)
    assert Outbound({"CURL_CA_BUNDLE": str(tmp_path / "link.pem")}).tls is Outbound({}).tls


def test_all_routes_share_one_context_for_a_private_authority(tmp_path):
    trustme.CA(organization_name="Company").cert_pem.write_to_path(tmp_path / "ca.pem")
    first, second = (Outbound({"SSL_CERT_FILE": str(tmp_path / "ca.pem")}).tls for _ in range(2))
    assert first is second
    assert "Company" in repr(first.get_ca_certs())


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"missing\.pem"):
        Outbound({"SSL_CERT_FILE": str(tmp_path / "missing.pem")}).aiohttp_tls("https", None)


def test_only_plain_http_goes_without_the_certificates():
    outbound = Outbound({})
    assert outbound.aiohttp_tls("https", None) is outbound.aiohttp_tls("http", "HTTPS://proxy.test") is outbound.tls
    assert outbound.aiohttp_tls("http", "http://proxy.test") is True


def test_aiohttp_loads_no_certificates_and_later_contexts_do(tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    script = """
import contextlib, io, sys
from matebox.cli.main import main
from matebox.config.outbound import Outbound
sys.argv[1:] = ["--version"]
with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
    main()
from aiohttp import connector
for context in (connector._SSL_CONTEXT_VERIFIED, Outbound({}).tls):
    print(context.verify_mode.name, context.cert_store_stats()["x509"])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], env={"SSL_CERT_FILE": str(tmp_path / "ca.pem")})
    assert printed.decode().splitlines() == ["CERT_REQUIRED 0", "CERT_REQUIRED 1"]


def test_certificates_are_judged_alike_on_every_python(monkeypatch):
    strict = ssl.create_default_context()
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    monkeypatch.setattr(ssl, "create_default_context", lambda: strict)

    context = _trusting.__wrapped__(())

    assert not context.verify_flags & ssl.VERIFY_X509_STRICT
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)


def test_a_python_with_no_authorities_takes_those_of_macos(tmp_path, monkeypatch):
    trustme.CA(organization_name="Apple's").cert_pem.write_to_path(tmp_path / "cert.pem")
    monkeypatch.setattr("matebox.config.outbound._MACOS_AUTHORITIES", str(tmp_path / "cert.pem"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))

    assert "Apple's" in repr(_trusting.__wrapped__(()).get_ca_certs())


def test_an_empty_system_bundle_does_not_stop_a_private_authority(tmp_path, monkeypatch):
    trustme.CA(organization_name="Company").cert_pem.write_to_path(tmp_path / "ca.pem")
    (empty := tmp_path / "empty.pem").touch()
    system = ssl.get_default_verify_paths()._replace(cafile=str(empty), openssl_cafile=str(empty))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: system)

    assert "Company" in repr(_trusting.__wrapped__((str(tmp_path / "ca.pem"),)).get_ca_certs())
