"""A real sshd on loopback, with keys of its own, that lets in the user who runs the tests."""

import contextlib
import getpass
import os
import shlex
import shutil
import subprocess
from typing import NamedTuple

from kafkatui.demo.broker import free_port
from tests.rig.docker import need
from tests.rig.waiting import until


class Prefixes(NamedTuple):
    with_key: str
    wanting_password: str
    unknown_host: str


@contextlib.contextmanager
def sshd(directory):
    program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    need(program and shutil.which("ssh"), "sshd and ssh (Debian: openssh-server)")
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    for name in ("host", "user"):
        keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / name]
        subprocess.run(keygen, check=True)
    port, log = free_port(), directory / "log"
    (directory / "known").write_text(f"[127.0.0.1]:{port} {(directory / 'host.pub').read_text()}")
    (directory / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {directory}/host\nPidFile none\n"
        f"AuthorizedKeysFile {directory}/user.pub\nStrictModes no\nPermitRootLogin yes\n"
        "PasswordAuthentication yes\nKexAlgorithms curve25519-sha256\n"
    )

    def prefix(known, *options):
        words = ["ssh", "-F", "/dev/null", "-p", port, "-l", getpass.getuser(), *options]
        words += ["-oIdentityAgent=none", f"-oUserKnownHostsFile={directory / known}"]
        return f"{shlex.join(map(str, words))} {{host}}"

    key = ("-i", directory / "user", "-oIdentitiesOnly=yes")
    with subprocess.Popen([program, "-D", "-f", directory / "config", "-E", log]) as server:
        try:
            until(lambda: log.exists() and "listening" in log.read_text(), "sshd")
            password = prefix("known", "-oPreferredAuthentications=password")
            yield Prefixes(prefix("known", *key), password, prefix("unknown", *key))
        finally:
            server.terminate()
