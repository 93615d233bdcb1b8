"""Fitting, cutting, filtering and sorting a table."""

import pytest

from kafkatui.present.layout import fit
from kafkatui.present.table import Column, Table, figure
from kafkatui.present.width import clip, clip_middle, clip_title, pad, width_of
from kafkatui.ui.widgets.arrange import Arrangement, arranged

COLUMNS = [
    Column("Name", lambda row: row[0], elastic=True),
    figure("Size", lambda row: row[1], rank=1),
    Column("Note", lambda row: "", rank=2),
]
TABLE = Table(COLUMNS, [("orders", 900), ("Payments", None), ("prices", 1200)])


@pytest.mark.parametrize(
    ("room", "widths"),
    [
        (100, {0: 40, 1: 10, 2: 10}),
        (50, {0: 26, 1: 10, 2: 10}),
        (40, {0: 28, 1: 10}),
        (20, {0: 20}),
    ],
)
def test_names_shrink_before_columns_go_and_the_highest_rank_goes_first(room, widths):
    assert fit(COLUMNS, [40, 10, 10], room) == widths


def test_a_status_shrinks_to_its_sign_before_a_name_is_cut_hard():
    columns = [COLUMNS[0], Column("Status", str, signed=True)]
    assert [fit(columns, [40, 9], room) for room in (33, 20)] == [{0: 22, 1: 9}, {0: 17, 1: 1}]


def test_a_title_keeps_what_follows_a_long_name():
    title = "Record · company.department.orders.v2-0 · offset 110"
    assert clip_title(title, 40) == "Record · company.dep…s.v2-0 · offset 110"
    assert clip_title(title, 80) == title


@pytest.mark.parametrize("text", ["orders", "주문-처리-서비스", "🙂🙂🙂🙂🙂", "a.b" * 20])
def test_cut_and_padded_text_fills_exactly_its_cells(text):
    for width in range(1, 30):
        for cut in (clip, clip_middle):
            assert width_of(pad(cut(text, width), width)) == width


def test_a_long_name_keeps_the_end_that_tells_it_from_others():
    assert clip_middle("company.department.orders.v2", 18) == "company.dep…ers.v2"


@pytest.mark.parametrize(
    ("how", "names"),
    [
        (Arrangement("P"), "Payments prices"),
        (Arrangement("!pay"), "orders prices"),
        (Arrangement("1,200"), "prices"),
        (Arrangement(sort="Size"), "orders prices Payments"),
        (Arrangement(sort="Size", descending=True), "prices orders Payments"),
    ],
)
def test_filters_ignore_case_and_unknown_values_sort_last(how, names):
    assert [name for name, _ in arranged(TABLE, how)] == names.split()
