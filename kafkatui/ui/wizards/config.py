"""The forms that change a topic's settings."""

from collections.abc import Callable

from kafkatui.changes import advice
from kafkatui.changes.config import ConfigPlan, ConfigRequest
from kafkatui.changes.plan import Plan
from kafkatui.changes.temporary import Temporary
from kafkatui.model.config import Setting
from kafkatui.present import catalogue
from kafkatui.present.table import Cell
from kafkatui.settings import parse
from kafkatui.ui.widgets.form import Field, Values
from kafkatui.ui.wizards.fields import chosen, read_assignments
from kafkatui.ui.wizards.frame import Wizard
from kafkatui.watch.observer import Observer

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
    observer: Observer, topic: str, setting: Setting, *, remove: bool = False
) -> Wizard:
    setting_it = chosen("action", "set")
    now = f"Now {catalogue.human(setting.name, setting.value)} ({catalogue.origin(setting)})."
    units = {"ms": " Write it like 7d, 90s or -1.", "bytes": " Write it like 1GiB or -1."}
    hint = f"{now} {catalogue.explanation(setting)}{units.get(setting.name.rpartition('.')[2], '')}"
    fields = [
        Field("key", "Setting", setting.name),
        Field("action", "Action", "remove override" * remove, choices=("set", "remove override")),
        Field("value", "Value", setting.value or "", hint, when=setting_it),
        Field("more", "Also set", hint="Optional, like: segment.ms=1h retention.bytes=1GiB"),
        *_lasting(FOR_GOOD),
    ]

    def plan(values: Values) -> Plan:
        key = values["key"].strip()
        value = catalogue.raw(key, values["value"]) if setting_it(values) else None
        changes = {key: value, **read_assignments(values["more"])}
        return ConfigPlan(observer, ConfigRequest(topic, changes, _temporary(values)))

    title = f"Change the settings of {topic}"
    return Wizard(
        observer, title, fields, plan, focus="action" if remove else "value", preview_at_once=remove
    )


def _advised(
    observer: Observer,
    topic: str,
    title: str,
    lasts: str,
    advise: Callable[[int | None], advice.Advice],
) -> Wizard:
    def plan(values: Values) -> Plan:
        temporary = _temporary(values)
        found = advise(temporary.for_ms if temporary else None)
        return ConfigPlan(
            observer, ConfigRequest(topic, found.values, temporary, (Cell(found.words),))
        )

    return Wizard(observer, title, _lasting(lasts), plan, preview_at_once=True)


def free_wizard(observer: Observer, topic: str) -> Wizard:
    title = f"Free space in {topic}"
    return _advised(
        observer,
        topic,
        title,
        UNTIL_DELETED,
        lambda lasts_ms: advice.shortest_safe(observer, topic, lasts_ms),
    )


def save_wizard(observer: Observer, topic: str, group: str) -> Wizard:
    title = f"Save {group} on {topic}"
    return _advised(
        observer, topic, title, FOR_GOOD, lambda _: advice.to_save(observer, topic, group)
    )
