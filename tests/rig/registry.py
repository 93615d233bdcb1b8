"""A real schema registry, Apicurio, which speaks Confluent's API."""

import contextlib
import fcntl
import functools
import os
import re
import shutil
import subprocess
import sys
import tarfile
import urllib.request
from pathlib import Path

from platformdirs import user_cache_path

from kafkatui.demo import broker
from tests.rig.docker import need
from tests.rig.waiting import until

VERSION = "3.3.3"
OLDEST_JAVA = 21
CACHE = user_cache_path("kafkatui")
OWN_JAVA = CACHE / "java"
"""Where `.ci/run` installs one, on a machine that has none."""
_MACOS_JAVA_HOME = "/usr/libexec/java_home"


@functools.cache
def find_java():
    """One that is new enough, or None. The brokers' Java may be older."""
    homes = [os.environ.get("JAVA_HOME"), *sorted(Path("/usr/lib/jvm").glob("*")), OWN_JAVA]
    if os.path.exists(_MACOS_JAVA_HOME):
        asked = [_MACOS_JAVA_HOME, "-v", f"{OLDEST_JAVA}+"]
        homes.append(subprocess.run(asked, capture_output=True, text=True).stdout.strip())
    programs = [shutil.which("java", path=f"{home}/bin") for home in homes if home]
    for java in filter(None, [*programs, shutil.which("java")]):
        said = subprocess.run([java, "-version"], capture_output=True, text=True, env=_env()).stderr
        version = re.search(r'version "(\d+)', said)
        if version and int(version[1]) >= OLDEST_JAVA:
            return java
    return None


def _env():
    """The brokers' options name a class archive of another Java."""
    return {name: value for name, value in os.environ.items() if name != "JDK_JAVA_OPTIONS"}


def fetch(progress=lambda _: None):
    """The program's jar. It is downloaded once."""
    from jgo.maven import MavenContext

    target = CACHE / "apicurio" / VERSION
    target.parent.mkdir(parents=True, exist_ok=True)
    with (target.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.is_dir():
            progress(f"Downloading Apicurio {VERSION} (159 MB, fetched once)")
            # Renamed to the target when complete, so an interrupted download is never used.
            partial = target.with_name(f"{VERSION}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            context = MavenContext(repo_cache=partial / "maven", local_repos=[], timeout=60)
            release = context.project("io.apicurio", "apicurio-registry-app").at_version(VERSION)
            with tarfile.open(release.artifact("all", "tar.gz").resolve()) as archive:
                archive.extractall(partial / "files", filter="data")
            (partial / "files").rename(target)
            shutil.rmtree(partial)
    return next(target.rglob("quarkus-run.jar"))


@contextlib.contextmanager
def apicurio():
    """The URL of an empty registry, which keeps its schemas in memory."""
    need(find_java(), f"Java {OLDEST_JAVA} or later, for the schema registry")
    port = broker.free_port()
    options = {
        "quarkus.http.host": "127.0.0.1",
        "quarkus.http.port": port,
        "quarkus.management.host": "127.0.0.1",
        "quarkus.management.port": broker.free_port(),
    }
    java = [find_java(), *broker.JVM, "-Xmx400m", *(f"-D{k}={v}" for k, v in options.items())]
    lifeline = Path(broker.__file__).with_name("lifeline.py")
    url = f"http://127.0.0.1:{port}/apis/ccompat/v7"
    with (
        broker.scratch_directory() as directory,
        (directory / "output").open("wb") as output,
        subprocess.Popen(
            [sys.executable, "-I", lifeline, *java, "-jar", fetch()],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=directory,
            env=_env(),
            start_new_session=True,
        ) as process,
    ):

        def answers():
            assert process.poll() is None, (directory / "output").read_text()[-3000:]
            with contextlib.suppress(OSError), urllib.request.urlopen(f"{url}/subjects", timeout=5):
                return True

        until(answers, "Apicurio to start", broker.START_LIMIT_S)
        yield url


if __name__ == "__main__":
    # For `.ci/run`: where to install a Java, if one is needed.
    if not find_java():
        print(OWN_JAVA)
