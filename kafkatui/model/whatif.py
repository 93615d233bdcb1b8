"""What a retention change or a trim does to each partition of a topic."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty, check, earliest_after, known_count, least_certain
from kafkatui.model.segments import Segment, SegmentState, Sized, Stamp, Tier
from kafkatui.model.snapshot import PartitionView, Snapshot, TopicView
from kafkatui.model.topology import OffsetRange, Range


@dataclass(frozen=True)
class Effect:
    view: PartitionView
    certainty: Certainty
    earliest_after: int | None = None
    """With `bound`, the most that it can be."""
    earliest_at_most: int | None = None
    """Higher, where more segments become old enough before the check, or sizes are guessed."""
    gone: Sequence[Segment] = ()
    bytes_freed: int | None = None
    """On the broker's own disk."""
    may_go: Sequence[Segment] = ()
    """After `gone`: those that become old enough while the check is awaited."""
    remote_bytes_freed: int | None = 0
    sizes_estimated: bool = False
    local_copies: Sequence[Segment] = ()
    """Of a tiered topic: those that leave the disk, while their records stay."""

    @property
    def at_stake(self) -> OffsetRange | None:
        """The offsets that go, at the worst."""
        earliest, after = self.view.earliest, self.earliest_at_most
        if earliest is None or after is None or after <= earliest:
            return None
        return OffsetRange(self.view.partition, earliest, after)

    @cached_property
    def losses(self) -> Mapping[str, int]:
        """Unread offsets that each group can read now and then cannot, at the worst."""
        at, after = self.view.range, self.earliest_at_most
        if at is None or after is None:
            return {}
        losses = {
            name: after - max(reading.first_unread, at.earliest)
            for name, reading in self.view.readings.items()
            # Transaction markers and compaction's gaps are no records to lose.
            if reading.unread is None or reading.unread.offset < after
        }
        for name, reading in self.view.readings.items():
            if reading.share and reading.share.uncertain:
                losses[name] = reading.share.most_unfinished_below(after, at)
        return {name: count for name, count in losses.items() if count > 0}


class WhatIf(NamedTuple):
    snapshot: Snapshot
    topic: TopicView
    effects: Sequence[Effect]

    @property
    def offsets_at_stake(self) -> int:
        return sum(offsets.length for offsets in self.at_stake)

    @property
    def losses(self) -> Mapping[str, int]:
        """By group, the largest first."""
        total: Counter[str] = Counter()
        for effect in self.effects:
            total.update(effect.losses)
        return dict(total.most_common())

    @property
    def certainty(self) -> Certainty:
        return least_certain(*(effect.certainty for effect in self.effects))

    @property
    def blind(self) -> bool:
        """Some partition or group could not be seen, so no group can be called safe."""
        return self.certainty is Certainty.UNKNOWN or self.snapshot.blind

    @property
    def at_stake(self) -> list[OffsetRange]:
        return [deleted for effect in self.effects if (deleted := effect.at_stake)]

    @property
    def bytes_freed(self) -> int | None:
        known = [effect.bytes_freed for effect in self.effects if effect.bytes_freed is not None]
        return sum(known) if len(known) == len(self.effects) else None

    @property
    def share_of_bytes(self) -> int | None:
        """Of what is at stake on each replica, if all offsets were of one size."""
        total = 0
        for effect in self.effects:
            view, deleted = effect.view, effect.at_stake
            if view.size is None or view.local_only or effect.earliest_after is None:
                return None
            if deleted and view.span:
                total += view.size * deleted.length // view.span
        return total

    @property
    def remote_bytes_freed(self) -> int | None:
        sizes = [effect.remote_bytes_freed for effect in self.effects]
        return None if None in sizes else sum(size or 0 for size in sizes)


