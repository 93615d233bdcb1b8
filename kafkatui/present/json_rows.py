"""JSON, indented and coloured.

Only white space moves: parsing would round numbers and drop repeated keys.
"""

import re

from kafkatui.present.highlight import Highlighter, Row
from kafkatui.present.table import Cell, Tone

DEEPEST_INDENT = 12
_STRING_REST = r'[^"\\]*+(?:\\.[^"\\]*+)*+'
_TOKEN = re.compile(
    rf'(?P<name>"{_STRING_REST}"(?=\s*:))|(?P<string>"{_STRING_REST}"?)'
    r"|(?P<empty>\{\s*\}|\[\s*\])|(?P<open>[{\[])|(?P<close>[}\]])|(?P<comma>,)|(?P<colon>: ?)"
    r'|(?P<number>[-\d][^\s{}\[\],:"]*)|(?P<literal>[^\s{}\[\],:"]+)'
)
_CUT_STRING = re.compile(rf'(?P<string>{_STRING_REST}"?)')
_TONES = {
    "name": Tone.NAME,
    "string": Tone.STRING,
    "number": Tone.NUMBER,
    "literal": Tone.LITERAL,
}


def json_rows(marks: Highlighter, start: int, end: int) -> list[Row]:
    """Any stretch of valid JSON."""
    depth, tokens = _tokens(marks.text, start, end)
    rows: list[Row] = []
    breaks = True
    for token in tokens:
        kind = token.lastgroup or ""
        if kind == "close":
            depth -= 1
        if breaks or kind == "close":
            rows.append([Cell("  " * min(depth, DEEPEST_INDENT))])
        rows[-1] += marks.cells(*token.span(), _TONES.get(kind, Tone.DIM))
        if token[0] == ":":
            rows[-1].append(Cell(" "))
        if kind == "open":
            depth += 1
        breaks = kind in ("open", "comma")
    return rows


def _tokens(text: str, start: int, end: int) -> tuple[int, list[re.Match[str]]]:
    """The depth at `start`, and the tokens from there.

    Counting is a hundred times as fast as reading the tokens before `start`.
    """
    before = text[:start].replace("\\\\", "").replace('\\"', "")
    if before.endswith("\\"):
        start += 1
    pieces = before.split('"')
    outside = "".join(pieces[::2])
    depth = outside.count("{") + outside.count("[") - outside.count("}") - outside.count("]")
    tokens = []
    if len(pieces) % 2 == 0 and (rest := _CUT_STRING.match(text, start, end)):
        tokens.append(rest)
        start = rest.end()
    return depth, [*tokens, *_TOKEN.finditer(text, start, end)]
