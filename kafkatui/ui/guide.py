"""A guided demo: the question first, the answer on the next key, and the way back."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from kafkatui.demo.guides import Guide
from kafkatui.demo.scene import Scene
from kafkatui.model.problem import Problem
from kafkatui.present.projection import Projected
from kafkatui.present.table import Cell, Tone
from kafkatui.session.session import Session
from kafkatui.session.subscription import Subscription
from kafkatui.ui.background import Jobs
from kafkatui.ui.projector import DemoScreen
from kafkatui.ui.widgets.prose import Prose

READING_S = 5.0
"""How long --auto leaves each question and each answer up."""


class Moment(Enum):
    ASKED = auto()
    ACTING = auto()
    ANSWERED = auto()
    FAILED = auto()


@dataclass
class Slide:
    step: int
    moment: Moment
    answer: str = ""
    picture: Projected | None = None
    """As it was when the teacher went on. None while this is the present."""


class Caption(Prose, can_focus=False):
    pass


class GuideScreen(DemoScreen):
    TITLE = "Guided demo"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "right,greater_than_sign", "step", "next", tooltip="The answer, or the next question"
        ),
        Binding("left", "step_back", "back", tooltip="Show the step before, as it was"),
        Binding("less_than_sign", "start_over", "start over", tooltip="Start the demo over"),
    ]

    def __init__(
        self, session: Session, subscription: Subscription, guide: Guide, *, auto: bool
    ) -> None:
        super().__init__(session, subscription, projector=True)
        self.guide, self._auto = guide, auto
        self.keys.leading = ("step", "step_back", "start_over", "project")
        self.scene = Scene(session.settings, guide.topic, guide.group)
        self.caption = Caption(classes="fit")
        self.slides = [Slide(0, Moment.ASKED)]
        self._back = 0
        """How many steps before the present one is on show."""
        self._acting = Jobs(self, self._failed)
        self._acted_ms: int | None = None
        self._again = False

    @property
    def slide(self) -> Slide:
        return self.slides[-1 - self._back]

    def content(self) -> ComposeResult:
        yield from super().content()
        yield self.caption

    def on_mount(self) -> None:
        self._act()

    def picture(self) -> Projected | None:
        if self._back:
            return self.slide.picture
        topic = self.subscription.snapshot.topics.get(self.guide.topic)
        if topic is None:
            return None
        shown = self.projection.picture_of(topic)
        return shown if self._acting.busy else shown.at_rest()

    def tick(self) -> None:
        super().tick()
        if self._acted_ms is not None and not self._back and self._shows_what_was_done():
            self._end(Moment.ANSWERED)
        self._caption()

    def _shows_what_was_done(self) -> bool:
        """The answer waits for the picture, so that their figures are the same."""
        shown, acted_ms = self.projection.shown, self._acted_ms or 0
        if shown is None:
            return False
        times = [ms for view in shown.views for ms in (view.at_ms, view.log_at_ms)]
        is_new = all((ms or 0) > acted_ms for ms in (*times, shown.topic.values_at_ms))
        is_listed = (self.subscription.snapshot.readers_at_ms or 0) > acted_ms
        readers = self.subscription.snapshot.readers_of([shown.topic.name])
        return is_new and is_listed and self.projection.is_current and readers == shown.topic.groups

    def action_step(self) -> None:
        slide = self.slide
        if self._back:
            self._back -= 1
        elif slide.moment is Moment.ASKED:
            self._act()
        elif slide.moment is Moment.ANSWERED and slide.step + 1 < len(self.guide.steps):
            slide.picture = self.picture()
            self.slides.append(Slide(slide.step + 1, Moment.ASKED))
            self._go_on_by_itself()
        self.tick()

    def action_step_back(self) -> None:
        self._back = min(self._back + 1, len(self.slides) - 1)
        self.tick()

    def action_start_over(self) -> None:
        self._back, self._again = 0, self._acting.busy
        if self._again:
            self.say("Starting over when this step ends.")
        else:
            self.slides = [Slide(0, Moment.ASKED)]
            self._act()

    def _act(self) -> None:
        slide, self._acted_ms = self.slides[-1], None
        slide.moment = Moment.ACTING

        def acted(words: str) -> None:
            slide.answer, self._acted_ms = words, self.session.now()
            self.subscription.refresh()
            if self._again:
                self.action_start_over()

        self._acting.run(lambda: self.guide.steps[slide.step].act(self.scene), acted)

    def _failed(self, problem: Problem) -> None:
        self.slides[-1].answer = problem.message
        self._end(Moment.FAILED)
        if self._again:
            self.action_start_over()

    def _end(self, moment: Moment) -> None:
        self.slides[-1].moment, self._acted_ms = moment, None
        self.panes.topics.select(self.guide.topic)
        self._go_on_by_itself()

    def _go_on_by_itself(self) -> None:
        slide, moment = self.slides[-1], self.slides[-1].moment

        def go_on() -> None:
            if self.slide is slide and slide.moment is moment:
                self.action_step()

        if self._auto:
            self.set_timer(READING_S, go_on)

    def _caption(self) -> None:
        guide, slide = self.guide, self.slide
        step, is_last = guide.steps[slide.step], slide.step + 1 == len(guide.steps)
        servers = f"--bootstrap-server {self.session.settings.servers}"
        command = step.command.format(b=servers, t=guide.topic, g=guide.group)
        answer = {
            Moment.ASKED: Cell("Press → to do it.", Tone.DIM),
            Moment.ACTING: Cell("Doing it…", Tone.DIM),
            Moment.ANSWERED: Cell(slide.answer + (" That is all." if is_last else ""), Tone.ACCENT),
            Moment.FAILED: Cell(f"{slide.answer} < starts over.", Tone.BAD),
        }[slide.moment]
        heading = f"{guide.title} · step {slide.step + 1} of {len(guide.steps)}"
        self.caption.heading = f"{heading} · as it was" if self._back else heading
        self.caption.show(
            [Cell(step.question, Tone.STRONG), Cell(f"$ {command}", Tone.DIM), answer]
        )
        self.caption.redraw()
