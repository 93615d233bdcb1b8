"""Colours, and the ASCII stand-ins for terminals that lack box characters."""

from functools import cache

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme

from kafkatui.present.table import Tone

# All are among the 256 standard colours, so that they look the same over any SSH client.
DARK = Theme("dark", "#5fafd7", foreground="#dadada", background="#121212", surface="#303030")
LIGHT = Theme(
    "light", "#005f87", foreground="#1c1c1c", background="#ffffff", surface="#dadada", dark=False
)
_TONES = {
    Tone.DIM: ("#949494", "#626262"),
    Tone.ACCENT: ("#5fafd7", "#005f87"),
    Tone.GOOD: ("#5faf87", "#005f00"),
    Tone.WARN: ("#ffaf5f", "#875f00"),
    Tone.BAD: ("#ff5f5f", "#af0000"),
}
_CURSOR = {True: ("#3a3a3a", "#d7d7ff"), False: ("#262626", "#eeeeee")}
PROFILE_COLOURS = {
    "red": "#af0000",
    "orange": "#af5f00",
    "yellow": "#878700",
    "green": "#005f00",
    "blue": "#005faf",
    "purple": "#5f0087",
}


@cache
def style(tone: Tone, dark: bool, plain: bool, cursor: bool | None = None) -> Style:
    """`cursor` is None off the selected row, and on it says whether its table has the focus."""
    theme, bold = DARK if dark else LIGHT, tone in (Tone.STRONG, Tone.BAD)
    colour = _TONES[tone][not dark] if tone in _TONES and not plain else theme.foreground
    if plain:
        marks = Style(reverse=cursor is True, underline=cursor is False, bold=bold)
        return Style(color=colour, bgcolor=theme.background) + marks
    back = theme.background if cursor is None else _CURSOR[cursor][not dark]
    return Style(color=colour, bgcolor=back, bold=bold or cursor is True)


@cache
def banner_style(colour: str) -> Style:
    back = Color.parse(PROFILE_COLOURS.get(colour, colour))
    return Style(
        color="#000000" if back.brightness > 0.6 else "#ffffff", bgcolor=back.hex, bold=True
    )


_ASCII = str.maketrans(
    "╭╮╰╯┏┓┗┛─━│┃·░▒█▓▐▲▼✗✓–…→≤≥×▸◂●↑↓▏",
    "++++####-=|#.:%#=|^vx+-~><>x><*^v_",
)


class AsciiFilter(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [each._replace(text=each.text.translate(_ASCII)) for each in segments]
