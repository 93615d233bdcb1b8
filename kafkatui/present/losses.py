"""The losses on record: a table, sentences, and JSON."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from kafkatui.model import units
from kafkatui.model.losses import Loss, LossKind
from kafkatui.present.fates import CAUSES
from kafkatui.present.outlooks import way_back
from kafkatui.present.table import UNKNOWN, Cell, Column, Json, Table, Tone

Dating = Callable[[int], str]


class LossTotal(NamedTuple):
    """Losses of one group that are alike."""

    group: str
    kind: LossKind
    is_sure: bool
    losses: Sequence[Loss]

    @property
    def offsets(self) -> int:
        return sum(loss.offsets for loss in self.losses)

    @property
    def tone(self) -> Tone:
        return Tone.BAD if self.is_sure else Tone.WARN

    @property
    def deed(self) -> str:
        """It follows the group's name."""
        amount = units.count(self.offsets, "offset")
        if not self.is_sure:
            amount = f"up to {amount}"
        if self.kind is LossKind.EXPIRED:
            return f"lost its commit, with {amount} unread"
        return f"{self.kind} {amount}" if self.is_sure else f"may have {self.kind} {amount}"


def totals(losses: Iterable[Loss]) -> list[LossTotal]:
    """The sure ones first, and then the largest."""
    alike: dict[tuple[str, LossKind, bool], list[Loss]] = {}
    for loss in losses:
        alike.setdefault((loss.group, loss.kind, loss.is_sure), []).append(loss)
    found = [LossTotal(*key, own) for key, own in alike.items()]
    order = list(LossKind)
    return sorted(found, key=lambda t: (not t.is_sure, order.index(t.kind), -t.offsets, t.group))


def written(losses: Sequence[Loss], date: Dating) -> str | None:
    """When the records were written, as far as that is known of them all."""
    firsts = [loss.first_ms for loss in losses if loss.first_ms is not None]
    lasts = [loss.last_ms for loss in losses if loss.last_ms is not None]
    first = date(min(firsts)) if len(firsts) == len(losses) else None
    last = date(max(lasts)) if len(lasts) == len(losses) else None
    if first and last:
        return f"at {first}" if first == last else f"from {first} to {last}"
    if first:
        return f"from {first} on"
    return f"by {last}" if last else None


def happened(losses: Sequence[Loss], date: Dating) -> str:
    afters = [loss.after_ms for loss in losses if loss.after_ms is not None]
    by = date(max(loss.grown_ms or loss.at_ms for loss in losses))
    if len(afters) < len(losses):
        return f"before {by}"
    return f"at {by}" if date(min(afters)) == by else f"between {date(min(afters))} and {by}"


def history_words(losses: Sequence[Loss], date: Dating) -> str:
    """Of losses that are alike: when the records were written, and when and why they went."""
    first, sentences = losses[0], []
    if when := written(losses, date):
        sentences.append(f"They were written {when}.")
    moment = happened(losses, date)
    if first.kind is LossKind.LOST:
        causes = sorted({CAUSES[loss.reason] for loss in losses if loss.reason})
        by = f", by {units.names(causes)}" if all(loss.reason for loss in losses) else ""
        sentences.append(f"Kafka deleted them {moment}{by}.")
        if not first.is_sure:
            sentences.append("No look shows whether the group had read them.")
    elif first.kind is LossKind.SKIPPED:
        sentences.append(f"The commit moved past them {moment}, in one step or by reading.")
    else:
        verb = "expired" if first.is_sure else "expired or was deleted"
        sentences.append(f"The commit {verb} {moment}.")
    return " ".join(sentences)


def loss_note(loss: Loss, now_ms: int) -> Cell:
    (total,) = totals([loss])
    where = f"on {loss.tp} ({units.offsets(loss.start, loss.end)})"
    history = history_words([loss], lambda ms: units.recent(ms, now_ms))
    words = f"{loss.group} {total.deed} {where}. {history}"
    if loss.kind is not LossKind.LOST and loss.reset_ms is None:
        words += f" {way_back(loss.group, *loss.tp, loss.start)}"
    return Cell(words, total.tone)


