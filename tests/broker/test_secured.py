"""The credentials files that people already have, and each way of getting them wrong."""

import contextlib
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion
from cryptography.hazmat.primitives import serialization

from kafkatui.cluster import metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.settings.options import Options, resolve
from tests.rig.docker import need
from tests.rig.kafka import is_before, java, kafkatui
from tests.rig.secured import (
    CLIENT_SECRET,
    KEY_PASSWORD,
    OAUTH,
    ODD_CLIENT_SECRET,
    PASSWORD,
    PEM,
    PLAIN,
    SCRAM,
    SECRET,
    STORE_PASSWORD,
    certificate,
    secured_broker,
    token_server,
)
from tests.rig.waiting import until

TRUST_JKS = "ssl.truststore.location={dir}/trust.jks\nssl.truststore.password=" + STORE_PASSWORD
TRUST_PEM = "ssl.truststore.type=PEM\nssl.truststore.location={dir}/ca.crt"
PROVIDERS = "org.apache.kafka.common.config.provider"
FILES = {
    "scram with jks": f"""
        # As the platform team hands it out
        bootstrap.servers = {{SASL_SSL}}
        security.protocol : SASL_SSL
        sasl.mechanism SCRAM-SHA-512
        sasl.jaas.config={SCRAM} required \\
            username="admin" \\
            password="{PASSWORD}";
        {TRUST_JKS}
        key.deserializer=org.apache.kafka.common.serialization.StringDeserializer
        schema.registry.basic.auth.user.info=${{{{file:/etc/registry:login}}}}
    """,
    "scram 256 with pkcs12": f"""
        bootstrap.servers=SASL_SSL://{{SASL_SSL}}
        security.protocol=SASL_SSL
        sasl.mechanism=SCRAM-SHA-256
        sasl.jaas.config={SCRAM} required username='admin' password='{PASSWORD}';
        ssl.truststore.type=PKCS12
        ssl.truststore.location={{dir}}/trust.p12
        ssl.truststore.password={STORE_PASSWORD}
    """,
    "plain without tls": f"""
        bootstrap.servers={{SASL_PLAINTEXT}}
        security.protocol=SASL_PLAINTEXT
        sasl.mechanism=PLAIN
        sasl.jaas.config={PLAIN} required username=admin password="{PASSWORD}";
    """,
    "jks without its password": """
        bootstrap.servers={TLS}
        security.protocol=SSL
        ssl.truststore.location={dir}/trust.jks
    """,
    "oauth": f"""
        bootstrap.servers={{SASL_SSL}}
        security.protocol=SASL_SSL
        sasl.mechanism=OAUTHBEARER
        sasl.login.callback.handler.class={OAUTH.removesuffix("Module")}CallbackHandler
        sasl.oauthbearer.token.endpoint.url={{tokens}}/token
        sasl.jaas.config={OAUTH} required clientId="inspector" clientSecret="{CLIENT_SECRET}" \\
            scope="kafka read" extension_logicalCluster="one";
        {TRUST_PEM}
    """,
    "mutual jks": f"""
        bootstrap.servers={{MUTUAL}}
        security.protocol=SSL
        {TRUST_JKS}
        ssl.keystore.location={{dir}}/client.jks
        ssl.keystore.password={STORE_PASSWORD}
        ssl.key.password={KEY_PASSWORD}
    """,
    "mutual pkcs12": f"""
        bootstrap.servers={{MUTUAL}}
        security.protocol=SSL
        {TRUST_JKS}
        ssl.keystore.type=PKCS12
        ssl.keystore.location={{dir}}/client.p12
        ssl.keystore.password={STORE_PASSWORD}
    """,
    "mutual pem file": f"""
        bootstrap.servers={{MUTUAL}}
        security.protocol=SSL
        {TRUST_PEM}
        ssl.keystore.type=PEM
        ssl.keystore.location={{dir}}/client.pem
    """,
    "mutual pem inline": """
        bootstrap.servers={MUTUAL}
        security.protocol=SSL
        ssl.truststore.type=PEM
        ssl.truststore.certificates={ca_crt}
        ssl.keystore.type=PEM
        ssl.keystore.certificate.chain={client_crt}
        ssl.keystore.key={client_key}
    """,
    "kcat scram": f"""
        metadata.broker.list={{SASL_SSL}}
        security.protocol=sasl_ssl
        sasl.mechanisms=SCRAM-SHA-512
        sasl.username=admin
        sasl.password={PASSWORD}
        ssl.ca.location={{dir}}/ca.crt
    """,
    "kcat mutual": f"""
        bootstrap.servers={{MUTUAL}}
        security.protocol=ssl
        ssl.ca.location={{dir}}/ca.crt
        ssl.certificate.location={{dir}}/client.crt
        ssl.key.location={{dir}}/client.locked.key
        ssl.key.password={KEY_PASSWORD}
    """,
    "kcat oauth": f"""
        bootstrap.servers={{SASL_SSL}}
        security.protocol=sasl_ssl
        sasl.mechanisms=OAUTHBEARER
        sasl.oauthbearer.method=oidc
        sasl.oauthbearer.client.id=inspector
        sasl.oauthbearer.client.secret={CLIENT_SECRET}
        sasl.oauthbearer.token.endpoint.url={{tokens}}/undated
        ssl.ca.location={{dir}}/ca.crt
    """,
    "cacerts": """
        bootstrap.servers={TLS}
        security.protocol=SSL
        ssl.truststore.location={dir}/cacerts
        ssl.truststore.password=changeit
    """,
    "providers and comments": f"""
        bootstrap.servers={{SASL_SSL}}
        security.protocol=SASL_SSL
        sasl.mechanism=SCRAM-SHA-512
        config.providers=secrets,mounted,vars
        config.providers.secrets.class={PROVIDERS}.FileConfigProvider
        config.providers.mounted.class={PROVIDERS}.DirectoryConfigProvider
        config.providers.vars.class={PROVIDERS}.EnvVarConfigProvider
        sasl.jaas.config={SCRAM} required /* the platform's */ username="${{{{vars:LOGIN}}}}" \\
            password="${{{{secrets:{{dir}}/secrets.properties:login}}}}"; // rotated yearly
        ssl.truststore.location={{dir}}/trust.jks
        ssl.truststore.password=${{{{mounted:{{dir}}:store-password}}}}
    """,
    "kafka_opts": """
        bootstrap.servers={SASL_SSL}
        security.protocol=SASL_SSL
        sasl.mechanism=SCRAM-SHA-512
    """,
    "spring": f"""
        server.port=8080
        spring.kafka.bootstrap-servers=${{{{UNSET_BROKERS:{{SASL_SSL}}}}}}
        spring.kafka.security.protocol=SASL_SSL
        spring.kafka.properties[sasl.mechanism]=SCRAM-SHA-512
        spring.kafka.properties.sasl.jaas.config={SCRAM} required \\
            username="${{{{LOGIN}}}}" password="{PASSWORD}";
        spring.kafka.ssl.trust-store-location=file:{{dir}}/trust.jks
        spring.kafka.ssl.trust-store-password={STORE_PASSWORD}
    """,
    "spring consumer with a bundle": """
        spring.kafka.consumer.bootstrap-servers={MUTUAL}
        spring.kafka.consumer.security.protocol=SSL
        spring.kafka.consumer.ssl.bundle=kafka
        spring.ssl.bundle.pem.kafka.truststore.certificate=file://{dir}/ca.crt
        spring.ssl.bundle.pem.kafka.keystore.certificate=file:{dir}/client.crt
        spring.ssl.bundle.pem.kafka.keystore.private-key={client_key}
    """,
    "oauth urlencoded": f"""
        bootstrap.servers={{SASL_SSL}}
        security.protocol=SASL_SSL
        sasl.mechanism=OAUTHBEARER
        sasl.oauthbearer.token.endpoint.url={{tokens}}/decoding
        sasl.oauthbearer.header.urlencode=true
        sasl.jaas.config={OAUTH} required clientId="urn:inspector" \\
            clientSecret="{ODD_CLIENT_SECRET}";
        {TRUST_PEM}
    """,
    "oauth token file": f"""
        bootstrap.servers={{SASL_SSL}}
        security.protocol=SASL_SSL
        sasl.mechanism=OAUTHBEARER
        sasl.oauthbearer.token.endpoint.url=file://{{dir}}/token
        sasl.jaas.config={OAUTH} required;
        {TRUST_PEM}
    """,
}
KAFKA_OPTS = (
    "-Djava.security.auth.login.config={dir}/jaas.conf -Djavax.net.ssl.trustStore={dir}/trust.p12 "
    f"-Djavax.net.ssl.trustStorePassword={STORE_PASSWORD}"
)


