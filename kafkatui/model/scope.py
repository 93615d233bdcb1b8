"""What a look covers, and how much it finds out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import NamedTuple

from kafkatui.model.topology import Selection, TopicPartition


class Topics(Enum):
    ALL = auto()
    NOT_INTERNAL = auto()
    READ_BY_GROUPS = auto()
    """Those on which the groups of the scope have commits."""


class Groups(Enum):
    ALL = auto()
    KNOWN = auto()
    """Only those that an earlier look found to read the topics."""


class Reach(NamedTuple):
    """Without files, how far a what-if needs a partition's segments to be probed."""

    through: int
    """Up to the segment that holds this offset."""
    weighed: bool = False
    """With exact sizes, if the budget allows."""
    local: bool = False
    """Only those on the broker's own disk."""


@dataclass(frozen=True)
class Scope:
    topics: Sequence[Selection] | Topics = ()
    groups: Sequence[str] | Groups = Groups.KNOWN
    ignored: Sequence[str] = ()
    """Patterns of group names to leave out of `Groups.ALL`."""
    detailed: Collection[str] = ()
    """Topics for which all settings, the members and each group's next record are read."""
    members_of: Collection[str] = ()
    """Further groups whose members are read."""
    replicas: Mapping[TopicPartition, int] = field(default_factory=dict)
    """Whose files to read, where not the leader's."""
    listed: Collection[TopicPartition] = ()
    """Without files, all of these partitions' segments are probed, and not only the next to go."""
    probed: Mapping[TopicPartition, Reach] = field(default_factory=dict)
    must_exist: bool = True
    """A named topic or partition that does not exist fails the look, or else is passed over."""

    def ignores(self, group: str) -> bool:
        return any(fnmatchcase(group, pattern) for pattern in self.ignored)


class Files(Enum):
    NONE = auto()
    EXPOSED = auto()
    """Where only the segments can tell whether a group is safe."""
    UNREAD = auto()
    """Wherever a limit applies and a group has something left to read."""
    ALL = auto()


class Counting(Enum):
    """Which partitions have the records in their files counted."""

    NONE = auto()
    SMALL = auto()
    ALL = auto()


@dataclass(frozen=True)
class Depth:
    """The steps of a look, in the order in which they run."""

    topology: bool = True
    """Ask for topics and leaders again."""
    settings: bool = False
    more_settings: tuple[str, ...] = ()
    """Keys to read of every topic, besides those of its retention."""
    clocks: bool = False
    quorum: bool = False
    offsets: bool = False
    """Commits, earliest and latest."""
    sizes: bool = False
    outlook: bool = False
    """The timestamp queries and small fetches that tell whether a group is safe."""
    headroom: bool = False
    """Also fetch the next record of groups that are in no danger within the horizon."""
    members: bool = False
    """Of every live group."""
    files: Files = Files.NONE
    probes: bool = False
    """Ask the brokers for the segments whose files cannot be read."""
    counting: Counting = Counting.NONE
    check_times: bool = False
    """Search all of a broker's files for the moment of its last retention check."""

    detailed: bool = False
    """Treat every topic of the scope as detailed."""
    skims: bool = False
    """See `Snapshot.skims`. What it finds of a wide topic is neither shared nor remembered."""
    sparing: bool = False
    """Fetch few records, and read no more of a segment than dates it."""
    most_logs: int | None = None
    """How many partitions' files may be read for `Files.EXPOSED`."""
    settings_optional: bool = False
    """Go on when the request for settings fails, instead of failing the look."""
    hurried: bool = False
    """Leave out what is slow or failing, rather than wait for it."""
    paced: bool = False
    """Probe at the slow pace of the background, and go on in a later look."""


NAMES = Depth()
LAG = Depth(offsets=True)
OUTLOOK = Depth(
    settings=True, offsets=True, sizes=True, outlook=True, files=Files.EXPOSED, probes=True
)
EVERYTHING = Depth(
    settings=True,
    clocks=True,
    offsets=True,
    sizes=True,
    outlook=True,
    files=Files.ALL,
    detailed=True,
)
