"""The forms that change a topic's settings."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from kafkatui.changes import advice
from kafkatui.changes.many import plan_settings, topics_read_by
from kafkatui.changes.plans.config import ConfigRequest, Temporary
from kafkatui.changes.plans.plan import Plan
from kafkatui.model.config import Setting
from kafkatui.model.findings import Fault
from kafkatui.model.problem import Code, Failure
from kafkatui.model.units import names
from kafkatui.present import catalogue
from kafkatui.session.session import Session
from kafkatui.settings import parse, topic_values
from kafkatui.ui.subject import Subject
from kafkatui.ui.widgets.form import Field, Values
from kafkatui.ui.widgets.refusal import BrokerError, FieldProblem, blame, read, required
from kafkatui.ui.wizards.fields import chosen, read_assignments, read_topics
from kafkatui.ui.wizards.frame import Wizard

SET, REMOVE = "set", "remove override"
PERMANENTLY, FOR_A_TIME, UNTIL_DELETED = "permanently", "for a time", "until deleted"
_ACTIONS = {
    SET: "The topic gets its own value.",
    REMOVE: "The topic goes back to the broker's value, or the default.",
}
_GUARDED = "A guardian process does that, even if this app dies."
_LASTS = {
    PERMANENTLY: "The change stays until someone changes it again.",
    FOR_A_TIME: f"The old settings come back after a time. {_GUARDED}",
    UNTIL_DELETED: f"The old settings come back after the deletion. {_GUARDED}",
}


def _lasting(default: str) -> list[Field]:
    return [
        Field("lasts", "Lasts", default, choices=_LASTS),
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
        return Temporary(abs(read(values, "for", parse.duration_ms)))
    if values["lasts"] == UNTIL_DELETED:
        typed = values["timeout"].strip()
        limit_ms = abs(read(values, "timeout", parse.duration_ms)) if typed else None
        return Temporary(limit_ms, until_deleted=True)
    return None


def setting_wizard(
    session: Session, topics: Sequence[str], setting: Setting, *, remove: bool = False
) -> Wizard:
    setting_it = chosen("action", SET)
    now = f"Now {catalogue.human(setting.name, setting.value)} ({catalogue.origin(setting)})."
    units = {"ms": " Write it like 7d, 90s or -1.", "bytes": " Write it like 1GiB or -1."}
    hint = f"{now} {catalogue.explanation(setting)}{units.get(setting.name.rpartition('.')[2], '')}"
    fields = [
        Field("key", "Setting", setting.name, "Its name on a topic, like retention.ms."),
        Field("action", "Action", REMOVE if remove else SET, choices=_ACTIONS),
        Field("value", "Value", setting.value or "", hint, when=setting_it),
        Field("more", "Also set", hint="Optional, like: segment.ms=1h retention.bytes=1GiB"),
        *_lasting(PERMANENTLY),
        Field("topics", "Topics", " ".join(topics), "Names or globs, like: orders clicks.*"),
    ]

    def plan(values: Values) -> Plan:
        key = required(values, "key", "Name the setting, like retention.ms.")
        value = (
            read(values, "value", partial(topic_values.raw, key)) if setting_it(values) else None
        )
        more, temporary = read(values, "more", read_assignments), _temporary(values)

        required(values, "topics", "Name a topic.")
        named = read(values, "topics", read_topics)

        def plan_with(changes: Mapping[str, str | None], key_field: str, value_field: str) -> Plan:
            with (
                blame(key_field, Code.BAD_INPUT, Code.UNSUPPORTED),
                blame(value_field, BrokerError.INVALID_CONFIG),
                blame("topics", Code.UNKNOWN_TOPIC, Code.REFUSED),
            ):
                return plan_settings(session, named, lambda t: ConfigRequest(t, changes, temporary))

        if not more:
            return plan_with({key: value}, "key", "value")
        try:
            return plan_with({key: value, **more}, "more", "more")
        except Failure as failure:
            # Only the broker's sentence tells which setting it refused, so try the first alone.
            if isinstance(failure.problem, FieldProblem):
                plan_with({key: value}, "key", "value")
            raise

    title = f"Change the settings of {names(topics, 2)}"
    return Wizard(
        session, title, fields, plan, focus="action" if remove else "value", preview_at_once=remove
    )


def _advised(
    session: Session,
    title: str,
    lasts: str,
    topics: Callable[[], Sequence[str]],
    advise: Callable[[str, Temporary | None], ConfigRequest],
) -> Wizard:
    def plan(values: Values) -> Plan:
        temporary = _temporary(values)
        return plan_settings(session, topics(), lambda topic: advise(topic, temporary))

    return Wizard(session, title, _lasting(lasts), plan, preview_at_once=True)


def free_wizard(session: Session, *topics: str) -> Wizard:
    title, advise = f"Free space in {names(topics, 2)}", partial(advice.shortest_safe, session)
    return _advised(session, title, UNTIL_DELETED, lambda: topics, advise)


def save_wizard(subject: Subject) -> Wizard:
    """On every topic of the group."""
    session, group = subject.session, subject.group

    def advise(topic: str, temporary: Temporary | None) -> ConfigRequest:
        return advice.to_save(session, topic, group, temporary)

    topics = partial(topics_read_by, session, group)
    return _advised(session, f"Save {group}", PERMANENTLY, topics, advise)


def remedy_wizard(session: Session, faults: Sequence[Fault]) -> Wizard:
    """Each topic gets the settings that mend its own fault."""
    settings = {fault.topic: fault.settings for fault in faults if fault.topic and fault.settings}

    def plan(_: Values) -> Plan:
        return plan_settings(session, [*settings], lambda t: ConfigRequest(t, settings[t]))

    return Wizard(session, f"Change the settings of {names(settings, 2)}", [], plan)
