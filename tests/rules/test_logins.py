"""Config providers, JAAS, Spring Boot's keys and the JDK's truststore. Nothing here connects."""

import os
import ssl
import threading
import warnings

import jks
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from kafkatui.cluster.credentials import Credentials
from kafkatui.settings import files
from kafkatui.settings.options import Options, resolve
from kafkatui.settings.properties import read_properties
from kafkatui.settings.settings import Sasl
from tests.rig.secured import OAUTH, PEM, PLAIN, SCRAM, certificate
from tests.rules.test_settings import refusal

BASE = "bootstrap.servers=one:1\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
TLS = "bootstrap.servers=one:1\nsecurity.protocol=SSL\n"
ME = Sasl("PLAIN", "me", "hunter2")
LOGIN = f'{PLAIN} required username="me" password="hunter2";'
STOCK = "org.apache.kafka.common.config.provider"
DECLARED = f"""config.providers=secrets, mounted,vars,aws,classless
config.providers.secrets.class={STOCK}.FileConfigProvider
config.providers.mounted.class={STOCK}.DirectoryConfigProvider
config.providers.vars.class={STOCK}.EnvVarConfigProvider
config.providers.aws.class=com.amazonaws.SecretsManagerConfigProvider
"""
SPRING = """spring.kafka.bootstrap-servers=one:1
spring.kafka.security.protocol=SASL_PLAINTEXT
spring.kafka.properties.sasl.mechanism=PLAIN
"""
SPRING_LOGIN = f"{SPRING}spring.kafka.properties[sasl.jaas.config]={LOGIN}\n"


@pytest.fixture(autouse=True)
def secrets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("KAFKA_OPTS", "JDK_JAVA_OPTIONS", "SPRING_PROFILES_ACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MY_SECRET", "hunter2")
    (tmp_path / "secrets").write_text(
        "pw=hunter2\na\\:b = hunter2 \nsasl.password=hunter\\u0032\nloop=${file:secrets:loop}\n"
        f'empty=\nline={LOGIN}\nboth=username="me" password="hunter2"\n'
    )
    (tmp_path / "pw").write_text("hunter2 \r\n \r\n")
    (tmp_path / "huge").write_text("#" * (2 << 20))
    os.mkfifo(tmp_path / "pipe")


@pytest.fixture
def read(tmp_path):
    def settings(content, *properties):
        path = tmp_path / "resources" / "client.properties"
        path.parent.mkdir(exist_ok=True)
        path.write_text(content)
        return resolve(Options(command_config=str(path), properties=properties))

    return settings


@pytest.fixture
def jaas_file(tmp_path, monkeypatch):
    def name(content, option="-Djava.security.auth.login.config={}"):
        (tmp_path / "jaas.conf").write_text(content)
        monkeypatch.setenv("KAFKA_OPTS", option.format(tmp_path / "jaas.conf"))

    return name


