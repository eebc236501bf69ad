"""Verifying servers, including those that leave out their intermediate certificate, as some of TPEx's do."""

import functools
import ssl
from contextlib import suppress
from typing import Any

import certifi
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

_NO_ISSUER = (20, 21)  # OpenSSL's codes for a chain that ends in a certificate whose issuer it lacks
_UNUSABLE = (
    ValueError,
    TypeError,
    InvalidSignature,
    UnsupportedAlgorithm,
    x509.DuplicateExtension,
    x509.ExtensionNotFound,
    x509.InvalidVersion,
    x509.UnsupportedGeneralNameType,
)


class _Connection(ssl.SSLObject):
    """A handshake that fails for want of an issuer says where to find it, so none need go unverified."""

    _sslobj: Any  # before Python 3.13 the only way to the chain

    def do_handshake(self) -> None:
        try:
            super().do_handshake()
        except ssl.SSLCertVerificationError as error:
            if error.verify_code in _NO_ISSUER and (chain := self._sslobj.get_unverified_chain()):
                vars(error)["last_certificate"] = chain[-1].public_bytes()
            raise


@functools.cache
def default_context() -> ssl.SSLContext:
    return _new_context()


def _new_context() -> ssl.SSLContext:
    """The system's roots and certifi's, since Debian 12 lacks the one that TPEx uses."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    # Python 3.13 sets both. The first rejects TWCA's root, and the second would trust an intermediate alone.
    context.verify_flags &= ~(ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN)
    context.sslobject_class = _Connection
    return context


def issuer_url(error: Exception) -> str | None:
    """Where the certificate that a handshake lacked is said to be. A stranger wrote this address."""
    with suppress(*_UNUSABLE):
        last = x509.load_pem_x509_certificate(getattr(error, "last_certificate", "").encode())
        for access in last.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value:
            is_issuer = access.access_method == AuthorityInformationAccessOID.CA_ISSUERS
            if is_issuer and str(access.access_location.value).startswith(("http://", "https://")):
                return str(access.access_location.value)
    return None


def context_with(download: bytes) -> ssl.SSLContext | None:
    """One that also knows the downloaded intermediate. None unless a root that we trust has signed it.

    OpenSSL takes whatever in its store looks self-signed for a root, so the signature is checked here first.
    """
    context = _new_context()
    roots = context.get_ca_certs(binary_form=True)
    for certificate in _certificates(download)[:4]:
        if any(_has_issued(root, certificate) for root in roots):
            context.load_verify_locations(cadata=certificate.public_bytes(Encoding.DER))
            return context
    return None


def _certificates(download: bytes) -> list[x509.Certificate]:
    with suppress(*_UNUSABLE):
        return [x509.load_der_x509_certificate(download)]
    for load in (x509.load_pem_x509_certificates, pkcs7.load_der_pkcs7_certificates):
        with suppress(*_UNUSABLE):
            return load(download)
    return []


def _has_issued(root: bytes, certificate: x509.Certificate) -> bool:
    with suppress(*_UNUSABLE):
        is_intermediate = certificate.subject != certificate.issuer
        if is_intermediate and certificate.issuer.public_bytes() in root:  # spares parsing every root
            certificate.verify_directly_issued_by(x509.load_der_x509_certificate(root))
            return certificate.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    return False
