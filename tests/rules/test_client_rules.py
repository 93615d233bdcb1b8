"""What brokers expect of a client: identity, versions, the controller, throttling and patience."""

import base64
import contextlib
import threading
import time
import uuid

import pytest

from kafkatui.cluster import (
    errors,
    groups,
    link,
    log_dirs,
    members,
    messages,
    metadata,
    offsets,
    shares,
    writes,
)
from kafkatui.cluster.brokers import NOT_WAITED_FOR, Brokers
from kafkatui.cluster.fetch import fetch
from kafkatui.model.events import EventKind
from kafkatui.model.groups import Commit, Group
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Draft
from kafkatui.model.scope import NAMES, Scope, Topics
from kafkatui.session.session import Session
from kafkatui.settings.options import Options, resolve
from tests.rig.scripted import APIS, ScriptedCluster, response_class, stay_silent
from tests.rig.transport import connect, problem_from, read, settings_for, write
from tests.rig.waiting import until

OLD_ID, NEW_ID = uuid.UUID(int=7), uuid.UUID(int=8)
IDS = {"orders": base64.urlsafe_b64encode(OLD_ID.bytes).decode().rstrip("=")}


@pytest.fixture
def cluster(scripted_cluster):
    scripted_cluster.topics["orders"], scripted_cluster.topic_ids["orders"] = [1], OLD_ID
    return scripted_cluster


@pytest.fixture
def brokers(cluster):
    with contextlib.closing(connect(cluster)) as connected:
        connected.coordinators["billing"] = 1
        yield connected


@pytest.fixture
def partition(brokers):
    return metadata.topic(brokers, "orders").partitions[0]


def sent_to(broker):
    return {APIS[each.API_KEY] for each in broker.requests}


@pytest.mark.parametrize("request_of", [read, write])
def test_an_advertised_address_of_another_cluster_gets_no_request(cluster, request_of):
    with contextlib.closing(ScriptedCluster(1)) as stranger:
        stranger.id, cluster.live[2] = "stranger", stranger[1]
        with contextlib.closing(connect(cluster)) as brokers:
            problem = problem_from(request_of, brokers, 2)
        assert sent_to(stranger[1]) == {messages.API_VERSIONS, messages.METADATA}
    assert problem.code is Code.WRONG_CLUSTER
    assert all(word in problem.message for word in ("stranger", "scripted", "advertised.listeners"))


def test_each_new_connection_proves_its_cluster_again(cluster, brokers):
    write(brokers, 2)
    cluster.id = "successor"
    cluster[2].hang_up()
    until(lambda: not cluster[2].connections, "the connection to close")
    assert problem_from(write, brokers, 2).code is Code.WRONG_CLUSTER
    assert len(cluster[2].received(messages.DELETE_GROUPS)) == 1


def test_the_settings_for_a_child_process_reach_no_other_cluster(cluster):
    with contextlib.closing(Session(settings_for(cluster))) as session:
        session.cluster_id()
        cluster.id = "successor"
        with contextlib.closing(Brokers(session.settings)) as child:
            assert problem_from(metadata.topology, child).code is Code.WRONG_CLUSTER


WRITES_BY_NAME = {
    "commit": lambda b, p: writes.commit(b, "billing", {p.tp: Commit(1)}, IDS),
    "delete commits": lambda b, p: writes.delete_commits(b, "billing", [p.tp], IDS),
    "alter": lambda b, _: writes.alter_config(b, "orders", IDS["orders"], {"retention.ms": "1"}),
    "trim": lambda b, p: Failure.of(writes.delete_records(b, {p: 1}, IDS)[p.tp]),
    "append": lambda b, p: writes.append(b, p, [Draft(None, b"", (), None, 1)], IDS),
}


@pytest.mark.parametrize("name", WRITES_BY_NAME)
def test_no_write_reaches_a_namesake(cluster, brokers, partition, name, monkeypatch):
    monkeypatch.setattr(writes, "LAG_S", 0)
    cluster.topic_ids["orders"] = NEW_ID
    with pytest.raises(Failure, match="deleted and made again") as caught:
        raise WRITES_BY_NAME[name](brokers, partition)
    assert caught.value.problem.code is Code.CHANGED
    assert not any(api.writes for api in sent_to(cluster[1]))


def test_a_write_waits_for_a_broker_that_has_not_heard_of_its_topic(cluster, brokers, partition):
    def lagging(request):
        answer = cluster.metadata(request)
        answer["topics"][0].partitions, answer["topics"][0].error_code = [], 3
        return answer

    cluster[1].once(messages.METADATA, lagging)
    assert writes.commit(brokers, "billing", {partition.tp: Commit(1)}, IDS) == {}


