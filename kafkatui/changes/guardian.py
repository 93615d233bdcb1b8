"""A detached process that makes a temporary change and takes it back.

The app cannot be trusted with this: SIGKILL and hang-up skip `finally`, and a stalled terminal
blocks whoever writes to it. The guardian has no terminal. Its standard input is a pipe from the
app, which closes however the app ends.
"""

import contextlib
import dataclasses
import os
import pickle
import select
import signal
import sys
import time
from enum import Enum, auto
from typing import Any

import msgspec
from msgspec.structs import replace

from kafkatui.changes import whatif
from kafkatui.changes.config import write_acknowledged, write_overrides
from kafkatui.changes.entry import LATE_WRITE_MS, Ending, EntryState, JournalEntry, with_problem
from kafkatui.changes.guard import GuardianReport
from kafkatui.changes.journal import Journal
from kafkatui.changes.outcome import state_after
from kafkatui.changes.plans.overrides import (
    Overrides,
    overrides_of,
    same,
    values_after,
    with_journalled,
)
from kafkatui.changes.reading_back import NotReadBack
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
STARTING_S = 30
KEEP_TRYING_S = LATE_WRITE_MS / units.SECOND
LONGEST_REPORTED_NOTE = 2000
CHECK_SLACK_MS = 3000


class Landing(Enum):
    """What is known of the temporary write to one topic."""

    NOT_WRITTEN = auto()
    IN_DOUBT = auto()
    """It was sent once and not answered. Old values prove nothing: it may be on its way."""
    LANDED = auto()


class HoldBack(Exception):
    """Restoring would do harm, so a person must decide."""


class NotLandedYet(Exception):
    pass


