"""One real broker for each test process. Tests keep apart by using names of their own."""

import contextlib
import os
import signal

import pytest

from kafkatui.demo.broker import Node, scratch_directory
from tests.rig import docker
from tests.rig.kafka import Kafka, classpath

# A shell starts background jobs with Ctrl+C ignored, and the commands under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """Files go to the workers in this order, so the long ones must not come last."""
    long = ("rolling_restarts", "package", "forecast_comes_true", "topic_changes", "tests/app")
    items.sort(key=lambda item: next((n for n, w in enumerate(long) if w in str(item.path)), 9))


@contextlib.contextmanager
def lone_broker(properties=None):
    with scratch_directory() as directory:
        node = Node(directory, classpath(), properties)
        node.format()
        node.start()
        try:
            yield Kafka(node)
        finally:
            node.stop()


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test sees or leaves a journal or profile of the person running it."""
    for name in [name for name in os.environ if name.startswith("KAFKATUI_")] + ["NO_COLOR"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("KAFKATUI_PROFILES", str(tmp_path / "profiles.toml"))
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture(scope="session")
def kafka():
    """Checks retention every second."""
    with lone_broker() as cluster:
        yield cluster


@pytest.fixture
def own_kafka():
    """For a test that stops the broker, or judges the whole cluster."""
    with lone_broker() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def busybox_image(tmp_path_factory):
    with docker.busybox_image(tmp_path_factory.mktemp("image")) as image:
        yield image


@pytest.fixture(scope="session")
def container(kafka, busybox_image):
    """The name of a container that sees the shared broker's files."""
    with docker.container(busybox_image, kafka.node.log_dir) as name:
        yield name
