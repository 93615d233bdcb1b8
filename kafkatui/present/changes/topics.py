"""The previews of creating and deleting a topic."""

from collections.abc import Iterator

from kafkatui.changes.plans.topics import CreateStep, DeleteTopicStep
from kafkatui.model import units
from kafkatui.model.snapshot import PartitionView
from kafkatui.present import catalogue
from kafkatui.present.changes.preview import Preview, Tally, tool_command
from kafkatui.present.groups import blind_spots
from kafkatui.present.panes import partition_row, size_cell
from kafkatui.present.table import UNKNOWN, Cell, Tone, text_table
from kafkatui.settings.settings import Settings

_SCRIPT = "kafka-topics.sh"


def create_preview(step: CreateStep, settings: Settings) -> Preview:
    name, partitions, replicas, values = step.subject, step.partitions, step.replicas, step.values
    shape = f"{units.count(partitions, 'partition')}, {units.count(replicas, 'replica')} of each."
    if min(partitions, replicas) < 0:
        shape = "With the broker's defaults."
    notes = [Cell(shape, Tone.STRONG)]
    if step.min_in_sync > 1 and step.min_in_sync >= replicas:
        words = (
            f"min.insync.replicas is {step.min_in_sync}, so no replica can be down without "
            "stopping acks=all writes. Give it more replicas."
        )
        notes.append(Cell(words, Tone.WARN))
    lines = [[key, catalogue.human(key, value), value] for key, value in values.items()]
    counts = ("--partitions", partitions, "--replication-factor", replicas)
    options = [word for key, value in values.items() for word in ("--config", f"{key}={value}")]
    return Preview(
        title=f"Create {name}",
        notes=notes,
        table=text_table(["Setting", "Value", "As stored"], lines) if lines else None,
        rows=[{"topic": name, "partitions": partitions, "replicas": replicas, "config": values}],
        commands=[tool_command(settings, _SCRIPT, "--create", "--topic", name, *counts, *options)],
    )


def delete_topic_preview(step: DeleteTopicStep, settings: Settings) -> Preview:
    views = step.topic.partitions
    pattern = step.subject.replace(".", "\\.")  # The tool takes a regular expression.
    return Preview(
        title=f"Delete topic {step.subject}",
        notes=list(_deletion_notes(step)),
        table=text_table([">P", ">Offsets", ">Size", "Still unread by"], [*map(_line, views)]),
        rows=[{**partition_row(view), "groups": sorted(view.readings)} for view in views],
        commands=[tool_command(settings, _SCRIPT, "--delete", "--topic", pattern)],
    )


def _deletion_notes(step: DeleteTopicStep) -> Iterator[Cell]:
    topic = step.topic
    stored = units.count(step.stored, "offset")
    if topic.unreadable:
        stored = f"at least {stored}"
    sizes = []
    if topic.size is not None:
        sign = "≥" if any(view.size is None for view in topic.partitions) else ""
        sizes.append(f"{sign}{units.size(topic.size)} on each replica")
    if topic.local_only:
        remote = [view.remote_size for view in topic.partitions]
        amount = "more" if None in remote else f"~{units.size(sum(size or 0 for size in remote))}"
        sizes.append(f"{amount} in remote storage alone")
    if sizes:
        stored += f" ({', and '.join(sizes)})"
    yield Tally(f"Its settings and {stored} are deleted permanently.", Tone.BAD)
    if committers := step.snapshot.readers_of([topic.name]):
        yield Cell(f"The commits of {units.names(sorted(committers))} are deleted too.", Tone.BAD)
    if step.live_readers:
        yield Cell(f"In use right now by {units.names(step.live_readers)}.", Tone.BAD)
    yield from blind_spots(step.snapshot)
    yield Cell("Deletion is asynchronous: the files go a little later.", Tone.DIM)


def _line(view: PartitionView) -> list[Cell | str]:
    unread = ", ".join(f"{group} {count:,}" for group, count in view.unread().items())
    return [
        str(view.tp.partition),
        units.offsets(*view.range) if view.range else UNKNOWN,
        size_cell(view),
        UNKNOWN if view.problem else unread,
    ]
