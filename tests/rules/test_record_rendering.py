"""Records as the app shows them: in full, in a list, with matches, and as text to edit."""

import json
import random
import struct

import pytest

from kafkatui.model.decoded import Decoded, DecodedRecord
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.records import Record
from kafkatui.present import editable
from kafkatui.present.folding import row_width
from kafkatui.present.gate import visible
from kafkatui.present.highlight import Highlighter
from kafkatui.present.json_rows import json_rows
from kafkatui.present.readable import readable
from kafkatui.present.record_detail import Limit, detail
from kafkatui.present.record_table import record_columns
from kafkatui.present.records import brief
from kafkatui.present.table import Cell, Tone
from kafkatui.records.matching import Pattern
from kafkatui.ui.theme import style

LIMIT = Limit(4096, 10, "Ask for more.")


def ready(value, headers=(), *, find=None, decoded=None):
    record = Record(0, 0, None, b"k", value, tuple(headers))
    return readable(DecodedRecord(record, None, decoded), Pattern(find) if find else None)


def texts(rows):
    return ["".join(cell.text for cell in row) for row in rows]


def lines(shown, width=80, hit=None):
    """From the value on."""
    return texts(detail(shown, hit, width, LIMIT))[1:]


def toned(rows, tone):
    return [cell.text for row in rows for cell in row if cell.tone is tone]


def test_null_empty_and_binary_are_told_apart():
    values = [None, b"", b"null", b"\0\x01", b"\xff"]
    assert [brief(v).text for v in values] == ["(null)", "(empty)", "null", "0x0001", "0xff"]
    assert [lines(ready(each))[0].split()[1] for each in values[:3]] == [
        "(null)",
        "(empty)",
        "null",
    ]
    assert lines(ready(b"\0AB"))[1].split() == ["0000", "00", "41", "42", ".AB"]


def test_text_cut_inside_a_character_stays_text():
    assert brief("日本語".encode(), 7).text == "日本…"


def test_json_keeps_its_own_numbers_and_repeated_keys_and_shows_escaped_letters():
    shown = ready(b'{"a":1.10,"a" : [12345678901234567890,{},null],"s":"Z\\u00fcrich,{\\"y"}')
    assert lines(shown)[1:] == [
        "{",
        '  "a": 1.10,',
        '  "a": [',
        "    12345678901234567890,",
        "    {},",
        "    null",
        "  ],",
        '  "s": "Zürich,{\\"y"',
        "}",
    ]
    rows = detail(shown, None, 80, LIMIT)
    assert toned(rows, Tone.NAME) == ['"a"', '"a"', '"s"']
    assert toned(rows, Tone.NUMBER) == ["1.10", "12345678901234567890"]
    assert (toned(rows, Tone.LITERAL), toned(rows, Tone.STRING)) == (["null"], ['"Zürich,{\\"y"'])


@pytest.mark.parametrize("value", [b"[" * 50_000, b'{"a": 1', b"[1] and more"])
def test_what_only_looks_like_json_is_text(value):
    assert "JSON" not in lines(ready(value))[0]


def test_json_can_be_laid_out_from_any_character():
    text = json.dumps({"a\\": ['"[{', "\\\\", {"b": [1, '\\"]']}], "end": [True]})
    marks = Highlighter(ready(text.encode()).value, None)
    for start in range(text.index(', "end"')):
        tail = texts(json_rows(marks, start, len(text)))[-4:]
        assert tail == ['  "end": [', "    true", "  ]", "}"], start


def test_a_decoded_value_names_its_source_and_a_raw_one_the_reason():
    framed = b"\0\0\0\0\x07\x02"
    decoded = ready(framed, decoded=Decoded("Avro, schema id 7", {"id": 1}))
    assert lines(decoded) == ["Value  Avro, schema id 7 · 6 B", "{", '  "id": 1', "}"]
    down = Decoded("schema id 7", problem=Problem(Code.UNREACHABLE, "The registry is down."))
    _, reason, dump = lines(ready(framed, decoded=down))
    assert reason == "! schema id 7: The registry is down." and "00 00 00 00 07 02" in dump


