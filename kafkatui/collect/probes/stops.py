"""Why a probe stopped short, each in one line."""

from kafkatui.collect.probes.budget import PER_PARTITION
from kafkatui.model import units
from kafkatui.model.problem import Code, Problem


def _stop(message: str) -> Problem:
    return Problem(Code.NO_DISK, message)


TURNED_OFF = _stop("Probing is turned off by --no-probe.")
NEEDS_READ = _stop("Probing for segments needs Read on the topic.")
OTHER_STORAGE = _stop("This broker does not store logs as Apache Kafka does, so probes fail.")
COMPACTED = _stop("The cleaner rewrites a compacted topic's segments, so they cannot be probed.")
UNREADABLE = _stop("Probes cannot read these batches: they are damaged or in the old format.")
NO_DATA = _stop("The broker sent no data for a probe. Its remote storage may be slow.")
THROTTLED = _stop("Probing has paused, because the broker throttles this client.")
TIERS_UNKNOWN = _stop("The broker does not say where its local segments start.")
UNPREDICTABLE = _stop("A segment does not end where the settings say, and is too large to read.")
UNPROVEN = _stop("A segment's end is only estimated, so later ones were not probed.")
OVER_BUDGET = _stop(f"Probing stopped at its budget of {units.size(PER_PARTITION)} a partition.")
OVER_COMMAND_LIMIT = _stop("Probing stopped at its limit for one command. Name fewer partitions.")
IN_PROGRESS = _stop("Probing…")
LOG_MOVED = _stop("Retention ran during the probe.")

PASSING = (IN_PROGRESS, LOG_MOVED)
"""The next look gets further."""
