"""Deleting a group's commits on a topic that it has left."""

from kafkatui.changes.groups import plan_delete_offsets
from kafkatui.changes.plans.plan import Plan
from kafkatui.changes.steps import plan_of
from kafkatui.model.topology import Selection
from kafkatui.ui.subject import Subject
from kafkatui.ui.widgets.form import Values
from kafkatui.ui.wizards.frame import Wizard


def delete_offsets_wizard(subject: Subject) -> Wizard:
    session, group, topic = subject.session, subject.group, subject.topic.name

    def plan(_: Values) -> Plan:
        return plan_of(session, [plan_delete_offsets(session, group, [Selection(topic)])])

    return Wizard(session, f"Delete the commits of {group} on {topic}", [], plan)
