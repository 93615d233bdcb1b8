"""The protocol and the login from client properties, in Java's spelling or librdkafka's."""

import difflib
import re

from kafkatui.model.problem import Code, Failure
from kafkatui.settings import jaas, msk
from kafkatui.settings.properties import Properties
from kafkatui.settings.settings import Sasl, Tls

PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
MECHANISMS = {
    "PLAIN": "PlainLoginModule",
    "SCRAM-SHA-256": "ScramLoginModule",
    "SCRAM-SHA-512": "ScramLoginModule",
    "OAUTHBEARER": "OAuthBearerLoginModule",
    msk.MECHANISM: "IAMLoginModule",
}
_JAAS = "sasl.jaas.config"
_CLIENT_ID = ("sasl.oauthbearer.client.id", "sasl.oauthbearer.client.credentials.client.id")
_CLIENT_SECRET = (
    "sasl.oauthbearer.client.secret",
    "sasl.oauthbearer.client.credentials.client.secret",
)
_UNHONOURED = {
    "ssl.crl.location": (),
    "ssl.engine.factory.class": ("DefaultSslEngineFactory",),
    "ssl.engine.location": (),
    "ssl.providers": ("default",),
    "security.providers": (),
    "sasl.client.callback.handler.class": (
        "SaslClientCallbackHandler",
        "OAuthBearerSaslClientCallbackHandler",
    ),
    "sasl.login.class": ("DefaultLogin", "OAuthBearerRefreshingLogin"),
    "sasl.oauthbearer.assertion.file": (),
    "sasl.oauthbearer.assertion.private.key.file": (),
}
"""Each key, with the values that only spell out its default."""
_STOCK_CLASSES = {
    "sasl.login.callback.handler.class": ("OAuthBearerLoginCallbackHandler",),
    "sasl.oauthbearer.jwt.retriever.class": (
        "DefaultJwtRetriever",
        "ClientCredentialsJwtRetriever",
        "FileJwtRetriever",
    ),
}
TOKEN_URL = re.compile(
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
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
    "ssl.key.password",
    "ssl.keystore.location",
    "ssl.keystore.password",
    "ssl.truststore.location",
    "ssl.truststore.password",
)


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
    checked = _without_iam_handlers(properties) if protocol.startswith("SASL") else properties
    for key, defaults in _UNHONOURED.items():
        in_use = key.partition(".")[0].upper() in protocol or key.startswith("security")
        value = checked.get(key) if in_use else None
        if value and re.split("[.$]", value)[-1] not in defaults:
            raise Failure(Code.UNSUPPORTED, f"{key} cannot be honoured. Connect without it.")
    tls = _tls(properties) if protocol.endswith("SSL") else None
    sasl = sasl_settings(properties, tls) if protocol.startswith("SASL") else None
    return tls, sasl


def _tls(properties: Properties) -> Tls:
    from kafkatui.settings.tls import tls_settings  # cryptography is slow to import.

    return tls_settings(properties)


def _mechanism(properties: Properties) -> str:
    return (properties.get("sasl.mechanism", "sasl.mechanisms") or "GSSAPI").upper()


def _without_iam_handlers(properties: Properties) -> Properties:
    if msk.uses_iam(properties, _mechanism(properties)):
        return msk.without_handlers(properties)
    return properties


def sasl_settings(properties: Properties, tls: Tls | None) -> Sasl:
    mechanism = _mechanism(properties)
    if mechanism not in MECHANISMS:
        raise Failure(
            Code.UNSUPPORTED,
            f"sasl.mechanism {mechanism} is not supported. Use one of {', '.join(MECHANISMS)}.",
        )
    checked = _without_iam_handlers(properties)
    for key, stock in _STOCK_CLASSES.items():
        if (named := checked.get(key)) and named.rpartition(".")[2] not in stock:
            raise Failure(Code.UNSUPPORTED, f"{key} {named} needs Java. Connect without it.")
    if msk.uses_iam(properties, mechanism):
        return _iam(properties, mechanism)
    if mechanism == "OAUTHBEARER":
        return _oauth(properties, tls)
    username, password = properties.get("sasl.username"), properties.get("sasl.password")
    source, options = _login_module(properties, mechanism, needed=not (username and password))
    username = username or options.get("username")
    password = password or options.get("password")
    if not username or not password:
        message = f"{mechanism} needs sasl.username and sasl.password, or both in {source}."
        lacking = "password" if username else "name"
        raise Failure(Code.BAD_INPUT, f"{message} The {lacking} is missing or empty.")
    return Sasl(mechanism, username, password)


