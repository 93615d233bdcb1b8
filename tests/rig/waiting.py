"""Tests wait on conditions, never for a fixed time."""

import asyncio
import time

LIMIT_S = 60


def until(condition, what="a condition", limit=LIMIT_S):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + limit
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


async def eventually(condition, what="a condition", limit=LIMIT_S):
    deadline = time.monotonic() + limit
    while not (value := condition()):
        assert time.monotonic() < deadline, (
            f"gave up waiting for {what() if callable(what) else what}"
        )
        await asyncio.sleep(0.05)
    return value


def now_ms():
    return time.time_ns() // 1_000_000
