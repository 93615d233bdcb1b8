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
UNKNOWN_MEMBER_ID = 25
TOPIC_AUTHORIZATION_FAILED = 29
GROUP_AUTHORIZATION_FAILED = 30
CLUSTER_AUTHORIZATION_FAILED = 31
ILLEGAL_SASL_STATE = 34
UNSUPPORTED_VERSION = 35
INVALID_REPLICATION_FACTOR = 38
INVALID_CONFIG = 40
NOT_CONTROLLER = 41
POLICY_VIOLATION = 44
KAFKA_STORAGE_ERROR = 56
NON_EMPTY_GROUP = 68
GROUP_ID_NOT_FOUND = 69
FENCED_LEADER_EPOCH = 74
OFFSET_NOT_AVAILABLE = 78
GROUP_SUBSCRIBED_TO_TOPIC = 86
THROTTLING_QUOTA_EXCEEDED = 89
UNKNOWN_TOPIC_ID = 100

MAY_YET_LAND = "The write may have landed, or may yet land."

# A broker gives these before it appends anything. Any other error can follow the append: a commit
# that timed out comes back as 15, one that met a change of leader as 16, and a produce as 6.
_BEFORE_THE_APPEND = {
    OFFSET_OUT_OF_RANGE,
    2,  # CORRUPT_MESSAGE
    UNKNOWN_TOPIC_OR_PARTITION,
    10,  # MESSAGE_TOO_LARGE
    12,  # OFFSET_METADATA_TOO_LARGE
    COORDINATOR_LOAD_IN_PROGRESS,
    17,  # INVALID_TOPIC_EXCEPTION
    18,  # RECORD_LIST_TOO_LARGE
    19,  # NOT_ENOUGH_REPLICAS
    22,  # ILLEGAL_GENERATION
    24,  # INVALID_GROUP_ID
    UNKNOWN_MEMBER_ID,
    27,  # REBALANCE_IN_PROGRESS
    28,  # INVALID_COMMIT_OFFSET_SIZE
    TOPIC_AUTHORIZATION_FAILED,
    GROUP_AUTHORIZATION_FAILED,
    CLUSTER_AUTHORIZATION_FAILED,
    32,  # INVALID_TIMESTAMP
    UNSUPPORTED_VERSION,
    36,  # TOPIC_ALREADY_EXISTS
    37,  # INVALID_PARTITIONS
    INVALID_REPLICATION_FACTOR,
    39,  # INVALID_REPLICA_ASSIGNMENT
    INVALID_CONFIG,
    NOT_CONTROLLER,
    42,  # INVALID_REQUEST
    43,  # UNSUPPORTED_FOR_MESSAGE_FORMAT
    POLICY_VIOLATION,
    NON_EMPTY_GROUP,
    GROUP_ID_NOT_FOUND,
    73,  # TOPIC_DELETION_DISABLED
    GROUP_SUBSCRIBED_TO_TOPIC,
    87,  # INVALID_RECORD
    THROTTLING_QUOTA_EXCEEDED,
    UNKNOWN_TOPIC_ID,
    113,  # STALE_MEMBER_EPOCH
}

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
    GROUP_ID_NOT_FOUND: (Code.UNKNOWN_GROUP, "there is no such group, or it is of another type"),
    FENCED_LEADER_EPOCH: (Code.NO_LEADER, "its leader has moved"),
    OFFSET_NOT_AVAILABLE: (Code.NO_LEADER, "its new leader is not ready"),
    GROUP_SUBSCRIBED_TO_TOPIC: (Code.GROUP_ACTIVE, "a member of the group subscribes to it"),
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


def write_problem(code: int, subject: object, said: str | None = None) -> Problem:
    """The same for the answer to a write. Unless that certainly did not land, it is unconfirmed."""
    problem = broker_problem(code, subject, said)
    if code in _BEFORE_THE_APPEND:
        return problem
    return Problem(Code.UNCONFIRMED, f"{problem.message} {MAY_YET_LAND}", code)
