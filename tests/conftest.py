"""One real broker for each test process. Tests keep apart by using names of their own."""

import contextlib
import gc
import os
import signal
import time
from collections import Counter

import pytest

from kafkatui.cluster import link
from kafkatui.demo import broker
from tests.rig import docker, jvm, nodes
from tests.rig.changing import end_guardians
from tests.rig.kafka import Kafka, Reused
from tests.rig.proxy import proxied_broker
from tests.rig.scripted import ScriptedCluster
from tests.rig.waiting import until

# A shell starts background jobs with Ctrl+C ignored, and the commands under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)
# So too with nohup. A handler that does nothing is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


# Work goes to the workers in this order, so that none is left with a slow file at the end.
SLOWEST = (
    "proxied",
    "spare",
    "test_whole_cluster",
    "test_zookeeper",
    "test_decoding",
    "test_tiered",
    "test_probes",
    "test_rolling_restarts",
    "test_demo",
    "test_main_screen",
    "test_terminal",
    "test_temporary",
    "test_three_brokers",
    "test_forecast_comes_true",
    "test_probed_segments_and_what_ifs_are_the_brokers[0]",
    "test_share_groups",
    "test_package",
    "test_reset",
    "test_topic_changes",
    "test_demo_world",
    "test_settings_and_records",
    "test_retention_overtakes",
    "test_safeguards",
    "test_secured",
    "test_many_groups",
    "test_segment_files",
)


def pytest_configure():
    # Each worker has ports of its own, because a port is chosen some seconds before it is bound.
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    broker.PORTS = broker.PORTS[worker :: int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))]
    os.environ.setdefault(jvm.OPTIONS, jvm.options())
    gc.set_threshold(50_000, 20, 100)  # As the command's own entry point does.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests stay on one worker, as do all that use the spare or the proxied broker."""

    def group(item):
        if item.get_closest_marker("spread"):
            return item.name
        if "proxied" in item.fixturenames:
            return "proxied"
        return "spare" if "spare_kafka" in item.fixturenames else item.path.stem

    def rank(item):
        name = group(item)
        return SLOWEST.index(name) if name in SLOWEST else len(SLOWEST)

    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
    items.sort(key=rank)


def pytest_terminal_summary(terminalreporter):
    """The figures of the fault test and of the probes' trial, for the docs."""
    ends, probes = Counter(), Counter()
    for report in terminalreporter.stats.get("passed", ()):
        ends.update(dict(report.user_properties).get("schedules", {}))
        probes.update(dict(report.user_properties).get("probes", {}))
    if probes:
        terminalreporter.write_line(f"Probed segments: {dict(probes)}")
    if ends:
        terminalreporter.write_line(f"{ends.total():,} fault schedules: {dict(ends)}")


@contextlib.contextmanager
def lone_broker(properties=None):
    with nodes.unstarted(1, properties) as unstarted:
        nodes.start(unstarted)
        cluster = Kafka(*unstarted)
        # With ZooKeeper, a broker lists itself only once the controller has spoken to it.
        until(lambda: cluster.admin.list_topics(timeout=30).brokers, "the broker to be listed")
        yield cluster


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test sees or leaves a journal or profile of the person running it."""
    for name in [name for name in os.environ if name.startswith("KAFKATUI_")] + [
        "NO_COLOR",
        "KAFKA_OPTS",
    ]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("KAFKATUI_PROFILES", str(tmp_path / "profiles.toml"))
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()


@pytest.fixture(scope="session")
def shared_broker():
    with lone_broker() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def kafka(shared_broker):
    """Checks retention every second. What a file leaves would slow the next, so it is deleted."""
    yield shared_broker
    shared_broker.empty()


@pytest.fixture
def own_kafka():
    """For a test that needs a broker which has never been used."""
    with lone_broker() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def spare_broker():
    with Reused(lone_broker) as reused:
        yield reused


@pytest.fixture
def spare_kafka(spare_broker):
    """Has no topics or groups, and may be frozen, stopped or damaged."""
    cluster = spare_broker.get()
    yield cluster
    # After a freeze, confluent-kafka's group calls can time out for good. A new broker is as good.
    with contextlib.suppress(AssertionError), contextlib.ExitStack() as unless_emptied:
        unless_emptied.callback(spare_broker.discard)
        if cluster.node.pid:
            os.kill(cluster.node.pid, signal.SIGCONT)
            cluster.empty(limit=15)
            unless_emptied.pop_all()


@pytest.fixture
def scripted_cluster(monkeypatch):
    """Three servers that answer as the test says, for the protocol layer."""
    monkeypatch.setattr(link, "PROBE_EVERY_S", 0)
    with contextlib.closing(ScriptedCluster(3)) as scripted:
        yield scripted


@pytest.fixture(scope="session")
def proxied_pair():
    with proxied_broker() as both:
        yield both


@pytest.fixture
def proxied(proxied_pair):
    """A shared broker, and a proxy in front of it that lets everything pass at first."""
    _, proxy = proxied_pair
    yield proxied_pair
    end_guardians()
    proxy.reset()


@pytest.fixture(scope="session")
def busybox_image(tmp_path_factory):
    with docker.busybox_image(tmp_path_factory.mktemp("image")) as image:
        yield image


@pytest.fixture(scope="session")
def container(shared_broker, busybox_image):
    """The name of a container that sees the shared broker's files."""
    with docker.container(busybox_image, shared_broker.node.log_dir) as name:
        yield name
