"""An audit's findings, each with its numbers and its remedy."""

from collections import Counter

from kafkatui.model import units
from kafkatui.model.findings import Fault, Finding, Ranked, Rule, Severity
from kafkatui.present.gate import shell_command
from kafkatui.present.panes import error_of
from kafkatui.present.table import Cell, Column, Json, Table, Tone, marked

_TONES = {
    Severity.CRITICAL: Tone.BAD,
    Severity.WARNING: Tone.WARN,
    Severity.UNKNOWN: Tone.WARN,
    Severity.INFO: Tone.PLAIN,
}
_TITLES = {
    Rule.STATE_TOPIC: "state can be deleted",
    Rule.UNCLEAN_ELECTION: "unclean election",
    Rule.OUTAGE: "loses in an outage",
    Rule.COMMITS_EXPIRE: "commits expire early",
    Rule.ONE_REPLICA: "one replica",
    Rule.NO_SPARE_REPLICA: "no spare replica",
    Rule.FUTURE_TIMESTAMP: "future timestamp",
    Rule.LONG_SEGMENT: "outlives retention",
    Rule.THROTTLE: "leftover throttle",
    Rule.SKEW: "uneven partitions",
    Rule.LEADER_SKEW: "uneven leaders",
    Rule.UNUSED_TOPIC: "unused topic",
    Rule.UNUSED_GROUP: "unused group",
    Rule.UNSEEN: "not checked",
}
_BY_HAND = {
    Rule.COMMITS_EXPIRE: "Raise offsets.retention.minutes on the brokers.",
    Rule.ONE_REPLICA: "Add replicas with kafka-reassign-partitions.sh.",
    Rule.FUTURE_TIMESTAMP: "Correct the producer's clock, and trim past that record.",
    Rule.SKEW: "Give the producers keys that spread more evenly.",
    Rule.LEADER_SKEW: "Run kafka-leader-election.sh with --election-type preferred, or reassign.",
    Rule.UNSEEN: "Run the audit again once that can be read.",
}


def audit_headline(found: Ranked) -> Cell:
    scope = f"{units.count(found.topics, 'topic')} and {units.count(found.groups, 'group')}"
    ignored = f" {found.ignored:,} ignored." if found.ignored else ""
    if not found.entries:
        return Cell(f"No findings in {scope}.{ignored}", Tone.GOOD)
    counts = Counter(entry.severity for entry in found.entries)
    kinds = ", ".join(f"{severity} {count:,}" for severity, count in counts.items())
    total = units.count(len(found.entries), "finding")
    return Cell(f"{total} in {scope} ({kinds}).{ignored}", Tone.STRONG)


def subject_of(finding: Finding) -> str:
    names, noun = (finding.topics, "topic") if finding.topics else (finding.groups, "group")
    if len(names) > 1:
        return units.count(len(names), noun)
    return names[0] if names else "the cluster"


def message_of(finding: Finding) -> str:
    first = finding.faults[0]
    if len(finding.faults) == 1:
        return f"{subject_of(finding)}: {_sentence(first)}"
    example = first.topic or units.names(first.groups)
    return f"{subject_of(finding)}, such as {example}: {_sentence(first)}"


def finding_note(finding: Finding) -> Cell:
    return Cell(f"{message_of(finding)} [{finding.rule}]", _TONES[finding.severity])