@pytest.fixture(scope="module")
def secured():
    with secured_broker() as cluster, token_server() as cluster.tokens:
        cluster.orders = cluster.topic()
        cluster.produce(cluster.orders, [b"order"] * 10)
        cluster.group = cluster.commit(cluster.orders, {0: 4})
        yield cluster


@pytest.fixture
def written(secured, tmp_path, monkeypatch):
    """Writes one of the files, and returns its path."""
    monkeypatch.setenv("no_proxy", "localhost")
    monkeypatch.setenv("LOGIN", "admin")
    blanks = {name: secured.at(name) for name in secured.ports}
    for name in ("ca.crt", "client.crt", "client.key"):
        lines = (secured.stores / name).read_text().splitlines()
        blanks[name.replace(".", "_")] = " \\\n".join(lines)

    def write(name):
        options = KAFKA_OPTS.format(dir=secured.stores) if name == "kafka_opts" else ""
        monkeypatch.setenv("KAFKA_OPTS", options)
        text = FILES[name].format(dir=secured.stores, tokens=secured.tokens.url, **blanks)
        path = tmp_path / "client.properties"
        path.write_text("".join(f"{line.strip()}\n" for line in text.splitlines()))
        return path

    return write


def connect(path, *properties, **options):
    return Brokers(resolve(Options(command_config=str(path), properties=properties, **options)))