@pytest.fixture(scope="module")
def old_root():
    """A key, and its certificate in DER with the serial number 0, like some roots in cacerts."""
    key, signed = certificate("root")
    der = signed.public_bytes(serialization.Encoding.DER)
    serial = signed.serial_number.to_bytes(signed.serial_number.bit_length() // 8 + 1)
    der = bytearray(der.replace(bytes([2, len(serial)]) + serial, b"\2\1\0"))
    for at in (2, 6):  # The lengths of the certificate and of its signed part.
        der[at : at + 2] = (int.from_bytes(der[at : at + 2]) - len(serial) + 1).to_bytes(2)
    return key, bytes(der)


@pytest.mark.parametrize("kind", ["jks", "pkcs12", "pem", "der"])
def test_a_root_with_the_serial_number_0_is_trusted_silently(read, tmp_path, old_root, kind):
    key, der = old_root
    with warnings.catch_warnings(action="ignore"):
        parsed = x509.load_der_x509_certificate(der)
        assert parsed.serial_number == 0
        locked = serialization.BestAvailableEncryption(b"changeit")
        stores = {
            "jks": jks.KeyStore.new("jks", [jks.TrustedCertEntry.new("a", der)]).saves("changeit"),
            "pkcs12": pkcs12.serialize_key_and_certificates(None, None, None, [parsed], locked),
            "pem": parsed.public_bytes(PEM),
            "der": der,
        }
    (tmp_path / "store").write_bytes(stores[kind])
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (tmp_path / "own").write_bytes(key.private_bytes(PEM, *plain) + stores["pem"])
    text = f"{TLS}ssl.truststore.location=store\nssl.truststore.password=changeit"
    with warnings.catch_warnings(record=True, action="always") as caught:
        context = Credentials(read(text, "ssl.keystore.location=own")).tls
    assert not caught and context.get_ca_certs(binary_form=True) == [der]


def test_a_damaged_certificate_names_its_file(read, tmp_path):
    (tmp_path / "ca").write_text(ssl.DER_cert_to_PEM_cert(b"no certificate"))
    assert "Cannot open ssl.ca.location ca" in refusal(read, TLS, "ssl.ca.location=ca")


def test_a_pipe_is_read_if_somebody_writes_to_it(tmp_path):
    threading.Thread(target=(tmp_path / "pipe").write_text, args=[TLS], daemon=True).start()
    assert resolve(Options(command_config="pipe")).servers == "one:1"


def test_a_silent_pipe_does_not_hang(read, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PIPE_WAIT_S", 0.05)
    assert "gave nothing" in refusal(read, TLS, "ssl.ca.location=pipe")
    assert "gave nothing" in refusal(resolve, Options(command_config="pipe"))
    (tmp_path / "pipe").write_text("")  # Lets the abandoned readers end.


def test_a_key_in_place_of_its_path_is_not_quoted(read):
    assert "file's path" in refusal(read, TLS, "ssl.key.location=-----BEGIN KEY-----hunter2")


def test_the_jvms_truststore_only_adds_to_the_systems(read, tmp_path, monkeypatch, old_root):
    own, system = ssl.DER_cert_to_PEM_cert(old_root[1]), certificate("system")[1].public_bytes(PEM)
    (tmp_path / "own").write_text(own)
    (tmp_path / "system").write_bytes(system)
    monkeypatch.setenv("SSL_CERT_FILE", "system")
    monkeypatch.setenv("KAFKA_OPTS", "-Djavax.net.ssl.trustStore=own")
    assert read(TLS).tls.authorities == own + system.decode()
    assert read(TLS, "ssl.ca.location=system").tls.authorities == system.decode()
    for unusable in ("missing", "pipe", "secrets"):
        monkeypatch.setenv("KAFKA_OPTS", f"-Djavax.net.ssl.trustStore={unusable}")
        assert read(TLS).tls.authorities is None


@pytest.mark.parametrize("no", ["false", "F", "0"])
def test_kcats_ways_to_say_false(read, no):
    assert not read(TLS, f"enable.ssl.certificate.verification={no}").tls.verify_certificate


def test_a_default_class_may_be_spelled_out(read):
    stock = "org.apache.kafka.common.security"
    settings = read(
        f"{BASE}sasl.jaas.config={LOGIN}",
        "security.protocol=SASL_SSL",
        f"ssl.engine.factory.class={stock}.ssl.DefaultSslEngineFactory",
        f"sasl.login.class={stock}.authenticator.DefaultLogin",
        f"sasl.client.callback.handler.class={stock}.authenticator.SaslClientCallbackHandler",
    )
    assert settings.sasl == ME


def both_spellings(password):
    yield "sasl.username=me", f"sasl.password={password}"
    yield (f"sasl.jaas.config={LOGIN.replace('hunter2', password)}",)


@pytest.mark.parametrize(
    "written",
    [
        "${secrets:secrets:pw}",
        "${secrets:secrets:a:b}",
        "${secrets:secrets:sasl.password}",
        "${mounted:.:pw}",
        "${vars:MY_SECRET}",
        "${vars::MY_SECRET}",
    ],
)
def test_a_provider_under_the_users_own_alias(read, written):
    for login in both_spellings(written):
        assert read(BASE + DECLARED, *login).sasl == ME


@pytest.mark.parametrize(
    ("written", "password"),
    [
        ("${file:secrets:pw}", "hunter2"),
        ("${dir:.:pw}-${directory:.:pw}-${env:MY_SECRET}", "hunter2-hunter2-hunter2"),
        ("${file:secrets:loop}", "${file:secrets:loop}"),
        *((each, each) for each in ("a${b", "${a}", "${a:b", "a${b:c}", "${a:b}c", "${env:a")),
    ],
)
def test_undeclared_aliases_and_passwords_that_look_like_them(read, written, password):
    for login in both_spellings(written):
        assert read(BASE, *login).sasl.password == password


@pytest.mark.parametrize(
    "line", ["${file:secrets:line}", f"{PLAIN} required ${{file:secrets:both}};"]
)
def test_a_provider_may_give_more_than_one_option(read, line):
    assert read(BASE, f"sasl.jaas.config={line}").sasl == ME


def test_somebody_elses_environment_provider(read):
    login = "sasl.username=me", "sasl.password=${env:MY_SECRET}"
    assert read(f"{BASE}config.providers.env.class=a.EnvProvider", *login).sasl == ME


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("${other:kafka:hunter2}", "config.providers.other.class is not set"),
        ("${other:${env:MY_SECRET}:pw}", "config.providers.other.class is not set"),
        ("a${classless:hunter2}", "config.providers.classless.class is not set"),
        ("a${aws:hunter2:pw}", "'aws' (SecretsManagerConfigProvider), which needs Java"),
        ("${file:${env:MY_SECRET}:pw}", "Write the inner one out"),
        ("${vars:MY_SECRET:hunter2}", "no path and no default"),
        ("${secrets:hunter2}", "${secrets:FILE:KEY}"),
        ("${mounted:.:../pw}", "${mounted:DIRECTORY:FILE_NAME}"),
        ("${file:pw:login}", "needs 'login' from pw"),
        ("${file:secrets:empty}", "The password is missing or empty"),
        ("${file:missing:pw}", "No such file"),
        ("${file:pipe:pw}", "a regular file"),
        ("${file:.:pw}", "a regular file"),
        ("${dir:.:pipe}", "a regular file"),
        ("${file:huge:pw}", "the limit"),
        ("${env:MY_SECRET}" * 101, "Use fewer"),
    ],
    ids=lambda value: value[:40],
)
def test_what_no_provider_gives_is_never_the_password(read, written, message):
    for login in both_spellings(written):
        assert message in refusal(read, BASE + DECLARED, *login)


