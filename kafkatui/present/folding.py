"""Wraps a row of several tones."""

from kafkatui.present.gate import visible
from kafkatui.present.highlight import Row
from kafkatui.present.table import Cell, Tone
from kafkatui.present.width import width_of

NARROWEST = 8
_MATCHES = (Tone.MATCH, Tone.CURRENT_MATCH)


def row_width(row: Row) -> int:
    return width_of(visible("".join([cell.text for cell in row])))


def folded(row: Row, width: int, hang: int = 0) -> list[Row]:
    """Later rows start `hang` columns further in than the first. No character is dropped."""
    if width < NARROWEST or row_width(row) <= width:
        return [row]
    first = row[0].text
    indent = min(len(first) - len(first.lstrip(" ")) + hang, width // 2)
    rows: list[Row] = [[]]
    left = width
    for raw, tone in row:
        text = visible(raw)
        while text:
            head = _head(text, left)
            if tone in _MATCHES and head != text and width_of(text) <= width - indent:
                head = ""  # A match stays in one piece if it can.
            rows[-1].append(Cell(head, tone))
            text, left = text[len(head) :], left - width_of(head)
            if text:
                rows.append([Cell(" " * indent)])
                left = width - indent
    return rows


def _head(text: str, room: int) -> str:
    """As much as fits, ending at a space if one is near."""
    head = text[:room]
    while (excess := width_of(head) - room) > 0:
        head = head[: -max(1, excess // 2)]
    space = head.rfind(" ") + 1
    return head[:space] if len(head) < len(text) and space > len(head) // 2 else head
