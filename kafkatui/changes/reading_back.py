"""Settles a write by reading: it landed, or else it is not known whether it will."""

import time
from collections.abc import Callable

from kafkatui.cluster.link import write_timeout_s
from kafkatui.model.problem import Code, Failure
from kafkatui.settings.settings import Settings

READ_BACK_S = 6.0
POLL_S = 0.1
Shows = Callable[[], bool]


class NotReadBack(Failure):
    """The broker accepted the write, so it has landed, but we could not see it."""


def late_write_s(settings: Settings) -> float:
    """How long a command goes on looking for a write that got no answer."""
    return 2 * write_timeout_s(settings)


def comes_true(shows: Shows, limit_s: float) -> bool:
    """If its last look failed, it raises that failure."""
    deadline = time.monotonic() + limit_s
    while True:
        try:
            if shows():
                return True
            if time.monotonic() > deadline:
                return False
        except Failure:
            if time.monotonic() > deadline:
                raise
        time.sleep(POLL_S)


def read_back(shows: Shows, what: str) -> None:
    """Brokers learn of a change a moment after the controller has accepted it."""
    try:
        if comes_true(shows, READ_BACK_S):
            return
        cause = "it does not show yet."
    except Failure as failure:
        cause = str(failure)
    raise NotReadBack(Code.UNCONFIRMED, f"{what} was accepted, but could not be read back: {cause}")


def write_and_read_back(
    settings: Settings, write: Callable[[], object], shows: Shows, what: str
) -> None:
    """`shows` must have been false before. That it stays false never proves a failure."""
    try:
        write()
    except Failure as failure:
        if failure.problem.code is not Code.UNCONFIRMED or not _lands_late(settings, shows):
            raise
    else:
        read_back(shows, what)


def _lands_late(settings: Settings, shows: Shows) -> bool:
    try:
        return comes_true(shows, late_write_s(settings))
    except Failure:
        return False
