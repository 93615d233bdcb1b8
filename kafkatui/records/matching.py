"""Searching keys, values and headers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kafkatui.model.problem import Code, Failure

_ESCAPE_START = b"\\"
_ESCAPE = re.compile(rb"\\[u/]")


def _literal_start(regex: str) -> str:
    """The ordinary characters at the start of a regular expression, if every match has them."""
    # A quantifier after a (?#comment) applies to the character before the comment.
    if "|" in regex or "(?#" in regex:
        return ""
    found = re.match(r"\^?([\w :,\"'=/@-]*)([?*{]?)", regex)
    assert found
    literal, quantifier = found.groups()
    return literal[:-1] if quantifier else literal


@dataclass(frozen=True)
class Pattern:
    text: str
    regex: bool = False
    ignore_case: bool = False

    def __post_init__(self) -> None:
        try:
            self._compiled  # noqa: B018
        except (re.error, OverflowError, RecursionError) as error:
            raise Failure(Code.USAGE, f"'{self.text}' is no regular expression: {error}.") from None

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        source = self.text if self.regex else re.escape(self.text)
        return re.compile(source, re.IGNORECASE if self.ignore_case else 0)

    @cached_property
    def _needle(self) -> bytes:
        """Bytes that every match contains. Empty if none can be found simply."""
        text = self.text
        if self.regex:
            text = _literal_start(text)
        if self.ignore_case:
            # Without case, i, k and s also match characters outside ASCII.
            text = max(re.split(r"[^\x00-\x7f]|[iks]", text.lower()), key=len)
        # A header name that is not UTF-8 is read with this character in place of its bytes.
        text = max(text.split("\ufffd"), key=len)
        return text.encode(errors="surrogateescape")

    def search(self, text: str) -> re.Match[str] | None:
        return self._compiled.search(text)

    def spans(self, text: str) -> list[tuple[int, int]]:
        return [found.span() for found in self._compiled.finditer(text) if found[0]]

    def candidates(self, columns: Sequence[Sequence[bytes | None]]) -> list[int] | None:
        """The rows in which some column may match, or None if the bytes cannot tell.

        A whole column is tested at once, which is what makes a plain search fast.
        """
        needle = self._needle
        if not needle:
            return None
        rows: set[int] = set()
        for column in columns:
            joined = b"".join(filter(None, column))
            # JSON may spell any character as an escape.
            if _ESCAPE_START in joined and _ESCAPE.search(joined):
                rows.update(n for n, each in enumerate(column) if each and _ESCAPE.search(each))
            if self.ignore_case and needle in joined.lower():
                rows.update(n for n, each in enumerate(column) if each and needle in each.lower())
            elif not self.ignore_case and needle in joined:
                rows.update(n for n, each in enumerate(column) if each and needle in each)
        return sorted(rows)
