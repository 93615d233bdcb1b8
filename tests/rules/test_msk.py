"""MSK IAM against scripted brokers, with made-up keys. Nothing here reaches AWS."""

import contextlib
import datetime
import json
import os
import pickle
import shlex
import subprocess
import sys
from unittest import mock

import pytest
from confluent_kafka import Producer

from kafkatui.cluster import aws_keys, clients, messages, metadata, msk
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.credentials import Credentials
from kafkatui.demo.broker import JVM, free_port
from kafkatui.model.problem import Code, Failure
from kafkatui.present.changes.preview import tool_command
from kafkatui.settings.options import Options, resolve
from kafkatui.settings.settings import AwsLogin
from tests.rig.kafka import classpath, find_java, kafkatui, tool_class
from tests.rig.msk import (
    PACKAGE,
    SECRET_KEY,
    SESSION_TOKEN,
    accept_tokens,
    iam_file,
    library,
    made_up_aws,
    oauth_file,
    signer_of,
    token_fields,
)
from tests.rig.scripted import SASL_AUTHENTICATION_FAILED, ScriptedCluster
from tests.rig.secured import OAUTH, SECRET
from tests.rig.transport import problem_from, read
from tests.rig.waiting import until
from tests.rules.test_settings import refusal

HOST = "b-1.shop.abc123.c2.kafka.eu-west-1.amazonaws.com"
"""Only ever a name to take a region from. Nothing connects to it."""
ARN = "arn:aws:iam::123456789012:role/inspector"
ROLE = f'awsRoleArn="{ARN}"'
OWN_KEYS = f'awsRoleAccessKeyId="OWN" awsRoleSecretAccessKey="{SECRET_KEY}"'


@pytest.fixture(autouse=True)
def aws(tmp_path, monkeypatch):
    with made_up_aws(tmp_path, monkeypatch) as stand_in:
        yield stand_in


@pytest.fixture
def settings(tmp_path):
    def resolved(content, *properties):
        (tmp_path / "client.properties").write_text(content)
        return resolve(
            Options(command_config=str(tmp_path / "client.properties"), properties=properties)
        )

    return resolved


@pytest.fixture
def tokens(settings):
    """What signs for a login module with these options."""
    return lambda options="": Credentials(settings(iam_file("one:1", options))).tokens_for(HOST)


@pytest.fixture
def broker():
    with contextlib.closing(ScriptedCluster(1)) as cluster:
        yield cluster[1]


@pytest.fixture
def connect(broker, settings, aws, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    aws.write_keys(default="FIRST")

    def connected():
        brokers = Brokers(settings(iam_file(broker.address, protocol="SASL_PLAINTEXT")))
        metadata.topology(brokers)
        return brokers

    return connected


@pytest.fixture
def no_caching(monkeypatch):
    monkeypatch.setattr(aws_keys, "KEEP_KEYS_S", 0)
    monkeypatch.setattr(aws_keys, "KEEP_PROBLEM_S", 0)


@pytest.fixture
def machine_role(aws, monkeypatch):
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", aws.url)


def key_id(source):
    return signer_of(source.token())[0]


def keys_in_environment(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "ENVIRONMENT")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)


def test_every_way_to_write_the_file_gives_one_login(settings, tmp_path, monkeypatch):
    options = 'awsProfileName="dev" awsDebugCreds=true awsMaxRetries="7" awsMaxBackOffTimeMs=500'
    _, protocol, mechanism, line, handler = iam_file("one:1", options).splitlines()
    spring = f"spring.kafka.bootstrap-servers=one:1\nspring.kafka.{protocol}\n"
    spring += f"spring.kafka.properties.{mechanism}\nspring.kafka.properties.{handler}\n"
    jaas_keys = (
        f"spring.kafka.jaas.enabled=true\nspring.kafka.jaas.login-module={PACKAGE}.IAMLoginModule\n"
        "spring.kafka.jaas.options.awsProfileName=${WHO:dev}\n"
    )
    for content in (
        iam_file("one:1", options),
        oauth_file("one:1", options),
        oauth_file("one:1", options).partition("sasl.client.callback")[0],
        f"{spring}spring.kafka.properties.{line}\n",
        spring + jaas_keys,
    ):
        assert settings(content).sasl.aws == AwsLogin("dev"), content

    (tmp_path / "jaas.conf").write_text(f"KafkaClient {{ {line.partition('=')[2]} }};")
    monkeypatch.setenv("KAFKA_OPTS", f"-Djava.security.auth.login.config={tmp_path}/jaas.conf")
    assert settings(f"{protocol}\n{mechanism}\n{handler}\n").sasl.aws == AwsLogin("dev")


