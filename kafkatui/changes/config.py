"""Gathers what a change of settings needs, and writes it."""

from kafkatui.changes import whatif
from kafkatui.changes.journal import Journal
from kafkatui.changes.outcome import Written
from kafkatui.changes.plans.config import (
    ConfigRequest,
    ConfigStep,
    LaterChecks,
    RestoresSettings,
    TopicGoneStep,
)
from kafkatui.changes.plans.overrides import (
    Overrides,
    overrides_of,
    same,
    values_after,
    with_journalled,
)
from kafkatui.changes.reading_back import read_back, write_and_read_back
from kafkatui.cluster import configs, metadata, writes
from kafkatui.cluster.brokers import Brokers
from kafkatui.model.config import Config, Retention, values_of
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import Selection
from kafkatui.session.session import Session
from kafkatui.session.topics import look_at_topic
from kafkatui.settings.topic_values import unknown_key


def plan_config(session: Session, request: ConfigRequest) -> ConfigStep:
    if not request.values:
        raise Failure(Code.USAGE, "Name a setting to change, such as retention.ms=7d.")
    look = look_at_topic(session, Selection(request.topic), members=True, skims=True)
    config = configs.topic_config(session.brokers, request.topic)
    if isinstance(request.purpose, RestoresSettings):
        config = with_journalled(config, request.purpose.changes)
    _refuse_bad_keys(request, config)
    denied = _validate(session.brokers, request, look.topic.topic.id)
    old, new = Retention.of(values_of(config)), Retention.of(values_after(config, request.values))
    what_if = whatif.of_change(session, look, old, new)
    temporary, later = request.temporary, None
    if new.keeps_less_than(old) and not (temporary and temporary.until_deleted):
        after_ms = temporary.limit_ms(look.topic) if temporary else session.horizon_ms
        later = LaterChecks(after_ms, whatif.under(session, look, new, after_ms))
    pending_id = _pending_id(session, request, look.topic.topic.id)
    return ConfigStep(request, config, what_if, later, denied, pending_id)


def _refuse_bad_keys(request: ConfigRequest, config: Config) -> None:
    for key in request.values:
        if key not in config:
            raise unknown_key(key, config)
        if config[key].sensitive:
            message = f"{key} is sensitive: its old value could not be journalled."
            raise Failure(Code.UNSUPPORTED, message)


def _validate(brokers: Brokers, request: ConfigRequest, topic_id: str) -> Problem | None:
    """An account that may not write gets a blocker, and can still see what the change would do."""
    try:
        writes.alter_config(brokers, request.topic, topic_id, request.values, validate_only=True)
    except Failure as failure:
        if failure.problem.code is not Code.NOT_AUTHORIZED:
            raise
        return failure.problem
    return None


def _pending_id(session: Session, request: ConfigRequest, topic_id: str) -> str | None:
    for pending in Journal(session.settings).pending(session.cluster_id()):
        entry = pending.entry
        keys = {change.name for change in entry.setting_changes(request.topic)}
        if entry.topic_ids.get(request.topic) == topic_id and keys & request.values.keys():
            return entry.id
    return None


def plan_topic_gone(session: Session, topic: str, topic_id: str) -> TopicGoneStep:
    if not metadata.deleted(session.brokers, {topic: topic_id}):
        raise Failure(Code.CHANGED, f"'{topic}' is there after all.")
    return TopicGoneStep(topic, topic_id)


def write_config(session: Session, step: ConfigStep) -> Written:
    brokers, topic, topic_id = session.brokers, step.subject, step.topic.topic.id
    if step.already_set:
        # Only the broker's answer can show that such a write has landed.
        write_acknowledged(brokers, topic, topic_id, step.request.values)
    else:
        write_overrides(brokers, topic, topic_id, step.request.values)
    return Written.whole(step)


def write_overrides(brokers: Brokers, topic: str, topic_id: str, values: Overrides) -> None:
    """Of values that the topic does not have yet."""
    write_and_read_back(
        brokers.settings,
        lambda: writes.alter_config(brokers, topic, topic_id, values),
        lambda: has_overrides(brokers, topic, topic_id, values),
        "The change",
    )


def write_acknowledged(brokers: Brokers, topic: str, topic_id: str, values: Overrides) -> None:
    writes.alter_config(brokers, topic, topic_id, values)
    read_back(lambda: has_overrides(brokers, topic, topic_id, values), "The change")


def has_overrides(brokers: Brokers, topic: str, topic_id: str, values: Overrides) -> bool:
    found = overrides_of(configs.topic_config(brokers, topic), values)
    metadata.same_topics(brokers, {topic: topic_id})
    return same(values, found)
