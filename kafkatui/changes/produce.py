"""Writing records. The whole input is checked before the first one is sent."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import BinaryIO

from kafkatui.changes.journal import Entry, EntryState
from kafkatui.changes.plan import Outcome, Plan, Preview, state_after
from kafkatui.cluster import configs, metadata, writes
from kafkatui.model import units
from kafkatui.model.config import Retention
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.records import Draft, Headers
from kafkatui.model.topology import Selection
from kafkatui.present.panes import error_of
from kafkatui.present.records import brief
from kafkatui.present.table import Cell, Tone, text_table
from kafkatui.records.loading import Format, bad_line, drafts
from kafkatui.watch.observer import Observer

BATCH_BYTES = 256 << 10
BATCH_HEADER = 61
BUFFERED_BYTES = 16 << 20
LIKE_SECONDS = range(10**9, 10**10)
KEYLESS_RUN = 500
"""Records without a key stay together on one partition for this many, then move to the next."""


@dataclass(frozen=True)
class ProduceRequest:
    topic: str
    file: BinaryIO
    """Seekable, since it is read once to check and once to send."""
    form: Format
    partition: int | None = None
    headers: Headers = ()
    timestamp_ms: int | None = None


class ProducePlan(Plan):
    def __init__(
        self, observer: Observer, request: ProduceRequest, checked: "ProducePlan | None" = None
    ) -> None:
        self.observer, self.request = observer, request
        self.topic = metadata.topic(observer.brokers, request.topic)
        if self.topic.internal:
            raise Failure(Code.REFUSED, f"'{request.topic}' is one of Kafka's own topics.")
        if request.partition is not None:
            metadata.select(self.topic, Selection(request.topic, (request.partition,)))
        values = configs.topic_values(observer.brokers, [request.topic], None)[request.topic]
        self._values: Mapping[str, str] = {} if isinstance(values, Problem) else values
        self._version = _version(request.file)
        self.counts: Counter[int] = Counter()
        if checked and not checked.objection(self):
            self.counts, self.preview = checked.counts, checked.preview
        else:
            self.preview = self._check()

    def again(self) -> "ProducePlan":
        return ProducePlan(self.observer, self.request, self)

    def objection(self, fresh: "ProducePlan") -> str | None:
        if (fresh.topic.id, len(fresh.topic.partitions)) != (
            self.topic.id,
            len(self.topic.partitions),
        ):
            return "the topic was replaced or given more partitions since the preview."
        if fresh._version != self._version:
            return "the file has changed since it was checked."
        return None

    def take_leaders(self, fresh: "ProducePlan") -> None:
        self.topic = fresh.topic

    def entry(self) -> Entry:
        name = self.topic.name
        return Entry(
            "produce", name, self.preview.title, list(self.preview.rows), {name: self.topic.id}
        )

    def write(self, entry: Entry, lock: int) -> Outcome:
        written: dict[int, list[tuple[int, int]]] = {partition: [] for partition in self.counts}
        sending: tuple[int, int] | None = None
        try:
            for partition, batch in self._batches():
                if _version(self.request.file) != self._version:
                    raise Failure(Code.CHANGED, "The file has changed since it was checked.")
                sending = partition, len(batch)
                first = writes.append(
                    self.observer.brokers, self.topic.partitions[partition], batch
                )
                written[partition].append((first, first + len(batch)))
                sending = None
            if (
                sum(end - start for own in written.values() for start, end in own)
                < self.counts.total()
            ):
                raise Failure(Code.CHANGED, "The file has changed since it was checked.")
        except KeyboardInterrupt:
            code = Code.UNCONFIRMED if sending else Code.REFUSED
            return self._outcome(written, Problem(code, "Interrupted."), sending)
        except Failure as failure:
            return self._outcome(written, failure.problem, sending)
        return self._outcome(written, None, None)

    def _placed(self) -> Iterator[tuple[int, int, Draft]]:
        request, count, keyless = self.request, len(self.topic.partitions), 0
        now = self.observer.now()
        for line, draft in drafts(request.file, request.form):
            partition = draft.partition if request.partition is None else request.partition
            if partition is None and draft.key is not None:
                partition = writes.partition_for(draft.key, count) if count > 1 else 0
            elif partition is None:
                partition, keyless = keyless // KEYLESS_RUN % count, keyless + 1
            stamps = (request.timestamp_ms, draft.timestamp_ms, now)
            stamp = next(each for each in stamps if each is not None)
            yield (
                line,
                partition,
                Draft(draft.key, draft.value, draft.headers + request.headers, None, stamp),
            )

    def _batches(self) -> Iterator[tuple[int, list[Draft]]]:
        limit = min(BATCH_BYTES, self._largest) - BATCH_HEADER
        waiting: dict[int, list[Draft]] = {}
        sizes: Counter[int] = Counter()
        buffered = 0
        for _, partition, draft in self._placed():
            size = draft.size
            if sizes[partition] + size > limit and partition in waiting:
                yield partition, waiting.pop(partition)
                buffered -= sizes.pop(partition)
            if buffered > BUFFERED_BYTES:
                yield from waiting.items()
                waiting, sizes, buffered = {}, Counter(), 0
            waiting.setdefault(partition, []).append(draft)
            sizes[partition] += size
            buffered += size
        yield from sorted(waiting.items())

    @property
    def _largest(self) -> int:
        return int(self._values.get("max.message.bytes", 1 << 30))

    def _check(self) -> Preview:
        retention, values, now = Retention.of(self._values), self._values, self.observer.now()
        own_time = values.get("message.timestamp.type") != "LogAppendTime"
        oldest = now - int(values.get("message.timestamp.before.max.ms", 1 << 64))
        newest = now + int(values.get("message.timestamp.after.max.ms", 1 << 63))
        samples: list[Cell] = []
        tombstones = expired = seconds = padded = 0
        typed = self.request.form.name != "records"
        for line, partition, draft in self._placed():
            stamp = draft.timestamp_ms or 0
            if partition >= len(self.topic.partitions):
                raise bad_line(
                    line,
                    f"the topic has no partition {partition}. Choose one with --partition",
                )
            if draft.size + BATCH_HEADER > self._largest and _alone(draft) > self._largest:
                raise bad_line(line, f"it is over max.message.bytes, {units.size(self._largest)}")
            if draft.key is None and retention.compacts:
                raise bad_line(line, "a compacted topic takes no record without a key")
            if own_time and stamp != -1 and not oldest <= stamp <= newest:
                key = f"message.timestamp.{'before' if stamp < oldest else 'after'}.max.ms"
                raise bad_line(line, f"its timestamp, {units.instant(stamp)}, is beyond {key}")
            self.counts[partition] += 1
            tombstones += draft.value is None
            expired += own_time and retention.ms is not None and 0 <= stamp < now - retention.ms
            seconds += own_time and stamp in LIKE_SECONDS
            padded += typed and any(
                each and each != each.strip() for each in (draft.key, draft.value)
            )
            if len(samples) < 3:
                samples.append(
                    Cell(f"  {brief(draft.key, 30).text}  {brief(draft.value, 60).text}", Tone.DIM)
                )
        if not self.counts:
            raise Failure(Code.BAD_INPUT, "The input holds no record.")
        notes = [
            Cell("Every consumer of the topic gets these; they cannot be taken back."),
            *samples,
        ]
        if tombstones:
            notes.append(Cell(f"With a null value (a tombstone): {tombstones:,}.", Tone.WARN))
        if expired:
            notes.append(
                Cell(f"Already past retention.ms, and soon deleted: {expired:,}.", Tone.WARN)
            )
        if seconds:
            words = "Stamped in early 1970, as if in seconds where milliseconds are due"
            notes.append(Cell(f"{words}: {seconds:,}.", Tone.WARN))
        if padded:
            notes.append(
                Cell(f"With spaces around key or value, which are kept: {padded:,}.", Tone.WARN)
            )
        if not own_time:
            notes.append(
                Cell("The topic uses LogAppendTime: the broker sets the timestamps.", Tone.DIM)
            )
        counts, name = sorted(self.counts.items()), self.topic.name
        return Preview(
            title=f"Produce {units.count(self.counts.total(), 'record')} to {name}",
            as_of_ms=now,
            notes=notes,
            table=text_table(
                ["Partition", ">Records"], [[f"{name}-{p}", f"{n:,}"] for p, n in counts]
            ),
            rows=[{"topic": name, "partition": p, "records": n} for p, n in counts],
            commands=self._commands(),
        )

    def _commands(self) -> list[str]:
        form = self.request.form
        if form.name == "records":
            return []  # The console producer cannot write binary data or set timestamps.
        words = ["--property", "parse.key=true", "--property", f"key.separator={form.separator}"]
        words = words * (form.name == "keyed")
        words += ["--property", f"null.marker={form.null_marker}"] * (form.null_marker is not None)
        command = self.tool("kafka-console-producer.sh", "--topic", self.topic.name, *words)
        return [command.replace("--command-config", "--producer.config")]

    def _outcome(
        self,
        written: Mapping[int, list[tuple[int, int]]],
        failed: Problem | None,
        sending: tuple[int, int] | None,
    ) -> Outcome:
        """`sending` is the partition and size of the batch that was on its way."""
        state = state_after(failed) if failed else EntryState.APPLIED
        unsure = dict([sending]) if sending and state is EntryState.UNKNOWN else {}
        rows, lines, total = [], [], 0
        for partition, spans in sorted(written.items()):
            done, planned = sum(end - start for start, end in spans), self.counts[partition]
            total += done
            problem = failed if done < planned else None
            rows.append(
                {
                    "topic": self.topic.name,
                    "partition": partition,
                    "records": planned,
                    "written": done,
                    "unconfirmed": unsure.get(partition, 0),
                    "first_offset": spans[0][0] if spans else None,
                    "last_offset": spans[-1][1] - 1 if spans else None,
                    **error_of(problem),
                }
            )
            where = units.offsets(spans[0][0], spans[-1][1]) if spans else "–"
            lines.append([f"{self.topic.name}-{partition}", f"{done:,} of {planned:,}", where])
        note = Cell(f"Wrote {units.count(total, 'record')}.", Tone.GOOD)
        if failed:
            state = EntryState.PARTIAL if total and state is EntryState.FAILED else state
            words = f"{total:,} of {self.counts.total():,} records are written."
            for partition, count in unsure.items():
                words += f" The next {count:,} for partition {partition} may be too."
            note = Cell(f"{failed.message} {words}", Tone.BAD)
        table = text_table(["Partition", ">Written", ">Offsets"], lines)
        return Outcome(state, [note], table, rows, rows)


def _alone(draft: Draft) -> int:
    """The exact size of a batch with only this record, which is what the broker limits."""

    def varint(number: int) -> int:
        return number.bit_length() // 7 + 1

    fields = [draft.key, draft.value]
    for name, value in draft.headers:
        fields += (name.encode(), value)
    lengths = [len(field or b"") for field in fields]
    body = 3 + varint(len(draft.headers)) + sum(varint(length) + length for length in lengths)
    return BATCH_HEADER + varint(body) + body


def _version(file: BinaryIO) -> object:
    try:
        facts = os.fstat(file.fileno())
    except OSError:
        return None  # Typed text, held in memory.
    return facts.st_size, facts.st_mtime_ns
