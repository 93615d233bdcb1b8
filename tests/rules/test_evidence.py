"""Good news needs something seen: a commit, a subscription, a recent answer."""

from dataclasses import replace

import pytest

from kafkatui.changes.plans.trim import SlowestGroup, TrimRequest, trim_step
from kafkatui.model import facts
from kafkatui.model.groups import Coverage, Group, Member
from kafkatui.model.health import Freshness
from kafkatui.model.outlook import Status
from kafkatui.model.points import Latest
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.topology import Range, Selection
from kafkatui.model.units import DAY, HOUR
from kafkatui.present import groups as group_lines
from kafkatui.present import panes
from kafkatui.present.changes.whatif import effect_rows, trim_notes
from kafkatui.present.table import UNKNOWN, Tone
from tests.rig.facts import broker_settings, folded, listing, offsets, seen, settings, topic, topics
from tests.rig.logs import NOW, TP

SILENT = Problem(Code.TIMEOUT, "localhost:9092 did not answer within 4 s.")
OPENING = (
    topics(NOW, topic()),
    broker_settings(NOW),
    settings(NOW, {"retention.ms": str(DAY)}),
    listing(NOW, "audit"),
    facts.ReadersSeen(seen(), {"audit": frozenset(["orders"])}, last_of_listing=True),
)


def read(at, committed, bound=0, at_ms=NOW):
    return offsets(at_ms, at, {"audit": committed}, bound=bound, limit_ms=DAY)


def line_of(snapshot):
    (line,) = group_lines.summed(snapshot, snapshot.readings())
    return line


def cell(title, line):
    (column,) = (each for each in group_lines.lag_columns() if each.title == title)
    return column.show(line)


def with_group(snapshot, group):
    return folded(facts.GroupsDescribed(seen(), {group.name: group}), start=snapshot)


@pytest.mark.parametrize(
    ("group", "blind"),
    [
        (Group("new", "classic", "Stable", "consumer"), True),
        (Group("new", "streams", "Stable", "streams"), True),
        (Group("new", "share", "Stable", "share"), True),
        (Group("new", "share", "Empty", "share", ()), False),
        (Group("new", "classic", "Stable", "consumer", (Member("m", "", "", frozenset()),)), True),
        (Group("new", "classic", "Stable", "connect"), False),
        (Group("new", "classic", "Empty", "consumer", ()), False),
    ],
)
def test_a_running_group_whose_topics_are_not_known_is_a_blind_spot(group, blind):
    snapshot = with_group(folded(*OPENING, read((0, 100), 100)), group)
    what_if = trim_step(TrimRequest(Selection("orders"), Latest()), snapshot, {}).what_if
    notes = list(trim_notes(what_if))
    assert any(note.tone is Tone.GOOD for note in notes) is not blind
    assert effect_rows(what_if)[0]["groups_partial"] is blind
    if blind:
        assert "not known: new" in notes[-1].text
        with pytest.raises(Failure, match="What new has read is not known"):
            trim_step(TrimRequest(Selection("orders"), SlowestGroup()), snapshot, {})


def test_without_a_commit_what_retention_takes_is_not_shown_as_nothing_lost():
    before = folded(*OPENING, read((0, 500), None, bound=500))
    assert line_of(before).outlook.status is Status.AT_RISK
    assert cell("Lost", line_of(before)).text == "0"
    after = folded(read((300, 500), None, at_ms=NOW + 2000), start=before)
    assert cell("Lost", line_of(after)) == UNKNOWN
    assert after.events[-1].lost == {"audit": 300}


def test_a_running_group_without_a_commit_is_unknown_and_not_at_risk():
    member = Member("m", "", "", frozenset([TP]), frozenset(["orders"]))
    running = with_group(
        folded(*OPENING), Group("audit", "classic", "Stable", "consumer", (member,))
    )
    looks = [read((0, 500), None, bound=500, at_ms=NOW + ms) for ms in (0, 10_000, 20_000)]
    note = group_lines.outlook_note(line_of(folded(*looks, start=running)), Freshness(NOW), HOUR)
    assert "whether it has read them is not known" in note.text


def test_a_commit_beyond_the_end_cancels_no_lag():
    assert cell("Lag", line_of(folded(*OPENING, read((0, 30), 100)))).text == "30"


def test_good_news_needs_a_recent_answer():
    line = line_of(folded(*OPENING, read((0, 100), 50)))
    assert group_lines.outlook_note(line, Freshness(NOW, 6000), HOUR).tone is Tone.GOOD
    old = group_lines.outlook_note(line, Freshness(NOW + 20_000, 6000), HOUR)
    failed = group_lines.outlook_note(replace(line, problem=SILENT), Freshness(NOW, 6000), HOUR)
    assert old.text == "No verdict: audit was last read 20 s ago."
    assert failed.text == f"No verdict: {SILENT.message}"


def test_groups_that_could_not_be_listed_are_not_counted_as_none():
    partial = listing(NOW, coverage=Coverage.PARTIAL, problem=SILENT)
    snapshot = folded(*OPENING[:3], partial, offsets(NOW, (0, 5)))
    row = panes.topic_row(snapshot, snapshot.topics["orders"])
    assert (row["groups"], row["groups_partial"]) == (None, True)


def test_a_slow_size_arrives_after_newer_offsets_and_does_not_put_them_back():
    hurried = offsets(NOW + 2000, (0, 9))
    hurried = replace(
        hurried, partitions={TP: hurried.partitions[TP]._replace(awaits_figures=True)}
    )
    slow = replace(offsets(NOW, (0, 5)), partitions={TP: facts.PartitionSeen(Range(0, 5), {}, 77)})
    view = folded(*OPENING, hurried, slow).partition(TP)
    assert (view.latest, view.size) == (9, 77)
