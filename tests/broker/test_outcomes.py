"""A write reaches its own target only, and the account of it is true whatever goes wrong."""

import os
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from kafkatui.changes import commits
from kafkatui.changes.apply import apply
from kafkatui.changes.config import plan_config
from kafkatui.changes.groups import plan_reset
from kafkatui.changes.plans.config import ConfigRequest
from kafkatui.changes.plans.groups import ResetRequest
from kafkatui.changes.plans.trim import SlowestGroup, TrimRequest
from kafkatui.changes.steps import plan_of
from kafkatui.changes.topics import plan_delete_topic
from kafkatui.changes.trim import plan_trim
from kafkatui.changes.undo import find_entry, plan_undo
from kafkatui.cluster import messages
from kafkatui.demo.broker import free_port
from kafkatui.model.points import AtOffset
from kafkatui.model.reset import Target
from kafkatui.model.topology import Selection
from kafkatui.present.changes import plans
from tests.rig import nodes
from tests.rig.changing import (
    AT_ONCE,
    HOUR,
    KEEPS_ALL,
    aged,
    guardians,
    journal,
    overrides_become,
    planned_by,
    settled_overrides,
)
from tests.rig.kafka import KAFKATUI, Kafka, is_before, kafkatui, unique
from tests.rig.proxy import Fault
from tests.rig.temporary import in_force, interrupt, kill_both
from tests.rig.trio import three_brokers
from tests.rig.waiting import now_ms, until

KEPT = settled_overrides(KEEPS_ALL)


def through(proxy, *arguments, **options):
    """The time-out is also that of the requests before the fault, which a busy machine delays."""
    return kafkatui("-b", proxy.address, "-X", "request.timeout.ms=3500", *arguments, **options)


def states():
    return [entry["state"] for entry in journal()]


def test_a_broker_that_advertises_another_clusters_address(kafka):
    """As with two Compose stacks whose brokers both advertise localhost:9092."""
    with nodes.unstarted() as (node,):
        port = free_port()
        node.properties["listeners"] += f",OUTSIDE://127.0.0.1:{port}"
        node.properties["advertised.listeners"] += f",OUTSIDE://{kafka.address}"
        node.properties["listener.security.protocol.map"] = (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,OUTSIDE:PLAINTEXT"
        )
        nodes.start([node])
        second, topic = Kafka(node), unique("orders")
        for cluster in (kafka, second):
            cluster.produce(cluster.topic(name=topic), ["a", "b"])
        for command in (
            ("trim", topic, "--to-latest", "--execute"),
            ("set-config", topic, "retention.ms=1", "--execute"),
            ("delete-topic", topic, "--execute"),
            ("partitions", topic),
            ("records", topic),
        ):
            said = kafkatui("-b", f"127.0.0.1:{port}", *command, code=1).err
            assert node.cluster_id in said and kafka.node.cluster_id in said, said
        assert kafka.range(topic) == second.range(topic) == (0, 2)
        assert kafka.overrides(topic) == {} and set(states()) <= {"failed"}


def test_a_temporary_value_that_lands_late_is_guarded_and_put_back(proxied):
    kafka, proxy = proxied
    topic = kafka.topic(KEEPS_ALL)
    proxy.fail_once(messages.ALTER_CONFIGS, Fault.HOLD, skipping=2)  # After two validations.
    said = through(
        proxy, "set-config", topic, "retention.ms=1s", "--for", "1h", "--execute", code=1
    )
    assert "may yet land" in said.err and "The guardian watches" in said.err
    until(lambda: "not seen to land" in journal()[0]["note"], "the guardian to look")
    (row,) = kafka.cli("history", "--json").rows
    assert (row["state"], row["pending"]) == ("unknown", True)
    assert "Its guardian puts the old settings back" in kafka.cli("undo", code=1).err
    assert "may yet land after this" in kafka.cli("set-config", topic, "segment.ms=1h").err

    proxy.release()
    until(lambda: states() == ["restored"], "the restore")
    assert proxy.answered[messages.ALTER_CONFIGS.request.API_KEY] == 4
    assert kafka.overrides(topic) == KEPT


