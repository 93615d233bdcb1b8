"""The guided demos, as data. Each step says what to watch, acts, and says what the broker did."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from kafkatui.demo.scene import Scene
from kafkatui.model import units
from kafkatui.present.records import brief
from kafkatui.present.why import emptiness
from kafkatui.session.session import wall_clock


class GuideStep(NamedTuple):
    watch: str
    command: str
    """With Kafka's own tools; `{b}`, `{t}` and `{g}` are the broker, the topic and the group."""
    act: Callable[[Scene], str]


class Guide(NamedTuple):
    title: str
    topic: str
    group: str
    steps: Sequence[GuideStep]


_PRODUCE = "kafka-console-producer.sh {b} --topic {t}"
_KEYED = _PRODUCE + " --property parse.key=true --property key.separator=:"
_CONSUME = "kafka-console-consumer.sh {b} --topic {t}"
_READ = _CONSUME + " --from-beginning --property print.offset=true --property print.key=true"
_ALTER = "kafka-configs.sh {b} --alter --topic {t} --add-config "
_RESET = "kafka-consumer-groups.sh {b} --group {g} --topic {t} --reset-offsets --to-offset "
_DESCRIBE = "kafka-consumer-groups.sh {b} --group {g} --describe"
_OFFSETS = "kafka-get-offsets.sh {b} --topic {t} --time earliest"


def _create(watch: str, values: Mapping[str, str], partitions: int = 1) -> GuideStep:
    def act(scene: Scene) -> str:
        scene.create(values, partitions)
        earliest, latest = scene.range()
        return f"{scene.topic} exists and is empty: earliest {earliest}, latest {latest}."

    options = "".join(f" --config {key}={value}" for key, value in values.items())
    return GuideStep(
        watch,
        f"kafka-topics.sh {{b}} --create --topic {{t}} --partitions {partitions}{options}",
        act,
    )


def _standing(scene: Scene) -> str:
    at = scene.position()
    return f"Kafka's lag is {at.lag:,}: {at.lost:,} lost and {at.readable:,} readable."


def _listed(scene: Scene, partition: int = 0) -> str:
    records = scene.records(partition)
    return ", ".join(f"{brief(r.key).text}={brief(r.value).text} at {r.offset}" for r in records)


def _let_age(scene: Scene, ms: int) -> None:
    """Segments roll by the records' timestamps, and only on a write."""
    newest = scene.newest().timestamp_ms or 0
    scene.wait(lambda: wall_clock() > newest + ms, "the segment to age")


def _three_orders(scene: Scene) -> str:
    scene.produce("order-41:PAID", "order-45:PAID")
    _let_age(scene, 2000)
    scene.produce("order-41:SHIPPING")
    log = scene.view().log
    bases = units.names(str(each.base_offset) for each in log.live) if log else "?"
    return f"The late write rolled the log: segments now begin at offsets {bases}."


def _bookmark(scene: Scene) -> str:
    scene.reset(0)
    return f"{scene.group} now exists, at offset {scene.position().committed}. {_standing(scene)}"


def _expire(scene: Scene) -> str:
    _let_age(scene, 1100)
    scene.configure("retention.ms", "1000", until_deleted=True)
    return f"Earliest is {scene.range().earliest}; even the active segment went. {_standing(scene)}"


def _one_more(scene: Scene) -> str:
    scene.produce("order-45:RECHECKED")
    offset = scene.newest().offset
    return f"It landed at offset {offset}: offsets are never reused. {_standing(scene)}"


def _restart(policy: str, name: str) -> GuideStep:
    def act(scene: Scene) -> str:
        return f"With auto.offset.reset={name} it {scene.consume(policy)}."

    options = (
        f"--consumer-property auto.offset.reset={name} --consumer-property enable.auto.commit=false"
    )
    watch = f"A real consumer of the out-of-range group starts with auto.offset.reset={name}."
    return GuideStep(watch, f"{_CONSUME} --group {{g}} {options}", act)


