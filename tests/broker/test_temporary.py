"""Every way in which a temporary change ends, with real signals and a real terminal."""

import os
import signal
import termios

import pytest

from tests.rig.changing import HOUR, KEEPS_ALL, aged, earliest, settled_overrides
from tests.rig.temporary import entry, in_force, interrupt, kill_both, restored, state
from tests.rig.waiting import now_ms, until

KEPT = settled_overrides(KEEPS_ALL)


def test_it_ends_once_the_deletion_is_seen(kafka):
    topic = aged(kafka, [3, 2, 0], partitions=2)
    said = kafka.cli("set-config", topic, "retention.ms=1h", "--until-deleted", "--execute").out
    assert "after 2 min 1 s" in said and "The deletion was seen" in said
    assert (earliest(kafka, topic, 2), kafka.overrides(topic)) == ([2, 2], KEPT)
    assert state(topic) == "restored"
    line = ("set-config", topic, "retention.ms=9h", "--until-deleted", "--execute")
    assert "nothing to wait for" in kafka.cli(*line, code=1).err


def test_it_ends_at_its_time_out(kafka):
    # One segment, whose young record keeps the old one; without the files that cannot be seen.
    topic = aged(kafka, [3, 0], {"segment.ms": 9 * HOUR})
    line = ("retention.ms=1h", "--until-deleted", "--for", "1s", "--no-disk", "--execute")
    assert "timed out" in kafka.cli("set-config", topic, *line, "--no-probe", code=1).err
    assert (earliest(kafka, topic), kafka.overrides(topic)["retention.ms"]) == ([0], "-1")


def test_an_absent_override_is_removed_not_pinned(kafka):
    topic = kafka.topic({"segment.jitter.ms": 7})
    line = ("retention.ms=1h", "--delete-config", "segment.jitter.ms", "--for", "0.5s")
    kafka.cli("set-config", topic, *line, "--execute")
    assert kafka.overrides(topic) == {"segment.jitter.ms": "7"}


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL", "SIGHUP"])
def test_a_signal_to_the_command_restores(kafka, name):
    topic = kafka.topic(KEEPS_ALL)
    with in_force(kafka, topic, "retention.ms=1h", "--for", "1h") as (command, _):
        assert kafka.overrides(topic)["retention.ms"] == "3600000"
        os.killpg(command.pid, signal.Signals[name])
        restored(topic)
    assert kafka.overrides(topic) == KEPT


def test_sigterm_to_both_restores_as_at_a_shutdown(kafka):
    topic = kafka.topic(KEEPS_ALL)
    with in_force(kafka, topic, "retention.ms=1h", "--for", "1h") as (command, guardian):
        guardian.terminate()
        command.terminate()
        restored(topic)
    assert kafka.overrides(topic) == KEPT


def test_a_stalled_terminal_does_not_delay_the_restore(kafka):
    topic = kafka.topic(KEEPS_ALL)
    far, near = os.openpty()
    try:
        with in_force(kafka, topic, "retention.ms=1h", "--for", "5s", terminal=near) as (
            command,
            _,
        ):
            termios.tcflow(near, termios.TCOOFF)
            restored(topic)
            assert kafka.overrides(topic) == KEPT
            assert command.poll() is None
    finally:
        os.close(far)
        os.close(near)


def test_it_holds_back_from_someone_elses_value(kafka):
    topic = kafka.topic(KEEPS_ALL)
    with in_force(kafka, topic, "retention.ms=1h", "segment.ms=1h", "--for", "1h") as (command, _):
        second = ("set-config", topic, "retention.ms=2h", "--for", "1s", "--execute")
        assert "not restored yet" in kafka.cli(*second, code=1).err
        assert "still running" in kafka.cli("undo", code=1).err
        kafka.configure(topic, {"retention.ms": 5 * HOUR})
        assert "Someone else changed retention.ms" in interrupt(command)
        assert command.returncode == 1
    assert kafka.overrides(topic) == {**KEPT, "retention.ms": str(5 * HOUR)}
    assert "this overwrites that" in kafka.cli("topics").err


def test_it_holds_back_where_going_back_costs_a_group_records(kafka):
    topic = kafka.topic({"retention.ms": HOUR})
    with in_force(kafka, topic, "retention.ms=1d", "--for", "1h") as (command, _):
        kafka.produce(topic, [{"value": "unread", "timestamp": now_ms() - 2 * HOUR}])
        group = kafka.commit(topic, {0: 0})
        assert f"would cost {group} unread records" in interrupt(command)
    assert kafka.overrides(topic) == {"retention.ms": str(24 * HOUR)}
    assert f"{group} loses 1 unread offset" in kafka.cli("topics").err
    kafka.commit(topic, {0: 1}, group)
    kafka.cli("undo", "--execute")
    assert kafka.overrides(topic) == {"retention.ms": str(HOUR)}


def test_a_namesake_is_left_alone(kafka):
    topic = kafka.topic(KEEPS_ALL)
    with in_force(kafka, topic, "retention.ms=1h", "--for", "1h") as (command, _):
        kafka.delete_topic(topic)
        kafka.topic({"retention.ms": HOUR}, name=topic)
        assert "The topic was deleted" in interrupt(command)
    assert kafka.overrides(topic) == {"retention.ms": str(HOUR)}


def test_a_killed_guardian_is_reported_by_the_command(kafka):
    topic = kafka.topic(KEEPS_ALL)
    with in_force(kafka, topic, "retention.ms=1h", "--for", "1h") as (command, guardian):
        guardian.kill()
        assert "NOT restored" in command.communicate(timeout=60)[1] and command.returncode == 1
    assert kafka.cli("history", "--json").rows[0]["pending"]


def test_after_an_outage_the_guardian_restores_or_the_next_run_says_so(spare_kafka):
    kafka = spare_kafka
    guarded, orphaned = kafka.topic(KEEPS_ALL), kafka.topic()
    change = ("retention.ms=1h", "--for", "1h")
    with in_force(kafka, guarded, *change) as first, in_force(kafka, orphaned, *change) as second:
        kafka.node.stop()
        first[0].kill()
        kill_both(*second)
        until(lambda: entry(guarded)["note"], "a failed attempt")
        kafka.node.start()
        restored(guarded)
    assert kafka.overrides(guarded) == KEPT

    told = kafka.cli("topics", "--json", code=None)
    assert len(told.rows) == 2 and guarded not in told.err
    assert "NOT restored" in told.err and "retention.ms 1 h → 7 days" in told.err
    assert kafka.overrides(orphaned) == {"retention.ms": "3600000"}
    kafka.cli(*told.err.partition("To restore it: kafkatui")[2].split("\n")[0].split())
    assert kafka.overrides(orphaned) == {} and "restored" not in kafka.cli("topics").err
