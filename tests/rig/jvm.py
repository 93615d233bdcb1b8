"""Java starts Kafka much sooner from an archive of its classes, which is made once and cached."""

import contextlib
import hashlib
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from platformdirs import user_cache_path

from kafkatui.demo.broker import JVM, scratch_directory
from kafkatui.model.problem import Failure
from tests.rig import nodes
from tests.rig.kafka import VERSION, classpath, find_java

OPTIONS = "JDK_JAVA_OPTIONS"
FRUGAL = (
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    # These say when the broker has started.
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaServer=info",
)


def archive_path():
    """An archive fits one build of Java and one set of jars."""
    java = Path(find_java()).resolve()
    build = hashlib.sha256(f"{java} {java.stat().st_mtime_ns}".encode()).hexdigest()[:8]
    return user_cache_path("kafkatui") / "kafka" / f"{VERSION}-tools-{build}.jsa"


def options():
    """For `OPTIONS`. Java passes over an archive that does not fit."""
    flags = " ".join(FRUGAL)
    with contextlib.suppress(Failure):  # The tests of the rules need no Java.
        if (archive := archive_path()).exists():
            flags += f' -Xlog:disable "-XX:SharedArchiveFile={archive}"'
    return flags


def make_archive(exercises):
    """Of the classes that a broker loads, and that each of `exercises(node)` loads against it."""
    archive = archive_path()
    if archive.exists():
        return
    with scratch_directory() as directory:
        java = [find_java(), *JVM, "-cp", classpath()]

        def noting(name):
            return {OPTIONS: f'{options()} "-XX:DumpLoadedClassList={directory}/{name}.classes"'}

        def exercise(number, words):
            env = {**os.environ, **noting(number)}
            subprocess.run([*java, *words], env=env, capture_output=True, timeout=120)

        with nodes.unstarted() as (node,):
            for step in (node.format, node.start):
                with mock.patch.dict(os.environ, noting(step.__name__)):
                    step()
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(lambda each: exercise(*each), enumerate(exercises(node))))
            node.stop(clean=True)
        # Each list numbers its classes afresh, and names the source of those that Java generated.
        lines = [
            re.sub(r" id: \d+$", "", line)
            for file in directory.glob("*.classes")
            for line in file.read_text().splitlines()
            if " source: " not in line
        ]
        (directory / "all").write_text("\n".join(dict.fromkeys(lines)) + "\n")
        draft = archive.with_suffix(f".{os.getpid()}")
        dump = [f"-XX:SharedClassListFile={directory}/all", f"-XX:SharedArchiveFile={draft}"]
        done = subprocess.run([*java, "-Xshare:dump", *dump], capture_output=True, text=True)
        if done.returncode == 0:
            draft.replace(archive)
        else:
            draft.unlink(missing_ok=True)
            print(f"Java made no class archive, so the tests will be slower: {done.stdout[-300:]}")
