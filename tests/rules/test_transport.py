"""Connections, links and the choice of broker, against scripted servers."""

import contextlib
import pickle
import threading

import pytest

from kafkatui.cluster import configs, errors, link, metadata, writes
from kafkatui.cluster.connection import Connection
from kafkatui.cluster.credentials import Credentials
from kafkatui.cluster.messages import (
    ALTER_CONFIGS,
    API_VERSIONS,
    CREATE_TOPICS,
    DELETE_GROUPS,
    DESCRIBE_CONFIGS,
    LIST_GROUPS,
    METADATA,
    Api,
)
from kafkatui.model.problem import Code, Failure, Problem
from tests.rig.scripted import (
    APIS,
    DECLARED,
    framed,
    hang_up,
    response_class,
    stay_silent,
)
from tests.rig.transport import connect, problem_from, read, write
from tests.rig.waiting import LIMIT_S, until

# From Kafka's protocol guide. A key that is not listed here counts as a write.
READING_KEYS = {
    1: "Fetch",
    2: "ListOffsets",
    3: "Metadata",
    9: "OffsetFetch",
    10: "FindCoordinator",
    15: "DescribeGroups",
    16: "ListGroups",
    17: "SaslHandshake",
    18: "ApiVersions",
    23: "OffsetForLeaderEpoch",
    29: "DescribeAcls",
    32: "DescribeConfigs",
    35: "DescribeLogDirs",
    36: "SaslAuthenticate",
    46: "ListPartitionReassignments",
    48: "DescribeClientQuotas",
    55: "DescribeQuorum",
    60: "DescribeCluster",
    61: "DescribeProducers",
    65: "DescribeTransactions",
    66: "ListTransactions",
    69: "ConsumerGroupDescribe",
    75: "DescribeTopicPartitions",
    77: "ShareGroupDescribe",
    89: "StreamsGroupDescribe",
    90: "DescribeShareGroupOffsets",
}
WRITING = [api for key, api in APIS.items() if key not in READING_KEYS and api in DECLARED.values()]


@pytest.fixture
def cluster(scripted_cluster):
    return scripted_cluster


@pytest.fixture
def brokers(cluster):
    with contextlib.closing(connect(cluster)) as connected:
        yield connected


@pytest.mark.parametrize("name", DECLARED)
def test_each_api_is_labelled_as_kafka_defines_it(name):
    api = DECLARED[name]
    assert api.writes is (api.request.API_KEY not in READING_KEYS)
    assert api.writes or api.name == READING_KEYS[api.request.API_KEY]


@pytest.mark.parametrize("positional", [(), (False,)])
def test_an_api_must_say_by_keyword_whether_it_writes(positional):
    with pytest.raises(TypeError):
        Api(METADATA.request, 0, 0, *positional, since="0.8")


@pytest.mark.parametrize(("offered", "chosen"), [((0, 99), 12), ((0, 7), 7), ((0, 4), 4)])
def test_the_newest_version_that_both_speak_is_used(cluster, brokers, offered, chosen):
    cluster[2].versions[METADATA] = offered
    brokers.call(2, METADATA, topics=[])
    assert [each.header.request_api_version for each in cluster[2].received(METADATA)] == [chosen]


@pytest.mark.parametrize("offered", [None, (0, 3), (50, 60)])
def test_a_missing_api_is_not_sent_and_does_not_mark_the_broker(cluster, brokers, offered):
    del cluster[2].versions[LIST_GROUPS]
    if offered:
        cluster[2].versions[LIST_GROUPS] = offered
    problem = problem_from(read, brokers, 2)
    assert problem.code is Code.UNSUPPORTED and "ListGroups" in problem.message
    assert not cluster[2].received(LIST_GROUPS) and not brokers.lagging()


@pytest.mark.parametrize("api", [API_VERSIONS, LIST_GROUPS], ids=lambda api: api.name)
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "not as a Kafka broker"),
        (b"\xff\xff\xff\xff", "not as a Kafka broker"),
        (framed(b""), "not as a Kafka broker"),
        (framed(b"\0\0\0\1\0"), "not as a Kafka broker"),
        (b"\x15\x03\x03\x00\x02\x02\x50", "expects TLS"),
    ],
)
def test_garbage_is_a_protocol_problem(cluster, brokers, api, reply, words):
    cluster[2].once(api, lambda _: reply)
    problem = problem_from(read, brokers, 2)
    assert problem.code is Code.PROTOCOL and words in problem.message


