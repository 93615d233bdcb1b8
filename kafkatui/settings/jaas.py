"""Login modules from a JAAS line or a JAAS file. No error quotes the text: it has secrets."""

import re
from typing import NamedTuple

from kafkatui.model.problem import Code, Failure
from kafkatui.settings.java import system_properties
from kafkatui.settings.named_files import local_path, read_named

_FILE_PROPERTY = "java.security.auth.login.config"
_SECTION = "KafkaClient"
# Java has no # comments here, but people write them as they do in a properties file.
_GAP = re.compile(r"(?:\s+|(?://|#)[^\n]*|/\*.*?\*/)*", re.DOTALL)
_NAME = r"[\w.$*-]+"
_FLAG = r"(?i)(required|requisite|sufficient|optional)\b"
_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_UNQUOTED = r"""[^\s;"']+"""
_SYSTEM_PROPERTY = re.compile(r"\$\{([\w.-]+)\}")
_EXAMPLE = (
    'org.apache.kafka.common.security.scram.ScramLoginModule required username="…" password="…";'
)


class LoginModule(NamedTuple):
    name: str
    """The class, without its package."""
    options: dict[str, str]


def parse_line(line: str) -> list[LoginModule]:
    scanner = _Scanner(line)
    modules: list[LoginModule] = []
    try:
        while not modules or not scanner.at_end():
            modules.append(_module(scanner))
            end = scanner.position
            if not scanner.take(";"):
                scanner.need(r"\Z")
                if "=" in line[end:].replace("#", "//").partition("//")[2]:
                    raise Failure(
                        Code.BAD_INPUT,
                        "In sasl.jaas.config a // or # comment hides the options after it, "
                        "because continued lines are joined. Write the comment as /* … */.",
                    )
    except ValueError:
        message = f"sasl.jaas.config cannot be read. It should look like: {_EXAMPLE}"
        raise Failure(Code.BAD_INPUT, message) from None
    return modules


def file_path() -> str | None:
    """The JAAS file that Kafka's scripts would use."""
    # A second equals sign tells Java to read no other JAAS file.
    location = system_properties().get(_FILE_PROPERTY, "").removeprefix("=")
    return local_path(location) or None


def read_file(path: str) -> list[LoginModule]:
    """The modules of the file's KafkaClient section."""
    text = read_named(path, "the JAAS file")
    scanner = _Scanner(text)
    sections: dict[str, list[LoginModule]] = {}
    try:
        while not scanner.at_end():
            name = _unquote(scanner.take(_QUOTED) or scanner.need(_NAME))
            scanner.need(r"\{")
            sections[name] = []
            while not scanner.take(r"\}"):
                sections[name].append(_module(scanner))
                scanner.need(";")
            scanner.take(";")
    except ValueError:
        line = text.count("\n", 0, scanner.position) + 1
        raise Failure(
            Code.BAD_INPUT,
            f"The JAAS file {path} cannot be read after line {line}. It should look like: "
            f"{_SECTION} {{ {_EXAMPLE} }};",
        ) from None
    # Java uses the section "other" for any name that has none.
    modules = sections.get(_SECTION) or sections.get("other")
    if not modules:
        message = f"The JAAS file {path} has no login in a {_SECTION} section."
        raise Failure(Code.BAD_INPUT, f"{message} Add one, or set sasl.jaas.config.")
    return modules


def fill_in(value: str, path: str) -> str:
    """In a JAAS file, `${name}` stands for a system property."""
    known = system_properties()
    whole = _SYSTEM_PROPERTY.fullmatch(value)
    if whole and whole[1] not in known:
        message = f"The JAAS file {path} needs -D{whole[1]}=… in KAFKA_OPTS."
        raise Failure(Code.BAD_INPUT, message)
    return _SYSTEM_PROPERTY.sub(lambda found: known.get(found[1], found[0]), value)


class _Scanner:
    """Takes one token at a time, past spaces and comments. A missing one raises ValueError."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._last_comment_end = text.rfind("*/")
        self.position = 0

    def take(self, pattern: str, *, past_comments: bool = True) -> str | None:
        gap = _GAP.match(self._text, self.position) if past_comments else None
        token = re.compile(pattern).match(self._text, gap.end() if gap else self.position)
        if token is None:
            return None
        self.position = token.end()
        return token[0]

    def need(self, pattern: str) -> str:
        token = self.take(pattern)
        if token is None:
            raise ValueError
        return token

    def at_end(self) -> bool:
        return self.take(r"\Z") is not None

    def value(self) -> str:
        self.take(r"\s*", past_comments=False)
        start = self._text[self.position : self.position + 3]
        block = start.startswith("/*") and self.position < self._last_comment_end
        # A password without quotes may begin like a comment, as base64 can.
        is_comment = block or start.rstrip() == "//"
        token = self.take(f"{_QUOTED}|{_UNQUOTED}", past_comments=is_comment)
        if token is None:
            raise ValueError
        return _unquote(token)


def _module(scanner: _Scanner) -> LoginModule:
    name = scanner.need(_NAME)
    scanner.need(_FLAG)
    options = {}
    while key := scanner.take(f"{_NAME}|{_QUOTED}"):
        scanner.need("=")
        options[_unquote(key)] = scanner.value()
    return LoginModule(name.rpartition(".")[2], options)


def _unquote(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] in "\"'" else token
