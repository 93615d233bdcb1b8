"""The file that --log writes: what is in it, what never is, and when it cannot be written."""

import contextlib
import logging
import os
import pickle
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

from kafkatui import __version__
from kafkatui.cluster import errors, metadata
from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.messages import LIST_GROUPS
from kafkatui.model.problem import Failure
from kafkatui.settings import logfile
from kafkatui.settings.options import Options, resolve
from kafkatui.settings.settings import Sasl, Settings
from tests.rig.scripted import ScriptedCluster, hang_up

PASSWORD = "hunter2-never-logged"
log = logging.getLogger("kafkatui.example")


@pytest.fixture
def path(tmp_path):
    yield tmp_path / "kafkatui.log"
    logfile.start(None)


@pytest.fixture
def broker():
    with contextlib.closing(ScriptedCluster(1)) as cluster:
        yield cluster[1]


def connect(broker, **settings):
    return contextlib.closing(Brokers(Settings(((broker.host, broker.port),), **settings)))


def entries(path):
    """All but the line of versions."""
    return path.read_text().splitlines()[1:]


def python(code, stdin=b""):
    return subprocess.run([sys.executable, "-c", code], input=stdin, capture_output=True)


def test_it_begins_with_the_versions_however_often_it_is_started(path):
    logfile.start(path)
    logfile.start(path)
    (line,) = path.read_text().splitlines()
    assert f"kafkatui {__version__}, Python {platform.python_version()}," in line
    assert platform.system() in line and f" {os.getpid()} " in line
    assert path.stat().st_mode & 0o777 == 0o600


def test_an_existing_file_is_kept_and_made_private(path):
    path.write_text("earlier\n")
    path.chmod(0o644)
    logfile.start(path)
    assert path.read_text().startswith("earlier\n") and path.stat().st_mode & 0o777 == 0o600


def test_another_path_or_none_closes_the_earlier_file(path):
    other = path.with_name("other.log")
    for each in (path, other, None):
        logfile.start(each)
        log.warning("to %s", each)
    for each in (path, other):
        (line,) = entries(each)
        assert line.endswith(f"to {each}")
    assert not log.isEnabledFor(logging.CRITICAL)


def test_other_libraries_do_not_reach_the_file(path):
    logfile.start(path)
    logging.getLogger("kafka.net.sasl").error(PASSWORD)
    assert not entries(path)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("missing/log", "no such file"), (".", "is a directory"), ("unread", "no such device")],
)
def test_an_unwritable_path_is_refused(tmp_path, name, cause):
    os.mkfifo(tmp_path / "unread")
    with pytest.raises(Failure, match=f"Cannot write the log .*{cause}.*Give --log"):
        logfile.start(tmp_path / name)


def test_outside_text_is_escaped(path):
    logfile.start(path)
    log.info("topic %s", "a\nb\r\x1b[2J\x9b\u2028\u202e\udcff\\n é")
    (line,) = entries(path)
    assert line.endswith(r"topic a\nb\r\x1b[2J\x9b\u2028\u202e\udcff\\n é")


def test_an_exception_gives_its_type_and_frames_but_not_its_message(path):
    logfile.start(path)
    try:
        int(PASSWORD)
    except ValueError:
        log.exception("a fault")
    (line,) = entries(path)
    assert re.search(r"a fault \[ValueError at .*test_logfile\.py:\d+\]$", line)
    assert PASSWORD not in line


@pytest.mark.parametrize("target", ["None", "Path('/dev/full')"])
def test_nothing_reaches_stderr_when_off_or_when_the_disk_is_full(target):
    if "full" in target and not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    done = python(
        "import logging; from pathlib import Path; from kafkatui.settings import logfile\n"
        f"logging.basicConfig(); logfile.start({target})\n"
        "logging.getLogger('kafkatui.example').critical('lost')"
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_help_does_not_load_logging():
    done = python(
        "import sys; from kafkatui.cli.main import run; run(['--help'])\n"
        "sys.exit('logging' in sys.modules)"
    )
    assert done.returncode == 0 and b"--log FILE" in done.stdout


def test_a_child_process_appends_to_the_same_file(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    settings = resolve(Options(bootstrap_server="127.0.0.1:1", log=path.name))
    logfile.start(settings.log)
    monkeypatch.chdir(path.parent.parent)
    python(
        "import pickle, sys; from kafkatui.cluster.brokers import Brokers\n"
        "Brokers(pickle.load(sys.stdin.buffer))",
        pickle.dumps(settings),
    )
    assert len({line.split()[1] for line in path.read_text().splitlines()}) == 2


def test_a_request_gives_sizes_time_throttle_and_error_codes(path, broker):
    broker.once(LIST_GROUPS, lambda _: {"throttle_time_ms": 250, "error_code": 14})
    with connect(broker, log=path) as brokers:
        brokers.call_any(LIST_GROUPS, states_filter=[])
    _, connected, _proof, request = entries(path)
    assert re.search(rf"{broker.address} connected tls=none sasl=none ms=[\d.]+$", connected)
    figures = r"out=\d+ in=\d+ ms=[\d.]+ throttle_ms=250 errors=14x1"
    assert re.search(rf"{broker.address} ListGroups v5 {figures}$", request)


def test_an_unanswered_request_and_its_failure_are_logged(path, broker):
    broker.once(LIST_GROUPS, hang_up)
    with connect(broker, log=path) as brokers, pytest.raises(Failure) as caught:
        brokers.call_any(LIST_GROUPS, states_filter=[])
    problem = caught.value.problem
    *_, request, failure = entries(path)
    assert re.search(rf"ListGroups v5 out=\d+ ms=[\d.]+ failed={problem.code}$", request)
    assert failure.endswith(f"failure {problem.code}: {broker.address} closed the connection.")


def test_the_brokers_own_sentence_is_shown_but_not_logged(path):
    logfile.start(path)
    problem = errors.broker_problem(errors.INVALID_CONFIG, "Changing", f"Bad value {PASSWORD}")
    (line,) = entries(path)
    assert PASSWORD in problem.message and PASSWORD not in line and "INVALID_CONFIG" in line


@pytest.mark.parametrize("password", [PASSWORD, f"{PASSWORD}-wrong"])
def test_a_login_leaves_neither_the_password_nor_its_size(path, broker, password):
    broker.require_login("admin", PASSWORD)
    sasl = Sasl("PLAIN", "admin", password)
    with connect(broker, log=path, sasl=sasl) as brokers, contextlib.suppress(Failure):
        metadata.topology(brokers)
    text = path.read_text()
    assert PASSWORD not in text
    assert re.search(r"SaslAuthenticate v2 ms=[\d.]+( errors=58x1)?\n", text)
    assert ("sasl=PLAIN" if password == PASSWORD else "failure authentication") in text