def test_a_connection_is_used_again(cluster, brokers):
    read(brokers, 2)
    write(brokers, 2)
    assert cluster[2].accepted == 1


def test_a_read_on_a_dropped_idle_connection_is_retried(cluster, brokers):
    read(brokers, 2)
    cluster[2].hang_up()
    read(brokers, 2)
    assert brokers.link(2).drops == 1 and brokers.link(2).problem is None


def test_a_read_is_retried_only_once(cluster, brokers):
    read(brokers, 2)
    cluster[2].requests.clear()
    cluster[2].scripts[LIST_GROUPS] = hang_up
    assert problem_from(read, brokers, 2).code is Code.UNREACHABLE
    assert len(cluster[2].received(LIST_GROUPS)) == 2


def test_a_write_avoids_an_idle_connection_that_was_closed(cluster, brokers):
    read(brokers, 2)
    cluster[2].hang_up()
    until(lambda: not cluster[2].connections, "the connection to close")
    write(brokers, 2)
    assert len(cluster[2].received(DELETE_GROUPS)) == 1


@pytest.mark.parametrize("script", [hang_up, stay_silent, lambda _: b"not an answer"])
def test_an_unanswered_write_is_unconfirmed_and_never_sent_again(
    cluster, brokers, script, monkeypatch
):
    monkeypatch.setattr(link, "WRITE_TIMEOUT_S", 0.2)
    read(brokers, 2)
    cluster[2].once(DELETE_GROUPS, script)
    problem = problem_from(write, brokers, 2)
    assert problem.code is Code.UNCONFIRMED and "may have landed" in problem.message
    read(brokers, 2)  # Reading back must be possible at once.
    assert len(until(lambda: cluster[2].received(DELETE_GROUPS), "the write")) == 1


def test_a_write_that_could_not_connect_has_certainly_failed(cluster, brokers):
    cluster[2].close()
    problem = problem_from(write, brokers, 2)
    assert problem.code is Code.UNREACHABLE and "advertised.listeners" in problem.message


def test_an_unanswered_validation_is_a_plain_failure(cluster, brokers):
    cluster[1].once(CREATE_TOPICS, hang_up)
    assert problem_from(writes.topic_setting_names, brokers, "new").code is Code.UNREACHABLE


def test_calls_fail_at_once_until_a_probe_gets_through(cluster, brokers):
    cluster[2].scripts[METADATA] = hang_up
    first = problem_from(read, brokers, 2)
    assert problem_from(read, brokers, 2) == problem_from(write, brokers, 2) == first
    until(lambda: len(cluster[2].received(METADATA)) > 1, "a probe")
    assert brokers.lagging() == {2}
    assert not cluster[2].received(LIST_GROUPS) and not cluster[2].received(DELETE_GROUPS)

    cluster[2].scripts[METADATA] = cluster.metadata
    until(lambda: not brokers.lagging(), "a probe to get through")
    read(brokers, 2)


def test_a_broker_that_fails_one_kind_of_request_still_serves_the_others(cluster, brokers):
    write(brokers, 2)
    cluster[2].scripts[LIST_GROUPS] = hang_up
    assert problem_from(read, brokers, 2).code is Code.UNREACHABLE
    assert not brokers.lagging()
    write(brokers, 2)
    assert len(cluster[2].received(DELETE_GROUPS)) == 2


def test_a_dead_broker_fails_alone(cluster, brokers):
    cluster[2].close()
    results = brokers.each([1, 2, 3], lambda broker: read(brokers, broker).error_code)
    assert results.pop(2).code is Code.UNREACHABLE and results == {1: 0, 3: 0}


def test_a_hurried_caller_does_not_wait_for_a_silent_broker(cluster, brokers, monkeypatch):
    monkeypatch.setattr(link, "TIMEOUT_S", 2 * LIMIT_S)
    write(brokers, 2)
    cluster[2].scripts[LIST_GROUPS] = cluster[2].scripts[METADATA] = stay_silent
    expected = {1: 0, 2: Problem(Code.TIMEOUT, "Broker 2 is slow to answer."), 3: 0}

    def ask_all():
        return brokers.hurried().each([1, 2, 3], lambda broker: read(brokers, broker).error_code)

    # On a busy machine the healthy brokers can be slow for a moment too.
    until(lambda: ask_all() == expected, "the healthy brokers' answers")
    until(lambda: cluster[2].received(LIST_GROUPS), "the request")
    assert ask_all()[2] == expected[2] and len(cluster[2].received(LIST_GROUPS)) == 1


