"""Starting the app, on a cluster or on the demo's broker, and shell completion."""

import contextlib
import gc
import os
import sys

import click

from kafkatui.cli import output
from kafkatui.cli.options import DURATION, given_options, settings
from kafkatui.model.problem import Code, Failure

GUIDES = ("retention", "shorten", "compaction", "size")


ascii_option = click.option(
    "--ascii",
    "ascii_only",
    is_flag=True,
    envvar="KAFKATUI_ASCII",
    show_envvar=True,
    help="Draw with ASCII only.",
)
theme_option = click.option(
    "--theme",
    type=click.Choice(["dark", "light"]),
    envvar="KAFKATUI_THEME",
    show_envvar=True,
    help="The app's colours.",
)


refresh_option = click.option(
    "--refresh",
    type=DURATION,
    default="2s",
    show_default=True,
    help="How often the app refreshes what is on screen.",
)


def _need_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        message = "The app needs a terminal (with ssh, add -t). For scripts see kafkatui --help."
        raise Failure(Code.USAGE, message)


def _plain(ascii_only: bool) -> bool:
    return ascii_only or "utf" not in (sys.stdout.encoding or "").lower()


def open_app(ascii_only: bool, theme: str | None, refresh_ms: int, within_ms: int) -> int:
    chosen = settings()
    _need_terminal()
    gc.disable()  # Until the first frame: what is made before it lives for ever.
    from kafkatui.session.session import Session

    session = Session(chosen, within_ms)
    subscription = session.subscribe(max(0.2, refresh_ms / 1000))
    # Started first, so that the network works while Textual loads.
    subscription.start(awaits_viewer=True)
    from kafkatui.ui.app import KafkaTui
    from kafkatui.ui.terminal import run_app

    plain = _plain(ascii_only)
    app = KafkaTui(session, subscription, given_options(), ascii_only=plain, theme=theme)
    status = run_app(app)
    if app.wants_demo:
        status = click.get_current_context().invoke(demo)
    return status


@click.command("demo")
@click.argument("guide", required=False, type=click.Choice(GUIDES))
@click.option("--auto", is_flag=True, help="Play a guided demo unattended.")
@click.option("--projector", is_flag=True, help="Start with the large picture, as guided demos do.")
@click.option("--download-only", is_flag=True, help="Fetch Kafka for later, offline use, and exit.")
@ascii_option
@theme_option
@click.pass_context
def demo(
    context: click.Context,
    /,
    guide: str | None,
    auto: bool,
    projector: bool,
    download_only: bool,
    ascii_only: bool,
    theme: str | None,
) -> int:
    """Open the app on a throwaway real broker. Needs Java 17 or later.

    Without a name it runs a small live world. With one it is a guided demo: retention overtakes a
    group, shorten cuts retention, compaction keeps the newest value, size shows retention.bytes.
    """
    if auto and not guide:
        raise click.UsageError(f"--auto needs a guided demo: {', '.join(GUIDES)}.")
    from kafkatui.demo import jars

    def tell(words: str) -> None:
        if sys.stderr.isatty():
            output.progress(words)
        else:
            output.say(words, stream=sys.stderr)

    jars.find_java()
    if not download_only:
        _need_terminal()
    classpath = jars.classpath(progress=tell)
    output.progress("")
    if download_only:
        output.say(
            f"Kafka {jars.VERSION} is in {os.path.dirname(classpath)}. The demos now work offline."
        )
        return 0
    from kafkatui.demo import world
    from kafkatui.demo.stage import stage
    from kafkatui.ui.demo import demo_app
    from kafkatui.ui.terminal import end_on_signals, run_app

    end_on_signals()
    tell(f"Starting Apache Kafka {jars.VERSION} on loopback…")
    outer = context.parent.params if context.parent else {}
    plain, theme = _plain(ascii_only or outer.get("ascii_only", False)), theme or outer.get("theme")
    given = given_options()
    with (
        stage(classpath, read_only=given.read_only, log=given.log) as running,
        contextlib.nullcontext() if guide else world.living(running.node.address),
    ):
        app = demo_app(
            running, guide, auto=auto, projector=projector, ascii_only=plain, theme=theme
        )
        output.progress("")
        return run_app(app)


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, /, shell: str) -> int:
    """Print the shell completion script."""
    from click.shell_completion import get_completion_class

    writer = get_completion_class(shell)
    assert writer
    print(writer(context.find_root().command, {}, "kafkatui", "_KAFKATUI_COMPLETE").source())
    return 0


COMMANDS = (demo, completion)
