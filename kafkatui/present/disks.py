"""Log directories and what fills them."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.disks import LogDir, Replica, Role
from kafkatui.present.charts import share_bar
from kafkatui.present.panes import error_of
from kafkatui.present.table import NOTHING, Cell, Column, Json, Table, Tone, figure

_LOW = 0.1
SHARE_WIDTH = 10


class DiskLine(NamedTuple):
    """A log directory, a topic in it, or one replica of that topic."""

    directory: LogDir
    replicas: Sequence[Replica]
    topic: str | None = None
    replica: Replica | None = None
    share: float = 1.0
    """Of the directory's logs."""

    @property
    def key(self) -> Hashable:
        replica = (self.replica.partition, self.replica.role) if self.replica else None
        return self.directory.broker, self.directory.path, self.topic, replica

    @property
    def part(self) -> LogDir:
        """The directory with these replicas alone."""
        return replace(self.directory, replicas=tuple(self.replicas))


def disk_lines(dirs: Sequence[LogDir], is_open: Callable[[DiskLine], bool]) -> list[DiskLine]:
    """The largest first, at each level. A line that `is_open` is followed by its parts."""
    lines = []
    for directory in dirs:
        lines.append(DiskLine(directory, directory.replicas))
        if not is_open(lines[-1]):
            continue
        by_topic: dict[str, list[Replica]] = {}
        for replica in directory.replicas:
            by_topic.setdefault(replica.topic, []).append(replica)
        sizes = {name: sum(each.size for each in own) for name, own in by_topic.items()}
        used = directory.used or 1
        for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
            lines.append(DiskLine(directory, by_topic[name], name, None, sizes[name] / used))
            if is_open(lines[-1]):
                lines += [DiskLine(directory, [r], name, r, r.size / used) for r in by_topic[name]]
    return lines


def growth(per_second: float) -> str:
    if abs(per_second) < 1:
        return "0"
    return f"+{units.size(per_second)}/s" if per_second > 0 else f"{units.size(per_second)}/s"


def summary(directory: LogDir) -> Cell:
    where = f"Broker {directory.broker} {directory.path}".strip()
    if directory.problem:
        return Cell(f"{where}: size unknown. {directory.problem.message}", Tone.WARN)
    parts, tone = [f"{units.size(directory.used)} of logs"], Tone.PLAIN
    if directory.free is not None and directory.total:
        parts.append(f"{units.size(directory.free)} free of {units.size(directory.total)}")
        tone = Tone.WARN if directory.free < directory.total * _LOW else tone
    else:
        parts.append("free space unknown: that needs Kafka 3.3")
    for part in _prospects(directory):
        parts.append(part.text)
        tone = Tone.WARN if part.tone is Tone.WARN else tone
    return Cell(f"{where}: {', '.join(parts)}", tone)


def _prospects(directory: LogDir) -> Iterator[Cell]:
    level, compacted = directory.level, directory.compacted_growth
    if (full_in := directory.full_in_ms) is not None:
        tone = Tone.WARN if full_in < units.DAY else Tone.PLAIN
        yield Cell(f"full in ~{units.age(full_in)} at the present writes", tone)
    elif directory.endless_growth:
        yield Cell(f"growing at {growth(directory.endless_growth)} without a limit")
    elif level is not None and directory.is_written:
        yield Cell(f"retention holds it at ~{units.size(level)}")
    elif level is not None and directory.replicas:
        yield Cell("its topics are not growing")
    if compacted:
        words = f"and compacted logs add {units.size(compacted)}/s until they are cleaned"
        left_ms = None if directory.free is None else int(directory.free / compacted * 1000)
        if left_ms is not None and left_ms < units.DAY:
            yield Cell(f"{words}, which would fill it in ~{units.age(left_ms)}", Tone.WARN)
        else:
            yield Cell(words)


def disk_table(dirs: Sequence[LogDir], is_open: Callable[[DiskLine], bool]) -> Table[DiskLine]:
    directories = Counter(each.broker for each in dirs)

    def name(line: DiskLine) -> Cell:
        broker, sign = line.directory.broker, "▾" if is_open(line) else "▸"
        if line.replica:
            return Cell(f"      partition {line.replica.partition}")
        if line.topic is not None:
            return Cell(f"  {sign} {line.topic}")
        path = f" {line.directory.path}" if directories[broker] > 1 else ""
        return Cell(f"{sign} Broker {broker}{path}", Tone.STRONG)

    def share(line: DiskLine) -> Cell:
        if line.topic is None:
            return Cell("")
        return Cell(f"{line.share:4.0%} {share_bar(line.share, SHARE_WIDTH)}", Tone.ACCENT)

    def size(line: DiskLine) -> int | None:
        return None if line.directory.problem else line.part.used

    growing: Column[DiskLine] = figure("Growth", lambda x: x.part.growth, growth, missing=NOTHING)
    columns: list[Column[DiskLine]] = [
        Column("Broker and topic", name, elastic=True),
        figure("Size", size, units.size),
        Column("Share", share, lambda line: line.share, rank=1),
        replace(growing, rank=3, spare=True),
        Column("Settles at", _level, lambda line: line.part.level, right=True, rank=2),
        Column("Holds", _holds, rank=4, spare=True),
    ]
    empty = Cell("No replica's size is known.", Tone.DIM)
    return Table(columns, disk_lines(dirs, is_open), lambda line: line.key, empty)


def _level(line: DiskLine) -> Cell:
    part = line.part
    if part.endless_growth:
        return Cell("no limit", Tone.WARN)
    if part.compacted_growth and line.topic is not None:
        return Cell("compacted", Tone.DIM)
    if part.level is None or part.level <= part.used:
        return NOTHING
    return Cell(f"~{units.size(part.level)}")


def _holds(line: DiskLine) -> Cell:
    """Leaders and followers are only counted. Anything else is named."""
    roles = Counter(each.role for each in line.replicas)
    is_odd = bool(roles.keys() & {Role.STRAY, Role.UNLISTED})
    if line.replica:
        words = str(line.replica.role)
    else:
        usual = roles.pop(Role.LEADER, 0) + roles.pop(Role.FOLLOWER, 0)
        parts = [units.count(usual, "replica")] if usual else []
        words = ", ".join([*parts, *(f"{count} {role}" for role, count in roles.items())])
    return Cell(words, Tone.WARN if is_odd else Tone.DIM)


def disk_rows(directory: LogDir) -> list[Json]:
    replicas: Sequence[Replica | None] = directory.replicas or [None]
    shared = {
        "total_bytes": directory.total,
        "free_bytes": directory.free,
        "full_in_ms": directory.full_in_ms,
        "level_bytes": directory.level if directory.replicas else None,
        **error_of(directory.problem),
    }
    return [
        {
            "broker": directory.broker,
            "log_dir": directory.path or None,
            "topic": replica.topic if replica else None,
            "partition": replica.partition if replica else None,
            "size_bytes": replica.size if replica else None,
            "role": replica.role if replica else None,
            "internal": replica.internal if replica else None,
            "growth_bytes_per_s": replica.growth if replica else None,
            **shared,
        }
        for replica in replicas
    ]