def test_any_broker_answers_for_a_dead_bootstrap_address(cluster, brokers):
    cluster[1].close()
    assert metadata.topology(brokers).cluster_id == cluster.id
    assert brokers.healthiest() != 1


@pytest.mark.parametrize("api", WRITING, ids=lambda api: api.name)
def test_read_only_refuses_a_write_before_any_byte_is_sent(cluster, api):
    with contextlib.closing(connect(cluster, read_only=True)) as brokers:
        assert problem_from(brokers.call, 2, api).code is Code.READ_ONLY
        assert cluster[2].accepted == 0 and not brokers.lagging()

    credentials, identity = Credentials(brokers.settings), brokers.roster.identity
    direct = Connection(cluster[2].host, cluster[2].port, credentials, identity, LIMIT_S)
    with contextlib.closing(direct):
        assert problem_from(direct.call, api, {}, LIMIT_S).code is Code.READ_ONLY
        direct.call(METADATA, {"topics": []}, LIMIT_S)
    assert [APIS[each.API_KEY] for each in cluster[2].requests] == [API_VERSIONS, METADATA]


def test_a_retired_broker_is_forgotten(cluster, brokers):
    read(brokers, 2)
    hurried = brokers.hurried()
    brokers.coordinators.update(billing=2, audit=3)
    del cluster.live[2]
    metadata.topology(brokers)
    assert brokers.known.keys() == hurried.known.keys() == {1, 3}
    assert brokers.coordinators == {"audit": 3}
    until(lambda: not cluster[2].connections, "its connection to close")
    assert "has left the cluster" in problem_from(write, brokers, 2).message
    assert cluster[2].accepted == 1 and not brokers.lagging()


def test_an_absent_broker_with_replicas_is_down_and_can_be_explained(cluster, brokers):
    cluster.topics["orders"] = [1, 2]
    del cluster.live[2]
    cluster[2].close()
    metadata.topology(brokers)
    assert f"advertises {cluster[2].address}" in problem_from(read, brokers, 2).message
    assert brokers.lagging() == {2}

    cluster.topics["orders"] = [1, 3]
    metadata.topology(brokers)
    assert 2 not in brokers.known and not brokers.lagging()


@pytest.mark.parametrize("names", [[], ["orders"]])
def test_only_a_full_listing_retires_a_broker(cluster, brokers, names):
    cluster.topics["orders"] = [1]
    del cluster.live[2]
    metadata.topology(brokers, names)
    assert 2 in brokers.known


def test_an_answer_without_brokers_proves_nothing(cluster, brokers):
    cluster.live.clear()
    assert "may still be starting" in problem_from(metadata.topology, brokers).message
    assert brokers.known.keys() == {1, 2, 3}


def test_another_broker_answers_for_one_that_is_starting(cluster, brokers):
    cluster.topics["orders"] = [2]
    cluster[1].scripts[METADATA] = lambda _: {"brokers": [], "topics": []}
    assert metadata.topology(brokers).topics.keys() == {"orders"}


@pytest.mark.parametrize("replicas", [[3], [3, 1, 2]], ids=["retired", "down"])
def test_cluster_wide_requests_go_to_listed_brokers_only(cluster, brokers, replicas):
    result = response_class(DESCRIBE_CONFIGS).DescribeConfigsResult
    default = result.DescribeConfigsResourceResult(
        name="retention.ms", value="1", config_source=5, synonyms=[]
    )
    for broker in cluster.brokers.values():
        broker.scripts[DESCRIBE_CONFIGS] = lambda _: {"results": [result(configs=[default])]}
    cluster.topics["orders"] = replicas
    cluster.live = {3: cluster[3]}
    metadata.topology(brokers)

    brokers.call(brokers.healthiest(), ALTER_CONFIGS, resources=[])
    assert cluster[3].received(ALTER_CONFIGS)
    configs.topic_config(brokers, "orders")
    assert cluster[3].received(DESCRIBE_CONFIGS)[-1].resources[0].resource_name == "3"
    cluster[1].close()
    cluster[3].close()
    problem_from(metadata.topology, brokers)
    assert cluster[2].accepted == 0


