"""The audit's findings, each a key away from the preview of its remedy."""

import re
from typing import ClassVar, cast

from textual.binding import Binding, BindingType

from kafkatui.model import units
from kafkatui.model.audit import OUTAGE_MS, UNUSED_MS
from kafkatui.model.findings import Audit, Finding, Ignored, Rule
from kafkatui.model.topology import TopicPartition
from kafkatui.present import audit as words
from kafkatui.present.table import Cell, Tone
from kafkatui.session.audit import audit
from kafkatui.settings import parse
from kafkatui.ui.dialogs.dialog import Ask
from kafkatui.ui.screens.table_screen import TableScreen
from kafkatui.ui.widgets.form import Field, Remembering, Values
from kafkatui.ui.widgets.refusal import read
from kafkatui.ui.wizards.config import remedy_wizard
from kafkatui.ui.wizards.simple import delete_groups_wizard, delete_topics_wizard

_OUTAGE, _IGNORED = "audit outage", "audit ignored"


class AuditScreen(TableScreen[Finding]):
    TITLE = "Audit"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("e", "remedy", "remedy", tooltip="Preview the remedy; so does Enter"),
        Binding("x", "ignore", "ignore", tooltip="Ignore this finding until you quit"),
        Binding("o", "options", "options", tooltip="Set the outage's length, and what to ignore"),
        Binding("R", "run", "again", tooltip="Run the audit again"),
        Binding("y", "copy", "Copy", show=False, tooltip="Copy the listed findings"),
    ]

    def __init__(self) -> None:
        super().__init__("Audit")
        self.list.footer_shows_cut_columns = False
        self._kept = cast(Remembering, self.app).remembered
        self._audit: Audit | None = None
        self._headline: list[Cell] = []

    @property
    def _outage_ms(self) -> int:
        return parse.duration_ms(self._kept[_OUTAGE]) if _OUTAGE in self._kept else OUTAGE_MS

    def on_screen_resume(self) -> None:
        self.action_run()

    def action_run(self) -> None:
        session, outage_ms = self.session, self._outage_ms
        self.list.heading = f"Audit · for an outage of {units.duration(outage_ms)}"
        self.jobs.run(lambda: audit(session, outage_ms, UNUSED_MS), self._take)

    def _take(self, found: Audit) -> None:
        ignored = [*self.session.settings.audit_ignore, *_rules(self._kept.get(_IGNORED, ""))]
        self._audit, ranked = found, found.ranked(ignored)
        self._headline = [words.audit_headline(ranked)]
        self.list.show(words.finding_table(ranked))

    def notes(self) -> list[Cell]:
        if (finding := self.list.selected) is None:
            return []
        remedy = words.remedy_words(finding)
        if words.remedy_command(finding.faults[0]):
            remedy = "Enter previews the remedy."
        return [*self._headline, words.finding_note(finding), Cell(remedy, Tone.ACCENT)]

    def on_table_view_chosen(self) -> None:
        self.action_remedy()

    def partition(self) -> TopicPartition | None:
        finding = self.list.selected
        if finding is None or not finding.topics:
            return None
        return TopicPartition(finding.topics[0], finding.faults[0].figures.get("partition", 0))

    def action_remedy(self) -> None:
        if (finding := self.list.selected) is None:
            return
        if finding.rule is Rule.UNUSED_TOPIC:
            self.app.push_screen(delete_topics_wizard(self.session, finding.topics))
        elif finding.rule is Rule.UNUSED_GROUP:
            self.app.push_screen(delete_groups_wizard(self.session, finding.groups))
        elif any(fault.settings for fault in finding.faults):
            self.app.push_screen(remedy_wizard(self.session, finding.faults))
        else:
            self.say(words.remedy_words(finding))

    def action_ignore(self) -> None:
        if self._audit is None or (finding := self.list.selected) is None:
            return
        names = finding.topics or finding.groups
        rule = Ignored(finding.rule, re.sub(r"[\s\[]", "?", names[0]) if len(names) == 1 else "*")
        self._kept[_IGNORED] = f"{self._kept.get(_IGNORED, '')} {rule}".strip()
        self._take(self._audit)
        self.say(
            f"Ignored until you quit. To keep it so, add {rule} to the profile's audit_ignore."
        )

    def action_options(self) -> None:
        def accept(values: Values) -> None:
            outage_ms = abs(read(values, "outage", parse.duration_ms))
            read(values, "ignore", _rules)
            self._kept |= {_OUTAGE: f"{outage_ms}ms", _IGNORED: values["ignore"]}

        fields = [
            Field(
                "outage", "Outage", units.duration(self._outage_ms), "Each group must survive it."
            ),
            Field("ignore", "Ignore", self._kept.get(_IGNORED, ""), "Like: skew outage:test-*"),
        ]
        self.app.push_screen(Ask("Audit options", fields, accept))

    def action_copy(self) -> None:
        if self.list.rows:
            lines = (f"{each.severity}: {words.message_of(each)}" for each in self.list.rows)
            self.copy("\n".join(lines), "the findings")


def _rules(text: str) -> list[Ignored]:
    return [parse.ignored(word) for word in text.split()]
