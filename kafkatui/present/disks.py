"""Log directories and what fills them."""

from collections.abc import Sequence
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.disks import LogDir, Replica, Role
from kafkatui.present.panes import error_of
from kafkatui.present.table import NOTHING, Cell, Column, Json, Table, Tone, figure

_LOW = 0.1


class DiskLine(NamedTuple):
    directory: LogDir
    replica: Replica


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
    if (full_in := directory.full_in_ms) is not None:
        parts.append(f"full in ~{units.age(full_in)} at the present writes")
        tone = Tone.WARN if full_in < units.DAY else tone
    elif directory.endless_growth:
        parts.append(f"growing at {growth(directory.endless_growth)} without a limit")
    elif (level := directory.level) is not None and level > directory.used:
        parts.append(f"retention holds it at ~{units.size(level)}")
    elif level is not None and directory.replicas:
        parts.append("not growing")
    return Cell(f"{where}: {', '.join(parts)}", tone)


def disk_table(dirs: Sequence[LogDir]) -> Table[DiskLine]:
    def role(line: DiskLine) -> Cell:
        replica = line.replica
        odd = replica.role in (Role.STRAY, Role.UNLISTED)
        internal = replica.internal and replica.role is not Role.METADATA
        words = f"{replica.role}, internal" if internal else replica.role
        return Cell(words, Tone.WARN if odd else Tone.DIM)

    def share(line: DiskLine) -> float:
        return line.replica.size / (used[line.directory.broker, line.directory.path] or 1)

    used = {(each.broker, each.path): each.used for each in dirs}
    columns: list[Column[DiskLine]] = [
        figure("Broker", lambda line: line.directory.broker, rank=1),
        Column(
            "Partition", lambda line: f"{line.replica.topic}-{line.replica.partition}", elastic=True
        ),
        figure("Size", lambda line: line.replica.size, units.size),
        Column(
            "Share",
            lambda line: Cell(f"{share(line):4.0%} " + "█" * round(share(line) * 10), Tone.ACCENT),
            share,
            rank=3,
        ),
        figure("Growth", lambda line: line.replica.growth, growth, missing=NOTHING),
        Column("Role", role, rank=2),
        Column("Directory", lambda line: Cell(line.directory.path, Tone.DIM), rank=4, elastic=True),
    ]
    lines = [DiskLine(directory, replica) for directory in dirs for replica in directory.replicas]
    lines.sort(key=lambda line: -line.replica.size)
    return Table(
        columns,
        lines,
        lambda line: (
            line.directory.broker,
            line.directory.path,
            line.replica[:2],
            line.replica.role,
        ),
        Cell("No replica's size is known.", Tone.DIM),
    )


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
