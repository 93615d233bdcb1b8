"""Why something is unknown or was refused."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

T = TypeVar("T")


class Code(StrEnum):
    """The stable `error` values of the JSON output."""

    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    AUTHENTICATION = "authentication"
    TLS = "tls"
    PROTOCOL = "protocol"
    NOT_AUTHORIZED = "not_authorized"
    UNKNOWN_TOPIC = "unknown_topic"
    UNKNOWN_GROUP = "unknown_group"
    NO_LEADER = "no_leader"
    NO_COORDINATOR = "no_coordinator"
    OUT_OF_RANGE = "out_of_range"
    GROUP_ACTIVE = "group_active"
    UNSUPPORTED = "unsupported"
    BROKER_ERROR = "broker_error"
    NO_DISK = "no_disk"
    DISK_ERROR = "disk_error"
    WRONG_CLUSTER = "wrong_cluster"
    DAMAGED = "damaged"
    BAD_INPUT = "bad_input"
    USAGE = "usage"
    READ_ONLY = "read_only"
    REFUSED = "refused"
    CHANGED = "changed"
    UNCONFIRMED = "unconfirmed"
    JOURNAL = "journal"
    MEMORY = "memory"
    INTERNAL = "internal"


@dataclass(frozen=True, slots=True)
class Problem:
    """A cause and, where there is one, its remedy. The message may quote outside text."""

    code: Code
    message: str
    broker_error: int | None = None
    """Kafka's error code, if a broker answered with one."""


@dataclass(frozen=True, slots=True)
class Inapplicable(Problem):
    """A refusal by what was seen, and not for lack of sight. Among many subjects it is no fault."""


class Failure(Exception):
    """A problem that ends the work at hand. Its message is fit to show as it is."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(code, message)
        self.problem = Problem(code, message)

    def __str__(self) -> str:
        return self.problem.message

    @classmethod
    def of(cls, problem: Problem) -> "Failure":
        failure = cls(problem.code, problem.message)
        failure.problem = problem
        return failure


def inapplicable(message: str) -> Failure:
    return Failure.of(Inapplicable(Code.REFUSED, message))


def problem_of(error: BaseException) -> Problem:
    """What to show for any exception, so that a fault in one task never ends in a traceback."""
    if isinstance(error, Failure):
        return error.problem
    return Problem(Code.INTERNAL, f"Unexpected {type(error).__name__}: {error}")


def require(value: T | Problem) -> T:
    if isinstance(value, Problem):
        raise Failure.of(value)
    return value
