"""Sends checked records a share at a time, and keeps count of what became of them."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from kafkatui.changes.plans.produce import BATCH_HEADER, Placed, ProduceStep, largest_batch
from kafkatui.cluster import metadata, writes
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.producer import BATCH_BYTES, Sender
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Draft
from kafkatui.records.reader import PASSING

SHARE_BYTES = 8 << 20
"""The topic's id is checked before and after each share, so no more can reach a namesake."""
RECORD_OVERHEAD = 300
CHECK_EVERY_S = 0.5
Share = Sequence[Placed]


@dataclass
class Sent:
    """How far one partition has come."""

    written: int = 0
    unconfirmed: int = 0
    first_offset: int | None = None
    last_offset: int | None = None

    def add(self, count: int, first_offset: int | None, last_offset: int | None) -> None:
        if count:
            self.first_offset = self.first_offset if self.written else first_offset
            self.written, self.last_offset = self.written + count, last_offset


def shares(records: Iterable[Placed]) -> Iterator[Share]:
    share: list[Placed] = []
    size = 0
    for placed in records:
        share.append(placed)
        size += placed.drafts.size + RECORD_OVERHEAD * len(placed.partitions)
        if size >= SHARE_BYTES:
            yield share
            share, size = [], 0
    if share:
        yield share


def partitions_of(share: Share) -> set[int]:
    return set().union(*(placed.partitions for placed in share))


class Sending:
    def __init__(
        self,
        brokers: Brokers,
        step: ProduceStep,
        progress: Callable[[int], None],
        check_interrupt: Callable[[], None],
    ) -> None:
        """`progress` is told how many records are written."""
        self._brokers, self._step, self._progress = brokers, step, progress
        self.sent = {partition: Sent() for partition in step.census.counts}
        self._check_interrupt, self._replaced = check_interrupt, False

    def run(self, each_share: Iterable[Share]) -> None:
        """The next share is read while the last is on its way. `sent` holds however this ends."""
        step = self._step
        sender = Sender(self._brokers, step.topic, largest_batch(step.values), step.census.largest)
        try:
            for share in self._until_input_fails(each_share, sender):
                if sender.deliveries:
                    self._finish(sender)
                else:
                    self._prove_topic()
                self._check_interrupt()
                self._start(sender, share)
            self._finish(sender)
        finally:
            sender.close()
            self._count(sender)

    def _until_input_fails(self, each_share: Iterable[Share], sender: Sender) -> Iterator[Share]:
        """What is on its way by then is waited for, so that the account is exact."""
        try:
            yield from each_share
        except Failure:
            self._finish(sender)
            raise

    def _start(self, sender: Sender, share: Share) -> None:
        if not any(map(_needs_our_own_request, share)):
            sender.start([(each.drafts, each.partitions, each.stamps) for each in share])
            return
        by_partition: dict[int, list[Draft]] = {}
        for placed in share:
            rows = zip(placed.drafts.rows(), placed.partitions, placed.stamps, strict=True)
            for draft, partition, stamp in rows:
                by_partition.setdefault(partition, []).append(draft._replace(timestamp_ms=stamp))
        for partition, drafts in sorted(by_partition.items()):
            self._append(partition, drafts)

    def _append(self, partition: int, drafts: Sequence[Draft]) -> None:
        step, own = self._step, self.sent[partition]
        for batch in _batches(drafts, min(BATCH_BYTES, largest_batch(step.values)) - BATCH_HEADER):
            self._check_interrupt()
            topic = metadata.same_topics(self._brokers, step.topic_ids)[step.subject]
            own.unconfirmed = len(batch)
            try:
                first = writes.append(
                    self._brokers, topic.partitions[partition], batch, step.topic_ids
                )
            except Failure as failure:
                if failure.problem.code is not Code.UNCONFIRMED:
                    own.unconfirmed = 0
                raise
            own.unconfirmed = 0
            own.add(len(batch), first, first + len(batch) - 1)

    def _finish(self, sender: Sender) -> None:
        before = sum(each.written for each in self.sent.values())
        written, since = 0, time.monotonic()
        while True:
            through = sender.wait(CHECK_EVERY_S)
            if (now_written := sum(each.written for each in sender.deliveries.values())) > written:
                written, since = now_written, time.monotonic()
            self._progress(before + written)
            self._prove_topic(may_be_away=True)
            if through:
                self._count(sender)
                return
            self._check_interrupt()
            sender.give_up_if_silent(since)

    def _prove_topic(self, *, may_be_away: bool = False) -> None:
        """While the brokers are away, no topic is made again either."""
        try:
            metadata.same_topics(self._brokers, self._step.topic_ids)
        except Failure as failure:
            if may_be_away and failure.problem.code in PASSING:
                return
            self._replaced = failure.problem.code in (Code.CHANGED, Code.UNKNOWN_TOPIC)
            if self._replaced and any(each.written for each in self.sent.values()):
                words = (
                    f"'{self._step.subject}' was deleted meanwhile, with what was written to it."
                )
                raise Failure(Code.CHANGED, words) from None
            raise

    def _count(self, sender: Sender) -> None:
        """If the topic was replaced, nobody knows which of the two got the last share."""
        deliveries, sender.deliveries = sender.deliveries, {}
        for partition, delivery in deliveries.items():
            own = self.sent[partition]
            if self._replaced:
                own.unconfirmed = delivery.sent
            else:
                own.add(delivery.written, delivery.first_offset, delivery.last_offset)
                own.unconfirmed = delivery.unconfirmed(refused=sender.refused)


def _needs_our_own_request(placed: Placed) -> bool:
    """librdkafka takes a timestamp of 0 for "now", and ends a header's name at a NUL."""
    names = (name for own in filter(None, placed.drafts.headers) for name, _ in own)
    return 0 in placed.stamps or any("\0" in name for name in names)


def _batches(drafts: Sequence[Draft], limit: int) -> Iterator[list[Draft]]:
    batch: list[Draft] = []
    size = 0
    for draft in drafts:
        if batch and size + draft.size > limit:
            yield batch
            batch, size = [], 0
        batch.append(draft)
        size += draft.size
    yield batch
