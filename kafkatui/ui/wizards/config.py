"""The forms that change a topic's settings."""

from collections.abc import Callable
from functools import partial

from kafkatui.changes import advice
from kafkatui.changes.config import plan_config
from kafkatui.changes.plans.config import ConfigRequest, Temporary
from kafkatui.changes.plans.plan import Plan
from kafkatui.changes.steps import plan_of
from kafkatui.model.config import Setting
from kafkatui.present import catalogue
from kafkatui.session.session import Session
from kafkatui.settings import parse, topic_values
from kafkatui.ui.subject import Subject
from kafkatui.ui.widgets.form import Field, Values
from kafkatui.ui.wizards.fields import chosen, read_assignments
from kafkatui.ui.wizards.frame import Wizard

SET, REMOVE = "set", "remove override"
FOR_GOOD, FOR_A_TIME, UNTIL_DELETED = "for good", "for a time", "until deleted"


def _lasting(default: str) -> list[Field]:
    restores = "A temporary change is put back by a guardian process, even if this app dies."
    return [
        Field("lasts", "Lasts", default, restores, (FOR_GOOD, FOR_A_TIME, UNTIL_DELETED)),
        Field("for", "For", "10m", "Like 90s, 10m or 2h.", when=chosen("lasts", FOR_A_TIME)),
        Field(
            "timeout",
            "At most",
            hint="Empty means the broker's check interval plus two minutes.",
            when=chosen("lasts", UNTIL_DELETED),
        ),
    ]


def _temporary(values: Values) -> Temporary | None:
    if values["lasts"] == FOR_A_TIME:
        return Temporary(abs(parse.duration_ms(values["for"])))
    if values["lasts"] == UNTIL_DELETED:
        typed = values["timeout"].strip()
        return Temporary(abs(parse.duration_ms(typed)) if typed else None, until_deleted=True)
    return None


def setting_wizard(
    session: Session, topic: str, setting: Setting, *, remove: bool = False
) -> Wizard:
    setting_it = chosen("action", SET)
    now = f"Now {catalogue.human(setting.name, setting.value)} ({catalogue.origin(setting)})."
    units = {"ms": " Write it like 7d, 90s or -1.", "bytes": " Write it like 1GiB or -1."}
    hint = f"{now} {catalogue.explanation(setting)}{units.get(setting.name.rpartition('.')[2], '')}"
    fields = [
        Field("key", "Setting", setting.name),
        Field("action", "Action", REMOVE if remove else SET, choices=(SET, REMOVE)),
        Field("value", "Value", setting.value or "", hint, when=setting_it),
        Field("more", "Also set", hint="Optional, like: segment.ms=1h retention.bytes=1GiB"),
        *_lasting(FOR_GOOD),
    ]

    def plan(values: Values) -> Plan:
        key = values["key"].strip()
        value = topic_values.raw(key, values["value"]) if setting_it(values) else None
        changes = {key: value, **read_assignments(values["more"])}
        request = ConfigRequest(topic, changes, _temporary(values))
        return plan_of(session, [plan_config(session, request)])

    title = f"Change the settings of {topic}"
    return Wizard(
        session, title, fields, plan, focus="action" if remove else "value", preview_at_once=remove
    )


def _advised(
    session: Session, title: str, lasts: str, advise: Callable[[Temporary | None], ConfigRequest]
) -> Wizard:
    def plan(values: Values) -> Plan:
        return plan_of(session, [plan_config(session, advise(_temporary(values)))])

    return Wizard(session, title, _lasting(lasts), plan, preview_at_once=True)


def free_wizard(session: Session, topic: str) -> Wizard:
    advise = partial(advice.shortest_safe, session, topic)
    return _advised(session, f"Free space in {topic}", UNTIL_DELETED, advise)


def save_wizard(subject: Subject) -> Wizard:
    session, topic, group = subject.session, subject.topic.name, subject.group
    advise = partial(advice.to_save, session, topic, group)
    return _advised(session, f"Save {group} on {topic}", FOR_GOOD, advise)
