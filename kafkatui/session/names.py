"""Turns globs into the topics and groups that they match now."""

from collections.abc import Sequence

from kafkatui.cluster import metadata
from kafkatui.model import units
from kafkatui.model.globs import is_glob, matching_groups, matching_topics
from kafkatui.model.problem import Code, Failure
from kafkatui.model.scope import NAMES, Groups, Scope
from kafkatui.model.topology import Selection
from kafkatui.session.session import Session

MOST_TOPICS = 200
"""For work that looks closely at each topic in turn."""


def topics_named(
    session: Session, patterns: Sequence[Selection], most: int | None = MOST_TOPICS
) -> list[Selection]:
    """Names without a glob pass as they are, and cost no request."""
    if not any(is_glob(each.topic) for each in patterns):
        return list(dict.fromkeys(patterns))
    topics, found = metadata.topology(session.brokers).topics.values(), []
    for each in patterns:
        names = matching_topics(each.topic, topics) if is_glob(each.topic) else [each.topic]
        if not names:
            message = f"No topic matches '{each.topic}'. `kafkatui topics` lists them."
            raise Failure(Code.UNKNOWN_TOPIC, message)
        found += [each._replace(topic=name) for name in names]
    found = list(dict.fromkeys(found))
    if most is not None and len(found) > most:
        message = f"That matches {len(found):,} topics, and {most} is the most. Narrow the pattern."
        raise Failure(Code.REFUSED, message)
    return found


def topic_named(session: Session, pattern: Selection) -> Selection:
    """For what works on one topic at a time."""
    first, *others = topics_named(session, [pattern], most=None)
    if others:
        names = units.names(each.topic for each in (first, *others))
        raise Failure(Code.USAGE, f"This takes one topic, and '{pattern.topic}' matches {names}.")
    return first


def groups_named(session: Session, patterns: Sequence[str]) -> list[str]:
    """A group's own name may hold a `*`, and then means that group alone."""
    if not any(map(is_glob, patterns)):
        return list(dict.fromkeys(patterns))
    snapshot, found = session.look_aside(Scope(groups=Groups.ALL), NAMES), []
    for each in patterns:
        if each in snapshot.groups or not is_glob(each):
            found.append(each)
        elif snapshot.groups_failed and snapshot.listing_problem:
            raise Failure.of(snapshot.listing_problem)
        elif names := matching_groups(each, snapshot.groups):
            found += names
        else:
            message = f"No group matches '{each}'. `kafkatui groups` lists them."
            raise Failure(Code.UNKNOWN_GROUP, message)
    return list(dict.fromkeys(found))