def test_a_value_that_is_not_needed_asks_no_provider(read, old_root):
    unused = ("client.id", "ssl.key.password", "ssl.keystore.password", "ssl.truststore.password")
    trust = f"ssl.ca.pem={ssl.DER_cert_to_PEM_cert(old_root[1])}"
    assert read(TLS, trust, *(f"{key}=${{other:a}}" for key in unused)) == read(TLS, trust)


@pytest.mark.parametrize(
    ("options", "password"),
    [
        ('/* it\'s "ours"; */ password="a"; /* end */', "a"),
        ('password/**/=/* old */"a" /* password="b" */;', "a"),
        ("password = /* old */ a ;", "a"),
        ('password="a"; // password="b";', "a"),
        ('// password="b"\n password= // new\n "a";', "a"),
        ("password=#a; # rotated", "#a"),
        ('password="a" // no semicolon', "a"),
        ('password="a/* b */c//d";', "a/* b */c//d"),
        ("password='//';", "//"),
        ("password=//a//b;", "//a//b"),
        ("password=/*a;", "/*a"),
    ],
)
def test_comments_in_a_jaas_line(read, options, password):
    line = f"sasl.jaas.config=/* ours */ {PLAIN} /**/ required username=me {options}"
    assert read(BASE, line).sasl.password == password


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('// ours \\\n username="me" password="hunter2";', "Write the comment as /* … */"),
        ('/* ours username="me" password="hunter2";', "cannot be read"),
    ],
)
def test_a_comment_that_hides_the_login(read, options, message):
    assert message in refusal(read, f"{BASE}sasl.jaas.config={PLAIN} required {options}")


@pytest.mark.parametrize(
    "option",
    [
        "-Xmx1g -Djava.security.auth.login.config=old -Djava.security.auth.login.config={}",
        "-Djava.security.auth.login.config=={}",
        "-Djava.security.auth.login.config=file://{}",
        '-Djava.security.auth.login.config="{}"',
        "-Downer=O'Brien -Djava.security.auth.login.config={}",
    ],
)
def test_a_jaas_file_in_kafka_opts(read, jaas_file, option):
    others = f'KafkaServer {{ {PLAIN} required username="broker" password="}};"; }};'
    scram = f'{SCRAM} required username="you" password="other";'
    jaas_file(
        f"# Ours\n// KafkaClient {{\n{others}\nKafkaClient {{\n{scram}\n{LOGIN}\n}};\n", option
    )
    assert read(BASE).sasl == ME
    assert read(BASE, "sasl.mechanism=SCRAM-SHA-256").sasl.username == "you"


def test_a_jaas_file_takes_system_properties(read, jaas_file):
    text = f"KafkaClient {{ {LOGIN.replace('hunter2', '${kafka.pw}')} }};"
    jaas_file(text)
    assert "-Dkafka.pw=" in refusal(read, BASE)
    jaas_file(text, "-Dkafka.pw=hunter2 -Djava.security.auth.login.config={}")
    assert read(BASE).sasl == ME


