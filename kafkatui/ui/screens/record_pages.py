"""The record browser's pages, decoded. Reading one blocks, so it is for the background."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from kafkatui.model.points import Latest, Point
from kafkatui.model.topology import Selection
from kafkatui.present.readable import Readable, readable
from kafkatui.present.table import Cell, Tone
from kafkatui.present.why import emptiness
from kafkatui.records.browse import Cursor, Extent, Limits, Page
from kafkatui.session.session import Session

if TYPE_CHECKING:
    from kafkatui.decoding.decoder import Decoder

PAGE = 200
OLDER, NEWER = -1, 1


class ShownPage(NamedTuple):
    extent: Extent
    page: Page
    records: list[Readable]
    """Oldest first."""


class Pages:
    """Of one selection at one isolation level. Close its browser when done."""

    def __init__(self, session: Session, selection: Selection, *, committed: bool) -> None:
        self._session = session
        self.browser = session.browser(selection, committed=committed)

    @cached_property
    def _decoder(self) -> "Decoder":
        return self._session.decoder(self.browser.selection.topic)

    def at(self, origin: Point) -> ShownPage:
        extent = self.browser.extent()
        cursor = self.browser.locate(extent.limits, origin)
        return self._read(extent, cursor, OLDER if origin == Latest() else NEWER)

    def beside(self, shown: ShownPage, direction: int) -> ShownPage:
        cursor = shown.page.end if direction == NEWER else shown.page.start
        return self._read(self.browser.extent(), cursor, direction)

    def newest(self, shown: ShownPage) -> ShownPage:
        extent = self.browser.extent()
        ends = {partition: at.latest for partition, at in extent.limits.items()}
        if ends == shown.page.end:
            return shown._replace(extent=extent)
        return self._read(extent, ends, OLDER, shown.records)

    def _read(
        self, extent: Extent, cursor: Cursor, direction: int, ready: Sequence[Readable] = ()
    ) -> ShownPage:
        """Records that are `ready` stay the same objects, so the preview keeps its place."""
        # By number, since a partition's leader may have changed since the last page.
        offsets = {partition.tp: offset for partition, offset in cursor.items()}
        cursor = {each: offsets.get(each.tp, at.earliest) for each, at in extent.limits.items()}
        turn = self.browser.forward if direction == NEWER else self.browser.backward
        page = turn(extent.limits, cursor, PAGE)
        known = {each.record: each for each in ready}
        records = [known.get(each) or readable(self._decoder.decode(each)) for each in page.records]
        return ShownPage(extent, page, records)


def why_none(limits: Limits) -> Cell:
    if any(at.span for at in limits.values()):
        return Cell("No record from here on. [ shows those before.", Tone.DIM)
    if len(limits) == 1:
        return Cell(emptiness(*limits.values()))
    written = any(at.latest for at in limits.values())
    cause = "their records were deleted" if written else "nothing was ever written"
    return Cell(f"All partitions are empty: {cause}.")