def test_a_topic_is_deleted_only_if_every_broker_says_so(cluster, brokers):
    assert metadata.deleted(brokers, IDS) == set()
    known = cluster.metadata(messages.METADATA.request(topics=None))
    del cluster.topics["orders"]
    assert metadata.deleted(brokers, IDS) == {"orders"}
    cluster[3].scripts[messages.METADATA] = lambda _: known
    assert metadata.deleted(brokers, IDS) == set()
    cluster[3].close()
    assert problem_from(metadata.deleted, brokers, IDS).code is Code.UNREACHABLE


def test_a_topic_that_we_may_not_see_is_not_deleted(cluster, brokers):
    cluster.denied.add("orders")
    assert problem_from(metadata.deleted, brokers, IDS).code is Code.NOT_AUTHORIZED


def test_a_listing_tells_a_hidden_topic_from_a_deleted_one(cluster):
    cluster.topics["payments"] = [1]
    with contextlib.closing(Session(settings_for(cluster))) as session:
        before = session.look(Scope(Topics.ALL), NAMES)
        cluster.denied.add("orders")
        del cluster.topics["payments"]
        events = session.look(Scope(Topics.ALL), NAMES, before).events
    assert {each.topic: each.kind for each in events} == {
        "orders": EventKind.TOPIC_HIDDEN,
        "payments": EventKind.TOPIC_DELETED,
    }


def test_groups_are_asked_for_one_by_one_where_the_broker_takes_no_more(cluster):
    """As on Kafka 2.8, and on Redpanda until late 2025."""
    topic = response_class(messages.OFFSET_FETCH).OffsetFetchResponseTopic

    def one_commit(request):
        own = topic.OffsetFetchResponsePartition(committed_offset=len(request.group_id))
        return {"topics": [topic(name="orders", partitions=[own])]}

    for broker in cluster.brokers.values():
        broker.versions |= {messages.FIND_COORDINATORS: (0, 3), messages.OFFSET_FETCH: (0, 7)}
        broker.scripts[messages.FIND_COORDINATORS] = lambda _: {"node_id": 2}
    cluster[2].scripts[messages.OFFSET_FETCH] = one_commit
    with contextlib.closing(connect(cluster)) as brokers:
        found = groups.commits(brokers, {"a": None, "bcd": {"orders": [0]}})
    assert {name: own["orders", 0].offset for name, own in found.items()} == {"a": 1, "bcd": 3}
    assert cluster[2].accepted == 1


def test_a_broker_without_the_share_requests_still_describes_its_other_groups(cluster):
    """As on Kafka 4.0, where share groups can be switched on as a trial."""
    for api in (messages.DESCRIBE_SHARE_GROUPS, messages.SHARE_OFFSETS):
        del cluster[1].versions[api]
    described = response_class(messages.DESCRIBE_GROUPS).DescribedGroup
    cluster[1].scripts[messages.DESCRIBE_GROUPS] = lambda _: {
        "groups": [described(group_id="billing", group_state="Empty", members=[])]
    }
    listed = {
        "billing": Group("billing", "classic", "Stable", "consumer"),
        "queue": Group("queue", "share", "Stable", "share"),
    }
    with contextlib.closing(connect(cluster)) as brokers:
        brokers.coordinators.update(dict.fromkeys(listed, 1))
        found = members.describe(brokers, listed)
        problem = shares.with_lag(brokers, ["queue"])["queue"]
    assert (found["billing"].members, found["queue"].members) == ((), None)
    assert problem.code is Code.UNSUPPORTED and "Kafka 4.1" in problem.message


def test_a_missing_request_costs_one_figure_and_names_its_release(cluster):
    cluster[1].versions[messages.LIST_OFFSETS] = (0, 6)
    with contextlib.closing(connect(cluster)) as brokers:
        partitions = metadata.topic(brokers, "orders").partitions
        (problem,) = offsets.newest_stamps(brokers, partitions).values()
        assert problem.code is Code.UNSUPPORTED and "Kafka 3.0" in problem.message
        assert not cluster[1].received(messages.LIST_OFFSETS) and not brokers.lagging()


def created(**fields):
    result = response_class(messages.CREATE_TOPICS).CreatableTopicResult
    return {"topics": [result(name="new", configs=[], **fields)]}


def test_a_topic_is_created_at_the_controller_wherever_that_has_moved(cluster, brokers):
    cluster.controller = 3
    cluster[1].scripts[messages.CREATE_TOPICS] = lambda _: created(error_code=errors.NOT_CONTROLLER)
    cluster[3].scripts[messages.CREATE_TOPICS] = lambda _: created()
    for _ in range(2):
        writes.create_topic(brokers, "new", (1, 1), {})
    assert [len(cluster[n].received(messages.CREATE_TOPICS)) for n in (1, 2, 3)] == [1, 0, 2]


