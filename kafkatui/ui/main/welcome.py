"""What the first screen offers while no broker has answered."""

from dataclasses import dataclass
from typing import NamedTuple

from textual.message import Message

from kafkatui.model.problem import Failure
from kafkatui.present.table import Cell, Column, Table, Tone
from kafkatui.settings.profiles import load_profiles, profiles_path
from kafkatui.ui.widgets.prose import laid_out
from kafkatui.ui.widgets.table import TableView


class Way(NamedTuple):
    title: str
    detail: str
    profile: str | None = None
    is_demo: bool = False


_COLUMNS: list[Column[Way]] = [
    Column("Enter chooses", lambda way: Cell(way.title, Tone.STRONG), elastic=True),
    Column("", lambda way: Cell(way.detail, Tone.DIM), elastic=True, prose=True),
]


class Welcome(TableView[Way]):
    @dataclass
    class ChosenWay(Message):
        profile: str | None
        is_demo: bool

    def __init__(self) -> None:
        super().__init__("No broker has answered yet")
        self.display = False

    def offer(self) -> None:
        ways = [Way("Type an address", "Like broker-1:9092")]
        notes = [Cell("kafkatui keeps trying, and opens as soon as a broker answers.", Tone.DIM)]
        try:
            profiles = load_profiles()
        except Failure as failure:
            profiles = {}
            notes.append(Cell(str(failure), Tone.WARN))
        ways += [
            Way(f"Profile {n}", each.bootstrap_server or "", n) for n, each in profiles.items()
        ]
        ways.append(Way("Start the demo", "A real broker of its own. Needs Java 17", is_demo=True))
        if not profiles:
            notes.append(Cell(f"Profiles go in {profiles_path()}.", Tone.DIM))
        self.under_rows = lambda width, _: laid_out(notes, width)
        self.show(Table(_COLUMNS, ways, lambda way: way.title))

    def action_choose(self) -> None:
        if way := self.selected:
            self.post_message(self.ChosenWay(way.profile, way.is_demo))
