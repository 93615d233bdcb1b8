"""A change over several groups or topics has one journal entry and one undo."""

from kafkatui.changes import guard, guardian
from kafkatui.changes.apply import apply
from kafkatui.changes.config import plan_config
from kafkatui.changes.plans.config import ConfigRequest, Temporary
from kafkatui.changes.plans.trim import TrimRequest
from kafkatui.changes.steps import plan_of
from kafkatui.changes.topics import plan_delete_topic
from kafkatui.changes.trim import plan_trim
from kafkatui.cluster import groups as cluster_groups
from kafkatui.model.points import AtOffset
from kafkatui.model.problem import Code, Failure
from kafkatui.model.topology import Selection
from kafkatui.present.changes.plans import confirmation, summary
from tests.rig.changing import (
    AT_ONCE,
    HOUR,
    KEEPS_ALL,
    aged,
    earliest,
    journal,
    overrides_become,
    settled_overrides,
)
from tests.rig.waiting import until

KEPT = settled_overrides(KEEPS_ALL)
A_DAY = {"retention.ms": str(24 * HOUR)}


def plan_for_each(kafka, planner, requests):
    session = kafka.session()
    return session, plan_of(session, [planner(session, request) for request in requests])


def test_several_groups_are_reset_and_undone_as_one(kafka):
    topic = aged(kafka, [3, 2, 1])
    groups = [kafka.commit(topic, {0: offset}) for offset in (1, 2)]
    named = [word for group in groups for word in ("--group", group)]
    kafka.cli("reset", *named, "--topic", topic, "--to-latest", *AT_ONCE, "--execute")
    assert [kafka.committed(group, topic) for group in groups] == [[3], [3]]
    (row,) = kafka.cli("history", "--json").rows
    old = {change["group"]: change["old"]["offset"] for change in row["changes"]}
    assert old == {groups[0]: 1, groups[1]: 2}

    kafka.cli("undo", *AT_ONCE, "--execute")
    assert [kafka.committed(group, topic) for group in groups] == [[1], [2]]
    assert [entry["state"] for entry in journal()] == ["restored", "applied"]


def test_a_group_with_a_member_is_left_out_and_the_others_are_reset(kafka):
    topic = aged(kafka, [3, 2, 1])
    idle, live = (kafka.commit(topic, {0: 1}) for _ in range(2))
    line = ("reset", "--group", live, "--group", idle, "--topic", topic, "--to-latest", *AT_ONCE)
    with kafka.member(topic, live):
        kafka.cli(*line, "--execute", code=1)
    assert [kafka.committed(group, topic) for group in (idle, live)] == [[3], [1]]
    assert [entry["subjects"] for entry in journal()] == [[idle]]


def test_the_settings_of_several_topics_are_changed_and_undone_as_one(kafka):
    topics = [aged(kafka, [1]), kafka.topic()]
    session, plan = plan_for_each(kafka, plan_config, [ConfigRequest(t, A_DAY) for t in topics])
    assert apply(session, plan, summary).ok
    assert [kafka.overrides(topic) for topic in topics] == [KEPT | A_DAY, A_DAY]
    assert [entry["subjects"] for entry in journal()] == [topics]

    kafka.cli("undo", "--execute")
    assert [kafka.overrides(topic) for topic in topics] == [KEPT, {}]


def test_undo_leaves_out_the_one_topic_that_is_gone(kafka):
    gone, kept = topics = [kafka.topic(), kafka.topic()]
    session, plan = plan_for_each(kafka, plan_config, [ConfigRequest(t, A_DAY) for t in topics])
    assert apply(session, plan, summary).ok
    kafka.delete_topic(gone)
    assert gone in kafka.cli("undo", "--execute").text
    assert kafka.overrides(kept) == {}


