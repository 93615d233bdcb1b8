"""What stays on record from one run to the next, and what `check` and `report` make of it."""

import random

import pytest

from kafkatui.changes.account import Account
from kafkatui.model.outlook import Caveat, Status, Trend, Unread
from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.present.losses import history_words
from kafkatui.present.report import code, escaped, report
from kafkatui.present.verdict import headline
from kafkatui.session.findings import findings
from kafkatui.session.verdict import Verdict
from tests.rig.logs import NOW
from tests.rig.runs import ledger_of, look, memory_at, reading_of


def verdict_of(snapshot):
    return Verdict(snapshot, list(snapshot.groups), list(snapshot.readings()), [], snapshot.losses)


def overtaken_and_restarted():
    look(NOW, (0, 1000), 100, unread={100: Unread(100, NOW - 5 * MINUTE)})
    look(NOW + HOUR, (400, 2000), 100, oldest_ms=NOW - MINUTE)
    return look(NOW + 2 * HOUR, (400, 2000), 450, state="Stable")


def test_a_loss_outlives_the_restart_with_its_times_and_cause():
    (loss,) = overtaken_and_restarted().losses
    assert (loss.kind, loss.start, loss.end, loss.certainty) == ("lost", 100, 400, "exact")
    assert (loss.first_ms, loss.last_ms) == (NOW - 5 * MINUTE, NOW - MINUTE)
    assert (loss.after_ms, loss.at_ms, loss.ended_ms) == (NOW, NOW + HOUR, NOW + 2 * HOUR)
    assert loss.reason == "time"


@pytest.mark.parametrize(("later_ms", "status"), [(59 * MINUTE, "lost"), (61 * MINUTE, "safe")])
def test_check_reports_it_for_a_while_after_its_end(later_ms, status):
    now_ms = overtaken_and_restarted().losses[0].ended_ms + later_ms
    snapshot = look(now_ms, (400, 2000), 2000, state="Stable")
    found = findings(verdict_of(snapshot), now_ms - HOUR, None)
    assert found.status == status
    assert headline(found).startswith({"lost": "LOST: billing", "safe": "OK"}[status])


def test_a_growing_loss_is_one_entry_and_is_news_again():
    first = look(NOW, (400, 1000), 100)
    memory_at(NOW).dismiss(first.losses)
    assert look(NOW + MINUTE, (400, 1000), 100).losses[0].dismissed
    (loss,) = look(NOW + 2 * MINUTE, (700, 1000), 100).losses
    assert (loss.start, loss.end, loss.dismissed) == (100, 700, False)


def test_a_growing_loss_is_dated_up_to_its_last_deletion():
    look(NOW, (0, 1000), 100)
    for minutes, earliest in ((1, 400), (2, 700), (3, 700)):
        (loss,) = look(NOW + minutes * MINUTE, (earliest, 1000), 100).losses
    words = history_words([loss], lambda ms: f"minute {(ms - NOW) // MINUTE}")
    assert "Kafka deleted them between minute 0 and minute 2" in words
    assert loss.at_ms == NOW + MINUTE


def test_what_happened_between_two_looks_is_a_bound():
    look(NOW, (0, 1000), 100)
    after = look(NOW + 5 * HOUR, (400, 2000), 2000, state="Stable")
    assert ledger_of(after) == [("lost", 100, 400, "bound"), ("skipped", 400, 2000, "bound")]
    assert findings(verdict_of(after), NOW, None).status is Status.UNKNOWN


@pytest.mark.parametrize("seed", range(5))
def test_a_reader_that_keeps_up_raises_no_alarm_however_rare_the_looks(seed):
    chance, at_ms = random.Random(seed), NOW
    for _ in range(15):
        at_ms += chance.choice([2000, MINUTE, HOUR, 3 * DAY])
        latest = (at_ms - NOW) // 100 + 100
        committed = latest - chance.randrange(50)
        at = max(0, latest - 36_000), latest
        unread = {committed: Unread(committed, at_ms - 3000)}
        assert not look(at_ms, at, committed, state="Stable", unread=unread).losses


def test_a_topic_that_was_made_again_has_no_past():
    look(NOW, (0, 1000), 100)
    assert not look(NOW + HOUR, (400, 2000), 2000, ids={"orders": "another"}).losses


def test_a_loss_is_dropped_thirty_days_after_its_end():
    ended_ms = overtaken_and_restarted().losses[0].ended_ms
    assert look(ended_ms + 29 * DAY, (400, 2000), 2000, state="Stable").losses
    assert not look(ended_ms + 31 * DAY, (400, 2000), 2000, state="Stable").losses


def test_an_expiry_is_forecast_and_then_recorded():
    look(NOW, (0, 500), 100, state="Stable", limit_ms=7 * DAY)
    assert reading_of(look(NOW + MINUTE, (0, 500), 100, limit_ms=7 * DAY)).expires_ms == NOW + DAY
    near = reading_of(look(NOW + DAY - 5 * MINUTE, (0, 500), 100, limit_ms=7 * DAY))
    assert (near.outlook.status, near.outlook.caveat) == (Status.AT_RISK, Caveat.COMMIT_EXPIRES)
    gone = look(NOW + DAY + 20 * MINUTE, (0, 500), None, limit_ms=7 * DAY)
    assert ledger_of(gone) == [("expired", 100, 500, "exact")]


def test_a_group_that_was_deleted_young_has_not_expired():
    look(NOW, (0, 500), 100, state="Stable")
    assert not look(NOW + MINUTE, (0, 500), None).losses


def test_the_time_that_a_group_has_been_stuck_goes_on_across_runs():
    look(NOW, (0, 500), 100, state="Stable")
    snapshot = look(NOW + 5 * MINUTE, (0, 900), 100, state="Stable")
    reading = reading_of(snapshot)
    assert (reading.outlook.trend, reading.stuck_ms) == (Trend.STUCK, 5 * MINUTE)
    assert snapshot.topics["orders"].groups_in_trouble == {"billing"}
    limits = None, 4 * MINUTE, 6 * MINUTE
    statuses = [findings(verdict_of(snapshot), NOW, limit).status for limit in limits]
    assert statuses == ["safe", "at_risk", "safe"]


def test_the_report_leads_with_its_totals():
    snapshot = overtaken_and_restarted()
    account = Account("billing", NOW + 2 * HOUR, DAY, verdict_of(snapshot), snapshot.losses, [], [])
    totals, _, details = report(account).partition("## Lost")
    assert "**Lost:** 300 offsets" in totals
    assert "from 2027-01-15 07:55:00 UTC to 2027-01-15 07:59:00 UTC" in details


def test_outside_text_is_no_markdown():
    assert code("a`b``\n# c") == "``` a`b``\\n# c ```"
    assert escaped("[x](y) <b> @all") == r"\[x\](y) \<b\> \@all"
