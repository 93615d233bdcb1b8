"""Options, properties files and profiles. Nothing here connects."""

import os
import shutil
import subprocess
import sys

import pytest

from kafkatui.model.problem import Failure
from kafkatui.settings.options import Options, resolve
from kafkatui.settings.settings import Sasl
from tests.rig.docker import need
from tests.rig.kafka import kafkatui
from tests.rig.secured import OAUTH, PLAIN, SCRAM

JAVA = f"""# Zürich
bootstrap.servers=one:1,two:2
security.protocol=SASL_PLAINTEXT
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config={SCRAM} required \\
  username="me" password="hunter2é";
"""
KCAT = """metadata.broker.list=one:1,two:2
security.protocol=sasl_plaintext
sasl.mechanisms=SCRAM-SHA-512
sasl.username=me
sasl.password=hunter2é
"""
PROFILES = """# Zürich
[profiles.prod]
bootstrap_server = ["one:1", "two:2"]
read_only = true
colour = "red"
"""
SAVED = {
    "clean": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "latin-1": lambda text: text.encode("latin-1"),
    "no last newline": lambda text: text.rstrip().encode(),
    "indented": lambda text: "".join(f"\t{line}" for line in text.splitlines(True)).encode(),
    "trailing spaces": lambda text: text.replace("\n", " \n").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
}


@pytest.fixture
def read(tmp_path):
    def settings(content, *properties, **options):
        path = tmp_path / "client.properties"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return resolve(Options(command_config=str(path), properties=properties, **options))

    return settings


@pytest.fixture
def profile(tmp_path):
    def settings(content, **options):
        path = tmp_path / "profiles.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return resolve(Options(profile="prod", **options))

    return settings


def refusal(attempt, *arguments, **options):
    with pytest.raises(Failure) as caught:
        attempt(*arguments, **options)
    assert "hunter2" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("saved", SAVED)
def test_files_as_people_save_them(read, profile, saved):
    for text in (JAVA, KCAT):
        settings = read(SAVED[saved](text))
        assert settings.servers == "one:1,two:2"
        assert settings.sasl == Sasl("SCRAM-SHA-512", "me", "hunter2é")
        assert "hunter2" not in repr(settings)
    settings = profile(SAVED[saved](PROFILES))
    assert (settings.servers, settings.read_only, settings.colour) == ("one:1,two:2", True, "red")


@pytest.mark.parametrize(
    ("written", "password"),
    [
        ('"a b;c=d"', "a b;c=d"),
        (r'"a\\"b"', 'a"b'),
        (r'"a\\\\b"', "a\\b"),
        ("'a\"b'", 'a"b'),
        (r'"\u00e9"', "é"),
        ('"a\xa0b"', "a\xa0b"),
        ("bare", "bare"),
        ('"${env:LOGIN}"', 'from "outside"'),
    ],
)
def test_jaas_passwords(read, monkeypatch, written, password):
    monkeypatch.setenv("LOGIN", 'from "outside"')
    assert read(JAVA.replace('"hunter2é"', written)).sasl.password == password


def test_a_backslash_in_a_kcat_file_is_itself(read):
    text = f"# sasl.jaas.config is for Java\n{KCAT}".replace("hunter2é", "a\\u\\")
    assert read(text).sasl.password == "a\\u\\"


def test_a_later_layer_wins_in_either_spelling(read, profile):
    settings = read(JAVA, "sasl.mechanisms=PLAIN", "metadata.broker.list=three:3")
    assert (settings.sasl.mechanism, settings.servers) == ("PLAIN", "three:3")
    jaas = f'sasl.jaas.config={PLAIN} required username="you" password="other";'
    assert read(KCAT, jaas).sasl.username == "you"
    assert read(JAVA, "sasl.password=other").sasl.password == "other"
    text = f'{PROFILES}command_config = "client.properties"\nproperties.sasl.username = "you"\n'
    assert profile(text).sasl == Sasl("SCRAM-SHA-512", "you", "hunter2é")
    settings = profile(text, bootstrap_server="four:4", properties=("sasl.username=them",))
    assert (settings.servers, settings.sasl.username, settings.read_only) == (
        "four:4",
        "them",
        True,
    )


