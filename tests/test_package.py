"""What a user installs works outside the checkout, by either installer and from either source."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from kafkatui import __version__
from tests.rig.docker import need
from tests.rig.reference import ROOT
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
    with Terminal([program, "demo"], cwd=tmp_path) as screen:
        screen.see("shipping +Stable", limit=120)
        screen.press("m")
        screen.see("order-[0-9]+")
        screen.press("q")
        assert screen.process.wait(30) == 0


def oldest(directory):
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = [each.partition(",")[0].replace(">=", "==") for each in wanted]
    (directory / "oldest.txt").write_text("\n".join(pins))
    return ["--constraints", directory / "oldest.txt"]
