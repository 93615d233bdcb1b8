"""The options and argument types that commands share. Nothing here imports a Kafka client."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from kafkatui.model.problem import Failure, require
from kafkatui.model.topology import Selection
from kafkatui.model.units import HOUR
from kafkatui.settings import parse
from kafkatui.settings.options import Options, resolve
from kafkatui.settings.profiles import load_profiles
from kafkatui.settings.settings import Decoding, KeyFormat, Settings

if TYPE_CHECKING:
    from kafkatui.session.session import Session

Command = Callable[..., Any]
_GIVEN = "kafkatui.options"


class Parsed(click.ParamType[Any]):
    def __init__(self, name: str, parser: Callable[[str], Any]) -> None:
        self.name, self._parser = name, parser

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parser(value) if isinstance(value, str) else value
        except Failure as failure:
            self.fail(str(failure), param, ctx)


def _positive_duration(text: str) -> int:
    if (value := parse.duration_ms(text)) < 0:
        raise click.BadParameter(f"'{text}' is negative.")
    return value


SELECTION = Parsed("topic[:p]", parse.pattern)
DURATION = Parsed("duration", _positive_duration)
INTEGER = Parsed("n", parse.integer)


def _remember(context: click.Context, parameter: click.Parameter, value: Any) -> None:
    """Kept in `meta`, which the group and its command share, so they work on either side."""
    given = context.meta.setdefault(_GIVEN, {})
    if isinstance(value, tuple):
        given[parameter.name] = (*given.get(parameter.name, ()), *value)
    elif isinstance(value, str) and not value.strip():
        # An unset variable in a script must not quietly choose another cluster.
        raise click.BadParameter("it is empty.", context, parameter)
    elif value:
        given[parameter.name] = value


def _profiles(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    try:
        return [name for name in load_profiles() if name.startswith(start)]
    except Failure:
        return []


_CONNECTION: list[tuple[tuple[str, ...], dict[str, Any]]] = [
    (
        ("-b", "--bootstrap-server"),
        {"metavar": "HOST:PORT", "help": "The brokers.  [default: localhost:9092]"},
    ),
    (
        ("--command-config",),
        {
            "metavar": "FILE",
            "type": click.Path(readable=False),
            "help": "Client properties, Java's or kcat's.",
        },
    ),
    (
        ("-X", "properties"),
        {"metavar": "KEY=VALUE", "multiple": True, "help": "One client property."},
    ),
    (
        ("--profile",),
        {"metavar": "NAME", "shell_complete": _profiles, "help": "A saved connection."},
    ),
    (("--read-only",), {"is_flag": True, "help": "Make every write impossible."}),
    (("--log-dirs",), {"metavar": "DIR[,DIR]", "help": "The broker's log directories."}),
    (("--docker",), {"metavar": "CONTAINER", "help": "Read segment files through docker exec."}),
    (
        ("--disk-command",),
        {"metavar": "'PREFIX'", "help": "Or through this; {id} and {host} are the broker's."},
    ),
    (("--no-disk",), {"is_flag": True, "help": "Read no segment files."}),
    (("--no-probe",), {"is_flag": True, "help": "Without files, do not probe for segments."}),
    (("--no-memory",), {"is_flag": True, "help": "Keep no positions or losses between runs."}),
    (("--schema-registry",), {"metavar": "URL", "help": "Decode Avro, Protobuf and JSON Schema."}),
    (
        ("--value-schema",),
        {"metavar": "FILE[:MESSAGE]", "help": "Or by this .avsc, .proto or descriptor file."},
    ),
    (("--key-schema",), {"metavar": "FILE[:MESSAGE]", "help": "The same for keys."}),
    (
        ("--key-format",),
        {
            "type": click.Choice([each.value for each in KeyFormat], case_sensitive=False),
            "help": "Or as Java writes these.",
        },
    ),
    (("--journal",), {"metavar": "DIR", "help": "Where changes are journalled."}),
    (
        ("--log",),
        {
            "metavar": "FILE",
            "type": click.Path(readable=False),
            "help": "Append requests, timings and failures, for a bug report.",
        },
    ),
]


class _Unlisted(click.Option):
    """Left out of a command's help, but completed by the shell, as a hidden option is not."""

    def get_help_record(self, ctx: click.Context) -> None:
        return None


def connection(command: Command, kind: type[click.Option] = click.Option) -> Command:
    for names, settings in reversed(_CONNECTION):
        option = click.option(*names, cls=kind, callback=_remember, expose_value=False, **settings)
        command = option(command)
    return command


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


within_option = click.option(
    "--within",
    type=DURATION,
    default="1h",
    show_default=True,
    help="How far ahead to look for losses.",
)


def given_options() -> Options:
    given = dict(click.get_current_context().meta.get(_GIVEN, {}))
    if not given.keys() & {"profile", "bootstrap_server", "command_config"}:
        given["profile"] = os.environ.get("KAFKATUI_PROFILE") or None
    return Options(**given)


def settings() -> Settings:
    from kafkatui.settings import logfile

    chosen = resolve(given_options())
    logfile.start(chosen.log)
    check_schema_files(chosen.decoding)
    return chosen


def check_schema_files(decoding: Decoding) -> None:
    """A mistake in one ends the command at once, and is not repeated for each record."""
    for file in filter(None, (decoding.key_schema, decoding.value_schema)):
        from kafkatui.decoding.local import local_schema

        require(local_schema(file))


def connect(horizon_ms: int = HOUR) -> "Session":
    """Until the command ends. First it tells of any temporary change that was never restored."""
    chosen = settings()
    from kafkatui.changes.journal import Journal
    from kafkatui.session.session import Session

    session = Session(chosen, horizon_ms)
    click.get_current_context().call_on_close(lambda: _close(session))
    if pending := Journal(chosen).pending(session.cluster_id()):
        from kafkatui.cli.executing import heed_pending

        heed_pending(session, pending)
    return session


def one_topic(session: "Session", pattern: Selection) -> Selection:
    from kafkatui.session.names import topic_named

    return topic_named(session, pattern)


def all_topics(session: "Session", pattern: Selection) -> list[Selection]:
    from kafkatui.session.names import topics_named

    return topics_named(session, [pattern])


def _close(session: "Session") -> None:
    if (problem := session.memory.problem) and not session.is_subscribed:
        from kafkatui.cli import output

        output.warn(problem.message)
    session.close()


def command(name: str) -> Callable[[Command], click.Command]:
    """A command with the connection options, whose function returns its exit status."""

    def declare(function: Command) -> click.Command:
        epilog = "Connection options work here too: see kafkatui --help."
        return click.command(name, epilog=epilog)(connection(function, _Unlisted))

    return declare


def exactly_one(**choices: object) -> None:
    """Refuses unless exactly one of these options was given."""
    given = [name for name, value in choices.items() if value is not None and value is not False]
    if len(given) != 1:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in (given or choices))
        raise click.UsageError(f"Give {'only' if given else 'exactly'} one of {flags}.")
