"""Client properties files, in Java's syntax or kcat's."""

import os
import re

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.files import read_text

# Keys that only librdkafka has. Its files have no escapes: a backslash is an ordinary character.
_KCAT_KEY = re.compile(
    r"^\s*(sasl\.(username|password|mechanisms|oauthbearer\.method)|metadata\.broker\.list"
    r"|ssl\.(ca|key|certificate)\.(location|pem))\s*=",
    re.MULTILINE,
)
_JAAS_OPTION = re.compile(r"""([\w.-]+)\s*=\s*("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s;"']+)\s*""")
# Spaces after a backslash are invisible, and would stop the line from continuing.
_AFTER_BACKSLASH = re.compile(r"(?<=\\)[ \t]+$", re.MULTILINE)
_ENVIRONMENT = re.compile(r"\$\{env:(\w+)\}")


def read_properties(path: str) -> dict[str, str]:
    import javaproperties

    text = read_text(path, "a properties file")
    if _KCAT_KEY.search(text) and not re.search(r"^\s*sasl\.jaas\.config", text, re.MULTILINE):
        pairs = (line.partition("=") for line in text.split("\n"))
        found = {key.strip(): value for key, equals, value in pairs if equals}
    else:
        try:
            found = javaproperties.loads(_AFTER_BACKSLASH.sub("", text))
        except ValueError:
            message = f"{path} has a \\u that is no Unicode escape. Write a backslash as \\\\."
            raise Failure(Code.BAD_INPUT, message) from None
    stripped = {key.strip(): value.strip() for key, value in found.items()}
    return {key: value for key, value in stripped.items() if not key.startswith("#")}


def expand(key: str, value: str) -> str:
    """Fills in `${env:NAME}`, the spelling of Kafka's own environment provider."""

    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise Failure(Code.BAD_INPUT, f"{key} needs the environment variable {match[1]}.")
        return os.environ[match[1]]

    if provider := re.search(r"\$\{(file|dir|directory|vault):", value):
        raise Failure(
            Code.UNSUPPORTED,
            f"{key} uses the '{provider[1]}' config provider. Only ${{env:NAME}} is supported.",
        )
    return _ENVIRONMENT.sub(look_up, value)


def parse_jaas(line: str) -> tuple[str, dict[str, str]]:
    """The login module's class name and its options. No error quotes the line: it has secrets."""
    head = re.match(r"\s*([\w.$]+)\s+(?:required|requisite|sufficient|optional)\b\s*", line, re.I)
    options: dict[str, str] = {}
    position = head.end() if head else 0
    while head and (option := _JAAS_OPTION.match(line, position)):
        value = option[2]
        options[option[1]] = re.sub(r"\\(.)", r"\1", value[1:-1]) if value[0] in "\"'" else value
        position = option.end()
    if not head or line[position:].strip() not in ("", ";"):
        raise Failure(
            Code.BAD_INPUT,
            "sasl.jaas.config cannot be read. It should look like: "
            'org.apache.kafka.common.security.scram.ScramLoginModule required username="…" '
            'password="…";',
        )
    return head[1].rpartition(".")[2], options