def test_headers_are_aligned_with_numbers_and_lines():
    headers = [
        ("offset", struct.pack(">q", 48213)),
        ("partition", struct.pack(">i", -1)),
        ("at", struct.pack(">q", 1767225600000)),
        ("four", b"text"),
        ("none", None),
        ("trace", b"Boom\n\tat Billing.charge"),
    ]
    assert lines(ready(None, headers))[3:] == [
        "offset     48213 0x000000000000bc55",
        "partition  -1 0xffffffff",
        "at         1767225600000 2026-01-01 00:00:00 UTC 0x0000019b76daa800",
        "four       text",
        "none       (null)",
        "trace",
        "  Boom",
        "    at Billing.charge",
    ]


DEEP = {
    "json": (json.dumps([{"n": "x"}] * 40_000 + ["needle"] + [0] * 9000).encode(), ()),
    "one string": (json.dumps({"s": "ü" * 100_000 + "needle" + "y" * 9000}).encode(), ()),
    "wide text": (("서울" * 100_000 + "needle" + "\x1b\n" * 9000).encode(), ()),
    "binary": (b"\xff" + "é".encode() * 100_000 + b"needle" + b"\0" * 9000, ()),
    "header value": (b"v", [("trace", b"at x\n" * 9000 + b"needle")]),
    "header name": (b"v", [("h", b"")] * 500 + [("x" * 900 + "needle", None)]),
}


@pytest.mark.parametrize("width", [36, 48, 116])
@pytest.mark.parametrize("case", DEEP)
def test_a_deep_match_is_in_view_and_little_else_is_laid_out(case, width):
    shown = ready(*DEEP[case], find="needle")
    (hit,) = shown.hits
    rows = detail(shown, hit, width, LIMIT)
    marked = [each for each in toned(rows, Tone.CURRENT_MATCH) if not each.endswith(" ")]
    assert "".join(marked) == "needle"
    assert sum(map(len, texts(rows))) < 4 * LIMIT.characters
    assert max(map(row_width, rows)) <= width
    in_list = record_columns(lambda: hit)[-1].draw(shown, width)
    end = in_list.index(Cell("needle", Tone.CURRENT_MATCH)) + 1
    assert row_width(in_list[:end]) <= width


def test_a_match_over_several_tokens_and_the_other_matches_are_marked():
    shown = ready(b'[{"a": 41}, {"a": 42}]', find='"a": 4')
    rows = detail(shown, shown.hits[1], 80, LIMIT)
    assert toned(rows, Tone.MATCH) == toned(rows, Tone.CURRENT_MATCH) == ['"a"', ": ", "4"]
    assert toned(rows, Tone.NUMBER) == ["1", "2"]


def test_wrapping_loses_nothing_and_a_cut_is_named():
    text = "서울 word\x1b[2J " * 40
    assert "".join(lines(ready(text.encode()), 31)[1:]) == visible(text)
    assert lines(ready(b"x" * 5000))[-1] == "… It goes on. Ask for more."


@pytest.mark.parametrize("cursor", [None, True, False])
def test_matches_stand_out_without_colour(cursor):
    plain = style(Tone.PLAIN, True, True, cursor)
    assert plain not in [
        style(tone, True, True, cursor) for tone in (Tone.MATCH, Tone.CURRENT_MATCH)
    ]


def test_what_is_offered_for_editing_is_safe_and_comes_back_the_same():
    pieces = [*'a=" \t\n\r\\\0\x1bü\u2028\ufeff\x7f\xa0', "\r\n", "base64:"]
    pick = random.Random(1)

    def text():
        return "".join(pick.choices(pieces, k=pick.randrange(4)))

    for _ in range(3000):
        data = text().encode() + pick.choice([b"", b"", b"\xff"])
        headers = ((text(), data), (text(), None), ("same", b""), ("same", text().encode()))
        spelled = editable.header_lines(headers)
        assert all(visible(line) == line for line in spelled.split("\n"))
        assert editable.read_headers(spelled) == headers
        if (box := editable.as_lines(data)) is not None:
            assert editable.from_lines(box, data) == data and not {*box} & {*"\r\0\x1b\u2028"}


@pytest.mark.parametrize("line", ['a="open', 'a="x" y', '"a" b=c', "a=base64:!", 'a="\\ud800"'])
def test_a_bad_header_is_refused_with_its_line(line):
    with pytest.raises(Failure, match="Line 2"):
        editable.read_headers(f"good=1\n{line}")
