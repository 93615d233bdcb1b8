"""What many looks, perhaps of several runs, have shown of one commit."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from kafkatui.model.groups import CLASSIC, Group
from kafkatui.model.topology import TopicPartition
from kafkatui.model.units import MINUTE, SECOND

COMMIT_INTERVAL_MS = 5_500
"""Clients commit every five seconds by default, so no shorter stillness means anything."""
LONGEST_RHYTHM_MS = 10 * MINUTE
"""A longer pause is an outage. Looks that are further apart tell nothing of the time between."""
RHYTHM_FADES = 0.75
"""With each move, so that one long pause is soon forgotten."""
RHYTHM_MOVES = 4
LISTING_DELAY_MS = 2 * MINUTE
"""For so long after its last member has left, a group may still be listed as running."""
EXPIRY_CHECK_MS = 11 * MINUTE
"""Brokers look for expired commits every ten minutes by default."""


class PastCommit(NamedTuple):
    at_ms: int
    offset: int


class CommitHistory(NamedTuple):
    """Of one group, from `__consumer_offsets`. Times are by the broker's clock."""

    commits: Mapping[TopicPartition, Sequence[PastCommit]]
    """Oldest first, and with none missing in between."""
    emptied_ms: int | None = None
    """When the last member of a classic group left."""

    def offset_at(self, tp: TopicPartition, at_ms: int) -> int:
        """For a moment from the first known commit on."""
        own = self.commits[tp]
        return own[max(0, bisect_right(own, at_ms, key=lambda each: each.at_ms) - 1)].offset


class Habit(NamedTuple):
    """Times are by the viewer's clock. The memory stores these fields in this order."""

    offset: int
    seen_ms: int
    since_ms: int
    """The commit has been at this offset at least since then."""
    waiting_ms: int | None = None
    """Since when it has stood there with something to read."""
    live_ms: int | None = None
    """Since when the group has been seen to have members."""
    moved: bool = False
    """It came to this offset by moving forward, between two looks that were close."""
    rhythm_ms: int | None = None
    """Its longest recent pause between two moves."""
    committed_ms: int | None = None
    """About when it last committed."""
    ran_ms: int | None = None
    """About when it last had members."""

    @property
    def waited_ms(self) -> int:
        return 0 if self.waiting_ms is None else self.seen_ms - self.waiting_ms

    @property
    def longest_pause_ms(self) -> int:
        """A pause up to this long says nothing, given its rhythm."""
        return 2 * (self.rhythm_ms or 0) + COMMIT_INTERVAL_MS

    @property
    def in_rhythm(self) -> bool:
        """It commits regularly, and the next commit is not overdue."""
        if not self.moved or self.rhythm_ms is None:
            return False
        return self.waited_ms < max(self.longest_pause_ms, 3 * COMMIT_INTERVAL_MS)


def followed(
    old: Habit | None, offset: int, at_ms: int, work_ms: int | None, *, live: bool
) -> Habit:
    """The habit after one more look.

    `work_ms` is None if nothing is unread, and else about when its next record was written.
    """
    waiting_ms, live_ms = None if work_ms is None else at_ms, at_ms if live else None
    if old is None or at_ms < old.seen_ms - LONGEST_RHYTHM_MS:  # Or our clock was set back.
        return Habit(offset, at_ms, at_ms, waiting_ms, live_ms, ran_ms=live_ms)
    is_close, is_same = at_ms - old.seen_ms <= LONGEST_RHYTHM_MS, offset == old.offset
    ran_ms = live_ms
    if not live and (is_close or (is_same and old.live_ms is None)):
        ran_ms = old.ran_ms
    if live and old.live_ms is not None:
        live_ms = old.live_ms
    if is_same:
        if work_ms is not None:
            waiting_ms = old.waiting_ms or min(max(work_ms, old.seen_ms), at_ms)
        since_ms, moved, rhythm_ms = old.since_ms, old.moved, old.rhythm_ms
        committed_ms = old.committed_ms
    else:
        since_ms, moved, rhythm_ms = at_ms, is_close and offset > old.offset, old.rhythm_ms
        committed_ms = old.seen_ms if is_close else None
        if moved and old.moved and old.waited_ms <= LONGEST_RHYTHM_MS:
            rhythm_ms = max(old.waited_ms, int((rhythm_ms or 0) * RHYTHM_FADES))
    return Habit(
        offset, at_ms, since_ms, waiting_ms, live_ms, moved, rhythm_ms, committed_ms, ran_ms
    )


def moves_of(commits: Sequence[PastCommit]) -> list[PastCommit]:
    """Java's consumer also commits an offset that has not changed."""
    changed = (now for before, now in pairwise(commits) if now.offset != before.offset)
    return [*commits[:1], *changed]


def rhythm_of(commits: Sequence[PastCommit]) -> int | None:
    """The longest of the last pauses, if they look like a consumer's and not like resets."""
    steps = list(pairwise(moves_of(commits)[-RHYTHM_MOVES - 1 :]))
    pauses = [now.at_ms - before.at_ms for before, now in steps]
    if len(steps) < 2 or any(now.offset < before.offset for before, now in steps):
        return None
    if max(pauses) > LONGEST_RHYTHM_MS:
        return None
    if len(steps) < RHYTHM_MOVES and min(pauses) < SECOND:
        return None
    return max(pauses)


def with_history(
    habit: Habit,
    commits: Sequence[PastCommit],
    emptied_ms: int | None,
    next_record_ms: int | None,
) -> Habit:
    """Adds what the broker has stored. All times are by the viewer's clock."""
    if emptied_ms is not None and emptied_ms > (habit.ran_ms or 0) - LISTING_DELAY_MS:
        habit = habit._replace(ran_ms=emptied_ms)
    if not commits or commits[-1].offset != habit.offset:
        return habit
    since_ms = min(habit.since_ms, moves_of(commits)[-1].at_ms)
    habit = habit._replace(
        since_ms=since_ms, committed_ms=max(commits[-1].at_ms, habit.committed_ms or 0)
    )
    if habit.waiting_ms is not None and next_record_ms is not None:
        habit = habit._replace(waiting_ms=min(habit.waiting_ms, max(since_ms, next_record_ms)))
    if (rhythm_ms := rhythm_of(commits)) is not None:
        waiting_ms = habit.waiting_ms
        if waiting_ms is not None and next_record_ms is None:
            waiting_ms = since_ms  # Or one that stopped long ago would seem to be in its rhythm.
        habit = habit._replace(moved=True, rhythm_ms=rhythm_ms, waiting_ms=waiting_ms)
    return habit


def expiry_ms(habit: Habit, group: Group, topic: str, kept_ms: int) -> int | None:
    """When the broker may drop this commit. `kept_ms` is `offsets.retention.minutes`."""
    if group.is_share or not group.of_known_type or (group.live and not group.has_left(topic)):
        return None
    counts_from_emptying = group.type == CLASSIC and group.protocol and not group.live
    start_ms = habit.ran_ms if counts_from_emptying else habit.committed_ms
    if start_ms is None or start_ms + kept_ms + EXPIRY_CHECK_MS < habit.seen_ms:
        return None  # If it is still there, something that we did not see has renewed it.
    return start_ms + kept_ms
