"""Client properties, from a file in Java's syntax, Spring Boot's or kcat's."""

import re
from collections.abc import Callable, Mapping

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.files import read_text
from kafkatui.settings.java import parse_properties, trimmed
from kafkatui.settings.providers import Providers
from kafkatui.settings.spring import is_spring, read_spring

# Keys that only librdkafka has. Its files have no escapes: a backslash is an ordinary character.
_KCAT_KEY = re.compile(
    r"^[^\S\n]*(sasl\.(username|password|mechanisms|oauthbearer\.method)|metadata\.broker\.list"
    r"|ssl\.(ca|key|certificate)\.(location|pem))\s*=",
    re.MULTILINE,
)
_JAAS_KEY = re.compile(r"^[^\S\n]*sasl\.jaas\.config", re.MULTILINE)


class Properties:
    """Expands a value when it is asked for, so that keys we ignore can hold anything."""

    def __init__(
        self, values: Mapping[str, str], expand: Callable[[str, str], str] | None = None
    ) -> None:
        self.raw = values
        self.expand = expand or Providers(values).expand

    def get(self, *keys: str) -> str | None:
        """The value of the first key that has one."""
        key = next((key for key in keys if self.raw.get(key)), None)
        if key is None:
            return None
        try:
            return self.expand(key, self.raw[key])
        except Failure:
            # It is only a label, and often holds what only the application knows.
            if key == "client.id":
                return None
            raise


def read_properties(path: str) -> dict[str, str]:
    text = read_text(path, "a properties file")
    if is_spring(text):
        return read_spring(text, path)
    if _KCAT_KEY.search(text) and not _JAAS_KEY.search(text):
        pairs = (line.partition("=") for line in text.split("\n"))
        return trimmed({key.strip(): value for key, equals, value in pairs if equals})
    found = parse_properties(text, path)
    if {"spring", "bootstrap-servers"} <= found.keys() and "bootstrap.servers" not in found:
        message = f"{path} is YAML. Write its spring.kafka keys in a .properties file."
        raise Failure(Code.UNSUPPORTED, message)
    return found
