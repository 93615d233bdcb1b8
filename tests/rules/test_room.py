"""Names and panes in little room."""

import random

import pytest

from kafkatui.present.abbreviations import Abbreviations
from kafkatui.present.width import width_of
from kafkatui.ui.main.sizes import shared, topics_width
from tests.rig.estate import CHANGELOGS, TOPICS


@pytest.mark.parametrize("width", range(18, 66))
def test_forty_long_names_stay_apart(width):
    short = [Abbreviations(TOPICS).of(name, width) for name in TOPICS]
    assert len(set(short)) == len(TOPICS) and max(map(width_of, short)) <= width


def test_what_many_share_goes_first():
    assert Abbreviations(TOPICS).of(CHANGELOGS[0], 26) == "fraud-scoring…0000000013…"
    assert Abbreviations(TOPICS).of("  ▸ _schemas", 26) == "  ▸ _schemas"


def test_a_difference_inside_one_long_word_shows():
    names = [f"{'a' * 30}{middle}{'z' * 30}" for middle in "xy"]
    assert len({Abbreviations(names).of(name, 20) for name in names}) == 2


@pytest.mark.parametrize("seed", range(30))
def test_any_name_fits(seed):
    chance = random.Random(seed)
    names = ["".join(chance.choices("ab1.-_주\u0301", k=chance.randint(1, 40))) for _ in range(9)]
    for width in range(1, 30):
        assert all(width_of(Abbreviations(names).of(name, width)) <= width for name in names)


def test_a_pane_with_little_to_show_leaves_its_room_to_the_others():
    assert shared(30, [8, 100, 6]) == [8, 16, 6]
    assert shared(30, [8, 5, 6]) == [8, 5, 17]
    assert shared(21, [50, 50, 50]) == [7, 7, 7]
    assert [topics_width(80, longest) for longest in (5, 60)] == [22, 28]
