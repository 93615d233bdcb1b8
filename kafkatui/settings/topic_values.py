"""Topic settings as people type them, and the presets for new topics."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping

from kafkatui.model.problem import Code, Failure
from kafkatui.settings import parse

PRESETS: Mapping[str, Mapping[str, str]] = {
    "events": {"retention.ms": "7d", "compression.type": "producer", "min.insync.replicas": "2"},
    "stream-intermediate": {"retention.ms": "1d", "segment.ms": "1h", "compression.type": "zstd"},
    "compacted-state": {
        "cleanup.policy": "compact",
        "min.compaction.lag.ms": "0",
        "delete.retention.ms": "1d",
        "segment.bytes": "100MiB",
    },
    "large-messages": {
        "max.message.bytes": "10MiB",
        "compression.type": "zstd",
        "retention.ms": "30d",
    },
    "critical": {
        "min.insync.replicas": "3",
        "unclean.leader.election.enable": "false",
        "retention.ms": "-1",
        "retention.bytes": "-1",
    },
}
PRESET_REPLICAS = {"critical": 5}
_NOT_TOPIC_KEYS = {
    "replication.factor": "It is set when a topic is created, and changed by reassignment.",
    "message.timestamp.difference.max.ms": "Use message.timestamp.before.max.ms and .after.max.ms.",
    "message.max.bytes": "That is the broker's name. Did you mean max.message.bytes?",
    **dict.fromkeys(
        ("log.roll.ms", "log.roll.hours"), "That is the broker's name. Did you mean segment.ms?"
    ),
    **dict.fromkeys(
        (
            "retention",
            "retention.minutes",
            "retention.hours",
            "retention.days",
            "log.retention.minutes",
            "log.retention.hours",
        ),
        "Did you mean retention.ms? It takes values like 12h and 7d.",
    ),
}


def raw(key: str, typed: str) -> str:
    """`7d` and `1GiB` as the numbers that the broker wants."""
    typed = typed.strip()
    if not key.endswith((".ms", ".bytes")):
        return typed.removeprefix("[").removesuffix("]")
    if typed.lower() in ("unlimited", "forever", "infinite"):
        return "-1" if "retention" in key and key != "delete.retention.ms" else str(parse.LONG_MAX)
    try:
        if not re.search("[a-zA-Z]", typed):
            return str(parse.integer(typed))
        return str((parse.duration_ms if key.endswith(".ms") else parse.size_bytes)(typed))
    except Failure as failure:
        raise Failure(Code.USAGE, f"{key}: {failure}") from None


def assignments(pairs: Iterable[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise Failure(Code.USAGE, f"'{pair}' is not KEY=VALUE, such as retention.ms=7d.")
        key, value = key.strip(), raw(key.strip(), value)
        if values.setdefault(key, value) != value:
            raise Failure(Code.USAGE, f"{key} is given twice, with different values.")
    return values


def unknown_key(key: str, known: Collection[str]) -> Failure:
    meant = difflib.get_close_matches(key.lower().removeprefix("log."), known, 1)
    advice = f"Did you mean {meant[0]}?" if meant else "`kafkatui config TOPIC --all` lists them."
    return Failure(
        Code.BAD_INPUT, f"Topics have no setting {key}. {_NOT_TOPIC_KEYS.get(key, advice)}"
    )
