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
from typing import Any

from msgspec.structs import replace

from kafkatui.changes import whatif
from kafkatui.changes.config import write_overrides
from kafkatui.changes.entry import Ending, EntryState, JournalEntry, with_problem
from kafkatui.changes.journal import Journal
from kafkatui.changes.outcome import state_after
from kafkatui.changes.plans.overrides import (
    Overrides,
    overrides_of,
    same,
    values_after,
    with_journalled,
)
from kafkatui.cluster import configs, metadata, offsets
from kafkatui.model import units
from kafkatui.model.config import Config, Retention, values_of
from kafkatui.model.forecast import Certainty
from kafkatui.model.problem import Code, Failure, Problem, problem_of
from kafkatui.model.topology import Range, Selection
from kafkatui.session.session import Session
from kafkatui.session.topics import look_at_topic
from kafkatui.settings.settings import Settings

POLL_S = 0.5
RETRY_S = 2
KEEP_TRYING_S = 900
CHECK_SLACK_MS = 3000


class HoldBack(Exception):
    """Restoring would do harm, so a person must decide."""


class Guardian:
    def __init__(self, settings: Settings, entry: JournalEntry) -> None:
        assert entry.temporary
        self._session, self._journal = Session(settings), Journal(settings)
        self._entry, self._terms = entry, entry.temporary
        self._signalled = False
        for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(each, self._on_signal)

    def run(self) -> None:
        self._write()
        with contextlib.suppress(OSError):
            os.write(1, b"\n")
        if self._entry.state is EntryState.FAILED:
            return
        ending = Ending.UNCONFIRMED
        try:
            if self._terms.deadline_ms is not None:
                ending = self._wait(self._terms.deadline_ms)
        finally:
            self._terms = replace(self._terms, ended_by=ending)
            self._record()
            self._keep_restoring()

    def _on_signal(self, *_: object) -> None:
        self._signalled = True

    def _record(self, **fields: Any) -> None:
        """A full disk must not stand in the way of the restore."""
        self._entry = replace(self._entry, temporary=self._terms, **fields)
        with contextlib.suppress(Failure):
            self._journal.write(self._entry)

    def _write(self) -> None:
        """If one topic fails, the change ends, and the topics before it are put back."""
        for index, topic in enumerate(self._entry.subjects):
            new = {change.name: change.new for change in self._entry.setting_changes(topic)}
            try:
                self._session.cluster_id()  # This learns the brokers.
                write_overrides(self._session.brokers, topic, new)
            except Exception as error:
                self._record_failed_write(problem_of(error), first=index == 0)
                return
        self._terms = replace(self._terms, deadline_ms=self._session.now() + self._terms.limit_ms)
        self._record(state=EntryState.APPLIED)

    def _record_failed_write(self, problem: Problem, *, first: bool) -> None:
        state, changes = state_after(problem), self._entry.changes
        if state is EntryState.FAILED and first:
            changes = tuple(with_problem(change, problem) for change in changes)
        elif state is EntryState.FAILED:
            state = EntryState.PARTIAL
        self._record(state=state, changes=changes, note=problem.message)

    def _wait(self, deadline_ms: int) -> Ending:
        started_ms = self._session.now()
        while self._session.now() < deadline_ms:
            if self._signalled or select.select([0], [], [], POLL_S)[0]:
                return Ending.INTERRUPTED
            with contextlib.suppress(Failure):
                if self._terms.until_deleted and self._is_deleted(self._session.now() - started_ms):
                    return Ending.DELETED
        return Ending.DEADLINE

    def _is_deleted(self, elapsed_ms: int) -> bool:
        brokers, terms = self._session.brokers, self._terms
        topics = metadata.topology(brokers, terms.targets).topics
        if not topics:
            return False
        reached = 0
        for topic, targets in terms.targets.items():
            if topic not in topics:
                reached += len(targets)  # Deleted whole, so the other topics need not wait for it.
                continue
            ranges = offsets.ranges(brokers, topics[topic].partitions)
            for tp, at in ranges.items():
                target = targets.get(tp.partition)
                if target is not None and isinstance(at, Range) and at.earliest >= target:
                    reached += 1
        if reached != terms.reached:
            self._terms = replace(terms, reached=reached)
            self._record()
        # A target that is only a bound may never be reached. Then it is enough that one whole
        # check interval has passed, because the broker has run a check in that time.
        checked = not terms.sure and elapsed_ms > terms.check_ms + CHECK_SLACK_MS
        return reached > 0 and (reached == terms.target_count or checked)

    def _keep_restoring(self) -> None:
        """Each topic by itself, so that one that fails or is held back delays no other."""
        deadline = time.monotonic() + KEEP_TRYING_S
        restored: dict[str, str] = {}
        held_back: dict[str, str] = {}
        waiting = list(self._entry.subjects)
        while True:
            failed: dict[str, Problem] = {}
            for topic in waiting:
                try:
                    restored[topic] = self._restore(topic)
                except HoldBack as reason:
                    held_back[topic] = str(reason)
                except Exception as error:
                    failed[topic] = problem_of(error)
            if not failed and not held_back:
                self._record(state=EntryState.RESTORED, note=self._note(restored))
                return
            messages = {topic: problem.message for topic, problem in failed.items()}
            self._record(note=self._note(held_back | messages))
            waiting = [topic for topic in failed if failed[topic].code is not Code.WRONG_CLUSTER]
            if len(waiting) < len(failed) or not waiting or time.monotonic() > deadline:
                return
            time.sleep(RETRY_S)

    def _note(self, by_topic: dict[str, str]) -> str:
        """Names the topics, unless the same is true of them all."""
        distinct = set(by_topic.values())
        if len(distinct) == 1 and len(by_topic) == len(self._entry.subjects):
            return distinct.pop()
        return " ".join(f"{topic}: {words}" for topic, words in by_topic.items())

    def _restore(self, topic: str) -> str:
        brokers, changes = self._session.brokers, self._entry.setting_changes(topic)
        try:
            topic_id = metadata.topic(brokers, topic).id
        except Failure as failure:
            if failure.problem.code is not Code.UNKNOWN_TOPIC:
                raise
            topic_id = None
        if topic_id != self._entry.topic_ids[topic]:
            return "The topic was deleted, so nothing was left to restore."
        config = with_journalled(configs.topic_config(brokers, topic), changes)
        current = overrides_of(config, {change.name: change.new for change in changes})
        not_back = [each for each in changes if not same({each.name: each.old}, current)]
        ours = {each.name: each.old for each in not_back if same({each.name: each.new}, current)}
        if ours:
            self._refuse_loss(topic, config, ours)
            write_overrides(brokers, topic, ours)
        if others := [each.name for each in not_back if each.name not in ours]:
            raise HoldBack(f"Someone else changed {units.names(others)} meanwhile; that was left.")
        return "The old settings are back, and were read back."

    def _refuse_loss(self, topic: str, config: Config, old: Overrides) -> None:
        try:
            restored = Retention.of(values_after(config, old))
        except Failure as failure:
            raise HoldBack(str(failure)) from None
        if not restored.keeps_less_than(Retention.of(values_of(config))):
            return
        look = look_at_topic(self._session, Selection(topic))
        what_if = whatif.under(self._session, look, restored)
        if what_if.losses:
            verb = "would" if what_if.certainty is Certainty.EXACT else "could"
            raise HoldBack(f"Going back {verb} cost {units.names(what_if.losses)} unread records.")
        if what_if.blind and (what_if.at_stake or look.topic.unreadable):
            raise HoldBack("Going back would delete records, and not every reader can be seen.")


if __name__ == "__main__":
    Guardian(*pickle.load(sys.stdin.buffer)).run()
