"""The guided demos, as data. Each step asks a question, acts, and says what the broker did.

A step leaves its topic at rest, so that its answer stays true for as long as the teacher talks.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from kafkatui.demo.scene import Scene
from kafkatui.model import units
from kafkatui.present.records import brief
from kafkatui.session.session import wall_clock


class GuideStep(NamedTuple):
    question: str
    command: str
    """With Kafka's own tools; `{b}`, `{t}` and `{g}` are the broker, the topic and the group."""
    act: Callable[[Scene], str]


class Guide(NamedTuple):
    title: str
    topic: str
    group: str
    steps: Sequence[GuideStep]
    """The first makes the topic, and asks nothing."""


_PRODUCE = "kafka-console-producer.sh {b} --topic {t}"
_KEYED = _PRODUCE + " --reader-property parse.key=true --reader-property key.separator=:"
_CONSUME = "kafka-console-consumer.sh {b} --topic {t}"
_ALTER = "kafka-configs.sh {b} --alter --topic {t} --add-config "
_RESET = "kafka-consumer-groups.sh {b} --group {g} --topic {t} --reset-offsets --to-offset "
_DESCRIBE = "kafka-consumer-groups.sh {b} --group {g} --describe"


def _create(words: str, values: Mapping[str, str], partitions: int = 1) -> GuideStep:
    def act(scene: Scene) -> str:
        scene.create(values, partitions)
        return f"{scene.topic} exists and is empty. Its next offset is {scene.range().latest}."

    options = "".join(f" --config {key}={value}" for key, value in values.items())
    command = f"kafka-topics.sh {{b}} --create --topic {{t}} --partitions {partitions}{options}"
    return GuideStep(words, command, act)


def _standing(scene: Scene) -> str:
    at = scene.position()
    return f"Kafka's lag is {at.lag:,}: {at.lost:,} lost and {at.readable:,} readable."


def _listed(scene: Scene, partition: int = 0) -> str:
    records = scene.records(partition)
    return ", ".join(
        f"{brief(r.key).text}={brief(r.value or b'null').text} at {r.offset}" for r in records
    )


def _let_age(scene: Scene, ms: int) -> None:
    """Segments roll by the records' timestamps, and only on a write."""
    newest = scene.newest().timestamp_ms or 0
    scene.wait(lambda: wall_clock() > newest + ms, "the segment to age")


def _three_orders(scene: Scene) -> str:
    scene.produce("41:PAID", "45:PAID")
    _let_age(scene, 2000)
    scene.produce("41:SHIPPED")
    log = scene.view().log
    bases = units.names(str(each.base_offset) for each in log.live) if log else "?"
    return f"No. The late write began a new segment. Segments now begin at offsets {bases}."


def _bookmark(scene: Scene) -> str:
    scene.reset(0)
    return f"Its bookmark is at offset {scene.position().committed}. {_standing(scene)}"


def _expire(scene: Scene) -> str:
    _let_age(scene, 1100)
    scene.configure("retention.ms", "1000", until_deleted=True)
    return f"No. Even the active segment went, and the limit is off again. {_standing(scene)}"


def _one_more(scene: Scene) -> str:
    scene.produce("45:RECHECKED")
    return f"Offset {scene.newest().offset}. Offsets are never used again. {_standing(scene)}"


def _restart(policy: str, name: str) -> GuideStep:
    def act(scene: Scene) -> str:
        return f"With auto.offset.reset={name} it {scene.consume(policy)}."

    options = (
        f"--command-property auto.offset.reset={name} --command-property enable.auto.commit=false"
    )
    question = f"The group restarts with auto.offset.reset={name}. What does it read?"
    return GuideStep(question, f"{_CONSUME} --group {{g}} {options}", act)


def _replay(scene: Scene) -> str:
    offset = scene.reset(0)
    read = scene.consume("error", keep=True)
    return f"No. Offset 0 became {offset}, and the group {read}. {_standing(scene)}"


RETENTION = Guide(
    "Retention overtakes a group",
    "order-retention",
    "retention-reader",
    [
        _create(
            "A topic that keeps everything. A segment takes writes for 1 s.",
            {"retention.ms": "-1", "segment.ms": "1000", "message.timestamp.type": "LogAppendTime"},
        ),
        GuideStep("Two orders, a pause, a third. Do they share a segment?", _KEYED, _three_orders),
        GuideStep(
            "A new group commits offset 0. What is its lag?", _RESET + "0 --execute", _bookmark
        ),
        GuideStep(
            "We keep 1 s for a moment. Does Kafka wait for the group to read?",
            _ALTER + "retention.ms=1000",
            _expire,
        ),
        GuideStep("One more order. Which offset does it get?", _KEYED, _one_more),
        _restart("error", "none"),
        _restart("latest", "latest"),
        _restart("earliest", "earliest"),
        GuideStep(
            "We reset to offset 0. Do the orders come back?", _RESET + "0 --execute", _replay
        ),
    ],
)

_SHORT_MS = 10_000


def _readings(scene: Scene) -> str:
    scene.produce("10 °C", "11 °C", "12 °C", keyed=False)
    count = units.count(len(scene.records()), "reading")
    return f"After 1 h, all {count} together: Kafka deletes whole segments. The clock counts down."


def _shorten(scene: Scene) -> str:
    _let_age(scene, _SHORT_MS)
    scene.configure("retention.ms", str(_SHORT_MS))
    scene.wait(lambda: not scene.range().span, "the deletion")
    return "No. Their age counts, not the time of the change. The next check deleted them."


def _one_reading(scene: Scene) -> str:
    scene.produce("13 °C", keyed=False)
    scene.wait(lambda: not scene.range().span, "the deletion")
    return f"For 10 s, and then until the next check. The next offset is {scene.range().latest}."


