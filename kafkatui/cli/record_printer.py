"""Records on standard output, with warnings and progress beside them."""

import sys
import time
from collections.abc import Iterable, Sequence

from kafkatui.cli import output
from kafkatui.cli.raw_reasons import RawReasons
from kafkatui.model import units
from kafkatui.model.decoded import DecodedRecord, latest_of
from kafkatui.model.problem import Failure
from kafkatui.present.records import decoded_row
from kafkatui.records.stream import Streamed

PROGRESS_AFTER_S, PROGRESS_EVERY_S = 1.0, 0.2


class RecordPrinter:
    def __init__(self, topic: str, as_json: bool) -> None:
        self._topic, self._as_json = topic, as_json
        self.count = 0
        self.gaps: set[str] = set()
        self.caught_up = False
        self._last: dict[int, DecodedRecord] = {}
        self._reasons = RawReasons()
        self._progress_at = time.monotonic() + PROGRESS_AFTER_S
        self._shows_progress = False
        output.buffer()

    @property
    def latest(self) -> DecodedRecord | None:
        return latest_of(self._last.values())

    def print_all(self, stream: Iterable[Streamed], most: int | None) -> None:
        try:
            for found in stream if most != 0 else ():
                if found.gap:
                    self.missed(found.gap.message)
                self.caught_up = self.caught_up or found.caught_up
                self._print(found.records[: None if most is None else most - self.count])
                if self.count == most:
                    return
                self._show_progress(found)
        except Failure as failure:
            printed = units.count(self.count, "record")
            raise Failure(failure.problem.code, f"{failure} Stopped after {printed}.") from None
        finally:
            self._clear_progress()

    def missed(self, message: str) -> None:
        if message not in self.gaps:
            self.gaps.add(message)
            self.warn(message)

    def _print(self, records: Sequence[DecodedRecord]) -> None:
        if not records:
            return
        self._clear_progress()
        for found in records:
            self._reasons.tell(found)
            if self._as_json:
                output.json_line({**decoded_row(found), "topic": self._topic})
            else:
                output.record(found)
        self.count += len(records)
        self._last[records[-1].record.partition] = records[-1]

    def warn(self, message: str) -> None:
        self._clear_progress()
        sys.stdout.flush()
        output.warn(message)

    def _show_progress(self, found: Streamed) -> None:
        """Not into a pipe's terminal, where it would write over a pager."""
        if found.caught_up:
            self._clear_progress()
            sys.stdout.flush()
        elif found.share < 1 and time.monotonic() > self._progress_at and not _is_piped():
            output.progress(f"{found.share:.0%} read, {units.count(self.count, 'record')} found")
            self._progress_at, self._shows_progress = time.monotonic() + PROGRESS_EVERY_S, True

    def _clear_progress(self) -> None:
        if self._shows_progress:
            output.progress("")
            self._shows_progress = False


def _is_piped() -> bool:
    return not (sys.stdout.isatty() or sys.stdout.seekable())
