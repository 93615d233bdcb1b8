"""Setting and removing topic overrides, for good or for a while."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from kafkatui.changes.entry import ChangeKind, SettingChange, Terms
from kafkatui.changes.plans.overrides import Overrides, overrides_of, same, values_after
from kafkatui.changes.plans.plan import Breach, Objection, Step, further_loss
from kafkatui.model.config import Config, Retention, values_of
from kafkatui.model.forecast import Certainty
from kafkatui.model.outlook import Trend
from kafkatui.model.problem import Code, Problem
from kafkatui.model.side_effects import SideEffect, side_effects
from kafkatui.model.snapshot import TopicView
from kafkatui.model.topology import OffsetRange
from kafkatui.model.traps import Trap, traps
from kafkatui.model.whatif import WhatIf

GRACE_MS = 120_000


def check_interval_ms(topic: TopicView) -> int:
    retention = topic.retention or Retention()
    schedules = [view.schedule for view in topic.partitions]
    if retention.tiered:
        # The usual check closes the active segment, one run uploads it, and the next deletes it.
        return max(each.check_ms + 2 * each.remote_ms for each in schedules)
    return max(each.for_topic(retention).check_ms for each in schedules)


def default_timeout_ms(topic: TopicView) -> int:
    return check_interval_ms(topic) + GRACE_MS


@dataclass(frozen=True)
class Temporary:
    for_ms: int | None = None
    until_deleted: bool = False

    def limit_ms(self, topic: TopicView) -> int:
        return default_timeout_ms(topic) if self.for_ms is None else self.for_ms


@dataclass(frozen=True)
class ShortestSafe:
    """The value is the shortest retention that spares the readers for `margin_ms`."""

    limit_ms: int
    margin_ms: int


@dataclass(frozen=True)
class SavesGroup:
    """The values keep what this group has not read."""

    group: str


@dataclass(frozen=True)
class RestoresSettings:
    """The values are the old ones of these journalled changes."""

    changes: Sequence[SettingChange]
    deleted_topics: Sequence[str] = ()
    """Other topics of the same journal entry, which cannot be restored."""


@dataclass(frozen=True)
class ConfigRequest:
    topic: str
    values: Overrides
    temporary: Temporary | None = None
    purpose: ShortestSafe | SavesGroup | RestoresSettings | None = None
    """Where the values come from, if the user did not type them."""


class LaterChecks(NamedTuple):
    """What the new retention has deleted after `after_ms`, if no group reads on."""

    after_ms: int
    what_if: WhatIf


@dataclass(frozen=True)
class ConfigStep(Step):
    kind = ChangeKind.CONFIG

    request: ConfigRequest
    config: Config
    what_if: WhatIf
    """The next check. It deletes nothing where the change leaves retention as it is."""
    later: LaterChecks | None = None
    denied: Problem | None = None
    pending_id: str | None = None
    """A temporary change of one of the same settings that is not restored yet."""

    @property
    def subject(self) -> str:
        return self.request.topic

    @property
    def topic(self) -> TopicView:
        return self.what_if.topic

    @property
    def topic_ids(self) -> Mapping[str, str]:
        return {self.subject: self.topic.topic.id}

    @property
    def old(self) -> Overrides:
        return overrides_of(self.config, self.request.values)

    @property
    def values_before(self) -> Mapping[str, str]:
        return values_of(self.config)

    @property
    def values_after(self) -> Mapping[str, str]:
        return values_after(self.config, self.request.values)

    @property
    def retention_before(self) -> Retention:
        return Retention.of(self.values_before)

    @property
    def retention_after(self) -> Retention:
        return Retention.of(self.values_after)

    @property
    def changes_limits(self) -> bool:
        before, after = self.retention_before, self.retention_after
        return self.ends_tiering or not after.has_limits_of(before)

    @property
    def changes_local_limits(self) -> bool:
        return self.retention_after.has_other_local_limits(self.retention_before)

    @property
    def ends_tiering(self) -> bool:
        return self.retention_after.ends_tiering(self.retention_before)

    @property
    def side_effects(self) -> list[SideEffect]:
        return side_effects(self.topic, self.values_before, self.values_after)

    @property
    def may_destroy_any(self) -> bool:
        return any(effect.destroys for effect in self.side_effects)

    @property
    def already_set(self) -> bool:
        return same(self.request.values, self.old)

    @property
    def overwrites_later_change(self) -> bool:
        """It is an undo, and someone has changed these settings again since."""
        purpose = self.request.purpose
        if not isinstance(purpose, RestoresSettings) or self.already_set:
            return False
        return not same({change.name: change.new for change in purpose.changes}, self.old)

    @property
    def new_traps(self) -> list[Trap]:
        before, after = self.values_before, self.values_after
        known = traps(self.topic, before)
        found = [trap for trap in traps(self.topic, after) if trap not in known]
        if self.request.temporary:  # How long a segment stays open does not matter for a while.
            return [trap for trap in found if trap.key != "segment.ms"]
        return found

    @property
    def later_losers(self) -> list[str]:
        """Records go on ageing, so a group that the next check spares may not stay spared."""
        if self.later is None:
            return []
        readings = self.topic.readings()
        lagging = {each.group for each in readings if each.outlook.trend is not Trend.KEEPING_UP}
        return sorted((self.later.what_if.losses.keys() & lagging) - self.what_if.losses.keys())

    @property
    def blocker(self) -> Problem | None:
        temporary = self.request.temporary
        if self.denied or temporary is None:
            return self.denied
        if self.ends_tiering:
            message = "Turning tiering off cannot be temporary: it deletes the remote records."
            return Problem(Code.REFUSED, message)
        may_delete = self.what_if.at_stake or self.what_if.certainty is Certainty.UNKNOWN
        if temporary.until_deleted and not may_delete and self.changes_local_limits:
            message = "Only local copies would go, which are not waited for. Give it a time."
            return Problem(Code.REFUSED, message)
        if temporary.until_deleted and not may_delete:
            message = "Nothing would be deleted, so there is nothing to wait for."
            return Problem(Code.REFUSED, message)
        # A second temporary change would later restore the first one's temporary value.
        if self.pending_id:
            message = (
                f"The temporary change {self.pending_id} of the same setting is not restored yet. "
                "Wait for it, or undo it first."
            )
            return Problem(Code.REFUSED, message)
        return None

    @property
    def idle(self) -> bool:
        # An undo that finds the old values already there still closes its journal entry.
        return self.already_set and not isinstance(self.request.purpose, RestoresSettings)

    @property
    def irreversible(self) -> bool:
        keeps_less = self.retention_after.keeps_less_than(self.retention_before)
        may_delete = bool(self.what_if.at_stake) or self.what_if.blind
        return (keeps_less and may_delete) or self.ends_tiering or self.may_destroy_any

    @property
    def at_stake(self) -> list[OffsetRange]:
        return self.topic.stored() if self.may_destroy_any else self.what_if.at_stake

    def changes(self) -> list[SettingChange]:
        old, config = self.old, self.config
        return [
            SettingChange(self.subject, key, old[key], new, config[key].inherited)
            for key, new in self.request.values.items()
        ]

    def objection(self, fresh: Self) -> Objection | None:
        if fresh.topic_ids != self.topic_ids:
            return Objection(Breach.TOPIC_REPLACED)
        if fresh.old != self.old or fresh.retention_after != self.retention_after:
            return Objection(Breach.SETTINGS_CHANGED)
        if objection := further_loss(self.what_if, fresh.what_if):
            return objection
        if more := sorted({*fresh.later_losers} - {*self.later_losers, *self.what_if.losses}):
            return Objection(Breach.MORE_LOSERS, more)
        more_effects = set(fresh.side_effects) - set(self.side_effects)
        if more_effects or (fresh.irreversible and not self.irreversible):
            return Objection(Breach.MORE_EFFECTS)
        return None


@dataclass(frozen=True)
class TopicGoneStep(Step):
    """Closes a temporary change whose topic has been deleted. It writes to the journal alone."""

    kind = ChangeKind.CONFIG

    topic: str
    topic_id: str

    @property
    def subject(self) -> str:
        return self.topic

    @property
    def topic_ids(self) -> Mapping[str, str]:
        return {self.topic: self.topic_id}

    def changes(self) -> list[SettingChange]:
        return []

    def objection(self, fresh: Self) -> Objection | None:
        return None


def terms_of(steps: Sequence[Step]) -> Terms | None:
    """None unless these steps are a temporary change."""
    own = [step for step in steps if isinstance(step, ConfigStep)]
    temporary = own[0].request.temporary if own else None
    if temporary is None:
        return None
    return Terms(
        limit_ms=max(temporary.limit_ms(step.topic) for step in own),
        check_ms=max(check_interval_ms(step.topic) for step in own),
        until_deleted=temporary.until_deleted,
        targets={step.subject: _targets(step.what_if) for step in own},
        sure=all(step.what_if.certainty is Certainty.EXACT for step in own),
    )


def _targets(what_if: WhatIf) -> dict[int, int]:
    targets = {}
    for effect in what_if.effects:
        if deleted := effect.at_stake:
            # Without the segments, all that we can expect is that the log start moves.
            target = deleted.start + 1
            if effect.gone and effect.gone[-1].exact and effect.earliest_after:
                target = max(target, effect.earliest_after)
            targets[effect.view.tp.partition] = target
    return targets
