"""Builds a schema from what a registry serves, with all that it refers to."""

import time
from typing import Any
from urllib.parse import quote

from kafkatui.decoding.framing import SchemaId
from kafkatui.decoding.json_schema import JsonSchema
from kafkatui.decoding.registry_client import RegistryClient
from kafkatui.decoding.schema import Schema
from kafkatui.model.problem import Code, Failure

MOST_REFERENCES = 200
REFERENCES_LIMIT_S = 10.0
_MAIN = "registered-schema.proto"


class ServedSchemas:
    """For one thread at a time."""

    def __init__(self, client: RegistryClient) -> None:
        self._client = client
        self._versions: dict[str, dict[str, Any]] = {}

    def fetch(self, schema_id: SchemaId) -> Schema:
        kind = "ids" if isinstance(schema_id, int) else "guids"
        answer = self._client.get(f"/schemas/{kind}/{schema_id}", "this schema")
        schema_type = answer.get("schemaType") or "AVRO"
        if schema_type == "JSON":
            return JsonSchema()
        if schema_type not in ("AVRO", "PROTOBUF"):
            message = f"It is a {str(schema_type)[:40]} schema. Export the record to decode it."
            raise Failure(Code.UNSUPPORTED, message)
        references = self._references(answer)
        try:
            return _build(schema_type, answer["schema"], references)
        except Failure as failure:
            message = f"{failure} Give a corrected copy with --value-schema or --key-schema."
            raise Failure(failure.problem.code, f"The schema cannot be used. {message}") from None

    def _references(self, main: dict[str, Any]) -> dict[str, str]:
        """The text of each by its name, after those that it needs."""
        texts: dict[str, str] = {}
        seen: set[str] = set()
        deadline = time.monotonic() + REFERENCES_LIMIT_S

        def follow(answer: dict[str, Any]) -> None:
            for name, subject, version in _listed(answer):
                if name in seen:
                    continue
                seen.add(name)
                if len(seen) > MOST_REFERENCES or time.monotonic() > deadline:
                    message = "Its references are too many to fetch. Give it with --value-schema."
                    raise Failure(Code.UNSUPPORTED, message)
                referred = self._version(subject, version)
                follow(referred)
                texts[name] = referred["schema"]

        follow(main)
        return texts

    def _version(self, subject: str, version: str) -> dict[str, Any]:
        # Old records may need a version that has since been deleted softly.
        path = (
            f"/subjects/{quote(subject, safe='')}/versions/{quote(version, safe='')}?deleted=true"
        )
        if path not in self._versions:
            what = f"version {version[:20]} of {subject[:200]}, which this schema refers to"
            self._versions[path] = self._client.get(path, what)
        return self._versions[path]


def _listed(answer: dict[str, Any]) -> list[tuple[str, str, str]]:
    try:
        listed = answer.get("references") or ()
        return [(str(each["name"]), str(each["subject"]), str(each["version"])) for each in listed]
    except (KeyError, TypeError):
        message = "The registry's list of references cannot be read. Give it with --value-schema."
        raise Failure(Code.PROTOCOL, message) from None


def _build(schema_type: str, text: str, references: dict[str, str]) -> Schema:
    if schema_type == "AVRO":
        from kafkatui.decoding.avro import AvroSchema

        return AvroSchema(text, list(references.values()))
    from kafkatui.decoding.protobuf import ProtobufSchema, served_source

    texts = references | {_MAIN: text}
    return ProtobufSchema({name: served_source(each) for name, each in texts.items()}, _MAIN)
