"""Text measured in terminal cells: Korean and emoji take two."""


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def clip(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    if width <= 0:
        return ""
    from rich.cells import set_cell_size

    return set_cell_size(text, width - 1).rstrip(" ") + "…"


def clip_middle(text: str, width: int) -> str:
    """For names, which in a cluster tend to share a long beginning."""
    if width_of(text) <= width or width < 12 or " " in text.lstrip(" ▸▾"):
        return clip(text, width)
    tail = text[-(width // 3) :]
    return clip(text, width - width_of(tail)) + tail


def clip_title(text: str, width: int) -> str:
    """Shortens the longest word first, which is a name, so that what follows it stays."""
    name = max(text.split(" "), key=width_of)
    room = max(12, width_of(name) - (width_of(text) - width))
    return clip(text.replace(name, clip_middle(name, room), 1), width)


def pad(text: str, width: int, *, right: bool = False) -> str:
    space = " " * max(0, width - width_of(text))
    return space + text if right else text + space
