"""Reset arithmetic and the reset CSV."""

import random

import pytest

from kafkatui.model.groups import Commit
from kafkatui.model.points import AtCommit, AtOffset, AtOffsets, AtTime, Earliest, Latest
from kafkatui.model.problem import Code, Failure
from kafkatui.model.reset import Adjustment, Move, Target, move
from kafkatui.model.topology import Range, TopicPartition
from kafkatui.settings import offsets_csv

TP, AT = TopicPartition("orders", 0), Range(3, 10)
CURRENT = AtCommit("g")


@pytest.mark.parametrize(
    ("target", "old", "expected"),
    [
        (Target(Earliest()), 5, (3, None, 2, 0)),
        (Target(Earliest()), 0, (3, None, 0, 0)),
        (Target(Latest()), 0, (10, None, 0, 7)),
        (Target(CURRENT), 1, (1, None, 0, 0)),
        (Target(CURRENT), None, (10, Adjustment.NO_COMMIT, 0, 0)),
        (Target(AtOffset(-1)), 5, (3, Adjustment.DELETED, 2, 0)),
        (Target(AtOffset(11)), 5, (10, Adjustment.BEYOND_END, 0, 5)),
        (Target(CURRENT, shift=-2), 99, (10, Adjustment.BEYOND_END, 0, 7)),
        (Target(CURRENT, shift=4), 0, (4, None, 0, 1)),
        (Target(AtTime(1)), 5, (10, Adjustment.NO_RECORD_AFTER, 0, 5)),
        (Target(AtOffsets({TP: 4})), 5, (4, None, 1, 0)),
        (Target(Latest(), only_out_of_range=True), 3, (3, Adjustment.IN_RANGE, 0, 0)),
        (Target(Latest(), only_out_of_range=True), 11, (10, None, 0, 7)),
        (Target(AtTime(1), only_rewind=True), 5, (5, Adjustment.WOULD_SKIP, 0, 0)),
    ],
)
def test_moves(target, old, expected):
    answers = {TP: old} if target.point == CURRENT and old is not None else {}
    found = move(TP, target, None if old is None else Commit(old), AT, answers)
    assert (found.new.offset, found.adjustment, found.replayed, found.skipped) == expected


def test_what_holds_for_every_move():
    rng = random.Random(1)
    for _ in range(5000):
        at = Range(*sorted(rng.choices(range(12), k=2)))
        old = rng.choice([None, Commit(rng.randrange(15), "meta")])
        number, listed = rng.randint(-15, 15), AtOffsets({TP: rng.randrange(15)})
        point = rng.choice([Earliest(), Latest(), CURRENT, AtOffset(number), AtTime(1), listed])
        shift = rng.choice([None, number]) if point == CURRENT and old else None
        keeps_commit = point == CURRENT and shift is None
        choices = rng.random() < 0.3, rng.random() < 0.3
        target = Target(point, shift, *choices)
        answer = (old and old.offset) if point == CURRENT else rng.choice([None, *range(*at)])
        found = move(TP, target, old, at, {} if answer is None else {TP: answer})
        if found.left_alone:
            assert found.new == old and not found.writes and any(choices)
            continue
        assert keeps_commit or at.earliest <= found.new.offset <= at.latest
        assert not target.only_rewind or found.new.offset <= old.offset
        assert not target.only_out_of_range or not at.earliest <= old.offset <= at.latest
        if old and old.offset != found.new.offset:
            then, now = ({o for o in range(*at) if o >= c.offset} for c in (old, found.new))
            if old.offset > at.latest:  # Such a commit covers no record.
                then = set(range(*at))
            assert (found.replayed, found.skipped) == (len(now - then), len(then - now))


@pytest.fixture
def read(tmp_path):
    def run(text, groups=("g",), encoding="utf-8", **options):
        (tmp_path / "reset.csv").write_bytes(text.encode(encoding))
        points = offsets_csv.read(str(tmp_path / "reset.csv"), groups, **options)
        return {group: point.offsets for group, point in points.items()}

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "orders,0,1200\norders,1,7",
        "orders,0,5\r\n\r\norders,1,7\r\norders,0,1200\r\n,,\r\n",
        "g,orders,0,1200\nother,orders,0,1\ng,orders,1,7\n",
        'sep=;\n"orders";"0";"1 200"\n"orders";"1";"7"\n',
        'orders, 0, "1,200"\n# checked\norders, 1, 7.0\n',
        "\torders\t0\t1200\t\n\torders\t1\t7\t\n",
        "```csv\norders,0,1200\norders,1,7\n```\n",
        "Offsets for March\n\nNew offset,Topic,Partition,Note\n1200,orders,0,x\n7,orders,1,\n",
        "Offsets, as agreed, in March\ntopic;partition;offset\norders;0;1200\norders;1;7\n",
    ],
)
def test_a_file_as_people_save_it(read, text, encoding):
    assert read(text, encoding=encoding) == {"g": {("orders", 0): 1200, ("orders", 1): 7}}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no row for group 'g'"),
        ("other,orders,0,1", "Its rows are for: other"),
        ("orders,0,1\norders,1", "line 2"),
        ("orders,0,1\norders,1,\n", "line 2"),
        ("orders,0,-1", "negative"),
        ("orders,0,1.23457E+11", "spreadsheet rounded"),
        ("orders;0;1.200", "not a whole number"),
        ("orders:1,0,5", "not a topic name"),
        ("orders,0,1\norders,1,1,200\n", "line 2"),
        ("orders,0,1\0", "not a text file"),
    ],
)
def test_a_malformed_file_names_its_fault(read, text, said):
    with pytest.raises(Failure, match=said) as caught:
        read(text)
    assert caught.value.problem.code is Code.BAD_INPUT


def test_several_groups_need_the_group_column(read):
    for groups, options in ((["a", "b"], {}), (["a"], {"any_of": True})):
        with pytest.raises(Failure, match="starts with its group"):
            read("orders,0,1", groups, **options)


def test_an_export_reads_back_whatever_the_names(read):
    groups = ["a,b", 'say "x"', "=1+1", "a;b;c", "#7", "x\ty|z", " padded ", "two\nlines", "topic"]
    tp = TopicPartition("-t", 2)
    for group in groups:
        text = offsets_csv.write([(group, Move(tp, None, Commit(9), AT))], with_group=True)
        assert read(text * 2, [group]) == {group: {tp: 9}}, group
