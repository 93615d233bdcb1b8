"""`kafkatui serve` as a process, and its metrics."""

import contextlib
import signal
import subprocess
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from kafkatui.demo.broker import free_port
from tests.rig.kafka import KAFKATUI
from tests.rig.waiting import until


class Served:
    def __init__(self, process, address):
        self.process, self.address = process, address

    def text(self):
        url = f"http://{self.address}/metrics"
        with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=30) as answer:
            return answer.read().decode()
        return ""

    def values(self, name, **labels):
        return [
            sample.value
            for family in text_string_to_metric_families(self.text())
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]

    def expect(self, name, value, **labels):
        until(lambda: self.values(name, **labels) == [value], f"{name} {labels} to be {value}")


@contextlib.contextmanager
def serving(brokers, *arguments):
    address = f"127.0.0.1:{free_port()}"
    command = [*KAFKATUI, "-b", brokers, "serve", "--listen", address, *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            served = Served(process, address)
            until(served.text, "serve to answer")
            yield served
            process.send_signal(signal.SIGTERM)
            said = process.communicate(timeout=30)[1]
            assert process.returncode == 0 and "Unexpected" not in said, said
        finally:
            process.kill()
