"""The wording that humanize supplies, which an upgrade must not change."""

import pytest

from kafkatui.model import units


@pytest.mark.parametrize("value", [0, 999, 1000, -1234, 2**53 + 1, 2**63 - 1, -(2**63)])
def test_a_number_keeps_every_digit(value):
    assert units.number(value) == f"{value:,}"


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ([], ""),
        (["a"], "a"),
        (["", "a"], "a"),
        (["a", "b"], "a and b"),
        (["a", "b", "c", "d"], "a, b, c and d"),
        (["a"] * 1004, "a, a, a, a and 1,000 more"),
    ],
)
def test_names(names, words):
    assert units.names(names) == words
