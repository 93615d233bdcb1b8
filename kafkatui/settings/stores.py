"""Certificates and keys from JKS, PKCS12 and PEM, recognised by content and not by file name."""

import base64
import contextlib
import os
import re
import ssl
import warnings
from collections.abc import Callable
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import pkcs12

from kafkatui.model.problem import Code, Failure

_PEM = re.compile(rb"-----BEGIN ([A-Z0-9 ]+)-----((?:(?!-----).)*)-----END \1-----", re.DOTALL)
_JAVA_STORES = (b"\xfe\xed\xfe\xed", b"\xce\xce\xce\xce")
# Text pasted from a web page has no-break spaces, here in UTF-8.
_SPACE = re.compile(rb"\s|\xc2\xa0")

Password = Callable[[], str | None]
"""Called only if the store needs it, because a config provider may refuse to give it."""


class KeyStore(NamedTuple):
    certificates: list[bytes]
    """DER, left to OpenSSL: cryptography objects to the serial number 0, which old roots have."""
    key: PrivateKeyTypes | None = None

    @property
    def pem(self) -> str:
        return "".join(ssl.DER_cert_to_PEM_cert(each) for each in self.certificates)


def open_store(
    data: bytes, what: str, password: Password, key_password: Password, *, with_key: bool
) -> KeyStore:
    """`what` names the setting that the data came from, for errors."""
    try:
        if data.startswith(_JAVA_STORES):
            return _checked(_java(data, password, key_password, with_key))
        if b"-----BEGIN" in data:
            return _checked(_pem(data, lambda: key_password() or password(), with_key))
        with contextlib.suppress(ValueError, ssl.SSLError):
            return _checked(KeyStore([data]))
        return _pkcs12(data, password() or key_password())
    except (ValueError, TypeError, UnsupportedAlgorithm, ssl.SSLError):
        raise Failure(
            Code.BAD_INPUT,
            f"Cannot open {what}: the password is wrong or missing, or it is not a JKS, PKCS12 "
            "or PEM store.",
        ) from None


def certifies(certificate: bytes, key: PrivateKeyTypes) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            return x509.load_der_x509_certificate(certificate).public_key() == key.public_key()
        except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
            return False


def seal(key: PrivateKeyTypes) -> tuple[bytes, bytes]:
    """The key under a fresh random password, and that password."""
    password = os.urandom(24).hex().encode()
    sealed = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(password),
    )
    return sealed, password


def _checked(store: KeyStore) -> KeyStore:
    """Finds a damaged certificate now, while the error can still name its file."""
    if store.certificates:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=store.pem)
    return store


def _java(data: bytes, password: Password, key_password: Password, with_key: bool) -> KeyStore:
    import jks

    secret = password()
    key_secret = key_password() if with_key else None
    try:
        store = jks.KeyStore.loads(data, secret, try_decrypt_keys=False)
        own = next(iter(store.private_keys.values()), None)
        if with_key and own is not None:
            own.decrypt(key_secret or secret or "")
    except Exception as error:  # The parser lets struct and ASN.1 errors through.
        raise ValueError from error
    chain = [der for _, der in own.cert_chain] if own else []
    if not with_key:
        chain += [entry.cert for entry in store.certs.values()]
    key = serialization.load_der_private_key(own.pkey_pkcs8, None) if with_key and own else None
    return KeyStore(chain, key)


def _pem(data: bytes, password: Password, with_key: bool) -> KeyStore:
    certificates, key = [], None
    for label, body in _PEM.findall(data.replace(b"\\n", b"\n")):
        if label == b"CERTIFICATE":
            certificates.append(base64.b64decode(body))
        elif with_key and label.endswith(b"PRIVATE KEY"):
            # Continuation lines in a properties file drop the line breaks that PEM needs.
            if b"Proc-Type" not in body:
                body = b"\n" + b"\n".join(re.findall(b".{1,64}", _SPACE.sub(b"", body))) + b"\n"
            block = b"-----BEGIN %b-----%b-----END %b-----\n" % (label, body, label)
            secret = (password() or "").encode() if b"ENCRYPTED" in block else None
            key = serialization.load_pem_private_key(block, secret)
    return KeyStore(certificates, key)


def _pkcs12(data: bytes, password: str | None) -> KeyStore:
    # keytool writes BER where DER is specified, and old roots have the serial number 0.
    with warnings.catch_warnings(action="ignore"):
        store = pkcs12.load_pkcs12(data, password.encode() if password else None)
    held = [store.cert, *store.additional_certs] if store.cert else store.additional_certs
    der = serialization.Encoding.DER
    return KeyStore([each.certificate.public_bytes(der) for each in held], store.key)