def _replay(scene: Scene) -> str:
    offset = scene.reset(0)
    read = scene.consume("error", keep=True)
    return (
        f"Offset 0 became {offset}. The replay {read}, and would repeat its side "
        f"effects. {_standing(scene)}"
    )


def _tidy(scene: Scene) -> str:
    scene.clear()
    return "The group and the topic are deleted. Their files follow a little later."


RETENTION = Guide(
    "Retention overtakes a group",
    "order-retention",
    "retention-reader",
    [
        _create(
            "A topic that keeps everything, and rolls a segment each second.",
            {"retention.ms": "-1", "segment.ms": "1000", "message.timestamp.type": "LogAppendTime"},
        ),
        GuideStep("Two orders, a pause, a third. Watch the segments.", _KEYED, _three_orders),
        GuideStep("Read them back.", _READ, lambda scene: f"The log holds {_listed(scene)}."),
        GuideStep(
            "Give a new group a commit. Watch its bookmark appear.",
            _RESET + "0 --execute",
            _bookmark,
        ),
        GuideStep(
            "Keep one second, until the broker has checked; then -1 again. Watch the strip fade.",
            _ALTER + "retention.ms=1000",
            _expire,
        ),
        GuideStep("One more order. Where does it land?", _KEYED, _one_more),
        _restart("error", "none"),
        _restart("latest", "latest"),
        _restart("earliest", "earliest"),
        GuideStep(
            "Reset to offset 0 and replay. What comes back?", _RESET + "0 --execute", _replay
        ),
        GuideStep("Tidy up.", "kafka-topics.sh {b} --delete --topic {t}", _tidy),
    ],
)


def _readings(scene: Scene) -> str:
    scene.produce(*(f'{{"id":"reading-00{n}","value":{9 + n}}}' for n in (1, 2, 3)), keyed=False)
    offsets = ", ".join(str(record.offset) for record in reversed(scene.records()))
    return f"Newest first, the offsets are {offsets}. Press m, then Enter, to see one laid out."


def _age(scene: Scene) -> str:
    _let_age(scene, 10_000)
    age = wall_clock() - (scene.newest().timestamp_ms or 0)
    return f"The records are now {units.age(age)} old, far short of an hour."


def _shorten(scene: Scene) -> str:
    scene.configure("retention.ms", "20000")
    log = scene.view().log
    left = (log.live[0].largest_ms or 0) + 20_000 - wall_clock() if log else 0
    due = f"in {units.age(left)}" if left > 0 else "already"
    return f"They are due {due}, not 20 s from now: their age counts, not the time of the change."


def _emptied(scene: Scene) -> str:
    scene.wait(lambda: not scene.range().span, "the deletion")
    return f"{len(scene.records())} records are left. {emptiness(scene.range())}"


SHORTEN = Guide(
    "Shortening retention, with nobody reading",
    "sensor-history",
    "sensor-reader",
    [
        _create(
            "A topic that keeps an hour.",
            {"retention.ms": "3600000", "segment.ms": "5000", "file.delete.delay.ms": "1000"},
        ),
        GuideStep(
            "Three readings, without keys. Watch the segment's fate.",
            _PRODUCE + " < readings.jsonl",
            _readings,
        ),
        GuideStep("Let them age a little.", _OFFSETS, _age),
        GuideStep(
            "Cut retention to 20 seconds. Watch the countdown jump.",
            _ALTER + "retention.ms=20000",
            _shorten,
        ),
        GuideStep("Wait for the broker's check. Watch the strip.", _OFFSETS, _emptied),
    ],
)


def _three_values(scene: Scene) -> str:
    scene.produce("sensor-A:10", "sensor-A:11", "sensor-A:12")
    scene.produce("sensor-A:99", partition=1)
    return f"All are readable: {_listed(scene)}. Press C: the first two are superseded."