@pytest.mark.parametrize("name", FILES)
def test_groups_and_sizes_work_under_each_file(secured, written, name):
    options = ["--command-config", written(name), "--no-disk", "--json"]
    (group,) = kafkatui("groups", *options).rows
    assert (group["group"], group["committed"], group["lag"]) == (secured.group, 4, 6)
    (partition,) = kafkatui("partitions", secured.orders, *options).rows
    files = (secured.node.log_dir / f"{secured.orders}-0").glob("*.log")
    assert partition["size_bytes"] == sum(file.stat().st_size for file in files) > 0


@pytest.mark.parametrize("name", FILES)
def test_records_are_read_under_each_file(secured, written, name):
    said = kafkatui("--command-config", written(name), "records", secured.orders, "--json")
    assert len(said.lines) == 10 and not said.err


@pytest.mark.parametrize("name", ["scram with jks", "mutual pem inline"])
def test_records_are_written_under_a_login(secured, written, name):
    topic = secured.topic()
    line = "produce", topic, "--format", "lines", "--execute"
    kafkatui("--command-config", written(name), *line, stdin="v\n")
    assert secured.range(topic) == (0, 1)


def test_a_truststore_may_hold_an_intermediate_authority_and_no_other_is_trusted(secured, written):
    def reading(trusted):
        options = "--command-config", written("kcat scram")
        trust = "-X", f"ssl.ca.location={secured.stores}/{trusted}.crt"
        return kafkatui(*options, *trust, "records", secured.orders, code=None)

    assert len(reading("branch").out.splitlines()) == 10
    assert "is not trusted" in reading("stranger").err
    assert "must hold the CA that signed" in reading("server").err


