import asyncio
import ssl
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple

import certifi
import pytest
import uvloop
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, pkcs7

from kingclaw.lib.web import fetch as fetching
from kingclaw.lib.web import tls
from kingclaw.lib.web.fetch import fetch
from kingclaw.lib.web.throttle import SourceError
from kingclaw.platform.settings import Settings
from tests.support.loopback import loopback

ALLOWED = Settings({"KINGCLAW_PRIVATE_HOSTS": "127.0.0.1"})


class Issued(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    def encoded(self, encoding=Encoding.DER):
        return self.certificate.public_bytes(encoding)


def issue(name, by=None, *extensions, ca=True, days=1, issuer_name=None):
    """Like TWCA's root, none has a key identifier, which strict verification wants."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    own = x509.Name.from_rfc4514_string(f"CN={issuer_name or name}")
    builder = x509.CertificateBuilder(
        issuer_name=by.certificate.subject if by else own,
        subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(9),
        not_valid_after=now + timedelta(days),
    ).add_extension(x509.BasicConstraints(ca, None), critical=True)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    return Issued(builder.sign(by.key if by else key, hashes.SHA256()), key)


@pytest.fixture
def root(tmp_path, monkeypatch):
    """Only certifi has it, and contexts start with the flags of Python 3.13."""
    root, create = issue("root"), ssl.create_default_context

    def create_strict():
        context = create()
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    (bundle := tmp_path / "roots.pem").write_bytes(root.encoded(Encoding.PEM))
    monkeypatch.setattr(certifi, "where", lambda: str(bundle))
    monkeypatch.setattr(ssl, "create_default_context", create_strict)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    tls.default_context.cache_clear()
    yield root
    tls.default_context.cache_clear()
    fetching._completed.clear()


@pytest.fixture
def site(tmp_path):
    @asynccontextmanager
    async def site(issuer, published, *, sends=(), address="127.0.0.1", days=1):
        """An https server whose certificate names a second server, which has `published`."""
        asked = []

        async def answer(request):
            asked.append(request.path)
            return web.Response(body=published if request.path == "/issuer" else b"page")

        plain, secure = web.Application(), web.Application()
        for app in (plain, secure):
            app.router.add_get("/{path}", answer)
        async with loopback(plain) as url:
            where = x509.UniformResourceIdentifier(f"{url}/issuer")
            access = x509.AccessDescription(x509.AuthorityInformationAccessOID.CA_ISSUERS, where)
            names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
            leaf = issue(
                "site", issuer, names, x509.AuthorityInformationAccess([access]), ca=False, days=days
            )
            key = leaf.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
            chain = b"".join(each.encoded(Encoding.PEM) for each in (leaf, *sends))
            (file := tmp_path / "site.pem").write_bytes(key + chain)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(file)
            async with loopback(secure, context) as url:
                yield f"{url}/page", asked

    return site


async def test_a_root_that_only_certifi_has_verifies(root, site):
    middle = issue("middle", root)
    async with site(middle, b"", sends=[middle]) as (url, asked):
        assert ((await fetch(url, ALLOWED)).body, asked) == (b"page", ["/page"])


@pytest.mark.parametrize("form", ["der", "pem", "pkcs7"])
async def test_an_omitted_intermediate_is_fetched_once(root, site, form):
    middle = issue("middle", root)
    published = {
        "der": middle.encoded(),
        "pem": middle.encoded(Encoding.PEM),
        "pkcs7": pkcs7.serialize_certificates([root.certificate, middle.certificate], Encoding.DER),
    }
    async with site(middle, published[form]) as (url, asked):
        assert [(await fetch(url, ALLOWED, trusted=True)).body for _ in range(2)] == [b"page"] * 2
        assert asked == ["/issuer", "/page", "/page"]


def test_it_is_fetched_on_the_event_loop_that_services_use(root, site):
    async def read():
        middle = issue("middle", root)
        async with site(middle, middle.encoded()) as (url, _):
            return (await fetch(url, ALLOWED)).body

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        assert runner.run(read()) == b"page"


@pytest.mark.parametrize(
    "make",
    [
        lambda root: issue("own root"),
        lambda root: issue("own root", issuer_name="OWN ROOT"),  # one name to OpenSSL
        lambda root: issue("middle", issue("another root")),
        lambda root: issue("middle", issue("root")),
        lambda root: issue("no authority", root, ca=False),
    ],
)
async def test_a_fetched_certificate_is_never_trusted_for_itself(root, site, make):
    issuer = make(root)
    async with site(issuer, issuer.encoded()) as (url, asked):
        with pytest.raises(SourceError, match="no trusted root has signed"):
            await fetch(url, ALLOWED)
        assert asked == ["/issuer"]


@pytest.mark.parametrize(
    ("fault", "message"), [({"address": "127.0.0.2"}, "mismatch"), ({"days": -1}, "expired")]
)
async def test_the_completed_chain_is_still_verified(root, site, fault, message):
    middle = issue("middle", root)
    async with site(middle, middle.encoded(), **fault) as (url, asked):
        with pytest.raises(SourceError, match=message):
            await fetch(url, ALLOWED)
        assert "/page" not in asked


@pytest.mark.parametrize("is_certificate", [True, False])
async def test_something_other_than_the_issuer_does_not_help(root, site, is_certificate):
    published = issue("middle", root).encoded() if is_certificate else b"<html>"
    async with site(issue("middle", root), published) as (url, asked):
        with pytest.raises(SourceError, match="certificate"):
            await fetch(url, ALLOWED)
        assert asked == ["/issuer"]


async def test_the_issuers_address_is_guarded_even_for_a_trusted_source(root, site):
    middle = issue("middle", root)
    async with site(middle, middle.encoded()) as (url, asked):
        with pytest.raises(SourceError, match=r"issuer's certificate, and 127\.0\.0\.1 is not a public"):
            await fetch(url, Settings({}), trusted=True)
        assert asked == []
