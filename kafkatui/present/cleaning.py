"""Why the cleaner waits, in a sentence."""

from kafkatui.model import units
from kafkatui.model.cleaning import CleanerState, Cleaning

_ROLLS = "That segment rolls on the first write after segment.ms or segment.bytes is reached."


def cleaner_sentence(cleaning: Cleaning) -> str:
    match cleaning.state:
        case CleanerState.NOT_COMPACTED:
            return "The cleaner leaves this topic alone: cleanup.policy does not include compact."
        case CleanerState.ALL_ACTIVE:
            words = "Every record is in the active segment, and the cleaner skips that one."
            return f"{words} {_ROLLS}"
        case CleanerState.REST_ACTIVE:
            return (
                f"The cleaner has done all below offset {cleaning.cleaned_below:,}. The rest is "
                f"in the active segment, and the cleaner skips that one. {_ROLLS}"
            )
        case CleanerState.TOO_YOUNG:
            return (
                "The cleaner waits until the oldest uncleaned segment is older than "
                f"min.compaction.lag.ms ({units.duration(cleaning.least_age_ms)})."
            )
        case CleanerState.TOO_CLEAN:
            return (
                f"The cleaner waits because {cleaning.dirty_ratio:.0%} of the cleanable bytes are "
                f"uncleaned, and min.cleanable.dirty.ratio asks for more than "
                f"{cleaning.needed_ratio:.0%}."
            )
        case CleanerState.DUE:
            return (
                f"The log is due for cleaning ({cleaning.dirty_ratio:.0%} uncleaned). The cleaner "
                "takes the dirtiest log first; if this lasts, an open transaction or a stopped "
                "cleaner may be in the way."
            )
