"""Forms put the focus where the user is about to type, and keep what the user chose."""

import os
import re
import shlex
import signal

import psutil
import pytest
from textual.widgets import RadioButton

from kafkatui.records.loading import FORMATS
from kafkatui.ui.main.screen import MainScreen
from kafkatui.ui.screens import record_search
from kafkatui.ui.widgets.controls import Choice, YesNo
from tests.rig.app import open_app
from tests.rig.kafka import KAFKATUI, unique
from tests.rig.terminal import Terminal
from tests.rig.waiting import eventually, until


@pytest.fixture(scope="module")
def orders(kafka):
    """A topic with five records, and a group that has read one. No test changes them."""
    topic = kafka.topic()
    kafka.produce(topic, ["x"] * 5)
    return topic, kafka.commit(topic, {0: 1})


async def select(person, topic, group):
    await person.choose("1", topic)
    await person.see(group)


async def leave(person):
    while not isinstance(person.app.screen, MainScreen):
        await person.press("escape")


def drawn(person):
    return "\n".join(strip.text for strip in person.app.screen._compositor.render_strips())


async def test_a_preview_that_asks_for_a_name_takes_the_typing(kafka):
    topic = kafka.topic(name=unique("yjk"))
    kafka.produce(topic, ["x"])
    async with open_app(kafka.address, (80, 10)) as person:
        await person.choose("1", topic)
        await person.press("ctrl+d")
        await person.previewed()
        wizard, field = person.app.screen, person.app.focused
        await person.press("enter")
        assert person.app.focused is field and wizard.stage == "preview"
        await person.press(*"yjk", "enter")
        await person.see("That name is wrong")
        assert person.app.focused is field and field.value == "yjk" and not person.app.clipboard

        for down, up in (("down", "up"), ("pagedown", "pageup")):
            await person.press(down)
            assert wizard.notes.top > 0
            await person.press(up)
            assert wizard.notes.top == 0
        await person.press("ctrl+y")
        assert "--delete" in person.app.clipboard
        await person.push("rescue-first")
        await person.press("escape")
        await eventually(lambda: person.app.focused is field)

        await person.press(*topic)
        await person.see("That name is wrong", gone=True)
        await person.press("enter")
        assert person.app.focused.id == "apply" and wizard.stage == "preview"
        await person.press("enter")
        await eventually(lambda: wizard.succeeded)


async def test_a_refused_time_is_typed_again_in_place(kafka, orders):
    async with open_app(kafka.address) as person:
        await select(person, *orders)
        await person.press("r", "t", "down", *"soon", "down", "down", "enter")
        await person.see("'soon' is not a time")
        await person.press(*"2 h", "enter")
        await person.previewed()
        assert person.app.screen.form.values.items() >= {"to": "time", "time": "2 h"}.items()
        await person.press("escape")
        assert person.app.focused.id == "time"


def test_a_long_complaint_is_shown_whole(kafka, orders):
    with Terminal([*KAFKATUI, "-b", kafka.address], (80, 24)) as screen:
        screen.see(r"Topics \([1-9]")
        screen.send(f"/{orders[0]}\r")
        screen.see(orders[1][:8])
        screen.press("r", "f", "down", "/no" * 50, "enter")
        screen.see("Cannot read(.|\n)*No(.|\n)*such(.|\n)*directory(.|\n)*Preview")


def refusals(topic, taken):
    """By the keys that open a form: what is filled in, and the field that is then in error."""
    return {
        "r": [
            ({"to": "offset", "offset": "x"}, "offset"),
            ({"to": "shift", "shift": "x"}, "shift"),
            ({"to": "time", "time": "1h", "zone": "Mars"}, "zone"),
            ({"to": "file", "file": f"{taken}.not"}, "file"),
            ({"to": "latest", "export": taken}, "export"),
            ({"topics": "no-such-topic"}, "topics"),
            ({"topics": "a:b"}, "topics"),
            ({"group": ""}, "group"),
        ],
        "t": [
            ({"to": "offset", "offset": "99"}, "offset"),
            ({"topic": f"{topic}-not"}, "topic"),
        ],
        "P": [
            ({"format": "keyed", "typed": "no key"}, "typed"),
            ({"format": "lines", "partition": "7"}, "partition"),
            ({"partition": "0", "time": "x"}, "time"),
            ({"source": "file", "path": f"{taken}.not"}, "path"),
        ],
        "n": [
            ({"name": topic}, "name"),
            ({"name": "fresh", "partitions": "0"}, "partitions"),
            ({"partitions": "1", "preset": "critical"}, "replicas"),
            ({"replicas": "3", "preset": "none"}, "replicas"),
            ({"replicas": "1", "settings": "no.such=1"}, "settings"),
            ({"settings": "cleanup.policy=x"}, "settings"),
        ],
        "c enter": [
            ({"value": "-7"}, "value"),
            ({"more": "segment.ms=1h"}, "value"),
            ({"value": "1d", "more": "cleanup.policy=x"}, "more"),
            ({"key": "no.such.ms", "more": "segment.ms=1h"}, "key"),
            ({"lasts": "for a time", "for": "x"}, "for"),
            ({"lasts": "until deleted", "timeout": "x"}, "timeout"),
        ],
        "e": [
            ({"path": taken}, "path"),
            ({"end": "0"}, "end"),
            ({"from": "group", "group": "nobody", "end": "3"}, "group"),
        ],
        "m o": [({"offset": "x"}, "offset"), ({"from": "group", "group": "nobody"}, "group")],
        "m F": [({"text": "(", "regex": "yes"}, "text")],
        "m x": [({"save": taken}, "save"), ({"group": ""}, "group")],
    }


