"""Schemas from files: `.avsc`, `.proto` and descriptor sets."""

import functools
import os
import re
from pathlib import Path

from kafkatui.decoding.schema import Schema
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.settings.files import read_bytes, read_text
from kafkatui.settings.settings import SchemaFile

_LARGEST = 16 << 20
_MOST_FILES = 500
_AVRO = (".avsc", ".json", ".avro")
_IMPORT = re.compile(r"""\bimport\s+(?:(?:public|weak|option)\s+)?["']([^"'\n]+)["']\s*;""")


@functools.cache
def local_schema(file: SchemaFile) -> Schema | Problem:
    """Read once in each process."""
    path = Path(file.path)
    try:
        # Searches read it again in a process of their own, which a pipe would not allow.
        if not os.path.isfile(path):
            cause = "It is no regular file." if os.path.exists(path) else "There is no such file."
            raise Failure(Code.BAD_INPUT, cause)
        if path.suffix.lower() == ".proto":
            return _proto(path, file.message)
        if path.suffix.lower() not in _AVRO:
            return _descriptors(path, file.message)
        if file.message:
            raise Failure(Code.USAGE, f"Only Protobuf has messages. Leave out :{file.message}.")
        return _avro(path)
    except Failure as failure:
        return Problem(failure.problem.code, f"The schema {path} cannot be used. {failure}")


def _text(path: Path) -> str:
    # Text pasted from a web page has no-break spaces. No name in a schema can hold one.
    return read_text(str(path), "a schema", _LARGEST).replace("\xa0", " ")


def _avro(path: Path) -> Schema:
    """A type that it does not define is looked for in a file of that name beside it."""
    from kafkatui.decoding.avro import AvroSchema, MissingType

    text, references = _text(path), dict[str, str]()
    for _ in range(_MOST_FILES):
        try:
            return AvroSchema(text, list(reversed(references.values())))
        except MissingType as missing:
            names = (missing.name, missing.name.rpartition(".")[2])
            places = (path.parent / f"{name}.avsc" for name in names)
            beside = next(filter(os.path.isfile, places), None)
            if beside is None:
                raise Failure(Code.BAD_INPUT, f"{missing} Put {names[1]}.avsc beside it.") from None
            # The last one is parsed first, so one that was needed earlier moves there.
            references[missing.name] = references.pop(missing.name, "") or _text(beside)
    raise Failure(Code.BAD_INPUT, "Its files need each other. Define the types in one file.")


def _proto(path: Path, message: str | None) -> Schema:
    """An import is looked for from the file's directory, and from each one above it."""
    from kafkatui.decoding.protobuf import ProtobufSchema

    main = re.sub(r"[^\w.-]", "_", path.name).lstrip(".-")
    sources = {main: _text(path)}
    wanted = _IMPORT.findall(sources[main])
    while wanted and len(sources) < _MOST_FILES:
        name = wanted.pop()
        found = next(filter(os.path.isfile, (each / name for each in path.parents)), None)
        if found and name not in sources:
            sources[name] = _text(found)
            wanted += _IMPORT.findall(sources[name])
    return ProtobufSchema(sources, main, message)


def _descriptors(path: Path, message: str | None) -> Schema:
    from google.protobuf.descriptor_pb2 import FileDescriptorSet
    from google.protobuf.message import DecodeError

    from kafkatui.decoding.protobuf import ProtobufSchema

    try:
        files = FileDescriptorSet.FromString(read_bytes(str(path), "a schema", _LARGEST)).file
    except DecodeError:
        files = []
    if not files or not all(isinstance(file.name, str) and file.name for file in files):
        remedy = "Give an .avsc or .proto file, or one from protoc --descriptor_set_out."
        raise Failure(Code.BAD_INPUT, f"It is no descriptor set. {remedy}")
    # protoc writes a file after its imports.
    return ProtobufSchema({file.name: file for file in files}, files[-1].name, message)
