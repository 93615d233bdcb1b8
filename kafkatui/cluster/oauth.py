"""OAuth tokens by the client-credentials grant, or from a file."""

import base64
import http.client
import json
import re
import ssl
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping

from kafka.net.sasl.oauth import AbstractTokenProvider

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.named_files import local_path, read_named
from kafkatui.settings.no_redirect import NoRedirect
from kafkatui.settings.settings import Sasl

_TIMEOUT_S = 4
_LARGEST_ANSWER = 1 << 20
_ASSUMED_LIFETIME_S = 60.0
_LIFETIME_SHARE = 0.8
"""A token is renewed after this share of its lifetime."""
_BEARER_TOKEN = re.compile(r"[\w.~+/-]+=*", re.ASCII)  # RFC 6750's b64token


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, sasl: Sasl) -> None:
        self._sasl = sasl
        self._lock = threading.Lock()
        self._token = ""
        self._renew_at = 0.0

    def extensions(self) -> Mapping[str, str]:
        return self._sasl.extensions

    def token(self) -> str:
        if self._sasl.token_url.startswith("file:"):
            return _read_token(local_path(self._sasl.token_url))
        with self._lock:
            if time.time() >= self._renew_at:
                self._token, lifetime = self._fetch()
                self._renew_at = time.time() + lifetime * _LIFETIME_SHARE
            return self._token

    def _fetch(self) -> tuple[str, float]:
        sasl = self._sasl
        form = {"grant_type": "client_credentials"}
        if sasl.scope:
            form["scope"] = sasl.scope
        login = [sasl.username, sasl.password]
        if sasl.urlencode_header:
            login = [urllib.parse.quote_plus(each) for each in login]
        basic = base64.b64encode(":".join(login).encode()).decode()
        headers = {"Authorization": f"Basic {basic}", "Accept": "application/json"}
        where = urllib.parse.urlsplit(sasl.token_url).netloc.rpartition("@")[2]
        context = ssl.create_default_context()
        if sasl.token_authorities:
            context.load_verify_locations(cadata=sasl.token_authorities)
        opener = urllib.request.build_opener(
            NoRedirect, urllib.request.HTTPSHandler(context=context)
        )
        try:
            body = urllib.parse.urlencode(form).encode()
            request = urllib.request.Request(sasl.token_url, body, headers)
            with opener.open(request, timeout=_TIMEOUT_S) as response:
                answer = json.loads(response.read(_LARGEST_ANSWER))
            return str(answer["access_token"]), _lifetime(answer.get("expires_in"))
        except urllib.error.HTTPError as error:
            cause = f"answered {error.code}. Check the client id, secret and scope"
            if not sasl.urlencode_header:
                cause += ", or set sasl.oauthbearer.header.urlencode=true"
        except OSError as error:
            cause = f"cannot be reached ({getattr(error, 'reason', error)})"
        except (ValueError, KeyError, TypeError, OverflowError, http.client.HTTPException):
            cause = "did not answer with a token. Check sasl.oauthbearer.token.endpoint.url"
        raise Failure(Code.AUTHENTICATION, f"The OAuth server {where} {cause}.")


def _read_token(path: str) -> str:
    """Read for each login, because whatever writes the file also renews it."""
    try:
        token = read_named(path, "the token file").strip()
    except Failure as failure:
        raise Failure(Code.AUTHENTICATION, str(failure)) from None
    if not _BEARER_TOKEN.fullmatch(token):
        message = f"The token file {path} must hold one token and nothing else."
        raise Failure(Code.AUTHENTICATION, message)
    return token


def _lifetime(expires_in: float | str | None) -> float:
    return _ASSUMED_LIFETIME_S if expires_in is None else float(expires_in)
