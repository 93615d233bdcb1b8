"""Asks where in a log to start reading."""

from kafkatui.model.points import AtCommit, Point
from kafkatui.model.problem import Code
from kafkatui.records.browse import Browser
from kafkatui.session.session import Session
from kafkatui.ui.dialogs.dialog import Ask
from kafkatui.ui.widgets.form import Field, Values
from kafkatui.ui.widgets.refusal import blame
from kafkatui.ui.wizards import fields as shared

_PLACES = {
    "offset": "The same offset on each partition.",
    "time": "The first record at or after a time.",
    "group": "The next record that a group will read.",
}


def go_to_dialog(session: Session, browser: Browser, group: str) -> Ask[Point]:
    def read(values: Values) -> Point:
        point = shared.read_point(values, "from", session.now())
        if isinstance(point, AtCommit):
            with blame("group", Code.UNKNOWN_GROUP):
                browser.locate(browser.extent().limits, point)
        return point

    to_group = shared.chosen("from", "group")
    fields = [
        Field("from", "Go to", choices=_PLACES, remember_as="go to"),
        Field("offset", "Offset", when=shared.chosen("from", "offset")),
        *shared.time_fields(shared.chosen("from", "time")),
        Field("group", "Group", group, "To its commit.", when=to_group),
    ]
    return Ask("Go to", fields, read, asks_cluster=to_group)
