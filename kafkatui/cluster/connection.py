"""One blocking connection to one broker: a request, its answer, and why there was none."""

import logging
import select
import socket
import ssl
import struct
import time
from collections.abc import Callable
from typing import Any

from kafkatui.cluster.credentials import Credentials, login_advice
from kafkatui.cluster.errors import ILLEGAL_SASL_STATE
from kafkatui.cluster.identity import Identity
from kafkatui.cluster.messages import (
    API_VERSIONS,
    METADATA,
    PING,
    SASL_AUTHENTICATE,
    SASL_HANDSHAKE,
    Api,
)
from kafkatui.cluster.traffic import RequestEntry, milliseconds_since
from kafkatui.model.problem import Code, Failure
from kafkatui.model.units import SECOND
from kafkatui.settings.settings import Sasl, Settings, address

LARGEST_RESPONSE = 256 << 20
IDLE_LIMIT_S = 170
"""Below the idle limits of brokers and cloud load balancers, so that a drop means a fault."""
_SESSION_SHARE = 0.8
"""A connection is replaced after this share of its login's lifetime."""
_FRAME_LENGTH = struct.Struct(">i")
_SMALLEST_RESPONSE = 4
"""A response holds at least its correlation id."""
_LARGEST_READ = 1 << 20
_LARGEST_SEND = 1 << 14
_BEFORE_PROOF = (API_VERSIONS, SASL_HANDSHAKE, SASL_AUTHENTICATE, METADATA)
"""All that is sent to a broker whose cluster id we have not seen yet."""

_TLS_RECORDS = (b"\x15\x03", b"\x16\x03")
"""The first bytes of a TLS alert and of a TLS handshake."""
_X509_HOSTNAME_MISMATCH = 62
_X509_IP_ADDRESS_MISMATCH = 64
_ALERT_PREFIXES = ("SSLV3_ALERT_", "TLSV1_ALERT_", "TLSV13_ALERT_")
"""OpenSSL's reason codes for an alert that the peer sent."""
_CERTIFICATE_ALERTS = {
    "SSLV3_ALERT_BAD_CERTIFICATE",
    "SSLV3_ALERT_CERTIFICATE_EXPIRED",
    "SSLV3_ALERT_CERTIFICATE_REVOKED",
    "SSLV3_ALERT_CERTIFICATE_UNKNOWN",
    "SSLV3_ALERT_NO_CERTIFICATE",
    "SSLV3_ALERT_UNSUPPORTED_CERTIFICATE",
    "TLSV13_ALERT_CERTIFICATE_REQUIRED",
}

_log = logging.getLogger(__name__)
KeepWaiting = Callable[[float], bool]
"""Given the seconds of silence so far, whether to wait for another time-out."""


class Dropped(Failure):
    """The broker closed the connection."""


def enforce_read_only(settings: Settings, api: Api, fields: dict[str, Any]) -> None:
    if api.writes and settings.read_only and not fields.get("validate_only"):
        raise Failure(Code.READ_ONLY, "This connection is read-only; nothing was written.")


