"""The connections to one broker, and what is known of its health."""

import threading
import time
from collections import Counter
from typing import Any

from kafkatui.cluster.connection import Connection, Dropped, enforce_read_only
from kafkatui.cluster.credentials import Credentials
from kafkatui.cluster.messages import METADATA, Api
from kafkatui.cluster.traffic import log_failure
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.settings.settings import address

TIMEOUT_S = 4.0
WRITE_TIMEOUT_S = 8.0
PATIENCE_S = 0.7
MOST_IN_FLIGHT = 4
PROBE_EVERY_S = 1.0
LOGIN_RETRY_S = 15.0
"""Longer than other probes wait, because repeated bad logins can lock an account."""
_NOT_SENT = (Code.UNSUPPORTED, Code.READ_ONLY, Code.BAD_INPUT)
_NO_ANSWER = (Code.TIMEOUT, Code.UNREACHABLE)
_PING = {"topics": [], "allow_auto_topic_creation": False}


class Link:
    """While the broker is down, calls fail at once, until a probe gets through."""

    def __init__(self, host: str, port: int, credentials: Credentials, sent: Counter[str]) -> None:
        self.host, self.port = host, port
        self.problem: Problem | None = None
        self.slow = False
        self.drops = 0
        """Counts the signs that the broker may have restarted."""
        self._credentials = credentials
        self._sent = sent
        self._idle: list[Connection] = []
        self._slots = threading.BoundedSemaphore(MOST_IN_FLIGHT)
        self._probing = threading.Lock()
        self._probe_at = 0.0
        self._worked = False
        self._retired = False

    @property
    def lagging(self) -> bool:
        return self.slow or self.problem is not None

    def call(self, api: Api, fields: dict[str, Any]) -> Any:
        if problem := self.problem:
            self.probe()
            raise Failure.of(problem)
        return self._attempt(api, fields)

    def probe(self) -> None:
        if time.monotonic() >= self._probe_at and self._probing.acquire(blocking=False):
            threading.Thread(target=self._probe, daemon=True).start()

    def close(self) -> None:
        while (connection := self._take()) is not None:
            connection.close()

    def retire(self) -> None:
        """Closes the link for good. Requests in flight finish, and later ones are refused."""
        self._retired = True
        self.close()

    def _probe(self) -> None:
        try:
            # Only the second request is timed, because the first may have to connect.
            self._attempt(METADATA, _PING)
            started = time.monotonic()
            self._attempt(METADATA, _PING)
            self.slow = time.monotonic() - started > PATIENCE_S / 2
            self.problem = None
        except Failure:
            pass
        finally:
            refused = self.problem and self.problem.code is Code.AUTHENTICATION
            self._probe_at = time.monotonic() + (LOGIN_RETRY_S if refused else PROBE_EVERY_S)
            self._probing.release()

    def _attempt(self, api: Api, fields: dict[str, Any]) -> Any:
        with self._slots:
            if self._retired:
                message = f"The broker at {address(self.host, self.port)} has left the cluster."
                raise Failure(Code.UNREACHABLE, message)
            try:
                return self._exchange(api, fields)
            except Failure as failure:
                log_failure(failure.problem)
                if not self._only_the_request_failed(api, failure.problem):
                    self.problem = failure.problem
                    self.drops += 1
                    self.close()
                raise

    def _only_the_request_failed(self, api: Api, problem: Problem) -> bool:
        """A broker that still answers a ping is not down, and its other requests can go on."""
        if problem.code in (*_NOT_SENT, Code.UNCONFIRMED):
            return True
        if api is METADATA or not self._worked or problem.code not in _NO_ANSWER:
            return False
        try:
            self._use(self._connect(PATIENCE_S), METADATA, _PING, PATIENCE_S)
        except Failure:
            return False
        return True

    def _exchange(self, api: Api, fields: dict[str, Any]) -> Any:
        self._sent[api.name] += 1
        if api.writes:
            return self._write(api, fields)
        if connection := self._take():
            try:
                return self._use(connection, api, fields, TIMEOUT_S)
            except Dropped:
                self.drops += 1
                self.close()
        return self._use(self._connect(), api, fields, TIMEOUT_S)

    def _write(self, api: Api, fields: dict[str, Any]) -> Any:
        """A write is never sent twice. If it is sent and not answered, it may have landed."""
        enforce_read_only(self._credentials.settings, api, fields)
        connection = self._take(fresh=True) or self._connect()
        try:
            return self._use(connection, api, fields, WRITE_TIMEOUT_S)
        except Failure as failure:
            if failure.problem.code in _NOT_SENT or fields.get("validate_only"):
                raise
            self.drops += 1
            self.close()
            raise Failure(Code.UNCONFIRMED, f"{failure} The write may have landed.") from None

    def _connect(self, timeout: float | None = None) -> Connection:
        return Connection(
            self.host,
            self.port,
            self._credentials,
            timeout or TIMEOUT_S,
            worked_before=self._worked,
        )

    def _use(self, connection: Connection, api: Api, fields: dict[str, Any], timeout: float) -> Any:
        try:
            answer = connection.call(api, fields, timeout)
        except BaseException:
            connection.close()
            raise
        self._worked = True
        self._idle.append(connection)
        if self._retired:
            self.close()
        return answer

    def _take(self, *, fresh: bool = False) -> Connection | None:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return None
            if not connection.worn_out and not (fresh and connection.hung_up):
                return connection
            connection.close()
