"""`apply` and the journal, on a cluster that answers as the test says."""

from dataclasses import replace

import pytest

from kafkatui.changes import undo
from kafkatui.changes.apply import apply_with
from kafkatui.changes.entry import with_problem
from kafkatui.changes.journal import Journal
from kafkatui.changes.outcome import NotNeeded, Refused, Written, state_of_changes
from kafkatui.changes.plans.groups import ResetRequest, Standing, reset_step
from kafkatui.changes.plans.plan import READ_ONLY, Breach, Objection, Plan
from kafkatui.model.groups import Commit, Group
from kafkatui.model.points import Earliest
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.reset import Target
from kafkatui.model.topology import Range
from kafkatui.present.changes import plans
from kafkatui.present.changes.journal import history_row
from kafkatui.present.table import text_table
from kafkatui.settings.settings import Settings
from tests.rig.logs import NOW, PARTITION, TP

DENIED = Problem(Code.NOT_AUTHORIZED, "Not authorised.")
UNANSWERED = Problem(Code.UNCONFIRMED, "No answer.")


def reset(group, committed=5, state="Empty", earliest=0, topic_id="id", **only):
    standing = Standing(Group(group, "classic", state, "consumer"), {TP: Commit(committed, "m")})
    request = ResetRequest(group, Target(Earliest(), **only))
    return reset_step(request, standing, {"orders": topic_id}, {PARTITION: Range(earliest, 9)}, {})


class Cluster:
    def __init__(self, tmp_path, read_only=False):
        self.settings = Settings((("host", 1),), journal=tmp_path / "j", read_only=read_only)
        self.fresh, self.answers, self.calls, self.journal_at_write = {}, {}, [], []

    def now(self):
        return NOW

    def cluster_id(self):
        return "cluster"

    def plan_again(self, step):
        self.calls.append(f"check {step.subject}")
        fresh = self.fresh.get(step.subject, step)
        if isinstance(fresh, Exception):
            raise fresh
        return fresh

    def write(self, step, fresh):
        self.calls.append(f"write {step.subject}")
        (entry,) = self.entries[:1]
        self.journal_at_write.append((entry, Journal(self.settings).owned(entry.id)))
        answer = self.answers.get(step.subject)
        if isinstance(answer, BaseException):
            raise answer
        changes = [with_problem(change, answer) for change in step.changes()]
        return Written(step, state_of_changes(changes), changes)

    @property
    def entries(self):
        return Journal(self.settings).history("cluster").entries

    def apply(self, *steps, undoes=None):
        return apply_with(self, Plan(steps, NOW, undoes=undoes), plans.summary)

    def restorable(self):
        (entry,) = self.entries
        return [request.group for request in undo.commits_to_restore(entry, [])]


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path)


def test_a_plan_is_a_value():
    assert Plan((reset("a"),), NOW) == Plan((reset("a"),), NOW) != Plan((reset("a", 6),), NOW)


def test_many_groups_have_one_entry_that_lists_each_before_it_is_written(cluster):
    outcome = cluster.apply(reset("a"), reset("b", 7))
    assert outcome.ok and cluster.calls == ["check a", "write a", "check b", "write b"]
    stored = [(entry.state, entry.subjects, owned) for entry, owned in cluster.journal_at_write]
    assert stored == [("intended", ("a",), True), ("intended", ("a", "b"), True)]
    (entry,) = cluster.entries
    assert entry == outcome.entry and not Journal(cluster.settings).owned(entry.id)
    assert (entry.state, entry.summary) == ("applied", "Reset a and b to earliest")
    requests = undo.commits_to_restore(entry, [])
    assert {each.group: each.target.commits for each in requests} == {
        "a": {TP: Commit(5, "m")},
        "b": {TP: Commit(7, "m")},
    }
    assert [change["group"] for change in history_row(entry)["changes"]] == ["a", "b"]


@pytest.mark.parametrize(
    ("fresh", "breach"),
    [
        (reset("b", committed=6), Breach.COMMIT_CHANGED),
        (reset("b", earliest=1), Breach.TARGET_LEFT_LOG),
        (reset("b", topic_id="again"), Breach.OTHER_TOPICS),
        (reset("b", state="Stable"), Breach.BLOCKED),
    ],
)
def test_a_step_whose_precondition_failed_is_neither_written_nor_undone(cluster, fresh, breach):
    cluster.fresh["b"] = fresh
    outcome = cluster.apply(reset("a"), reset("b"), reset("c"))
    refused = outcome.results[1]
    assert not outcome.ok and "write b" not in cluster.calls
    assert (refused.reason.breach, refused.fresh) == (breach, fresh)
    assert plans.refusal(refused).code is Code.CHANGED
    assert cluster.restorable() == ["a", "c"] and "b" not in outcome.entry.subjects


def test_nothing_is_journalled_where_nothing_is_sent(cluster):
    cluster.fresh["c"] = Failure(Code.TIMEOUT, "No answer.")
    steps = reset("a", state="Stable"), reset("b", only_out_of_range=True), reset("c")
    outcome = cluster.apply(*steps)
    assert [type(each) for each in outcome.results] == [Refused, NotNeeded, Refused]
    assert outcome.results[2].reason == Problem(Code.TIMEOUT, "Nothing was written. No answer.")
    assert (outcome.entry, cluster.entries, cluster.calls) == (None, [], ["check c"])


