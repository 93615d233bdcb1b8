"""A disk behind an argv prefix such as `docker exec kafka` or `ssh broker-1`.

It uses only tools that BusyBox has. A call costs about 70 ms, so each does as much as it can.
"""

import contextlib
import math
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from shlex import quote

from kafkatui.disk.source import Listing, Read, unreadable
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.segments import File

TIMEOUT_S = 8
LONGEST_SCRIPT = 40_000
"""Linux allows 128 KiB for one argument, and each extra shell's quoting adds to it."""
MOST_BYTES = 16 << 20
DIRECTORIES_PER_CALL = 128
_STAT = "stat -L -c '%s %Y %Z %z %n'"
_FILE = re.compile(r"^(\d+) (-?\d+) (\d+) \S+ [\d:]+(?:\.(\d{3})\d*)?(?: [+-]\d+)? \./(.+)$", re.M)
_FRACTION_OF_SECOND = re.compile(r":\d\d\.(?!0{9})")
_NEEDS_INPUT = re.compile(r"password|passphrase|terminal|\btty\b|publickey|host key", re.I)


class CommandSource:
    remote = True

    def __init__(self, prefix: Sequence[str]) -> None:
        self.label = label(prefix)
        self.calls = 0
        # sudo remembers a password for each terminal, so it must run in our terminal's session.
        # With -n it never asks for one.
        self._in_session = prefix[0] == "sudo" and "ssh" not in prefix
        self._prefix = ["sudo", "-n", *prefix[1:]] if self._in_session else list(prefix)
        self._shells: int | None = None
        self._silent_until = 0.0
        self._mark = f"kafkatui{os.urandom(12).hex()}"

    def list(self, directories: Sequence[str], below: str | None = None) -> Listing:
        depth = "-maxdepth 1" if below is None else f"-mindepth 2 -maxdepth 2 -name '*'{below}"
        # The errors of `cd` differ between shells. Those of ls and find do not.
        body = (
            'ls -d "$1/." >/dev/null && (cd "$1" && '
            f"find -L . {depth} -type f -exec {_STAT} {{}} +); echo {self._mark}"
        )
        found: dict[str, list[File] | Problem] = {}
        clock, coarse = None, True
        for start in range(0, len(directories), DIRECTORIES_PER_CALL):
            batch = directories[start : start + DIRECTORIES_PER_CALL]
            steps = "; ".join(f"f {quote(directory)} 2>&1" for directory in batch)
            output = self._script(f"f() {{ {body}; }}; {steps}; date +%s")
            *sections, date = output.decode(errors="replace").split(f"{self._mark}\n")
            if len(sections) != len(batch):
                raise self._cut_short()
            clock = int(date) * 1000 + 500 if date.strip().isdigit() else None
            for section, directory in zip(sections, batch, strict=True):
                if (files := _parse(directory, section)) is not None:
                    found[directory] = files
                if _FRACTION_OF_SECOND.search(section):
                    coarse = False
        return Listing(found, clock, coarse)

    def read(self, reads: Sequence[Read]) -> Sequence[bytes]:
        body = f'dd if="$d/$1" bs=$2 skip=$3 count=$4 2>/dev/null; echo {self._mark}'
        chunks: list[bytes] = []
        for batch in _batches(reads):
            steps, leads, entered = [], [], None
            for path, start, length in batch:
                directory, name = os.path.split(path)
                if directory != entered:
                    steps.append(f"d={quote(directory)}")
                    entered = directory
                # dd seeks in whole blocks, so the edges are trimmed afterwards.
                block = 512 if length <= 4096 else 65536
                skip, lead = divmod(start, block)
                blocks = math.ceil((lead + length) / block)
                steps.append(f"f {quote(name)} {block} {skip} {blocks}")
                leads.append(lead)
            output = self._script(f"f() {{ {body}; }}; {'; '.join(steps)}")
            sections = output.split(f"{self._mark}\n".encode())[:-1]
            if len(sections) != len(batch):
                raise self._cut_short()
            for section, lead, read in zip(sections, leads, batch, strict=True):
                chunks.append(section[lead : lead + read.length])
        return chunks

    def _script(self, script: str) -> bytes:
        argv = ["sh", "-c", f"export LC_ALL=C; echo {self._mark}; {script}"]
        if self._shells is None:
            self._shells = self._count_shells()
        for _ in range(self._shells):
            argv = [quote(word) for word in argv]
        # Whatever a login script prints comes before the first mark.
        return self._run(argv).partition(f"{self._mark}\n".encode())[2]

    def _count_shells(self) -> int:
        """How many shells the arguments pass through: one for ssh, none for docker.

        Each shell removes one level of quoting.
        """
        layers = ["a b"]
        for _ in range(3):
            layers.append(quote(layers[-1]))
        said = self._run(["echo", layers[-1]]).decode(errors="replace")
        if said.endswith("\r\n"):
            advice = "allocates a terminal, which garbles files. Leave out -t"
        elif (last := said.rstrip("\n").rpartition("\n")[2]) in layers:
            return layers[::-1].index(last)
        else:
            advice = "does not run the command put after it. It should be like 'docker exec kafka'"
        raise Failure(Code.DISK_ERROR, f"The disk command ({self.label}) {advice}.")

    def _run(self, argv: Sequence[str]) -> bytes:
        if time.monotonic() < self._silent_until:
            raise self._silent()
        self.calls += 1
        try:
            # The command gets no terminal, so a password prompt fails and cannot read our keys.
            process = subprocess.Popen(
                [*self._prefix, *argv],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=not self._in_session,
                process_group=0 if self._in_session else None,
                env={**os.environ, "SSH_ASKPASS_REQUIRE": "never"},
            )
        except OSError as error:
            message = f"Cannot run {self._prefix[0]}: {error.strerror}. Is it installed?"
            raise Failure(Code.DISK_ERROR, message) from None
        try:
            output, errors = process.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=0.5)
            # Brokers that share this source would otherwise each wait for it in turn.
            self._silent_until = time.monotonic() + TIMEOUT_S / 2
            raise self._silent() from None
        if process.returncode:
            said = " ".join((errors or output[-300:]).decode(errors="replace").split())[-300:]
            said = said.rstrip(".") or f"exit status {process.returncode}"
            if _NEEDS_INPUT.search(said):
                said += (
                    ". It must run without asking: use an ssh key or agent, run `sudo -v` first, "
                    "and leave out -it"
                )
            raise Failure(Code.DISK_ERROR, f"The disk command ({self.label}) failed: {said}.")
        return output

    def _silent(self) -> Failure:
        message = f"The disk command ({self.label}) gave no answer within {TIMEOUT_S} s."
        return Failure(Code.DISK_ERROR, message)

    def _cut_short(self) -> Failure:
        return Failure(Code.DISK_ERROR, f"The output of the disk command ({self.label}) was cut.")


