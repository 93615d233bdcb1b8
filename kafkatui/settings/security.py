"""TLS and SASL settings from client properties, in Java's spelling or librdkafka's."""

import difflib
import os
import re
from collections.abc import Mapping

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.files import read_bytes
from kafkatui.settings.properties import expand, parse_jaas
from kafkatui.settings.settings import Sasl, Tls

PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
_MODULES = ("PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule")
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
_UNHONOURED = (
    "ssl.crl.location",
    "ssl.engine.factory.class",
    "ssl.engine.location",
    "ssl.providers",
    "security.providers",
    "sasl.client.callback.handler.class",
    "sasl.login.class",
    "sasl.oauthbearer.assertion.file",
    "sasl.oauthbearer.assertion.private.key.file",
)
_STOCK_CLASSES = {
    "sasl.login.callback.handler.class": ("OAuthBearerLoginCallbackHandler",),
    "sasl.oauthbearer.jwt.retriever.class": (
        "DefaultJwtRetriever",
        "ClientCredentialsJwtRetriever",
    ),
}
_TOKEN_URL = re.compile(
    r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?([/?][!-~]*)?", re.I | re.A
)
_OFTEN_MISTYPED = (
    "bootstrap.servers",
    "security.protocol",
    "sasl.mechanism",
    "sasl.mechanisms",
    "sasl.username",
    "sasl.password",
    "sasl.jaas.config",
    "ssl.key.password",
    "ssl.keystore.password",
    "ssl.truststore.password",
    *_TRUST,
    *_IDENTITY,
)


