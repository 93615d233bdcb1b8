"""Which screen each of the main screen's keys opens."""

from collections.abc import Callable, Mapping
from typing import Any

from textual.screen import Screen

from kafkatui.ui.screens.audit import AuditScreen
from kafkatui.ui.screens.brokers import BrokersScreen
from kafkatui.ui.screens.compaction import CompactionScreen
from kafkatui.ui.screens.config import ConfigScreen
from kafkatui.ui.screens.disks import DisksScreen
from kafkatui.ui.screens.events import EventsScreen
from kafkatui.ui.screens.group import GroupScreen
from kafkatui.ui.screens.history import HistoryScreen
from kafkatui.ui.screens.losses import LossesScreen
from kafkatui.ui.screens.picture import PictureScreen
from kafkatui.ui.screens.records import RecordsScreen
from kafkatui.ui.screens.report import ReportScreen
from kafkatui.ui.screens.restart import RestartScreen
from kafkatui.ui.screens.segment import SegmentScreen
from kafkatui.ui.screens.timeline import TimelineScreen
from kafkatui.ui.screens.why import WhyScreen
from kafkatui.ui.subject import Pane, Subject
from kafkatui.ui.wizards import config, simple
from kafkatui.ui.wizards.export import export_dialog
from kafkatui.ui.wizards.reset import reset_wizard

ROUTES: Mapping[str, Callable[[Subject], Screen[Any]]] = {
    "why": lambda subject: WhyScreen(subject.partition.tp),
    "picture": lambda subject: PictureScreen(subject.session, subject.partition.tp),
    "restart": lambda subject: RestartScreen(subject.group),
    "records": RecordsScreen,
    "config": lambda subject: ConfigScreen(subject.topic.name, subject.topic_names),
    "disks": lambda subject: DisksScreen(subject.session),
    "brokers": lambda _: BrokersScreen(),
    "audit": lambda _: AuditScreen(),
    "events": lambda _: EventsScreen(),
    "history": lambda _: HistoryScreen(),
    "losses": lambda _: LossesScreen(),
    "report": lambda subject: ReportScreen(
        subject.group if subject.pane is Pane.GROUPS and subject.line else None
    ),
    "timeline": TimelineScreen,
    "group": GroupScreen,
    "segment": SegmentScreen,
    "compaction": CompactionScreen,
    "export": export_dialog,
    "reset": reset_wizard,
    "free": lambda subject: config.free_wizard(subject.session, *subject.topic_names),
    "save": config.save_wizard,
    "trim": lambda subject: simple.trim_wizard(subject.session, *subject.marked),
    "produce": simple.produce_wizard,
    "create": simple.create_wizard,
    "delete": simple.delete_wizard,
}
