"""Writes docs/commands.md and docs/keys.md from the code. `make docs` runs it."""

import inspect
from pathlib import Path

import click

from kafkatui.cli.main import cli
from kafkatui.ui.guide import GuideScreen
from kafkatui.ui.main.screen import MainScreen
from kafkatui.ui.projector import DemoScreen
from kafkatui.ui.screens import (
    compaction,
    config,
    disks,
    group,
    history,
    losses,
    record,
    records,
    report,
    timeline,
    why,
)
from kafkatui.ui.screens.audit import AuditScreen
from kafkatui.ui.screens.brokers import BrokersScreen
from kafkatui.ui.screens.help import key_sections
from kafkatui.ui.screens.record_list import RecordList
from kafkatui.ui.screens.segment import SegmentScreen
from kafkatui.ui.widgets.keys import described, keys_of

ROOT = Path(__file__).parents[2]
GENERATED = "<!-- Generated from the code by `make docs`. -->"
SCREENS = (
    MainScreen,
    group.GroupScreen,
    why.WhyScreen,
    config.ConfigScreen,
    disks.DisksScreen,
    BrokersScreen,
    AuditScreen,
    records.RecordsScreen,
    RecordList,
    record.RecordScreen,
    SegmentScreen,
    compaction.CompactionScreen,
    history.HistoryScreen,
    losses.LossesScreen,
    timeline.TimelineScreen,
    report.ReportScreen,
    DemoScreen,
    GuideScreen,
)
COMMANDS = """\
Connection options work before or after the command name, and no option may be abbreviated. Data
goes to standard output; warnings and progress go to standard error. The exit status is 0 for
success, 1 for a failure, a refusal or a partial result, and 2 for wrong usage. Only
[`check`](forecast.md#check) differs. [JSON](json.md) describes the output of `--json`."""
KEYS = """\
`?` shows the keys of the screen at hand, and `:` finds any of them by name. No single key changes a
cluster: each change opens a preview, in which Cancel has the focus. If the change cannot be undone,
the field for the topic's name has it."""
WIZARDS = """\
## Forms and previews

| Key | Does |
|---|---|
| `Tab` `↑` `↓` | Go to the next or previous field; in a preview the arrows scroll |
| `←` `→` | Change a choice or a check box, as do Space, a click and the option's first letter |
| `Enter` | Preview, or press the button. After a typed name, go to Apply if the name is right |
| `PgUp` `PgDn` | Scroll a preview by a screenful |
| `y` `Ctrl+Y` | Copy the equivalent Kafka command. While you type a name, only `Ctrl+Y` does |
| `Esc` | Go back from the preview to the form, and then close it |

A refused value is selected, so typing replaces it. Until you quit, forms remember the format and
source of produced records, the time zone, the kind of place to go to, and the last search.

Copying uses OSC 52, so it works over SSH if the terminal allows it. In tmux, set
`set-clipboard on`."""


def table(titles, rows):
    lines = [titles, ["---"] * len(titles), *rows]
    escaped = ([cell.replace("|", "\\|") for cell in row] for row in lines)
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)


def command_section(name, command):
    context = click.Context(command, info_name=name)
    usage = " ".join([name, *command.collect_usage_pieces(context)])
    flagged = [each for each in command.params if isinstance(each, click.Option)]
    records = filter(None, (each.get_help_record(context) for each in flagged))
    options = [[f"`{flags}`", " ".join(words.split())] for flags, words in records]
    parts = [f"## {name}", f"`{usage}`", inspect.cleandoc(command.help)]
    return "\n\n".join(parts + [table(["Option", "Meaning"], options)] * bool(options))


def key_section(title, bindings):
    rows = [
        [" ".join(f"`{key}`" for key in keys_of(each).split()), each.tooltip or each.description]
        for each in bindings
    ]
    return f"## {title}\n\n{table(['Key', 'Does'], rows)}"


def pages():
    commands = [command_section("kafkatui", cli)]
    commands += [command_section(f"kafkatui {name}", each) for name, each in cli.commands.items()]
    keys = [key_section(*each) for each in key_sections(MainScreen)[:0:-1]]
    keys += [key_section(screen.TITLE, described(screen.BINDINGS)) for screen in SCREENS]
    return {
        ROOT / "docs/commands.md": "\n\n".join(["# Commands", GENERATED, COMMANDS, *commands]),
        ROOT / "docs/keys.md": "\n\n".join(["# Keys", GENERATED, KEYS, *keys, WIZARDS]),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text + "\n")
