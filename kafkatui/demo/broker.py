"""A real Kafka node on loopback that cannot outlive the process that started it."""

import base64
import contextlib
import fcntl
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from kafkatui.demo.jars import find_java
from kafkatui.model.problem import Code, Failure

QUICK = {
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "3",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "share.coordinator.state.topic.min.isr": "1",
    "share.coordinator.state.topic.num.partitions": "1",
    "group.initial.rebalance.delay.ms": "0",
    "log.initial.task.delay.ms": "500",
    "log.retention.check.interval.ms": "1000",
    "log.cleaner.backoff.ms": "500",
    "log.cleaner.dedupe.buffer.size": "8388608",
}
JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
START_LIMIT_S = 120
PORTS = range(20_000, 32_000)
"""Below the ephemeral range, where no outgoing connection takes one before the broker does."""
PREFIX = "kafkatui-demo-"
_given_out: set[int] = set()


def free_port() -> int:
    """Never the same one twice, because a broker binds its ports only seconds later."""
    while True:
        port = random.SystemRandom().choice(PORTS)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _given_out:
                _given_out.add(port)
                return port


def new_cluster_id() -> str:
    # A leading hyphen would be taken for an option by Kafka's tools.
    return base64.urlsafe_b64encode(b"\x40" + os.urandom(15)).decode().rstrip("=")


@contextlib.contextmanager
def scratch_directory() -> Iterator[Path]:
    """A temporary directory. Also removes those that killed processes left behind."""
    for lock_file in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/owner"):
        with contextlib.suppress(OSError), lock_file.open() as lock:
            if os.fstat(lock.fileno()).st_uid == os.getuid():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(lock_file.parent)
    directory = Path(tempfile.mkdtemp(prefix=PREFIX))
    try:
        with (directory / "claim").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (directory / "claim").rename(directory / "owner")
            yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


class Node:
    """One process that is both broker and controller."""

    def __init__(
        self,
        directory: Path,
        classpath: str,
        properties: Mapping[str, str] | None = None,
        *,
        node_id: int = 1,
        cluster_id: str | None = None,
        heap: str = "512m",
    ) -> None:
        self.id = node_id
        self.cluster_id = cluster_id or new_cluster_id()
        self.port, self.controller_port = free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.directory = directory
        self.log_dir = directory / "logs"
        self.output = directory / "server.log"
        self.pid: int | None = None
        self.properties = {
            "process.roles": "broker,controller",
            "node.id": str(node_id),
            "controller.quorum.voters": f"{node_id}@127.0.0.1:{self.controller_port}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://127.0.0.1:{self.controller_port}",
            "advertised.listeners": f"PLAINTEXT://{self.address}",
            "log.dirs": str(self.log_dir),
            **QUICK,
            **(properties or {}),
        }
        self._java = [find_java(), *JVM, f"-Xmx{heap}", "-cp", classpath]
        self._file = directory / "server.properties"
        self._lifeline: subprocess.Popen[bytes] | None = None

    def format(self, extra: Sequence[str] = ()) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        self._file.write_text("".join(f"{key}={value}\n" for key, value in self.properties.items()))
        command = [
            "kafka.tools.StorageTool",
            "format",
            "-t",
            self.cluster_id,
            "-c",
            str(self._file),
        ]
        done = subprocess.run([*self._java, *command, *extra], capture_output=True, check=False)
        if done.returncode:
            said = (done.stdout + done.stderr).decode(errors="replace")[-600:]
            raise Failure(Code.BROKER_ERROR, f"Kafka could not format {self.log_dir}: {said}")

    def launch(self) -> None:
        script = Path(__file__).with_name("lifeline.py")
        with self.output.open("wb") as output:
            self._lifeline = subprocess.Popen(
                [sys.executable, "-I", script, *self._java, "kafka.Kafka", self._file],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                start_new_session=True,
            )
        assert self._lifeline.stdout
        with self._lifeline.stdout as announcement:
            self.pid = int(announcement.readline())

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_LIMIT_S
        while b"Kafka Server started" not in (said := self.output.read_bytes()):
            if (
                not self._lifeline
                or self._lifeline.poll() is not None
                or time.monotonic() > deadline
            ):
                self.stop()
                tail = said[-1500:].decode(errors="replace")
                raise Failure(Code.BROKER_ERROR, f"The broker did not start. It said: {tail}")
            time.sleep(0.1)

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def stop(self, *, clean: bool = False) -> None:
        lifeline, self._lifeline = self._lifeline, None
        if lifeline is None:
            return
        if clean and self.pid and lifeline.poll() is None:
            os.kill(self.pid, signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                lifeline.wait(30)
        assert lifeline.stdin
        lifeline.stdin.close()
        lifeline.wait()
        self.pid = None
