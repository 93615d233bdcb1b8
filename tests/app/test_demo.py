"""The demos, on the real broker that they start."""

import re

import pytest

from kafkatui.cli.start import GUIDES as NAMES
from kafkatui.demo import jars
from kafkatui.demo.guides import GUIDES
from kafkatui.demo.stage import stage
from kafkatui.model.problem import Failure
from kafkatui.ui import demo, guide
from kafkatui.ui.guide import Moment
from tests.rig.app import driving
from tests.rig.changing import SCRIPTS
from tests.rig.kafka import classpath, java, kafkatui
from tests.rig.waiting import eventually

LESSONS = {
    # For each step: what its answer says, and what the picture must show beside it.
    "retention": [
        ("exists and is empty", r"keep forever.*0 next"),
        ("begin at offsets 0 and 2", r"segment 0 .*active .*41=PAID 45=PAID 41=SHIPPED"),
        ("lag is 3: 0 lost and 3 readable", r"▲retention-reader.*lag 3 = 0 lost \+ 3 readable"),
        ("lag is 3: 3 lost and 0 readable", r"keep forever.*deleted .*lag 3 = 3 lost \+ 0"),
        ("Offset 3. .*lag is 4: 3 lost and 1", r"45=RECHECKED.*lag 4 = 3 lost \+ 1 readable"),
        ("=none it stopped with an error: Offset out of range", "✗ lost 3"),
        ("=latest it started at offset 4 and read nothing", "✗ lost 3"),
        ("=earliest it read 45=RECHECKED at offset 3", "✗ lost 3"),
        ("Offset 0 became 3.*lag is 0", r"lag 0 = 0 lost \+ 0 readable"),
    ],
    "shorten": [
        ("exists and is empty", "retention.ms = 1 h"),
        ("all 3 readings", r"a segment goes in ~?(59|1 h).*10 °C 11 °C 12 °C"),
        ("Their age counts", "retention.ms = 10 s.*deleted"),
        ("next offset is 4", r"deleted .*0 1 2 3 4"),
    ],
    "compaction": [
        ("exists and is empty", "compact .*P0.*P1"),
        ("A=10 at 0, A=11 at 1, A=12 at 2", "P0 0 × 1 × 2 .*A=10 A=11 A=12.*P1.*A=99"),
        ("Left: A=12 at 2, B=20 at 3", "· · A=12 B=20"),
        ("still holds A=99 at 0", "P1.*A=99"),
        ("A=null at 4", "2 × .*A=12 B=20 A=null"),
        ("Left: B=20 at 3, A=null at 4, C=30 at 5", "· · · B=20 A=null C=30"),
        ("next offset is 6", "retention.ms = 1 s.*deleted .*P1"),
    ],
    "size": [
        ("exists and is empty", "Size ▁+ 0 B of 160.0 KiB"),
        (r"holds (?P<size>\S+ KiB)", "{size} of 160.0 KiB"),
        (r"(?P<size>\S+ KiB) remain", "{size} of 160.0 KiB"),
        (r"(?P<lost>[1-9][\d,]*) lost and (?P<left>\S+)", r"{lost} lost \+ {left} readable"),
        (r"took 0 more.* (?P<lost>\S+) lost", r"check in 0:0\d Size.*= {lost} lost"),
    ],
}


@pytest.fixture(scope="module")
def running():
    with stage(classpath()) as started:
        yield started


def flat(widget):
    return " ".join(re.sub("[│┃]", " ", widget.text).split())


async def answer(person):
    screen = person.app.screen
    await eventually(lambda: screen.slide.moment in (Moment.ANSWERED, Moment.FAILED), limit=100)
    assert screen.slide.moment is Moment.ANSWERED, screen.slide.answer
    return screen.slide.answer


@pytest.mark.parametrize("name", NAMES)
async def test_a_lesson_can_be_followed_from_its_pictures(running, name, tmp_path):
    """Each step's picture is left in the test's directory."""
    assert set(NAMES) == set(GUIDES) and len(LESSONS[name]) == len(GUIDES[name].steps)
    async with driving(demo.demo_app(running, name), (80, 24)) as person:
        screen, seen = person.app.screen, []
        for number, (said, drawn) in enumerate(LESSONS[name]):
            if number:
                await person.press("right")
                await person.see(f"step {number + 1} of .*\\?.*Press → to do it")
                await person.press("right")
            figures = re.search(said, await answer(person))
            assert figures, screen.slide.answer
            wanted = drawn.format(**figures.groupdict())
            await eventually(
                lambda w=wanted: re.search(w, flat(screen.projection)), lambda: person.text
            )
            await person.see(r"Rule .*Clock .* (in|within) 0:0.*(deleted|gone).*\$ kafka-.*→ next")
            await person.see("more line", gone=True)
            person.app.save_screenshot(f"{name}-{number + 1}.svg", str(tmp_path))
            seen.append(wanted)
        await person.press("left", "left")
        await person.see(f"step {len(seen) - 2} of .* as it was")
        assert re.search(seen[-3], flat(screen.projection))
        await person.press("right", "right")
        await person.see("That is all")


async def test_a_lesson_plays_unattended_and_starts_over(running, monkeypatch):
    monkeypatch.setattr(guide, "READING_S", 0.1)
    async with driving(demo.demo_app(running, "compaction", auto=True)) as person:
        screen = person.app.screen
        await eventually(lambda: len(screen.slides) == 3, "the third step")
        await person.press("Z", "less_than_sign")
        await eventually(lambda: len(screen.slides) < 3, "the start")
        await person.see(r"\[2\] Partitions · sensor-state.*A=10 at 0")


def test_the_shown_commands_use_no_deprecated_flag():
    tools = {
        **SCRIPTS,
        "kafka-console-producer.sh": "ConsoleProducer",
        "kafka-console-consumer.sh": "ConsoleConsumer",
    }
    flags = {}
    for step in (step for each in GUIDES.values() for step in each.steps):
        flags.setdefault(step.command.split()[0], set()).update(
            re.findall(r"--[\w-]+", step.command)
        )
    for script, used in flags.items():
        said = java(tools[script], "--help", version=jars.VERSION)
        options = re.split(r"\n(?=--\w)", said.stdout + said.stderr)
        current = {each.split()[0] for each in options if "(DEPRECATED)" not in each}
        assert used <= current, script


def test_missing_java_has_a_way_forward(tmp_path):
    result = kafkatui("demo", code=1, env={"PATH": str(tmp_path), "JAVA_HOME": ""}, process=True)
    assert "Install Java 17" in result.err


def test_an_interrupted_download_is_never_taken_for_whole(tmp_path, monkeypatch):
    from jgo.maven import Artifact, PythonResolver

    def cut_off(*_, **__):
        raise OSError("connection reset")

    monkeypatch.setattr(jars, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(PythonResolver, "resolve", lambda _, wanted: (wanted, []))
    monkeypatch.setattr(Artifact, "resolve", cut_off)
    for _ in range(2):
        with pytest.raises(Failure, match=r"connection reset.*run the same command again"):
            jars.classpath()
    assert not (tmp_path / "kafka" / jars.VERSION).exists()