def test_cacerts_connects_without_a_warning(secured, written):
    said = kafkatui("--command-config", written("cacerts"), "topics", process=True)
    assert secured.orders in said.out and not said.err


@pytest.mark.parametrize(
    "name", ["scram with jks", "mutual pem inline", "providers and comments", "kafka_opts"]
)
def test_these_are_files_that_kafkas_tools_accept(secured, written, name, monkeypatch):
    if name == "providers and comments" and is_before("3.5"):
        pytest.skip("the environment provider came with Kafka 3.5")
    path = written(name)
    # Kafka's scripts hand KAFKA_OPTS to the JVM, and this test starts one without them.
    monkeypatch.setenv("JDK_JAVA_OPTIONS", os.environ["KAFKA_OPTS"], prepend=" ")
    servers = resolve(Options(command_config=str(path))).servers
    options = ("--bootstrap-server", servers, "--command-config", path)
    assert secured.orders in java("TopicCommand", *options, "--list").stdout


@pytest.mark.parametrize("name", ["kcat scram", "kcat mutual"])
def test_these_are_files_that_kcat_accepts(secured, written, name):
    need(shutil.which("kcat"), "kcat")
    path = written(name)
    # The librdkafka in Debian's kcat is too old for today's brokers' SCRAM.
    path.write_text(path.read_text().replace("SCRAM-SHA-512", "PLAIN"))
    listed = subprocess.run(["kcat", "-F", path, "-L"], capture_output=True, text=True)
    assert secured.orders in listed.stdout, listed.stderr


MISTAKES = [
    ("kcat scram", [f"sasl.password={SECRET}-wrong"], "refused the login of 'admin'"),
    ("plain without tls", [f"sasl.password={SECRET}-wrong"], "refused the login of 'admin'"),
    ("plain without tls", ["sasl.mechanism=SCRAM-SHA-512"], "It offers: PLAIN"),
    ("kcat scram", ["ssl.ca.location={dir}/stranger.crt"], "is not trusted"),
    ("kcat scram", ["ssl.ca.location="], "is not trusted"),
    ("kcat scram", ["bootstrap.servers=127.0.0.1:{SASL_SSL}"], "is for another host name"),
    ("kcat scram", ["security.protocol=PLAINTEXT"], "expects TLS"),
    ("kcat scram", ["security.protocol=SASL_PLAINTEXT"], "expects TLS"),
    ("kcat scram", ["security.protocol=SSL"], "set security.protocol=SASL_SSL"),
    ("kcat scram", ["bootstrap.servers=localhost:{TLS}"], "does not use SASL"),
    ("kcat scram", ["bootstrap.servers=localhost:{SASL_PLAINTEXT}"], "does not speak TLS"),
    ("plain without tls", ["security.protocol=PLAINTEXT"], "security.protocol=SASL_PLAINTEXT"),
    ("kcat scram", ["bootstrap.servers=localhost:{nowhere}"], "connection refused"),
    ("kcat mutual", ["ssl.key.location=", "ssl.certificate.location="], "wants a client cert"),
    ("mutual pkcs12", ["ssl.keystore.location={dir}/stranger.p12"], "refused our client cert"),
    ("kcat mutual", ["ssl.certificate.location={dir}/server.crt"], "does not belong to"),
    ("kcat mutual", [f"ssl.key.password={SECRET}-wrong"], "client.locked.key: the password"),
    ("mutual jks", [f"ssl.key.password={SECRET}-wrong"], "client.jks: the password"),
    ("mutual jks", [f"ssl.truststore.password={SECRET}-wrong"], "trust.jks: the password"),
    ("mutual pkcs12", [f"ssl.keystore.password={SECRET}-wrong"], "client.p12: the password"),
    ("mutual jks", ["ssl.keystore.location={dir}/trust.p12"], "needs a private key"),
    ("kcat oauth", [f"sasl.oauthbearer.client.secret={SECRET}-wrong"], "answered 401"),
    ("oauth", ["sasl.oauthbearer.token.endpoint.url={tokens}/expired"], "not accept the token"),
    ("oauth", ["sasl.oauthbearer.token.endpoint.url={tokens}/page"], "not answer with a token"),
    ("oauth", ["sasl.oauthbearer.token.endpoint.url={tokens}/not-http"], "not answer with a token"),
    ("oauth", ["sasl.oauthbearer.token.endpoint.url={tokens}/moved"], "answered 302"),
    ("oauth", ["sasl.oauthbearer.token.endpoint.url=http://localhost:{nowhere}"], "be reached"),
    ("oauth urlencoded", ["sasl.oauthbearer.header.urlencode=false"], "header.urlencode=true"),
    ("oauth token file", ["sasl.oauthbearer.token.endpoint.url=file:{dir}"], "a regular file"),
    ("oauth token file", ["sasl.oauthbearer.token.endpoint.url=file:{dir}/jaas.conf"], "one token"),
    ("kafka_opts", [f"sasl.password={SECRET}-wrong"], "refused the login of 'admin'"),
]


