"""Topics that hold an application's state, known by the names that their owners give them."""

import re

from kafkatui.model.topology import Topic

_STORE = re.compile(
    r"_schemas|(?:.*[._-])?(?:connect|mm2)(?:[._-].*)?[._-](?:configs?|offsets?|status(?:es)?)"
    r"|mm2-(?:configs|offsets|status)\..*\.internal"
)
_KAFKAS_COMPACTED = ("__consumer_offsets", "__transaction_state")


def is_store(topic: Topic) -> bool:
    """Its owner reads all of it at each start: a schema registry, Connect, or Kafka itself."""
    return topic.name in _KAFKAS_COMPACTED or bool(_STORE.fullmatch(topic.name))


def is_changelog(topic: Topic) -> bool:
    """Of Kafka Streams. That of a windowed store has `compact,delete` by design."""
    return topic.name.endswith("-changelog")


def holds_state(topic: Topic) -> bool:
    return is_store(topic) or is_changelog(topic)