class Guardian:
    def __init__(self, settings: Settings, entry: JournalEntry) -> None:
        assert entry.temporary
        settings = dataclasses.replace(settings, cluster_id=entry.cluster_id)
        self._session, self._journal = Session(settings), Journal(settings)
        self._entry, self._terms = entry, entry.temporary
        self._landings = dict.fromkeys(entry.subjects, Landing.NOT_WRITTEN)
        self._empty_since: float | None = None
        self._recorded = True
        self._signalled = False
        for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(each, self._on_signal)

    def run(self) -> None:
        problem = self._write()
        self._report(problem)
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
            self._report(problem)

    def _on_signal(self, *_: object) -> None:
        self._signalled = True

    def _record(self, **fields: Any) -> None:
        """A full disk must not stand in the way of the restore."""
        entry = replace(self._entry, temporary=self._terms, **fields)
        if entry == self._entry and self._recorded:
            return
        self._entry = entry
        try:
            self._journal.write(entry)
            self._recorded = True
        except Failure:
            self._recorded = False

    def _report(self, problem: Problem | None) -> None:
        entry, terms = self._entry, self._terms
        report = GuardianReport(
            entry.state,
            entry.note[:LONGEST_REPORTED_NOTE].encode(errors="replace").decode(),
            problem.code if problem else None,
            terms.deadline_ms,
            terms.ended_by,
            self._recorded,
        )
        with contextlib.suppress(OSError):
            os.write(1, msgspec.json.encode(report) + b"\n")

    def _write(self) -> Problem | None:
        """If one topic fails, the change ends, and the topics before it are put back."""
        for topic in self._entry.subjects:
            new = {change.name: change.new for change in self._entry.setting_changes(topic)}
            try:
                self._session.cluster_id()  # This learns the brokers.
                write_overrides(self._session.brokers, topic, self._entry.topic_ids[topic], new)
            except Exception as error:
                problem = problem_of(error)
                if isinstance(error, NotReadBack):
                    self._landings[topic] = Landing.LANDED
                elif state_after(problem) is EntryState.UNKNOWN:
                    self._landings[topic] = Landing.IN_DOUBT
                self._record_failed_write(problem)
                return problem
            self._landings[topic] = Landing.LANDED
        self._terms = replace(self._terms, deadline_ms=self._session.now() + self._terms.limit_ms)
        self._record(state=EntryState.APPLIED)
        return None

    def _record_failed_write(self, problem: Problem) -> None:
        state, changes = state_after(problem), self._entry.changes
        if state is EntryState.FAILED and Landing.LANDED in self._landings.values():
            state = EntryState.PARTIAL
        elif state is EntryState.FAILED:
            changes = tuple(with_problem(change, problem) for change in changes)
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
        ids = self._entry.topic_ids
        gone = metadata.deleted(brokers, ids)
        if gone == ids.keys():
            return False
        topics = metadata.same_topics(brokers, {n: ids[n] for n in ids.keys() - gone})
        reached = 0
        for topic, targets in terms.targets.items():
            if topic in gone:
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
            watched: list[str] = []
            for topic in waiting:
                try:
                    restored[topic] = self._restore(topic)
                except NotLandedYet:
                    watched.append(topic)
                except HoldBack as reason:
                    held_back[topic] = str(reason)
                except Exception as error:
                    failed[topic] = problem_of(error)
                    if failed[topic].code is Code.UNCONFIRMED:
                        self._record(unanswered_ms=self._session.now())
            if not failed and not held_back and not watched:
                self._record(state=EntryState.RESTORED, note=self._note(restored))
                return
            messages = {topic: problem.message for topic, problem in failed.items()}
            messages |= dict.fromkeys(watched, "The write got no answer, and was not seen to land.")
            self._record(note=self._note(held_back | messages))
            # A signal ends the watch for a late write, but never a restore.
            waiting = [*failed] if self._signalled else [*failed, *watched]
            if not waiting or time.monotonic() > deadline:
                return
            time.sleep(POLL_S if watched else RETRY_S)

    def _note(self, by_topic: dict[str, str]) -> str:
        """Names the topics, unless the same is true of them all."""
        distinct = set(by_topic.values())
        if len(distinct) == 1 and len(by_topic) == len(self._entry.subjects):
            return distinct.pop()
        return " ".join(f"{topic}: {words}" for topic, words in by_topic.items())

    def _restore(self, topic: str) -> str:
        brokers, changes = self._session.brokers, self._entry.setting_changes(topic)
        topic_id = self._entry.topic_ids[topic]
        if self._landings[topic] is Landing.NOT_WRITTEN:
            return "Nothing was written."
        if self._is_gone(topic):
            if self._landings[topic] is Landing.IN_DOUBT:
                raise HoldBack("The topic was deleted; the write could yet reach a new one.")
            return "The topic was deleted, so nothing was left to restore."
        config = with_journalled(configs.topic_config(brokers, topic), changes)
        current = overrides_of(config, {change.name: change.new for change in changes})
        not_back = [each for each in changes if not same({each.name: each.old}, current)]
        others = [each.name for each in not_back if not same({each.name: each.new}, current)]
        shows_our_value = any(each.name not in others for each in not_back)
        if self._landings[topic] is Landing.IN_DOUBT and not shows_our_value:
            raise NotLandedYet
        self._landings[topic] = Landing.LANDED
        # Also where the old value shows, for that may be a lagging broker's copy.
        if ours := {each.name: each.old for each in changes if each.name not in others}:
            self._refuse_loss(topic, config, ours)
            write_acknowledged(brokers, topic, topic_id, ours)
        if others:
            raise HoldBack(f"Someone else changed {units.names(others)} meanwhile; that was left.")
        return "The old settings are back, and were read back."

    def _is_gone(self, topic: str) -> bool:
        """A new ZooKeeper controller announces the brokers first, and the topics only later."""
        brokers, asked = self._session.brokers, {topic: self._entry.topic_ids[topic]}
        if not metadata.deleted(brokers, asked):
            self._empty_since = None
            return False
        if metadata.topology(brokers).topics:
            return bool(metadata.deleted(brokers, asked))
        self._empty_since = self._empty_since or time.monotonic()
        if time.monotonic() - self._empty_since < STARTING_S:
            raise Failure(Code.UNREACHABLE, "The cluster lists no topic. It may still be starting.")
        return True

    def _refuse_loss(self, topic: str, config: Config, old: Overrides) -> None:
        try:
            restored = Retention.of(values_after(config, old))
        except Failure as failure:
            raise HoldBack(str(failure)) from None
        present = Retention.of(values_of(config))
        if not restored.keeps_less_than(present) and not restored.ends_tiering(present):
            return
        look = look_at_topic(self._session, Selection(topic), members=True)
        what_if = whatif.under(self._session, look, restored)
        if what_if.losses:
            verb = "would" if what_if.certainty is Certainty.EXACT else "could"
            raise HoldBack(f"Going back {verb} cost {units.names(what_if.losses)} unread records.")
        if what_if.blind and (what_if.at_stake or look.topic.unreadable):
            raise HoldBack("Going back would delete records, and not every reader can be seen.")


if __name__ == "__main__":
    Guardian(*pickle.load(sys.stdin.buffer)).run()
