"""Topic and broker settings, with where each value comes from."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.errors import broker_problem
from kafkatui.cluster.messages import DESCRIBE_CONFIGS
from kafkatui.model.config import Config, Origin, Setting
from kafkatui.model.problem import Code, Failure, Problem, require
from kafkatui.model.units import HOUR, MINUTE

TOPIC, BROKER = 2, 4
_TOPIC_OVERRIDE, _DEFAULT = 1, 5
_SPELLINGS = {
    "retention.ms": ("log.retention.ms", "log.retention.minutes", "log.retention.hours"),
    "segment.ms": ("log.roll.ms", "log.roll.hours"),
    "segment.jitter.ms": ("log.roll.jitter.ms", "log.roll.jitter.hours"),
}
_KAFKA_DEFAULTS = {"retention.ms": "604800000", "segment.ms": "604800000", "segment.jitter.ms": "0"}
_TO_MS = {"hours": HOUR, "minutes": MINUTE}
_UNLIMITED = -1


def topic_values(
    brokers: Brokers, names: Iterable[str], keys: Sequence[str] | None
) -> dict[str, dict[str, str] | Problem]:
    """Just the values: cheap enough for every topic."""
    answer = brokers.call_any(DESCRIBE_CONFIGS, resources=_resources(TOPIC, names, keys))
    return {each.resource_name: _values(each, "topic") for each in answer.results}


def broker_values(brokers: Brokers, broker: int, keys: Sequence[str]) -> dict[str, str]:
    resources = _resources(BROKER, [str(broker)], keys)
    answer = brokers.call(broker, DESCRIBE_CONFIGS, resources=resources)
    return require(_values(answer.results[0], "broker"))


def topic_config(brokers: Brokers, name: str) -> Config:
    answer = brokers.call_any(
        DESCRIBE_CONFIGS,
        resources=_resources(TOPIC, [name], None),
        include_synonyms=True,
        include_documentation=True,
    )
    require(_values(answer.results[0], "topic"))
    config = {each.name: _setting(each) for each in answer.results[0].configs}
    untraced = [
        setting
        for setting in map(config.get, _SPELLINGS)
        if setting and (setting.source is Origin.DEFAULT or setting.inherited is None)
    ]
    values = _broker_spellings(brokers) if untraced else {}
    return config | {setting.name: _traced(setting, values) for setting in untraced}


def _broker_spellings(brokers: Brokers) -> dict[str, str]:
    broker = brokers.healthiest()
    try:
        return broker_values(brokers, broker, [key for own in _SPELLINGS.values() for key in own])
    except Failure as failure:
        if failure.problem.code is not Code.NOT_AUTHORIZED:
            raise
        return {}


def _traced(setting: Setting, values: dict[str, str]) -> Setting:
    """Corrects the source of a setting that the broker has in hours or minutes.

    Kafka leaves those out of a topic's synonyms, and reports the value as a default.
    """
    spellings = _SPELLINGS[setting.name]
    key = next((key for key in spellings if key in values), None)
    if setting.source is Origin.TOPIC:
        inherited = None if key is None else _in_topic_unit(key, values[key])
        return replace(setting, inherited=inherited)
    if setting.value == _KAFKA_DEFAULTS[setting.name] and key in (None, spellings[-1]):
        return setting
    return replace(setting, source=Origin.BROKER, source_key=key or " or ".join(spellings[1:]))


def _resources(kind: int, names: Iterable[str], keys: Sequence[str] | None) -> list[Any]:
    entry = DESCRIBE_CONFIGS.request.DescribeConfigsResource
    listed = None if keys is None else list(keys)
    return [entry(resource_type=kind, resource_name=n, configuration_keys=listed) for n in names]


def _values(result: Any, kind: str) -> dict[str, str] | Problem:
    if result.error_code:
        subject = f"The settings of {kind} '{result.resource_name}'"
        return broker_problem(result.error_code, subject, result.error_message)
    return {
        sys.intern(each.name): sys.intern(each.value)
        for each in result.configs
        if each.value is not None and not each.is_sensitive
    }


def _setting(entry: Any) -> Setting:
    source = {_TOPIC_OVERRIDE: Origin.TOPIC, _DEFAULT: Origin.DEFAULT}.get(
        entry.config_source, Origin.BROKER
    )
    value = None if entry.is_sensitive else entry.value
    inherited = value
    if source is Origin.TOPIC:
        below = next((each for each in entry.synonyms if each.source != _TOPIC_OVERRIDE), None)
        inherited = _in_topic_unit(below.name, below.value) if below and value is not None else None
    return Setting(
        name=entry.name,
        value=value,
        source=source,
        source_key=entry.synonyms[0].name if entry.synonyms else entry.name,
        sensitive=entry.is_sensitive,
        inherited=inherited,
        documentation=entry.documentation or "",
    )


def _in_topic_unit(key: str, value: str | None) -> str | None:
    factor = _TO_MS.get(key.rpartition(".")[2])
    if factor is None or value is None:
        return value
    return str(max(_UNLIMITED, int(value) * factor))