OAUTH_KEYS = [
    "sasl.mechanism=OAUTHBEARER",
    f'sasl.jaas.config={OAUTH} required clientId="me" clientSecret="hunter2";',
]


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        (["security.protocol=TLS"], "must be one of"),
        (['security.protocol="SSL"'], "without quotes"),
        (["sasl.mechanism="], "GSSAPI is not supported"),
        (["sasl.mechanism=AWS_MSK_IAM"], "does not go with sasl.mechanism AWS_MSK_IAM"),
        (["sasl.jaas.config=a.Krb5LoginModule required;"], "Krb5LoginModule is not supported"),
        ([f'sasl.jaas.config={PLAIN} required password="hunter2;'], "cannot be read"),
        ([f'sasl.jaas.config={PLAIN} required password="hunter2";'], "needs sasl.username"),
        ([f"sasl.jaas.config={SCRAM} required tokenauth=true;"], "tokenauth"),
        (["sasl.login.callback.handler.class=a.Vault"], "a.Vault needs Java"),
        (["sasl.client.callback.handler.class=a.B"], "sasl.client.callback.handler.class"),
        (["sasl.password=${vault:hunter2:key}"], "config provider 'vault'"),
        (["sasl.password=${env:KAFKATUI_UNSET}"], "variable KAFKATUI_UNSET"),
        (["sasl.pasword=hunter2"], "Did you mean sasl.password?"),
        (["hunter2"], "-X takes key=value"),
        (["security.protocol=SSL", "ssl.crl.location=a"], "ssl.crl.location cannot be"),
        (["security.protocol=SSL", "ssl.ca.location=no/such"], "Cannot read ssl.ca.location"),
        (["security.protocol=SSL", "ssl.key.pem=hunter2"], "Cannot open ssl.key.pem"),
        (["security.protocol=SSL", "ssl.ca.pem=-----BEGIN CERT"], "holds no certificate"),
        (OAUTH_KEYS, "token.endpoint.url"),
        ([*OAUTH_KEYS, "sasl.oauthbearer.token.endpoint.url=http://[a"], "token.endpoint.url"),
        ([*OAUTH_KEYS, "sasl.oauthbearer.jwt.retriever.class=a.VaultRetriever"], "needs Java"),
        ([*OAUTH_KEYS, "sasl.oauthbearer.grant.type=jwt-bearer"], "grant.type"),
    ],
)
def test_a_key_that_matters_and_cannot_be_honoured_is_named(read, properties, message):
    assert message in refusal(read, JAVA, *properties)


def test_keys_that_do_not_matter_are_ignored(read):
    others = "acks=all\nssl.protocol=TLSv1.3\nssl.crl.location=a\nbasic.auth.user.info=${env:NO}\n"
    assert read(JAVA + others) == read(JAVA)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no client properties"),
        (b"\xfe\xed\xfe\xed\0\0\0\2", "not a text file"),
        (b"ssl.truststore.location=C:\\users\\hunter2", "Write a backslash as"),
        (b'KafkaClient {\n a.Module required\n password="hunter2";\n};', "Is it the right file?"),
        (b"spring.kafka.consumer.group-id=billing\n", "Is it the right file?"),
        (b"#" * (2 << 20), "the limit"),
    ],
    ids=["empty", "keystore", "windows path", "jaas.conf", "spring", "huge"],
)
def test_a_file_that_is_something_else(read, content, message):
    assert message in refusal(read, content)


@pytest.mark.parametrize(
    ("given", "servers"),
    [
        ("one", "one:9092"),
        (" one:1, two:2,", "one:1,two:2"),
        ("SASL_SSL://one:1/", "one:1"),
        ("[::1]:1", "[::1]:1"),
    ],
)
def test_addresses(given, servers):
    assert resolve(Options(bootstrap_server=given)).servers == servers


