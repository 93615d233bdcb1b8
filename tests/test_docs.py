"""The manual is held to the code: its references, its links, its commands and its JSON keys."""

import re
import shlex

import pytest

from kafkatui.changes.entry import EntryState
from kafkatui.cli.main import cli
from kafkatui.model import (
    brokers,
    config,
    disks,
    events,
    findings,
    forecast,
    losses,
    outlook,
    problem,
    reset,
    segments,
)
from tests.conftest import lone_broker
from tests.rig import reference
from tests.rig.kafka import kafkatui
from tests.rig.waiting import now_ms
from tests.rig.watching import watching

PAGES = [reference.ROOT / "README.md", *sorted(reference.ROOT.glob("docs/*.md"))]
JSON = (reference.ROOT / "docs/json.md").read_text()
HOUR = 3_600_000


def commands(page, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
    lines = re.findall(r"^ *kafkatui\b[^>|\n]*", "\n".join(blocks), re.M)
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.fixture(scope="module")
def shop():
    """The names that the manual uses. `orders` holds a day, and no group is in trouble."""
    with lone_broker() as kafka:
        for name, count in (("orders", 2), ("payments", 1)):
            kafka.topic({"segment.ms": HOUR, "retention.ms": 27 * HOUR}, count, name)
            for partition in range(count):
                records = [
                    {"key": f"order-{n}", "value": "{}", "timestamp": now_ms() - n * HOUR // 10}
                    for n in range(240, 0, -1)
                ]
                kafka.produce(name, records, partition, batched=False)
        for group, offset in (("audit", 100), ("billing", 200), ("shipping", 240)):
            kafka.commit("orders", {0: offset, 1: offset}, group)
        yield kafka


def test_the_references_are_current():
    for path, text in reference.pages().items():
        assert path.read_text() == text + "\n", "run make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_examples_run(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop.cli("set-config", "payments", "retention.ms=8d", "--execute")  # Something to undo.
    examples = {tuple(words) for page in PAGES for words in commands(page, "sh")}
    assert len(examples) > 30
    for words in sorted(examples):
        of_groups = words[0] in ("reset", "delete-group", "delete-offsets", "undo")
        at_once = ["--settle", "0"] if of_groups else []
        assert shop.cli(*words, *at_once).text, words


def test_the_examples_that_need_another_cluster_or_a_terminal_are_well_formed():
    examples = [words for page in PAGES for words in commands(page, "text")]
    assert len(examples) > 10
    for words in examples:
        name = next((word for word in words if word in cli.commands), None)
        at = words.index(name) if name else len(words)
        with cli.make_context("kafkatui", words[:at]) as context:
            if name:
                cli.commands[name].make_context(name, words[at + 1 :], context)


def test_the_documented_json_keys_are_those_printed(shop, tmp_path):
    doomed, at_once = shop.topic(), ("--settle", "0")
    shop.produce(doomed, ["a", "b", "c"])
    group = shop.commit(doomed, {0: 0})
    with watching(shop, doomed) as stream:
        shop.trim(doomed, 2)
        printed = {"watch": stream.expect("overtaken")}
    segment = shop.node.log_dir / f"{doomed}-0" / f"{0:020}.log"
    for name, *arguments in (
        ("topics",),
        ("partitions", "orders"),
        ("segments", "orders"),
        ("groups", "billing"),
        ("check", group),
        ("losses", group),
        ("timeline", "orders"),
        ("config", "orders"),
        ("why", "orders"),
        ("disks", "--sample", "0"),
        ("brokers",),
        ("audit",),
        ("free", "--size", "1%"),
        ("records", doomed),
        ("export", doomed, "-o", tmp_path / "saved.jsonl"),
        ("dump", segment),
        ("reset", "--group", group, "--all-topics", "--to-latest", *at_once),
        ("set-config", "orders", "retention.ms=1h"),
        ("trim", "orders", "--to-latest"),
        ("produce", doomed, "--format", "lines", "--execute"),
        ("create-topic", "new"),
        ("delete-topic", doomed),
        ("delete-group", group, *at_once),
        ("delete-offsets", "--group", group, "--topic", doomed, *at_once),
        ("history",),
    ):
        result = shop.cli(name, *arguments, "--json", stdin="d\n", code=2 * (name == "check"))
        printed[name] = (result.lines if name in ("records", "dump") else result.rows)[0]
    shop.delete_topic(doomed)

    table = JSON.partition("## Keys")[2].partition("## Enumerations")[0]
    documented = {
        name: set(re.findall(r"`(\w+)`", keys))
        for name, keys in re.findall(r"^\| `([\w-]+)` \|[^|]*\|(.*)", table, re.M)
    }
    assert {name: set(row) for name, row in printed.items()} == documented
    assert cli.commands.keys() - documented.keys() == {
        "undo",
        "report",
        "serve",
        "demo",
        "completion",
    }


@pytest.mark.parametrize(
    "values",
    [
        *(
            forecast.Certainty,
            forecast.Reason,
            outlook.Status,
            outlook.Trend,
            segments.SegmentState,
        ),
        *(
            segments.Stamp,
            segments.FoundBy,
            segments.Boundaries,
            segments.Sized,
            segments.Tier,
            config.Origin,
            disks.Role,
            events.EventKind,
            losses.LossKind,
            reset.Adjustment,
            EntryState,
            brokers.BrokerState,
            findings.Rule,
            findings.Severity,
        ),
    ],
)
def test_each_enumeration_is_listed_whole(values):
    rows = re.findall(r"^\| `[^|]*\|(.*)", JSON.partition("## Enumerations")[2], re.M)
    assert set(values) in [set(re.findall(r"`(\w+)`", row)) for row in rows]


def test_every_error_code_is_listed():
    section = JSON.partition("## Error codes")[2].partition("\n## ")[0]
    assert set(re.findall(r"`([a-z_]+)`", section.partition("|")[2])) == set(problem.Code)


def test_help_loads_neither_textual_nor_a_kafka_client():
    result = kafkatui("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}, process=True)
    loaded = set(re.findall(r"\| +(\w+)", result.err))
    assert "click" in loaded and not loaded & {
        "textual",
        "rich",
        "kafka",
        "confluent_kafka",
        "msgspec",
    }
    assert "..." not in result.out.partition("Commands:")[2], "a summary is cut short"
