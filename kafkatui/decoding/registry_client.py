"""Requests to a schema registry, each with a short time limit."""

import contextlib
import http.client
import json
import logging
import ssl
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import Future
from functools import cached_property
from typing import Any

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.no_redirect import NoRedirect
from kafkatui.settings.settings import Registry, RegistryServer

TIMEOUT_S = 2.0
_LARGEST_ANSWER = 8 << 20
_BUSY = (429, 502, 503, 504)
_ACCEPT = "application/vnd.schemaregistry.v1+json, application/json"
_CHECK_URL = "Check its URL; Apicurio's ends in /apis/ccompat/v7."

log = logging.getLogger(__name__)


class Unavailable(Failure):
    """The registry would give no other schema either."""


class RegistryClient:
    """For one thread at a time."""

    def __init__(self, settings: Registry) -> None:
        self._settings = settings
        self._servers = list(settings.servers)

    def get(self, path: str, what: str) -> dict[str, Any]:
        """An answer that holds a schema. The server that gave it is asked first next time."""
        failures = []
        for server in list(self._servers):
            try:
                return self._get_in_time(server, path, what)
            except Unavailable as failure:
                log.info("Schema registry %s: %s", server.url, failure.problem.code)
                failures.append(failure)
                self._servers.remove(server)
                self._servers.append(server)
        raise failures[0]

    def _get_in_time(self, server: RegistryServer, path: str, what: str) -> dict[str, Any]:
        """A socket's time-out covers neither the name lookup nor an answer that trickles in."""
        result: Future[dict[str, Any]] = Future()

        def run() -> None:
            try:
                result.set_result(self._get(server, path, what))
            except Exception as error:
                result.set_exception(error)

        # Loading certificates and fetching a token are not the registry's time.
        try:
            self._opener  # noqa: B018
            self._headers(server)
        except Failure as failure:
            raise Unavailable(failure.problem.code, f"For the schema registry: {failure}") from None
        threading.Thread(target=run, daemon=True).start()
        try:
            return result.result(TIMEOUT_S)
        except TimeoutError:
            raise _no_answer(server, TimeoutError()) from None

    def _get(self, server: RegistryServer, path: str, what: str) -> dict[str, Any]:
        request = urllib.request.Request(server.url + path, headers=self._headers(server))
        try:
            with self._opener.open(request, timeout=TIMEOUT_S) as response:
                answer = json.loads(_body(response))
        except urllib.error.HTTPError as error:
            with contextlib.closing(error):
                log.info("Schema registry %s%s: HTTP %d", server.url, path, error.code)
                raise _refusal(server, error.code, what) from None
        except OSError as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            raise _no_answer(server, cause) from None
        except (ValueError, RecursionError, http.client.HTTPException):
            answer = None
        if not isinstance(answer, dict) or not isinstance(answer.get("schema"), str):
            raise Unavailable(Code.PROTOCOL, f"{server.url} answered with no schema. {_CHECK_URL}")
        return answer

    def _headers(self, server: RegistryServer) -> dict[str, str]:
        headers = {"Accept": _ACCEPT, **dict(self._settings.headers)}
        if self._settings.oauth:
            headers["Authorization"] = f"Bearer {self._tokens.token()}"
        elif server.authorization:
            headers["Authorization"] = server.authorization
        return headers

    @cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        if self._settings.tls is None:
            return urllib.request.build_opener(NoRedirect)
        from kafkatui.cluster.credentials import tls_context

        secure = urllib.request.HTTPSHandler(context=tls_context(self._settings.tls))
        return urllib.request.build_opener(NoRedirect, secure)

    @cached_property
    def _tokens(self) -> Any:
        from kafkatui.cluster.oauth import Tokens

        assert self._settings.oauth
        return Tokens(self._settings.oauth)


def _body(response: http.client.HTTPResponse) -> bytearray:
    """Cut short at the limits, so that the thread ends too."""
    body, deadline = bytearray(), time.monotonic() + TIMEOUT_S
    while len(body) < _LARGEST_ANSWER and time.monotonic() < deadline:
        if not (chunk := response.read1(1 << 16)):
            break
        body += chunk
    return body


def _refusal(server: RegistryServer, status: int, what: str) -> Failure:
    """The body is never quoted: a proxy's error page may repeat the request's login."""
    who = f"The schema registry {server.url}"
    if status == 401:
        remedy = "Check basic.auth.user.info or bearer.auth.token."
        return Unavailable(Code.AUTHENTICATION, f"{who} wants a login, or refused ours. {remedy}")
    if status == 403:
        return Failure(Code.NOT_AUTHORIZED, f"{who} denied {what}. Ask for read access.")
    if status == 404:
        remedy = "Check that the URL is complete, and that the producer uses this registry."
        return Failure(Code.BAD_INPUT, f"{who} does not have {what}. {remedy}")
    if 300 <= status < 400:
        return Unavailable(Code.PROTOCOL, f"{who} redirects elsewhere. Give the final URL.")
    kind = Unavailable if status in _BUSY else Failure
    return kind(Code.PROTOCOL, f"{who} answered with HTTP {status}. Check its log, or try later.")


def _no_answer(server: RegistryServer, cause: object) -> Unavailable:
    who, remedy = f"The schema registry {server.url}", "Check the URL, and that it is running."
    if isinstance(cause, TimeoutError):
        return Unavailable(Code.TIMEOUT, f"{who} did not answer in {TIMEOUT_S:g} s. {remedy}")
    if isinstance(cause, ssl.SSLCertVerificationError):
        remedy = "Check the host name, and schema.registry.ssl.truststore.location or .ca.location."
        return Unavailable(Code.TLS, f"{who} is not trusted: {cause.verify_message}. {remedy}")
    if isinstance(cause, ssl.SSLError):
        remedy = "Check that it uses https, and schema.registry.ssl.keystore.location."
        return Unavailable(Code.TLS, f"{who} refused TLS ({cause.reason}). {remedy}")
    reason = getattr(cause, "strerror", None) or "the connection ended"
    return Unavailable(Code.UNREACHABLE, f"{who} cannot be reached: {reason}. {remedy}")
