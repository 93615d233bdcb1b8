"""Three brokers: whose disk is shown, and what is left when one is frozen or stopped."""

import contextlib
import json
import os
import signal

import pytest

from kafkatui.changes import sending
from kafkatui.cluster.producer import Sender
from kafkatui.model.problem import Code
from kafkatui.model.topology import TopicPartition
from kafkatui.session.scheduler import Focus
from tests.rig.kafka import Reused, kafkatui
from tests.rig.lanes import running
from tests.rig.trio import group_on, three_brokers
from tests.rig.waiting import until


@contextlib.contextmanager
def furnished():
    """Partition n of `spread` is on broker n + 1 alone, and so are the commits of `groups[n]`."""
    # A frozen broker stays leader for as long as this, which is the hard case.
    with three_brokers({"broker.session.timeout.ms": "120000"}) as cluster:
        cluster.topic(name="spread", partitions=3, replica_assignment=[[1], [2], [3]])
        cluster.topic(name="copied", replica_assignment=[[2, 3]])
        for partition in range(3):
            cluster.produce("spread", [b"record"] * 10, partition)
        cluster.produce("copied", [b"record"] * 10)
        first = cluster.commit("copied", {0: 10})
        cluster.admin.delete_consumer_groups([first])[first].result()
        cluster.groups = [
            cluster.commit("spread", {0: 10, 1: 10, 2: 10}, group_on(cluster, broker))
            for broker in (1, 2, 3)
        ]
        cluster.each_disk = f"{cluster.node.directory.parent}/node {{id}}/logs"
        yield cluster


@pytest.fixture(scope="module")
def reused():
    with Reused(furnished) as clusters:
        yield clusters


@pytest.fixture
def trio(reused):
    cluster = reused.get()
    yield cluster
    # A stopped broker could not register again until its session ran out.
    if not all(node.pid for node in cluster.nodes):
        reused.discard()


def segments(trio, *words, **options):
    rows = trio.cli("segments", *words, "--json", **options).rows
    return [(row["partition"], row.get("broker"), row.get("directory")) for row in rows]


def on(trio, broker, name):
    return int(name[-1]), broker, str(trio.nodes[broker - 1].log_dir / name)


def test_each_broker_has_a_source_of_its_own(trio, tmp_path):
    wrapper = tmp_path / "on broker"
    wrapper.write_text('#!/bin/sh\necho "$1 $2" >> "$0.log"; shift 2; exec "$@"\n')
    wrapper.chmod(0o755)
    expected = [on(trio, n + 1, f"spread-{n}") for n in range(3)]
    assert segments(trio, "spread", "--log-dirs", trio.each_disk) == expected
    assert segments(trio, "spread") == expected
    if os.uname().sysname == "Linux":
        command = f"'{wrapper}' kafka-{{id}} {{host}}"
        assert segments(trio, "spread", "--disk-command", command) == expected
        calls = set((tmp_path / "on broker.log").read_text().splitlines())
        assert calls == {f"kafka-{n} 127.0.0.1" for n in (1, 2, 3)}


def test_the_leaders_segments_unless_a_replica_is_asked_for(trio):
    disk = ["--log-dirs", trio.each_disk]
    assert segments(trio, "copied", *disk) == [on(trio, 2, "copied-0")]
    assert segments(trio, "copied", *disk, "--replica", 3) == [on(trio, 3, "copied-0")]
    assert "but on 2, 3" in trio.cli("segments", "copied", "--replica", 1, code=1).err


def test_one_brokers_disk_is_never_shown_as_anothers(trio):
    disk = ["--log-dirs", trio.nodes[2].log_dir]
    assert segments(trio, "copied", *disk) == [on(trio, 3, "copied-0")]
    probed = trio.cli("segments", "spread", *disk, "--json")
    assert [row["found_by"] == "files" for row in probed.rows] == [False, False, True]
    assert "reaches broker 3, not 1" in probed.err
    said = trio.cli("segments", "spread", *disk, "--no-probe", "--json", code=1)
    assert {row["partition"]: row.get("broker") for row in said.rows} == {0: None, 1: None, 2: 3}
    assert "reaches broker 3, not 1" in said.err


class Spread:
    """What the app would be showing of `spread`."""

    def __init__(self, session):
        self.session, self.refreshes = session, [set(), set(), set()]
        self.subscription = session.subscribe(refresh_s=0.25)
        self.subscription.on_change(self._count)

    def _count(self):
        for stamps, view in zip(self.refreshes, self.partitions, strict=False):
            stamps.add(view.at_ms)

    @property
    def partitions(self):
        topic = self.subscription.snapshot.topics.get("spread")
        return topic.partitions if topic else ()

    def whole(self):
        snapshot = self.subscription.snapshot
        troubles = snapshot.problem, snapshot.listing_problem, *snapshot.group_problems
        return (
            not any((*troubles, *snapshot.broker_problems))
            and [len(view.readings) for view in self.partitions] == [3, 3, 3]
            and not any(view.problem or view.size is None for view in self.partitions)
            and not any(reading.problem for reading in snapshot.readings())
        )

    def refreshes_during(self, condition, what):
        before = [len(stamps) for stamps in self.refreshes]
        until(condition, what)
        return [len(stamps) - old for stamps, old in zip(self.refreshes, before, strict=True)]


