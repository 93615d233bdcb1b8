"""What a user installs works outside the checkout, by either installer and from either source."""

import contextlib
import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from kafkatui import __version__
from kafkatui.demo.broker import free_port
from tests.rig.docker import need
from tests.rig.msk import accept_tokens, iam_file, made_up_aws, signer_of
from tests.rig.reference import ROOT
from tests.rig.scripted import ScriptedCluster
from tests.rig.terminal import Terminal

UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, cwd=None, env=None):
    # uv, unlike pip, does not use the system's certificates unless it is told to.
    env = {**os.environ, "UV_NATIVE_TLS": "1", "UV_SYSTEM_CERTS": "1", **(env or {})}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done
    return done.stdout


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """A copy of the working tree, so that uncommitted work is what gets tested."""
    tree = tmp_path_factory.mktemp("tree")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, tree)
    shutil.copytree(ROOT / "kafkatui", tree / "kafkatui")
    return tree


@pytest.fixture(scope="module")
def wheel(tree, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--wheel", "--python", sys.executable, "--out-dir", dist, tree)
    (built,) = dist.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def git(tree):
    need(shutil.which("git"), "git")
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Test"]):
        run(*command, *step, cwd=tree)
    return f"git+{tree.as_uri()}"


@pytest.mark.parametrize(
    ("installer", "source"),
    [
        ("uv", "wheel"),
        pytest.param("pip", "wheel", marks=pytest.mark.long),
        pytest.param("pip", "git", marks=pytest.mark.long),
        pytest.param("uv, oldest dependencies", "git", marks=pytest.mark.long),
    ],
)
def test_it_installs_and_runs_the_demo(request, installer, source, tmp_path, monkeypatch):
    package = request.getfixturevalue(source)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    program = tmp_path / "bin" / "kafkatui"
    if installer == "pip":
        run(sys.executable, "-m", "venv", "--without-pip", tmp_path)
        pip = [sys.executable, "-m", "pip", "--python", tmp_path / "bin" / "python"]
        run(*pip, "install", "--quiet", "--no-compile", package)
    else:
        places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(program.parent)}
        options = ["--python", sys.executable]
        if "oldest" in installer:
            options += oldest(tmp_path)
        run(*UV, "tool", "install", *options, package, env=places)

    assert run(program, "--version", cwd=tmp_path) == f"kafkatui {__version__}\n"
    assert list(tmp_path.rglob("kafkatui-*.dist-info/licenses/LICENSE"))
    iam = "-X", "security.protocol=SASL_SSL", "-X", "sasl.mechanism=AWS_MSK_IAM"
    nowhere = "-b", f"127.0.0.1:{free_port()}"
    without_extra = subprocess.run([program, *nowhere, *iam, "topics"], capture_output=True)
    assert b"pip install 'kafkatui[msk]'" in without_extra.stderr
    with Terminal([program, "demo"], cwd=tmp_path) as screen:
        screen.see("shipping +Stable", limit=120)
        screen.press("m")
        screen.see("order-[0-9]+")
        screen.press("q")
        assert screen.process.wait(30) == 0


@pytest.mark.long
def test_the_msk_extra_logs_in_with_its_oldest_dependencies(wheel, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    options = "--python", sys.executable, *oldest(tmp_path)
    run(*UV, "tool", "install", *options, f"{wheel}[msk]", env=places)
    with made_up_aws(tmp_path, monkeypatch) as aws, contextlib.closing(ScriptedCluster(1)) as msk:
        aws.write_keys(default="DEFAULT")
        aws.config.write_text("[default]\nregion=eu-west-1\n")
        tokens = accept_tokens(msk[1])
        role = 'awsRoleArn="arn:aws:iam::123456789012:role/inspector"'
        (tmp_path / "client").write_text(iam_file(msk[1].address, role, "SASL_PLAINTEXT"))
        run(tmp_path / "bin/kafkatui", "--command-config", "client", "topics", cwd=tmp_path)
    assert signer_of(tokens[0]) == ("ROLE1", "eu-west-1")


def oldest(directory):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["msk"]
    pins = [each.partition(",")[0].replace(">=", "==") for each in wanted]
    (directory / "oldest.txt").write_text("\n".join(pins))
    return ["--constraints", directory / "oldest.txt"]
