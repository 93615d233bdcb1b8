"""A change of a group as commands of Kafka's own tools. Each type of group has its own."""

from collections.abc import Iterable, Iterator, Sequence

from kafkatui.changes.plans.groups import ResetStep, Restore
from kafkatui.model import units
from kafkatui.model.globs import is_glob
from kafkatui.model.groups import SHARE, STREAMS
from kafkatui.model.points import AtCommit, AtOffset, AtOffsets, AtTime, Earliest, Latest
from kafkatui.model.topology import Selection, TopicPartition, selections_of
from kafkatui.present.changes.preview import tool_command
from kafkatui.settings.settings import Settings

MOST_COMMANDS = 5
_SCRIPTS = {SHARE: "kafka-share-groups.sh", STREAMS: "kafka-streams-groups.sh"}
_LATE_SHARE_FLAGS = {"--to-offset", "--from-file"}


def _command(settings: Settings, group_type: str, *words: object) -> str:
    return tool_command(settings, _SCRIPTS.get(group_type, "kafka-consumer-groups.sh"), *words)


def delete_group_command(settings: Settings, group: str, group_type: str) -> str:
    return _command(settings, group_type, "--delete", "--group", group)


def delete_offsets_command(
    settings: Settings, group: str, group_type: str, selections: Sequence[Selection]
) -> str:
    if group_type == SHARE:
        selections = [Selection(topic) for topic in dict.fromkeys(s.topic for s in selections)]
    topics = _topics(group_type, selections)
    return _command(settings, group_type, "--delete-offsets", "--group", group, *topics)


def reset_commands(step: ResetStep, settings: Settings) -> list[str]:
    group, group_type = step.subject, step.group_type
    written = [(move, move.new) for move in step.moves if move.new and not move.left_alone]
    scenario = _scenario(step)
    scenarios = [
        [*_topics(group_type, [move.tp.selection]), "--to-offset", new.offset]
        for move, new in written[:MOST_COMMANDS]
    ]
    if scenario:
        scenarios = [scenario]
    commands = [
        _command(settings, group_type, "--reset-offsets", "--group", group, *words, "--execute")
        for words in scenarios
    ]
    if group_type == SHARE and any(_LATE_SHARE_FLAGS.intersection(each) for each in scenarios):
        commands.append("# kafka-share-groups.sh takes offsets from Kafka 4.4 on")
    if scenario:
        return commands
    if len(written) > MOST_COMMANDS:
        commands.append(f"# and likewise for {len(written) - MOST_COMMANDS:,} more")
    if removed := [move.tp for move in step.moves if move.writes and move.new is None]:
        commands += _removals(step, settings, removed)
    if any(new.metadata or new.offset < move.range.earliest for move, new in written):
        commands.append("# Kafka's tool drops commit metadata, and keeps offsets within the log")
    return commands


def _removals(
    step: ResetStep, settings: Settings, removed: Sequence[TopicPartition]
) -> Iterator[str]:
    if step.group_type == SHARE:
        kept = {*step.standing.commits, *(m.tp for m in step.moves if m.new)}.difference(removed)
        in_use = {tp.topic for tp in kept}
        if any(tp.topic in in_use for tp in removed):
            yield "# Kafka's tool cannot remove the start offset of one partition"
        removed = [tp for tp in removed if tp.topic not in in_use]
    if removed:
        yield delete_offsets_command(
            settings, step.subject, step.group_type, selections_of(removed)
        )


def _scenario(step: ResetStep) -> list[object] | None:
    """The tool's own flags for the whole reset. None where it needs a command for each offset."""
    target, group_type = step.request.target, step.group_type
    if isinstance(target, Restore) or target.only_out_of_range or target.only_rewind:
        return None
    selections = step.request.selections
    if any(is_glob(each.topic) for each in selections):
        selections = selections_of(move.tp for move in step.moves)
    if group_type == STREAMS and not selections:
        # Its tool has only --all-input-topics, which chooses by the topology and not by commits.
        selections = selections_of(move.tp for move in step.moves)
    topics = _topics(group_type, selections) or ["--all-topics"]
    match target.point:
        case Earliest():
            return [*topics, "--to-earliest"]
        case Latest():
            return [*topics, "--to-latest"]
        case AtOffset(offset):
            return [*topics, "--to-offset", offset]
        case AtOffsets(_, file):
            return ["--from-file", file]
        case AtTime(ms) if when := units.moment(ms):
            return [*topics, "--to-datetime", when.isoformat(timespec="milliseconds")]
        # The share tool cannot shift, and its --to-current is the start offset, which trails.
        case AtCommit(group) if group == step.subject and group_type != SHARE:
            if target.shift is None:
                return [*topics, "--to-current"]
            return [*topics, "--shift-by", target.shift]
    return None


def _topics(group_type: str, selections: Iterable[Selection]) -> list[str]:
    flag = "--input-topic" if group_type == STREAMS else "--topic"
    return [word for selection in selections for word in (flag, str(selection))]