def test_a_retired_brokers_address_still_serves_as_bootstrap_or_for_a_successor(cluster, brokers):
    cluster.live = {7: cluster[2]}
    metadata.topology(brokers)
    read(brokers, 7)
    cluster[2].close()
    assert metadata.topology(brokers).brokers.keys() == brokers.known.keys() == {7}


def test_a_retired_broker_may_come_back(cluster, brokers):
    del cluster.live[2]
    metadata.topology(brokers)
    cluster.live[2] = cluster[2]
    metadata.topology(brokers, [])
    read(brokers, 2)


def test_a_request_in_flight_outlives_its_brokers_retirement(cluster, brokers):
    def retire_and_answer(request):
        del cluster.live[2]
        metadata.topology(brokers)
        return {}

    cluster[2].once(LIST_GROUPS, retire_and_answer)
    assert brokers.each([2], lambda broker: read(brokers, broker).error_code) == {2: 0}
    until(lambda: not cluster[2].connections, "its connection to close")


def test_other_threads_survive_a_retirement(cluster, brokers):
    done, faults = threading.Event(), []
    gone = Problem(Code.UNREACHABLE, "Gone.")

    def look():
        try:
            while not done.is_set():
                brokers.link(2).slow = True
                for broker in brokers.lagging():
                    brokers.explain(broker, brokers.link(broker).problem or gone)
                assert brokers.hurried().each([1, 2], brokers.link).keys() == {1, 2}
        except Exception as error:
            faults.append(error)

    looking = threading.Thread(target=look)
    looking.start()
    try:
        for live in [{1: cluster[1], 3: cluster[3]}, cluster.brokers] * 25:
            cluster.live = live
            metadata.topology(brokers)
    finally:
        done.set()
        looking.join()
    assert not faults


def test_another_cluster_at_the_same_address_is_refused(cluster, brokers):
    cluster.id = "another"
    del cluster.live[2]
    assert problem_from(metadata.topology, brokers.hurried()).code is Code.WRONG_CLUSTER
    assert metadata.cluster_id(brokers) == "scripted" and 2 in brokers.known


def answer_create_topics(broker, **fields):
    result = response_class(CREATE_TOPICS).CreatableTopicResult(name="new", **fields)
    broker.once(CREATE_TOPICS, lambda _: {"topics": [result]})


@pytest.mark.parametrize(
    ("number", "code"),
    [
        (errors.INVALID_CONFIG, Code.BROKER_ERROR),
        (errors.TOPIC_AUTHORIZATION_FAILED, Code.NOT_AUTHORIZED),
        (errors.REQUEST_TIMED_OUT, Code.UNCONFIRMED),
    ],
)
def test_a_refusal_carries_kafkas_error_code(cluster, brokers, number, code):
    answer_create_topics(cluster[1], error_code=number, configs=[])
    problem = problem_from(writes.create_topic, brokers, "new", (1, 1), {})
    assert (problem.code, problem.broker_error) == (code, number)


def test_kafkas_error_code_survives_advice_and_pickling(brokers):
    problem = brokers.explain(2, Problem(Code.UNREACHABLE, "Gone.", broker_error=8))
    assert "advertises" in problem.message and problem.broker_error == 8
    assert pickle.loads(pickle.dumps(problem)) == problem
    assert pickle.loads(pickle.dumps(Failure.of(problem))).problem == problem


@pytest.mark.parametrize("names", [["retention.ms", "segment.bytes"], [], None])
def test_setting_names_come_from_a_validation_that_read_only_allows(cluster, names):
    entry = response_class(CREATE_TOPICS).CreatableTopicResult.CreatableTopicConfigs
    listed = None if names is None else [entry(name=name) for name in names]
    answer_create_topics(cluster[1], configs=listed)
    with contextlib.closing(connect(cluster, read_only=True)) as brokers:
        assert writes.topic_setting_names(brokers, "new") == (names or [])
    (request,) = cluster[1].received(CREATE_TOPICS)
    assert request.validate_only and not request.topics[0].configs
