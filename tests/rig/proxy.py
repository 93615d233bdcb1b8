"""A loopback proxy that loses or delays chosen requests on their way to a real broker."""

import contextlib
import enum
import select
import socket
import threading
import time
from collections import Counter

from kafkatui.demo.broker import free_port
from tests.rig import error_answers, nodes
from tests.rig.kafka import Kafka
from tests.rig.scripted import KEY_AND_VERSION, LoopbackServer, framed, read_frame


class Fault(enum.Enum):
    PASS = enum.auto()
    DROP_AND_CLOSE = enum.auto()
    """The broker never gets the request, and the client's connection is closed."""
    DROP_SILENTLY = enum.auto()
    """The broker never gets the request, and the client hears nothing."""
    DROP_ANSWER_AND_CLOSE = enum.auto()
    """The broker carries the request out, and then the client's connection is closed."""
    DROP_ANSWER_SILENTLY = enum.auto()
    """The broker carries the request out, and the client hears nothing."""
    HOLD = enum.auto()
    """The broker gets the request after `release`, even if the client has gone by then."""
    REFUSE = enum.auto()
    """The broker never gets the request, and the client gets a retriable error."""
    ERROR_AFTERWARDS = enum.auto()
    """The broker carries the request out, and the client gets a retriable error all the same."""
    NO_RECORDS = enum.auto()
    """A fetch is answered without an error, and without its records."""


def pass_all(api_key, number):
    return Fault.PASS


class Proxy(LoopbackServer):
    """`rule(api_key, number)` gives each request its `Fault`, and may be replaced at any time.

    `number` counts the requests with that key, from 1, over all connections. Every request must
    be one that Kafka answers, which rules out a Produce with acks=0.
    """

    def __init__(self, broker_port):
        self.rule = pass_all
        self.received = Counter()
        """Requests from clients, by API key."""
        self.answered = Counter()
        """Requests that the broker has answered, by API key, whether or not the client heard."""
        self.delivered = []
        """The requests that reached the broker, as they were sent."""
        self.delay_s = {}
        """By API key, how long the broker seems to take."""
        self.bytes_per_s = None
        """How fast answers travel."""
        self.bytes_answered = 0
        self._broker_port = broker_port
        self._lock = threading.Lock()
        self._holds = []
        self._closed = False
        super().__init__()

    @property
    def held(self):
        """How many requests wait for `release`."""
        return len(self._holds)

    def release(self):
        """Sends on the requests that are held now. The rule still decides on later ones."""
        with self._lock:
            holds, self._holds = self._holds, []
        for hold in holds:
            hold.set()

    def reset(self):
        """Passes everything again, and counts from 1."""
        self.rule, self.delay_s, self.bytes_per_s = pass_all, {}, None
        self.release()
        with self._lock:
            self.received, self.answered, self.delivered = Counter(), Counter(), []
            self.bytes_answered = 0

    def fail_once(self, api, fault, *, skipping=0):
        """At the next such request, after so many."""
        key = api.request.API_KEY
        chosen = key, self.received[key] + skipping + 1
        self.rule = lambda *request: fault if request == chosen else Fault.PASS

    def close(self):
        """Requests that are still held are never delivered."""
        self._closed = True
        super().close()
        self.release()

    def serve(self, client):
        with socket.create_connection((self.host, self._broker_port)) as broker:
            while True:
                readable, _, _ = select.select([client, broker], [], [])
                if broker in readable:
                    return  # Between requests, this means that the broker has closed.
                self._relay(client, broker)

    def _relay(self, client, broker):
        """One request and its answer. Raises EOFError to close the connection."""
        request = read_frame(client)
        api_key, _ = KEY_AND_VERSION.unpack_from(request)
        with self._lock:
            self.received[api_key] += 1
            number = self.received[api_key]
        fault = self.rule(api_key, number)

        if fault is Fault.DROP_AND_CLOSE:
            raise EOFError
        if fault is Fault.DROP_SILENTLY:
            _ignore_until_closed(client)
        if fault is Fault.HOLD:
            self._wait_for_release()

        if fault is Fault.REFUSE and (refusal := error_answers.refusal(request)):
            client.sendall(framed(refusal))
            return

        broker.sendall(framed(request))
        answer = read_frame(broker)
        with self._lock:
            self.answered[api_key] += 1
            self.delivered.append(request)

        time.sleep(self.delay_s.get(api_key, 0))
        if fault in (Fault.REFUSE, Fault.ERROR_AFTERWARDS):
            answer = error_answers.with_errors(request, answer)

        if fault is Fault.DROP_ANSWER_AND_CLOSE:
            raise EOFError
        if fault is Fault.DROP_ANSWER_SILENTLY:
            _ignore_until_closed(client)
        if fault is Fault.NO_RECORDS:
            answer = error_answers.without_records(request, answer)
        self._send(client, framed(answer))

    def _send(self, client, data):
        piece = self.bytes_per_s // 20 if self.bytes_per_s else 1 << 18
        for start in range(0, len(data), piece):
            sent = data[start : start + piece]
            client.sendall(sent)
            self.bytes_answered += len(sent)
            if self.bytes_per_s:
                time.sleep(len(sent) / self.bytes_per_s)

    def _wait_for_release(self):
        hold = threading.Event()
        with self._lock:
            self._holds.append(hold)
        if not self._closed:
            hold.wait()
        if self._closed:
            raise EOFError


def _ignore_until_closed(client):
    """Kafka answers in order, so no later request on this connection may be answered either."""
    while True:
        read_frame(client)


@contextlib.contextmanager
def proxied_broker(properties=None):
    """Yields a `Kafka` that reaches a real broker directly, and a `Proxy` in front of it.

    A client that starts at `proxy.address` stays behind the proxy, whose port the broker
    advertises on that listener.
    """
    port = free_port()
    with nodes.unstarted(1, properties) as (node,), contextlib.closing(Proxy(port)) as proxy:
        node.properties["listeners"] += f",PROXIED://{proxy.host}:{port}"
        node.properties["advertised.listeners"] += f",PROXIED://{proxy.address}"
        node.properties["listener.security.protocol.map"] = (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT"
        )
        nodes.start([node])
        yield Kafka(node), proxy
