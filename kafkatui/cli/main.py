"""The entry point. Commands import what they need when they run, so that --help is instant."""

import contextlib
import errno
import gc
import io
import os
import re
import signal
import sys

import click

from kafkatui import __version__
from kafkatui.cli import change, cluster, dump, groups, look, output, records, serve, start
from kafkatui.cli.options import connection, within_option
from kafkatui.model.problem import Code, Problem, problem_of
from kafkatui.present.gate import visible, visible_lines

# An unquoted JAAS line falls apart into arguments, which a usage error would repeat.
_SECRET = re.compile(
    r"((?:password|secret|token|user\.info)=|://(?=[^/\s]*@)).*", re.IGNORECASE | re.DOTALL
)
CHECK_UNKNOWN = 3
"""However `check` fails. To a monitor, 0 means safe, 1 at risk and 2 lost."""


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="kafkatui %(version)s")
@connection
@within_option
@start.refresh_option
@start.ascii_option
@start.theme_option
@click.pass_context
def cli(context: click.Context, /, ascii_only: bool, theme: str, refresh: int, within: int) -> int:
    """Shows Kafka's offsets, segment files and consumer groups side by side.

    Without a command it opens the app. Commands that change anything are dry runs unless given
    --execute.
    """
    if context.invoked_subcommand is None:
        return start.open_app(ascii_only, theme, refresh, within)
    return 0


for _command in (
    *look.COMMANDS,
    *groups.COMMANDS,
    *cluster.COMMANDS,
    *records.COMMANDS,
    dump.dump,
    *change.COMMANDS,
    serve.serve,
    *start.COMMANDS,
):
    cli.add_command(_command)


def run(arguments: list[str]) -> int:
    contexts: list[click.Context] = []
    try:
        with cli.make_context("kafkatui", list(arguments)) as context:
            contexts.append(context)
            status = int(cli.invoke(context) or 0)
        sys.stdout.flush()
        return status
    except click.exceptions.Exit as done:
        return done.exit_code
    except (KeyboardInterrupt, click.Abort):
        print(file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _discard(sys.stdout.fileno())
        return CHECK_UNKNOWN if _is_check(arguments, contexts) else 0
    except click.UsageError as error:
        where = error.ctx.command_path if error.ctx else "kafkatui"
        said = _SECRET.sub(r"\1…", error.format_message())
        message, status = f"{visible_lines(said)} See {where} --help.", 2
    except Exception as error:
        if os.environ.get("KAFKATUI_DEBUG"):
            raise
        problem = _output_problem(error) or problem_of(error)
        _log_failure(problem, error)
        message, status = visible(problem.message), 2 if problem.code is Code.USAGE else 1
    output.progress("")
    with contextlib.suppress(OSError):
        print(f"kafkatui: {message}", file=sys.stderr)
    return CHECK_UNKNOWN if _is_check(arguments, contexts) else status


def _is_check(arguments: list[str], contexts: list[click.Context]) -> bool:
    name = contexts[0].invoked_subcommand if contexts else None
    return name == "check" or (name is None and "check" in arguments)


def _discard(descriptor: int) -> None:
    """From here on, and also what is still buffered for it."""
    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)


def _open_closed_streams() -> None:
    """Or a broker's socket could get a closed stream's descriptor, and with it our output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # Read-only in place of standard output, so that writing there fails as it should.
            flags = os.O_RDONLY if name == "stdout" else os.O_RDWR
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))


def _output_problem(error: Exception) -> Problem | None:
    """Whatever writes to a file reports its own failures, so these are of standard output."""
    if isinstance(error, OSError) and error.errno in (errno.EBADF, errno.ENOSPC):
        return Problem(Code.REFUSED, f"Cannot write the output: {error.strerror}.")
    return None


def _log_failure(problem: Problem, error: Exception) -> None:
    """Without its message, which may quote a record or a value that the user gave."""
    from kafkatui.settings.logfile import logger

    where = error if problem.code is Code.INTERNAL else None
    logger.error("The command failed: %s", problem.code, exc_info=where)


def main() -> None:
    if os.environ.get("_KAFKATUI_COMPLETE"):
        cli(prog_name="kafkatui")
    _open_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Snapshots are many small objects without cycles; the default would scan them over and over.
    gc.set_threshold(50_000, 20, 100)
    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            _discard(stream.fileno())  # Or Python would fail at it too, and exit with 120.
    gc.freeze()  # Or the interpreter would take each of them apart on its way out.
    sys.exit(status)