def _login_module(
    properties: Properties, mechanism: str, *, needed: bool
) -> tuple[str, Properties]:
    """Where the module is from, and its options. A JAAS file is read only if they are `needed`."""
    line = properties.raw.get(_JAAS)
    path = jaas.file_path() if needed and not line else None
    if line:
        source, modules = _JAAS, _parse_line(properties, line)
    elif path:
        source, modules = f"the JAAS file {path}", jaas.read_file(path)
    else:
        return _JAAS, Properties({})

    def expand(_: str, value: str) -> str:
        if path:
            value = jaas.fill_in(value, path)
        return properties.expand(path or _JAAS, value)

    # A section may hold a module for each mechanism.
    module = next((each for each in modules if each.name == MECHANISMS[mechanism]), modules[0])
    # Under IAM, the options of another mechanism's module would go unused.
    is_iam = msk.uses_iam(properties, mechanism) or module.name == MECHANISMS[msk.MECHANISM]
    if is_iam and module.name != MECHANISMS[mechanism]:
        message = f"{module.name} in {source} does not go with sasl.mechanism {mechanism}."
        raise Failure(Code.BAD_INPUT, f"{message} Change one of them.")
    if module.name not in MECHANISMS.values():
        message = f"{module.name} is not supported. Use {MECHANISMS[mechanism]} in {source}."
        raise Failure(Code.UNSUPPORTED, message)
    options = Properties(module.options, expand)
    if (options.get("tokenauth") or "").lower() == "true":
        message = f"tokenauth in {source} is not supported. Log in with a password."
        raise Failure(Code.UNSUPPORTED, message)
    return source, options


def _parse_line(properties: Properties, line: str) -> list[jaas.LoginModule]:
    """Parses before it expands where it can, so that a secret may hold quotes."""
    try:
        return jaas.parse_line(line)
    except Failure:
        # A config provider may give the whole line, or several options.
        return jaas.parse_line(properties.expand(_JAAS, line))


def _iam(properties: Properties, mechanism: str) -> Sasl:
    """MSK takes the same login by either mechanism, and librdkafka has only OAUTHBEARER."""
    if properties.get("sasl.oauthbearer.token.endpoint.url") and mechanism == "OAUTHBEARER":
        message = "Both MSK's IAM handler and sasl.oauthbearer.token.endpoint.url are set."
        raise Failure(Code.BAD_INPUT, f"{message} Remove one of them.")
    source, options = _login_module(properties, mechanism, needed=True)
    return Sasl("OAUTHBEARER", "", "", aws=msk.aws_login(source, options))


def _oauth(properties: Properties, tls: Tls | None) -> Sasl:
    def oauth(name: str) -> str:
        return properties.get(f"sasl.oauthbearer.{name}") or ""

    if (grant := oauth("grant.type")) not in ("", "client_credentials"):
        raise Failure(Code.UNSUPPORTED, f"sasl.oauthbearer.grant.type {grant} is not supported.")
    url = oauth("token.endpoint.url")
    client, secret = properties.get(*_CLIENT_ID), properties.get(*_CLIENT_SECRET)
    _, options = _login_module(properties, "OAUTHBEARER", needed=not (client and secret))
    listed = (pair.partition("=") for pair in oauth("extensions").split(","))
    extensions = {key.strip(): value for key, equals, value in listed if equals}
    for key in options.raw:
        if key.startswith("extension_"):
            extensions[key.removeprefix("extension_")] = options.get(key) or ""
    if url.startswith("file:"):
        # The name is not sent. It is what a refusal calls this login.
        return Sasl("OAUTHBEARER", url, "", url, extensions=extensions)
    client = client or options.get("clientId")
    secret = secret or options.get("clientSecret")
    if not (TOKEN_URL.fullmatch(url) and client and secret):
        raise Failure(
            Code.BAD_INPUT,
            "OAUTHBEARER needs an http(s) sasl.oauthbearer.token.endpoint.url, a client id and a "
            "client secret.",
        )
    trust = _token_server_trust(properties, options) or tls
    return Sasl(
        "OAUTHBEARER",
        client,
        secret,
        token_url=url,
        scope=oauth("scope") or options.get("scope") or "",
        extensions=extensions,
        token_authorities=trust.authorities if trust else None,
        urlencode_header=oauth("header.urlencode").lower() == "true",
    )


def _token_server_trust(properties: Properties, options: Properties) -> Tls | None:
    """Java takes it from the login module's options, and librdkafka from https.ca.*."""
    own = {key: options.get(key) or "" for key in options.raw if key.startswith("ssl.truststore.")}
    for key in properties.raw:
        if key.startswith("https.ca."):
            own["ssl." + key.removeprefix("https.")] = properties.get(key) or ""
    return _tls(Properties(own, expand=lambda _, value: value)) if own else None
