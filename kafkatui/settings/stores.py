"""Certificates and keys from JKS, PKCS12 and PEM, recognised by content and not by file name."""

import contextlib
import os
import re
import warnings
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.serialization import pkcs12

from kafkatui.model.problem import Code, Failure

_PEM = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \1-----", re.DOTALL)
_JAVA_STORES = (b"\xfe\xed\xfe\xed", b"\xce\xce\xce\xce")


class KeyStore(NamedTuple):
    certificates: list[x509.Certificate]
    key: PrivateKeyTypes | None = None

    @property
    def pem(self) -> str:
        encoded = (each.public_bytes(serialization.Encoding.PEM) for each in self.certificates)
        return b"".join(encoded).decode()


def open_store(
    data: bytes, what: str, password: str | None, key_password: str | None, *, with_key: bool
) -> KeyStore:
    """`what` names the setting that the data came from, for errors."""
    try:
        if data.startswith(_JAVA_STORES):
            return _java(data, password, key_password, with_key)
        if b"-----BEGIN" in data:
            return _pem(data.decode(errors="replace"), key_password or password, with_key)
        with contextlib.suppress(ValueError):
            return KeyStore([x509.load_der_x509_certificate(data)])
        return _pkcs12(data, password or key_password)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise Failure(
            Code.BAD_INPUT,
            f"Cannot open {what}: the password is wrong or missing, or it is not a JKS, PKCS12 "
            "or PEM store.",
        ) from None


def seal(key: PrivateKeyTypes) -> tuple[bytes, bytes]:
    """The key under a fresh random password, and that password."""
    password = os.urandom(24).hex().encode()
    sealed = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(password),
    )
    return sealed, password


def _java(data: bytes, password: str | None, key_password: str | None, with_key: bool) -> KeyStore:
    import jks

    try:
        store = jks.KeyStore.loads(data, password, try_decrypt_keys=False)
        own = next(iter(store.private_keys.values()), None)
        if with_key and own is not None:
            own.decrypt(key_password or password or "")
    except Exception as error:  # The parser lets struct and ASN.1 errors through.
        raise ValueError from error
    chain = [der for _, der in own.cert_chain] if own else []
    if not with_key:
        chain += [entry.cert for entry in store.certs.values()]
    key = serialization.load_der_private_key(own.pkey_pkcs8, None) if with_key and own else None
    return KeyStore([x509.load_der_x509_certificate(der) for der in chain], key)


def _pem(text: str, password: str | None, with_key: bool) -> KeyStore:
    certificates, key = [], None
    for label, body in _PEM.findall(text.replace("\\n", "\n")):
        # Continuation lines in a properties file drop the line breaks that PEM needs.
        if "Proc-Type" not in body:
            body = "\n" + "\n".join(re.findall(".{1,64}", "".join(body.split()))) + "\n"
        block = f"-----BEGIN {label}-----{body}-----END {label}-----\n".encode()
        if label == "CERTIFICATE":
            certificates.append(x509.load_pem_x509_certificate(block))
        elif with_key and label.endswith("PRIVATE KEY"):
            secret = (password or "").encode() if b"ENCRYPTED" in block else None
            key = serialization.load_pem_private_key(block, secret)
    return KeyStore(certificates, key)


def _pkcs12(data: bytes, password: str | None) -> KeyStore:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # keytool writes BER where DER is specified.
        store = pkcs12.load_pkcs12(data, password.encode() if password else None)
    held = [store.cert, *store.additional_certs] if store.cert else store.additional_certs
    return KeyStore([each.certificate for each in held], store.key)
