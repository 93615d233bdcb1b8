"""What a guided demo can do on the broker. Its numbers are read back, never assumed."""

import io
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from confluent_kafka import Consumer, KafkaError, Producer

from kafkatui.changes.config import ConfigPlan, ConfigRequest
from kafkatui.changes.groups import DeleteGroupPlan
from kafkatui.changes.plan import Plan, apply
from kafkatui.changes.produce import ProducePlan, ProduceRequest
from kafkatui.changes.reset import ResetPlan, ResetRequest
from kafkatui.changes.temporary import Temporary
from kafkatui.changes.topics import CreatePlan, CreateRequest, DeleteTopicPlan
from kafkatui.cluster import groups, metadata
from kafkatui.demo.world import client
from kafkatui.model.groups import Position
from kafkatui.model.problem import Code, Failure
from kafkatui.model.records import Record
from kafkatui.model.reset import Scenario, Target
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Range, Selection
from kafkatui.present import catalogue
from kafkatui.records import browse
from kafkatui.records.loading import Format
from kafkatui.settings.settings import Settings
from kafkatui.watch.observer import Observer

GIVE_UP_S = 45


class Scene:
    def __init__(self, settings: Settings, topic: str, group: str) -> None:
        # The demo's own hand on its own broker; --read-only binds the viewer's keys.
        self.observer = Observer(replace(settings, read_only=False))
        self.topic, self.group = topic, group
        self._flow = threading.Event()

    def clear(self) -> None:
        self.stop_flow()
        # The group first: the topic would take its commits along, a moment later.
        if groups.look_up(self.observer.brokers, self.group)[0].exists:
            self._apply(DeleteGroupPlan(self.observer, self.group))
        if self.topic in metadata.topology(self.observer.brokers).topics:
            self._apply(DeleteTopicPlan(self.observer, self.topic))

    def create(self, values: Mapping[str, str], partitions: int = 1) -> None:
        self.clear()
        raw = {key: catalogue.raw(key, value) for key, value in values.items()}
        self._apply(CreatePlan(self.observer, CreateRequest(self.topic, partitions, 1, None, raw)))

    def produce(self, *lines: str, keyed: bool = True, partition: int = 0) -> None:
        file = io.BytesIO("\n".join(lines).encode())
        form = Format("keyed" if keyed else "lines", null_marker="NULL")
        self._apply(ProducePlan(self.observer, ProduceRequest(self.topic, file, form, partition)))

    def configure(self, key: str, value: str, *, until_deleted: bool = False) -> None:
        temporary = Temporary(GIVE_UP_S * 1000, until_deleted=True) if until_deleted else None
        plan = ConfigPlan(
            self.observer, ConfigRequest(self.topic, {key: catalogue.raw(key, value)}, temporary)
        )
        self._apply(plan)
        if guard := plan.guard:
            self.wait(lambda: guard.finished, "the old value to come back")

    def plan_reset(self, offset: int) -> ResetPlan:
        target = Target(Scenario.OFFSET, offset)
        return ResetPlan(self.observer, ResetRequest(self.group, target, [Selection(self.topic)]))

    def reset(self, offset: int) -> None:
        self._apply(self.plan_reset(offset))

    def view(self) -> PartitionView:
        return self.observer.inspect(Selection(self.topic, (0,)), count=True).partitions[0]

    def range(self) -> Range:
        return self.view().range or Range(0, 0)

    def position(self) -> Position:
        view = self.view()
        if self.group not in view.readings or view.range is None:
            raise Failure(Code.CHANGED, f"'{self.group}' has no commit any more.")
        return Position(view.readings[self.group].committed, view.range)

    def records(self, partition: int = 0) -> list[Record]:
        brokers = self.observer.brokers
        limits = browse.ranges(
            brokers, self.observer.read_topic(Selection(self.topic, (partition,))), False
        )
        return browse.forward(brokers, limits, dict.fromkeys(limits, 0), 100, False).records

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
            client(self.observer.settings.servers, **options, **{"enable.partition.eof": True})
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
                    read.append(f"{key.decode()}:{value.decode()} at offset {message.offset()}")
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

    def start_flow(self, per_second: int, size: int) -> None:
        """A steady producer, until the scene is cleared."""
        self.stop_flow()
        stopped = self._flow = threading.Event()
        options = {"linger.ms": 0, "allow.auto.create.topics": False}
        producer = Producer(client(self.observer.settings.servers, **options))

        def flow() -> None:
            while not stopped.wait(0.1):
                for _ in range(per_second // 10):
                    producer.produce(self.topic, b"reading".ljust(size, b"."), partition=0)
                producer.flush(1)

        threading.Thread(target=flow, daemon=True).start()

    def stop_flow(self) -> None:
        self._flow.set()

    def _apply(self, plan: Plan) -> None:
        if not (outcome := apply(plan)).ok:
            raise Failure(Code.BROKER_ERROR, outcome.notes[0].text)