def test_a_jaas_file_is_not_read_if_the_login_is_given(read, jaas_file):
    jaas_file("damaged")
    for login in both_spellings("hunter2"):
        assert read(BASE, *login).sasl == ME
    assert read(TLS).sasl is None
    oauth = ("client.id=me", "client.secret=hunter2", "token.endpoint.url=http://localhost")
    login = (f"sasl.oauthbearer.{each}" for each in oauth)
    assert read(BASE, "sasl.mechanism=OAUTHBEARER", *login).sasl.username == "me"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no login in a KafkaClient section"),
        (f"KafkaServer {{ {LOGIN} }};", "no login in a KafkaClient section"),
        (f"KafkaClient {{\n{LOGIN[:-1]}\n}};", "after line 2"),
        (LOGIN, "after line 1"),
        ("KafkaClient { a.Krb5LoginModule required; };", "Use PlainLoginModule in the JAAS file"),
        (f"KafkaClient {{ {PLAIN} required password=hunter2; }};", "or both in the JAAS file"),
    ],
)
def test_a_bad_jaas_file(read, jaas_file, content, message):
    jaas_file(content)
    said = refusal(read, BASE)
    assert message in said and "jaas.conf" in said


@pytest.mark.parametrize(
    ("path", "message"),
    [("pipe", "a regular file"), (".", "a regular file"), ("huge", "limit"), ("no", "No such")],
)
def test_a_jaas_file_that_cannot_be_read(read, monkeypatch, path, message):
    monkeypatch.setenv("KAFKA_OPTS", f"-Djava.security.auth.login.config={path}")
    assert message in refusal(read, BASE)


@pytest.mark.parametrize("client", ["", "admin.", "consumer.", "producer.", "streams."])
def test_springs_keys_for_any_client(read, tmp_path, client):
    text = f"{SPRING_LOGIN}spring.kafka.properties.request.timeout.ms=${{UNSET_WAIT:9000}}\n"
    settings = read(text.replace("spring.kafka.", f"spring.kafka.{client}"))
    assert (settings.servers, settings.sasl) == ("one:1", ME)
    assert read_properties(settings.command_config)["request.timeout.ms"] == "9000"


@pytest.mark.parametrize(
    ("lines", "servers"),
    [
        (["bootstrapServers=a:1"], "a:1"),
        (["bootstrap_servers[0]=a:1", "bootstrap_servers[1]=b:2"], "a:1,b:2"),
        (["properties.[bootstrap.servers]=a:1", "bootstrap-servers=b:2"], "a:1"),
        (["admin.properties.bootstrap.servers=a:1", "bootstrap-servers=b:2"], "a:1"),
        (["bootstrap-servers=a:1", "consumer.bootstrap-servers=b:2"], "a:1"),
        (["producer.bootstrap-servers=b:2", "consumer.bootstrap-servers=a:1"], "a:1"),
        (["admin.client-id=me", "producer.bootstrap-servers=a:1"], "a:1"),
    ],
)
def test_which_of_springs_addresses_is_used(read, lines, servers):
    assert read("".join(f"spring.kafka.{line}\n" for line in lines)).servers == servers


def test_a_login_is_not_sent_to_another_cluster(read):
    consumer = SPRING_LOGIN.replace("spring.kafka.", "spring.kafka.consumer.")
    for other in ("spring.kafka.bootstrap-servers", "bootstrap.servers"):
        settings = read(f"{consumer}{other}=two:2")
        assert (settings.servers, settings.sasl) == ("two:2", None)
        assert read(f"{consumer}{other}=${{UNSET_A:one:1}}").sasl == ME


@pytest.mark.parametrize(
    ("written", "password"),
    [
        ("${MY_SECRET}", "hunter2"),
        ("${my.secret:other}", "hunter2"),
        ("${UNSET_A:${UNSET_B:a:{b}}}", "a:{b}"),
        ("${app.password}", "hunter2!"),
        ("${env:MY_SECRET}", "hunter2"),
        ("${secrets:secrets:pw}", "hunter2"),
        ("a${b", "a${b"),
        ("\\\\${MY_SECRET}", "${MY_SECRET}"),
    ],
)
def test_springs_placeholders(read, written, password):
    others = (
        "app.password=${MY_SECRET}!\nmy.secret=loses to the environment\n"
        "spring.kafka.client-id=${random.uuid}\nspring.kafka.properties.ignored=${UNSET_A}\n"
        f"spring.kafka.properties.config.providers.secrets.class={STOCK}.FileConfigProvider\n"
    )
    assert read(SPRING_LOGIN.replace("hunter2", written) + others).sasl.password == password


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("${unset.password}", "environment variable UNSET_PASSWORD"),
        ("${secrets:kafka:hunter2}", "config provider 'secrets'"),
        ("${loop}", "form a loop"),
        ("${wide0}", "too many"),
    ],
)
def test_a_spring_placeholder_without_a_value(read, written, message):
    wide = "".join(f"wide{n}=" + f"${{wide{n + 1}}}" * 9 + "\n" for n in range(15))
    text = f"{SPRING_LOGIN.replace('hunter2', written)}loop=${{loop}}\n{wide}"
    assert message in refusal(read, text)