def label(prefix: Sequence[str]) -> str:
    """The program and its target. The words between them can hold a password or token."""
    words = [word for word in prefix if word not in ("sudo", "--", "exec")] or list(prefix)
    program = os.path.basename(words[0])
    if len(words) < 2 or not re.fullmatch(r"[\w{][\w.@/{}-]*", words[-1]):
        return program
    if len(words) > 2 and re.search(r"^-p$|pass|token|secret", words[-2]):
        return program  # The last word is the value of an option that takes a secret.
    return f"{program} {words[-1]}"


def _batches(reads: Sequence[Read]) -> Iterator[Sequence[Read]]:
    """Splits the reads so that no script is too long and no output too large."""
    start = script_length = output_size = 0
    entered = None
    for index, read in enumerate(reads):
        directory, name = os.path.split(read.path)
        step_length = len(name) + 24
        if directory != entered:
            step_length += len(directory) + 8
            entered = directory
        script_length += step_length
        output_size += read.length
        if index > start and (script_length > LONGEST_SCRIPT or output_size > MOST_BYTES):
            yield reads[start:index]
            start, script_length, output_size = index, step_length, read.length
    if reads:
        yield reads[start:]


def _parse(directory: str, section: str) -> list[File] | Problem | None:
    files = [
        File(name, int(size), int(modified) * 1000, int(changed) * 1000 + int(fraction or 0))
        for size, modified, changed, fraction, name in _FILE.findall(section)
    ]
    if files or not section.strip():
        return files
    # A remote ls or find gives no error number, only its message. LC_ALL=C keeps that in English.
    complaint = section.strip().partition("\n")[0]
    if "No such file" in complaint or "Not a directory" in complaint:
        return None if complaint.startswith("ls:") else []
    cause = complaint.rpartition(": ")[2] if "denied" in complaint else complaint
    return unreadable(directory, cause, denied="denied" in cause.lower())
