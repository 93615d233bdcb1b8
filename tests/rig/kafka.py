"""A real cluster as tests see it: through confluent-kafka and Kafka's tools, never our own code."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import threading
import uuid
import zipfile
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    OffsetSpec,
)

from kafkatui.demo import jars
from kafkatui.demo.broker import JVM
from kafkatui.session.session import Session
from kafkatui.settings.options import Options, resolve
from tests.rig import in_process
from tests.rig.waiting import LIMIT_S, until

VERSION = os.environ.get("KAFKA_VERSION", jars.VERSION)
KAFKATUI = [sys.executable, "-m", "kafkatui"]
QUIET = {"log_level": 0}

find_java = functools.cache(jars.find_java)


def is_before(release, version=VERSION):
    return tuple(map(int, version.split("."))) < tuple(map(int, release.split(".")))


def classpath():
    return jars.classpath(VERSION, tools=True)


def unique(stem):
    return f"{stem}-{uuid.uuid4().hex[:8]}"


@functools.cache
def tool_class(name, version=VERSION):
    """Kafka's tools moved from package to package, one by one."""
    for jar in Path(jars.classpath(version, tools=True)).parent.glob("kafka*.jar"):
        with zipfile.ZipFile(jar) as archive:
            for entry in archive.namelist():
                if entry.endswith(f"/{name}.class"):
                    return entry.removesuffix(".class").replace("/", ".")
    raise LookupError(f"Kafka {version} has no {name}")


