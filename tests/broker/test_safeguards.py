"""Read-only, the journal, and what a write reports when the broker refuses it or is lost."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from kafkatui.changes import apply, steps
from kafkatui.changes.groups import plan_reset
from kafkatui.changes.plans.groups import ResetRequest
from kafkatui.cluster import messages, metadata, writes
from kafkatui.cluster.producer import Sender
from kafkatui.model.groups import Commit
from kafkatui.model.points import AtCommit, Earliest
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Draft
from kafkatui.model.reset import Target
from tests.conftest import lone_broker
from tests.rig.changing import (
    AT_ONCE,
    HOUR,
    KEEPS_ALL,
    aged,
    earliest,
    journal,
    journal_dir,
    planned_by,
    settled_overrides,
)
from tests.rig.kafka import KAFKATUI, unique
from tests.rig.secured import AUTHORIZER

KEPT = settled_overrides(KEEPS_ALL)
VERSION_1 = Path(__file__).parents[1] / "fixtures" / "journal-v1"


class Subject:
    """A topic of three records and a group at offset 1, which a test expects to stay so."""

    def __init__(self, kafka):
        self.kafka, self.topic, self.new = kafka, aged(kafka, [3, 2, 1]), unique("new")
        self.group = kafka.commit(self.topic, {0: 1})
        self.rewind = ("reset", "--group", self.group, "--all-topics", "--to-earliest", *AT_ONCE)
        self.changes = [
            self.rewind,
            ("set-config", self.topic, "retention.ms=1s"),
            ("set-config", self.topic, "retention.ms=1s", "--for", "1s"),
            ("trim", self.topic, "--to-latest"),
            ("produce", self.topic, "--format", "lines"),
            ("create-topic", self.new),
            ("delete-topic", self.topic),
            ("delete-group", self.group, *AT_ONCE),
        ]

    def assert_untouched(self):
        kafka = self.kafka
        assert (kafka.range(self.topic), kafka.overrides(self.topic)) == ((0, 3), KEPT)
        assert kafka.committed(self.group, self.topic) == [1]
        assert self.new not in kafka.admin.list_topics(timeout=10).topics


def test_read_only_previews_every_change_and_makes_none(kafka):
    subject, other = Subject(kafka), kafka.topic()
    kafka.cli("set-config", other, "retention.ms=1d", "--execute")
    for line in (*subject.changes, ("undo",)):
        done = kafka.cli("--read-only", *line, "--execute", stdin="x\n", code=1)
        assert "read-only" in done.err and "as of" in done.out, line
    subject.assert_untouched()
    assert len(journal()) == 1 and kafka.overrides(other)


def test_read_only_holds_below_the_plans(kafka):
    subject = Subject(kafka)
    brokers, group = kafka.session(read_only=True).brokers, subject.group
    topic = metadata.topic(brokers, subject.topic)
    (partition,) = topic.partitions
    ids = {topic.name: topic.id}
    draft = Draft(key=None, value=b"x", headers=(), timestamp_ms=1, partition=0)
    for write in (
        lambda: writes.commit(brokers, group, {partition.tp: Commit(0)}, ids),
        lambda: writes.delete_commits(brokers, group, [partition.tp], ids),
        lambda: writes.delete_group(brokers, group, ids),
        lambda: writes.alter_config(brokers, topic.name, topic.id, {"retention.ms": "1"}),
        lambda: writes.create_topic(brokers, subject.new, (1, 1), {}),
        lambda: writes.delete_topic(brokers, topic.name, topic.id),
        lambda: Sender(brokers, topic, 1000, 1),
        lambda: writes.append(brokers, partition, [draft], ids),
    ):
        with pytest.raises(Failure) as caught:
            write()
        assert caught.value.problem.code is Code.READ_ONLY
    assert writes.delete_records(brokers, {partition: 3}, ids)[partition.tp].code is Code.READ_ONLY
    subject.assert_untouched()
    for api in vars(messages).values():
        if isinstance(api, messages.Api) and api.writes:
            with pytest.raises(Failure, match="read-only"):
                brokers.call(1, api)


def test_nothing_changes_where_the_journal_cannot_be_written(kafka, tmp_path):
    subject = Subject(kafka)
    (tmp_path / "file").touch()
    for line in subject.changes:
        where = ("--journal", tmp_path / "file" / "journal")
        done = kafka.cli(*where, *line, "--execute", stdin="x\n", code=1)
        assert "Cannot write the journal" in done.err and "--journal DIR" in done.err, line
    subject.assert_untouched()


def test_a_closed_output_does_not_pass_for_success(kafka):
    subject = Subject(kafka)
    reading, writing = os.pipe()
    os.close(reading)
    line = [*KAFKATUI, "-b", kafka.address, *subject.rewind, "--execute"]
    done = subprocess.run(line, stdout=writing, stderr=subprocess.PIPE, text=True, timeout=100)
    os.close(writing)
    assert done.returncode == 1 and "closed early" in done.stderr
    subject.assert_untouched()


@pytest.mark.parametrize(("right", "start"), [(False, 0), (True, 3)])
def test_at_a_terminal_the_name_must_be_typed(kafka, right, start):
    topic = aged(kafka, [3, 2, 1])
    far, near = os.openpty()
    os.write(far, f"{topic if right else 'yes'}\n".encode())
    line = [*KAFKATUI, "-b", kafka.address, "trim", topic, "--to-latest", "--execute"]
    done = subprocess.run(line, stdin=near, stdout=subprocess.DEVNULL, stderr=near, timeout=100)
    os.close(far)
    os.close(near)
    assert (done.returncode, earliest(kafka, topic)) == (int(not right), [start])


RESETTING = """
import sys
from kafkatui.changes.apply import apply
from kafkatui.changes.groups import plan_reset
from kafkatui.changes.plans.groups import ResetRequest
from kafkatui.changes.steps import plan_of
from kafkatui.model.points import AtCommit
from kafkatui.model.reset import Target
from kafkatui.present.changes.plans import summary
from kafkatui.settings.options import Options, resolve
from kafkatui.session.session import Session

