"""The connections to one broker, and what is known of its health."""

import threading
import time
from collections import Counter
from typing import Any

from kafkatui.cluster.connection import Connection, Dropped, enforce_read_only
from kafkatui.cluster.credentials import Credentials
from kafkatui.cluster.errors import MAY_YET_LAND
from kafkatui.cluster.identity import Identity
from kafkatui.cluster.messages import METADATA, PING, Api
from kafkatui.cluster.traffic import log_failure
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.units import SECOND
from kafkatui.settings.settings import Settings, address

TIMEOUT_S = 4.0
WRITE_TIMEOUT_S = 8.0
SLOW_TIMEOUT_S = 30.0
"""For requests that may be slow, for as long as the broker answers pings."""
PATIENCE_S = 0.7
MOST_IN_FLIGHT = 4
MOST_SLOW_IN_FLIGHT = 3
PROBE_EVERY_S = 1.0
LOGIN_RETRY_S = 15.0
"""Longer than other probes wait, because repeated bad logins can lock an account."""
LONGEST_THROTTLE_S = 60.0
BRIEF_MUTE_S = 1.0
"""A broker mutes a connection that it has throttled. One muted for longer is not used again."""
_NOT_SENT = (Code.UNSUPPORTED, Code.READ_ONLY, Code.BAD_INPUT)
_NO_ANSWER = (Code.TIMEOUT, Code.UNREACHABLE)


def read_timeout_s(settings: Settings) -> float:
    return settings.request_timeout_s or TIMEOUT_S


def write_timeout_s(settings: Settings) -> float:
    return settings.request_timeout_s or WRITE_TIMEOUT_S


class Link:
    """While the broker is down, calls fail at once, until a probe gets through."""

    def __init__(
        self, host: str, port: int, credentials: Credentials, identity: Identity, sent: Counter[str]
    ) -> None:
        self.host, self.port = host, port
        self.problem: Problem | None = None
        self.slow = False
        self.slow_until: dict[Api, float] = {}
        """The kinds of request that this broker is slow at, while it is quick at the others."""
        self.drops = 0
        """Counts the signs that the broker may have restarted."""
        self._credentials, self._settings = credentials, credentials.settings
        self._identity = identity
        self._sent = sent
        self._idle: list[Connection] = []
        self._slots = threading.BoundedSemaphore(MOST_IN_FLIGHT)
        self._slow_slots = threading.BoundedSemaphore(MOST_SLOW_IN_FLIGHT)
        self._throttled_until: dict[Api, float] = {}
        self._probing = threading.Lock()
        self._probe_at = 0.0
        self._worked = False
        self._retired = False

    @property
    def lagging(self) -> bool:
        return self.slow or self.problem is not None

    @property
    def slow_at(self) -> set[Api]:
        return {api for api, until in self.slow_until.copy().items() if until > time.monotonic()}

    def call(self, api: Api, fields: dict[str, Any]) -> Any:
        if problem := self.problem:
            self.probe()
            raise Failure.of(problem)
        self.wait_out_throttle(api)
        if not api.may_be_slow:
            return self._attempt(api, fields)
        with self._slow_slots:
            return self._attempt(api, fields)

    def throttled_s(self, api: Api) -> float:
        """For how much longer the broker wants no such request (KIP-219)."""
        return max(0.0, self._throttled_until.get(api, 0.0) - time.monotonic())

    def wait_out_throttle(self, api: Api) -> None:
        wait_s = self.throttled_s(api)
        if wait_s > LONGEST_THROTTLE_S:
            raise Failure(
                Code.TIMEOUT,
                f"This client is over its quota for {api.name} requests. "
                f"Try again in {wait_s:.0f} s.",
            )
        if wait_s:
            time.sleep(wait_s)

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
            self._attempt(METADATA, PING)
            started = time.monotonic()
            self._attempt(METADATA, PING)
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
        return self._answers_ping(PATIENCE_S)

    def _answers_ping(self, timeout: float) -> bool:
        try:
            self._use(self._connect(timeout), METADATA, PING, timeout)
        except Failure:
            return False
        return True

    def _is_only_slow(self, silent_s: float) -> bool:
        limit_s = self._settings.request_timeout_s or SLOW_TIMEOUT_S
        return silent_s < limit_s and self._answers_ping(TIMEOUT_S / 2)

    def _exchange(self, api: Api, fields: dict[str, Any]) -> Any:
        self._sent[api.name] += 1
        if api.writes:
            return self._write(api, fields)
        timeout = read_timeout_s(self._settings)
        if connection := self._take():
            try:
                return self._use(connection, api, fields, timeout)
            except Dropped:
                self.drops += 1
                self.close()
        return self._use(self._connect(timeout), api, fields, timeout)

    def _write(self, api: Api, fields: dict[str, Any]) -> Any:
        """A write is never sent twice. If it is sent and not answered, it may yet land."""
        enforce_read_only(self._settings, api, fields)
        timeout = read_timeout_s(self._settings)
        connection = self._take(fresh=True) or self._connect(timeout)
        try:
            connection.prove(timeout)
        except BaseException:
            connection.close()
            raise
        try:
            return self._use(connection, api, fields, write_timeout_s(self._settings))
        except Failure as failure:
            if failure.problem.code in _NOT_SENT or fields.get("validate_only"):
                raise
            self.drops += 1
            self.close()
            raise Failure(Code.UNCONFIRMED, f"{failure} {MAY_YET_LAND}") from None

    def _connect(self, timeout: float) -> Connection:
        return Connection(
            self.host,
            self.port,
            self._credentials,
            self._identity,
            timeout,
            worked_before=self._worked,
        )

    def _use(self, connection: Connection, api: Api, fields: dict[str, Any], timeout: float) -> Any:
        keep_waiting = self._is_only_slow if api.may_be_slow else None
        try:
            answer = connection.call(api, fields, timeout, keep_waiting)
        except BaseException as error:
            if isinstance(error, Failure) and error.problem.code is Code.UNSUPPORTED:
                self._keep(connection)  # Nothing was sent, and an older request may follow.
            else:
                connection.close()
            raise
        self._worked = True
        throttle_s = getattr(answer, "throttle_time_ms", 0) / SECOND
        if throttle_s:
            self._throttled_until[api] = time.monotonic() + throttle_s
        if throttle_s > BRIEF_MUTE_S:
            connection.close()
        else:
            self._keep(connection)
        return answer

    def _keep(self, connection: Connection) -> None:
        self._idle.append(connection)
        if self._retired:
            self.close()

    def _take(self, *, fresh: bool = False) -> Connection | None:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return None
            if not connection.worn_out and not (fresh and connection.hung_up):
                return connection
            connection.close()