@pytest.mark.parametrize(
    ("options", "properties", "message"),
    [
        (f'awsRoleARN="{ARN}"', [], "awsRoleARN in sasl.jaas.config is not supported"),
        ('awsMskRegionProvider="a.B"', [], "awsMskRegionProvider in sasl.jaas.config needs Java"),
        (OWN_KEYS, [], "awsRoleAccessKeyId in sasl.jaas.config only serves to assume a role"),
        (f'{ROLE} awsRoleSecretAccessKey="{SECRET_KEY}"', [], "Give both awsRoleAccessKeyId"),
        ('awsRoleArn=""', [], "awsRoleArn in"),
        ('awsProfileName=""', [], "is empty"),
        ('awsRoleExternalId="x"', [], "Add awsRoleArn"),
        ('roleArn="x"', [], "Check its spelling"),
        ("awsAddDefaultProviders=false", [], "leaves no credentials"),
        ("", ["sasl.client.callback.handler.class=a.Own"], "handler.class cannot be honoured"),
        ("", ["sasl.login.callback.handler.class=a.Own"], "a.Own needs Java"),
        ("", [f"sasl.jaas.config={OAUTH} required {ROLE};"], "does not go with sasl.mechanism"),
        ("", ["sasl.mechanism=SCRAM-SHA-512"], "handler.class cannot be honoured"),
    ],
)
def test_what_cannot_be_honoured_is_named(settings, options, properties, message):
    assert message in refusal(settings, iam_file("one:1", options), *properties)


def test_a_java_option_that_chooses_the_identity_is_refused(settings, monkeypatch):
    monkeypatch.setenv("KAFKA_OPTS", "-Daws.profile=dev")
    assert "-Daws.profile cannot be honoured. Set AWS_PROFILE" in refusal(settings, iam_file("a:1"))
    monkeypatch.setenv("AWS_PROFILE", "dev")
    assert settings(iam_file("a:1")).sasl.aws == AwsLogin()


