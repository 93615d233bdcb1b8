"""Joins share and streams groups on a real broker, which no Python client can yet do."""

import socket
import struct

from tests.rig.waiting import until

NULL = EMPTY_TAGS = b"\0"
NONE = b"\1"
_COORDINATOR_NOT_READY = (14, 15, 16)


def _text(text):
    return bytes([len(text) + 1]) + text.encode()


def _list_of_one(item):
    return b"\2" + item


def _send(node, key, version, body):
    def answer():
        request = struct.pack(">hhih", key, version, 1, -1) + EMPTY_TAGS + body + EMPTY_TAGS
        with socket.create_connection(("127.0.0.1", node.port), 30) as broker:
            broker.sendall(struct.pack(">i", len(request)) + request)
            response = broker.recv(65536)
        (error,) = struct.unpack_from(">h", response, 13)
        assert error in (0, *_COORDINATOR_NOT_READY), response
        return error == 0

    until(answer, "the coordinator")


def share(node, group, topic, *, leave=False):
    member = _text(group) + _text("member") + struct.pack(">i", -leave)
    _send(node, 76, 1, member + NULL + _list_of_one(_text(topic)))


def streams(node, group, topic, *, leave=False):
    member = _text(group) + _text("member") + struct.pack(">ii", -leave, 0) + NULL * 2
    subtopology = _text("0") + _list_of_one(_text(topic)) + NONE * 5 + EMPTY_TAGS
    topology = b"\1" + struct.pack(">i", 0) + _list_of_one(subtopology) + EMPTY_TAGS
    joining = b"\xff" + NULL * 3 if leave else topology + NONE * 3
    rest = _text("process") + b"\xff" + NULL * 3 + b"\0"
    _send(node, 88, 0, member + struct.pack(">i", 300_000) + joining + rest)