def test_a_temporary_value_that_outlasts_its_guardian_stays_pending(proxied):
    kafka, proxy = proxied
    topic = kafka.topic(KEEPS_ALL)
    proxy.fail_once(messages.ALTER_CONFIGS, Fault.HOLD, skipping=2)
    through(proxy, "set-config", topic, "retention.ms=1h", "--for", "1h", "--execute", code=1)
    guardians()[0].terminate()
    until(lambda: not guardians(), "the guardian to end")
    assert "may yet land" in kafka.cli("topics").err
    assert "its entry stays open" in kafka.cli("undo", "--execute").err
    assert states() == ["unknown", "applied"]

    proxy.release()
    overrides_become(kafka, topic, {**KEPT, "retention.ms": str(HOUR)})
    assert "NOT restored" in kafka.cli("topics").err
    kafka.cli("undo", "--execute")
    assert states() == ["restored", "applied", "applied"] and kafka.overrides(topic) == KEPT


def test_a_commit_that_comes_back_as_an_error_is_settled_by_reading(proxied):
    kafka, proxy = proxied
    topic = aged(kafka, [3, 2, 1])
    group = kafka.commit(topic, {0: 3})
    reset = "reset", "--group", group, "--all-topics", *AT_ONCE, "--execute"
    proxy.fail_once(messages.OFFSET_COMMIT, Fault.ERROR_AFTERWARDS)
    assert "written and read back" in through(proxy, *reset, "--to-offset", 1).out

    proxy.fail_once(messages.OFFSET_COMMIT, Fault.HOLD)
    done = through(proxy, *reset, "--to-offset", 2, "--json", code=1)
    assert done.rows[0]["error"] == "unconfirmed" and "failed" not in done.err
    proxy.release()
    until(lambda: kafka.committed(group, topic) == [2], "the late commit")
    kafka.cli("history")
    assert states() == ["applied", "unknown"]
    kafka.cli("undo", *AT_ONCE, "--execute")
    assert kafka.committed(group, topic) == [1] and states()[1] == "restored"


@pytest.mark.long
def test_a_reset_that_outlives_a_frozen_follower_is_never_called_failed():
    brisk = {
        "offsets.topic.replication.factor": "2",
        "offsets.topic.num.partitions": "1",
        "offsets.commit.timeout.ms": "500",
        "broker.session.timeout.ms": "60000",
    }
    with three_brokers(brisk) as kafka:
        group = kafka.commit(kafka.topic(), {0: 0})
        stored = kafka.admin.list_topics(timeout=30).topics["__consumer_offsets"].partitions[0]
        topic = kafka.topic(replica_assignment=[[stored.leader]])
        kafka.produce(topic, "abc")
        kafka.commit(topic, {0: 3}, group)
        leader = kafka.nodes[stored.leader - 1]
        (follower,) = (kafka.nodes[n - 1] for n in stored.replicas if n != stored.leader)
        reset = "reset", "--group", group, "--topic", topic, "--to-earliest", *AT_ONCE, "--execute"
        os.kill(follower.pid, signal.SIGSTOP)
        try:
            done = kafkatui("-b", leader.address, "-X", "request.timeout.ms=2000", *reset, code=1)
        finally:
            os.kill(follower.pid, signal.SIGCONT)
        assert "may yet land" in done.err and states() == ["unknown"]
        if not nodes.WITH_ZOOKEEPER and not is_before("4.0"):
            until(lambda: kafka.committed(group, topic) == [0], "the commit to land")
        kafka.cli("undo", *AT_ONCE, "--execute")
        assert kafka.committed(group, topic) == [3]


