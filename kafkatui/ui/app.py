"""The app: it owns the session and the redraw timer, and leaves everything else to its screens."""

import gc
import logging
import os
import time
import traceback
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.filter import LineFilter, NoColor

from kafkatui.model.problem import Failure, problem_of
from kafkatui.present.gate import visible_lines
from kafkatui.present.table import Tone, text_table
from kafkatui.session.session import Session
from kafkatui.session.subscription import Subscription
from kafkatui.settings.options import Options, resolve
from kafkatui.settings.profiles import load_profiles, profiles_path
from kafkatui.settings.settings import Settings
from kafkatui.ui import job_control
from kafkatui.ui.main.screen import MainScreen
from kafkatui.ui.main.welcome import Welcome
from kafkatui.ui.screens.view import View
from kafkatui.ui.theme import DARK, LIGHT, AsciiFilter
from kafkatui.ui.typeahead import OrderlyApp
from kafkatui.ui.widgets.banner import Banner
from kafkatui.ui.widgets.lines import Lines

FRAME_S = 0.2
"""The shortest time between two snapshots drawn."""
TICK_S = 1.0
REST_PER_TICK = 30
"""While keys are pressed, a costly snapshot is followed by a longer rest, and delays fewer keys."""
IDLE_AFTER_S = 5
"""While the user only watches, the clock's tick alone draws, unless refreshes come quicker."""
COLLECT_S = 120
_log = logging.getLogger(__name__)


