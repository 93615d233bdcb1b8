"""Runs that each look once at `orders`, and share nothing but the memory's file."""

from dataclasses import replace

from kafkatui.model import facts as model_facts
from kafkatui.model.schedule import CHECK_KEY, COMMITS_KEPT_KEY
from kafkatui.model.units import HOUR
from kafkatui.session.memory.memory import Memory
from tests.rig import facts
from tests.rig.logs import TP


def memory_at(at_ms):
    return Memory(lambda: "cluster", lambda: at_ms, on_disk=True)


def look(at_ms, at, committed, *, state="Empty", limit_ms=HOUR, ids=facts.IDS, **found):
    """`committed` is that of `billing`, or None once the group is gone."""
    memory = memory_at(at_ms)
    commits = {} if committed is None else {"billing": committed}
    offsets = facts.offsets(at_ms, at, commits, bound=0, limit_ms=limit_ms, ids=ids)
    seen = offsets.partitions[TP]._replace(marks=memory.marks(ids).get(TP, {}), **found)
    settings = facts.settings(at_ms, {"retention.ms": str(limit_ms)})
    a_day = {CHECK_KEY: "300000", COMMITS_KEPT_KEY: "1440"}
    snapshot = facts.folded(
        facts.topics(at_ms, facts.topic(id=ids["orders"])),
        replace(settings, topic_ids=ids),
        model_facts.BrokerSettingsSeen(facts.seen(at_ms), {1: a_day}),
        facts.listing(at_ms, *commits, state=state),
        model_facts.ReadersSeen(facts.seen(at_ms), dict.fromkeys(commits, frozenset(ids)), True),
        replace(offsets, partitions={TP: seen}),
    )
    memory.record(snapshot)
    ledger = model_facts.LedgerSeen(facts.seen(at_ms), memory.losses(), memory.problem)
    memory.close()
    return facts.folded(ledger, start=snapshot)


def ledger_of(snapshot):
    return sorted((x.kind, x.start, x.end, x.certainty) for x in snapshot.losses)


def reading_of(snapshot):
    return snapshot.partition(TP).readings["billing"]
