"""Kafka's config providers, which fill in `${alias:key}` and `${alias:path:key}`."""

import os
import re
from collections.abc import Mapping

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.java import parse_properties
from kafkatui.settings.named_files import read_named

_ENVIRONMENT = "EnvVarConfigProvider"
_FILE = "FileConfigProvider"
_DIRECTORY = "DirectoryConfigProvider"
_CONVENTIONAL = {"env": _ENVIRONMENT, "file": _FILE, "dir": _DIRECTORY, "directory": _DIRECTORY}
# The closing brace is optional so that a value with many `${` is scanned only once.
_VARIABLE = re.compile(r"\$\{([\w.-]+):([^}]*)(\}?)")
_MOST_LOOKUPS = 100
_REMEDY = "Put the value in an environment variable, and write ${env:NAME}."


class Providers:
    def __init__(self, properties: Mapping[str, str]) -> None:
        self._properties = properties
        listed = properties.get("config.providers", "").replace(",", " ").split()
        # Nobody's password holds "${vault:", so it is refused even as a part of a value.
        self._aliases = {*listed, *_CONVENTIONAL, "vault"}
        self._files: dict[str, dict[str, str]] = {}
        self._lookups = 0

    def is_alias(self, name: str) -> bool:
        return name in self._aliases or f"config.providers.{name}.class" in self._properties

    def expand(self, key: str, value: str) -> str:
        """As in Kafka, what a provider gives is not expanded again. `key` is for errors."""
        bare = value.strip()

        def replace(variable: re.Match[str]) -> str:
            alias, reference, closed = variable.groups()
            nested = "${" in reference
            whole = bare == variable[0] or (nested and bare.startswith(variable[0]))
            if not closed or not (whole or self.is_alias(alias)):
                return variable[0]
            provider = self._provider(key, alias)
            if nested:
                message = f"{key} has a ${{…}} inside ${{{alias}:…}}. Write the inner one out."
                raise Failure(Code.BAD_INPUT, message)
            return self._look_up(key, provider, alias, reference)

        return _VARIABLE.sub(replace, value)

    def _provider(self, key: str, alias: str) -> str:
        setting = f"config.providers.{alias}.class"
        declared = self._properties.get(setting, "").strip() or _CONVENTIONAL.get(alias)
        if not declared:
            raise Failure(
                Code.UNSUPPORTED,
                f"{key} uses the config provider '{alias}', but {setting} is not set. "
                f"Set it to {_FILE}, {_DIRECTORY} or {_ENVIRONMENT}, or write ${{env:NAME}}.",
            )
        name = declared.rpartition(".")[2]
        if name in _CONVENTIONAL.values():
            return name
        # Kafka had no such provider before 3.5, so older files name somebody else's.
        if alias == "env" and "Env" in name:
            return _ENVIRONMENT
        message = f"{key} uses the config provider '{alias}' ({name}), which needs Java."
        raise Failure(Code.UNSUPPORTED, f"{message} {_REMEDY}")

    def _look_up(self, key: str, provider: str, alias: str, reference: str) -> str:
        self._lookups += 1
        if self._lookups > _MOST_LOOKUPS:
            message = f"{key} uses config providers over {_MOST_LOOKUPS} times. Use fewer."
            raise Failure(Code.BAD_INPUT, message)
        # The path ends at the first colon, and the name may hold more.
        path, _, name = reference.partition(":") if ":" in reference else ("", "", reference)
        if provider == _ENVIRONMENT:
            if path or not name:
                message = f"{key}: write ${{{alias}:NAME}}, with no path and no default."
                raise Failure(Code.BAD_INPUT, message)
            if name not in os.environ:
                raise Failure(Code.BAD_INPUT, f"{key} needs the environment variable {name}.")
            return os.environ[name]
        if provider == _FILE:
            if not path or not name:
                raise Failure(Code.BAD_INPUT, f"{key}: write ${{{alias}:FILE:KEY}}.")
            return self._from_file(key, path, name)
        if not path or not name or "/" in name:
            raise Failure(Code.BAD_INPUT, f"{key}: write ${{{alias}:DIRECTORY:FILE_NAME}}.")
        # Editors and echo end a file with a line break. Kafka trims a value too.
        return read_named(os.path.join(path, name), f"the file for {key}").rstrip()

    def _from_file(self, key: str, path: str, name: str) -> str:
        if path not in self._files:
            self._files[path] = parse_properties(read_named(path, f"the file for {key}"), path)
        if name not in self._files[path]:
            # The file's keys are not listed: in a file with a bare secret, that is the key.
            message = f"{key} needs '{name}' from {path}, which lacks it. Add {name}=… there."
            raise Failure(Code.BAD_INPUT, message)
        return self._files[path][name]