@pytest.mark.parametrize(("name", "changes", "message"), MISTAKES)
def test_each_mistake_has_its_own_message(secured, written, name, changes, message):
    blanks = {"dir": secured.stores, "tokens": secured.tokens.url, "nowhere": secured.nowhere}
    flags = [f"-X{change.format(**blanks, **secured.ports)}" for change in changes]
    said = kafkatui("--command-config", written(name), *flags, "topics", code=1)
    assert message in said.err and said.err.count("\n") == 1
    assert SECRET not in said.text and not said.out


@pytest.mark.parametrize("command", ["topics", "partitions {}", "groups", "check", "records {}"])
def test_an_unreachable_advertised_address_is_named(secured, command):
    words = command.format(secured.orders).split()
    said = kafkatui("-b", secured.at("ASTRAY"), *words, code=3 if command == "check" else 1)
    assert f"localhost:{secured.nowhere}" in said.text and "advertised.listeners" in said.text


@pytest.mark.parametrize(
    ("reply", "message"),
    [(b"HTTP/1.1 400 Bad Request\r\n\r\n", "not as a Kafka broker"), (b"", "did not answer")],
)
def test_a_port_that_is_not_kafka(reply, message):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with contextlib.suppress(OSError), server.accept()[0] as client:
                while client.recv(1000):
                    client.sendall(reply)

        threading.Thread(target=serve, daemon=True).start()
        said = kafkatui("-b", f"127.0.0.1:{server.getsockname()[1]}", "topics", code=1)
    assert message in said.err


def test_a_dead_bootstrap_address_is_passed_over(secured):
    said = kafkatui("-b", f"127.0.0.1:{secured.nowhere},{secured.address}", "topics")
    assert secured.orders in said.out and not said.err


@pytest.mark.parametrize(
    "changes",
    [
        ["ssl.endpoint.identification.algorithm="],
        ["ssl.endpoint.identification.algorithm=none"],
        ["ssl.ca.location=", "enable.ssl.certificate.verification=false"],
    ],
)
def test_verification_can_be_turned_off(secured, written, changes):
    by_number = f"127.0.0.1:{secured.ports['SASL_SSL']}"
    brokers = connect(written("kcat scram"), *changes, bootstrap_server=by_number)
    assert metadata.cluster_id(brokers) == secured.node.cluster_id


def test_a_scram_login_may_hold_any_character(secured, written):
    password = f"{SECRET} \\ \"quoted\" 'too' = ; # ü"
    info = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
    user = UserScramCredentialUpsertion("a=b,c", info, password.encode())
    secured.admin.alter_user_scram_credentials([user])["a=b,c"].result()
    path = written("kcat scram")
    path.write_text(path.read_text().replace("=admin", "=a=b,c").replace(PASSWORD, password))
    until(lambda: secured.orders in kafkatui("--command-config", path, "topics", code=None).out)


