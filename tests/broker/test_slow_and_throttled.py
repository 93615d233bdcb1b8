"""A broker that is slow at one thing, or that applies a quota, is not down."""

from kafkatui.cluster import link, messages
from kafkatui.model.topology import TopicPartition
from kafkatui.session.scheduler import Focus
from kafkatui.session.session import Session
from kafkatui.settings.options import Options, resolve
from tests.rig.changing import HOUR, aged
from tests.rig.kafka import kafkatui, unique
from tests.rig.lanes import running
from tests.rig.proxy import Fault
from tests.rig.waiting import until

LOG_DIRS = messages.DESCRIBE_LOG_DIRS.request.API_KEY


def test_commands_wait_for_a_slow_figure(proxied, monkeypatch):
    kafka, proxy = proxied
    topic = aged(kafka, [1])
    monkeypatch.setattr(link, "TIMEOUT_S", 2)
    proxy.delay_s[LOG_DIRS] = 2.5
    at = "-b", proxy.address, "--no-disk"
    assert kafkatui(*at, "partitions", topic, "--json").rows[0]["size_bytes"] > 0
    impatient = "-X", "request.timeout.ms=1500"
    (row,) = kafkatui(*at, *impatient, "partitions", topic, "--json").rows
    assert (row["latest"], row["size_error"]) == (1, "timeout")
    assert (
        "Nothing is deleted"
        in kafkatui(*at, *impatient, "set-config", topic, "retention.ms=2h").out
    )


def test_offsets_go_on_while_a_size_is_awaited(proxied):
    kafka, proxy = proxied
    topic = aged(kafka, [1])
    proxy.rule = lambda key, _: Fault.HOLD if key == LOG_DIRS else Fault.PASS
    subscription = Session(resolve(Options(proxy.address, no_disk=True))).subscribe(0.25)

    def view():
        return subscription.snapshot.partition(TopicPartition(topic, 0))

    with running(subscription, Focus(detailed=(topic,))):
        until(lambda: view() and view().awaits_figures and proxy.held >= 2, "two slow requests")
        kafka.produce(topic, ["new"])
        until(lambda: view().latest == 2, "the new offset")
        assert view().size is None and not subscription.snapshot.broker_problems
        until(lambda: proxy.release() or view().size, "the size")


def set_quota(kafka, quota):
    client = unique("client")
    assert kafka.tool("ConfigCommand", "--alter", "--client", client, "--add-config", quota).stdout
    return "-X", f"client.id={client}"


def test_a_fetch_quota_mutes_no_other_request(kafka):
    topic = kafka.topic({"retention.ms": 2 * HOUR}, partitions=3)
    for partition in range(3):
        kafka.produce(topic, ["x" * 900_000], partition)
    group = kafka.commit(topic, {0: 0, 1: 0, 2: 0})
    limited = set_quota(kafka, "consumer_byte_rate=10000")
    for _ in range(2):
        rows = kafka.cli(*limited, "groups", group, "--json").rows
        assert [(row["lag"], row["status"]) for row in rows] == [(1, "safe")] * 3
        assert "did not answer" not in kafka.cli(*limited, "why", topic).text


def test_a_topic_is_created_under_a_controller_mutation_quota(kafka):
    limited, name = set_quota(kafka, "controller_mutation_rate=1"), unique("wide")
    line = "create-topic", name, "--partitions", 120
    kafka.cli(*limited, *line)
    kafka.cli(*limited, *line, "--execute")
    assert len(kafka.admin.list_topics(name, timeout=30).topics[name].partitions) == 120
    said = kafka.cli(*limited, "create-topic", unique("next"), "--execute", code=1).err
    assert "over its quota" in said and "Try again in" in said
