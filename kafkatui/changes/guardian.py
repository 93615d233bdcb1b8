"""A detached process that makes a temporary change and takes it back.

The app cannot be trusted with this: SIGKILL and hang-up skip `finally`, and a stalled terminal
blocks whoever writes to it. The guardian has no terminal. Its standard input is a pipe from the
app, which closes however the app ends.
"""

import contextlib
import os
import pickle
import select
import signal
import sys
import time
from dataclasses import replace
from typing import Any

from kafkatui.changes import whatif
from kafkatui.changes.journal import Entry, EntryState, Journal
from kafkatui.changes.overrides import (
    overrides_of,
    same,
    values_after,
    with_journalled,
    write_overrides,
)
from kafkatui.changes.plan import state_after
from kafkatui.cluster import configs, metadata, offsets
from kafkatui.model import units
from kafkatui.model.config import Config, Retention, values_of
from kafkatui.model.forecast import Certainty
from kafkatui.model.problem import Code, Failure, problem_of
from kafkatui.model.topology import Range, Selection
from kafkatui.settings.settings import Settings
from kafkatui.watch.observer import Observer

POLL_S = 0.5
KEEP_TRYING_S = 900
CHECK_SLACK_MS = 3000


class HoldBack(Exception):
    """Restoring would do harm, so a person must decide."""


class Guardian:
    def __init__(self, settings: Settings, entry: Entry) -> None:
        assert entry.temporary
        self._observer, self._journal, self._entry = Observer(settings), Journal(settings), entry
        self._terms = entry.temporary
        self._topic = entry.subject
        self._old = {change["name"]: change["old"] for change in entry.changes}
        self._new = {change["name"]: change["new"] for change in entry.changes}
        self._signalled = False
        for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(each, self._on_signal)

    def run(self) -> None:
        try:
            metadata.topology(self._observer.brokers, [])
            write_overrides(self._observer.brokers, self._topic, self._new)
            self._note(
                EntryState.APPLIED, deadline_ms=self._observer.now() + self._terms["limit_ms"]
            )
        except Exception as error:
            problem = problem_of(error)
            self._note(state_after(problem), problem.message)
        with contextlib.suppress(OSError):
            os.write(1, b"\n")
        if self._entry.state is EntryState.FAILED:
            return
        ended_by = "unconfirmed"
        try:
            if self._entry.state is EntryState.APPLIED:
                ended_by = self._wait()
        finally:
            self._note(self._entry.state, ended_by=ended_by)
            self._keep_restoring()

    def _on_signal(self, *_: object) -> None:
        self._signalled = True

    def _note(self, state: EntryState, note: str = "", **terms: Any) -> None:
        """A full disk must not stand in the way of the restore."""
        self._terms = {**self._terms, **terms}
        self._entry = replace(self._entry, state=state, note=note, temporary=self._terms)
        with contextlib.suppress(Failure):
            self._journal.write(self._entry)

    def _wait(self) -> str:
        started = self._observer.now()
        while self._observer.now() < self._terms["deadline_ms"]:
            if self._signalled or select.select([0], [], [], POLL_S)[0]:
                return "interrupted"
            with contextlib.suppress(Failure):
                if self._terms["until_deleted"] and self._deleted(self._observer.now() - started):
                    return "deleted"
        return "deadline"

    def _deleted(self, elapsed_ms: int) -> bool:
        brokers, targets = self._observer.brokers, self._terms["targets"]
        ranges = offsets.ranges(brokers, metadata.topic(brokers, self._topic).partitions)
        reached = sum(
            isinstance(at, Range) and at.earliest >= targets[str(tp.partition)]
            for tp, at in ranges.items()
            if str(tp.partition) in targets
        )
        if reached != self._terms["reached"]:
            self._note(EntryState.APPLIED, reached=reached)
        # A bound promises no deletion on every partition, but a whole interval holds a check.
        checked = not self._terms["sure"] and elapsed_ms > self._terms["check_ms"] + CHECK_SLACK_MS
        return reached > 0 and (reached == len(targets) or checked)

    def _keep_restoring(self) -> None:
        deadline = time.monotonic() + KEEP_TRYING_S
        while True:
            try:
                return self._note(EntryState.RESTORED, self._restore())
            except HoldBack as reason:
                return self._note(self._entry.state, str(reason))
            except Exception as error:
                problem = problem_of(error)
                self._note(self._entry.state, problem.message)
                if time.monotonic() > deadline or problem.code is Code.WRONG_CLUSTER:
                    return None
                time.sleep(2)

    def _restore(self) -> str:
        brokers = self._observer.brokers
        try:
            topic_id = metadata.topic(brokers, self._topic).id
        except Failure as failure:
            if failure.problem.code is not Code.UNKNOWN_TOPIC:
                raise
            topic_id = None
        if topic_id != self._entry.topic_ids[self._topic]:
            return "The topic was deleted, so nothing was left to restore."
        config = with_journalled(configs.topic_config(brokers, self._topic), self._entry.changes)
        now = overrides_of(config, self._new)
        due = {key: old for key, old in self._old.items() if not same({key: old}, now)}
        if meddled := [key for key in due if not same({key: self._new[key]}, now)]:
            due = {key: old for key, old in due.items() if key not in meddled}
        if due:
            self._refuse_loss(config, due)
            write_overrides(brokers, self._topic, due)
        if meddled:
            raise HoldBack(f"Someone else changed {units.names(meddled)} meanwhile; that was left.")
        return "The old settings are back, and were read back."

    def _refuse_loss(self, config: Config, due: dict[str, str | None]) -> None:
        try:
            restored = Retention.of(values_after(config, due))
        except Failure as failure:
            raise HoldBack(str(failure)) from None
        if not restored.keeps_less_than(Retention.of(values_of(config))):
            return
        topic = self._observer.inspect(Selection(self._topic))
        what_if = whatif.under(self._observer, topic, restored)
        if what_if.losses:
            sure = all(effect.certainty is Certainty.EXACT for effect in what_if.effects)
            costs = f"{'would' if sure else 'could'} cost {units.names(what_if.losses)}"
            raise HoldBack(f"Going back {costs} unread records.")
        if what_if.blind and (what_if.at_stake or topic.unreadable):
            raise HoldBack("Going back would delete records, and not every reader can be seen.")


if __name__ == "__main__":
    Guardian(*pickle.load(sys.stdin.buffer)).run()
