"""Gathers what creating or deleting a topic needs, and writes it."""

from collections.abc import Mapping
from dataclasses import replace

from kafkatui.changes.outcome import Written
from kafkatui.changes.plans.topics import CreateRequest, CreateStep, DeleteTopicStep
from kafkatui.changes.reading_back import write_and_read_back
from kafkatui.cluster import configs, errors, metadata, offsets, writes
from kafkatui.model.problem import Code, Failure
from kafkatui.model.scope import NAMES, Reach, Scope
from kafkatui.model.topology import Range, Selection, Topic
from kafkatui.session.session import Session
from kafkatui.session.topics import look_at_topic, probe_further
from kafkatui.settings import topic_values

MOST_PARTITIONS, MOST_REPLICAS = 1 << 20, 32_767


def plan_create(session: Session, request: CreateRequest) -> CreateStep:
    preset = request.preset or ""
    from_preset = topic_values.PRESETS.get(preset, {})
    values = {key: topic_values.raw(key, value) for key, value in from_preset.items()}
    values |= request.values
    partitions = request.partitions
    replicas = request.replicas or topic_values.PRESET_REPLICAS.get(preset)
    for count, most in ((partitions, MOST_PARTITIONS), (replicas, MOST_REPLICAS)):
        if count is not None and not 0 < count <= most:
            raise Failure(Code.USAGE, "Give 1 to 1,048,576 partitions, and 1 to 32,767 replicas.")
    _find(session, request.name)  # This learns the brokers, one of which must validate it.
    try:
        shape = _validate(session, request.name, partitions, replicas, values)
    except Failure as failure:
        if failure.problem.broker_error == errors.INVALID_CONFIG:
            _refuse_unknown_keys(session, request.name, values)
        too_many = failure.problem.broker_error == errors.INVALID_REPLICATION_FACTOR
        if too_many and replicas != request.replicas:
            advice = f"The preset asks for {replicas} replicas; choose fewer."
            advised = replace(failure.problem, message=f"{failure} {advice}")
            raise Failure.of(advised) from None
        raise
    return CreateStep(request, values, *shape)


def _validate(
    session: Session,
    name: str,
    partitions: int | None,
    replicas: int | None,
    values: Mapping[str, str],
) -> tuple[int, int]:
    """With one partition, since even a validation spends the controller mutation quota on each."""

    def ask(count: int | None) -> tuple[int, int]:
        shape = count, replicas
        return writes.create_topic(session.brokers, name, shape, values, validate_only=True)

    if partitions is None:
        return ask(None)
    try:
        return partitions, ask(1)[1]
    except Failure as failure:
        if failure.problem.broker_error != errors.POLICY_VIOLATION:
            raise
        return ask(partitions)


def check_create(session: Session, step: CreateStep) -> CreateStep:
    """It is not validated again: the write itself is, and for no more of the quota."""
    if _find(session, step.subject):
        raise Failure(Code.CHANGED, f"'{step.subject}' has been created since the preview.")
    return step


def _refuse_unknown_keys(session: Session, name: str, values: Mapping[str, str]) -> None:
    known = writes.topic_setting_names(session.brokers, name)
    for key in values:
        if known and key not in known:
            raise topic_values.unknown_key(key, known) from None


def _find(session: Session, name: str) -> Topic | None:
    """By a look, so that an open app learns of the change at once."""
    view = session.look(Scope([Selection(name)], must_exist=False), NAMES).topics.get(name)
    return view.topic if view else None


def write_create(session: Session, step: CreateStep) -> Written:
    def serves() -> bool:
        topic = _find(session, step.subject) or metadata.topic(session.brokers, step.subject)
        ranges = offsets.ranges(session.brokers, topic.partitions)
        ours = step.partitions < 0 or len(topic.partitions) == step.partitions
        return ours and all(isinstance(each, Range) for each in ranges.values())

    def create() -> None:
        shape = step.partitions, step.replicas
        writes.create_topic(session.brokers, step.subject, shape, step.values)

    write_and_read_back(session.settings, create, serves, "The topic")
    return Written.whole(step)


def plan_delete_topic(session: Session, name: str) -> DeleteTopicStep:
    look = look_at_topic(session, Selection(name), members=True)
    # Only a probe tells how much is in remote storage.
    remote = {view.tp: Reach(view.latest or 0) for view in look.topic.partitions if view.local_only}
    snapshot, topic = probe_further(session, look, remote)
    if topic.topic.internal:
        raise Failure(Code.REFUSED, f"'{name}' is one of Kafka's own topics; the cluster needs it.")
    try:
        config = configs.topic_config(session.brokers, name)
    except Failure:
        config = {}
    overrides = {key: each.override for key, each in config.items() if each.override is not None}
    return DeleteTopicStep(snapshot, topic, overrides)


def write_delete_topic(session: Session, step: DeleteTopicStep, fresh: DeleteTopicStep) -> Written:
    topic = step.topic.topic

    def gone() -> bool:
        return bool(metadata.deleted(session.brokers, step.topic_ids))

    def delete() -> None:
        writes.delete_topic(session.brokers, topic.name, topic.id)

    write_and_read_back(session.settings, delete, gone, "The deletion")
    return replace(Written.whole(step), changes=fresh.changes())
