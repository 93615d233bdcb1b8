"""Names with `*` and `?` in them."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from kafkatui.model.topology import Topic


def is_glob(name: str) -> bool:
    return "*" in name or "?" in name


def matching_topics(pattern: str, topics: Iterable[Topic]) -> list[str]:
    """Kafka's own topics match only a pattern that starts as their names do."""
    return sorted(
        each.name
        for each in topics
        if fnmatchcase(each.name, pattern) and (not each.internal or pattern.startswith("__"))
    )


def matching_groups(pattern: str, names: Iterable[str]) -> list[str]:
    """A bracket is an ordinary character in a group's name."""
    return sorted(name for name in names if fnmatchcase(name, pattern.replace("[", "[[]")))