session = Session(resolve(Options(bootstrap_server=sys.argv[1])))
request = ResetRequest(sys.argv[2], Target(AtCommit(sys.argv[2]), shift=1))
while apply(session, plan_of(session, [plan_reset(session, request)]), summary).ok:
    print(flush=True)
"""


@pytest.mark.parametrize("kills", [2, pytest.param(6, marks=pytest.mark.long)])
def test_the_journal_survives_kills_and_two_instances(kafka, kills):
    topic, rng = kafka.topic(), random.Random(3)
    kafka.produce(topic, ["x"] * 20_000)
    groups = [kafka.commit(topic, {0: 0}) for _ in range(2)]
    for _ in range(kills):
        with contextlib.ExitStack() as stack:
            lines = [[sys.executable, "-c", RESETTING, kafka.address, group] for group in groups]
            both = [stack.enter_context(subprocess.Popen(a, stdout=subprocess.PIPE)) for a in lines]
            for each in both:
                stack.callback(each.kill)
            assert all(each.stdout.readline() for each in both)
            for each in both:
                time.sleep(rng.random() / 20)  # Not a wait: it picks the moment of the kill.
                each.kill()
    entries = kafka.cli("history", "--json").rows
    for group in groups:
        (at,) = kafka.committed(group, topic)
        own = [(e["state"], e["changes"][0]) for e in entries if e["subject"] == group]
        assert {change["old"]["offset"] for _, change in own} >= set(range(at)) and at >= kills
        assert all(c["new"]["offset"] <= at for state, c in own if state == "applied")
        assert {state for state, _ in own} <= {"intended", "applied"}


def test_only_this_clusters_entries_count(kafka):
    shutil.copytree(VERSION_1, journal_dir())
    done = kafka.cli("history", "--json")
    assert (done.rows, done.err) == ([], "")
    assert "no change for this cluster" in kafka.cli("undo", "--execute", code=1).err
    assert "for this cluster" in kafka.cli("undo", journal()[0]["id"], code=1).err


def test_version_1_entries_can_be_undone(kafka):
    topic = aged(kafka, [3, 2, 1], {"retention.ms": 9 * HOUR, "segment.bytes": 1 << 24})
    group, brokers = kafka.commit(topic, {0: 3}), kafka.session().brokers
    names = {
        '"orders"': f'"{topic}"',
        '"billing"': f'"{group}"',
        "QAAAAAAAAAAAAAAAAAAAAA": kafka.node.cluster_id,
        "TAAAAAAAAAAAAAAAAAAAAA": metadata.topic(brokers, topic).id,
    }
    journal_dir().mkdir(parents=True)
    for file in VERSION_1.iterdir():
        text = file.read_text()
        for old, new in names.items():
            text = text.replace(old, new)
        (journal_dir() / file.name).write_text(text)
    listed = kafka.cli("history")
    assert len(listed.out.splitlines()) == 9 and "NOT restored" in listed.err
    for short_id, committed in (("00000a", 1), ("00000d", 2)):
        kafka.cli("undo", short_id, *AT_ONCE, "--execute")
        assert kafka.committed(group, topic) == [committed]
    for short_id in ("00000b", "00000c"):
        kafka.cli("undo", short_id, "--execute")
    assert kafka.overrides(topic) == KEPT


def test_undo_does_not_reach_past_a_damaged_entry(kafka):
    subject = Subject(kafka)
    kafka.cli(*subject.rewind, "--execute")
    (journal_dir() / "29990101-000000-abcdef.json").write_text("{")
    assert "cannot be read" in kafka.cli("undo", "--execute", code=1).err
    listed = kafka.cli("history", "--json", code=1)
    assert "29990101-000000-abcdef.json" in listed.err
    kafka.cli("undo", listed.rows[0]["id"], *AT_ONCE, "--execute")
    subject.assert_untouched()


@pytest.fixture(scope="module")
def guarded():
    """Allows whatever a test does not deny."""
    properties = {
        "authorizer.class.name": AUTHORIZER,
        "allow.everyone.if.no.acl.found": "true",
        "log.retention.hours": "48",
        "log.cleaner.delete.retention.ms": "1000",
    }
    with lone_broker(properties) as cluster:
        yield cluster


@contextlib.contextmanager
def denied(kafka, *operations, topic=None):
    """On a topic, or else on the cluster."""
    resource = (ResourceType.TOPIC, topic) if topic else (ResourceType.BROKER, "kafka-cluster")
    where = (*resource, ResourcePatternType.LITERAL, "User:ANONYMOUS", "*")
    allow = AclBinding(*where, AclOperation.ALL, AclPermissionType.ALLOW)
    denials = [AclBinding(*where, each, AclPermissionType.DENY) for each in operations]
    those = AclBindingFilter(*where, AclOperation.ANY, AclPermissionType.DENY)

    def in_force():
        # A topic is served only once the broker has every earlier metadata record.
        kafka.topic()

    for binding in (allow, *denials):
        kafka.admin.create_acls([binding])[binding].result()
    in_force()
    try:
        yield
    finally:
        kafka.admin.delete_acls([those])[those].result()
        in_force()


def test_a_broker_setting_is_shown_under_its_own_name(guarded):
    shown = guarded.cli("config", guarded.topic()).out
    (line,) = [line for line in shown.splitlines() if " delete.retention.ms" in line]
    assert "1 s" in line and "broker: log.cleaner.delete.retention.ms" in line
    (line,) = [line for line in shown.splitlines() if " retention.ms" in line]
    assert "2 days" in line and "broker: log.retention.hours" in line


def test_one_partitions_commit_fails(guarded):
    kafka, subject = guarded, Subject(guarded)
    other = aged(kafka, [2, 1])
    kafka.commit(other, {0: 2}, subject.group)
    with denied(kafka, AclOperation.READ, topic=subject.topic):
        rows = kafka.cli(*subject.rewind, "--execute", "--json", code=1).rows
        errors = {row["topic"]: row.get("error") for row in rows}
        assert errors == {subject.topic: "not_authorized", other: None}
        assert (journal()[0]["state"], kafka.committed(subject.group, other)) == ("partial", [0])
        kafka.cli("undo", *AT_ONCE, "--execute")
        assert kafka.committed(subject.group, other) == [2]
    subject.assert_untouched()


def test_a_denied_write_is_previewed_and_leaves_all_as_it_was(guarded):
    kafka, subject = guarded, Subject(guarded)
    operations = AclOperation.READ, AclOperation.ALTER_CONFIGS, AclOperation.DELETE
    with denied(kafka, *operations, topic=subject.topic):
        for line in (
            subject.rewind,
            ("set-config", subject.topic, "retention.ms=1s", "min.insync.replicas=many"),
            ("trim", subject.topic, "--to-latest"),
        ):
            done = kafka.cli(*line, "--execute", code=1)
            assert "as of" in done.out and "not authorised" in done.err, line
    subject.assert_untouched()
    assert [entry["state"] for entry in journal()] == ["failed", "failed"]
    assert "no change" in kafka.cli("undo", code=1).err


def test_an_account_that_cannot_see_the_whole_cluster(guarded):
    kafka, subject = guarded, Subject(guarded)
    plain = kafka.topic()
    with denied(kafka, AclOperation.DESCRIBE, AclOperation.DESCRIBE_CONFIGS):
        refused = kafka.cli("trim", subject.topic, "--to-slowest", "--execute", code=1)
        assert "slowest group cannot be known" in refused.err
        assert "1 visible group" in kafka.cli("trim", subject.topic, "--to-offset", 1).out
        # While the override stands, this account cannot read the default that it hides.
        kafka.cli("set-config", plain, "retention.ms=1h", "--for", "0.5s", "--execute")
        assert kafka.overrides(plain) == {}
        kafka.cli("set-config", plain, "retention.ms=1h", "--execute")
        assert "1 h → 2 days" in kafka.cli("undo", "--execute").out
    subject.assert_untouched()


def test_a_broker_lost_mid_write_is_not_called_applied(spare_kafka, monkeypatch):
    kafka, subject = spare_kafka, Subject(spare_kafka)

    def reset_with(point, fault):
        """The fault strikes after the last check, just before the write."""
        request = ResetRequest(subject.group, Target(point))
        with monkeypatch.context() as patch:
            patch.setattr(apply, "write", lambda *given: (fault(), steps.write(*given))[1])
            return planned_by(plan_reset, kafka.session(), request).result()

    pid = kafka.node.pid
    try:
        frozen = reset_with(Earliest(), lambda: os.kill(pid, signal.SIGSTOP))
    finally:
        os.kill(pid, signal.SIGCONT)
    assert (frozen.state, frozen.changes[0].error) == ("failed", "timeout")  # It was never sent.
    assert kafka.committed(subject.group, subject.topic) == [1]

    stopped = reset_with(AtCommit(subject.group), kafka.node.stop)
    assert (stopped.state, stopped.changes[0].error) == ("failed", "unreachable")
    assert journal()[-1]["state"] == "failed"
