"""What a guided demo can do on the broker. Its numbers are read back, never assumed."""

import io
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from confluent_kafka import Consumer, KafkaError, Producer

from kafkatui.changes.apply import apply
from kafkatui.changes.config import plan_config
from kafkatui.changes.groups import plan_delete_group, plan_reset
from kafkatui.changes.outcome import Outcome
from kafkatui.changes.plans.config import ConfigRequest, Temporary
from kafkatui.changes.plans.groups import ResetRequest
from kafkatui.changes.plans.plan import Step
from kafkatui.changes.plans.produce import ProduceRequest
from kafkatui.changes.plans.topics import CreateRequest
from kafkatui.changes.produce import plan_produce
from kafkatui.changes.steps import plan_of
from kafkatui.changes.topics import plan_create, plan_delete_topic
from kafkatui.demo.world import client
from kafkatui.model.groups import Position
from kafkatui.model.points import AtOffset
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.model.reset import Target
from kafkatui.model.scope import NAMES, Counting, Groups, Scope, Topics
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Range, Selection
from kafkatui.present.changes import plans
from kafkatui.records.loading import Format
from kafkatui.session.session import Session
from kafkatui.session.topics import look_at_topic
from kafkatui.settings import topic_values
from kafkatui.settings.settings import Settings

GIVE_UP_S = 45


class Scene:
    def __init__(self, settings: Settings, topic: str, group: str) -> None:
        # --read-only binds the viewer's keys, not the demo's steps on its own broker.
        self._session = Session(replace(settings, read_only=False))
        self.topic, self.group = topic, group

    def clear(self) -> None:
        found = self._session.look(Scope(Topics.ALL, Groups.ALL), NAMES)
        # The group first: the topic would take its commits along, a moment later.
        if self.group in found.groups:
            self._apply(plan_delete_group(self._session, self.group))
        if self.topic in found.topics:
            self._apply(plan_delete_topic(self._session, self.topic))

    def create(self, values: Mapping[str, str], partitions: int = 1) -> None:
        self.clear()
        raw = {key: topic_values.raw(key, value) for key, value in values.items()}
        self._apply(plan_create(self._session, CreateRequest(self.topic, partitions, 1, None, raw)))

    def produce(self, *lines: str, keyed: bool = True, partition: int = 0) -> None:
        file = io.BytesIO("\n".join(lines).encode())
        form = Format("keyed" if keyed else "lines", null_marker="NULL")
        self._apply(plan_produce(self._session, ProduceRequest(self.topic, file, form, partition)))

    def configure(self, key: str, value: str, *, until_deleted: bool = False) -> None:
        temporary = Temporary(GIVE_UP_S * 1000, until_deleted=True) if until_deleted else None
        request = ConfigRequest(self.topic, {key: topic_values.raw(key, value)}, temporary)
        if guard := self._apply(plan_config(self._session, request)).guard:
            self.wait(lambda: guard.finished, "the old value to come back")

    def reset(self, offset: int) -> int | None:
        """Returns the offset that the group got."""
        request = ResetRequest(self.group, Target(AtOffset(offset)), [Selection(self.topic)])
        step = plan_reset(self._session, request)
        self._apply(step)
        new = step.moves[0].new
        return new.offset if new else None

    def view(self) -> PartitionView:
        first = Selection(self.topic, (0,))
        return look_at_topic(self._session, first, counting=Counting.ALL).topic.partitions[0]

    def range(self) -> Range:
        return self.view().range or Range(0, 0)

    def position(self) -> Position:
        view = self.view()
        if self.group not in view.readings or view.range is None:
            raise Failure(Code.CHANGED, f"'{self.group}' has no commit any more.")
        return Position(view.readings[self.group].committed or 0, view.range)

    def records(self, partition: int = 0) -> list[Record]:
        with self._session.browser(Selection(self.topic, (partition,)), committed=False) as browser:
            limits = browser.extent().limits
            return browser.forward(limits, dict.fromkeys(limits, 0), 100).records

    def newest(self) -> Record:
        if not (records := self.records()):
            raise Failure(Code.CHANGED, f"'{self.topic}' no longer has the records for this step.")
        return records[-1]

    def wait(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + GIVE_UP_S
        while not condition():
            if time.monotonic() > deadline:
                raise Failure(Code.TIMEOUT, f"Gave up waiting for {what}.")
            time.sleep(0.2)

    def consume(self, policy: str, *, keep: bool = False) -> str:
        """A real consumer of the group, until it reaches the end. It commits only with `keep`."""
        options = {"group.id": self.group, "auto.offset.reset": policy, "enable.auto.commit": False}
        consumer = Consumer(
            client(self._session.settings.servers, **options, **{"enable.partition.eof": True})
        )
        consumer.subscribe([self.topic])
        read: list[str] = []
        try:
            deadline = time.monotonic() + GIVE_UP_S
            while time.monotonic() < deadline:
                if (message := consumer.poll(0.2)) is None:
                    continue
                if (error := message.error()) is None:
                    key, value = (each or b"" for each in (message.key(), message.value()))
                    read.append(f"{key.decode()}={value.decode()} at offset {message.offset()}")
                elif error.code() != KafkaError._PARTITION_EOF:
                    return f"stopped with an error: {error.str().rpartition('Broker: ')[2]}"
                else:
                    if keep and read:
                        consumer.commit(asynchronous=False)
                    return (
                        f"read {', '.join(read)}"
                        if read
                        else f"started at offset {message.offset()} and read nothing"
                    )
        finally:
            consumer.close()
        raise Failure(Code.TIMEOUT, "The consumer got no answer.")

    def write_until(self, condition: Callable[[], object], what: str) -> None:
        """About 20 KiB a second, and nothing once this has returned."""
        options = {"linger.ms": 0, "allow.auto.create.topics": False}
        producer = Producer(client(self._session.settings.servers, **options))

        def has_written_enough() -> object:
            for _ in range(25):
                producer.produce(self.topic, b"reading".ljust(200, b"."), partition=0)
            producer.flush(GIVE_UP_S)
            return condition()

        self.wait(has_written_enough, what)

    def wait_for_rest(self) -> None:
        def is_at_rest() -> bool:
            fate = self.view().next_fate
            return fate is None or not fate.due(self._session.now())

        self.wait(is_at_rest, "retention to finish")

    def _apply(self, step: Step) -> Outcome:
        outcome = apply(self._session, plan_of(self._session, [step]), plans.summary)
        if not outcome.ok:
            raise Failure(Code.BROKER_ERROR, plans.outcome_result(outcome).notes[0].text)
        return outcome
