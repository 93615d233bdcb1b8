"""TLS settings from client properties, in Java's spelling or librdkafka's."""

import os
import ssl
from dataclasses import replace
from functools import partial

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.files import read_bytes
from kafkatui.settings.java import system_properties
from kafkatui.settings.properties import Properties
from kafkatui.settings.settings import Tls
from kafkatui.settings.stores import KeyStore, certifies, open_store, seal

_TRUST = ("ssl.truststore.location", "ssl.ca.location")
_TRUST_INLINE = ("ssl.truststore.certificates", "ssl.ca.pem")
_IDENTITY = ("ssl.keystore.location", "ssl.certificate.location", "ssl.key.location")
_IDENTITY_INLINE = (
    "ssl.keystore.certificate.chain",
    "ssl.keystore.key",
    "ssl.certificate.pem",
    "ssl.key.pem",
)
_CHECK_HOST = "ssl.endpoint.identification.algorithm"
_FALSE = ("false", "f", "0")
"""librdkafka's spellings."""
_LARGEST_STORE = 4 << 20
_LONGEST_PATH = 1024


def tls_settings(properties: Properties) -> Tls:
    location = os.path.expanduser(properties.get("ssl.ca.location") or "")
    directory = location if os.path.isdir(location) else None
    trust_files = ("ssl.truststore.location",) if directory or location == "probe" else _TRUST
    trusted = _stores(properties, trust_files, _TRUST_INLINE, "truststore")
    identity = _stores(properties, _IDENTITY, _IDENTITY_INLINE, "keystore")
    key = next((store.key for store in identity if store.key), None)
    chain = [each for store in identity for each in store.certificates]
    # OpenSSL needs the client's own certificate first, and a store may have any order.
    own = [each for each in chain if key and certifies(each, key)]
    issuers = [each for each in chain if each not in own]
    certificate = KeyStore(own + issuers).pem
    if identity and not (key and certificate):
        missing = "certificate" if key else "private key"
        raise Failure(Code.BAD_INPUT, f"Mutual TLS needs a {missing}, and none was given.")
    if key and not own:
        raise Failure(Code.BAD_INPUT, "The client's key does not belong to its certificate.")
    sealed, password = seal(key) if key else (None, b"")
    verify = (properties.get("enable.ssl.certificate.verification") or "").lower() not in _FALSE
    algorithm = properties.expand(_CHECK_HOST, properties.raw.get(_CHECK_HOST, "https"))
    tls = Tls(
        authorities="".join(store.pem for store in trusted) or None,
        authority_directory=directory,
        certificate=certificate or None,
        key=sealed,
        key_password=password,
        verify_certificate=verify,
        verify_host=verify and algorithm.lower() not in ("", "none"),
    )
    return tls if trusted or location else _with_jvm_truststore(tls)


def _stores(
    properties: Properties, files: tuple[str, ...], inline: tuple[str, ...], kind: str
) -> list[KeyStore]:
    password = partial(properties.get, f"ssl.{kind}.password")
    key_password = partial(properties.get, "ssl.key.password")
    found = []
    for key in (*files, *inline):
        if value := properties.get(key):
            data = _read(key, value) if key in files else value.encode(errors="replace")
            what = f"{key} {value}" if key in files else key
            store = open_store(data, what, password, key_password, with_key=kind == "keystore")
            if not store.certificates and not store.key:
                raise Failure(Code.BAD_INPUT, f"{what} holds no certificate.")
            found.append(store)
    return found


def _read(key: str, path: str) -> bytes:
    # An error would quote the path, and so the private key.
    if "-----BEGIN" in path or path.startswith("base64:") or len(path) > _LONGEST_PATH:
        raise Failure(Code.BAD_INPUT, f"{key} holds a file's content. Give it the file's path.")
    return read_bytes(path, key, _LARGEST_STORE)


def _with_jvm_truststore(tls: Tls) -> Tls:
    """Java falls back on this store. It may be meant for another cluster, so it only adds trust."""
    jvm = system_properties()
    path = jvm.get("javax.net.ssl.trustStore", "")
    if not os.path.isfile(path):
        return tls
    password = partial(jvm.get, "javax.net.ssl.trustStorePassword")
    try:
        store = open_store(_read(path, path), path, password, password, with_key=False)
    except Failure:
        return tls
    system = ssl.create_default_context().get_ca_certs(binary_form=True)
    return replace(
        tls,
        authorities=KeyStore(store.certificates + system).pem or None,
        authority_directory=ssl.get_default_verify_paths().capath,
    )
