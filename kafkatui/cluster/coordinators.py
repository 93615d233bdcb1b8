"""Finds each group's coordinator, and asks it."""

import time
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.errors import broker_problem
from kafkatui.cluster.messages import FIND_COORDINATORS, FIND_ONE_COORDINATOR
from kafkatui.model.problem import Code, Failure, Problem

V = TypeVar("V")
PER_REQUEST = 500
COORDINATOR_WAIT_S = 6
COORDINATOR_RETRY_S = 0.2
_GROUP_KEY = 0


def coordinators(brokers: Brokers, names: Collection[str]) -> dict[str, int | Problem]:
    found: dict[str, int | Problem] = {}
    for name in names:
        if (broker := brokers.coordinators.get(name)) is not None:
            found[name] = broker
    if unknown := [name for name in names if name not in found]:
        try:
            answers = _find_coordinators(brokers, unknown)
        except Failure as failure:
            return found | dict.fromkeys(unknown, failure.problem)
        for name, each in answers.items():
            if each.error_code:
                found[name] = broker_problem(each.error_code, f"Group '{name}'")
            else:
                found[name] = brokers.coordinators[name] = each.node_id
    return found


def _find_coordinators(brokers: Brokers, names: list[str]) -> dict[str, Any]:
    """Before Kafka 3.0, a request takes one group."""
    try:
        answer = brokers.call_any(FIND_COORDINATORS, key_type=_GROUP_KEY, coordinator_keys=names)
    except Failure as failure:
        if failure.problem.code is not Code.UNSUPPORTED:
            raise
        return {
            n: brokers.call_any(FIND_ONE_COORDINATOR, key_type=_GROUP_KEY, key=n) for n in names
        }
    return {each.key: each for each in answer.coordinators}


def ask_coordinators(
    brokers: Brokers, names: Collection[str], ask: Callable[[int, list[str]], Mapping[str, V]]
) -> dict[str, V | Problem]:
    def in_slices(broker: int, own: list[str]) -> dict[str, V]:
        found: dict[str, V] = {}
        for start in range(0, len(own), PER_REQUEST):
            found.update(ask(broker, own[start : start + PER_REQUEST]))
        return found

    results = brokers.spread(coordinators(brokers, names), in_slices)
    for name, result in results.items():
        if isinstance(result, Problem) and result.code is not Code.NOT_AUTHORIZED:
            brokers.coordinators.pop(name, None)
    return results


def patiently(read: Callable[[], V]) -> V:
    """Waits for a coordinator that is loading."""
    deadline = time.monotonic() + COORDINATOR_WAIT_S
    while True:
        try:
            return read()
        except Failure as failure:
            if failure.problem.code is not Code.NO_COORDINATOR or time.monotonic() > deadline:
                raise
            time.sleep(COORDINATOR_RETRY_S)
