"""MSK IAM on a real broker, which checks each signature with AWS's Java SDK. It is not MSK."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from kafkatui.cluster import aws_keys, clients, metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.consumer import Appetite, Feed, Fetched
from kafkatui.demo.broker import Node, free_port, scratch_directory
from kafkatui.settings.options import Options, resolve
from tests.rig import nodes
from tests.rig.changing import end_guardians
from tests.rig.docker import need
from tests.rig.kafka import Kafka, classpath, find_java, kafkatui
from tests.rig.msk import SECRET_KEY, iam_file, library, made_up_aws, oauth_file
from tests.rig.reference import ROOT
from tests.rig.secured import OAUTH, SECRET
from tests.rig.waiting import until

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(nodes.WITH_ZOOKEEPER, reason="the broker is set up for KRaft"),
]
ROLE = 'awsRoleArn="arn:aws:iam::123456789012:role/inspector"'
REGION = "eu-west-1"


@pytest.fixture(scope="module")
def msk():
    """Its IAM listener ends each session after 2 s, unless the client logs in again."""
    with scratch_directory() as directory:
        java, path = find_java(), f"{classpath()}:{library()}:{directory}"
        jars = ":".join(map(str, [*Path(classpath()).parent.glob("kafka-clients*"), library()]))
        modules = subprocess.run([java, "--list-modules"], capture_output=True, text=True).stdout
        need("jdk.compiler" in modules, "a Java compiler")
        javac = [java, "--module", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none"]
        source = ROOT / "tests/rig/java/IamValidator.java"
        subprocess.run([*javac, "-cp", jars, "-d", directory, source], check=True)
        node, address, logins = Node(directory, path), f"127.0.0.1:{free_port()}", directory / "who"
        logins.touch()
        node.properties["listeners"] += f",IAM://{address}"
        node.properties["advertised.listeners"] += f",IAM://{address}"
        protocols = "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,IAM:SASL_PLAINTEXT"
        options = f'secret="{SECRET_KEY}" region="{REGION}" logins="{logins}"'
        node.properties |= {
            "listener.security.protocol.map": protocols,
            "sasl.enabled.mechanisms": "OAUTHBEARER",
            "connections.max.reauth.ms": "2000",
            "listener.name.iam.oauthbearer.sasl.server.callback.handler.class": "IamValidator",
            "listener.name.iam.oauthbearer.sasl.jaas.config": (
                f'{OAUTH} required unsecuredLoginStringClaim_sub="broker" {options};'
            ),
        }
        try:
            nodes.start([node])
            cluster = Kafka(node)
            cluster.iam, cluster.logins = address, logins
            yield cluster
        finally:
            end_guardians()
            node.stop()


@pytest.fixture(autouse=True)
def aws(tmp_path, monkeypatch):
    with made_up_aws(tmp_path, monkeypatch) as stand_in:
        monkeypatch.setenv("AWS_REGION", REGION)
        stand_in.write_keys(default="FIRST")
        yield stand_in


@pytest.fixture
def written(msk, tmp_path):
    def write(form, options=""):
        (tmp_path / "client.properties").write_text(form(msk.iam, options, "SASL_PLAINTEXT"))
        msk.logins.write_text("")
        return str(tmp_path / "client.properties")

    return write


@pytest.mark.parametrize(("form", "options"), [(iam_file, ROLE), (oauth_file, "")])
def test_both_clients_and_the_guardian_log_in(msk, written, tmp_path, form, options):
    topic, log = msk.topic(), tmp_path / "log"
    common = "--command-config", written(form, options), "--log", log, "--no-disk"
    said = []

    def run(*words, stdin=""):
        result = kafkatui(*common, *words, stdin=stdin, process=True)
        said.append(result.text)
        return result

    run("produce", topic, "--format", "lines", "--execute", stdin="a\nb\n")
    assert len(run("records", topic).out.splitlines()) == 2
    run("export", topic, "-o", tmp_path / "saved.jsonl")
    assert '"records": 2' in (tmp_path / "saved.jsonl").read_text()
    run("set-config", topic, "retention.ms=30d", "--for", "3s", "--execute")
    until(lambda: not msk.overrides(topic), "the guardian to restore the topic")

    signers = {name.rstrip("0123456789") for name in msk.logins.read_text().split()}
    assert signers == {"ROLE" if options else "FIRST"}
    journal = [path for path in Path(os.environ["XDG_STATE_HOME"]).rglob("*") if path.is_file()]
    assert journal
    for text in (*said, *(path.read_text("latin-1") for path in (log, *journal))):
        assert SECRET not in text and "aHR0cHM6" not in text  # How each token starts.


def test_a_signature_for_another_region_is_refused(written, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "us-east-2")
    said = kafkatui("--command-config", written(iam_file), "topics", code=1).err
    assert "refused the login of the default AWS identity" in said


def test_reading_outlasts_sessions_and_keys(msk, written, aws, monkeypatch):
    monkeypatch.setattr(aws_keys, "KEEP_KEYS_S", 0)
    monkeypatch.setattr(clients, "_TOKEN_ASKED_EVERY_S", 2)
    topic = msk.topic()
    brokers = Brokers(resolve(Options(command_config=written(iam_file))))
    metadata.topology(brokers)
    feed = Feed(brokers, topic, [1], Appetite(1 << 20, 1 << 20, 100), None, committed=False)
    feed.start({0: 0})

    def records():
        return sum(len(each) for each in feed.poll(0.1) if isinstance(each, Fetched))

    with contextlib.closing(feed):
        for name in ("SECOND", "THIRD"):
            aws.write_keys(default=name)
            # Our own connections are idle, so this login is confluent-kafka's.
            until(lambda name=name: not records() and name in msk.logins.read_text(), name)
            msk.produce(topic, [name])
            assert until(records, "a record") == 1
    assert topic in metadata.topology(brokers).topics
    assert brokers.roster.link(1).drops == 0
