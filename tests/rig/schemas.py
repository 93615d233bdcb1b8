"""A loopback registry that answers as the test says, and records to decode with it."""

import contextlib
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro

from kafkatui.decoding.decoder import Decoder
from kafkatui.decoding.schema_cache import shared_cache
from kafkatui.model.records import Record
from kafkatui.settings.options import Options, resolve_decoding


class _Answers(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        answer = self.server.answers.get(self.path.partition("?")[0], self.server.otherwise)
        if callable(answer):
            with contextlib.suppress(OSError):
                answer(self)
            return
        self.send_response(answer if isinstance(answer, int) else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


class ScriptedRegistry(ThreadingHTTPServer):
    """An answer is a document, an HTTP status, or a function of the request's handler."""

    def __init__(self, context=None):
        super().__init__(("127.0.0.1", 0), _Answers)
        if context:
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.answers, self.otherwise, self.requests = {}, 404, []
        self.url = f"{'https://localhost' if context else 'http://127.0.0.1'}:{self.server_port}"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
        shared_cache.cache_clear()  # The next server may get this port.

    def serve(self, schema, kind="AVRO", at="/schemas/ids/7", **references):
        """Each reference is a name and the subject that has it."""
        self.answers[at] = {
            "schema": schema if isinstance(schema, str) else json.dumps(schema),
            "schemaType": kind,
            "references": [
                {"name": name, "subject": subject, "version": 1}
                for name, subject in references.items()
            ],
        }

    def decoder(self, topic="orders", **options):
        return decoder(topic, schema_registry=self.url, **options)


def decoder(topic="orders", **options):
    return Decoder(resolve_decoding(Options(**options)), topic)


def value_of(decoder, value, headers=(), key=None):
    return decoder.decode(Record(0, 0, 0, key, value, tuple(headers))).value


def key_of(decoder, key, headers=()):
    return decoder.decode(Record(0, 0, 0, key, None, tuple(headers))).key


def framed(payload, number=7):
    return b"\x00" + number.to_bytes(4) + payload


def avro_bytes(schema, value):
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, schema, value)
    return stream.getvalue()


def avro_record(name="Order", **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}
