"""Looks at one partition, in the orders in which threads can deliver them."""

from dataclasses import replace

from kafkatui.model.problem import Code, Problem
from kafkatui.model.schedule import Timing
from kafkatui.model.snapshot import Snapshot
from kafkatui.model.units import DAY, HOUR
from kafkatui.present.events import event_row
from kafkatui.state.fold import fold
from tests.rig import facts
from tests.rig.logs import NOW, SCHEDULE, TP, renamed, segments


class Scene:
    """Each look is a little later than the last, and returns the events that it caused."""

    def __init__(self, live, config, schedule=SCHEDULE, committed=None):
        self.now, self.commits = NOW, {} if committed is None else {"audit": committed}
        start = Snapshot(timings=dict.fromkeys((1, 2), Timing(schedule)))
        known = facts.topics(NOW, facts.topic()), facts.settings(NOW, config)
        self.snapshot = facts.folded(*known, start=start)
        self.offsets(0, 100 * len(live))
        self.opening = self.files(live)

    @property
    def view(self):
        return self.snapshot.partition(TP)

    def offsets(self, earliest, latest, problem=None):
        return self._add(facts.offsets(self.now, problem or (earliest, latest), self.commits))

    def files(self, live, deleted=(), broker=1):
        earliest = self.view.earliest
        return self._add(facts.logs(self.now, live, deleted, earliest=earliest, broker=broker))

    def _add(self, fact):
        self.snapshot, events = fold(self.snapshot, fact)
        self.now += 10
        return [event_row(event) for event in events]


def brief(rows, *kinds):
    return [
        (row["type"], row["start_offset"], row["end_offset"], row["reason"])
        for row in rows
        if row["type"] in kinds
    ]


AN_HOUR = {"retention.ms": str(HOUR)}
OLD = segments(DAY, 0, 0)


def test_offsets_that_outrun_the_listing_make_no_trim_of_a_deletion():
    scene = Scene(OLD, AN_HOUR, committed=30)
    (overtaken,) = scene.offsets(100, 300)
    assert (overtaken["type"], overtaken["lost"]) == ("overtaken", {"audit": 70})
    assert scene.view.fates[0].reason == "time"
    # The log start moves a moment before the files are renamed.
    assert brief(scene.files(OLD), "trimmed") == []
    rows = scene.files(OLD[1:], [renamed(OLD[0])])
    assert rows[0]["message"] == "orders-0: retention.ms deleted 0–99 (1000 B); audit lost 70"


def test_a_countdown_does_not_jump_to_the_next_check_for_a_segment_that_has_gone():
    scene = Scene(OLD, AN_HOUR, replace(SCHEDULE, phase_ms=NOW + 1000))
    scene.now += 2000
    scene.offsets(100, 300)
    assert scene.view.fates[0].by_ms < NOW + 2000


def test_a_deletion_that_no_limit_explains_has_no_cause():
    live = segments(0, 0, 0)
    scene = Scene(live, AN_HOUR)
    scene.offsets(100, 300)
    rows = scene.files(live[1:], [renamed(live[0])])
    assert brief(rows, "deleted", "trimmed") == [("deleted", 0, 100, None)]


def test_a_trim_is_told_once_and_so_is_each_loss():
    live = segments(0, 0, 0)
    scene = Scene(live, AN_HOUR, committed=0)
    scene.offsets(150, 300)
    rows = scene.files(live) + scene.files(live) + scene.files(live[1:], [renamed(live[0])])
    assert brief(rows, "trimmed", "deleted") == [
        ("trimmed", 0, 150, None),
        ("deleted", 0, 100, "log_start"),
    ]
    assert [row["lost"] for row in rows if row["lost"]] == [{"audit": 150}]


def test_all_that_the_next_check_may_take_is_announced_once():
    live = segments(HOUR - 1000, HOUR - 2000, HOUR - 200_000, 0, 0)
    scene = Scene(live, AN_HOUR)
    assert brief(scene.opening, "announced") == [("announced", 0, 300, "time")]
    assert scene.files(live) == []


def test_an_active_segment_that_was_put_off_becomes_eligible_again():
    scene = Scene(segments(DAY), AN_HOUR)
    assert brief(scene.opening, "eligible") == [("eligible", 0, 100, "time")]
    assert brief(scene.files(segments(0)), "eligible") == []
    scene.now += 2 * HOUR
    assert brief(scene.files(segments(0)), "eligible") == [("eligible", 0, 100, "time")]


def test_an_event_counts_down_by_the_viewers_clock():
    live = segments(HOUR - 60_000 - DAY, -DAY)
    (row,) = Scene(live, AN_HOUR, replace(SCHEDULE, skew_ms=DAY)).opening
    assert row["deletes_from_ms"] == NOW + 60_001 and "in ~1:00–6:01" in row["message"]


def test_local_copies_are_nobodys_loss():
    tiered = {"remote.storage.enable": "true", "local.retention.ms": str(HOUR)}
    for config, broker in ((tiered, 1), (AN_HOUR, 2)):
        scene = Scene(OLD, config, committed=0)
        scene.files(OLD, broker=broker)
        row = scene.files(OLD[1:], [renamed(OLD[0])], broker)[0]
        assert (row["type"], row["local_only"], row["lost"]) == ("deleted", True, {})


def test_only_a_compacted_topic_is_said_to_be_compacted():
    live = segments(0, 0, 0)
    merged = (live[0]._replace(next_offset=200), live[2])
    assert brief(Scene(live, {}).files(merged), "compacted") == []
    rows = Scene(live, {"cleanup.policy": "compact"}).files(merged)
    assert brief(rows, "compacted", "deleted") == [("compacted", 100, 200, None)]


def test_a_deletion_is_overdue_once_and_not_while_the_broker_is_down():
    for problem, expected in ((None, 1), (Problem(Code.UNREACHABLE, "It is down."), 0)):
        scene, rows = Scene(OLD, AN_HOUR), []
        for _ in range(20):
            scene.now += 60_000
            scene.offsets(0, 300, problem)
            rows += scene.files(OLD)
        assert len(brief(rows, "overdue")) == expected