@pytest.mark.parametrize(
    ("number", "certain"),
    [(n, False) for n in (-1, 6, 7, 15, 16, 20, 56, 999)] + [(n, True) for n in (14, 25, 29, 40)],
)
def test_only_a_refusal_before_the_append_is_a_failure(number, certain):
    assert (errors.write_problem(number, "orders-0").code is not Code.UNCONFIRMED) is certain


def test_a_throttled_kind_of_request_waits_and_the_others_get_a_new_connection(
    cluster, brokers, partition
):
    cluster[1].once(messages.FETCH, lambda _: {"throttle_time_ms": 50_000, "responses": []})
    for _ in range(2):
        (problem,) = fetch(brokers, {partition: 0}, 100, committed=False).values()
        assert "over its quota" in problem.message
    read(brokers, 1)
    assert len(cluster[1].received(messages.FETCH)) == 1 and cluster[1].accepted == 2


def test_a_long_throttle_is_told_and_not_waited_for(cluster, brokers):
    refusal = created(error_code=errors.THROTTLING_QUOTA_EXCEEDED) | {"throttle_time_ms": 900_000}
    cluster[1].once(messages.CREATE_TOPICS, lambda _: refusal)
    problem = problem_from(writes.create_topic, brokers, "new", (1, 1), {})
    assert problem.code is Code.TIMEOUT and "Try again in" in problem.message


def slow_log_dirs(broker):
    """Holds the answer back until the event that it returns is set."""
    go = threading.Event()
    result = response_class(messages.DESCRIBE_LOG_DIRS).DescribeLogDirsResult
    answer = {"results": [result(log_dir="/logs", topics=[])]}
    broker.scripts[messages.DESCRIBE_LOG_DIRS] = lambda _: go.wait() and answer
    return go


def test_a_slow_request_is_waited_for_while_the_broker_answers_pings(cluster, brokers, monkeypatch):
    monkeypatch.setattr(link, "TIMEOUT_S", 1)
    go = slow_log_dirs(cluster[2])
    read(brokers, 2)

    def answer_after_a_ping(request):
        go.set()
        return cluster.metadata(request)

    cluster[2].scripts[messages.METADATA] = answer_after_a_ping
    assert log_dirs.report(brokers, 2, None)[0].path == "/logs" and not brokers.lagging()


def test_a_slow_request_to_a_frozen_broker_ends_with_the_first_ping(cluster, brokers, monkeypatch):
    read(brokers, 2)
    monkeypatch.setattr(link, "TIMEOUT_S", 0.2)
    cluster[2].scripts |= {messages.DESCRIBE_LOG_DIRS: stay_silent, messages.METADATA: stay_silent}
    assert "within 0.2 s" in problem_from(log_dirs.report, brokers, 2, None).message
    assert brokers.lagging() == {2}


def test_a_hurried_look_leaves_out_the_slow_figure_and_not_the_broker(cluster, brokers, partition):
    go = slow_log_dirs(cluster[1])
    for _ in range(2):
        assert log_dirs.leader_sizes(brokers.hurried(), [partition])[partition.tp] is NOT_WAITED_FOR
    until(lambda: cluster[1].received(messages.DESCRIBE_LOG_DIRS), "the request")
    assert len(cluster[1].received(messages.DESCRIBE_LOG_DIRS)) == 1
    assert not brokers.lagging() and brokers.slow_at_something() == {1}
    go.set()


def test_the_time_out_is_for_silence_and_not_for_the_whole_answer(cluster):
    def trickle(request):
        answer = response_class(messages.LIST_GROUPS)(groups=[])
        answer.with_header(request.header.correlation_id)
        (connection,) = cluster[2].connections
        for byte in answer.encode(header=True, framed=True):
            time.sleep(0.1)  # The slow link.
            connection.sendall(bytes([byte]))

    cluster[2].scripts[messages.LIST_GROUPS] = trickle
    with contextlib.closing(connect(cluster, request_timeout_s=1.2)) as brokers:
        assert read(brokers, 2).groups == []


@pytest.mark.parametrize(("request_of", "code"), [(read, Code.TIMEOUT), (write, Code.UNCONFIRMED)])
def test_request_timeout_ms_is_honoured(cluster, request_of, code):
    options = Options(cluster[1].address, properties=("request.timeout.ms=750",))
    cluster[2].scripts |= {messages.LIST_GROUPS: stay_silent, messages.DELETE_GROUPS: stay_silent}
    with contextlib.closing(Brokers(resolve(options))) as brokers:
        metadata.topology(brokers)
        problem = problem_from(request_of, brokers, 2)
    assert problem.code is code and "within 0.75 s" in problem.message


@pytest.mark.parametrize("value", ["0", "-5", "30s", "9" * 5000])
def test_a_bad_request_timeout_is_refused(value):
    problem = problem_from(resolve, Options(properties=(f"request.timeout.ms={value}",)))
    assert problem.code is Code.BAD_INPUT and "milliseconds" in problem.message
