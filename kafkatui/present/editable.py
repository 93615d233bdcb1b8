"""Keys, values and headers as text that is safe to edit, and back to bytes without loss."""

import base64
import json

from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Headers
from kafkatui.present.gate import visible

BASE64 = "base64:"
_JSON = json.JSONDecoder()


def _text(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None


def as_line(data: bytes) -> str | None:
    """None if a field of one line would change it."""
    text = _text(data)
    return text if text is not None and visible(text) == text else None


def as_lines(data: bytes) -> str | None:
    """With LF for the line ending. None if a text box would change it."""
    if (text := _text(data)) is None:
        return None
    lines = text.split(_line_ending(data))
    bare = "".join(lines).replace("\t", "")
    return "\n".join(lines) if visible(bare) == bare else None


def from_lines(text: str, original: bytes) -> bytes:
    """With the line ending of the `original`."""
    return from_line(text.replace("\r\n", "\n").replace("\n", _line_ending(original)))


def _line_ending(data: bytes) -> str:
    return "\r\n" if b"\r\n" in data and data.count(b"\r\n") == data.count(b"\n") else "\n"


def from_line(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise Failure(Code.USAGE, "That holds half a Unicode surrogate pair. Use base64.") from None


def as_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def from_base64(text: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        words = "That is not base64: use A-Z, a-z, 0-9, + and /, padded with = to groups of four."
        raise Failure(Code.USAGE, words) from None


def header_lines(headers: Headers) -> str:
    """`name=text`, `name="JSON string"`, `name=base64:AAE=`, or a bare name for null."""
    return "\n".join(_header_line(name, value) for name, value in headers)


def _header_line(name: str, value: bytes | None) -> str:
    spelled = name if name and "=" not in name and _is_plain(name) else _quoted(name)
    if value is None:
        return spelled
    text = _text(value)
    if text is None or "\0" in text:
        return f"{spelled}={BASE64}{as_base64(value)}"
    return f"{spelled}={text if _is_plain(text) else _quoted(text)}"


def _quoted(text: str) -> str:
    legible = json.dumps(text, ensure_ascii=False)
    return legible if visible(legible) == legible else json.dumps(text)


def _is_plain(text: str) -> bool:
    return visible(text) == text == text.strip() and not text.startswith(('"', BASE64))


def read_headers(text: str) -> Headers:
    headers = []
    for number, line in enumerate(text.replace("\r\n", "\n").split("\n"), 1):
        try:
            if line.strip():
                headers.append(_read_header(line))
        except Failure as failure:
            raise Failure(Code.USAGE, f"Line {number:,}: {failure}") from None
        except ValueError:
            words = f"Line {number:,}: What starts with a quote must be one JSON string."
            raise Failure(Code.USAGE, words) from None
    return tuple(headers)


def _read_header(line: str) -> tuple[str, bytes | None]:
    if line.startswith('"'):
        name, end = _JSON.raw_decode(line)
        stray, equals, value = line[end:].partition("=")
        if stray.strip():
            raise ValueError
    else:
        name, equals, value = line.partition("=")
    from_line(name)
    if not equals:
        return name, None
    if value.startswith(BASE64):
        return name, from_base64(value.removeprefix(BASE64))
    return name, from_line(json.loads(value) if value.startswith('"') else value)