@pytest.mark.parametrize("given", ["one:0", "one:65536", "one:port", ",", "me:hunter2@one:1/x"])
def test_what_is_no_address(given):
    assert "is no broker address" in refusal(resolve, Options(bootstrap_server=given))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "Add [profiles.prod]"),
        ("[profiles.test]", "It has: test"),
        ("[prod]", "belongs in a table [profiles.NAME]"),
        ("version = 2", "Upgrade kafkatui"),
        ("profiles.prod = 1", "must be a table"),
        (f"{PROFILES}password = hunter2", "line 6"),
        (f"{PROFILES}readonly = true", "write read_only"),
        (f"{PROFILES}read-only = false", "read_only is given twice"),
        (PROFILES.replace("true", '"false"'), "true or false"),
        (PROFILES.replace("red", "danger"), "#rrggbb"),
        (PROFILES.replace('"one:1", "two:2"', ""), "bootstrap_server is empty"),
        (f'{PROFILES}docker = "a"\ndisk_command = "b"', "not both"),
        (f'{PROFILES}disk_command = "ssh \'hunter2"', "cannot be read"),
        (f"{PROFILES}[profiles.prod.properties]\nread_only = true", "read_only"),
    ],
)
def test_a_bad_profiles_file(profile, content, message):
    assert message in refusal(profile, content)


def test_a_profiles_paths_start_from_its_file(profile, tmp_path):
    (tmp_path / "authorities").mkdir()
    text = f'{PROFILES}journal = "kept"\nproperties.security.protocol = "SSL"\n'
    settings = profile(f'{text}properties.ssl.ca.location = "authorities"')
    assert settings.journal == tmp_path / "kept"
    assert settings.tls.authority_directory == str(tmp_path / "authorities")


def test_a_disk_flag_replaces_the_profiles_source(profile):
    text = f'{PROFILES}disk-command = "ssh \'a b\'"\nlog_dirs = ["/a", "/b c"]'
    assert profile(text).disk.command == ("ssh", "a b")
    assert profile(text).disk.log_dirs == ("/a", "/b c")
    assert profile(text, docker="kafka").disk.command == ("docker", "exec", "kafka")


@pytest.mark.parametrize("flag", ["-b", "--profile", "--command-config", "--docker"])
def test_an_empty_option_chooses_nothing_else(flag):
    # The malformed -X would stop a command that got past this before it connected.
    assert "it is empty" in kafkatui("topics", "-X", "stop", flag, "", code=2).err


def test_a_usage_error_repeats_no_secret():
    said = kafkatui("topics", "-X", "sasl.jaas.config=a.B", "required", "password=hunter2", code=2)
    assert "hunter2" not in said.text and "extra argument" in said.err


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("seg", ["segments"]),
        ("--profile p", ["prod"]),
        ("topics --profile p", ["prod"]),
        ("reset --to-e", ["--to-earliest"]),
        ("topics --read", ["--read-only"]),
    ],
)
def test_completion_in_bash(tmp_path, line, offered):
    need(shutil.which("bash"), "bash")
    (tmp_path / "profiles.toml").write_text(f"{PROFILES}[profiles.test]")
    (tmp_path / "kafkatui").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m kafkatui "$@"\n')
    (tmp_path / "kafkatui").chmod(0o755)
    script = (
        f'eval "$(kafkatui completion bash)"; COMP_WORDS=(kafkatui {line}); '
        f'COMP_CWORD={len(line.split())}; _kafkatui_completion kafkatui; echo "${{COMPREPLY[@]}}"'
    )
    env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout.split() == offered, done.stderr


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_have_a_script(shell):
    assert f"_KAFKATUI_COMPLETE={shell}_complete" in kafkatui("completion", shell).out
