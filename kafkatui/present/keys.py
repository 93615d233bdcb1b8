"""What a search for one key found."""

from kafkatui.model import units
from kafkatui.model.decoded import DecodedRecord
from kafkatui.present.records import brief, stamp
from kafkatui.present.table import Cell, Tone


def key_verdict(key: str, latest: DecodedRecord | None, count: int, *, whole: bool) -> Cell:
    """`whole` says that nothing was left unread or filtered out which could hold a later record."""
    if latest is None:
        where = "" if whole else " in what was searched"
        return Cell(f"No record has the key '{key}'{where}.", Tone.WARN)
    record = latest.record
    which = "latest" if whole else "last found"
    place = f"{record.partition}@{record.offset:,} ({stamp(record.timestamp_ms).text} UTC)"
    lead = f"Key '{key}' has {units.count(count, 'record')}. The {which}, {place}, is"
    if record.value is None:
        return Cell(f"{lead} a tombstone: the key is deleted.", Tone.WARN)
    return Cell(f"{lead}: {brief(record.value, 200, latest.value).text}", Tone.STRONG)