@pytest.mark.parametrize(
    ("answers", "state", "restorable"),
    [
        ((DENIED, DENIED), "failed", []),
        ((None, DENIED), "partial", ["a"]),
        ((Failure.of(DENIED), None), "partial", ["b"]),
        ((DENIED, UNANSWERED), "unknown", ["b"]),
        ((None, KeyError("a bug")), "unknown", ["a", "b"]),
    ],
)
def test_the_entry_tells_each_result_and_undo_takes_what_may_have_landed(
    cluster, answers, state, restorable
):
    cluster.answers = dict(zip("ab", answers, strict=True))
    outcome = cluster.apply(reset("a"), reset("b"))
    assert not outcome.ok and outcome.entry.state == state and outcome.entry.note
    assert cluster.restorable() == restorable
    notes = [note.text for note in plans.outcome_result(outcome).notes]
    assert ("outcome is unknown" in notes[-1]) is (state == "unknown")


def test_undo_of_an_interrupted_change_leaves_groups_that_were_refused_or_not_reached(cluster):
    cluster.fresh["b"] = reset("b", committed=6)
    cluster.answers["c"] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        cluster.apply(reset("a"), reset("b"), reset("c"), reset("d"))
    assert cluster.entries[0].state == "intended" and cluster.restorable() == ["a", "c"]


def test_a_second_undo_takes_only_the_groups_that_the_first_missed(cluster):
    first = cluster.apply(reset("a"), reset("b"), reset("c")).entry
    cluster.answers["b"] = UNANSWERED
    cluster.apply(reset("a"), reset("b"), reset("c", state="Stable"), undoes=first.id)
    rest = undo.still_to_undo(first, cluster.entries)
    assert [request.group for request in undo.commits_to_restore(rest, [])] == ["b", "c"]


def test_read_only_sends_nothing(tmp_path):
    cluster = Cluster(tmp_path, read_only=True)
    assert cluster.apply(reset("a")).results == [Refused(reset("a"), READ_ONLY)]
    assert cluster.calls == [] and not cluster.settings.journal.exists()


def test_without_a_journal_nothing_is_written(cluster):
    cluster.settings.journal.write_text("a file, not a directory")
    outcome = cluster.apply(reset("a"), reset("b"))
    assert [each.reason.code for each in outcome.results] == [Code.JOURNAL] * 2
    assert cluster.calls == []


def test_a_result_that_cannot_be_recorded_is_still_reported(cluster):
    def write(step, fresh):
        cluster.settings.journal.rename(cluster.settings.journal.with_name("moved"))
        cluster.settings.journal.write_text("")
        return Written.whole(step)

    cluster.write = write
    outcome = cluster.apply(reset("a"))
    assert outcome.ok and "could not be recorded" in plans.closing_notes(outcome)[0].text


@pytest.mark.parametrize(("second", "state"), [("Empty", "restored"), ("Stable", "applied")])
def test_an_entry_is_restored_only_when_all_of_its_undo_was_written(cluster, second, state):
    first = cluster.apply(reset("a"), reset("b")).entry
    cluster.apply(reset("a"), reset("b", state=second), undoes=first.id)
    assert Journal(cluster.settings).entry(first.id).state == state


def test_one_preview_covers_every_step(cluster):
    plan = Plan((reset("a"), reset("b", state="Stable")), NOW)
    preview = plans.plan_preview(plan, cluster.settings, details=True)
    assert [row["group"] for row in preview.rows] == ["a", "b"] and len(preview.commands) == 2
    cells = [[c.cell(item).text for c in preview.table.columns[:4]] for item in preview.table.items]
    assert cells == [["a", "orders-0", "5", "0"], ["b", "orders-0", "5", "0"]]
    assert plan.applicable and [each.code for each in plan.blockers] == [Code.GROUP_ACTIVE]
    assert not replace(plan, read_only=True).applicable


@pytest.mark.parametrize("breach", [each for each in Breach if each is not Breach.BLOCKED])
def test_every_breach_has_words(breach):
    assert plans.objection_words(Objection(breach, ["audit"], TP, 1)).endswith(".")


def test_an_undo_with_nothing_to_write_still_closes_its_entry(cluster):
    cluster.answers["a"] = UNANSWERED
    entry = cluster.apply(reset("a")).entry
    assert entry.unanswered_ms == NOW and entry.may_yet_land(NOW)
    assert cluster.apply(reset("a", only_out_of_range=True), undoes=entry.id).entry is None
    (closed,) = cluster.entries
    assert closed.state == "restored" and not closed.may_yet_land(NOW)


def test_tables_with_different_columns_are_joined_by_their_titles():
    plain = text_table(["Frees", "Loses"], [["1", "a"]])
    tiered = text_table(["Frees", "Remote", "Loses"], [["2", "9", "b"]])
    table = plans._joined([reset("x"), reset("y")], [plain, tiered])
    cells = [{c.title: c.cell(item).text for c in table.columns[2:]} for item in table.items]
    assert cells == [{"Loses": "a", "Remote": "–"}, {"Loses": "b", "Remote": "9"}]
