"""--log on the command line, as someone who writes a bug report would use it."""

import contextlib
import re

from tests.rig.kafka import kafkatui, unique
from tests.rig.scripted import ScriptedCluster

SECRET = "never-in-the-log"


def test_requests_are_logged_without_their_records(kafka, tmp_path):
    path, topic = tmp_path / "kafkatui.log", kafka.topic()
    kafka.produce(topic, [{"key": f"{SECRET}-key", "headers": {"token": f"{SECRET}-header"}}])
    produce = ["produce", topic, "--format", "lines", "--execute"]
    kafka.cli("--log", path, *produce, stdin=f"{SECRET}-value\n")
    read = kafka.cli("records", topic, "--json", "--log", path)
    assert all(f"{SECRET}-{part}" in read.out for part in ("key", "header", "value"))
    text = path.read_text()
    assert SECRET not in text
    assert "Produce partitions=1 records=1" in text and "Fetch partitions=1" in text
    for api in ("Metadata", "ListOffsets"):
        assert re.search(rf"{kafka.address} {api} v\d+ out=\d+ in=\d+ ms=[\d.]+", text), api


def test_a_failure_is_logged_and_the_output_stays_the_same(kafka, tmp_path):
    path, missing = tmp_path / "kafkatui.log", unique("missing")
    logged = kafka.cli("partitions", missing, "--log", path, code=1)
    assert logged == kafka.cli("partitions", missing, code=1) and logged.err.count("\n") == 1
    text = path.read_text()
    assert "errors=3x1" in text and f"failure unknown_topic: Topic '{missing}'" in text


def test_a_password_from_the_command_line_is_not_logged(tmp_path):
    path = tmp_path / "kafkatui.log"
    login = [
        "-Xsecurity.protocol=SASL_PLAINTEXT",
        "-Xsasl.mechanism=PLAIN",
        "-Xsasl.username=admin",
        f"-Xsasl.password={SECRET}",
    ]
    with contextlib.closing(ScriptedCluster(1)) as cluster:
        cluster[1].require_login("admin", SECRET)
        kafkatui("-b", cluster[1].address, *login, "--log", path, "--no-disk", "topics")
    assert "sasl=PLAIN" in path.read_text() and SECRET not in path.read_text()


def test_an_unwritable_log_is_refused_in_one_line(kafka, tmp_path):
    said = kafka.cli("topics", "--log", tmp_path / "missing" / "kafkatui.log", code=1)
    assert "Cannot write the log" in said.err and said.err.count("\n") == 1 and not said.out


def test_dump_logs_its_failure_although_it_needs_no_broker(tmp_path):
    path = tmp_path / "kafkatui.log"
    kafkatui("dump", tmp_path / "missing.log", "--log", path, code=1)
    assert "The command failed" in path.read_text()
