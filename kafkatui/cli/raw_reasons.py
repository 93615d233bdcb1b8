"""Warnings about keys and values that could not be decoded."""

import sys

from kafkatui.cli import output
from kafkatui.model.decoded import DecodedRecord
from kafkatui.present.records import why_raw

MOST_REASONS = 5


class RawReasons:
    """Why keys and values stay raw, so that each reason is told once."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def tell(self, found: DecodedRecord) -> None:
        for decoded in (found.key, found.value):
            if decoded and decoded.problem and len(self._told) < MOST_REASONS:
                reason = why_raw(decoded)
                if reason not in self._told:
                    self._told.add(reason)
                    sys.stdout.flush()
                    output.warn(reason)