def test_looking_never_closes_the_entry_of_a_deleted_topic(kafka):
    topic = kafka.topic(KEEPS_ALL)
    with in_force(kafka, topic, "retention.ms=1h", "--for", "1h") as both:
        kill_both(*both)
    kafka.delete_topic(topic)
    for looking in ("topics", "history", "undo"):
        assert "nothing is left to restore" in kafka.cli(looking).text
    assert states() == ["applied"]
    kafka.cli("undo", "--execute")
    assert states() == ["restored", "applied"] and "restore" not in kafka.cli("topics").err


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_a_full_journal_disk_does_not_hide_a_restore(kafka):
    topic = kafka.topic(KEEPS_ALL)
    with in_force(kafka, topic, "retention.ms=1h", "--for", "1h") as (command, guardian):
        resource.prlimit(guardian.pid, resource.RLIMIT_FSIZE, (0, 0))
        said = interrupt(command)
        assert command.returncode == 0
    assert "The old settings are back" in said and "could not be written to the journal" in said
    assert kafka.overrides(topic) == KEPT and states() == ["applied"]
    later = kafka.cli("topics").err
    assert "The old settings are in place now" in later and "NOT restored" not in said + later


def old_records(count):
    return [{"value": "old", "timestamp": now_ms() - 2 * HOUR}] * count


@pytest.mark.parametrize("no_disk", [False, True])
def test_records_that_came_of_age_since_the_preview_need_a_new_one(kafka, no_disk):
    topic = aged(kafka, [0.5, 0.4])
    session = kafka.session(no_disk=no_disk)
    harmless = planned_by(plan_config, session, ConfigRequest(topic, {"retention.ms": str(HOUR)}))
    assert harmless.name_to_type is None
    session.now = lambda: now_ms() + HOUR
    again = harmless.refused("more records would now be deleted")
    assert again.name_to_type == topic and kafka.overrides(topic) == KEPT


def test_a_tenth_more_is_tolerated_and_no_more(kafka):
    topic = kafka.topic({"retention.ms": -1})
    kafka.produce(topic, old_records(100))
    shorten = planned_by(plan_config, kafka.session(), ConfigRequest(topic, {"retention.ms": "9"}))
    delete = planned_by(plan_delete_topic, kafka.session(), topic)
    kafka.produce(topic, old_records(11))
    delete.refused("more records would now be deleted")
    again = shorten.refused("more records would now be deleted")
    kafka.produce(topic, old_records(11))
    assert again.apply().ok


def test_the_command_asks_again_when_the_plan_has_got_worse(kafka):
    topic = kafka.topic({"retention.ms": -1})
    kafka.produce(topic, old_records(3))
    line = [*KAFKATUI, "-b", kafka.address, "set-config", topic, "retention.ms=1h", "--execute"]
    far, near = os.openpty()
    with subprocess.Popen(line, stdin=near, stdout=near, stderr=near) as command:
        os.close(near)
        first = read_until(far, "to go on")
        kafka.produce(topic, old_records(500))
        os.write(far, f"{topic}\n".encode())
        second = read_until(far, "to go on")
        assert kafka.overrides(topic) == {"retention.ms": "-1"}
        os.write(far, f"{topic}\n".encode())
        read_until(far, "Journal entry")
    os.close(far)
    assert "3 offsets are" in first and "503 offsets are" in second and command.returncode == 0


def read_until(descriptor, words):
    text = ""
    while words not in " ".join(text.split()):
        text += os.read(descriptor, 4096).decode(errors="replace")
    return " ".join(text.split())


def test_of_two_resets_at_once_one_wins_and_the_other_names_it(kafka):
    topic = aged(kafka, [3, 2, 1])
    group = kafka.commit(topic, {0: 3})
    requests = [ResetRequest(group, Target(AtOffset(offset))) for offset in (1, 2)]
    rivals = [planned_by(plan_reset, kafka.session(), request) for request in requests]
    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(lambda rival: rival.apply(), rivals))
    loser, winner = sorted(outcomes, key=lambda outcome: outcome.ok)
    assert winner.ok and not loser.ok and states() == ["applied"]
    assert kafka.committed(group, topic) == [winner.entry.changes[0].new.offset]
    said = plans.refusal(loser.results[0]).message
    assert winner.entry.id in said and "assign()" not in said


