"""Three brokers and 40 topics: the audit, freeing a disk, and a broker that dies."""

import contextlib
import os
import re
import signal

import pytest

from tests.rig.app import open_app
from tests.rig.changing import HOUR, journal
from tests.rig.estate import BEHIND, STREAMS, estate, in_sync
from tests.rig.kafka import is_before
from tests.rig.waiting import eventually, now_ms, until

FLAGS = {
    "offline": "--unavailable-partitions",
    "under_min_isr": "--under-min-isr-partitions",
    "under_replicated": "--under-replicated-partitions",
}


@pytest.fixture(scope="module")
def company():
    with estate() as kafka:
        yield kafka


def log_bytes(node):
    """Of the topics that can be trimmed, by the broker's own files."""
    while True:
        with contextlib.suppress(FileNotFoundError):
            return sum(file.stat().st_size for file in node.log_dir.glob("prod.*/*.log"))


def by_kafka(kafka, ailment):
    said = kafka.tool("TopicCommand", "--describe", FLAGS[ailment])
    assert said.returncode == 0, said
    return {(t, int(p)) for t, p in re.findall(r"Topic: (\S+)\s+Partition: (\d+)", said.stdout)}


def test_a_well_kept_cluster_is_clean_and_any_broker_can_be_stopped(company):
    until(lambda: company.cli("audit", "--json", code=None).rows == [], "a clean audit")
    assert "No findings in 40 topics and 4 groups" in company.cli("audit", "--strict").out
    rows = company.cli("brokers", "--json").rows
    assert [(row["state"], row["restart_safe"]) for row in rows] == [("up", True)] * 3
    assert company.cli("check", "--health").out.startswith("OK")


async def test_long_names_leave_the_figures_whole_at_80_columns(company):
    async with open_app(company.address, (80, 24)) as person:
        await person.see("checked", gone=True)
        await person.choose("1", STREAMS[2])
        await person.see(r"Segments · \S+ · leader \d .* retention.ms in 6 days \d+ h")
        await person.press("at")
        await person.see(r"Time Where Event .*[\d:]{8} \S+ next, retention.ms deletes")
        await person.press("escape", "c")
        await person.see("min.insync.replicas 2 broker ")


async def test_a_third_of_a_broker_is_freed_in_a_few_keys(company):
    node = company.nodes[1]
    before = [log_bytes(each) for each in company.nodes]
    async with open_app(company.address, (80, 24)) as person:
        await person.see("3 brokers")
        keys = ["F", *"30%", "down", "2", "enter"]
        await person.press(*keys)
        await person.previewed()
        plan = person.app.screen.plan
        await person.see(f"Frees .*No unread record is lost.*more, but for {BEHIND}, stopped")
        more = [*"free", "enter", "enter"]
        await person.press(*more)
        await person.see(r"(\d+) of \1 topics are done")
    assert len(keys + more) <= 15 and plan.inventory.broker == node.id and not plan.is_estimate
    assert 0 <= plan.freed - 0.3 * plan.inventory.logs < 4100
    for each, was in zip(company.nodes, before, strict=True):
        until(lambda each=each, was=was: was - log_bytes(each) == plan.freed, "the bytes to go")
    assert {row["lost"] for row in company.cli("groups", "--json").rows} == {0}
    (entry,) = journal()
    assert len(entry["subjects"]) > 20 and entry["state"] == "applied"


