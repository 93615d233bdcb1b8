"""Answers with a retriable error, for the proxy to give in a broker's place."""

from kafkatui.cluster import errors, messages
from tests.rig.scripted import APIS, INIT_PRODUCER_ID, KEY_AND_VERSION

_FROM_A_COORDINATOR = (
    messages.FIND_COORDINATORS,
    messages.LIST_GROUPS,
    messages.DESCRIBE_GROUPS,
    messages.DESCRIBE_SHARE_GROUPS,
    messages.DESCRIBE_STREAMS_GROUPS,
    messages.SHARE_OFFSETS,
    messages.ALTER_SHARE_OFFSETS,
    messages.DELETE_SHARE_OFFSETS,
    messages.OFFSET_FETCH,
    messages.OFFSET_COMMIT,
    messages.OFFSET_DELETE,
    messages.DELETE_GROUPS,
    INIT_PRODUCER_ID,
)
_FROM_A_LEADER = (messages.LIST_OFFSETS, messages.FETCH, messages.PRODUCE, messages.DELETE_RECORDS)


def decoded(frame):
    key, version = KEY_AND_VERSION.unpack_from(frame)
    return APIS[key], APIS[key].request.decode(frame, version=version, header=True)


def _code(api):
    """A real broker gives each of these both before and after it has appended."""
    if api in _FROM_A_COORDINATOR:
        return errors.COORDINATOR_NOT_AVAILABLE
    if api in _FROM_A_LEADER:
        return errors.NOT_LEADER_OR_FOLLOWER
    return errors.REQUEST_TIMED_OUT


def with_errors(frame, answer):
    """The broker's own answer, with the error in every place that has one."""
    api, request = decoded(frame)
    response = request.header.get_response_class().decode(answer, header=True)
    if api is messages.METADATA:
        response.brokers, response.topics = [], []  # As a broker that is starting answers.
    else:
        _set_errors(response, _code(api))
    return _encoded(request, response)


def without_records(frame, answer):
    """As a broker answers a fetch when its remote store has been too slow."""
    _, request = decoded(frame)
    response = request.header.get_response_class().decode(answer, header=True)
    for topic in response.responses:
        for partition in topic.partitions:
            partition.records = b""
    return _encoded(request, response)


def _set_errors(part, code):
    for name, field in part.__class__.fields.items():
        if name == "error_code":
            part.error_code = code
        elif field.is_struct_array():
            for each in getattr(part, name) or ():
                _set_errors(each, code)


def refusal(frame):
    """None for a request that writes nothing, whose real answer can be changed instead."""
    api, request = decoded(frame)
    if not api.writes:
        return None
    kind = request.header.get_response_class()
    return _encoded(request, kind(**_refused(api, request, kind, _code(api))))


def _refused(api, request, kind, code):
    def entry(parent, name):
        return parent.fields[name].data_class

    if api is messages.ALTER_CONFIGS:
        return {"responses": [entry(kind, "responses")(error_code=code)]}
    if api is messages.DELETE_TOPICS:
        return {"responses": [entry(kind, "responses")(name="", error_code=code)]}
    if api is messages.CREATE_TOPICS:
        return {"topics": [entry(kind, "topics")(error_code=code, configs=[])]}
    if api is messages.DELETE_GROUPS:
        return {"results": [entry(kind, "results")(error_code=code)]}
    if api in (messages.ALTER_SHARE_OFFSETS, messages.DELETE_SHARE_OFFSETS):
        return {"error_code": code, "responses": []}
    if api is messages.PRODUCE:
        topic = entry(kind, "responses")
        (asked,) = request.topic_data
        result = entry(topic, "partition_responses")
        results = [
            result(index=each.index, error_code=code, base_offset=-1, record_errors=[])
            for each in asked.partition_data
        ]
        return {"responses": [topic(name=asked.name, partition_responses=results)]}
    topic = entry(kind, "topics")
    partition = entry(topic, "partitions")
    topics = [
        topic(
            name=each.name,
            partitions=[
                partition(partition_index=own.partition_index, error_code=code)
                for own in each.partitions
            ],
        )
        for each in request.topics
    ]
    return {"topics": topics}


def _encoded(request, response):
    response.with_header(request.header.correlation_id)
    return bytes(response.encode(header=True))
