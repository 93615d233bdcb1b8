"""Compiles `.proto` text, and descriptors that lack their standard imports."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from kafkatui.model.problem import Code, Failure

Source = str | Any
"""`.proto` text, or a `FileDescriptorProto`."""

TIME_LIMIT_S = 10
_SAFE_NAME = re.compile(r"\w[\w .+@/-]*")
# Confluent's registry may spell a map out in this way, which protoc refuses.
_MAP_ENTRY = re.compile(r"(message\s+(\w+)\s*\{\s*)option\s+map_entry\s*=\s*true\s*;")


def compile_files(sources: Mapping[str, Source]) -> list[Any]:
    """A `FileDescriptorProto` for each source and each import, every file after its imports.

    `sources` has each by the name that imports it.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="kafkatui-") as directory:
            compiled = _compile(sources, Path(directory))
    except subprocess.TimeoutExpired:
        raise Failure(Code.TIMEOUT, f"protoc did not finish in {TIME_LIMIT_S} s.") from None
    except OSError as error:
        message = f"protoc could not run in a temporary directory: {error.strerror}."
        raise Failure(Code.DISK_ERROR, f"{message} Check TMPDIR.") from None
    for file in compiled:
        if isinstance(text := sources.get(file.name), str):
            _mark_maps(file.message_type, {name for _, name in _MAP_ENTRY.findall(text)})
    return compiled


def _compile(sources: Mapping[str, Source], directory: Path) -> list[Any]:
    given = FileDescriptorSet()
    (directory / "text").mkdir()
    for name, source in sources.items():
        # A registry chooses these names, and they become paths and arguments.
        if not _SAFE_NAME.fullmatch(name) or ".." in PurePosixPath(name).parts:
            raise Failure(Code.BAD_INPUT, f"'{name[:100]}' cannot be the name of a .proto file.")
        if isinstance(source, str):
            path = directory / "text" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_MAP_ENTRY.sub(r"\1", source), "utf-8", "replace")
        else:
            given.file.append(source)
            given.file[-1].name = name
    (directory / "given").write_bytes(given.SerializeToString())
    # In a process of its own, because it prints its errors, and cannot be interrupted.
    command = [sys.executable, "-P", "-m", "grpc_tools.protoc", "-I.", *_standard_imports()]
    command += ["--descriptor_set_in=../given", "--descriptor_set_out=../out", "--include_imports"]
    done = subprocess.run(
        [*command, *sources],
        cwd=directory / "text",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=TIME_LIMIT_S,
        check=False,
    )
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        first = next((line for line in lines if "warning" not in line.lower()), "it failed")
        raise Failure(Code.BAD_INPUT, f"protoc says: {first[:300].rstrip('.')}.")
    return list(FileDescriptorSet.FromString((directory / "out").read_bytes()).file)


def _standard_imports() -> list[str]:
    """What Confluent's serializers never register. protoc brings `google/protobuf` itself."""
    options = [f"-I{Path(__file__).with_name('protos')}"]
    for package in ("type", "api", "rpc"):
        spec = find_spec(f"google.{package}")
        for place in (spec and spec.submodule_search_locations) or ():
            options.append(f"-Igoogle/{package}={os.path.abspath(place)}")
    return options


def _mark_maps(messages: Any, entries: set[str]) -> None:
    for message in messages:
        if message.name in entries:
            message.options.map_entry = True
        _mark_maps(message.nested_type, entries)