def test_one_guardian_restores_several_topics_and_waits_for_no_deleted_one(kafka, monkeypatch):
    topics = [aged(kafka, [3, 2]), aged(kafka, [5, 4, 3])]
    briefly = Temporary(until_deleted=True)
    requests = [ConfigRequest(topic, {"retention.ms": str(HOUR)}, briefly) for topic in topics]
    session, plan = plan_for_each(kafka, plan_config, requests)
    outcome = apply(session, plan, summary)
    assert outcome.ok
    until(lambda: [entry["state"] for entry in journal()] == ["restored"], "the restore")
    assert journal()[0]["temporary"]["ended_by"] == "deleted"
    assert [earliest(kafka, topic) for topic in topics] == [[2], [3]]
    for topic in topics:
        overrides_become(kafka, topic, KEPT)

    kafka.delete_topic(topics[0])
    monkeypatch.setattr(guardian.signal, "signal", lambda *_: None)
    late = guardian.Guardian(session.settings, outcome.entry)
    assert late._is_deleted(elapsed_ms=0)


def test_several_topics_are_trimmed_and_deleted_with_one_confirmation_each_time(kafka):
    topics = [aged(kafka, [3, 2, 1]) for _ in range(2)]
    requests = [TrimRequest(Selection(topic), AtOffset(2)) for topic in topics]
    session, plan = plan_for_each(kafka, plan_trim, requests)
    assert confirmation(plan) == "2 topics" and apply(session, plan, summary).ok
    assert [earliest(kafka, topic) for topic in topics] == [[2], [2]]

    session, plan = plan_for_each(kafka, plan_delete_topic, topics)
    assert confirmation(plan) == "2 topics" and apply(session, plan, summary).ok
    assert not kafka.admin.list_topics(timeout=10).topics.keys() & topics
    assert [entry["subjects"] for entry in journal()] == [topics, topics]


def reset_two_groups(kafka, topics):
    groups = [kafka.commit(topic, {0: 1}) for topic in topics]
    named = [word for group in groups for word in ("--group", group)]
    kafka.cli("reset", *named, "--all-topics", "--to-latest", *AT_ONCE, "--execute")
    return groups


def test_an_undo_that_missed_a_group_is_finished_by_the_next(kafka):
    topic = aged(kafka, [3, 2, 1])
    idle, live = reset_two_groups(kafka, [topic, topic])
    with kafka.member(topic, live):
        assert f"{live}:" in kafka.cli("undo", *AT_ONCE, "--execute", code=1).err
    kafka.commit(topic, {0: 2}, idle)
    kafka.cli("undo", *AT_ONCE, "--execute")
    assert [kafka.committed(group, topic) for group in (idle, live)] == [[2], [1]]
    assert [entry["state"] for entry in journal()] == ["restored", "applied", "applied"]


def test_a_group_that_cannot_be_read_does_not_block_the_undo_of_the_others(kafka, monkeypatch):
    topic, look_up = aged(kafka, [3, 2, 1]), cluster_groups.look_up
    readable, unreadable = groups = reset_two_groups(kafka, [topic, topic])

    def failing(brokers, name):
        if name == unreadable:
            raise Failure(Code.TIMEOUT, "The coordinator did not answer.")
        return look_up(brokers, name)

    with monkeypatch.context() as patch:
        patch.setattr(cluster_groups, "look_up", failing)
        said = kafka.cli("undo", *AT_ONCE, "--execute", code=1)
    assert f"'{unreadable}' is left out" in said.err and journal()[0]["state"] == "applied"
    assert (kafka.committed(readable, topic), kafka.committed(unreadable, topic)) == ([1], [3])
    kafka.cli("undo", *AT_ONCE, "--execute")
    assert [kafka.committed(group, topic) for group in groups] == [[1], [1]]


def test_a_guardian_that_cannot_start_leaves_nothing_pending(kafka, monkeypatch):
    monkeypatch.setattr(guard, "python_module", lambda _: ["/no/such/python"])
    topic = aged(kafka, [1])
    said = kafka.cli("set-config", topic, "retention.ms=1d", "--for", "1h", "--execute", code=1)
    assert "guardian process cannot start" in said.err and kafka.overrides(topic) == KEPT
    assert [(row["state"], row["pending"]) for row in kafka.cli("history", "--json").rows] == [
        ("failed", False)
    ]
