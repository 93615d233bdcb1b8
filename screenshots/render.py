"""Draws a terminal's screen as a picture, cell by cell."""

import functools
import subprocess

from PIL import Image, ImageColor, ImageDraw, ImageFont

WIDTH, HEIGHT, POINTS, MARGIN = 9, 18, 15, 8
EIGHTHS = {bar: number for number, bar in enumerate("▁▂▃▄▅▆▇", 1)}
SHADES = {"█": 1.0, "▓": 0.75, "▒": 0.5, "░": 0.25}


@functools.cache
def font(bold, character=None):
    """From fontconfig: DejaVu Sans Mono, or whatever has a character that it lacks."""
    wanted = f":charset={ord(character):x}:color=false" if character else "DejaVu Sans Mono"
    query = ["fc-match", "--format=%{file}", wanted + ":bold" * bold]
    return ImageFont.truetype(subprocess.check_output(query, text=True), POINTS)


def colour(name, default):
    if name == "default":
        return default
    return ImageColor.getrgb(
        name.removeprefix("bright") if name.isalpha() and name.strip("abcdef") else f"#{name}"
    )


def picture(screen):
    ground = colour(screen.buffer[screen.lines - 1][screen.columns - 1].bg, (18, 18, 18))
    size = (screen.columns * WIDTH + 2 * MARGIN, screen.lines * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, ground)
    pen, glyphs = ImageDraw.Draw(image), []
    for y in range(screen.lines):
        for x in range(screen.columns):
            cell = screen.buffer[y][x]
            ink, paper = colour(cell.fg, (218, 218, 218)), colour(cell.bg, ground)
            if cell.reverse:
                ink, paper = paper, ink
            left, top = MARGIN + x * WIDTH, MARGIN + y * HEIGHT
            share = SHADES.get(cell.data, 0)
            mixed = tuple(
                round(a * share + b * (1 - share)) for a, b in zip(ink, paper, strict=True)
            )
            pen.rectangle((left, top, left + WIDTH - 1, top + HEIGHT - 1), mixed)
            if cell.underscore:
                pen.line((left, top + HEIGHT - 2, left + WIDTH, top + HEIGHT - 2), ink)
            if cell.strikethrough:
                pen.line((left, top + HEIGHT // 2, left + WIDTH, top + HEIGHT // 2), ink)
            if cell.data == "▐":
                pen.rectangle((left + WIDTH // 2, top, left + WIDTH - 1, top + HEIGHT - 1), ink)
            elif cell.data in EIGHTHS:
                bar_top = top + HEIGHT - HEIGHT * EIGHTHS[cell.data] // 8
                pen.rectangle((left, bar_top, left + WIDTH - 1, top + HEIGHT - 1), ink)
            elif cell.data.strip() and not share:
                glyphs.append(((left, top), cell, ink))
    for place, cell, ink in glyphs:
        foreign = cell.data[0] if cell.data[0] >= "\u2e80" else None
        pen.text(place, cell.data, ink, font(cell.bold, foreign))
    return image
