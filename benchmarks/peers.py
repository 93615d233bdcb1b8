"""What the benchmarks compare against, and the network delay that they add."""

import asyncio
import contextlib
import subprocess
import sys

from platformdirs import user_cache_path

from kafkatui.demo.broker import Node, free_port, scratch_directory
from tests.rig.kafka import Kafka, classpath

KASKADE = "5.1.0"
FLOOR = """
import json, sys
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec
from kafka import KafkaAdminClient
groups = KafkaAdminClient(bootstrap_servers=sys.argv[1])
commits = groups.list_group_offsets([each["group_id"] for each in groups.list_groups()])
admin = AdminClient({"bootstrap.servers": sys.argv[1]})
tps = list({tp for own in commits.values() for tp in own})
calls = [
    admin.list_offsets({TopicPartition(*tp): OffsetSpec.latest() for tp in tps[at : at + 250]})
    for at in range(0, len(tps), 250)
]
ends = {(tp.topic, tp.partition): end.result().offset for call in calls for tp, end in call.items()}
print(json.dumps([[g, *tp, ends[tp] - c.offset] for g in commits for tp, c in commits[g].items()]))
"""
"""The least Python that gives the lag of every commit."""
PLAIN_CONSUMER = """
import sys
from confluent_kafka import Consumer, TopicPartition
address, topic, partitions, records = sys.argv[1], sys.argv[2], *map(int, sys.argv[3:])
config = {"bootstrap.servers": address, "group.id": "plain", "enable.auto.commit": False}
consumer = Consumer(config)
consumer.assign([TopicPartition(topic, partition, 0) for partition in range(partitions)])
while records:
    records -= len(consumer.consume(min(records, 500), 0.05))
"""
PLAIN_PRODUCER = """
import json, sys
from confluent_kafka import Producer
config = {"bootstrap.servers": sys.argv[1], "enable.idempotence": True, "compression.type": "lz4"}
producer = Producer(config)
for number, line in enumerate(open(sys.argv[3])):
    if "value" in (row := json.loads(line)):
        producer.produce(sys.argv[2], row["value"], row["key"], timestamp=row["timestamp_ms"])
    if number % 50_000 == 0:
        producer.flush()
producer.flush()
"""
"""It checks nothing first, and counts nothing."""


@contextlib.contextmanager
def far_broker(round_trip_s):
    """A broker, and an address of it that lies a round trip away."""
    with scratch_directory() as directory:
        real, relayed = free_port(), free_port()
        quiet = {"log.retention.check.interval.ms": "300000", "log.cleaner.backoff.ms": "15000"}
        node = Node(directory, classpath(), quiet, heap="3g")
        node.properties["listeners"] += f",FAR://127.0.0.1:{real}"
        node.properties["advertised.listeners"] += f",FAR://127.0.0.1:{relayed}"
        node.properties["listener.security.protocol.map"] = (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,FAR:PLAINTEXT"
        )
        node.format()
        node.start()
        relay = subprocess.Popen(
            [sys.executable, "-m", __name__, *map(str, (relayed, real, round_trip_s))]
        )
        try:
            yield Kafka(node), f"127.0.0.1:{relayed}"
        finally:
            relay.kill()
            node.stop()


def kaskade():
    """In a virtual environment of its own, since it pins another Textual."""
    home = user_cache_path("kafkatui") / f"kaskade-{KASKADE}"
    if not (home / "bin" / "kaskade").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "-q", f"kaskade=={KASKADE}"], check=True)
    return home / "bin" / "kaskade"


async def delay(port, target, round_trip_s):
    """A loopback relay that holds each piece for half the round trip, in each direction."""

    async def carry(reader, writer):
        loop = asyncio.get_running_loop()
        try:
            while data := await reader.read(1 << 20):
                loop.call_later(round_trip_s / 2, writer.write, data)
        except OSError:
            pass
        loop.call_later(round_trip_s, writer.close)

    async def relay(reader, writer):
        await asyncio.sleep(round_trip_s)  # The TCP handshake's.
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    async with await asyncio.start_server(relay, "127.0.0.1", port) as server:
        await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(delay(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
