"""What a search for one key found."""

from kafkatui.model import units
from kafkatui.model.decoded import DecodedRecord
from kafkatui.present.records import brief, stamp
from kafkatui.present.table import Cell, Tone


def key_verdict(
    key: str, latest: DecodedRecord | None, count: int, *, whole: bool, committed: bool
) -> Cell:
    """`whole` says that no later record of its partition was left unread or filtered out."""
    if latest is None:
        where = "" if whole else " in what was searched"
        return Cell(f"No record has the key '{key}'{where}.", Tone.WARN)
    record = latest.record
    which = "latest" if whole else "last found"
    aborted = "" if committed else ", counting aborted ones"
    lead = (
        f"Key '{key}' has {units.count(count, 'record')}{aborted}. The {which} on partition "
        f"{record.partition}, offset {record.offset:,} of {stamp(record.timestamp_ms).text} UTC, is"
    )
    if record.value is None:
        return Cell(f"{lead} a tombstone: the key is deleted.", Tone.WARN)
    return Cell(f"{lead}: {brief(record.value, 200, latest.value).text}", Tone.STRONG)
