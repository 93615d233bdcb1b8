"""Records read from files: what is rescued, what is owned up to, and what compaction will do."""

import pytest

from kafkatui.disk.source import LocalSource
from kafkatui.model.cleaning import why_not_cleaned
from kafkatui.model.problem import Failure
from kafkatui.model.records import Record
from kafkatui.model.segments import File, Log, Segment, SegmentState
from kafkatui.model.topology import Range, TopicPartition
from kafkatui.present.compaction import cleaner_sentence, compaction_notes
from kafkatui.present.records import brief
from kafkatui.records import compaction
from kafkatui.records.compaction import Survival, analyse
from kafkatui.records.stored import salvage
from tests.rig.batches import batch, marker, plain

COMPACT = {"cleanup.policy": "compact"}
TP = TopicPartition("t", 0)


def log_of(directory, contents):
    """`contents` is the batches of each segment, by base offset."""
    segments = []
    for (base, batches), following in zip(
        contents.items(), [*list(contents)[1:], None], strict=True
    ):
        name = f"{base:020}.log"
        file = File(name, (directory / name).write_bytes(b"".join(batches)), 0, 0)
        segments.append(
            Segment(base, file.size, SegmentState.CLOSED, 0, next_offset=following, files=(file,))
        )
    return Log(TP, 1, str(directory), tuple(segments))


def read(log, start, end, committed=True, compacted=False):
    found = salvage(LocalSource(), log, start, end, committed=committed, compacted=compacted)
    return [each.offset if isinstance(each, Record) else tuple(each.offsets) for each in found]


def test_transactions_are_judged_by_markers_in_later_segments(tmp_path):
    first = [batch(plain(0), producer=1), batch(plain(1), producer=2), batch(plain(2))]
    second = [marker(3, 1, "abort"), batch(plain(4), producer=1), marker(5, 2, "commit")]
    third = [marker(6, 1, "commit"), batch(plain(7), producer=2)]
    log = log_of(tmp_path, {0: first, 3: second, 6: third})
    assert read(log, 0, 8) == [1, 2, 4, (7, 8)]
    assert read(log, 0, 3) == [1, 2]
    assert read(log, 0, 8, committed=False) == [0, 1, 2, 4, 7]


def test_a_lost_abort_marker_is_not_replaced_by_a_later_commit(tmp_path):
    later = [batch(plain(2), producer=1), marker(3, 1, "commit")]
    log = log_of(tmp_path, {0: [batch(plain(0), producer=1)], 1: [marker(1, 1, "abort")], 2: later})
    (tmp_path / f"{1:020}.log").unlink()
    assert read(log, 0, 1) == [(0, 1)]


def test_an_unlinked_file_or_a_damaged_batch_costs_only_its_own_offsets(tmp_path):
    spoilt = batch(plain(4, 5)).replace(b"value 4", b"value X")
    second = [batch(plain(3)), spoilt, batch(plain(6)), batch(plain(7))[:-3]]
    log = log_of(tmp_path, {1: [batch(plain(1, 2))], 3: second, 8: [batch(plain(8, 9))]})
    (tmp_path / f"{1:020}.log").unlink()
    assert read(log, 0, 9) == [(0, 1), (1, 3), 3, (4, 6), 6, (7, 8), 8]


def test_offsets_that_no_file_holds_are_missed_unless_the_cleaner_took_them(tmp_path):
    log = log_of(tmp_path, {0: [batch(plain(0, 1))], 5: [batch(plain(5))]})
    assert read(log, 1, 8) == [1, (2, 5), 5, (6, 8)]
    assert read(log, 1, 8, compacted=True) == [1, 5, (6, 8)]


def judged(log, latest, shown):
    (analysis,) = analyse(LocalSource(), log, Range(0, latest), shown, COMPACT, 0)
    return analysis


def keyed(*fields):
    return [batch([Record(0, offset, 1, key, value)]) for offset, key, value in fields]


def test_each_offset_gets_its_standing(tmp_path):
    first = keyed((1, b"a", None), (2, None, b"v"), (3, b"", b""), (6, b"b", None))
    analysis = judged(log_of(tmp_path, {0: first, 8: keyed((8, b"a", b"v"))}), 9, Range(0, 8))
    assert [(each.offset, each.survival, each.other) for each in analysis.entries] == [
        (0, "gap", 1),
        (1, "superseded", 8),
        (2, "keyless", None),
        (3, "latest", None),
        (4, "gap", 6),
        (6, "tombstone", None),
        (7, "gap", 8),
    ]
    assert analysis.totals == {**dict.fromkeys(Survival, 1), Survival.GAP: 4}


def test_an_empty_log_has_no_record_for_the_cleaner_to_skip(tmp_path):
    assert compaction_notes(judged(log_of(tmp_path, {0: []}), 0, Range(0, 0))) == []


def test_the_limits_apply_to_what_is_shown(tmp_path, monkeypatch):
    later = keyed(*((offset, b"%d" % offset, b"v") for offset in range(1, 9)), (9, b"a", b"v"))
    log = log_of(tmp_path, {0: keyed((0, b"a", b"v")), 1: later})
    monkeypatch.setattr(compaction, "MOST_RECORDS", 5)
    assert judged(log, 10, Range(0, 1)).entries[0].other == 9
    with pytest.raises(Failure, match="reads at most"):
        judged(log, 10, Range(0, 10))
    monkeypatch.setattr(compaction, "LARGEST", 200)
    assert "may supersede more" in str(compaction_notes(judged(log, 10, Range(0, 1))))


def test_a_long_text_is_still_text_in_the_view(tmp_path):
    log = log_of(tmp_path, {0: keyed((0, b"k", ("a" + "日" * 99).encode()))})
    assert brief(judged(log, 1, Range(0, 1)).entries[0].record.value).text.startswith("a日日")


@pytest.mark.parametrize(
    ("config", "checkpoint", "words"),
    [
        ({"cleanup.policy": "delete"}, None, "does not include compact"),
        ({}, 20, "done all below offset 20"),
        ({}, 10, "25% of the cleanable bytes"),
        ({"min.cleanable.dirty.ratio": "0.25"}, 10, "more than 25%"),
        ({"min.cleanable.dirty.ratio": "0.2"}, 10, "is due"),
        ({"max.compaction.lag.ms": "1000"}, 10, "is due"),
        ({"min.compaction.lag.ms": "60000"}, 10, "min.compaction.lag.ms"),
        ({"cleanup.policy": "compact,delete"}, None, "is due for cleaning (100%"),
        ({}, 999, "is due for cleaning (100%"),
    ],
)
def test_why_the_cleaner_has_not_run(config, checkpoint, words):
    shapes = [(0, 300, 10), (10, 100, 20), (20, 5000, None)]
    live = [
        Segment(base, size, SegmentState.CLOSED, 5000, next_offset=end)
        for base, size, end in shapes
    ]
    log = Log(TP, 1, "", tuple(live))
    cleaning = why_not_cleaned(log, Range(0, 30), COMPACT | config, checkpoint, 10_000)
    assert words in cleaner_sentence(cleaning)
