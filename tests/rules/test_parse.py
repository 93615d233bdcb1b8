"""Numbers, durations, sizes, times and partitions as people type them."""

import contextlib
import random
import time
from datetime import UTC, datetime

import pytest

from kafkatui.model import units
from kafkatui.model.points import AtTime
from kafkatui.model.problem import Code, Failure
from kafkatui.present.points import time_caveats
from kafkatui.settings import parse

NOON = int(datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp() * 1000)
HOUR = 3_600_000


def instant(text):
    return parse.instant(text, NOON).ms


@pytest.mark.parametrize(
    ("parser", "text", "value"),
    [
        (parse.integer, " 1,234,567 ", 1_234_567),
        (parse.integer, "1\u202f000", 1000),
        (parse.integer, "-1", -1),
        (parse.integer, "9223372036854775807", 2**63 - 1),
        (parse.duration_ms, "0", 0),
        (parse.duration_ms, "1h30m", 5_400_000),
        (parse.duration_ms, "1H 30M", 5_400_000),
        (parse.duration_ms, "2 days", 48 * HOUR),
        (parse.duration_ms, "1.1s", 1100),
        (parse.duration_ms, "P1DT2H3M4.5S", 26 * HOUR + 184_500),
        (parse.duration_ms, "PT5M", 300_000),
        (parse.duration_ms, "-PT2H", -2 * HOUR),
        (parse.duration_ms, "PT-0.5S", -500),
        (parse.size_bytes, "1GiB", 1 << 30),
        (parse.size_bytes, "1.5 kb", 1500),
        (instant, "2026-03-01T12:00:00.000", NOON),
        (instant, "2026-03-01T12:00:00.000Z", NOON),
        (instant, "2026-03-01T21:00:00.000+09", NOON),
        (instant, "2026-03-01T17:30:00.000+0530", NOON),
        (instant, "2026-03-01 07:00 -05:00", NOON),
        (instant, "2026-03-01 12:00:00.123456 UTC", NOON + 123),
        (instant, "2026-03-01T12:00:00.5", NOON + 5),
        (instant, "2026-3-1", NOON - 12 * HOUR),
        (instant, str(NOON), NOON),
        (instant, "2 hours ago", NOON - 2 * HOUR),
        (instant, "now", NOON),
        (instant, "99999d", 0),
        (parse.selection, "a.b_c-1", ("a.b_c-1", None)),
        (parse.selection, "orders:4, 0-2,1", ("orders", (0, 1, 2, 4))),
    ],
)
def test_reads(parser, text, value):
    assert parser(text) == value


@pytest.mark.parametrize(
    ("parser", "texts"),
    [
        (parse.integer, ["", "1.000", "1,5", "1e3", "٣", "9223372036854775808", "0x10"]),
        (parse.duration_ms, ["", "7", "1M", "1,5h", "-2h", "P", "PT", "P1W", "3 months", "h"]),
        (parse.duration_ms, ["9999999999999999999d"]),
        (parse.size_bytes, ["", "1G", "1", "-1GiB", "1 GiB 2 MiB", "99999999999TiB"]),
        (instant, ["", "0", "01/02/2026", "2026-02-30", "2026-03-01 24:00", "1969-12-31"]),
        (instant, ["1772366400", "2026-03-01 12:00+25:00", "2026-03-01 12:00+05:99", "14:00"]),
        (parse.zone, ["", "Asia", "Mars/Olympus", "../etc/passwd", "+9"]),
        (parse.selection, ["", "a b", "a:", "a:x", "a:3-1", "a:-1", "x" * 250, "ä"]),
    ],
)
def test_refuses(parser, texts):
    for text in texts:
        with pytest.raises(Failure, match="is not") as caught:
            parser(text)
        assert caught.value.problem.code is Code.USAGE


def test_a_time_that_could_mean_another_carries_a_caveat(monkeypatch):
    def caveat(text):
        (note,) = time_caveats(parse.instant(text, 0))
        return note.text

    assert caveat("2026-03-01T12:00:00.5Z").endswith(".5 means 5 ms.")
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "KST-9")
            time.tzset()
            assert "without a zone is UTC" in caveat("2026-03-01 12:00")
            assert parse.instant("2026-03-01 12:00Z", 0) == AtTime(NOON)
            assert parse.instant("2026-03-01 21:00", 0, None) == AtTime(NOON)
    finally:
        time.tzset()


@pytest.mark.parametrize("text", ["2026-03-29 02:30", "2026-10-25 02:30"])
def test_a_time_at_which_the_clocks_change_is_refused(text):
    with pytest.raises(Failure, match="clocks change"):
        parse.instant(text, 0, parse.zone("Europe/Berlin"))


def test_what_the_screen_shows_can_be_typed():
    rng = random.Random(1)
    for _ in range(2000):
        value = rng.randrange(10 ** rng.randint(1, 12))
        assert parse.integer(units.number(value)) == value
        assert parse.duration_ms(units.duration(value)) == value
        assert instant(units.instant(value, precise=True)) == value


def test_any_text_is_read_within_64_bits_or_refused():
    rng = random.Random(2)
    parts = [
        *"0159-+:.,TZPDHMSdhms \0٣",
        "9" * 12,
        "2026-03-01",
        "9999-12-31",
        "23:59",
        "GiB",
        "PT",
    ]
    read = 0
    for _ in range(20_000):
        text = "".join(rng.choices(parts, k=rng.randint(1, 5)))
        for parser in (parse.integer, parse.duration_ms, parse.size_bytes, instant):
            with contextlib.suppress(Failure):
                assert (0 if parser is instant else -(2**63)) <= parser(text) < 2**63
                read += 1
    assert read > 1000
