"""Real brokers of any version: by KRaft or, before Kafka 3.9, with a ZooKeeper."""

import contextlib
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kafkatui.demo import broker, jars
from kafkatui.demo.broker import JVM, Node, free_port, new_cluster_id, scratch_directory
from tests.rig.kafka import VERSION, find_java, is_before
from tests.rig.waiting import until

OLDEST = "2.8.2"
WITH_ZOOKEEPER = is_before("3.9")
_KRAFT_ONLY = ("process.roles", "node.id", "controller.quorum.voters", "controller.listener.names")


class ZooKeeperNode(Node):
    def __init__(self, directory, classpath, properties, *, node_id, zookeeper):
        super().__init__(directory, classpath, node_id=node_id)
        for key in _KRAFT_ONLY:
            del self.properties[key]
        self.zookeeper = zookeeper
        self.properties |= {
            "broker.id": str(node_id),
            "listeners": f"PLAINTEXT://{self.address}",
            "zookeeper.connect": zookeeper,
            # A killed broker can register again only once its session has expired.
            "zookeeper.session.timeout.ms": (properties or {}).get(
                "broker.session.timeout.ms", "9000"
            ),
            **(properties or {}),
        }

    def format(self, extra=()):
        self.directory.mkdir(parents=True, exist_ok=True)
        self._file.write_text("".join(f"{key}={value}\n" for key, value in self.properties.items()))

    def launch(self):
        with contextlib.suppress(FileNotFoundError):  # It has run before.
            if self.output.stat().st_size:
                until(lambda: not self._registered(), "the old session to expire", 150)
        super().launch()

    def wait_until_ready(self):
        def started():
            said = self.output.read_text(errors="replace")
            assert self._lifeline.poll() is None, said[-3000:]
            return "started (kafka.server" in said or f"[KafkaServer id={self.id}] started" in said

        until(started, "the broker to start", broker.START_LIMIT_S)
        stored = (Path(self.properties["log.dirs"].split(",")[0]) / "meta.properties").read_text()
        self.cluster_id = stored.partition("cluster.id=")[2].split()[0]

    def _registered(self):
        return f"/brokers/ids/{self.id}\n" in _ask_zookeeper(self.zookeeper, b"dump")


def _ask_zookeeper(address, word):
    host, _, port = address.partition(":")
    with contextlib.suppress(OSError), socket.create_connection((host, int(port)), 5) as link:
        link.sendall(word)
        return link.makefile().read()
    return ""


@contextlib.contextmanager
def _zookeeper(directory, classpath):
    port, file = free_port(), directory / "zookeeper.properties"
    file.write_text(
        f"dataDir={directory}/zookeeper\nclientPort={port}\nclientPortAddress=127.0.0.1\n"
        "admin.enableServer=false\n4lw.commands.whitelist=srvr,dump\ntickTime=500\n"
        "maxSessionTimeout=120000\nforceSync=no\npreAllocSize=1024\n"
    )
    main = "org.apache.zookeeper.server.quorum.QuorumPeerMain"
    lifeline = Path(broker.__file__).with_name("lifeline.py")
    command = [sys.executable, "-I", lifeline, find_java(), *JVM, "-cp", classpath, main, file]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **quiet):
        address = f"127.0.0.1:{port}"
        until(lambda: "Mode:" in _ask_zookeeper(address, b"srvr"), "ZooKeeper to start")
        yield address


@contextlib.contextmanager
def unstarted(count=1, properties=None, version=VERSION, more_jars=()):
    """The nodes of a new cluster, whose properties can still be changed. They stop at the end."""
    classpath = ":".join([jars.classpath(version, tools=True), *map(str, more_jars)])
    with scratch_directory() as directory, contextlib.ExitStack() as running:
        homes = {n: directory / f"node {n}" for n in range(1, count + 1)}
        if count == 1:
            homes = {1: directory}
        if is_before("3.9", version):
            address = running.enter_context(_zookeeper(directory, classpath))
            nodes = [
                ZooKeeperNode(home, classpath, properties, node_id=n, zookeeper=address)
                for n, home in homes.items()
            ]
        else:
            identity = new_cluster_id()
            nodes = [
                Node(home, classpath, properties, node_id=n, cluster_id=identity)
                for n, home in homes.items()
            ]
            voters = ",".join(f"{node.id}@127.0.0.1:{node.controller_port}" for node in nodes)
            for node in nodes:
                node.properties["controller.quorum.voters"] = voters
        for node in nodes:
            running.callback(node.stop)
        yield nodes


def start(nodes, format_options=()):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: node.format(format_options), nodes))
    for node in nodes:
        node.launch()
    for node in nodes:
        node.wait_until_ready()
