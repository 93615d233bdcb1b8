"""Freeing a broker's disk, with topics that can be unticked."""

from collections.abc import Iterable

from kafkatui.changes.free import free_plan, plan_free
from kafkatui.changes.plans.free import FreePlan, FreeRequest
from kafkatui.model.problem import Code
from kafkatui.present.changes.free import TopicCuts
from kafkatui.session.session import Session
from kafkatui.settings import parse
from kafkatui.ui.widgets.form import Field, Values
from kafkatui.ui.widgets.refusal import blame, read
from kafkatui.ui.wizards.fields import read_topics
from kafkatui.ui.wizards.frame import Wizard

_LEFT_OUT = "Empty leaves out unread, keep-forever and compacted topics."


class FreeWizard(Wizard):
    has_ticks = True

    def __init__(self, session: Session, brokers: Iterable[int], chosen: int | None = None) -> None:
        choices = {str(each): f"Frees the disk of broker {each}." for each in sorted(brokers)}
        fields = [
            Field("size", "Amount", hint="Like 50GiB, or 30% of that broker's logs."),
            Field(
                "broker", "Broker", str(chosen) if str(chosen) in choices else "", choices=choices
            ),
            Field(
                "topics", "Only topics", hint=f"Names or globs, like orders.* audit. {_LEFT_OUT}"
            ),
        ]
        super().__init__(session, "Free space on a broker", fields, self._plan_for)

    def _plan_for(self, values: Values) -> FreePlan:
        amount = read(values, "size", parse.amount)
        broker = read(values, "broker", parse.integer)
        only = read(values, "topics", read_topics)
        with blame("topics", Code.UNKNOWN_TOPIC), blame("broker", Code.BAD_INPUT):
            return plan_free(self._session, FreeRequest(broker, amount, only))

    def on_table_view_ticked(self) -> None:
        """Other topics make up for one that is unticked, as far as they can."""
        plan, line = self.plan, self.rows.selected
        if self._previewing and isinstance(plan, FreePlan) and isinstance(line, TopicCuts):
            unticked = set(plan.unticked) ^ {line.topic}
            self._preview(free_plan(self._session, plan.inventory, plan.wanted, unticked))
            self.rows.select(line.topic)
            self.set_focus(self.rows)
