"""Searching records, and showing them."""

import json
import random

import pytest

from kafkatui.decoding.decoder import Decoder
from kafkatui.model.decoded import Decoded, DecodedRecord
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.present.records import brief
from kafkatui.records.matching import Pattern
from kafkatui.records.query import Filter, Query
from kafkatui.records.texts import unescaped
from kafkatui.records.where import Where
from kafkatui.settings.options import Options, resolve
from kafkatui.settings.settings import Decoding
from tests.rig.batches import random_records
from tests.rig.kafka import kafkatui

# With the characters that Unicode's case rules tie to ASCII letters.
LETTERS = [*"aabbAB1 :iIkKsS", "é", "É", "ı", "İ", "\u212a", "ſ", "ß", "\n"]
SYNTAX = [*"?*+.^$|", "{0}", "{,2}", "{", "[ab]", r"\d", r"\b", "(a)", "(?#c)", "(?!a)", "(?i:b)"]
PIECES = [*(letter.encode() for letter in LETTERS), b"\xff", b"\0"]


class Fetched:
    """Stands for records as the consumer gives them."""

    def __init__(self, records):
        self._records = records

    def keys(self):
        return [each.key for each in self._records]

    def fields(self):
        joined = [b"".join(n.encode() + (v or b"") for n, v in r.headers) for r in self._records]
        return [[each.value for each in self._records], self.keys(), joined]

    def records(self, chosen=None):
        return self._records if chosen is None else [self._records[n] for n in chosen]


def wanted_by(*query, **named):
    return Filter(Query(*query, **named), Decoder(Decoding(), "orders"))


def test_the_quick_test_of_the_bytes_never_hides_a_match():
    dice = random.Random(3)
    batches = [random_records(dice, pieces=PIECES) for _ in range(40)]
    escaped = [json.dumps("".join(dice.choices(LETTERS, k=9))).encode() for _ in range(30)]
    batches += [[Record(0, n, 1, None, value) for n, value in enumerate(escaped)]] * 10
    narrowed = 0
    for _ in range(4000):
        regex = dice.random() < 0.7
        text = "".join(dice.choices(LETTERS + SYNTAX * regex, k=dice.randint(1, 4)))
        try:
            pattern = Pattern(text, regex, ignore_case=dice.random() < 0.5)
        except Failure:
            continue
        records, wanted = dice.choice(batches), wanted_by(pattern)
        expected = [each for each in records if wanted.matches(DecodedRecord(each))]
        assert [each.record for each in wanted.matches_in(Fetched(records))] == expected, pattern
        narrowed += bool(expected and pattern.candidates(Fetched(records).fields()))
    assert narrowed > 400


@pytest.mark.parametrize("pattern", [Pattern("ab(?#note)?", regex=True), Pattern("a\ufffd")])
def test_it_keeps_matches_that_lack_the_patterns_bytes(pattern):
    records = [Record(0, 0, 1, None, None, (("a\ufffd", None),))]
    assert len(wanted_by(pattern).matches_in(Fetched(records))) == 1


def test_decoded_text_is_searched_and_has_fields():
    found = DecodedRecord(Record(0, 0, 1, None, b"\0"), value=Decoded("Avro", {"total": 1250}))
    assert wanted_by(Pattern('"total": 1250')).matches(found)
    assert wanted_by(where=Where("value.total > `1000`")).matches(found)
    assert not wanted_by(where=Where("value.total > `2000`")).matches(found)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r'{"a": "Z\u00fcrich \ud83d\ude00 \/"}', '{"a": "Zürich 😀 /"}'),
        (r'["\\u00fc", "\u0022\u001b\n", "\ud83d"]', r'["\\u00fc", "\"\u001b\n", "\ud83d"]'),
        (r"C:\u00fc", r"C:\u00fc"),
    ],
)
def test_escapes_are_undone_in_json_alone_and_only_where_that_is_json_still(text, shown):
    assert unescaped(text) == shown


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("city == 'Oslo'", "no field 'city'"),
        ('value.city == "Oslo"', "Text goes in single quotes"),
        ("value.total > 5", "at character 15"),
        ("contains(vaule, 'x')", "no field 'vaule'"),
        ("", "no JMESPath"),
        ("(" * 1500, "no JMESPath"),
        ("value" * 500, "longer than"),
    ],
    ids=lambda text: text[:24],
)
def test_an_expression_that_could_never_hold_is_refused(text, words):
    with pytest.raises(Failure, match=words):
        Where(text)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("value.items[?n > `1`]", True),
        ("value.zero", True),
        ("value.absent", False),
        ("contains(value.zero, 'x')", False),
        ("headers.h == 'last' && timestamp_ms == `7`", True),
    ],
)
def test_where(text, holds):
    value, headers = b'{"items": [{"n": 2}], "zero": 0}', (("h", b"first"), ("h", b"last"))
    found = DecodedRecord(Record(0, 0, 7, None, value, headers))
    assert wanted_by(where=Where(text)).matches(found) is holds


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
    assert wanted_by(pattern).matches(DecodedRecord(record)) is matches


def test_a_bad_regular_expression_is_a_usage_error():
    with pytest.raises(Failure, match="no regular expression") as caught:
        Pattern("(", regex=True)
    assert caught.value.problem.code is Code.USAGE


def test_null_empty_and_binary_are_told_apart():
    values = [None, b"", b"null", b"\0\x01", b"\xff"]
    assert [brief(v).text for v in values] == ["(null)", "(empty)", "null", "0x0001", "0xff"]


def test_text_cut_inside_a_character_stays_text():
    assert brief("日本語".encode(), 7).text == "日本…"


@pytest.mark.parametrize(
    ("record", "quick"),
    [
        (Record(0, 0, 1, b"k", b"plain", (("h", b"\0"),)), True),
        (Record(0, 0, 1, None, b"\0\0\0\0\7"), False),
        (Record(0, 0, 1, b"\0\0\0\0\7", None), False),
        (Record(0, 0, 1, b"k", b"bare", (("__value_schema_id", b"\1"),)), False),
    ],
)
def test_a_registry_slows_only_the_search_of_records_that_name_a_schema(record, quick):
    settings = resolve(Options(schema_registry="http://127.0.0.1:1")).decoding
    assert Decoder(settings, "orders").reveals_text_in(Fetched([record]).fields()) is not quick


def test_a_usage_error_quotes_no_registry_login():
    for typed in ("basic.auth.user.info=me:hunter2", "http://me:hunter2@host", "token=hunter2"):
        assert "hunter2" not in kafkatui("topics", typed, code=2).err