async def open_form(person, keys):
    for key in keys.split():
        await person.press(key)
        await person.see("Reading…", gone=True)
    return person.app.screen.form


async def test_every_form_goes_to_the_field_in_error(kafka, orders, tmp_path):
    (taken := tmp_path / "taken").write_text("mine")
    async with open_app(kafka.address) as person:
        await select(person, *orders)
        for keys, cases in refusals(orders[0], str(taken)).items():
            form = await open_form(person, keys)
            dialog = person.app.screen
            for values, in_error in cases:
                for name, value in values.items():
                    form.focus_field(name)
                    if form.fields[name].choices:
                        await person.fill(**{name: value})
                    else:
                        person.app.focused.clear()
                        await person.type(value)
                others = [each for each in form.shown if each.name != in_error and not each.lines]
                form.focus_field(others[-1].name)
                await person.press("enter")
                await person.see("✗")
                assert person.app.screen is dialog and form.display
                assert person.app.focused.id == in_error, f"{values}:\n{person.text}"
            await leave(person)
    assert taken.read_text() == "mine"


async def test_an_error_of_no_field_goes_back_to_where_the_user_was(kafka):
    topic = kafka.topic({"cleanup.policy": "compact"})
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.press("t", "up", "enter")
        await person.see("is compacted")
        assert person.app.focused.id == "topic"


async def test_every_option_is_in_sight_and_has_a_hint_of_its_own(kafka, orders):
    async with open_app(kafka.address, (80, 24)) as person:
        await select(person, *orders)
        for keys in ("r", "t", "P", "n", "e", "c enter", "m o", "m F"):
            form = await open_form(person, keys)
            for field in [each for each in form.shown if each.choices]:
                assert len(set(field.choices.values())) == len(field.choices)
                form.focus_field(field.name)
                control = person.app.focused
                for _ in field.choices:
                    await person.press("right")
                    await person.see(re.escape(field.choices[control.chosen]))
                    mark = "●" if isinstance(control, Choice) else "]"
                    assert f"{mark} {control.chosen} " in drawn(person)
            await leave(person)


async def test_choices_and_buttons_take_keys_and_clicks(kafka, orders):
    async with open_app(kafka.address) as person:
        await select(person, *orders)
        await person.press("r")
        wizard = person.app.screen
        for key, chosen in (("left", "file"), ("space", "earliest"), ("l", "latest")):
            await person.press(key)
            assert wizard.form.values["to"] == chosen
        await person.press("down", "down")
        for key, chosen in (("y", "yes"), ("y", "yes"), ("n", "no"), ("left", "yes")):
            await person.press(key)
            assert wizard.form.values["stranded"] == chosen

        await person.pilot.click(wizard.query(YesNo).last())
        await person.pilot.click(wizard.query(RadioButton)[5])
        await person.see("Each commit stays as it is")
        assert wizard.form.values.items() >= {"to": "current", "rewind": "yes"}.items()
        await person.pilot.click("#preview")
        await person.previewed()
        await person.press("right")
        assert person.app.focused.id == "back"


async def test_choices_are_remembered_for_one_run(kafka, orders):
    async with open_app(kafka.address) as person:
        await select(person, *orders)
        await person.press("P", "k", "down", "down", "a", "enter", "b", "up", "up")
        assert person.app.focused.id == "source"
        await person.press("escape", "P")
        form = person.app.screen.form
        assert (form.values["format"], form.values["typed"]) == ("keyed", "")
        assert tuple(form.fields["format"].choices) == FORMATS
        await person.press("escape", "m", "o", "up", "t", "down", "down", *"UTC", "escape", "o")
        assert person.app.focused.id == "time" and person.app.screen.form.values["zone"] == "UTC"
    async with open_app(kafka.address) as person:
        await person.choose("1", orders[0])
        await person.press("P")
        assert person.app.screen.form.values["format"] == "lines"


async def test_the_saved_plan_is_the_one_on_screen(kafka, tmp_path):
    topic, file = kafka.topic(), tmp_path / "plans" / "plan.csv"
    file.parent.mkdir()
    kafka.produce(topic, ["x"] * 9)
    group = kafka.commit(topic, {0: 8})
    async with open_app(kafka.address) as person:
        await select(person, topic, group)
        await person.press("r")
        await person.preview(export=str(file))
        assert file.read_text() == f"{topic},0,0\n"
        kafka.trim(topic, 3)
        await person.see("Previewed again.*This plan is saved in")
        assert file.read_text() == f"{topic},0,3\n"
        file.unlink()
        file.parent.rmdir()
        kafka.trim(topic, 5)
        await person.see("This plan is not saved")