def _cleaned(marker: str, gone: bytes, moral: str) -> Callable[[Scene], str]:
    def act(scene: Scene) -> str:
        _let_age(scene, 1100)
        scene.produce(marker)
        scene.wait(lambda: all(record.value != gone for record in scene.records()), "the cleaner")
        return f"Left: {_listed(scene)}. {moral}"

    return act


def _tombstone(scene: Scene) -> str:
    scene.produce("sensor-A:NULL")
    return f"A null value is a tombstone: {_listed(scene)}."


def _both_policies(scene: Scene) -> str:
    scene.configure("cleanup.policy", "compact,delete")
    scene.configure("retention.ms", "1000")
    scene.wait(lambda: not scene.range().span, "the deletion")
    return f"Now age deletes too, even a key's last value: earliest is {scene.range().earliest}."


COMPACTION = Guide(
    "Compaction keeps each key's newest value",
    "sensor-state",
    "state-reader",
    [
        _create(
            "A compacted topic.",
            {
                "cleanup.policy": "compact",
                "segment.ms": "1000",
                "min.cleanable.dirty.ratio": "0.01",
            },
            2,
        ),
        GuideStep("One key gets 10, 11 and 12. In partition 1 it gets 99.", _KEYED, _three_values),
        GuideStep(
            "The cleaner skips the active segment, so a write rolls it. Watch the segment shrink.",
            _KEYED,
            _cleaned("sensor-B:20", b"10", "The survivor keeps its offset."),
        ),
        GuideStep(
            "Each partition is compacted separately.",
            _READ + " --partition 1",
            lambda scene: f"Partition 1 still holds {_listed(scene, 1)}.",
        ),
        GuideStep("Delete the key.", _KEYED + " --property null.marker=NULL", _tombstone),
        GuideStep(
            "Roll again, and let the cleaner work.",
            _KEYED,
            _cleaned("sensor-C:30", b"12", "The tombstone stays for delete.retention.ms."),
        ),
        GuideStep(
            "Apply both policies.",
            _ALTER + "'cleanup.policy=[compact,delete],retention.ms=1000'",
            _both_policies,
        ),
    ],
)

_LIMIT = 163_840


def _fill(scene: Scene) -> str:
    scene.start_flow(per_second=100, size=200)
    scene.wait(lambda: (scene.view().size or 0) > _LIMIT * 0.8, "the log to fill")
    return f"{units.size(scene.view().size or 0)} so far, against a limit of {units.size(_LIMIT)}."


def _creep(scene: Scene) -> str:
    scene.wait(lambda: scene.range().earliest, "the first deletion")
    view = scene.view()
    return f"Old segments go, but never below the limit: {units.size(view.size or 0)} remain."


def _overtake(scene: Scene) -> str:
    scene.reset(scene.range().latest - 50)
    scene.wait(lambda: scene.position().lost, "the group to be overtaken")
    return f"Size overtook {scene.group}, though nothing was a minute old. {_standing(scene)}"


def _halt(scene: Scene) -> str:
    scene.stop_flow()
    return f"Without writes, a log at its limit loses nothing more. {_standing(scene)}"


SIZE = Guide(
    "retention.bytes creeps up on a group",
    "meter-readings",
    "meter-reader",
    [
        _create(
            "A topic with no time limit, only a size limit.",
            {
                "retention.ms": "-1",
                "retention.bytes": str(_LIMIT),
                "segment.ms": "1000",
                "file.delete.delay.ms": "3000",
            },
        ),
        GuideStep("A steady producer fills it. Watch the size.", _PRODUCE, _fill),
        GuideStep("It reaches the limit. Watch the left end of the strip.", _OFFSETS, _creep),
        GuideStep(
            "A group stops near the end. Watch the faded part creep toward its bookmark.",
            _DESCRIBE,
            _overtake,
        ),
        GuideStep("Stop the producer.", _DESCRIBE, _halt),
    ],
)

GUIDES = {"retention": RETENTION, "shorten": SHORTEN, "compaction": COMPACTION, "size": SIZE}