SHORTEN = Guide(
    "Shortening retention, with nobody reading",
    "sensor-history",
    "sensor-reader",
    [
        _create("A topic that keeps 1 h.", {"retention.ms": "3600000", "segment.ms": "5000"}),
        GuideStep("We write three readings. When do they go?", _PRODUCE, _readings),
        GuideStep(
            "Once they are over 10 s old, we cut retention to 10 s. Do they get 10 s more?",
            _ALTER + f"retention.ms={_SHORT_MS}",
            _shorten,
        ),
        GuideStep(
            "We write one more. How long does it stay? Watch the clock.", _PRODUCE, _one_reading
        ),
    ],
)


def _three_values(scene: Scene) -> str:
    scene.produce("A:10", "A:11", "A:12")
    scene.produce("A:99", partition=1)
    return f"All: {_listed(scene)}. Two are superseded, but the cleaner skips the active segment."


def _cleaned(line: str, gone: bytes, moral: str) -> Callable[[Scene], str]:
    def act(scene: Scene) -> str:
        _let_age(scene, 1100)
        scene.produce(line)
        scene.wait(lambda: all(record.value != gone for record in scene.records()), "the cleaner")
        return f"Left: {_listed(scene)}. {moral}"

    return act


def _other_partition(scene: Scene) -> str:
    return f"No. P1 still holds {_listed(scene, 1)}. Each partition is compacted separately."


def _tombstone(scene: Scene) -> str:
    scene.produce("A:NULL")
    return f"No. A null value is a tombstone, and it is one more record: {_listed(scene)}."


def _both_policies(scene: Scene) -> str:
    scene.configure("cleanup.policy", "compact,delete")
    scene.configure("retention.ms", "1000")
    scene.wait(lambda: not scene.range().span and not scene.records(1), "the deletion")
    return (
        f"No. Age now deletes a key's newest value too. The next offset is {scene.range().latest}."
    )


COMPACTION = Guide(
    "Compaction keeps each key's newest value",
    "sensor-state",
    "state-reader",
    [
        _create(
            "A compacted topic with two partitions.",
            {
                "cleanup.policy": "compact",
                "segment.ms": "1000",
                "min.cleanable.dirty.ratio": "0.01",
            },
            2,
        ),
        GuideStep(
            "Key A gets 10, 11 and 12 in P0, and 99 in P1. What does P0 keep?",
            _KEYED,
            _three_values,
        ),
        GuideStep(
            "A write of B=20 closes that segment. What does the cleaner leave?",
            _KEYED,
            _cleaned("B:20", b"10", "Each record keeps its offset, so holes remain."),
        ),
        GuideStep(
            "P1 has key A too. Did the cleaner remove it?",
            _CONSUME + " --partition 1 --offset earliest --formatter-property print.key=true",
            _other_partition,
        ),
        GuideStep(
            "We delete key A. Is A=12 gone at once?",
            _KEYED + " --reader-property null.marker=NULL",
            _tombstone,
        ),
        GuideStep(
            "A write of C=30 closes the segment again. What is left of A?",
            _KEYED,
            _cleaned("C:30", b"12", "The tombstone stays for delete.retention.ms."),
        ),
        GuideStep(
            "We add the delete policy, with 1 s. Do B and C keep their values?",
            _ALTER + "'cleanup.policy=[compact,delete],retention.ms=1000'",
            _both_policies,
        ),
    ],
)

_LIMIT = 163_840


def _size(scene: Scene) -> str:
    return units.size(scene.view().size or 0)


def _fill(scene: Scene) -> str:
    scene.write_until(lambda: (scene.view().size or 0) > _LIMIT * 0.75, "the log to fill")
    return f"No. The log holds {_size(scene)}, and the limit is {units.size(_LIMIT)}."


def _creep(scene: Scene) -> str:
    scene.write_until(lambda: scene.range().earliest, "the first deletion")
    scene.wait_for_rest()
    return f"No, {_size(scene)} remain. A segment goes only if the limit is reached without it."


def _overtake(scene: Scene) -> str:
    scene.reset(scene.range().latest - 50)
    scene.write_until(lambda: scene.position().lost, "the group to be overtaken")
    scene.wait_for_rest()
    return f"No. retention.bytes deleted records that it had not read. {_standing(scene)}"


def _rest(scene: Scene) -> str:
    before, checked_ms = scene.position().lost, wall_clock() + scene.view().schedule.check_ms
    scene.wait(lambda: wall_clock() > checked_ms + 500, "the next check")
    more = scene.position().lost - before
    return (
        f"The next check took {more:,} more. A size limit needs writes to act. {_standing(scene)}"
    )


SIZE = Guide(
    "retention.bytes overtakes a group",
    "meter-readings",
    "meter-reader",
    [
        _create(
            "A topic with a size limit, and no time limit.",
            {
                "retention.ms": "-1",
                "retention.bytes": str(_LIMIT),
                "segment.ms": "1000",
                "file.delete.delay.ms": "3000",
            },
        ),
        GuideStep(
            "A producer fills most of it. Does anything go? Watch the size.", _PRODUCE, _fill
        ),
        GuideStep("It writes past the limit. Does the log shrink to the limit?", _PRODUCE, _creep),
        GuideStep("A group stops near the end, and writes go on. Is it safe?", _PRODUCE, _overtake),
        GuideStep("Nothing is written now. Does the group lose more with time?", _DESCRIBE, _rest),
    ],
)

GUIDES = {"retention": RETENTION, "shorten": SHORTEN, "compaction": COMPACTION, "size": SIZE}
