"""The schema registry's address and login, in Java's spelling or confluent-kafka's."""

import base64
import re
from urllib.parse import unquote

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.properties import Properties
from kafkatui.settings.security import TOKEN_URL, sasl_settings
from kafkatui.settings.settings import Registry, RegistryServer, Sasl, Tls

_PREFIX = "schema.registry."
# A password may hold a comma, a slash or an @ that nobody has escaped.
_BETWEEN_URLS = re.compile(r"[,\s]+(?=https?://)", re.IGNORECASE)
_URL = re.compile(
    r"(?P<scheme>https?://)(?:(?P<login>.*)@)?"
    r"(?P<place>(?:[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?(?:/[\w./:%~+=-]*)?)",
    re.IGNORECASE | re.ASCII,
)
_HEADER_VALUE = re.compile(r"[!-~]+")
_HEADERS = {
    "bearer.auth.logical.cluster": "target-sr-cluster",
    "bearer.auth.identity.pool.id": "Confluent-Identity-Pool-Id",
}


def registry_settings(properties: Properties) -> Registry | None:
    listed = properties.get("schema.registry.url")
    if not listed:
        return None
    urls = [_url(each) for each in _BETWEEN_URLS.split(listed.strip(", \t"))]
    source = (_get(properties, "bearer.auth.credentials.source") or "STATIC_TOKEN").upper()
    secure = any(url["scheme"].lower() == "https://" for url in urls)
    tls = _tls(properties) if secure else None
    oauth = None if source == "STATIC_TOKEN" else _oauth(properties, source, tls)
    shared = None if oauth else _authorization(properties)
    servers = (
        RegistryServer(url["scheme"].lower() + url["place"].rstrip("/"), shared or _own_login(url))
        for url in urls
    )
    headers = ((name, _header_value(properties, key)) for key, name in _HEADERS.items())
    return Registry(
        tuple(servers), tls, oauth, tuple((name, text) for name, text in headers if text)
    )


def _get(properties: Properties, key: str) -> str | None:
    return properties.get(_PREFIX + key, key)


def _url(text: str) -> re.Match[str]:
    url = _URL.fullmatch(text)
    if not url or not 0 < int(url["port"] or 80) < 65536:
        # It is not quoted, because it may hold a password.
        message = "The schema registry's address is no URL. Write http(s)://HOST[:PORT][/PATH]."
        raise Failure(Code.USAGE, message)
    return url


def _own_login(url: re.Match[str]) -> str | None:
    return _basic(unquote(url["login"])) if url["login"] else None


def _basic(login: str) -> str:
    return "Basic " + base64.b64encode(login.encode(errors="surrogateescape")).decode()


def _authorization(properties: Properties) -> str | None:
    """For every server. None leaves it to each URL."""
    if token := _header_value(properties, "bearer.auth.token"):
        return f"Bearer {token}"
    source = (_get(properties, "basic.auth.credentials.source") or "").upper()
    if source == "URL":
        return None
    if source == "SASL_INHERIT":
        # The mechanism only chooses among login modules, and kcat's files may leave it out.
        plain = Properties({"sasl.mechanisms": "PLAIN", **properties.raw}, properties.expand)
        sasl = _inherited(plain, None)
        if sasl.token_url:
            # The client secret is for the token server alone.
            remedy = "Set bearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT."
            raise Failure(Code.BAD_INPUT, f"SASL_INHERIT needs a name and password. {remedy}")
        return _basic(f"{sasl.username}:{sasl.password}")
    if source not in ("", "USER_INFO"):
        message = "basic.auth.credentials.source must be URL, USER_INFO or SASL_INHERIT."
        raise Failure(Code.UNSUPPORTED, message)
    login = _get(properties, "basic.auth.user.info")
    if not login and not source:
        return None
    if not login or ":" not in login:
        raise Failure(Code.BAD_INPUT, "Set basic.auth.user.info to NAME:PASSWORD.")
    return _basic(login)


def _inherited(properties: Properties, tls: Tls | None) -> Sasl:
    sasl = sasl_settings(properties, tls)
    if sasl.aws:
        message = "The schema registry cannot inherit an MSK IAM login. Give it one of its own."
        raise Failure(Code.BAD_INPUT, message)
    return sasl


def _header_value(properties: Properties, key: str) -> str | None:
    value = _get(properties, key)
    if value and not _HEADER_VALUE.fullmatch(value):
        raise Failure(Code.BAD_INPUT, f"{key} must be one word of ASCII characters.")
    return value


def _oauth(properties: Properties, source: str, tls: Tls | None) -> Sasl:
    if source == "SASL_OAUTHBEARER_INHERIT":
        inherited = {**properties.raw, "sasl.mechanism": "OAUTHBEARER"}
        return _inherited(Properties(inherited, properties.expand), tls)
    if source != "OAUTHBEARER":
        known = "STATIC_TOKEN, OAUTHBEARER or SASL_OAUTHBEARER_INHERIT"
        raise Failure(Code.UNSUPPORTED, f"bearer.auth.credentials.source must be {known}.")
    names = ("issuer.endpoint.url", "client.id", "client.secret", "scope")
    url, client, secret, scope = (_get(properties, f"bearer.auth.{name}") or "" for name in names)
    if not (TOKEN_URL.fullmatch(url) and client and secret):
        needed = "an http(s) bearer.auth.issuer.endpoint.url, .client.id and .client.secret"
        raise Failure(Code.BAD_INPUT, f"The schema registry's OAuth login needs {needed}.")
    authorities = tls.authorities if tls else None
    return Sasl("OAUTHBEARER", client, secret, url, scope, token_authorities=authorities)


def _tls(properties: Properties) -> Tls:
    """As in Java, the brokers' stores are not used."""
    from kafkatui.settings.tls import tls_settings  # cryptography is slow to import.

    own = {
        key.removeprefix(_PREFIX): value
        for key, value in properties.raw.items()
        if key.startswith(_PREFIX)
    }
    try:
        return tls_settings(Properties(own, lambda key, raw: properties.expand(_PREFIX + key, raw)))
    except Failure as failure:
        raise Failure(failure.problem.code, f"For the schema registry: {failure}") from None
