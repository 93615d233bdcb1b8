"""The text that people see in a key or value, and the data in it."""

import json
import re
from typing import Any

from kafkatui.model.decoded import Decoded

_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\.")
_JSON_START = ("{", "[", '"')


def unescaped(text: str) -> str:
    """JSON with `\\u00fc` written as ü, where it need not be escaped. Other text stays as it is."""
    if "\\" not in text or not text.lstrip().startswith(_JSON_START):
        return text
    return _ESCAPES.sub(_plain, text)


def _plain(escape: re.Match[str]) -> str:
    if escape[0] == "\\/":
        return "/"
    if len(escape[0]) == 2:
        return escape[0]
    letters = json.loads(f'"{escape[0]}"')
    # Half a surrogate pair is no character, and goes back to its escape.
    written = json.dumps(letters, ensure_ascii=False)[1:-1]
    return written.encode(errors="backslashreplace").decode()


def searched_texts(raw: bytes | None, decoded: Decoded | None = None) -> list[str]:
    """As stored, and as shown."""
    if raw is None:
        return []
    stored = raw.decode(errors="surrogateescape")
    shown = decoded.text if decoded and not decoded.problem else unescaped(stored)
    return [stored] if shown == stored else [shown, stored]


def data_of(raw: bytes | None, decoded: Decoded | None = None) -> Any:
    """What `--where` sees: decoded data, else a JSON object or array, else text."""
    if decoded and not decoded.problem:
        return decoded.data
    if raw is None:
        return None
    text = raw.decode(errors="replace")
    if text.lstrip().startswith(("{", "[")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            pass
    return text
