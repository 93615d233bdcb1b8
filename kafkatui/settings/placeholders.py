"""Spring's `${name}` and `${name:default}`, from the environment or from the same file."""

import os
import re
from collections.abc import Mapping

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.providers import Providers

_BRACE = re.compile(r"\\?\$\{|[{}]")
_NAME = re.compile(r"[\w.-]+")
_SECRET_KEY = re.compile(r"password|secret|jaas|user\.info|auth\.token", re.IGNORECASE)
_PROVIDER_CALL = re.compile(r"[a-z][a-z0-9-]*:[^:]*:.*")
_DEEPEST = 20
_MOST_LOOKUPS = 2000
_LONGEST = 1 << 20


class Placeholders:
    def __init__(self, values: Mapping[str, str], providers: Providers) -> None:
        self._values = values
        self._providers = providers
        self._lookups = 0

    def fill(self, key: str, text: str, depth: int = 0) -> str:
        """One that has no value becomes `${env:NAME}`, and so fails only if `key` is used."""
        filled, done = "", 0
        for start, end in _outermost(text):
            filled += text[done:start]
            if text[start] == "\\":
                filled += text[start + 1 : end]
            else:
                filled += self._look_up(key, text[start + 2 : end - 1], depth + 1)
            done = end
            if len(filled) > _LONGEST:
                raise _endless(key)
        return filled + text[done:]

    def _look_up(self, key: str, inside: str, depth: int) -> str:
        self._lookups += 1
        if depth > _DEEPEST or self._lookups > _MOST_LOOKUPS:
            raise _endless(key)
        name, has_default, default = inside.partition(":")
        if not _NAME.fullmatch(name) or (has_default and self._providers.is_alias(name)):
            return "${" + self.fill(key, inside, depth) + "}"
        variable = re.sub("[.-]", "_", name).upper()
        for spelling in (name, variable, name.replace("-", "").replace(".", "_").upper()):
            if spelling in os.environ:
                return os.environ[spelling]
        if name in self._values:
            return self.fill(key, self._values[name], depth)
        if not has_default:
            return f"${{env:{variable}}}"
        # Spring would take "kafka:pw" in ${secrets:kafka:pw} for a default, and log in with it.
        if _SECRET_KEY.search(key) and _PROVIDER_CALL.fullmatch(inside):
            return f"${{{inside}}}"
        return self.fill(key, default, depth)


def _outermost(text: str) -> list[tuple[int, int]]:
    """Where each placeholder starts and ends. One that is never closed is ordinary text."""
    spans: list[tuple[int, int]] = []
    opened: list[re.Match[str]] = []
    for brace in _BRACE.finditer(text):
        if brace[0] != "}":
            opened.append(brace)
        elif opened and (opening := opened.pop())[0] != "{":
            while spans and spans[-1][0] > opening.start():
                spans.pop()
            spans.append((opening.start(), brace.end()))
    return spans


def _endless(key: str) -> Failure:
    message = f"The ${{…}} placeholders for {key} form a loop, or are too many."
    return Failure(Code.BAD_INPUT, f"{message} Write its value out.")
