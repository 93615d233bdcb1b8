"""The app: it owns the watcher and the clock, and leaves everything else to its screens."""

import gc
import os
import time
import traceback
from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.filter import LineFilter, NoColor

from kafkatui.model.problem import Failure, problem_of
from kafkatui.present.gate import visible_lines
from kafkatui.present.table import Tone, text_table
from kafkatui.settings.options import Options, resolve
from kafkatui.settings.profiles import load_profiles, profiles_path
from kafkatui.settings.settings import Settings
from kafkatui.ui.screens.main import MainScreen
from kafkatui.ui.screens.view import View
from kafkatui.ui.theme import DARK, LIGHT, AsciiFilter
from kafkatui.ui.typeahead import OrderlyApp
from kafkatui.ui.widgets.lines import Lines
from kafkatui.watch.observer import Observer
from kafkatui.watch.scheduler import Watcher

FRAME_S = 0.2
"""The shortest time between two snapshots drawn."""
COLLECT_S = 120
KEY_S = 0.035
"""How long background work stands back after a key, so that its effect is drawn first."""


class KafkaTui(OrderlyApp, inherit_bindings=False):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False, priority=True)]

    def __init__(
        self,
        watcher: Watcher,
        options: Options,
        *,
        ascii_only: bool = False,
        theme: str | None = None,
    ) -> None:
        self._extra_filters: list[LineFilter] = [AsciiFilter()] * ascii_only
        super().__init__()
        self.watcher, self._options = watcher, options
        self.animation_level = "none"
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = theme or _terminal_theme()
        self._woken = False
        self._ticked = 0.0

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Textual's own answer to NO_COLOR is shades of grey, on a background of its choosing.
        return [*super().get_line_filters(), *self._extra_filters, *[NoColor()] * self.no_color]

    def main_screen(self) -> MainScreen:
        return MainScreen(self.watcher)

    def on_mount(self) -> None:
        self.watcher.observer.store.on_change = self._wake
        self.push_screen(self.main_screen())
        self.set_interval(1, self._tick)
        # The modules and the first screen live for ever; no collection need walk them again.
        self.call_after_refresh(gc.freeze)
        # Closed screens are cycles, which the collector's high thresholds would leave for hours.
        self.set_interval(COLLECT_S, lambda: gc.collect())

    def on_unmount(self) -> None:
        self.watcher.stop()

    def _fatal_error(self) -> None:
        """In place of Textual's traceback, whose local variables can hold secrets and records."""
        error = self._exception
        assert error
        words = f"kafkatui stopped. {problem_of(error).message} KAFKATUI_DEBUG=1 shows where."
        if os.environ.get("KAFKATUI_DEBUG"):
            words = "".join(traceback.format_exception(error))
        self.panic(Text(visible_lines(words)))

    def key_typed(self) -> None:
        self.watcher.observer.store.hush(KEY_S)

    def _wake(self) -> None:
        """Called from the watcher's threads."""
        if not self._woken:
            self._woken = True
            self.call_later(self._tick_soon)

    def _tick_soon(self) -> None:
        self.set_timer(max(0.005, self._ticked + FRAME_S - time.monotonic()), self._tick)

    def _tick(self) -> None:
        self._woken, self._ticked = False, time.monotonic()
        # A view shows through the dialog over it, so it must not stand still.
        view = next((each for each in self.screen_stack[::-1] if isinstance(each, View)), None)
        if view and view.is_mounted:
            view.tick()

    def action_flip_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name
        for widget in self.screen.query(Lines):
            widget.refresh()

    def action_profiles(self) -> None:
        from kafkatui.ui.screens.picker import Picker

        view = self.screen
        assert isinstance(view, View)
        try:
            profiles = load_profiles()
        except Failure as failure:
            return view.fail(failure.problem)
        if not profiles:
            return view.say(f"There are no profiles. They go in {profiles_path()}.", Tone.WARN)

        def choose(row: list[str] | None) -> None:
            if row:
                # Of the command line, only what limits us carries over to another cluster.
                options = Options(
                    profile=row[0], read_only=self._options.read_only, journal=self._options.journal
                )
                view.jobs.run(lambda: resolve(options), self._connect)

        rows = [
            [name, each.bootstrap_server or "", "read-only" * each.read_only]
            for name, each in profiles.items()
        ]
        self.push_screen(Picker("Profiles", text_table(["Profile", "Brokers", ""], rows)), choose)
        return None

    def _connect(self, settings: Settings) -> None:
        old = self.watcher
        old.stop()
        self.watcher = Watcher(Observer(settings, old.observer.store.horizon_ms), old.refresh_s)
        self.watcher.observer.store.on_change = self._wake
        self.watcher.start()
        self.switch_screen(MainScreen(self.watcher))


def _terminal_theme() -> str:
    """Some terminals announce a light background in COLORFGBG."""
    background = os.environ.get("COLORFGBG", "").rpartition(";")[2]
    return LIGHT.name if background in ("7", "15") else DARK.name