async def test_the_audit_finds_each_planted_fault_and_previews_a_remedy(company):
    now, three = now_ms(), {"replication_factor": 3}
    unclean = {"unclean.leader.election.enable": "true", "min.insync.replicas": 1}
    ahead = {} if is_before("3.6") else {"message.timestamp.after.max.ms": 2**62}
    planted = {
        "state_topic": company.topic(name="connect-offsets", **three),
        "unclean_election": company.topic(unclean, **three),
        "one_replica": company.topic({"min.insync.replicas": 1}, replication_factor=1),
        "no_spare_replica": company.topic(replication_factor=2),
        "outage": company.topic({"retention.ms": 24 * HOUR, "segment.ms": HOUR}, **three),
        "long_segment": company.topic({"retention.ms": HOUR}, **three),
        "future_timestamp": company.topic(ahead, **three),
        "throttle": company.topic({"leader.replication.throttled.replicas": "*"}, **three),
        "skew": company.topic(partitions=4, **three),
        "unused_topic": company.topic({"retention.ms": -1}, **three),
    }
    stamps = {"long_segment": [-5, 0], "future_timestamp": [900], "unused_topic": [-900]}
    for rule, hours in stamps.items():
        company.produce(planted[rule], [{"timestamp": now + h * HOUR} for h in hours])
    company.produce(planted["skew"], ["x"] * 2000)
    company.commit(planted["outage"], {0: 0}, BEHIND)

    def found(*options):
        rows = company.cli("audit", "--json", *options, code=None).rows
        return {(row["rule"], row["topic"]) for row in rows}

    try:
        until(lambda: found() == set(planted.items()), "exactly the planted faults")
        assert company.cli("audit", "--strict", code=1).out.splitlines()[1].startswith("✗")
        fewer = found("--ignore", "skew", "--ignore", "*:connect-*", "--outage", "1h")
        assert {rule for rule, _ in fewer} == planted.keys() - {"skew", "state_topic", "outage"}
        assert ("unused_group", None) in found("--unused", "1ms")
        async with open_app(company.address, (80, 24)) as person:
            await person.press("A")
            await person.see("10 findings.*connect-offsets: it holds state")
            await person.press("x")
            await person.see("9 findings.*1 ignored.*unclean election is on")
            await person.press("enter")
            await person.previewed()
            await person.apply()
            await person.see("8 findings")
    finally:
        for name in planted.values():
            company.delete_topic(name)


def test_the_audit_finds_commits_that_expire_too_soon_and_a_broker_that_leads_too_much(company):
    def rules(*options):
        return {row["rule"] for row in company.cli("audit", "--json", *options, code=None).rows}

    assert "commits_expire" in rules("--outage", "8d") - rules("--outage", "6d")
    assert "leader_skew" not in rules()
    lopsided = company.topic(partitions=50, replica_assignment=[[1, 2, 3]] * 50)
    try:
        until(lambda: "leader_skew" in rules(), "the skew")
    finally:
        company.delete_topic(lopsided)


@pytest.mark.parametrize("victim", [3, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2))])
async def test_the_restart_verdict_comes_true_and_the_counts_are_kafkas(company, victim):
    node, other = company.nodes[victim - 1], victim % 3 + 1
    lone = company.topic({"min.insync.replicas": 1}, 2, replica_assignment=[[victim], [other]])
    pair = company.topic(replica_assignment=[[other, victim]])
    in_sync(company)
    row = company.cli("brokers", "--json").rows[victim - 1]
    foretold = {
        name: {(each["topic"], each["partition"]) for each in row[f"restart_{name}"]}
        for name in ("offline", "under_min_isr")
    }
    assert foretold == {"offline": {(lone, 0)}, "under_min_isr": {(pair, 0)}}
    assert row["restart_safe"] is False

    def dead():
        rows = company.cli("brokers", "--json", code=None)
        return rows.out and (own := rows.rows[victim - 1])["state"] == "down" and own

    async with open_app(company.address, (80, 24)) as person:
        await person.see("3 brokers")
        await person.see("checked", gone=True)
        os.kill(node.pid, signal.SIGKILL)
        node.stop()
        await person.see(f"Broker {victim} down. Partitions: 1 offline, 2 under min ISR")
        await person.press("exclamation_mark")
        await eventually(
            lambda: {lone, STREAMS[0]} <= {each.name for each in person.panes.topics.rows}
        )
        await person.press("B")
        await person.see(f"{victim} ✗ down")
        await person.press("o")
        await person.see(f"{lone}-0 offline")
        await person.press("escape", "escape", "at")
        await person.see(f"broker {victim} has left the cluster")

    def counts_agree():
        theirs, ours = {name: by_kafka(company, name) for name in FLAGS}, dead()
        return ours and all(ours[name] == len(theirs[name]) for name in FLAGS) and theirs

    theirs = until(counts_agree, "the counts of TopicCommand", 150)
    assert theirs["offline"] == foretold["offline"]
    assert theirs["under_min_isr"] == foretold["offline"] | foretold["under_min_isr"]
    assert company.cli("check", "--health", "--sample", "0", code=1).out.startswith("UNHEALTHY")
    assert "UNHEALTHY" not in company.cli("check", "--sample", "0", code=None).out
    assert not any(row["restart_safe"] for row in company.cli("brokers", "--json", code=None).rows)
    node.start()
    in_sync(company)  # It also tells the rig's client of a new controller.
    for name in (lone, pair):
        company.delete_topic(name)
