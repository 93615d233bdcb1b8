"""A share group in the app."""

from tests.rig.app import open_app
from tests.rig.changing import aged
from tests.rig.group_types import needs_group_types, share_group, share_starts


@needs_group_types
async def test_an_overtaken_share_group_is_shown_reset_and_put_back(kafka):
    topic = aged(kafka, [4, 3, 2, 1])
    group = share_group(kafka, topic, {0: 1})
    kafka.trim(topic, 3)
    async with open_app(kafka.address, size=(80, 24)) as person:
        await person.choose("1", topic)
        await person.choose("4", group)
        await person.see("lost 2")
        await person.press("enter")
        await person.see("Position.*goes on by itself from 3")
        await person.press("r")
        await person.preview(to="earliest")
        await person.see("forgets its delivery counts")
        await person.apply()
        assert share_starts(kafka, group, topic) == [3]
        await person.see("safe")
        await person.press("escape", "u")
        await person.previewed()
        await person.apply()
        assert share_starts(kafka, group, topic) == [1]
