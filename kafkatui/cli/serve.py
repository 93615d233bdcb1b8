"""`kafkatui serve`."""

import signal
import sys
from dataclasses import replace

import click

from kafkatui.cli import output
from kafkatui.cli.options import Parsed, command, settings, within_option
from kafkatui.model.problem import Problem
from kafkatui.present.table import Tone
from kafkatui.settings import parse


@command("serve")
@click.option(
    "--listen",
    type=Parsed("[host:]port", parse.listen_address),
    default="127.0.0.1:9835",
    show_default=True,
    help="Where /metrics is offered, without a login.",
)
@click.option("--partitions", is_flag=True, help="Also export each partition's figures.")
@click.option("--ignore", multiple=True, metavar="PATTERN", help="Export no groups like 'test-*'.")
@within_option
@click.option("--print-rules", is_flag=True, help="Print alert rules for Prometheus, and exit.")
def serve(
    listen: tuple[str, int],
    partitions: bool,
    ignore: tuple[str, ...],
    within: int,
    print_rules: bool,
) -> int:
    """Watch read-only, keep the memory, and offer metrics."""
    from kafkatui.serve import server
    from kafkatui.session.session import Session

    if print_rules:
        print(server.alert_rules(), end="")
        return 0
    # Not by `connect`: it has to start while the cluster is down, and say so in its metrics.
    session = Session(replace(settings(), read_only=True), within)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with server.serving(session, listen, partitions=partitions, ignored=ignore) as running:
            output.say(f"Metrics are at {running.url}", Tone.DIM, sys.stderr)
            for news in running.news():
                if isinstance(news, Problem):
                    output.warn(news.message)
                else:
                    output.say("Everything can be read again.", Tone.DIM, sys.stderr)
    except KeyboardInterrupt:
        pass
    finally:
        session.close()
    return 0
