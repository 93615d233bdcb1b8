"""Failures that name the field in error, so that a form can put the focus there."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

from kafkatui.model.problem import Code, Failure, Problem

T = TypeVar("T")


class BrokerError(IntEnum):
    """Those of Kafka's error codes that are about one value of a request."""

    INVALID_TOPIC = 17
    TOPIC_ALREADY_EXISTS = 36
    INVALID_PARTITIONS = 37
    INVALID_REPLICATION_FACTOR = 38
    INVALID_CONFIG = 40


@dataclass(frozen=True, kw_only=True)
class FieldProblem(Problem):
    field: str


def refusal(field: str, message: str) -> Failure:
    return Failure.of(FieldProblem(Code.USAGE, message, field=field))


@contextlib.contextmanager
def blame(field: str, *causes: Code | BrokerError) -> Iterator[None]:
    """A failure in the block is this field's if it has one of the `causes`, or if none is given.

    One that already names a field keeps it.
    """
    try:
        yield
    except Failure as failure:
        problem = failure.problem
        fits = not causes or problem.code in causes or problem.broker_error in causes
        if isinstance(problem, FieldProblem) or not fits:
            raise
        named = FieldProblem(problem.code, problem.message, problem.broker_error, field=field)
        raise Failure.of(named) from None


def read(values: Mapping[str, str], field: str, parse: Callable[[str], T]) -> T:
    with blame(field):
        return parse(values[field])


def required(values: Mapping[str, str], field: str, demand: str) -> str:
    """The text without the spaces round it."""
    if not (text := values[field].strip()):
        raise refusal(field, demand)
    return text
