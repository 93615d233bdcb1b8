"""Colours, and the ASCII replacements for terminals that lack box characters."""

from functools import cache
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme

from kafkatui.present.table import Tone


class _Colour(NamedTuple):
    on_dark: str
    on_light: str

    def pick(self, dark: bool) -> str:
        return self.on_dark if dark else self.on_light


# All are among the 256 standard colours, so that they look the same over any SSH client.
DARK = Theme("dark", "#5fafd7", foreground="#dadada", background="#121212", surface="#303030")
LIGHT = Theme(
    "light", "#005f87", foreground="#1c1c1c", background="#ffffff", surface="#dadada", dark=False
)
_TONES = {
    Tone.DIM: _Colour("#949494", "#626262"),
    Tone.ACCENT: _Colour("#5fafd7", "#005f87"),
    Tone.GOOD: _Colour("#5faf87", "#005f00"),
    Tone.WARN: _Colour("#ffaf5f", "#875f00"),
    Tone.BAD: _Colour("#ff5f5f", "#af0000"),
    Tone.NAME: _Colour("#87d7ff", "#005faf"),
    Tone.STRING: _Colour("#afd787", "#005f00"),
    Tone.NUMBER: _Colour("#d7afff", "#8700af"),
    Tone.LITERAL: _Colour("#ffafaf", "#af005f"),
}
_MATCH_BACKGROUNDS = {
    Tone.MATCH: _Colour("#d7d787", "#ffff87"),
    Tone.CURRENT_MATCH: _Colour("#ffaf00", "#ffaf00"),
}
_FOCUSED_CURSOR = _Colour("#3a3a3a", "#d7d7ff")
_UNFOCUSED_CURSOR = _Colour("#262626", "#eeeeee")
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
    """`cursor` is None except on the selected row, where it says if the table has the focus."""
    theme = DARK if dark else LIGHT
    if tone is Tone.STRUCK:
        return style(Tone.DIM, dark, plain, cursor) + Style(strike=True)
    if tone in _MATCH_BACKGROUNDS:
        return _match_style(tone, dark, plain, cursor)
    bold = tone in (Tone.STRONG, Tone.BAD) or (plain and tone is Tone.NAME)
    colour = _TONES[tone].pick(dark) if tone in _TONES and not plain else theme.foreground
    if plain:
        marks = Style(reverse=cursor is True, underline=cursor is False, bold=bold)
        return Style(color=colour, bgcolor=theme.background) + marks
    if cursor is None:
        return Style(color=colour, bgcolor=theme.background, bold=bold)
    background = _FOCUSED_CURSOR if cursor else _UNFOCUSED_CURSOR
    return Style(color=colour, bgcolor=background.pick(dark), bold=bold or cursor)


def _match_style(tone: Tone, dark: bool, plain: bool, cursor: bool | None) -> Style:
    current = tone is Tone.CURRENT_MATCH
    if not plain:
        return Style(color="#000000", bgcolor=_MATCH_BACKGROUNDS[tone].pick(dark), bold=current)
    # The selected row is reversed already, so there a match stands out by not being so.
    marks = Style(bold=True, underline=True, reverse=current and cursor is not True)
    return style(Tone.PLAIN, dark, plain) + marks


@cache
def banner_style(colour: str) -> Style:
    background = Color.parse(PROFILE_COLOURS.get(colour, colour))
    return Style(
        color="#000000" if background.brightness > 0.6 else "#ffffff",
        bgcolor=background.hex,
        bold=True,
    )


_ASCII = str.maketrans(
    "┌┐└┘┴╭╮╰╯┏┓┗┛─━│┃·░▒█▓▐▗▲▼✗✓–−…→←≤≥×▾▸◂●○↑↓▏▁▂▃▄▅▆▇",
    "+++++++++####-=|#.:%#=||^vx+--~><<>xv><*o^v__.:-=+*",
)


class AsciiFilter(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [each._replace(text=each.text.translate(_ASCII)) for each in segments]
