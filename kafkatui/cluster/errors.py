"""The broker's error codes as problems."""

from kafka import errors

from kafkatui.cluster.traffic import log_failure
from kafkatui.model.problem import Code, Problem

OFFSET_OUT_OF_RANGE = 1
UNKNOWN_TOPIC_OR_PARTITION = 3
LEADER_NOT_AVAILABLE = 5
NOT_LEADER_OR_FOLLOWER = 6
REQUEST_TIMED_OUT = 7
COORDINATOR_LOAD_IN_PROGRESS = 14
COORDINATOR_NOT_AVAILABLE = 15
NOT_COORDINATOR = 16
NOT_ENOUGH_REPLICAS_AFTER_APPEND = 20
UNKNOWN_MEMBER_ID = 25
TOPIC_AUTHORIZATION_FAILED = 29
GROUP_AUTHORIZATION_FAILED = 30
CLUSTER_AUTHORIZATION_FAILED = 31
ILLEGAL_SASL_STATE = 34
UNSUPPORTED_VERSION = 35
INVALID_REPLICATION_FACTOR = 38
INVALID_CONFIG = 40
KAFKA_STORAGE_ERROR = 56
NON_EMPTY_GROUP = 68
GROUP_ID_NOT_FOUND = 69
FENCED_LEADER_EPOCH = 74
OFFSET_NOT_AVAILABLE = 78
UNKNOWN_TOPIC_ID = 100

_KNOWN = {
    OFFSET_OUT_OF_RANGE: (Code.OUT_OF_RANGE, "the offset is out of range"),
    UNKNOWN_TOPIC_OR_PARTITION: (Code.UNKNOWN_TOPIC, "it does not exist"),
    LEADER_NOT_AVAILABLE: (Code.NO_LEADER, "it has no leader"),
    NOT_LEADER_OR_FOLLOWER: (Code.NO_LEADER, "its leader has moved"),
    REQUEST_TIMED_OUT: (Code.TIMEOUT, "the broker timed out"),
    COORDINATOR_LOAD_IN_PROGRESS: (Code.NO_COORDINATOR, "its coordinator is still loading"),
    COORDINATOR_NOT_AVAILABLE: (Code.NO_COORDINATOR, "its coordinator is not available"),
    NOT_COORDINATOR: (Code.NO_COORDINATOR, "its coordinator has moved"),
    UNKNOWN_MEMBER_ID: (Code.GROUP_ACTIVE, "the group has members"),
    TOPIC_AUTHORIZATION_FAILED: (Code.NOT_AUTHORIZED, "not authorised for the topic"),
    GROUP_AUTHORIZATION_FAILED: (Code.NOT_AUTHORIZED, "not authorised for the group"),
    CLUSTER_AUTHORIZATION_FAILED: (Code.NOT_AUTHORIZED, "not authorised for the cluster"),
    UNSUPPORTED_VERSION: (Code.UNSUPPORTED, "the broker does not support this"),
    KAFKA_STORAGE_ERROR: (Code.BROKER_ERROR, "its log directory is offline"),
    NON_EMPTY_GROUP: (Code.GROUP_ACTIVE, "the group has members"),
    GROUP_ID_NOT_FOUND: (Code.UNKNOWN_GROUP, "there is no such consumer group"),
    FENCED_LEADER_EPOCH: (Code.NO_LEADER, "its leader has moved"),
    OFFSET_NOT_AVAILABLE: (Code.NO_LEADER, "its new leader is not ready"),
    UNKNOWN_TOPIC_ID: (Code.UNKNOWN_TOPIC, "it does not exist"),
}


def broker_problem(code: int, subject: object, said: str | None = None) -> Problem:
    """`said` is the broker's own sentence, which is shown for errors that we have no words for."""
    if code in _KNOWN:
        kind, words = _KNOWN[code]
        message = f"{subject}: {words}."
    else:
        error = errors.for_code(code)
        kind = Code.BROKER_ERROR
        message = f"{subject}: {error.description or 'The broker refused.'} ({error.message})"
    # The broker's sentence is not logged, because it can quote a value that we sent.
    log_failure(Problem(kind, message))
    if said and code not in _KNOWN:
        message = f"{subject}: {said}"
    return Problem(kind, message, broker_error=code)
