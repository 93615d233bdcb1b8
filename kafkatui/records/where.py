"""`--where`: a JMESPath expression over a record's fields."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kafkatui.model.problem import Code, Failure

FIELDS = ("key", "value", "headers", "partition", "offset", "timestamp_ms")
LONGEST = 2000
_EXAMPLE = "Write it like: value.city == 'Oslo' && value.total > `100`"
_OPERATORS = ("comparator", "and_expression", "or_expression", "not_expression")
_ON_ARGUMENTS = ("function_expression", "multi_select_list")


@dataclass(frozen=True)
class Where:
    text: str

    def __post_init__(self) -> None:
        """Refuses what is valid JMESPath and would silently match nothing."""
        for name in _top_fields(self._compiled.parsed):
            if name not in FIELDS:
                words = f"A record has no field '{name}', only {', '.join(FIELDS)}."
                raise Failure(Code.USAGE, f"{words} Text goes in single quotes. {_EXAMPLE}")

    def __reduce__(self) -> tuple[type["Where"], tuple[str]]:
        return Where, (self.text,)

    @cached_property
    def _compiled(self) -> Any:
        import jmespath

        if len(self.text) > LONGEST:
            raise Failure(Code.USAGE, f"The expression is longer than {LONGEST:,} characters.")
        try:
            return jmespath.compile(self.text)
        except (ValueError, RecursionError) as error:
            column = getattr(error, "lex_position", None)
            place = "" if column is None else f" at character {column + 1}"
            raise Failure(
                Code.USAGE, f"That is no JMESPath expression{place}. {_EXAMPLE}"
            ) from None

    def holds(self, fields: Mapping[str, Any]) -> bool | None:
        """None where a function is given a field of the wrong type."""
        from jmespath import exceptions

        try:
            result = self._compiled.search(fields)
        except (exceptions.UnknownFunctionError, exceptions.ArityError) as error:
            raise Failure(Code.USAGE, f"The expression cannot be used: {error}.") from None
        except (ValueError, TypeError, RecursionError, OverflowError):
            return None
        # To JMESPath, 0 is true.
        return result is not False and result not in (None, "", [], {})


def _top_fields(node: Mapping[str, Any]) -> Iterator[str]:
    """The names that are looked up in the record itself."""
    children = [each for each in node["children"] if isinstance(each, dict)]
    if node["type"] == "field":
        yield node["value"]
    elif node["type"] in (*_OPERATORS, *_ON_ARGUMENTS):
        for child in children:
            yield from _top_fields(child)
    elif children and node["type"] != "expref":
        yield from _top_fields(children[0])