def java(name, *arguments, stdin=None, version=VERSION):
    """One of Kafka's tools, such as `DumpLogSegments`."""
    path, main = jars.classpath(version, tools=True), tool_class(name, version)
    command = [find_java(), *JVM, "-cp", path, main, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def text(self):
        return self.out + self.err


def kafkatui(*arguments, stdin="", code=0, env=None, process=False):
    """Runs the command as a user would. `code` is the exit status expected, or None for any.

    It runs in this process unless `process` asks for one of its own.
    """
    words = list(map(str, arguments))
    ended = None if process else in_process.attempt(words, stdin, env)
    if ended is None:
        done = subprocess.run(
            [*KAFKATUI, *words],
            input=stdin,
            capture_output=True,
            text=True,
            timeout=200,
            env={**os.environ, **(env or {})},
        )
        ended = done.returncode, done.stdout, done.stderr
    result = Result(*ended)
    assert "Traceback" not in result.err and "Unexpected " not in result.err, result.err
    assert code is None or result.code == code, result
    return result


class Kafka:
    def __init__(self, *nodes):
        self.nodes = nodes
        self.node = nodes[0]
        self.address = ",".join(node.address for node in nodes)
        self.client = {"bootstrap.servers": self.address, **QUIET}
        self.admin = AdminClient(self.client)
        self.unlisted_groups = set()
        """Share and streams groups that tests have made, which confluent-kafka does not list."""

    def cli(self, *arguments, **options):
        return kafkatui("-b", self.address, *arguments, **options)

    def session(self, horizon_ms=3_600_000, **options):
        return Session(resolve(Options(bootstrap_server=self.address, **options)), horizon_ms)

    def subscription(self, refresh_s=0.25, **options):
        return self.session(**options).subscribe(refresh_s)

    def tool(self, name, *arguments, **options):
        return java(name, "--bootstrap-server", self.address, *arguments, **options)

    def topic(self, config=None, partitions=1, name=None, **placement):
        """Creates a topic, and returns its name once every partition answers."""
        name = name or unique("topic")
        values = {key: str(value) for key, value in (config or {}).items()}
        new = NewTopic(name, partitions, config=values, **placement)

        def created():
            try:
                self.admin.create_topics([new], request_timeout=20)[name].result()
            except KafkaException as error:
                # With ZooKeeper, a deletion frees the name late, and a controller starts late.
                # A new client drops its first connections once it has learned the brokers.
                passing = ("TOPIC_ALREADY_EXISTS", "_TIMED_OUT", "_DESTROY_BROKER")
                if error.args[0].name() not in passing:
                    raise
                return name in self.admin.list_topics(timeout=30).topics
            return True

        until(created, f"{name} to be created")

        def serving():
            with contextlib.suppress(KafkaException):
                self.admin.list_topics(timeout=10)
                return all(
                    end >= 0 for end in self.offsets(name, range(partitions), OffsetSpec.latest())
                )

        until(serving, f"{name} to be served")
        return name

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].result()
        until(lambda: name not in self.admin.list_topics(timeout=10).topics, f"{name} to go")

    def empty(self, limit=LIMIT_S):
        """Deletes every group and topic, save Kafka's own."""

        def gone(group):
            try:
                self.admin.delete_consumer_groups([group])[group].result()
            except KafkaException as error:
                return error.args[0].name() == "GROUP_ID_NOT_FOUND"
            return True

        def emptied():
            self.unlisted_groups = {group for group in self.unlisted_groups if not gone(group)}
            with contextlib.suppress(KafkaException):
                listed = self.admin.list_consumer_groups(request_timeout=10).result()
                groups = [group.group_id for group in listed.valid]
                topics = [t for t in self.admin.list_topics(timeout=10).topics if t[:2] != "__"]
                for future in self.admin.delete_consumer_groups(groups).values() if groups else ():
                    future.result()
                for future in self.admin.delete_topics(topics).values() if topics else ():
                    future.result()
                return not (groups or topics or listed.errors or self.unlisted_groups)

        until(emptied, "an empty cluster", limit)

    def overrides(self, topic):
        resource = ConfigResource("topic", topic)
        entries = self.admin.describe_configs([resource])[resource].result()
        return {name: entry.value for name, entry in entries.items() if entry.source == 1}

    def configure(self, topic, values):
        entries = [
            ConfigEntry(key, str(value), incremental_operation=AlterConfigOpType.SET)
            for key, value in values.items()
        ]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result()
        wanted = {key: str(value) for key, value in values.items()}
        until(lambda: wanted.items() <= self.overrides(topic).items(), "the new settings")

    def produce(self, topic, records, partition=0, *, batched=True, config=None):
        """Each record is a value or the keyword arguments of `Producer.produce`.

        Segments roll between batches only, so `batched=False` gives each record its own.
        """
        single = {} if batched else {"batch.num.messages": 1, "linger.ms": 0}
        producer = Producer(
            {
                **self.client,
                "enable.idempotence": False,
                "max.in.flight": 1,
                **single,
                **(config or {}),
            }
        )
        errors = []
        for record in records:
            fields = record if isinstance(record, dict) else {"value": record}
            producer.produce(
                **{"topic": topic, "partition": partition, **fields},
                on_delivery=lambda e, _: errors.append(e),
            )
        assert producer.flush(60) == 0 and not any(errors), errors

    def offsets(self, topic, partitions, spec):
        asked = {TopicPartition(topic, partition): spec for partition in partitions}
        futures = self.admin.list_offsets(asked, request_timeout=10)
        found = {tp.partition: future.result().offset for tp, future in futures.items()}
        return [found[partition] for partition in partitions]

    def range(self, topic, partition=0):
        specs = OffsetSpec.earliest(), OffsetSpec.latest()
        return tuple(self.offsets(topic, [partition], spec)[0] for spec in specs)

    def trim(self, topic, offset, partition=0):
        for future in self.admin.delete_records(
            [TopicPartition(topic, partition, offset)]
        ).values():
            future.result()

    @contextlib.contextmanager
    def consumer(self, group, config=None):
        consumer = Consumer(
            {**self.client, "group.id": group, "enable.auto.commit": False, **(config or {})}
        )
        try:
            yield consumer
        finally:
            consumer.close()

    def commit(self, topic, offsets, group=None):
        """Commits `{partition: offset}` from outside the group, and returns the group's name."""
        group = group or unique("group")
        wanted = [TopicPartition(topic, partition, offset) for partition, offset in offsets.items()]
        with self.consumer(group) as consumer:

            def landed():
                with contextlib.suppress(KafkaException):
                    consumer.commit(offsets=wanted, asynchronous=False)
                    found = consumer.committed([TopicPartition(topic, p) for p in offsets], 10)
                    return {each.partition: each.offset for each in found} == offsets

            until(landed, f"the commit of {group}")
        return group

    def committed(self, group, topic, partitions=(0,)):
        with self.consumer(group) as consumer:
            found = consumer.committed([TopicPartition(topic, p) for p in partitions], 30)
        return [None if each.offset < 0 else each.offset for each in found]

    @contextlib.contextmanager
    def member(self, topic, group, config=None):
        """A live member that holds its partitions and commits nothing."""
        with self.consumer(group, config) as consumer:
            consumer.subscribe([topic])
            until(lambda: (consumer.poll(0.1), consumer.assignment())[1], "an assignment")
            with repeating(lambda: consumer.poll(0), 0.2):
                yield consumer


class Reused(contextlib.ExitStack):
    """A cluster that is started when first wanted, and again only after a test has spoilt it."""

    def __init__(self, start):
        super().__init__()
        self._start, self._cluster = start, None

    def get(self):
        self._cluster = self._cluster or self.enter_context(self._start())
        return self._cluster

    def discard(self):
        self._cluster = None
        self.close()


@contextlib.contextmanager
def repeating(step, every_s):
    """Runs `step` in the background at a steady pace, as a producer or consumer would."""
    done = threading.Event()

    def run():
        while not done.wait(every_s):
            step()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
