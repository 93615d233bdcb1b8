"""What --log says about a request: its sizes, time and codes, but never its content."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from kafkatui.cluster.messages import SASL_AUTHENTICATE, Api
from kafkatui.model.problem import Problem
from kafkatui.model.units import SECOND

_log = logging.getLogger(__name__)


class RequestEntry:
    """The log's line for one request. Its time counts from when this is made."""

    def __init__(self, address: str, api: Api, version: int, bytes_out: int) -> None:
        self._address = address
        self._api = api
        self._version = version
        self._bytes_out = bytes_out
        self._started = time.monotonic()

    def answered(self, answer: Any, bytes_in: int) -> None:
        if not _log.isEnabledFor(logging.INFO):
            return
        words = self._opening(bytes_in)
        if throttle_ms := getattr(answer, "throttle_time_ms", 0):
            words.append(f"throttle_ms={throttle_ms}")
        if counts := Counter(_error_codes(answer)):
            listed = ",".join(f"{code}x{times}" for code, times in sorted(counts.items()))
            words.append(f"errors={listed}")
        _log.info(" ".join(words))

    def failed(self, problem: Problem) -> None:
        if _log.isEnabledFor(logging.INFO):
            _log.info(" ".join([*self._opening(None), f"failed={problem.code}"]))

    def _opening(self, bytes_in: int | None) -> list[str]:
        words = [self._address, self._api.name, f"v{self._version}"]
        # The size of a login gives away the length of the password.
        if self._api is not SASL_AUTHENTICATE:
            words.append(f"out={self._bytes_out}")
            if bytes_in is not None:
                words.append(f"in={bytes_in}")
        words.append(f"ms={milliseconds_since(self._started):.1f}")
        return words


def milliseconds_since(started: float) -> float:
    return (time.monotonic() - started) * SECOND


def log_failure(problem: Problem) -> None:
    _log.warning("failure %s: %s", problem.code, problem.message)


def _error_codes(part: Any) -> Iterator[int]:
    """Those of an answer itself, and of the topics, partitions or groups in it."""
    if code := getattr(part, "error_code", 0):
        yield code
    for name in _nested_lists(part.__class__):
        for each in getattr(part, name) or ():
            yield from _error_codes(each)


@cache
def _nested_lists(kind: Any) -> list[str]:
    return [name for name, field in kind.fields.items() if field.is_struct_array()]
