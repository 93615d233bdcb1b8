"""Named connections, kept in one TOML file."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from kafkatui.model.findings import Ignored
from kafkatui.model.problem import Code, Failure
from kafkatui.settings import parse
from kafkatui.settings.files import read_text

FORMAT_VERSION = 1
COLOURS = ("red", "orange", "yellow", "green", "blue", "purple")
# Text pasted from a web page has no-break spaces. Those inside a string are kept.
_ODD_SPACE = re.compile(r"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|\xa0""")
_KINDS = {
    "read_only": (bool, "true or false"),
    "no_probe": (bool, "true or false"),
    "no_memory": (bool, "true or false"),
    "properties": (dict, "a table"),
    "audit_ignore": (list, "a list"),
}
"""The keys whose values are not strings."""


@dataclass(frozen=True)
class Profile:
    bootstrap_server: str | None = None
    command_config: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict, repr=False)
    read_only: bool = False
    log_dirs: tuple[str, ...] = ()
    docker: str | None = None
    disk_command: str | None = None
    no_probe: bool = False
    no_memory: bool = False
    journal: str | None = None
    colour: str | None = None
    schema_registry: str | None = field(default=None, repr=False)
    key_schema: str | None = None
    value_schema: str | None = None
    key_format: str | None = None
    audit_ignore: tuple[Ignored, ...] = ()


def profiles_path() -> Path:
    if chosen := os.environ.get("KAFKATUI_PROFILES"):
        return Path(os.path.expanduser(chosen))
    home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(home) / "kafkatui" / "profiles.toml"


def load_profiles() -> dict[str, Profile]:
    path = profiles_path()
    if not os.path.lexists(path):
        return {}
    text = read_text(str(path), "the profiles file")
    try:
        document = tomllib.loads(_ODD_SPACE.sub(lambda found: found[1] or " ", text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Failure(Code.BAD_INPUT, f"{path} is not valid TOML: {error}.") from None
    if str(document.pop("version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise Failure(Code.UNSUPPORTED, f"{path} is not version 1. Upgrade kafkatui to read it.")
    tables = document.pop("profiles", {})
    if document or not isinstance(tables, dict):
        stray = next(iter(document), "profiles")
        raise Failure(Code.BAD_INPUT, f"{path}: '{stray}' belongs in a table [profiles.NAME].")
    return {name: _profile(table, path, name) for name, table in tables.items()}


def find_profile(name: str) -> Profile:
    profiles = load_profiles()
    if name not in profiles:
        known = f"It has: {', '.join(profiles)}." if profiles else f"Add [profiles.{name}] to it."
        raise Failure(Code.BAD_INPUT, f"There is no profile '{name}' in {profiles_path()}. {known}")
    return profiles[name]


def _profile(table: Any, path: Path, name: str) -> Profile:
    def wrong(what: str) -> Failure:
        return Failure(Code.BAD_INPUT, f"{path}, profile '{name}': {what}.")

    if not isinstance(table, dict):
        raise wrong("it must be a table")
    known = [each.name for each in fields(Profile)]
    values: dict[str, Any] = {}
    for written, value in table.items():
        key = written.replace("-", "_").replace("color", "colour")
        if key not in known:
            # Never ignored: a mistyped read_only would leave production writable.
            meant = difflib.get_close_matches(key.lower(), known, 1)
            advice = f"; write {meant[0]}" if meant else ""
            raise wrong(f"there is no key '{written}'{advice}")
        if key in values:
            raise wrong(f"{key} is given twice")
        if isinstance(value, list) and key in ("bootstrap_server", "log_dirs", "schema_registry"):
            value = ",".join(map(str, value))
        kind, kind_name = _KINDS.get(key, (str, "a string"))
        if not isinstance(value, kind):
            raise wrong(f"{written} must be {kind_name}")
        if (value == "" and key != "log_dirs") or (isinstance(value, str) and "\0" in value):
            raise wrong(f"{written} is empty or is not text")
        values[key] = str(value).lower() if key == "colour" else value
    for written in values.get("properties", ()):
        if written.replace("-", "_") in known:
            raise wrong(f"{written} belongs above the properties table")
    colour = values.get("colour")
    if colour and colour not in COLOURS and not re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
        raise wrong(f"colour must be #rrggbb or one of {', '.join(COLOURS)}")
    for key in values.keys() & {"command_config", "journal", "key_schema", "value_schema"}:
        values[key] = _beside(path, values[key])
    try:
        values["audit_ignore"] = tuple(map(parse.ignored, map(str, values.get("audit_ignore", ()))))
    except Failure as failure:
        raise wrong(f"audit_ignore: {str(failure).rstrip('.')}") from None
    values["log_dirs"] = tuple(filter(None, values.get("log_dirs", "").split(",")))
    values["properties"] = {
        key: _beside(path, value) if key.endswith(".location") else value
        for key, value in _flatten(values.get("properties", {})).items()
    }
    return Profile(**values)


def _beside(path: Path, location: str) -> str:
    """A profile must work from any directory, so its paths are relative to the profiles file."""
    if location in ("", "probe") or location.startswith("${"):
        return location
    return str(path.parent / os.path.expanduser(location))


def _flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """TOML takes an unquoted `sasl.username` for nested tables."""
    flat: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            flat[prefix + key] = ",".join(map(str, value))
        else:
            flat[prefix + key] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat
