"""Searching keys, values and headers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from kafkatui.disk.decode import Sieve
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record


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

    @property
    def sieve(self) -> Sieve | None:
        """Lets a reader skip records, and whole batches, without decoding them."""
        return self._hits if self._needle else None

    def matches(self, record: Record) -> bool:
        fields = [record.value, record.key]
        for name, value in record.headers:
            fields += (name.encode(), value)
        search = self._compiled.search
        return any(
            field is not None and search(field.decode(errors="surrogateescape")) for field in fields
        )

    def _hits(self, data: bytes) -> Iterator[int]:
        if self.ignore_case:
            data = data.lower()
        at = data.find(self._needle)
        while at >= 0:
            yield at
            at = data.find(self._needle, at + 1)
