"""Searching records, and showing them."""

import json
import random

import pytest

from kafkatui.disk import decode
from kafkatui.disk.batches import whole_batches
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.present.records import brief, detail
from kafkatui.records.matching import Pattern
from tests.rig.batches import batch, random_records, sealed

# With the characters that Unicode's case rules tie to ASCII letters.
LETTERS = [*"aabbAB1 :iIkKsS", "é", "É", "ı", "İ", "\u212a", "ſ", "ß", "\n"]
SYNTAX = [*"?*+.^$|", "{0}", "{,2}", "{", "[ab]", r"\d", r"\b", "(a)", "(?#c)", "(?!a)", "(?i:b)"]
PIECES = [*(letter.encode() for letter in LETTERS), b"\xff", b"\0"]


def found(data, pattern, sieve):
    ((head, whole),) = whole_batches(data)
    return [each for each in decode.records(head, whole, sieve=sieve) if pattern.matches(each)]


def test_the_sieve_never_hides_a_match():
    dice = random.Random(3)
    batches = [batch(random_records(dice, pieces=PIECES)) for _ in range(40)]
    sieved = 0
    for _ in range(6000):
        regex = dice.random() < 0.7
        text = "".join(dice.choices(LETTERS + SYNTAX * regex, k=dice.randint(1, 4)))
        try:
            pattern = Pattern(text, regex, ignore_case=dice.random() < 0.5)
        except Failure:
            continue
        data = dice.choice(batches)
        expected = found(data, pattern, None)
        assert found(data, pattern, pattern.sieve) == expected, pattern
        sieved += bool(pattern.sieve and expected)
    assert sieved > 500


def test_the_sieve_steps_over_records_of_any_length():
    sizes = [*range(50, 70), *range(8175, 8195), 1 << 20]
    records = [
        Record(0, n, 1, None, b"x" * size + b"!" * (n % 3 == 1)) for n, size in enumerate(sizes)
    ]
    assert found(batch(records), Pattern("!"), Pattern("!").sieve) == records[1::3]


@pytest.mark.parametrize("pattern", [Pattern("ab(?#note)?", regex=True), Pattern("a\ufffd")])
def test_the_sieve_keeps_matches_that_lack_the_patterns_bytes(pattern):
    data = sealed(batch([Record(0, 0, 1, None, None, (("a~", None),))]).replace(b"a~", b"a\xff"))
    assert len(found(data, pattern, pattern.sieve)) == 1


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        (Pattern("der-4"), True),
        (Pattern("trace"), True),
        (Pattern("Zürich"), True),
        (Pattern("ZÜRICH"), False),
        (Pattern("ZÜRICH", ignore_case=True), True),
        (Pattern("PA.D"), False),
        (Pattern("PA.D", regex=True), True),
        (Pattern(r"^order-\d+$", regex=True), True),
        (Pattern("41.*PAID", regex=True), False),
    ],
)
def test_key_value_and_headers_are_each_searched_alone(pattern, matches):
    record = Record(0, 0, 1, b"order-41", b"\xffPAID", (("trace", None), ("c", "Zürich".encode())))
    assert pattern.matches(record) is matches


def test_a_bad_regular_expression_is_a_usage_error():
    with pytest.raises(Failure, match="no regular expression") as caught:
        Pattern("(", regex=True)
    assert caught.value.problem.code is Code.USAGE


def shown(value):
    lines = [cell.text for cell in detail(Record(0, 0, None, b"k", value))]
    return lines[next(n for n, line in enumerate(lines) if line.startswith("Value")) :]


def test_null_empty_and_binary_are_told_apart():
    values = [None, b"", b"null", b"\0\x01", b"\xff"]
    assert [brief(v).text for v in values] == ["(null)", "(empty)", "null", "0x0001", "0xff"]
    assert (shown(None), shown(b"")) == (["Value: null"], ["Value: empty (0 bytes)"])
    assert shown(b"\0AB")[1].split() == ["0000", "00", "41", "42", ".AB"]


def test_text_cut_inside_a_character_stays_text():
    assert brief("日本語".encode(), 7).text == "日本…"


def test_json_is_laid_out_with_its_own_numbers_and_repeated_keys():
    lines = shown(b'{"a":1.10,"a":[12345678901234567890,{}],"s":"x,{\\"y"}')[1:]
    assert lines == [
        "{",
        '  "a": 1.10,',
        '  "a": [',
        "    12345678901234567890,",
        "    {}",
        "  ],",
        '  "s": "x,{\\"y"',
        "}",
    ]


def test_huge_and_deep_values_are_shown_within_bounds():
    assert "are shown" in shown(json.dumps(list(range(99_999))).encode())[0]
    assert len(shown(b"\0" * 10**6)) == 513
    assert shown(b"[" * 30_000 + b"]" * 30_000)[0].startswith("Value: ")
