"""Small files load as the same text, whatever encoding they were saved in."""

import codecs
import os
import random
import string

import pytest

from kafkatui.model.problem import Failure
from kafkatui.settings import files
from kafkatui.settings.files import read_text
from kafkatui.settings.profiles import load_profiles, profiles_path

MARKS = {
    "utf-8": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
}
WAYS = [
    *((encoding, mark) for encoding, mark in MARKS.items()),
    *((encoding, b"") for encoding in ("utf-8", "utf-16-le", "utf-16-be", "cp1252", "latin-1")),
]
LATIN_1 = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýßÀÁÂÃÄÅÇÉÈÑÖØÜ£§°µ\xa0"
CP1252 = LATIN_1 + "€œšž–’“”"
UNICODE = CP1252 + "łőğжяλ密码注文한글😀"
LETTERS = {"latin-1": LATIN_1, "cp1252": CP1252}
PASSWORD = string.ascii_letters + string.digits + string.punctuation
NAME = string.ascii_lowercase + "-._"


def by_fixed_rule(data):
    """The oracle: a byte-order mark, then zeros beside ASCII, then UTF-8, then cp1252."""
    zeros = [byte == 0 for byte in data[:4]]
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif zeros == [False, True, False, True]:
        encoding = "utf-16-le"
    elif zeros == [True, False, True, False]:
        encoding = "utf-16-be"
    else:
        encoding = "utf-8-sig"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def word(dice, alphabet, accents):
    letters = dice.choices(alphabet, k=dice.randint(1, 24))
    for _ in range(dice.choice((0, 1, 1, 2, 3))):
        letters.insert(dice.randint(0, len(letters)), dice.choice(accents))
    return "".join(letters)


def properties(dice, accents):
    lines = [
        f"sasl.password={word(dice, PASSWORD, accents)}",
        f"# {word(dice, NAME, accents)}",
        "bootstrap.servers=one:9092,two:9092",
        "security.protocol=SASL_SSL",
        "value.deserializer.encoding=ISO-8859-1",
    ]
    return dice.sample(lines, dice.randint(1, len(lines)))


def toml(dice, accents):
    lines = ["[profiles.prod]", f'properties.sasl.password = "{word(dice, PASSWORD, accents)}"']
    first = dice.choice(([], [], [f"# {word(dice, NAME, accents)}"], ["# coding: utf-8"]))
    return first + lines


def csv(dice, accents):
    group = dice.choice("abc") * 2 + word(dice, NAME, accents)
    rows = dice.choice((1, 1, 2, 5, 100))
    return [f"{group},orders,{row},{dice.randrange(10**6)}" for row in range(rows)]


def generated(kind, encoding, mark, count):
    dice = random.Random(f"{kind.__name__} {encoding} {mark}")
    for _ in range(count):
        newline = dice.choice(("\n", "\r\n"))
        lines = kind(dice, LETTERS.get(encoding, UNICODE))
        text = newline.join(lines) + dice.choice(("", newline))
        yield mark + text.encode(encoding)


@pytest.fixture
def load(tmp_path):
    def text_of(data):
        (tmp_path / "file").write_bytes(data)
        return read_text(str(tmp_path / "file"), "a test file")

    return text_of


@pytest.mark.parametrize("kind", [properties, toml, csv])
@pytest.mark.parametrize(("encoding", "mark"), WAYS)
def test_generated_files_load_as_the_fixed_rule_reads_them(load, kind, encoding, mark):
    for data in generated(kind, encoding, mark, 100):
        assert load(data) == by_fixed_rule(data).replace("\r\n", "\n"), data


@pytest.mark.parametrize("text", ["", "\n", "a", "a=", "a=é", "t,0,1", "é,t,0,1", "BM,t,0,1\n"])
@pytest.mark.parametrize(("encoding", "mark"), WAYS)
def test_very_short_files(load, text, encoding, mark):
    assert load(mark + text.encode(encoding)) == text
    assert load(mark + f"{text}\x1a".encode(encoding)) == text


def test_a_comment_in_another_encoding_does_not_change_the_other_lines(load):
    data = "# 設定、本番\n".encode("shift-jis") + "sasl.password=café".encode("cp1252")
    assert load(data).endswith("\nsasl.password=café")


@pytest.mark.parametrize("data", [bytes(64), b"\xfe\xed\xfe\xed\0\0\0\2", b"a=1\nb=\0\n"])
def test_a_binary_file_is_refused(load, data):
    with pytest.raises(Failure, match="not a text file"):
        load(data)


@pytest.mark.parametrize(
    "read", [lambda _: load_profiles(), lambda path: read_text(str(path), "a reset CSV")]
)
def test_a_pipe_with_no_writer_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "PIPE_WAIT_S", 0.05)
    pipe = profiles_path()
    os.mkfifo(pipe)
    with pytest.raises(Failure, match="is a pipe that gave nothing"):
        read(pipe)
    pipe.write_text("")  # Lets the abandoned reader end.


def test_a_pipe_of_the_shell_is_read_after_its_writer_has_ended():
    reading, writing = os.pipe()
    os.write(writing, b"orders,0,5")
    os.close(writing)
    assert read_text(f"/dev/fd/{reading}", "a reset CSV") == "orders,0,5"
    os.close(reading)
