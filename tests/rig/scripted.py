"""Loopback servers that speak Kafka's framing and answer as a test tells them. No JVM."""

import contextlib
import socket
import struct
import threading

from kafka.protocol import producer
from kafka.protocol.api_header import ResponseClassRegistry

from kafkatui.cluster import messages
from kafkatui.cluster.errors import TOPIC_AUTHORIZATION_FAILED, UNKNOWN_TOPIC_OR_PARTITION
from kafkatui.demo.broker import free_port

DECLARED = {name: api for name, api in vars(messages).items() if isinstance(api, messages.Api)}
APIS = {api.request.API_KEY: api for api in reversed(DECLARED.values())}
"""Where one request is declared for several ranges of versions, the first declaration."""
INIT_PRODUCER_ID = messages.Api(producer.InitProducerIdRequest, 0, 4, writes=False, since="0.11")
"""Only confluent-kafka sends this one."""
APIS[INIT_PRODUCER_ID.request.API_KEY] = INIT_PRODUCER_ID
SASL_AUTHENTICATION_FAILED = 58
LENGTH = struct.Struct(">i")
KEY_AND_VERSION = struct.Struct(">hh")


def read_frame(connection):
    """A request or an answer, without its length. Raises EOFError once the peer has closed."""
    (length,) = LENGTH.unpack(_read(connection, LENGTH.size))
    return _read(connection, length)


def framed(body):
    return LENGTH.pack(len(body)) + body


def _read(connection, length):
    data = bytearray()
    while len(data) < length:
        part = connection.recv(length - len(data))
        if not part:
            raise EOFError
        data += part
    return bytes(data)


class LoopbackServer:
    """Runs `serve(connection)` on a thread for each client, until it is closed."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", free_port()))
        self.host, self.port = self._listener.getsockname()
        self.address = f"{self.host}:{self.port}"
        self.accepted = 0
        self.connections = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def serve(self, connection):
        raise NotImplementedError

    def hang_up(self):
        """Closes every connection, and goes on accepting new ones."""
        for connection in self.connections.copy():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # This wakes the accepting thread.
        self._listener.close()
        self.hang_up()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.accepted += 1
                self.connections.add(connection)
                threading.Thread(target=self._run, args=(connection,), daemon=True).start()

    def _run(self, connection):
        with connection, contextlib.suppress(OSError, EOFError):
            self.serve(connection)
        self.connections.discard(connection)


def hang_up(request):
    """A script: closes the connection."""
    raise EOFError


def stay_silent(request):
    """A script: never answers."""


def response_class(api):
    """For the classes of an answer's nested entries."""
    return ResponseClassRegistry._response_class_registry[api.request.API_KEY]


class ScriptedBroker(LoopbackServer):
    """A script takes the request, and returns the answer's fields, raw bytes, or None for silence.

    An API without a script gets an answer in which every field has its default.
    """

    def __init__(self, cluster, node_id):
        self.id = node_id
        self.versions = {api: (0, api.newest) for api in APIS.values()}
        self.scripts = {
            messages.API_VERSIONS: self._api_versions,
            messages.METADATA: cluster.metadata,
        }
        self.requests = []
        self._next = {}
        super().__init__()

    def received(self, api):
        return [each for each in self.requests if each.API_KEY == api.request.API_KEY]

    def once(self, api, script):
        """Uses this script for the next such request only."""
        self._next[api] = script

    def require_login(self, username, password):
        """By SASL PLAIN."""

        def authenticate(request):
            given = bytes(request.auth_bytes).decode().split("\0")[1:]
            code = 0 if given == [username, password] else SASL_AUTHENTICATION_FAILED
            return {"error_code": code, "auth_bytes": b""}

        self.scripts[messages.SASL_HANDSHAKE] = lambda _: {"mechanisms": ["PLAIN"]}
        self.scripts[messages.SASL_AUTHENTICATE] = authenticate

    def serve(self, connection):
        while True:
            frame = read_frame(connection)
            key, version = KEY_AND_VERSION.unpack_from(frame)
            api = APIS[key]
            request = api.request.decode(frame, version=version, header=True)
            self.requests.append(request)
            script = self._next.pop(api, None) or self.scripts.get(api, lambda _: {})
            reply = script(request)
            if isinstance(reply, dict):
                answer = request.header.get_response_class()(**reply)
                answer.with_header(request.header.correlation_id)
                reply = answer.encode(header=True, framed=True)
            if reply is not None:
                connection.sendall(reply)

    def _api_versions(self, request):
        entry = response_class(messages.API_VERSIONS).ApiVersion
        offered = [
            entry(api_key=api.request.API_KEY, min_version=oldest, max_version=newest)
            for api, (oldest, newest) in self.versions.items()
        ]
        return {"api_keys": offered}


class ScriptedCluster:
    """Its Metadata lists the brokers in `live`, and `topics`, each of one partition."""

    def __init__(self, size):
        self.id = "scripted"
        self.brokers = {node_id: ScriptedBroker(self, node_id) for node_id in range(1, size + 1)}
        self.live = dict(self.brokers)
        self.controller = 1
        self.denied = set()
        self.topic_ids = {}
        self.topics = {}
        """The replicas of each topic's partition, with the leader first."""

    def __getitem__(self, node_id):
        return self.brokers[node_id]

    def close(self):
        for broker in self.brokers.values():
            broker.close()

    def metadata(self, request):
        answer = response_class(messages.METADATA)
        brokers = [
            answer.MetadataResponseBroker(node_id=node_id, host=each.host, port=each.port)
            for node_id, each in self.live.items()
        ]
        names = self.topics if request.topics is None else [each.name for each in request.topics]
        topics = [self._topic(name) for name in names]
        if request.topics is None:
            topics = [each for each in topics if not each.error_code]
        fields = {"cluster_id": self.id, "controller_id": self.controller}
        return {"brokers": brokers, "topics": topics, **fields}

    def _topic(self, name):
        entry = response_class(messages.METADATA).MetadataResponseTopic
        if name in self.denied or name not in self.topics:
            code = TOPIC_AUTHORIZATION_FAILED if name in self.denied else UNKNOWN_TOPIC_OR_PARTITION
            return entry(name=name, error_code=code, partitions=[])
        replicas = self.topics[name]
        partition = entry.MetadataResponsePartition(
            partition_index=0,
            leader_id=replicas[0],
            replica_nodes=replicas,
            isr_nodes=replicas,
            offline_replicas=[],
        )
        return entry(name=name, topic_id=self.topic_ids.get(name), partitions=[partition])
