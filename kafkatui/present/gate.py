"""The one way by which outside text reaches a terminal or a shell command."""

import re
import shlex
from collections.abc import Iterable

# Controls, the marks that reorder or hide text, and lone surrogates.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff"
    "\ufff9-\ufffb\ud800-\udfff\U000e0000-\U000e007f]"
)
_NAMED = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}


def _spell(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code > 0xFFFF:
        return f"\\U{code:08x}"
    return _NAMED.get(match[0]) or (f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}")


def visible(text: str) -> str:
    """One line in which every character shows as itself or as an escape."""
    return text if text.isprintable() else _UNSAFE.sub(_spell, text)


def visible_lines(text: str) -> str:
    return "\n".join(visible(line) for line in text.split("\n"))


def shell_word(word: str) -> str:
    """Quoted so that it stays one word when pasted, and stays printable when shown."""
    if not _UNSAFE.search(word):
        return shlex.quote(word)
    try:
        raw = word.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raw = word.encode(errors="surrogatepass")
    plain = (chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\x{b:02x}" for b in raw)
    return f"$'{''.join(plain)}'"


def shell_command(words: Iterable[object]) -> str:
    return " ".join(shell_word(str(word)) for word in words)
