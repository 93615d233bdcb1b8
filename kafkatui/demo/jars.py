"""Fetches Apache Kafka from its Maven artifacts, once."""

import fcntl
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from kafkatui.model.problem import Code, Failure

VERSION = "4.3.1"
GET_JAVA = (
    "Install Java 17 or later (apt install default-jre-headless, or brew install openjdk), "
    "or point JAVA_HOME at one."
)


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    java_in_home = shutil.which("java", path=f"{home}/bin") if home else None
    java = java_in_home or shutil.which("java")
    if not java:
        raise Failure(Code.UNSUPPORTED, f"The demo runs a real broker and needs Java. {GET_JAVA}")
    answer = subprocess.run([java, "-version"], capture_output=True, text=True, check=False)
    version = re.search(r'version "(?:1\.)?(\d+)', answer.stderr)
    if version is None or int(version[1]) < 17:
        found = f"is Java {version[1]}" if version else "does not run"
        raise Failure(Code.UNSUPPORTED, f"{java} {found}. {GET_JAVA}")
    return java


def classpath(
    version: str = VERSION, *, tools: bool = False, progress: Callable[[str], None] | None = None
) -> str:
    """The broker's class path, with Kafka's command-line tools if asked for."""
    root = user_cache_path("kafkatui") / "kafka"
    target = root / (f"{version}-tools" if tools else version)
    try:
        root.mkdir(parents=True, exist_ok=True)
        with (root / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not target.is_dir():
                _download(version, tools, target, progress or (lambda _: None))
    except Exception as error:
        raise Failure(
            Code.UNREACHABLE,
            f"Kafka {version} could not be downloaded into {root}: {str(error)[:200]}. "
            "Check the network and the free space, then run the same command again.",
        ) from error
    return f"{target}/*"


def _download(version: str, tools: bool, target: Path, progress: Callable[[str], None]) -> None:
    from jgo.maven import MavenContext

    # Renamed to the target when complete, so an interrupted download is never used.
    partial = target.with_name(f"{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    (partial / "jars").mkdir(parents=True)
    context = MavenContext(repo_cache=partial / "maven", local_repos=[], timeout=30)
    wanted = [f"org.apache.kafka:kafka_2.13:{version}", "org.slf4j:slf4j-simple:1.7.36"]
    if tools:
        wanted.append(f"org.apache.kafka:kafka-tools:{version}")
    progress(f"Looking up Apache Kafka {version} (about 50 MB, fetched once)")
    named, needed = context.resolver.resolve([context.create_dependency(each) for each in wanted])
    # slf4j-simple is the one logging back end.
    artifacts = [
        each.artifact
        for each in (*named, *needed)
        if each.scope in (None, "compile", "runtime")
        if not any(name in each.artifact.filename for name in ("reload4j", "slf4j-log4j12"))
    ]
    for done, artifact in enumerate(artifacts, start=1):
        progress(f"Downloading {done} of {len(artifacts)}: {artifact.filename}")
        shutil.copyfile(artifact.resolve(), partial / "jars" / artifact.filename)
    (partial / "jars").rename(target)
    shutil.rmtree(partial)
