"""Losses, charts, the timeline and the report in the app."""

from kafkatui.model.units import HOUR
from tests.rig.app import open_app
from tests.rig.waiting import eventually
from tests.rig.watching import aged


async def test_a_loss_shows_until_it_is_dismissed_and_is_in_the_report(kafka):
    topic = aged(kafka, [3 * HOUR, HOUR])
    group = kafka.commit(topic, {0: 2})
    kafka.trim(topic, 10)
    kafka.cli("groups")
    kafka.commit(topic, {0: 11}, group)
    async with open_app(kafka.address, (80, 24)) as person:
        await person.see(f"Earlier, {group} lost 8 offsets")
        await person.press("exclamation_mark")
        await person.choose("1", topic)
        await person.see("✗ had lost 8")
        await person.press("4", "enter")
        await person.see("Stopped.* lag 9 .*headroom no limit.*lag .*max .*reads.*writes.*now")
        await person.press("y")
        await person.see("Copied the report")
        assert "**Lost:** 8 offsets" in person.app.clipboard
        await person.press("escape", "escape", "L")
        await person.see(rf"{group} lost 8 offsets on {topic}-0 \(2–9\)")
        await person.press("x")
        await person.see("Dismissed 1 loss")
        await person.press("escape")
        await person.see("Earlier|had lost", gone=True)
    assert kafka.cli("losses", group, "--json").rows[0]["dismissed"]


async def test_browse_and_reset_from_a_point_on_the_timeline(kafka):
    topic = aged(kafka, [60 * HOUR, 5 * HOUR // 2, HOUR // 2])
    group = kafka.commit(topic, {0: 30})
    async with open_app(kafka.address, (80, 24)) as person:
        await person.choose("1", topic)
        await person.see(group)
        await person.press("W")
        await person.see("30 offsets in the last 2 d 12 h")
        await person.press("left", "left", "enter")
        await eventually(lambda: len(person.app.screen.list.rows) == 20, lambda: person.text)
        await person.press("escape", "r")
        await person.preview()
        await person.apply()
    assert kafka.committed(group, topic) == [10]