def test_an_option_stands_in_for_a_spring_placeholder(read):
    assert read(SPRING_LOGIN.replace("hunter2", "${UNSET_A}"), "sasl.password=hunter2").sasl == ME


def test_springs_jaas_keys(read):
    keys = ("enabled=true", f"login-module={PLAIN}", "options.username=me", 'options[password]="')
    text = SPRING + "".join(f"spring.kafka.jaas.{key}\n" for key in keys)
    assert read(text).sasl == Sasl("PLAIN", "me", '"')


@pytest.mark.parametrize(
    "location", ["classpath:a b", "classpath:/a b", "a b", "file:resources/a b", "file://{}/a%20b"]
)
@pytest.mark.parametrize(
    "key", ["kafka.ssl.trustStoreLocation", "ssl.bundle.jks.b.truststore.location"]
)
def test_springs_resources(read, tmp_path, old_root, key, location):
    (resources := tmp_path / "resources").mkdir()
    (resources / "a b").write_bytes(old_root[1])
    text = f"spring.kafka.security.protocol=SSL\nspring.{key}={location.format(resources)}\n"
    if "bundle" in key:
        text += "spring.kafka.ssl.bundle=b"
    assert read(text).tls.authorities == ssl.DER_cert_to_PEM_cert(old_root[1])


def test_only_the_active_spring_profile_counts(read, monkeypatch):
    def document(profile, servers):
        condition = f"spring.config.activate.on-profile={profile}"
        return f"#---\n{condition}\nspring.kafka.bootstrap-servers={servers}\n"

    text = SPRING_LOGIN + document("test", "test:1") + document("prod,live", "prod:1")
    assert read(text).servers == "one:1"
    assert read(text + document("!prod", "other:1")).servers == "other:1"
    assert read(f"spring.profiles.active=test\n{text}").servers == "test:1"
    monkeypatch.setenv("SPRING_PROFILES_ACTIVE", "prod")
    assert read(f"spring.profiles.active=test\n{text}").servers == "prod:1"
    assert "profile expression" in refusal(read, text + document("prod & eu", "eu:1"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("spring:\n  kafka:\n    bootstrap-servers: one:1\n", "is YAML"),
        (f"{SPRING}spring.kafka.ssl.bundle=other", "bundle 'other' is not in this file"),
    ],
)
def test_a_spring_file_that_cannot_be_used(read, content, message):
    assert message in refusal(read, content)


@pytest.mark.parametrize(("written", "encoded"), [("TRUE", True), ("false", False), ("", False)])
def test_the_oauth_header_is_encoded_on_request(read, jaas_file, written, encoded):
    jaas_file(f'KafkaClient {{ {OAUTH} required clientId="me" clientSecret="hunter2"; }};')
    oauth = ("token.endpoint.url=http://localhost", f"header.urlencode={written}")
    sasl = read(BASE, "sasl.mechanism=OAUTHBEARER", *(f"sasl.oauthbearer.{k}" for k in oauth)).sasl
    assert (sasl.username, sasl.urlencode_header) == ("me", encoded)


@pytest.mark.timeout(30)
@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        (BASE, "\n"),
        (f"{BASE}sasl.password=", "${a:"),
        (f"{BASE}sasl.jaas.config={PLAIN} required ", "a=/* "),
        (f"{BASE}sasl.jaas.config={PLAIN} required ", "/* "),
        (f"{SPRING}spring.kafka.properties.sasl.password=", "${a:"),
        (f"{TLS}ssl.ca.pem=", "-----BEGIN A-----"),
    ],
    ids=["blank lines", "providers", "values", "comments", "placeholders", "pem"],
)
def test_long_input_is_scanned_once(read, start, repeated):
    assert len(refusal(read, start + repeated * (400_000 // len(repeated)))) < 300
