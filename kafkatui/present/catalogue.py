"""The topic settings that people tune: what each does, and its value in words."""

import re

from kafkatui.model import units
from kafkatui.model.config import Config, Origin, Setting
from kafkatui.present.table import Cell, Column, Json, Table, Tone
from kafkatui.settings import parse

GROUPS = {
    "Retention": {
        "retention.ms": "A segment goes once its newest record is this old.",
        "retention.bytes": "Old segments go while a partition stays this large without them.",
    },
    "Segments": {
        "segment.bytes": "The active segment rolls before it grows past this size.",
        "segment.ms": "It also rolls on the first write this long after its first record.",
        "segment.jitter.ms": "Each roll comes up to this much sooner, so that rolls spread out.",
        "file.delete.delay.ms": "A deleted segment's files stay on disk for this long.",
    },
    "Compression": {
        "compression.type": "The codec on disk; 'producer' keeps whatever each producer sent.",
    },
    "Cleanup": {
        "cleanup.policy": "delete drops old segments; compact keeps each key's newest record.",
        "min.compaction.lag.ms": "Records younger than this are not compacted.",
        "max.compaction.lag.ms": "Records older than this make the log due for compaction.",
        "min.cleanable.dirty.ratio": "The cleaner waits until this share of bytes is uncleaned.",
        "delete.retention.ms": "A tombstone stays at least this long after its first cleaning.",
    },
    "Durability": {
        "min.insync.replicas": "With fewer replicas in sync, acks=all writes are refused.",
        "unclean.leader.election.enable": "Lets a replica that lacks records become leader.",
    },
    "Messages": {"max.message.bytes": "The largest batch accepted, after compression."},
    "Indexes": {
        "index.interval.bytes": "An index entry is made for about this many bytes of log.",
        "segment.index.bytes": "The size of an index file; a full one rolls the segment.",
    },
    "Timestamps": {
        "message.timestamp.type": "Whether the producer's time or the broker's is stored.",
        "message.timestamp.before.max.ms": "Records stamped further in the past are refused.",
        "message.timestamp.after.max.ms": "Records stamped further in the future are refused.",
    },
    "Throttles": {
        "leader.replication.throttled.replicas": "Replicas that send at the throttled rate.",
        "follower.replication.throttled.replicas": "Replicas that fetch at the throttled rate.",
    },
}
_GROUP_OF = {key: group for group, keys in GROUPS.items() for key in keys}


def human(key: str, value: str | None) -> str:
    if not value:
        return "(empty)" if value == "" else "(unknown)"
    if not key.endswith((".ms", ".bytes")) or not re.fullmatch(r"-?\d{1,19}", value):
        return value
    amount = int(value)
    if amount == -2 and key.startswith("local."):
        return f"as {key.removeprefix('local.')}"
    if amount < 0 or amount == parse.LONG_MAX:
        return "unlimited"
    return units.duration(amount) if key.endswith(".ms") else units.size(amount)


def explanation(setting: Setting) -> str:
    group = _GROUP_OF.get(setting.name)
    if group:
        return GROUPS[group][setting.name]
    return re.split(r"(?<=\.)\s", re.sub(r"<[^>]*>", "", setting.documentation).strip())[0]


def origin(setting: Setting) -> str:
    if setting.source is Origin.BROKER:
        return "broker" if setting.source_key == setting.name else f"broker: {setting.source_key}"
    return "topic override" if setting.source is Origin.TOPIC else "default"


def config_table(config: Config, *, everything: bool) -> Table[Setting]:
    """The tuned settings in their groups, then the other overrides or, if asked, all the rest."""
    others = [
        config[key]
        for key in sorted(config.keys() - _GROUP_OF.keys())
        if everything or config[key].source is Origin.TOPIC
    ]

    def value(setting: Setting) -> Cell:
        words = "(hidden)" if setting.sensitive else human(setting.name, setting.value)
        return Cell(words, Tone.STRONG if setting.source is Origin.TOPIC else Tone.PLAIN)

    def source(setting: Setting) -> Cell:
        tones = {Origin.TOPIC: Tone.ACCENT, Origin.DEFAULT: Tone.DIM}
        return Cell(origin(setting), tones.get(setting.source, Tone.PLAIN))

    columns: list[Column[Setting]] = [
        Column("Group", lambda each: Cell(_GROUP_OF.get(each.name, "Other"), Tone.DIM), rank=1),
        Column("Setting", lambda each: each.name, elastic=True),
        Column("Value", value, elastic=True, prose=True),
        Column("Source", source, elastic=True),
        Column("Meaning", lambda each: Cell(explanation(each), Tone.DIM), rank=2, elastic=True),
    ]
    tuned = [config[key] for key in _GROUP_OF if key in config]
    return Table(columns, tuned + others, lambda setting: setting.name)


def config_row(setting: Setting) -> Json:
    return {
        "name": setting.name,
        "value": setting.value,
        "source": setting.source,
        "source_key": setting.source_key,
        "sensitive": setting.sensitive,
        "group": _GROUP_OF.get(setting.name, "Other"),
    }