def test_without_the_extra_it_says_how_to_install_it(settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore", None)
    assert "pip install 'kafkatui[msk]'" in refusal(settings, iam_file("one:1"))


@pytest.mark.parametrize(
    "source",
    [
        "basic.auth.credentials.source=SASL_INHERIT",
        "bearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT",
    ],
)
def test_the_schema_registry_is_not_given_the_login(settings, source):
    found = settings(oauth_file("one:1"), "schema.registry.url=http://localhost:1", source)
    assert "cannot inherit an MSK IAM login" in found.decoding.registry.message


def test_settings_reach_a_child_process_whole_and_show_no_secret(settings):
    options = f'{ROLE} {OWN_KEYS} awsRoleSessionToken="{SECRET}" awsRoleExternalId="{SECRET}"'
    found = settings(iam_file("one:1", options))
    assert pickle.loads(pickle.dumps(found)) == found
    assert SECRET not in repr(found)


@pytest.mark.parametrize(
    ("host", "region"),
    [
        (HOST, "eu-west-1"),
        ("boot-abc123.c1.kafka-serverless.ap-southeast-2.amazonaws.com", "ap-southeast-2"),
        ("b-2.shop.abc123.c3.kafka.cn-north-1.amazonaws.com.cn", "cn-north-1"),
        ("b-1-public.shop.abc123.c2.kafka.us-gov-west-1.amazonaws.com", "us-gov-west-1"),
        ("b-1.us-east-1-copy.abc123.c2.kafka.xx-new-9.amazonaws.com", "xx-new-9"),
        ("Kafka-EU-CENTRAL-1.example.com", "eu-central-1"),
        ("my-kafka-1.example.com", "sa-east-1"),
    ],
)
def test_the_region_comes_from_the_host_name_first(host, region, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "sa-east-1")
    monkeypatch.setenv("AWS_PROFILE", "long-gone")
    assert msk.region_of(host, AwsLogin()) == region


def test_a_name_without_a_region_falls_back_in_javas_order(settings, aws, monkeypatch):
    def region():
        return msk.region_of("kafka.example.com", settings(iam_file("one:1")).sasl.aws)

    assert "the name kafka.example.com holds none. Set AWS_REGION." in refusal(region)
    aws.config.write_text("[default]\nregion=eu-north-1\n")
    assert region() == "eu-north-1"
    monkeypatch.setenv("AWS_REGION", "EU West")
    assert "'EU West' is no AWS region" in refusal(region)
    monkeypatch.setenv("AWS_REGION", "eu-west-2")
    assert region() == "eu-west-2"
    monkeypatch.setenv("KAFKA_OPTS", "-Daws.region=eu-west-3")
    assert region() == "eu-west-3"


def test_each_broker_gets_a_token_for_its_own_region(settings, aws):
    aws.write_keys(default="DEFAULT")
    credentials = Credentials(settings(iam_file("one:1")))
    for region in ("eu-west-1", "us-east-2"):
        token = credentials.tokens_for(HOST.replace("eu-west-1", region)).token()
        assert signer_of(token) == ("DEFAULT", region)


def test_who_logs_in(tokens, aws, machine_role, monkeypatch):
    assert key_id(tokens()) == "MACHINE"
    aws.write_keys(default="DEFAULT", dev="DEV", other="OTHER")
    assert key_id(tokens()) == "DEFAULT"
    monkeypatch.setenv("AWS_PROFILE", "other")
    monkeypatch.setenv("AWS_DEFAULT_PROFILE", "dev")
    assert key_id(tokens()) == "OTHER"
    keys_in_environment(monkeypatch)
    assert key_id(tokens()) == "ENVIRONMENT"
    assert key_id(tokens("awsProfileName=dev")) == "DEV"
    assert key_id(tokens(f"awsProfileName=dev {ROLE}")) == "DEV"


def test_a_role_is_assumed_as_the_options_say(tokens, aws, monkeypatch):
    keys_in_environment(monkeypatch)
    plain = tokens(ROLE)
    assert [key_id(plain), key_id(plain)] == ["ROLE1", "ROLE1"]
    options = 'awsRoleSessionName="me" awsStsRegion="eu-west-2" awsRoleExternalId="outside"'
    assert key_id(tokens(f'{ROLE} {options} {OWN_KEYS} awsRoleSessionToken="own"')) == "ROLE2"
    names = ("RoleArn", "RoleSessionName", "ExternalId", "by", "token", "region")
    assert [[each.get(name) for name in names] for each in aws.assumed] == [
        [ARN, "aws-msk-iam-auth", None, "ENVIRONMENT", None, "aws-global"],
        [ARN, "me", "outside", "OWN", "own", "eu-west-2"],
    ]


def test_fips_goes_to_a_region_that_has_it(settings):
    role = settings(iam_file("one:1", f"{ROLE} awsShouldUseFips=true")).sasl.aws.role
    assert (role.fips, role.sts_region) == (True, "us-east-1")


MFA = f"[profile dev]\nrole_arn={ARN}\nsource_profile=default\nmfa_serial=phone\n"
LEAKY = f"[profile dev]\ncredential_process=sh -c 'echo {SECRET} >&2; exit 1'\n"


@pytest.mark.parametrize(
    ("options", "config", "message"),
    [
        ("awsProfileName=dev", "", "have no profile 'dev'"),
        ("awsProfileName=dev", "[profile dev]\nregion=eu-west-1\n", "'dev': it has none"),
        ("awsProfileName=dev", "[profile dev]\naws_access_key_id=A\n", "access_key is missing"),
        ("awsProfileName=dev", f"{SECRET}\n", "aws-config cannot be read"),
        ("awsProfileName=dev", MFA, "'dev' needs an MFA code"),
        ("awsProfileName=dev", LEAKY, "credential_process failed"),
        (ROLE, "", f"{ARN}: AWS answered AssumeRole with AccessDenied"),
        ("awsRoleArn=short", "", "is not valid"),
    ],
)
def test_a_named_identity_never_falls_back_to_another(
    tokens, aws, machine_role, monkeypatch, options, config, message
):
    keys_in_environment(monkeypatch)
    aws.write_keys(default="DEFAULT")
    aws.config.write_text(config)
    aws.denies = True
    assert message in refusal(tokens(options).token)


def test_sts_out_of_reach(tokens, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    assert "Check the route to STS" in refusal(tokens(f"{ROLE} {OWN_KEYS}").token)


def test_a_slow_credential_process_is_run_once_and_holds_nobody_up(
    tokens, aws, tmp_path, monkeypatch
):
    monkeypatch.setattr(aws_keys, "LONGEST_WAIT_S", 0.1)
    os.mkfifo(pipe := tmp_path / "pipe")
    aws.config.write_text(f"[default]\ncredential_process=cat {pipe}\n")
    source = tokens()
    try:
        for _ in range(2):
            assert "no answer within 0.1 s" in refusal(source.token)
    finally:
        pipe.write_text(json.dumps({"Version": 1, "AccessKeyId": "LATE", "SecretAccessKey": "s"}))
    until(source._keys._search.done, "the late keys")
    assert key_id(source) == "LATE"


def test_keys_in_a_file_may_come_late_and_rotate(tokens, aws, no_caching, monkeypatch):
    source = tokens()
    assert "no AWS credentials were found. Set AWS_PROFILE" in refusal(source.token)
    for name in ("FIRST", "SECOND"):
        aws.write_keys(default=name)
        assert key_id(source) == name
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", aws.url)
    aws.write_keys()
    assert "no AWS credentials were found" in refusal(source.token)


def test_a_role_is_renewed_before_it_expires_and_by_the_newest_keys(tokens, aws, no_caching):
    aws.write_keys(default="FIRST")
    aws.lifetime_s = 300
    source = tokens(ROLE)
    assert key_id(source) == "ROLE1"
    aws.write_keys(default="SECOND")
    aws.lifetime_s = 3600
    assert [key_id(source), key_id(source)] == ["ROLE2", "ROLE2"]
    assert [each["by"] for each in aws.assumed] == ["FIRST", "SECOND"]


def test_our_connections_log_in_anew_before_the_session_ends(broker, connect, aws, no_caching):
    seen = accept_tokens(broker, session_lifetime_ms=200)
    brokers = connect()
    assert signer_of(seen[0]) == ("FIRST", "eu-west-1")
    aws.write_keys(default="SECOND")
    until(lambda: read(brokers, 1) and signer_of(seen[-1])[0] == "SECOND", "a new login")
    assert brokers.roster.link(1).drops == 0


def test_confluent_kafka_logs_in_and_renews_its_token(
    broker, connect, aws, no_caching, monkeypatch
):
    monkeypatch.setattr(clients, "_TOKEN_ASKED_EVERY_S", 1)
    seen = accept_tokens(broker, session_lifetime_ms=500)
    reports = clients.Reports()
    config = clients.client_config(connect(), [1], reports)
    seen.clear()
    producer = Producer(config | {"enable.sparse.connections": False})

    def logged_in_as(name):
        producer.poll(0)
        reports.check(has_worked=True)
        return (name, "eu-west-1") in map(signer_of, seen)

    until(lambda: logged_in_as("FIRST"), "a login")
    aws.write_keys(default="SECOND")
    until(lambda: logged_in_as("SECOND"), "a login with the new keys")

    # Once the old token is refused too, the reason why there is no new one ends the work.
    aws.write_keys()
    until(lambda: logged_in_as("SECOND") and reports._no_token, "a failed renewal")
    accept_tokens(broker, error_code=SASL_AUTHENTICATION_FAILED)
    assert "no AWS credentials were found" in refusal(until, lambda: logged_in_as("NOBODY"))


def test_a_short_outage_of_the_token_source_ends_no_work(monkeypatch):
    reports, source = clients.Reports(), mock.Mock()
    source.token.side_effect = Failure(Code.UNREACHABLE, "The token server is down.")
    assert "is down" in refusal(reports.renew, source)
    reports.log(6, "", "FAIL")
    reports.check(has_worked=True)
    monkeypatch.setattr(clients, "_WITHOUT_TOKEN_S", 0)
    assert "is down" in refusal(lambda: reports.check(has_worked=True))


def test_a_refusal_names_the_identity_and_shows_no_token(broker, aws, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    seen = accept_tokens(broker, error_code=SASL_AUTHENTICATION_FAILED, error_message=SESSION_TOKEN)
    file, log = tmp_path / "client.properties", tmp_path / "log"
    file.write_text(iam_file(broker.address, f"{ROLE} {OWN_KEYS}", "SASL_PLAINTEXT"))
    said = kafkatui("--command-config", file, "--log", log, "topics", code=1).text
    assert f"refused the login of the AWS role {ARN}" in said and "kafka-cluster:Connect" in said
    for text in (said, log.read_text()):
        assert "refused the login" in text and SECRET not in text and seen[0][:40] not in text


def test_a_listener_for_passwords_points_to_the_iam_port(broker, connect):
    answer = {"error_code": 33, "mechanisms": ["SCRAM-SHA-512"]}
    broker.scripts[messages.SASL_HANDSHAKE] = lambda _: answer
    problem = problem_from(connect)
    assert problem.code is Code.AUTHENTICATION and "port 9098" in problem.message


def javas_login(broker, found, tmp_path):
    """What Kafka's tool sends, when it is run as a preview says and with AWS's library."""

    def refuse(request):
        return {"error_code": SASL_AUTHENTICATION_FAILED, "auth_bytes": b""}

    mechanisms = {"mechanisms": ["AWS_MSK_IAM", "OAUTHBEARER"]}
    broker.scripts[messages.SASL_HANDSHAKE] = lambda _: mechanisms
    broker.scripts[messages.SASL_AUTHENTICATE] = refuse
    # With this file Java looks up no name in DNS, and MSK's name leads to the scripted broker.
    (tmp_path / "hosts").write_text(f"127.0.0.1 {HOST} localhost\n")
    java = [find_java(), *JVM, f"-Djdk.net.hosts.file={tmp_path / 'hosts'}"]
    _, *words = shlex.split(tool_command(found, "kafka-topics.sh", "--list"))
    command = [*java, "-cp", f"{classpath()}:{library()}", tool_class("TopicCommand"), *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    logins = broker.received(messages.SASL_AUTHENTICATE)
    assert logins, done
    return bytes(logins[0].auth_bytes).decode()


def set_signing_clock(monkeypatch, amz_date):
    moment = datetime.datetime.strptime(amz_date, "%Y%m%dT%H%M%SZ")
    monkeypatch.setattr("botocore.auth.get_current_datetime", lambda: moment)


@pytest.mark.parametrize(
    ("region", "session_token"),
    [("eu-west-1", SESSION_TOKEN), pytest.param("cn-north-1", None, marks=pytest.mark.long)],
)
def test_the_token_is_the_one_that_aws_java_library_signs(
    broker, settings, tmp_path, monkeypatch, region, session_token
):
    keys_in_environment(monkeypatch)
    monkeypatch.setenv("AWS_REGION", region)
    if session_token:
        monkeypatch.setenv("AWS_SESSION_TOKEN", session_token)
    found = settings(oauth_file(broker.address, protocol="SASL_PLAINTEXT"))
    sent = javas_login(broker, found, tmp_path)
    javas = token_fields(sent.split("auth=Bearer ")[1].split("\x01")[0])

    # Java reads the clock twice, so its lifetime can be a second short.
    assert int(javas["X-Amz-Expires"]) in (msk.TOKEN_LIFETIME_S - 1, msk.TOKEN_LIFETIME_S)
    monkeypatch.setattr(msk, "TOKEN_LIFETIME_S", int(javas["X-Amz-Expires"]))
    set_signing_clock(monkeypatch, javas["X-Amz-Date"])
    ours = token_fields(Credentials(found).tokens_for(broker.host).token())
    assert ours.pop("User-Agent") != javas.pop("User-Agent")
    assert ours == javas and len(ours["X-Amz-Signature"]) == 64


@pytest.mark.long
def test_java_takes_the_same_keys_and_region_from_an_iam_file(
    broker, settings, aws, tmp_path, monkeypatch
):
    keys_in_environment(monkeypatch)
    monkeypatch.setenv("AWS_REGION", "sa-east-1")
    aws.write_keys(default="DEFAULT", dev="DEV")
    options = f'awsProfileName="dev" {ROLE}'
    found = settings(iam_file(f"{HOST}:{broker.port}", options, "SASL_PLAINTEXT"))
    javas = json.loads(javas_login(broker, found, tmp_path))
    set_signing_clock(monkeypatch, javas["x-amz-date"])
    ours = token_fields(Credentials(found).tokens_for(HOST).token())
    assert ours["X-Amz-Credential"] == javas["x-amz-credential"]