class Connection:
    def __init__(
        self,
        host: str,
        port: int,
        credentials: Credentials,
        identity: Identity,
        timeout: float,
        *,
        worked_before: bool = False,
    ) -> None:
        """If these settings have `worked_before` here, a drop is not blamed on them."""
        self.address = address(host, port)
        self._worked_before = worked_before
        self._settings = credentials.settings
        self._identity, self._proven = identity, False
        self._versions: dict[int, range] = {}
        self._correlation_id = 0
        self._greeted = False
        self._answered_since_greeting = False
        self._session_end = float("inf")
        self._used = started = time.monotonic()
        self._socket = self._open(host, port, credentials.tls, timeout)
        try:
            answer = self.call(API_VERSIONS, {}, timeout)
            self._versions = {
                each.api_key: range(each.min_version, each.max_version + 1)
                for each in answer.api_keys
            }
            self._greeted = True
            if self._settings.sasl:
                self._authenticate(host, self._settings.sasl, credentials, timeout)
        except BaseException:
            self.close()
            raise
        _log.info(
            "%s connected tls=%s sasl=%s ms=%.1f",
            self.address,
            self._socket.version() if isinstance(self._socket, ssl.SSLSocket) else "none",
            self._settings.sasl.mechanism if self._settings.sasl else "none",
            milliseconds_since(started),
        )

    @property
    def worn_out(self) -> bool:
        now = time.monotonic()
        return now > self._session_end or now - self._used > IDLE_LIMIT_S

    @property
    def hung_up(self) -> bool:
        """An idle connection has something to read only when the broker has closed it."""
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(0))

    def close(self) -> None:
        self._socket.close()

    def prove(self, timeout: float) -> None:
        """Makes sure that the broker belongs to our cluster."""
        if not self._proven:
            self.call(METADATA, PING, timeout)

    def call(
        self,
        api: Api,
        fields: dict[str, Any],
        timeout: float,
        keep_waiting: KeepWaiting | None = None,
    ) -> Any:
        """`timeout` limits each silence. A transfer that goes on may take any time."""
        # Every request passes here, which is what makes --read-only and the cluster id hold.
        enforce_read_only(self._settings, api, fields)
        if api not in _BEFORE_PROOF:
            self.prove(timeout)
        self._correlation_id += 1
        version = self._version(api)
        request = api.request(version=version, **fields)
        request.with_header(self._correlation_id, self._settings.client_id)
        try:
            encoded = request.encode(header=True, framed=True)
        except (UnicodeError, struct.error):
            message = "A name or value is not UTF-8, or is too large for Kafka."
            raise Failure(Code.BAD_INPUT, message) from None
        entry = RequestEntry(self.address, api, version, bytes_out=len(encoded))
        try:
            body = self._exchange(encoded, timeout, keep_waiting)
            answer = self._decode(request, body)
        except Failure as failure:
            entry.failed(failure.problem)
            raise
        entry.answered(answer, bytes_in=_FRAME_LENGTH.size + len(body))
        if api is METADATA:
            self._identity.accept(self.address, answer)
            self._proven = True
        return answer

    def _exchange(self, encoded: bytes, timeout: float, keep_waiting: KeepWaiting | None) -> bytes:
        try:
            self._socket.settimeout(timeout)
            for start in range(0, len(encoded), _LARGEST_SEND):
                self._socket.sendall(encoded[start : start + _LARGEST_SEND])
            head = self._receive(_FRAME_LENGTH.size, timeout, keep_waiting)
            (length,) = _FRAME_LENGTH.unpack(head)
            if not _SMALLEST_RESPONSE <= length <= LARGEST_RESPONSE:
                raise self._not_kafka(head)
            body = self._receive(length, timeout, keep_waiting)
        except TimeoutError:
            raise self._silent(timeout) from None
        except OSError as error:
            raise self._dropped(error) from None
        self._used = time.monotonic()
        self._answered_since_greeting = self._greeted
        return body

    def _decode(self, request: Any, body: bytes) -> Any:
        try:
            return request.header.get_response_class().decode(body, header=True)
        except (ValueError, IndexError, struct.error):
            raise self._not_kafka(b"") from None

    def _version(self, api: Api) -> int:
        if api is API_VERSIONS:
            return api.newest
        offered = self._versions.get(api.request.API_KEY, ())
        for version in reversed(range(api.oldest, api.newest + 1)):
            if version in offered:
                return version
        raise Failure(
            Code.UNSUPPORTED,
            f"{self.address} does not offer {api.name} requests of version {api.oldest}, "
            f"which came with Kafka {api.since}.",
        )

    def _silent(self, seconds: float) -> Failure:
        return Failure(Code.TIMEOUT, f"{self.address} did not answer within {seconds:g} s.")

    def _receive(self, length: int, timeout: float, keep_waiting: KeepWaiting | None) -> bytes:
        parts, silent_s = [], 0.0
        while length:
            try:
                part = self._socket.recv(min(length, _LARGEST_READ))
            except TimeoutError:
                silent_s += timeout
                if keep_waiting and keep_waiting(silent_s):
                    continue
                raise self._silent(silent_s) from None
            silent_s = 0.0
            if not part:
                raise ConnectionResetError
            parts.append(part)
            length -= len(part)
        return b"".join(parts)

    def _open(
        self, host: str, port: int, tls: ssl.SSLContext | None, timeout: float
    ) -> socket.socket:
        try:
            plain = socket.create_connection((host, port), timeout)
        except (socket.gaierror, UnicodeError):
            cause = "the host name is not known"
            raise Failure(Code.UNREACHABLE, f"Cannot reach {self.address}: {cause}.") from None
        except OSError as error:
            cause = (error.strerror or f"no answer within {timeout:g} s").lower()
            raise Failure(Code.UNREACHABLE, f"Cannot reach {self.address}: {cause}.") from None
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            return tls.wrap_socket(plain, server_hostname=host) if tls else plain
        except ssl.SSLCertVerificationError as error:
            if error.verify_code in (_X509_HOSTNAME_MISMATCH, _X509_IP_ADDRESS_MISMATCH):
                advice = "is for another host name. Connect by the name in the certificate"
            else:
                advice = (
                    f"is not trusted ({error.verify_message}). "
                    "Give its CA in ssl.truststore.location or ssl.ca.location"
                )
            raise Failure(Code.TLS, f"The certificate of {self.address} {advice}.") from None
        except TimeoutError:
            message = f"{self.address} did not answer the TLS handshake within {timeout:g} s."
            raise Failure(Code.TIMEOUT, message) from None
        except OSError as error:
            if self._worked_before or _tls_reason(error).startswith(_ALERT_PREFIXES):
                raise self._dropped(error) from None
            message = f"{self.address} does not speak TLS. Check the port and security.protocol."
            raise Failure(Code.PROTOCOL, message) from None

    def _authenticate(
        self, host: str, sasl: Sasl, credentials: Credentials, timeout: float
    ) -> None:
        answer = self.call(SASL_HANDSHAKE, {"mechanism": sasl.mechanism}, timeout)
        if answer.error_code == ILLEGAL_SASL_STATE:
            message = f"{self.address} does not use SASL. Check the port and security.protocol."
            raise Failure(Code.PROTOCOL, message)
        if answer.error_code:
            offered = ", ".join(answer.mechanisms)
            message = f"{self.address} does not accept {sasl.mechanism}. It offers: {offered}."
            if sasl.aws:
                message += " MSK takes IAM logins on port 9098, or 9198 for public access."
            raise Failure(Code.AUTHENTICATION, message)
        refused = self._refused(sasl)
        conversation = credentials.conversation(sasl, host)
        while not conversation.is_done():
            answer = self.call(
                SASL_AUTHENTICATE, {"auth_bytes": conversation.auth_bytes()}, timeout
            )
            if answer.error_code:
                raise refused
            try:
                conversation.receive(bytes(answer.auth_bytes))
            except (ValueError, KeyError):
                raise refused from None
        if answer.session_lifetime_ms > 0:
            lifetime_s = answer.session_lifetime_ms / SECOND
            self._session_end = time.monotonic() + lifetime_s * _SESSION_SHARE

    def _refused(self, sasl: Sasl) -> Failure:
        """The broker's own words are left out: they can quote a token."""
        who = f"{sasl.aws.name} (MSK IAM)" if sasl.aws else f"'{sasl.username}' ({sasl.mechanism})"
        message = f"{self.address} refused the login of {who}. {login_advice(sasl)}"
        return Failure(Code.AUTHENTICATION, message)

    def _not_kafka(self, head: bytes) -> Failure:
        if head.startswith(_TLS_RECORDS):
            advice = "expects TLS. Set security.protocol to SSL or SASL_SSL"
        else:
            advice = "answered, but not as a Kafka broker does. Check the port"
        return Failure(Code.PROTOCOL, f"{self.address} {advice}.")

    def _dropped(self, error: OSError) -> Failure:
        """A broker gives no reason, but how far the connection had come suggests one."""
        tls, closed = self._settings.tls, f"{self.address} closed the connection"
        certain = _tls_reason(error) in _CERTIFICATE_ALERTS
        if self._worked_before and not certain:
            return Dropped(Code.UNREACHABLE, f"{closed}.")
        if tls and not self._greeted:
            wanted = "refused our client certificate" if tls.key else "wants a client certificate"
            advice = f"{'It' if certain else 'Perhaps it'} {wanted}: check ssl.keystore.location"
            return Dropped(Code.TLS, f"{closed}. {advice}.")
        if not self._greeted:
            return Dropped(Code.UNREACHABLE, f"{closed}. It may be stopping, or expect TLS.")
        if not self._answered_since_greeting and not self._settings.sasl:
            protocol = "SASL_SSL" if tls else "SASL_PLAINTEXT"
            advice = f"It seems to want a login: set security.protocol={protocol}"
            return Dropped(Code.PROTOCOL, f"{closed}. {advice}.")
        return Dropped(Code.UNREACHABLE, f"{closed}.")


def _tls_reason(error: OSError) -> str:
    """OpenSSL's name for the error. Empty if it has none, or the error is not OpenSSL's."""
    if isinstance(error, ssl.SSLError) and error.reason:
        return error.reason
    return ""
