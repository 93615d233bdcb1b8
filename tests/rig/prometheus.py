"""Prometheus and promtool: on the path, or where `.ci/run` unpacks Debian's package."""

import contextlib
import json
import shutil
import subprocess
import urllib.parse
import urllib.request

from platformdirs import user_cache_path

from kafkatui.demo.broker import free_port
from tests.rig.docker import need

UNPACKED = user_cache_path("kafkatui") / "prometheus"


def find(name):
    return shutil.which(name) or shutil.which(name, path=UNPACKED / "usr/bin")


def program(name):
    need(find(name), f"{name} (Debian: prometheus)")
    return find(name)


@contextlib.contextmanager
def scraping(target, directory):
    """Gives a function that runs a query, and returns its values."""
    address, config = f"127.0.0.1:{free_port()}", directory / "prometheus.yml"
    job = {
        "job_name": "kafkatui",
        "scrape_interval": "2s",
        "static_configs": [{"targets": [target]}],
    }
    config.write_text(json.dumps({"scrape_configs": [job]}))
    options = [
        f"--config.file={config}",
        f"--storage.tsdb.path={directory}/data",
        f"--web.listen-address={address}",
    ]

    def query(expression):
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=10) as answer:
            return [float(each["value"][1]) for each in json.load(answer)["data"]["result"]]
        return []

    with subprocess.Popen([program("prometheus"), *options], stderr=subprocess.DEVNULL) as process:
        try:
            yield query
        finally:
            process.kill()


if __name__ == "__main__":
    # For `.ci/run`: where to unpack it, if it is needed.
    if not (find("prometheus") and find("promtool")):
        print(UNPACKED)
