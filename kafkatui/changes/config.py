"""Setting and removing topic overrides, for good or for a while."""

from collections.abc import Iterator
from dataclasses import dataclass

from kafkatui.changes import temporary, whatif
from kafkatui.changes.journal import Entry, EntryState, Journal
from kafkatui.changes.overrides import (
    Overrides,
    overrides_of,
    same,
    values_after,
    with_journalled,
    write_overrides,
)
from kafkatui.changes.plan import Outcome, Plan, Preview
from kafkatui.changes.temporary import Temporary
from kafkatui.cluster import configs, writes
from kafkatui.model import units
from kafkatui.model.config import Retention, values_of
from kafkatui.model.outlook import Trend
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import Selection
from kafkatui.model.whatif import retention_effect
from kafkatui.present import catalogue
from kafkatui.present.table import Cell, Tone
from kafkatui.present.traps import change_traps, traps
from kafkatui.records.export import OffsetRange
from kafkatui.watch.observer import Observer


@dataclass(frozen=True)
class ConfigRequest:
    topic: str
    values: Overrides
    temporary: Temporary | None = None
    notes: tuple[Cell, ...] = ()
    undoes: Entry | None = None


class ConfigPlan(Plan):
    def __init__(self, observer: Observer, request: ConfigRequest) -> None:
        self.observer, self.request = observer, request
        self.guard: temporary.Guard | None = None
        if not request.values:
            raise Failure(Code.USAGE, "Name a setting to change, such as retention.ms=7d.")
        self.topic = observer.inspect(Selection(request.topic))
        self.config = configs.topic_config(observer.brokers, request.topic)
        if request.undoes:
            self.config = with_journalled(self.config, request.undoes.changes)
        for key in request.values.keys() - self.config.keys():
            raise catalogue.unknown_key(key, self.config)
        if hidden := [key for key in request.values if self.config[key].sensitive]:
            message = f"{hidden[0]} is sensitive: its old value could not be journalled."
            raise Failure(Code.UNSUPPORTED, message)
        self.old = overrides_of(self.config, request.values)
        denied = self._validate()
        self._before, self._after = (
            values_of(self.config),
            values_after(self.config, request.values),
        )
        old, new = Retention.of(self._before), Retention.of(self._after)
        self.what_if = whatif.under(observer, self.topic, new)
        # Where retention stays the same, what it deletes anyway is not this change's doing.
        self._deletes = (old.ms, old.bytes) != (new.ms, new.bytes)
        if not self._deletes:
            spared = [
                retention_effect(view, Retention(), 0, None) for view in self.topic.partitions
            ]
            self.what_if = self.what_if._replace(effects=spared)
        harsher = new.keeps_less_than(old) and (self.what_if.at_stake or self.what_if.blind)
        compacts = new.compacts and not old.compacts
        self.preview = Preview(
            title=f"{'Restore' if request.undoes else 'Change'} the settings of {request.topic}",
            as_of_ms=observer.now(),
            notes=list(self._notes(new)),
            table=self.what_if.table() if self._deletes else None,
            rows=self.what_if.rows(),
            commands=[self._command()],
            blocker=denied or self._clash(),
            confirm_name=request.topic if harsher or compacts else None,
            picture=self.what_if.picture,
            at_stake=self._everything() if compacts else self.what_if.at_stake,
            # An undo that finds the old values already there still closes its journal entry.
            idle=same(request.values, self.old) and not request.undoes,
        )

    def again(self) -> "ConfigPlan":
        return ConfigPlan(self.observer, self.request)

    def objection(self, fresh: "ConfigPlan") -> str | None:
        if fresh.topic.topic.id != self.topic.topic.id:
            return "the topic was deleted and made again since the preview."
        if fresh.old != self.old or Retention.of(fresh._after) != Retention.of(self._after):
            return "someone changed these settings since the preview."
        return self.what_if.further_losers(fresh.what_if)

    def entry(self) -> Entry:
        request = self.request
        changes = [
            {
                "name": key,
                "old": self.old[key],
                "new": value,
                "inherited": self.config[key].inherited,
            }
            for key, value in request.values.items()
        ]
        return Entry(
            "config",
            request.topic,
            f"{request.topic}: {', '.join(self._arrow(key) for key in request.values)}",
            changes,
            {request.topic: self.topic.topic.id},
            temporary.terms(request.temporary, self.what_if) if request.temporary else None,
            request.undoes.id if request.undoes else None,
        )

    def write(self, entry: Entry, lock: int) -> Outcome:
        if entry.temporary:
            self.guard = temporary.Guard(self.observer.settings, entry, lock)
            return self.guard.started()
        write_overrides(self.observer.brokers, self.request.topic, self.request.values)
        return Outcome(
            EntryState.APPLIED, [Cell(f"Written and read back. {entry.summary}", Tone.GOOD)]
        )

    def _validate(self) -> Problem | None:
        """An account that may not write can still see what the change would do."""
        try:
            writes.alter_config(
                self.observer.brokers, self.request.topic, self.request.values, validate_only=True
            )
        except Failure as failure:
            if failure.problem.code is not Code.NOT_AUTHORIZED:
                raise
            return failure.problem
        return None

    def _clash(self) -> Problem | None:
        """A second temporary change would take the first one's value for the one to restore."""
        request = self.request
        if request.temporary is None:
            return None
        if request.temporary.until_deleted and not (self.what_if.at_stake or self.what_if.unknown):
            return Problem(
                Code.REFUSED, "Nothing would be deleted, so there is nothing to wait for."
            )
        for entry in Journal(self.observer.settings).pending(
            self.observer.snapshot.cluster_id or ""
        ):
            keys = {change.get("name") for change in entry.changes}
            ours = entry.topic_ids.get(request.topic) == self.topic.topic.id
            if ours and keys & request.values.keys():
                words = f"The temporary change {entry.id} of the same setting is not restored yet."
                return Problem(Code.REFUSED, f"{words} Wait for it, or undo it first.")
        return None

    def _everything(self) -> list[OffsetRange]:
        views = self.topic.partitions
        return [
            OffsetRange(view.partition, *view.range)
            for view in views
            if view.range and view.range.span
        ]

    def _arrow(self, key: str) -> str:
        old, new = (catalogue.human(key, values.get(key)) for values in (self._before, self._after))
        return f"{key} {old} → {new}"

    def _notes(self, retention: Retention) -> Iterator[Cell]:
        request = self.request
        for key, value in request.values.items():
            was = catalogue.origin(self.config[key])
            becomes = "no override" if value is None else f"override {value}"
            yield Cell(f"{self._arrow(key)}   (now: {was}; then: {becomes})", Tone.STRONG)
        yield from request.notes
        if same(request.values, self.old):
            yield Cell("The topic already has these settings.", Tone.DIM)
        if self._deletes:
            yield from self.what_if.notes(retention)
            yield from self._later_losers(retention)
        known = traps(self.topic, self._before)
        fresh = [trap for trap in traps(self.topic, self._after) if trap not in known]
        for trap in (*change_traps(self._before, self._after), *fresh):
            if not (request.temporary and trap.key == "segment.ms"):
                yield Cell(trap.text, Tone.WARN)
        if request.temporary:
            limit = units.duration(request.temporary.limit_ms(self.topic))
            until = "once the deletion is seen, or " * request.temporary.until_deleted
            yield Cell(
                f"Temporary: it is put back {until}after {limit}, or sooner if kafkatui ends. "
                "Any later check in that time deletes what has come of age by then."
            )

    def _later_losers(self, retention: Retention) -> Iterator[Cell]:
        """Records go on ageing, so a group that the next check spares may not stay spared."""
        temporary, old = self.request.temporary, Retention.of(self._before)
        if not retention.keeps_less_than(old) or (temporary and temporary.until_deleted):
            return
        span = temporary.limit_ms(self.topic) if temporary else self.observer.store.horizon_ms
        later = whatif.under(self.observer, self.topic, retention, span).losses.keys()
        lagging = {
            r.group for r in self.topic.readings() if r.outlook.trend is not Trend.KEEPING_UP
        }
        if names := sorted(later & lagging - self.what_if.losses.keys()):
            words = f"Within {units.duration(span)}, later checks can overtake {units.names(names)}"
            yield Cell(f"{words}, unless reading goes on.", Tone.WARN)

    def _command(self) -> str:
        values = self.request.values
        added = [
            f"{k}=[{v}]" if "," in v else f"{k}={v}" for k, v in values.items() if v is not None
        ]
        removed = [key for key, value in values.items() if value is None]
        words = ["--alter", "--entity-type", "topics", "--entity-name", self.request.topic]
        words += ["--add-config", ",".join(added)] * bool(added)
        words += ["--delete-config", ",".join(removed)] * bool(removed)
        return self.tool("kafka-configs.sh", *words)