def _sentence(fault: Fault) -> str:
    n, duration = fault.figures, units.duration
    match fault.rule:
        case Rule.STATE_TOPIC if n:
            return f"it holds state, and retention deletes that at {_limits(fault)}."
        case Rule.STATE_TOPIC:
            return "it holds state under a delete policy. Any retention limit would delete that."
        case Rule.UNCLEAN_ELECTION:
            return (
                f"unclean election is on, with min ISR {n['min_isr']} of {n['replicas']} replicas. "
                "A replica that lacks acknowledged records can become the leader."
            )
        case Rule.OUTAGE:
            words = (
                f"{units.names(fault.groups)} would lose records in a stop of "
                f"{duration(n['outage_ms'])}. It keeps {_limits(fault)}"
            )
            if "needed_bytes" in n:
                return f"{words}, and a partition would need ~{units.size(n['needed_bytes'])}."
            is_long_enough = n["retention_ms"] >= n["outage_ms"]
            return (
                f"{words}, and unread records are old already." if is_long_enough else f"{words}."
            )
        case Rule.COMMITS_EXPIRE:
            return (
                f"brokers drop a stopped group's commits after {duration(n['kept_ms'])}, which is "
                f"less than a stop of {duration(n['outage_ms'])}."
            )
        case Rule.ONE_REPLICA:
            return (
                "it has 1 replica. It is offline during each restart, and is lost with that disk."
            )
        case Rule.NO_SPARE_REPLICA:
            return (
                f"min ISR is {n['min_isr']} with {n['replicas']} replicas, so acks=all writes fail "
                "during each restart."
            )
        case Rule.FUTURE_TIMESTAMP:
            return (
                f"a record in partition {n['partition']} is dated {units.age(n['ahead_ms'])} from "
                "now. Until then, retention.ms deletes neither its segment nor any later one."
            )
        case Rule.LONG_SEGMENT:
            return (
                f"it should keep {duration(n['retention_ms'])}, but a segment stays open for "
                f"{duration(n['segment_ms'])}. Its oldest record is "
                f"{units.age(n['oldest_age_ms'])} old."
            )
        case Rule.THROTTLE:
            return "a replication throttle is set, and no replica is moving. It slows recovery."
        case Rule.SKEW:
            return (
                f"partition {n['partition']} holds {n['offsets']:,} offsets, and the others "
                f"{n['others']:,} on average."
            )
        case Rule.LEADER_SKEW:
            return (
                f"broker {n['broker']} leads {n['leaders']:,} partitions, and the others "
                f"{n['others']:,} on average."
            )
        case Rule.UNUSED_TOPIC:
            return (
                f"no visible group reads it, and it has no record from the last "
                f"{units.age(n['idle_ms'])}. It holds {units.count(n['offsets'], 'offset')}."
            )
        case Rule.UNUSED_GROUP:
            return f"it has no members, and has not committed for {units.age(n['idle_ms'])}."
    return f"not all was checked. {fault.problem.message if fault.problem else ''}"


def _limits(fault: Fault) -> str:
    limits = (("retention_ms", units.duration), ("retention_bytes", units.size))
    return " or ".join(words(fault.figures[key]) for key, words in limits if key in fault.figures)


def remedy_command(fault: Fault) -> str | None:
    """It is a dry run, as every changing command is at first."""
    if fault.rule is Rule.UNUSED_TOPIC:
        return shell_command(["kafkatui", "delete-topic", *_operand(fault.topic or "")])
    if fault.rule is Rule.UNUSED_GROUP:
        return shell_command(["kafkatui", "delete-group", *_operand(fault.groups[0])])
    if not fault.settings:
        return None
    removed = [key for key, value in fault.settings.items() if value is None]
    pairs = [f"{key}={value}" for key, value in fault.settings.items() if value is not None]
    options = ["--delete-config", ",".join(removed)] if removed else []
    return shell_command(["kafkatui", "set-config", *options, *_operand(fault.topic or ""), *pairs])


def _operand(name: str) -> list[str]:
    return ["--", name] if name.startswith("-") else [name]


def remedy_words(finding: Finding) -> str:
    if command := remedy_command(finding.faults[0]):
        return f"Preview{'' if len(finding.faults) == 1 else ' for that one'}: {command}"
    return _BY_HAND[finding.rule]


def finding_table(found: Ranked) -> Table[Finding]:
    def severity(finding: Finding) -> Cell:
        cell = Cell(finding.severity, _TONES[finding.severity])
        return cell._replace(text=marked(cell).rjust(len(cell.text) + 2))

    columns: list[Column[Finding]] = [
        Column("Severity", severity, lambda each: -list(Severity).index(each.severity)),
        Column("Finding", lambda each: _TITLES[each.rule]),
        Column("Where", subject_of, elastic=True),
    ]
    return Table(
        columns,
        found.entries,
        lambda each: (each.rule, each.severity, subject_of(each)),
        audit_headline(found),
        lambda each: f"{each.severity} {each.rule} {_TITLES[each.rule]} {message_of(each)}",
    )


def finding_row(finding: Finding) -> Json:
    first, is_single = finding.faults[0], len(finding.faults) == 1
    return {
        **error_of(first.problem),
        "topic": first.topic if is_single else None,
        "rule": finding.rule,
        "severity": finding.severity,
        "message": message_of(finding),
        "topics": finding.topics,
        "groups": finding.groups,
        "remedy": remedy_command(first) if is_single else None,
    }
