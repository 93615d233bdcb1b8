"""Java's two kinds of properties: those in a file, and those given to the JVM with -D."""

import os
import re
import shlex

from kafkatui.model.problem import Code, Failure

# Spaces after a backslash are invisible, and would stop the line from continuing.
_AFTER_BACKSLASH = re.compile(r"(?<=\\)[ \t]+$", re.MULTILINE)
# In the order in which they reach the JVM of one of Kafka's scripts. The last one wins.
_JVM_OPTIONS = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "KAFKA_OPTS")


def parse_properties(text: str, path: str) -> dict[str, str]:
    import javaproperties

    try:
        found = javaproperties.loads(_AFTER_BACKSLASH.sub("", text))
    except ValueError:
        message = f"{path} has a \\u that is no Unicode escape. Write a backslash as \\\\."
        raise Failure(Code.BAD_INPUT, message) from None
    return trimmed(found)


def trimmed(found: dict[str, str]) -> dict[str, str]:
    """Without spaces round keys and values, or comments that odd spaces made into keys."""
    stripped = {key.strip(): value.strip() for key, value in found.items()}
    return {key: value for key, value in stripped.items() if not key.startswith("#")}


def system_properties() -> dict[str, str]:
    """What Kafka's scripts would get from the environment."""
    found = {"user.home": os.path.expanduser("~")}
    for variable in _JVM_OPTIONS:
        options = os.environ.get(variable, "")
        try:
            words = shlex.split(options)
        except ValueError:  # To Kafka's scripts a lone quote is an ordinary character.
            words = options.split()
        for word in words:
            if word.startswith("-D"):
                name, _, value = word.removeprefix("-D").partition("=")
                found[name] = value
    return found