def retention_effect(
    view: PartitionView, retention: Retention, now_ms: int, bound: int | None
) -> Effect:
    """The outcome of the next check under `retention`. `now_ms` is by the broker's clock.

    `bound` is the first offset still young enough at the end of the check's window.
    """
    at, log = view.range, view.leader_log
    if at is None or view.problem is not None:
        return Effect(view, Certainty.UNKNOWN)
    if log is None:
        return _without_segments(view, at, retention, bound)
    live = log.live[view.next_index :]
    start, by = view.schedule.for_topic(retention).window(now_ms, now_ms)
    count = len(check(live, retention, at, start))
    most = len(check(live, retention, at, by))
    # The segment that stops the check decides as much as those that go.
    deciding = live[: most + 1]
    after, at_most = earliest_after(live, count, at), earliest_after(live, most, at)
    if not all(is_judged(each, retention) for each in deciding):
        return _without_segments(view, at, retention, bound)
    if not retention.unlimited and known_count(live, retention) < len(deciding):
        # A hidden boundary or a wrong size could let more go, so the worst case is the bound's.
        bounded = _without_segments(view, at, retention, bound)
        if bounded.earliest_at_most is None or not bounded.at_stake:
            return bounded
        at_most = max(bounded.earliest_at_most, at_most)
        effect = Effect(view, Certainty.ESTIMATE, after, at_most, may_go=live[count:most])
        return replace(with_sizes(effect, live[:count]), sizes_estimated=True)
    sure = most == count and not view.schedule.skew_ms
    # Timestamps matter only to the time limit, and an empty segment has none.
    dated = [each for each in live[: count + 1] if not each.empty and retention.ms is not None]
    sure = sure and all(each.stamp is Stamp.RECORDS for each in dated)
    certainty = Certainty.EXACT if sure else Certainty.ESTIMATE
    effect = Effect(view, certainty, after, at_most, may_go=live[count:most])
    return with_sizes(effect, live[:count])


def is_judged(segment: Segment, retention: Retention) -> bool:
    """Whether enough is known of it to say if it goes."""
    if retention.unlimited or segment.empty:
        return True
    return segment.largest_ms is not None and segment.state is not SegmentState.UNPROBED


def with_sizes(effect: Effect, gone: Sequence[Segment]) -> Effect:
    local = [each for each in gone if each.tier is not Tier.REMOTE]
    remote = [each for each in gone if each.tier is not Tier.LOCAL]
    return replace(
        effect,
        gone=[each for each in gone if each.state is not SegmentState.UNPROBED],
        bytes_freed=size_of(local),
        remote_bytes_freed=size_of(remote),
        sizes_estimated=any(each.sized is Sized.ESTIMATE for each in gone),
    )


def size_of(segments: Sequence[Segment]) -> int | None:
    if any(each.sized is Sized.UNKNOWN for each in segments):
        return None
    return sum(each.size for each in segments)


def _without_segments(
    view: PartitionView, at: Range, retention: Retention, bound: int | None
) -> Effect:
    after, certainty = at.earliest, Certainty.BOUND
    if retention.ms is not None:
        if bound is None:
            return Effect(view, Certainty.UNKNOWN)
        after = max(after, bound)
    most = after
    if retention.bytes is not None:
        size = view.whole_size
        if size is None:
            return Effect(view, Certainty.UNKNOWN)
        # The remote part's size may be an estimate, so a limit near it is taken to be reached.
        if size > retention.bytes or (view.local_only and 2 * size > retention.bytes):
            # Records differ in size, so the newest one alone might hold all that is kept.
            least_kept = 1 if retention.bytes > 0 else 0
            most = max(most, at.latest - least_kept)
            by_size = at.earliest + -(-at.span * max(0, size - retention.bytes) // size)
            if most > after:
                after, certainty = max(after, min(by_size, most)), Certainty.ESTIMATE
    if most == at.earliest:
        return Effect(view, certainty, after, most, bytes_freed=0)
    return Effect(view, certainty, after, most, remote_bytes_freed=None if view.tiers else 0)


def trim_effect(view: PartitionView, at: Range, offset: int) -> Effect:
    """Records below `offset` vanish at once; only whole segments give their bytes back."""
    after, log = max(at.earliest, offset), view.leader_log
    effect = Effect(
        view, Certainty.EXACT, after, after, remote_bytes_freed=None if view.tiers else 0
    )
    if log is None:
        return effect
    count = log.count_below(after)
    cut = log.live[count]
    if cut.state is SegmentState.UNPROBED and cut.base_offset < after:
        return effect
    effect = with_sizes(effect, log.live[:count])
    may_hide = not cut.exact and cut.base_offset < after
    return replace(effect, sizes_estimated=effect.sizes_estimated or may_hide)


def age_to_keep(live: Sequence[Segment], offset: int, now_ms: int) -> int | None:
    """The `retention.ms` at which the segment holding `offset` is about to go."""
    before = [each for each in live if each.base_offset <= offset]
    stamps = [each.largest_ms for each in before]
    if not stamps or None in stamps or not before[-1].exact:
        return None
    return max(0, now_ms - max(stamp or 0 for stamp in stamps))


def round_up(ms: int) -> int:
    """To a figure that a person would type."""
    for unit in (86_400_000, 3_600_000, 60_000):
        if ms >= 10 * unit:
            return -(-ms // unit) * unit
    return -(-ms // 1000) * 1000