def test_a_reset_that_another_machine_overwrites_says_so(kafka, monkeypatch):
    topic = aged(kafka, [3, 2, 1])
    group = kafka.commit(topic, {0: 3})
    read_back = commits._read_back

    def after_a_rival(*arguments):
        kafka.commit(topic, {0: 2}, group)
        return read_back(*arguments)

    monkeypatch.setattr(commits, "_read_back", after_a_rival)
    line = "reset", "--group", group, "--all-topics", "--to-offset", 1, *AT_ONCE, "--execute"
    assert "it now reads 2: another reset or a consumer" in kafka.cli(*line, code=1).err
    assert states() == ["partial"] and journal()[0]["changes"][0]["overwritten"]


def test_a_second_undo_never_brings_a_temporary_value_back(proxied):
    kafka, proxy = proxied
    topic = kafka.topic(KEEPS_ALL)
    with in_force(kafka, topic, "retention.ms=1h", "--for", "1h") as both:
        kill_both(*both)
    proxy.rule = drop_the_undo
    through(proxy, "undo", "--execute", code=1)
    assert states() == ["applied", "unknown"]
    kafka.cli("undo", "--execute")
    assert states() == ["restored", "unknown", "applied"]
    assert "would bring back permanently" in kafka.cli("undo", "--execute", code=1).err
    assert kafka.overrides(topic) == KEPT


def drop_the_undo(key, number):
    """Its validations come before it is journalled."""
    is_the_write = key == messages.ALTER_CONFIGS.request.API_KEY and len(journal()) > 1
    return Fault.DROP_AND_CLOSE if is_the_write else Fault.PASS


def test_a_guardian_that_was_killed_is_not_said_to_watch(proxied):
    kafka, proxy = proxied
    topic = kafka.topic(KEEPS_ALL)
    proxy.fail_once(messages.ALTER_CONFIGS, Fault.HOLD, skipping=2)
    line = "-b", proxy.address, "set-config", topic, "retention.ms=1h", "--for", "1h", "--execute"
    with subprocess.Popen([*KAFKATUI, *line], stderr=subprocess.PIPE, text=True) as command:
        until(lambda: proxy.held, "the write")
        psutil.Process(command.pid).children()[0].kill()
        said = command.communicate(timeout=100)[1]
    assert "NOT guarded" in said and "watches" not in said and command.returncode == 1


def test_an_undo_is_not_offered_to_a_topic_made_again(kafka):
    topic, session = kafka.topic(KEEPS_ALL), kafka.session()
    kafka.cli("set-config", topic, "retention.ms=1h", "--execute")
    plan = plan_undo(session, find_entry(session, None))
    kafka.delete_topic(topic)
    kafka.topic({"retention.ms": HOUR}, name=topic)
    outcome = apply(session, plan, plans.summary)
    assert not outcome.ok and outcome.to_preview_again(plan, now_ms()) is None
    assert kafka.overrides(topic) == {"retention.ms": str(HOUR)} and states() == ["applied"]


def test_a_trim_to_the_slowest_is_not_offered_again_once_a_group_has_gone_back(kafka):
    topic, session = aged(kafka, [3, 2, 1]), kafka.session()
    group = kafka.commit(topic, {0: 3})
    plan = plan_of(session, [plan_trim(session, TrimRequest(Selection(topic), SlowestGroup()))])
    kafka.commit(topic, {0: 1}, group)
    outcome = apply(session, plan, plans.summary)
    assert not outcome.ok and outcome.to_preview_again(plan, now_ms()) is None
    assert kafka.range(topic) == (0, 3)