@contextlib.contextmanager
def spread(trio):
    logs = tuple(TopicPartition("spread", n) for n in range(3))
    focus = Focus(("spread",), ("spread", "copied"), tuple(trio.groups), logs)
    seen = Spread(trio.session(no_disk=True))
    with running(seen.subscription, focus):
        until(seen.whole, "the whole picture")
        yield seen


def test_a_frozen_broker_holds_back_no_other(trio):
    """It is the first bootstrap address too."""
    with spread(trio) as seen:
        os.kill(trio.node.pid, signal.SIGSTOP)
        try:
            link = seen.session.brokers.link(1)
            # Whatever waited for the frozen broker would refresh once for each time-out.
            first = seen.refreshes_during(lambda: link.problem, "the first time-out")
            until(lambda: seen.partitions[0].problem, "the reason")
            said = kafkatui("-b", trio.address, "partitions", "spread", "--json", code=1)
            due = link._probe_at
            until(lambda: link._probe_at > due, "a probe to time out")
            due = link._probe_at
            later = seen.refreshes_during(lambda: link._probe_at > due, "the next probe")
            assert min(first[1:]) >= 4 and min(later[1:]) >= 6 and later[0] == 0
            frozen, *healthy = seen.partitions
            assert frozen.problem.code is Code.TIMEOUT and frozen.range == (0, 10)
            assert trio.node.address in seen.subscription.snapshot.broker_problems[1].message
            assert seen.subscription.snapshot.topics["spread"].size_partial
            for view in healthy:
                troubled = {name for name, each in view.readings.items() if each.problem}
                assert view.problem is None and troubled == {trio.groups[0]}
            assert [row["latest"] for row in said.rows] == [None, 10, 10]
        finally:
            os.kill(trio.node.pid, signal.SIGCONT)
        until(seen.whole, "the recovery")


def test_a_leader_that_moves_costs_no_record_on_the_way_in(trio, tmp_path, monkeypatch):
    topic, values = trio.topic(replica_assignment=[[2, 3]]), [f"{n:0200}" for n in range(3000)]
    calls, start = [], Sender.start

    def moving(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            move_to(trio, topic, 3, tmp_path)
        start(*arguments)

    monkeypatch.setattr(sending, "SHARE_BYTES", 400_000)
    monkeypatch.setattr(Sender, "start", moving)
    trio.cli("produce", topic, "--format", "lines", "--execute", stdin="\n".join(values))
    assert [row["value"] for row in trio.cli("records", topic, "--json").lines] == values
    trio.delete_topic(topic)


def move_to(trio, topic, broker, directory):
    partition = {"topic": topic, "partition": 0, "replicas": [broker]}
    (directory / "move.json").write_text(json.dumps({"version": 1, "partitions": [partition]}))
    order = "--reassignment-json-file", directory / "move.json", "--execute"
    assert trio.tool("ReassignPartitionsCommand", *order).returncode == 0
    until(lambda: trio.admin.list_topics(timeout=30).topics[topic].partitions[0].leader == broker)


def test_a_stopped_broker_leaves_a_partition_offline_and_totals_partial(trio, tmp_path):
    with spread(trio) as seen:
        trio.node.stop(clean=True)
        until(lambda: seen.partitions[0].partition.leader is None, "no leader")
        until(lambda: (p := seen.partitions[0].problem) and "offline" in p.message, "offline")
        trio.produce("spread", [b"more"], 1)
        until(lambda: seen.partitions[1].range == (0, 11), "the new record")
        until(lambda: seen.partitions[1].readings[trio.groups[1]].position.lag == 1, "its lag")

        rows = trio.cli("partitions", "spread", "--json", code=1).rows
        found = [(row["leader"], row["latest"], row.get("error")) for row in rows]
        assert found == [(None, None, "no_leader"), (2, 11, None), (3, 10, None)]
        assert "≥" in trio.cli("topics", code=1).out
        rows = trio.cli("groups", trio.groups[1], "--json", code=1).rows
        assert [row["lag"] for row in rows] == [None, 1, 0]
        assert "coordinator" in trio.cli("groups", trio.groups[0], code=1).err

        path = tmp_path / "rescued"
        (row,) = trio.cli("export", "spread", "-o", path, "--no-disk", "--json", code=1).rows
        assert (row["records"], row["left_out"]) == (21, [0])

        # No broker lists the first group now, and none says that it is missing.
        others = [f"--ignore={name}" for name in trio.groups[1:]]
        assert "groups may be missing" in trio.cli("check", *others, code=3).out
        assert set(seen.subscription.snapshot.groups) == set(trio.groups)
        # The deletion of another test's topic may still have been on its way.
        events = [e for e in seen.subscription.snapshot.events if e.topic in ("spread", "copied")]
        assert not [e for e in events if "topic" in e.kind]