@pytest.mark.parametrize(("endpoint", "fetches"), [("token", 1), ("brief", 3)])
def test_a_token_is_used_until_it_expires(secured, written, endpoint, fetches):
    url = f"sasl.oauthbearer.token.endpoint.url={secured.tokens.url}/{endpoint}"
    brokers = connect(written("oauth"), url)
    secured.tokens.requests.clear()
    for _ in range(3):
        metadata.topology(brokers)
        brokers.close()
    form = "grant_type=client_credentials&scope=kafka+read"
    assert secured.tokens.requests == [(f"/{endpoint}", form)] * fetches


@pytest.mark.parametrize("spelling", ["java", "kcat"])
def test_the_token_server_may_have_an_authority_of_its_own(secured, written, spelling, tmp_path):
    authority = certificate("tokens")
    key, signed = certificate("localhost", authority)
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (tmp_path / "own.pem").write_bytes(key.private_bytes(PEM, *plain) + signed.public_bytes(PEM))
    (tmp_path / "ca.pem").write_bytes(authority[1].public_bytes(PEM))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "own.pem")
    trust = {
        "kcat": f"https.ca.location={tmp_path}/ca.pem",
        "java": f'sasl.jaas.config={OAUTH} required ssl.truststore.location="{tmp_path}/ca.pem";',
    }
    with token_server(context) as server:
        url = f"-Xsasl.oauthbearer.token.endpoint.url={server.url}/token"
        options = ["--command-config", written("kcat oauth"), url, "topics"]
        assert "certificate" in kafkatui(*options, code=1).err
        assert secured.orders in kafkatui(*options, "-X", trust[spelling]).out


@pytest.mark.parametrize("name", ["mutual jks", "mutual pem inline"])
def test_no_unprotected_key_reaches_the_disk(secured, written, name, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    load, seen = ssl.SSLContext.load_cert_chain, []

    def watched(context, path, **options):
        seen.extend(file.read_text() for file in scratch.iterdir())
        assert Path(path).stat().st_mode & 0o077 == 0
        load(context, path, **options)

    monkeypatch.setattr(ssl.SSLContext, "load_cert_chain", watched)
    brokers = connect(written(name))
    assert secured.orders in metadata.topology(brokers).topics
    (content,) = seen
    assert content.count("PRIVATE KEY") == content.count("ENCRYPTED PRIVATE KEY") == 2
    assert not list(scratch.iterdir())
    assert "PRIVATE KEY" not in repr(brokers.settings) and SECRET not in repr(brokers.settings)


def test_a_profile_with_a_secret_from_the_environment(secured, tmp_path):
    profile = f"""
        bootstrap_server = "{secured.at("SASL_SSL")}"
        [profiles.NAME.properties]
        security.protocol = "SASL_SSL"
        sasl.mechanism = "SCRAM-SHA-512"
        sasl.username = "admin"
        sasl.password = "${{env:LOGIN}}"
        ssl.ca.location = "{secured.stores}/ca.crt"
    """
    (tmp_path / "profiles.toml").write_text(
        f"[profiles.prod]\nread_only = true{profile.replace('NAME', 'prod')}"
        f"[profiles.admin]{profile.replace('NAME', 'admin')}"
    )
    login, topic = {"LOGIN": PASSWORD}, secured.topic()
    change = ["set-config", topic, "retention.ms=999999999", "--execute", "--yes"]
    assert "variable LOGIN" in kafkatui("--profile", "prod", "topics", code=1).err
    refused = kafkatui(*change, env={**login, "KAFKATUI_PROFILE": "prod"}, code=1)
    assert "read-only" in refused.text and secured.overrides(topic) == {}
    done = kafkatui(*change, "--profile", "admin", env=login)
    assert secured.overrides(topic) == {"retention.ms": "999999999"}
    kept = [file.read_text("latin-1") for file in (tmp_path / "state").rglob("*") if file.is_file()]
    assert topic in "".join(kept) and SECRET not in "".join([*kept, refused.text, done.text])
