"""`free` on one broker: what it takes, what it leaves out, and what stops it."""

import json
from dataclasses import replace

import pytest

from kafkatui.changes.apply import apply
from kafkatui.changes.free import plan_free
from kafkatui.changes.outcome import Refused, Written
from kafkatui.changes.plans.free import FreeRequest
from kafkatui.changes.plans.trim import trim_step
from kafkatui.model.amount import Amount
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.present.changes.plans import summary
from tests.rig.app import open_app
from tests.rig.changing import HOUR, aged, earliest, journal, log_sizes, run_printed
from tests.rig.waiting import eventually, until

A_WEEK = {"retention.ms": 168 * HOUR}


@pytest.fixture(autouse=True)
def emptied(kafka):
    kafka.empty()


def read_topic(kafka, hours, offset, group=None, config=A_WEEK):
    topic = aged(kafka, hours, config)
    return topic, kafka.commit(topic, {0: offset}, group)


def freed(kafka, *options, code=0):
    rows = kafka.cli("free", *options, "--json", code=code).rows
    return {row["topic"]: row for row in rows}


@pytest.mark.parametrize("source", [(), ("--no-disk",)])
def test_the_oldest_read_segments_go_and_no_more_than_is_needed(kafka, source):
    old, _ = read_topic(kafka, [9, 8, 3, 1], 4)
    new, slow = read_topic(kafka, [7, 6, 5, 4], 1)
    one = log_sizes(kafka, old)[0]
    rows = freed(kafka, "--size", f"{2 * one + 1}B", "--execute", *source)
    assert (rows[old]["earliest_after"], rows[old]["bytes_freed"]) == (2, 2 * one)
    assert (rows[new]["earliest_after"], rows[new]["held_by"]) == (1, [slow])
    assert [earliest(kafka, topic) for topic in (old, new)] == [[2], [1]]
    until(lambda: [*log_sizes(kafka, old)] == [2, 3], "the segments to go")
    said = kafka.cli("free", "--size", "1GiB", *source).out
    assert "less than you asked for" in said and f"more, but for {slow}, stopped" in said


def test_doubtful_topics_are_left_out_unless_they_are_named(kafka):
    unread = aged(kafka, [3, 2, 1], A_WEEK)
    forever, _ = read_topic(kafka, [3, 2, 1], 3, config={})
    both, _ = read_topic(kafka, [3, 2, 1], 3, config={**A_WEEK, "cleanup.policy": "compact,delete"})
    compact, _ = read_topic(kafka, [3, 2, 1], 3, config={"cleanup.policy": "compact"})
    said = kafka.cli("free", "--size", "100%", "--topic", "*", "--execute", code=1).out
    assert "Nothing can be freed" in said and all(t in said for t in (unread, forever, both))
    assert journal() == []
    assert freed(kafka, "--size", "100%", "--topic", "topic-*").keys() == {unread, forever, both}
    assert freed(kafka, "--size", "100%", "--topic", "topic-*", "--except", both).keys() == {
        unread,
        forever,
    }
    assert "cannot know who needs" in kafka.cli("free", "--size", "1%", "--topic", unread).out
    assert "Kafka does not trim" in kafka.cli("free", "--size", "1%", "--topic", compact).out


def test_a_member_without_a_commit_holds_everything(kafka):
    topic, _ = read_topic(kafka, [3, 2, 1], 3)
    with kafka.member(topic, "newcomer"):
        row = freed(kafka, "--size", "100%")[topic]
    assert (row["bytes_freed"], row["held_by"]) == (0, ["newcomer"])


def test_a_group_that_went_back_saves_its_topic_and_the_others_go_on(kafka):
    (kept, group), (trimmed, _) = (read_topic(kafka, [3, 2, 1], 3) for _ in range(2))
    session = kafka.session()
    plan = plan_free(session, FreeRequest(None, Amount(percent=100)))
    kafka.commit(kept, {0: 1}, group)
    outcome = apply(session, plan, summary)
    assert {each.step.subject: type(each) for each in outcome.results} == {
        kept: Refused,
        trimmed: Written,
    }
    assert [earliest(kafka, topic) for topic in (kept, trimmed)] == [[0], [2]]
    assert [entry["subjects"] for entry in journal()] == [[trimmed]]


def test_kafkas_own_tool_does_the_same(kafka, tmp_path):
    topics = [read_topic(kafka, [3, 2, 1], offset)[0] for offset in (1, 3)]
    run_printed(kafka.cli("free", "--size", "100%", "--details").out, tmp_path)
    assert [earliest(kafka, topic) for topic in topics] == [[1], [2]]


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        (("--size", "0%"), 2, "a share above 0%"),
        (("--size", "50"), 2, "like 50GiB or 30%"),
        (("--size", "1%", "--broker", "7"), 1, "Broker 7 is not running. These are: 1."),
        (("--size", "1%", "--except", "nothing*"), 1, "No topic matches 'nothing*'"),
    ],
)
def test_a_wrong_request_names_its_cause(kafka, options, code, cause):
    assert cause in kafka.cli("free", *options, code=code).err


async def test_a_row_is_unticked_and_the_rest_is_rescued_first(kafka, tmp_path):
    topics = sorted(read_topic(kafka, [3, 2, 1], 3)[0] for _ in range(3))
    async with open_app(kafka.address, (80, 24)) as person:
        await person.see("1 broker")
        await person.press("F")
        await person.fill(size="100%", topics=f"{topics[0]}:0")
        await person.press("enter")
        await person.see("whole topics, without partitions")
        await person.press("backspace")
        await person.preview()
        wizard = person.app.screen
        await person.press("shift+tab", "space")
        await person.see(f"4 segments of 2 topics.*{topics[0]} no")
        await person.push("rescue-first")
        await person.fill(path=str(tmp_path))
        await person.push("export")
        await person.see("Saved 2 records.*Saved 2 records")
        await person.press("enter")
        await eventually(lambda: person.app.screen is wizard)
        await person.apply("free")
    assert [earliest(kafka, topic) for topic in topics] == [[0], [2], [2]]
    heads = [json.loads(file.read_text().splitlines()[0]) for file in tmp_path.glob("*.jsonl")]
    assert sorted(head["topic"] for head in heads) == topics[1:]


def test_a_group_that_cannot_be_read_at_the_last_check_stops_it(kafka):
    read_topic(kafka, [3, 2, 1], 3)
    (step,) = plan_free(kafka.session(), FreeRequest(None, Amount(percent=100))).steps
    blind = replace(step.what_if.snapshot, group_problems={"g": Problem(Code.TIMEOUT, "silent")})
    with pytest.raises(Failure, match="What the groups have read cannot be known"):
        trim_step(step.request, blind, {}, step.targets)