def total_note(total: LossTotal, now_ms: int) -> Cell:
    topics = units.names(sorted({loss.tp.topic for loss in total.losses}), 2)
    seen = units.recent(max(loss.at_ms for loss in total.losses), now_ms)
    return Cell(f"{total.group} {total.deed} on {topics} (seen {seen}).", total.tone)


def loss_alert(unnoticed: Mapping[str, Sequence[Loss]]) -> list[Cell]:
    """One line, however many groups have losses that need attention."""
    if not unnoticed:
        return []
    worst = totals(loss for own in unnoticed.values() for loss in own)[0]
    more = f" {units.count(len(unnoticed) - 1, 'more group')} too." if len(unnoticed) > 1 else ""
    return [Cell(f"Earlier, {worst.group} {worst.deed}.{more} Press L.", worst.tone)]


def past_loss_cell(losses: Sequence[Loss]) -> Cell:
    """For a group whose position no longer shows them."""
    worst = totals(losses)[0]
    if worst.kind is LossKind.EXPIRED:
        return Cell("✗ commit expired" if worst.is_sure else "? commit was gone", worst.tone)
    if worst.is_sure:
        return Cell(f"✗ had {worst.kind} {worst.offsets:,}", worst.tone)
    return Cell(f"? maybe {worst.kind} ≤{worst.offsets:,}", worst.tone)


def _state(loss: Loss) -> Cell:
    if loss.ended_ms is None:
        return Cell("goes on", Tone.BAD)
    if loss.reset_ms is not None:
        return Cell("reset", Tone.DIM)
    return Cell("dismissed", Tone.DIM) if loss.dismissed else Cell("new", Tone.WARN)


def loss_table(losses: Sequence[Loss], now_ms: int) -> Table[Loss]:
    def date(ms: int) -> str:
        return units.recent(ms, now_ms)

    def what(loss: Loss) -> Cell:
        amount = f"{'' if loss.is_sure else '≤'}{loss.offsets:,}"
        tone = Tone.BAD if loss.is_sure else Tone.WARN
        return Cell(f"{loss.kind} {amount}", Tone.DIM if loss.dismissed else tone)

    def cause(loss: Loss) -> Cell | str:
        return CAUSES[loss.reason] if loss.reason else Cell("–", Tone.DIM)

    columns: list[Column[Loss]] = [
        Column("Group", lambda loss: loss.group, elastic=True),
        Column("Partition", lambda loss: str(loss.tp), lambda loss: loss.tp, elastic=True),
        Column("Loss", what, lambda loss: loss.offsets),
        Column("Offsets", lambda x: units.offsets(x.start, x.end), lambda x: x.start, rank=3),
        Column("Written", lambda x: written([x], date) or UNKNOWN, lambda x: x.first_ms, rank=4),
        Column("Seen", lambda loss: date(loss.at_ms), lambda loss: loss.at_ms, rank=1),
        Column("Cause", cause, rank=5),
        Column("State", _state, rank=2),
    ]
    empty = Cell("No loss is on record. Only what kafkatui has seen is recorded.", Tone.DIM)
    return Table(columns, losses, lambda loss: loss[:5], empty)


def loss_row(loss: Loss) -> Json:
    return {
        "group": loss.group,
        **loss.tp._asdict(),
        "kind": loss.kind,
        "start_offset": loss.start,
        "end_offset": loss.end,
        "offsets": loss.offsets,
        "first_timestamp_ms": loss.first_ms,
        "last_timestamp_ms": loss.last_ms,
        "after_ms": loss.after_ms,
        "at_ms": loss.at_ms,
        "grown_ms": loss.grown_ms,
        "ended_ms": loss.ended_ms,
        "reset_ms": loss.reset_ms,
        "reason": loss.reason,
        "certainty": loss.certainty,
        "dismissed": loss.dismissed,
    }