async def test_a_search_outlasts_follow_isolation_and_partitions(kafka, monkeypatch):
    monkeypatch.setattr(record_search, "MOST_MATCHES", 4)
    topic = kafka.topic(partitions=2)
    kafka.produce(topic, ["hit-0", "miss"])
    kafka.produce(topic, ["hit-1"], partition=1)
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.press("2", "m", "F", *"hit", "enter", "i")
        await person.see("matches · committed only.*1 match for 'hit' in 100%")
        await person.press("a", "f")
        await person.see("following.*2 matches for 'hit' in 100% of the log and in new records")
        kafka.produce(topic, ["miss", "hit-2"])
        await person.see("hit-2 .*3 matches")
        await person.press("f")
        await person.see("following", gone=True)
        kafka.produce(topic, ["hit-3", "hit-4"])
        await person.press("f")
        await person.see("4 matches.*older ones are left out")
        shown = [each.record.value for each in person.app.screen.list.rows]
        assert shown == [b"hit-4", b"hit-3", b"hit-2", b"hit-1"]
        await person.press("escape")
        await person.see("following.*miss")


def test_a_form_is_plain_without_colour_and_ctrl_c_passes_waiting_keys(kafka, orders):
    command = [*KAFKATUI, "-b", kafka.address, "--ascii"]
    with Terminal(command, (80, 24), {"NO_COLOR": "1"}) as screen:

        def marked():
            """The text that is underlined or reversed."""
            assert screen.text
            cells = (screen.screen.buffer[y][x] for y in range(6, 20) for x in range(22, 79))
            return "".join(each.data for each in cells if each.reverse or each.underscore)

        screen.see(r"Topics \([1-9]")
        screen.send(f"/{orders[0]}\r")
        screen.see(orders[1][:8])
        screen.press("r", "l")
        screen.see(r"o earliest +\* latest(.|\n)*\[ \] no(.|\n)*\[ Preview \]")
        until(lambda: marked().strip() == "latest")
        screen.press("down", "down", "y")
        screen.see(r"\[x\] yes")
        until(lambda: marked().strip() == "yes")
        screen.press("down", "down")
        until(lambda: marked() == " ", "the cursor")
        assert screen.raw.isascii()
        # Handled one by one, these would take minutes.
        screen.send("\t" * 20_000)
        screen.press("ctrl+c")
        assert screen.process.wait(15) == 0


def test_ctrl_z_suspends_and_fg_resumes(kafka, orders):
    # The shell in between stands for a wrapper such as `uv run`, which must stop too.
    app = shlex.join([*map(str, KAFKATUI), "-b", kafka.address])
    bash = ["bash", "--norc", "--noediting", "-i"]
    with Terminal(bash, env={"PS1": "ready> ", "HISTFILE": ""}) as screen:

        def suspend():
            start = len(screen.raw)
            screen.press("ctrl+z")
            until(lambda: re.search(rb"(?s)\x1b\[\?1049l.*Stopped.*ready> ", screen.raw[start:]))
            screen.send("printf '\\033[2Jcleared-%s\\n' screen\r")
            screen.see("cleared-screen")

        screen.send(shlex.join(["sh", "-c", f"{app}; exit $?"]) + "\r")
        try:
            screen.see(r"Topics \([1-9]")
            screen.send("nhalf")
            screen.see("Name +> half")
            for resume in ("fg", "bg; sleep 0.2; fg"):
                suspend()
                screen.send(f"{resume}\r")
                screen.see(r"Topics(.|\n)*Name +> half(.|\n)*Preview(.|\n)*help")
                assert "cleared" not in screen.text
            screen.send("-done")
            screen.see("Name +> half-done")
            start = len(screen.raw)
            screen.press("ctrl+c")
            until(lambda: b"ready> " in screen.raw[start:])
            screen.send("echo status-$?\r")
            screen.see("echo status(.|\n)*status-0")  # The terminal echoes again.
        finally:
            for child in psutil.Process(screen.process.pid).children(recursive=True):
                os.kill(child.pid, signal.SIGKILL)


def test_ctrl_z_does_nothing_where_no_shell_could_resume(kafka, orders):
    with Terminal([*KAFKATUI, "-b", kafka.address]) as screen:
        screen.see(r"Topics \([1-9]")
        screen.press("ctrl+z")
        until(lambda: screen.raw.count(b"\x1b[?1049h") == 2)
        screen.press("n")
        screen.see("Create a topic")


async def test_ctrl_d_on_a_group_deletes_its_commits_on_that_topic(kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["x"] * 3)
    group = kafka.commit(topic, {0: 1})
    async with open_app(kafka.address) as person:
        await select(person, topic, group)
        await person.press("4", "enter")
        await person.see(f"{group} on {topic}-0")
        await person.press("ctrl+d")
        await person.previewed()
        await person.see("It has not read 2 offsets there")
        await person.apply()
    assert kafka.committed(group, topic) == [None]
