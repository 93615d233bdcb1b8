"""What confluent-kafka's clients are told, from the one `Settings`, and what they report back."""

import logging
import ssl
import time
from collections.abc import Iterable
from typing import Any

from confluent_kafka import KafkaError, ThrottleEvent

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.credentials import login_advice
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.settings.settings import Sasl, Tls, address

LARGEST_BATCH = 100 << 20
LONGEST_TRANSFER_S = 300
"""librdkafka times a request as a whole, and allows no more than this."""
_WITHOUT_TOKEN_S = 60
"""For so long, a lost connection may wait for the source of tokens to come back."""
_TOKEN_ASKED_EVERY_S = 60
_SYSLOG_INFO = 6

_log = logging.getLogger(__name__)


class Reports:
    """A client's callbacks. They run inside its `poll`, and must not raise there."""

    def __init__(self) -> None:
        self.throttled_until = 0.0
        self._refusal: Problem | None = None
        self._other_cluster = False
        self.lost_connections = 0
        self.login_advice = ""
        self._no_token: Problem | None = None
        """Why the last renewal of the token failed. Open connections go on without it."""
        self._no_token_since = 0.0
        self._lost_without_token = False

    def check(self, *, has_worked: bool) -> None:
        """Once a login has worked, a failed one is more likely a broker that is restarting."""
        if self._other_cluster:
            message = "A broker advertises an address of another cluster."
            raise Failure(Code.WRONG_CLUSTER, f"{message} Check its advertised.listeners.")
        if self._no_token and self._lost_without_token:
            has_lasted = time.monotonic() - self._no_token_since >= _WITHOUT_TOKEN_S
            if has_lasted or self._refusal:
                raise Failure.of(self._no_token)
        if self._refusal and not has_worked:
            raise Failure.of(self._refusal)

    def on_error(self, error: KafkaError) -> None:
        _log.warning("confluent-kafka reports %s", error.name())
        if error.code() == KafkaError._AUTHENTICATION:
            message = "The broker refused the login of the client that moves records."
            self._refusal = Problem(Code.AUTHENTICATION, f"{message} {self.login_advice}")
        elif error.code() == KafkaError._SSL:
            self._refusal = Problem(
                Code.TLS,
                "The client that moves records could not verify the broker. The truststore must "
                "hold the CA that signed the broker's certificate, not only that certificate.",
            )

    def renew(self, tokens: Any) -> str:
        """confluent-kafka drops what its token callback raises, so the reason is kept here."""
        try:
            token: str = tokens.token()
        except Failure as failure:
            if self._no_token is None:
                self._no_token_since = time.monotonic()
            self._no_token = failure.problem
            raise
        self._no_token, self._lost_without_token = None, False
        return token

    def on_throttle(self, event: ThrottleEvent) -> None:
        self.throttled_until = max(self.throttled_until, time.monotonic() + event.throttle_time)

    def log(self, level: int, template: str, facility: str, *details: object) -> None:
        """Called as a `logging.Logger` is. The details are left out: they can quote a login."""
        _log.info("confluent-kafka logs %s", facility)
        if facility in ("FAIL", "REQTMOUT"):
            self.lost_connections += 1
            self._lost_without_token = self._no_token is not None
        elif facility == "CLUSTERID":
            self._other_cluster = True


def client_config(brokers: Brokers, first: Iterable[int], reports: Reports) -> dict[str, Any]:
    """The client connects to the brokers `first`, and learns the others from them."""
    settings, known = brokers.settings, brokers.known
    servers = [(known[each].host, known[each].port) for each in first if each in known]
    servers = servers or list(settings.bootstrap)
    protocol = "SSL" if settings.tls else "PLAINTEXT"
    config: dict[str, Any] = {
        "bootstrap.servers": ",".join(address(host, port) for host, port in servers),
        "client.id": settings.client_id,
        "security.protocol": f"SASL_{protocol}" if settings.sasl else protocol,
        "allow.auto.create.topics": False,
        "enable.metrics.push": False,
        "receive.message.max.bytes": 2 * LARGEST_BATCH,
        "socket.nagle.disable": True,
        "socket.timeout.ms": LONGEST_TRANSFER_S * 1000,
        "reconnect.backoff.max.ms": 1000,
        "error_cb": reports.on_error,
        "throttle_cb": reports.on_throttle,
        "logger": reports,
        "log_level": _SYSLOG_INFO,
    }
    if settings.tls:
        config |= _tls_config(settings.tls)
    if settings.sasl:
        # librdkafka shows one token to every broker. An MSK cluster is in one region.
        host, _ = servers[0]
        config |= _sasl_config(settings.sasl, brokers.roster.credentials.tokens_for(host), reports)
        reports.login_advice = login_advice(settings.sasl)
    return config


def _tls_config(tls: Tls) -> dict[str, Any]:
    config: dict[str, Any] = {
        "enable.ssl.certificate.verification": tls.verify_certificate,
        "ssl.endpoint.identification.algorithm": "https" if tls.verify_host else "none",
    }
    if tls.authorities:
        from kafkatui.cluster.anchors import with_roots  # cryptography is slow to import.

        config["ssl.ca.pem"] = with_roots(tls.authorities)
    if tls.authority_directory:
        config["ssl.ca.location"] = tls.authority_directory
    elif not tls.authorities:
        # librdkafka brings its own OpenSSL, which would look elsewhere than Python's.
        system = ssl.get_default_verify_paths()
        config["ssl.ca.location"] = system.cafile or system.capath or "probe"
    if tls.key and tls.certificate:
        config["ssl.certificate.pem"] = tls.certificate
        config["ssl.key.pem"] = tls.key.decode()
        config["ssl.key.password"] = tls.key_password.decode()
    return config


def _sasl_config(sasl: Sasl, tokens: Any, reports: Reports) -> dict[str, Any]:
    if tokens is None:
        login = {"sasl.username": sasl.username, "sasl.password": sasl.password}
        return {"sasl.mechanism": sasl.mechanism, **login}
    tokens.token()  # Without a first token, the client would wait for one.

    def token(_: str) -> tuple[str, float, str, dict[str, str]]:
        ask_again = time.time() + _TOKEN_ASKED_EVERY_S
        return reports.renew(tokens), ask_again, sasl.username, dict(sasl.extensions)

    return {"sasl.mechanism": sasl.mechanism, "oauth_cb": token}
