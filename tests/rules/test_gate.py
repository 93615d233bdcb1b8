"""Outside text stays text: on a terminal, in a shell and in a spreadsheet."""

import random
import subprocess
import sys
import unicodedata

import pytest

from kafkatui.present import gate
from kafkatui.settings import offsets_csv


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("naïve 주문 [/] 👩\u200d🔬", "naïve 주문 [/] 👩\u200d🔬"),
        ("\x1b[2J\x9b\x07", "\\x1b[2J\\x9b\\x07"),
        ("a\r\n\tb", "a\\r\\n\\tb"),
        ("abc\u202edef", "abc\\u202edef"),
        ("or\xadders\U000e0041", "or\\xadders\\U000e0041"),
        ("\udcff", "\\udcff"),
    ],
)
def test_visible(text, shown):
    assert gate.visible(text) == shown
    assert gate.visible(shown) == shown


def test_no_control_or_reordering_character_passes():
    shown = gate.visible("".join(map(chr, range(sys.maxunicode + 1))))
    assert not {"Cc", "Cs", "Zl", "Zp"} & set(map(unicodedata.category, shown))
    reordering = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
    assert not reordering & set(map(unicodedata.bidirectional, shown))


def test_lines_keep_their_breaks_only():
    assert gate.visible_lines("a\x1b\nb\r") == "a\\x1b\nb\\r"


def test_a_shell_reads_each_word_back():
    rng = random.Random(1)
    alphabet = "a1f '\"\\$`!*?~#;&|(){}<>\n\t\x1bé주\u202e"
    words = ["".join(rng.choices(alphabet, k=rng.randint(0, 8))) for _ in range(500)]
    command = gate.shell_command(["printf", "%s\\0", *words])
    assert gate.visible(command) == command
    done = subprocess.run(["bash", "-c", command], capture_output=True, check=True)
    assert done.stdout.decode().split("\0")[:-1] == words
    assert gate.shell_word("\ud800").isascii()


def test_a_csv_field_is_no_formula_and_reads_back():
    rng = random.Random(2)
    for _ in range(2000):
        text = "".join(rng.choices("'=+-@\ta1", k=rng.randint(0, 4)))
        field = offsets_csv.csv_field(text)
        assert not field.startswith(("=", "+", "-", "@", "\t"))
        assert offsets_csv.from_csv_field(field) == text
    assert offsets_csv.csv_field("orders") == "orders"