class Properties:
    """Expands a value when it is asked for, so that keys we ignore can hold anything."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.raw = values

    def get(self, *keys: str) -> str | None:
        return next((expand(key, self.raw[key]) for key in keys if self.raw.get(key)), None)


def security(properties: Properties) -> tuple[Tls | None, Sasl | None]:
    for key in properties.raw.keys() - set(_OFTEN_MISTYPED):
        meant = difflib.get_close_matches(key.lower(), _OFTEN_MISTYPED, 1, 0.92)
        if meant and meant[0] not in properties.raw:
            raise Failure(Code.BAD_INPUT, f"There is no property {key}. Did you mean {meant[0]}?")
    protocol = (properties.get("security.protocol") or "PLAINTEXT").upper()
    if protocol not in PROTOCOLS:
        quotes = ", without quotes" if protocol[0] in "\"'" else ""
        message = f"security.protocol must be one of {', '.join(PROTOCOLS)}{quotes}."
        raise Failure(Code.BAD_INPUT, message)
    for key in _UNHONOURED:
        in_use = key.partition(".")[0].upper() in protocol or key.startswith("security")
        if in_use and properties.get(key):
            raise Failure(Code.UNSUPPORTED, f"{key} cannot be honoured. Connect without it.")
    tls = _tls(properties) if protocol.endswith("SSL") else None
    sasl = _sasl(properties, tls) if protocol.startswith("SASL") else None
    return tls, sasl


def _tls(properties: Properties) -> Tls:
    from kafkatui.settings.stores import KeyStore, open_store, seal

    def stores(files: tuple[str, ...], inline: tuple[str, ...], kind: str) -> list[KeyStore]:
        passwords = properties.get(f"ssl.{kind}.password"), properties.get("ssl.key.password")
        found = []
        for key in (*files, *inline):
            if value := properties.get(key):
                data = read_bytes(value, key, 4 << 20) if key in files else value.encode()
                what = f"{key} {value}" if key in files else key
                found.append(open_store(data, what, *passwords, with_key=kind == "keystore"))
                if not found[-1].certificates and not found[-1].key:
                    raise Failure(Code.BAD_INPUT, f"{what} holds no certificate.")
        return found

    location = os.path.expanduser(properties.get("ssl.ca.location") or "")
    directory = location if os.path.isdir(location) else None
    trust_files = ("ssl.truststore.location",) if directory or location == "probe" else _TRUST
    trusted = stores(trust_files, _TRUST_INLINE, "truststore")
    identity = stores(_IDENTITY, _IDENTITY_INLINE, "keystore")
    key = next((store.key for store in identity if store.key), None)
    chain = [each for store in identity for each in store.certificates]
    # OpenSSL needs the client's own certificate first, and a store may have any order.
    own = [each for each in chain if key and each.public_key() == key.public_key()]
    issuers = [each for each in chain if each not in own]
    certificate = KeyStore(own + issuers).pem
    if identity and not (key and certificate):
        missing = "certificate" if key else "private key"
        raise Failure(Code.BAD_INPUT, f"Mutual TLS needs a {missing}, and none was given.")
    if key and not own:
        raise Failure(Code.BAD_INPUT, "The client's key does not belong to its certificate.")
    sealed, password = seal(key) if key else (None, b"")
    verify = (properties.get("enable.ssl.certificate.verification") or "true").lower() != "false"
    return Tls(
        authorities="".join(store.pem for store in trusted) or None,
        authority_directory=directory,
        certificate=certificate or None,
        key=sealed,
        key_password=password,
        verify_certificate=verify,
        verify_host=verify and properties.raw.get(_CHECK_HOST, "https").lower() not in ("", "none"),
    )


def _sasl(properties: Properties, tls: Tls | None) -> Sasl:
    mechanism = (properties.get("sasl.mechanism", "sasl.mechanisms") or "GSSAPI").upper()
    if mechanism not in MECHANISMS:
        raise Failure(
            Code.UNSUPPORTED,
            f"sasl.mechanism {mechanism} is not supported. Use one of {', '.join(MECHANISMS)}.",
        )
    for key, stock in _STOCK_CLASSES.items():
        if (named := properties.get(key)) and named.rpartition(".")[2] not in stock:
            raise Failure(Code.UNSUPPORTED, f"{key} {named} needs Java. Connect without it.")
    jaas: dict[str, str] = {}
    if line := properties.raw.get("sasl.jaas.config"):
        whole = line.startswith("${")
        module, jaas = parse_jaas(expand("sasl.jaas.config", line) if whole else line)
        if module not in _MODULES:
            raise Failure(Code.UNSUPPORTED, f"sasl.jaas.config: {module} is not supported.")
        jaas = {key: expand("sasl.jaas.config", value) for key, value in jaas.items()}
        if jaas.get("tokenauth", "").lower() == "true":
            raise Failure(Code.UNSUPPORTED, "sasl.jaas.config: tokenauth is not supported.")
    if mechanism == "OAUTHBEARER":
        return _oauth(properties, jaas, tls)
    username = properties.get("sasl.username") or jaas.get("username")
    password = properties.get("sasl.password") or jaas.get("password")
    if not username or not password:
        raise Failure(
            Code.BAD_INPUT,
            f"{mechanism} needs sasl.username and sasl.password, or a sasl.jaas.config with both.",
        )
    return Sasl(mechanism, username, password)


def _oauth(properties: Properties, jaas: Mapping[str, str], tls: Tls | None) -> Sasl:
    def oauth(*names: str) -> str | None:
        return properties.get(*(f"sasl.oauthbearer.{name}" for name in names))

    if (grant := oauth("grant.type")) not in (None, "client_credentials"):
        raise Failure(Code.UNSUPPORTED, f"sasl.oauthbearer.grant.type {grant} is not supported.")
    url = oauth("token.endpoint.url") or ""
    client = oauth("client.id", "client.credentials.client.id") or jaas.get("clientId")
    secret = oauth("client.secret", "client.credentials.client.secret") or jaas.get("clientSecret")
    if not (_TOKEN_URL.fullmatch(url) and client and secret):
        raise Failure(
            Code.BAD_INPUT,
            "OAUTHBEARER needs an http(s) sasl.oauthbearer.token.endpoint.url, a client id and a "
            "client secret.",
        )
    listed = (pair.partition("=") for pair in (oauth("extensions") or "").split(","))
    extensions = {key.strip(): value for key, equals, value in listed if equals}
    for key, value in jaas.items():
        if key.startswith("extension_"):
            extensions[key.removeprefix("extension_")] = value
    # Java takes the token server's truststore from the JAAS line, and librdkafka from https.ca.*.
    own = {key: value for key, value in jaas.items() if key.startswith("ssl.truststore.")}
    for key, value in properties.raw.items():
        if key.startswith("https.ca."):
            own["ssl." + key.removeprefix("https.")] = value
    trust = _tls(Properties(own)) if own else tls
    authorities = trust.authorities if trust else None
    scope = oauth("scope") or jaas.get("scope", "")
    return Sasl("OAUTHBEARER", client, secret, url, scope, extensions, authorities)
