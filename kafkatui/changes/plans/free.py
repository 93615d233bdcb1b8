"""Freeing one broker's disk: trims of many topics, each to a segment boundary."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kafkatui.changes.plans.plan import Plan
from kafkatui.changes.plans.trim import ReadSegments, TrimRequest, TrimStep, trim_step
from kafkatui.model.amount import Amount
from kafkatui.model.freeing import Cut, Exclusion, Stock, cuts
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.topology import TopicPartition, selections_of


class FreeRequest(NamedTuple):
    broker: int | None
    """None will do where the cluster has only one."""
    amount: Amount
    only: Sequence[str] = ()
    """Names and globs. Empty means every topic that nothing speaks against."""
    without: Sequence[str] = ()


class Inventory(NamedTuple):
    """What one look found on a broker."""

    broker: int
    snapshot: Snapshot
    logs: int
    """The size of all its logs."""
    stocks: Sequence[Stock]
    excluded: Mapping[Exclusion, Mapping[str, int]]
    """The bytes on this broker of each topic that is left out."""
    named: Mapping[str, Exclusion]
    """The topics that are in only because the user named them."""


@dataclass(frozen=True, kw_only=True)
class FreePlan(Plan):
    """It has no steps if nothing can go."""

    inventory: Inventory
    wanted: int
    cuts: Sequence[Cut]
    """One for each stock of a topic that is ticked."""
    unticked: Collection[str] = ()

    @property
    def watched(self) -> bool:
        return False

    @property
    def freed(self) -> int:
        return sum(cut.size for cut in self.cuts)

    @property
    def going(self) -> int:
        return sum(stock.going for stock in self.inventory.stocks)

    @property
    def shortfall(self) -> int:
        return max(0, self.wanted - self.going - self.freed)

    @property
    def is_estimate(self) -> bool:
        return any(cut.stock.is_estimate for cut in self.cuts if cut.segments)


def chosen_cuts(inventory: Inventory, wanted: int, unticked: Collection[str]) -> list[Cut]:
    """What is on its way out counts, so that asking twice does not delete twice as much."""
    going = sum(stock.going for stock in inventory.stocks)
    ticked = [stock for stock in inventory.stocks if stock.tp.topic not in unticked]
    return cuts(ticked, wanted - going)


def trim_steps(snapshot: Snapshot, chosen: Sequence[Cut]) -> tuple[TrimStep, ...]:
    targets: dict[str, dict[TopicPartition, int]] = {}
    for cut in chosen:
        if cut.segments:
            targets.setdefault(cut.stock.tp.topic, {})[cut.stock.tp] = cut.earliest_after
    selections = selections_of(tp for own in targets.values() for tp in own)
    return tuple(
        trim_step(TrimRequest(each, ReadSegments()), snapshot, {}, targets[each.topic])
        for each in selections
    )
