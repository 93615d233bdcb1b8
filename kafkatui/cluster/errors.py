"""The broker's error codes as problems."""

from kafka import errors

from kafkatui.model.problem import Code, Problem

GROUP_ID_NOT_FOUND = 69
_KNOWN = {
    1: (Code.OUT_OF_RANGE, "the offset is out of range"),
    3: (Code.UNKNOWN_TOPIC, "it does not exist"),
    5: (Code.NO_LEADER, "it has no leader"),
    6: (Code.NO_LEADER, "its leader has moved"),
    7: (Code.TIMEOUT, "the broker timed out"),
    14: (Code.NO_COORDINATOR, "its coordinator is still loading"),
    15: (Code.NO_COORDINATOR, "its coordinator is not available"),
    16: (Code.NO_COORDINATOR, "its coordinator has moved"),
    25: (Code.GROUP_ACTIVE, "the group has members"),
    29: (Code.NOT_AUTHORIZED, "not authorised for the topic"),
    30: (Code.NOT_AUTHORIZED, "not authorised for the group"),
    31: (Code.NOT_AUTHORIZED, "not authorised for the cluster"),
    35: (Code.UNSUPPORTED, "the broker does not support this"),
    56: (Code.BROKER_ERROR, "its log directory is offline"),
    68: (Code.GROUP_ACTIVE, "the group has members"),
    GROUP_ID_NOT_FOUND: (Code.UNKNOWN_GROUP, "there is no such consumer group"),
    74: (Code.NO_LEADER, "its leader has moved"),
    78: (Code.NO_LEADER, "its new leader is not ready"),
    100: (Code.UNKNOWN_TOPIC, "it does not exist"),
}


def broker_problem(code: int, subject: object, said: str | None = None) -> Problem:
    if code in _KNOWN:
        kind, words = _KNOWN[code]
        return Problem(kind, f"{subject}: {words}.")
    error = errors.for_code(code)
    words = said or f"{error.description or 'The broker refused.'} ({error.message})"
    return Problem(Code.BROKER_ERROR, f"{subject}: {words}")