class KafkaTui(OrderlyApp, inherit_bindings=False):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", show=False, priority=True),
        Binding("ctrl+z", "suspend_process", show=False, priority=True),
    ]

    def __init__(
        self,
        session: Session,
        subscription: Subscription,
        options: Options,
        *,
        ascii_only: bool = False,
        theme: str | None = None,
    ) -> None:
        self._extra_filters: list[LineFilter] = [AsciiFilter()] if ascii_only else []
        super().__init__()
        self.session, self.subscription, self._options = session, subscription, options
        self.animation_level = "none"
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = theme or _terminal_theme()
        self.remembered: dict[str, str] = {}
        """The values that forms open with again, by `Field.remember_as`."""
        self.wants_demo = False
        """It has ended so that the demo can start."""
        self._woken = False
        self._ticked = self._tick_cost_s = 0.0
        self._used = time.monotonic()

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Textual's own answer to NO_COLOR is shades of grey, on a background of its choosing.
        no_colour = [NoColor()] if self.no_color else []
        return [*super().get_line_filters(), *self._extra_filters, *no_colour]

    def main_screen(self) -> MainScreen:
        return MainScreen(self.session, self.subscription)

    def on_mount(self) -> None:
        if not self.is_headless:
            job_control.take_over_signals(self)
        self.subscription.on_change(self._wake)
        self.push_screen(self.main_screen())
        self.set_interval(TICK_S, self._tick)
        # The modules and the first screen live for ever; no collection need walk them again.
        self.call_after_refresh(gc.freeze)
        self.call_after_refresh(gc.enable)
        self.set_interval(COLLECT_S, self._collect)

    def _collect(self) -> None:
        """Closed screens are cycles, which the collector's high thresholds would leave for hours.

        On a large cluster this takes a quarter of a second, so it gives way to keys.
        """
        if not self.subscription.is_typing:
            gc.collect()

    def on_unmount(self) -> None:
        self._disconnect()

    def _fatal_error(self) -> None:
        """In place of Textual's traceback, whose local variables can hold secrets and records."""
        error = self._exception
        assert error
        _log.error("The app stopped.", exc_info=error)
        words = f"kafkatui stopped. {problem_of(error).message} KAFKATUI_DEBUG=1 shows where."
        if os.environ.get("KAFKATUI_DEBUG"):
            words = "".join(traceback.format_exception(error))
        self.panic(Text(visible_lines(words)))

    def key_typed(self) -> None:
        self._used = time.monotonic()
        self.subscription.key_pressed()

    def _wake(self) -> None:
        """Called from the subscription's threads."""
        is_idle = time.monotonic() - self._used > IDLE_AFTER_S
        if not self._woken and not (is_idle and self.subscription.refresh_s > TICK_S):
            self._woken = True
            self.call_later(self._tick_soon)

    def _tick_soon(self) -> None:
        now, rest_s = time.monotonic(), FRAME_S
        if self.subscription.is_typing:
            rest_s = max(rest_s, REST_PER_TICK * self._tick_cost_s)
        if rest_s < TICK_S:  # Or else the clock's tick draws it.
            self.set_timer(max(0.005, self._ticked + rest_s - now), self._tick)

    def _tick(self) -> None:
        self._woken, self._ticked = False, time.monotonic()
        # A view shows through the dialog over it, so it must not stand still.
        view = next((each for each in self.screen_stack[::-1] if isinstance(each, View)), None)
        if view and view.is_mounted:
            started = time.thread_time()
            view.tick()
            self._tick_cost_s = time.thread_time() - started
        for dialog in self.screen_stack[-1:]:  # There is none once the app is closing.
            if dialog is not view:
                for banner in dialog.query(Banner):
                    banner.redraw()

    def on_view_why_asked(self, asked: View.WhyAsked) -> None:
        from kafkatui.ui.screens.why import WhyScreen

        self.push_screen(WhyScreen(asked.tp))

    def on_view_wanted(self, wanted: View.Wanted) -> None:
        while not isinstance(self.screen, MainScreen):
            self.pop_screen()
        self.screen.go_to(wanted.pane, wanted.name)

    def action_suspend_process(self) -> None:
        if not self.is_headless:
            job_control.suspend(self)

    def action_flip_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name
        for widget in self.screen.query(Lines):
            widget.refresh()

    def action_help(self) -> None:
        from kafkatui.ui.screens.help import HelpScreen

        if isinstance(self.screen, View) and not isinstance(self.screen, HelpScreen):
            self.push_screen(HelpScreen(type(self.screen)))

    def action_profiles(self) -> None:
        from kafkatui.ui.dialogs.picker import Picker

        view = self.screen
        assert isinstance(view, View)
        try:
            profiles = load_profiles()
        except Failure as failure:
            view.fail(failure.problem)
            return
        if not profiles:
            view.say(f"There are no profiles. They go in {profiles_path()}.", Tone.WARN)
            return

        def choose(row: list[str] | None) -> None:
            if row:
                self._connect_to_profile(row[0])

        rows = [
            [name, each.bootstrap_server or "", "read-only" if each.read_only else ""]
            for name, each in profiles.items()
        ]
        self.push_screen(Picker("Profiles", text_table(["Profile", "Brokers", ""], rows)), choose)

    def on_welcome_chosen_way(self, way: Welcome.ChosenWay) -> None:
        if way.profile is not None:
            self._connect_to_profile(way.profile)
        elif way.is_demo:
            self.wants_demo = True
            self.exit()
        else:
            self._ask_for_address()

    def _general_options(self) -> Options:
        """Those of the command line that are not about one cluster, and so carry over."""
        given = self._options
        return Options(
            read_only=given.read_only,
            no_probe=given.no_probe,
            no_memory=given.no_memory,
            journal=given.journal,
            log=given.log,
        )

    def _connect_to_profile(self, name: str) -> None:
        options = replace(self._general_options(), profile=name)
        assert isinstance(self.screen, View)
        self.screen.jobs.run(lambda: resolve(options), self._connect)

    def _ask_for_address(self) -> None:
        """A profile's login is for its own cluster. That of the command line is for this one."""
        from kafkatui.ui.dialogs.dialog import Ask
        from kafkatui.ui.widgets.form import Field, Values
        from kafkatui.ui.widgets.refusal import required

        options = self._general_options() if self._options.profile else self._options
        options = replace(options, read_only=self.session.settings.read_only)

        def settings(values: Values) -> Settings:
            typed = required(values, "address", "Give an address, like broker-1:9092.")
            return resolve(replace(options, bootstrap_server=typed))

        field = Field("address", "Brokers", hint="Like broker-1:9092. Commas separate several.")
        ask = Ask("Connect", [field], settings, asks_cluster=lambda _: True)
        self.push_screen(ask, lambda found: self._connect(found) if found else None)

    def _connect(self, settings: Settings) -> None:
        self._disconnect()
        self.session = Session(settings, self.session.horizon_ms)
        self.subscription = self.session.subscribe(self.subscription.refresh_s)
        self.subscription.on_change(self._wake)
        self.subscription.start()
        self.switch_screen(MainScreen(self.session, self.subscription))

    def _disconnect(self) -> None:
        self.subscription.stop()
        self.session.close()


def _terminal_theme() -> str:
    """Some terminals announce a light background in COLORFGBG."""
    background = os.environ.get("COLORFGBG", "").rpartition(";")[2]
    return LIGHT.name if background in ("7", "15") else DARK.name
