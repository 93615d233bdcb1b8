"""What a change of `local.retention.*` does, and what turning tiering off does."""

from dataclasses import replace

from kafkatui.model.config import Retention
from kafkatui.model.forecast import Certainty, check
from kafkatui.model.segments import Sized, Tier
from kafkatui.model.snapshot import PartitionView
from kafkatui.model.topology import Range
from kafkatui.model.whatif import Effect, is_judged, retention_effect, size_of, with_sizes


def with_local_copies(effect: Effect, on_disk: Retention, now_ms: int) -> Effect:
    """Adds what the next check takes from a tiered partition's disk under these limits."""
    view, log = effect.view, effect.view.leader_log
    if log is None or view.range is None or effect.earliest_after is None:
        return replace(effect, bytes_freed=None)
    moment, _ = view.schedule.window(now_ms, now_ms)
    count = len(check(log.local, on_disk, view.range, moment))
    deciding = log.local[: count + 1]
    if not all(is_judged(each, on_disk) for each in deciding):
        return replace(effect, bytes_freed=None)
    latest, after = view.range.latest, effect.earliest_after
    copies = [each for each in log.local[:count] if each.end(latest) > after]
    size = size_of(copies)
    is_estimate = any(each.sized is not Sized.EXACT or not each.exact for each in deciding)
    return replace(
        effect,
        local_copies=copies,
        bytes_freed=None
        if size is None or effect.bytes_freed is None
        else effect.bytes_freed + size,
        sizes_estimated=effect.sizes_estimated or is_estimate,
    )


def untiered_effect(
    view: PartitionView, retention: Retention, now_ms: int, bound: int | None
) -> Effect:
    """Remote storage is emptied at once. The next check then holds the rest to `retention`."""
    at, local_start = view.range, view.tiers.local_start if view.tiers else None
    if at is None or local_start is None or view.problem is not None:
        return Effect(view, Certainty.UNKNOWN, remote_bytes_freed=None)
    log = view.leader_log
    left = view._replace(
        range=Range(at.clamp(local_start), at.latest),
        log=replace(log, live=log.local) if log else None,
        tiers=None,
    )
    effect = retention_effect(left, retention, now_ms, bound)
    if effect.earliest_at_most == left.earliest and effect.certainty is Certainty.BOUND:
        effect = replace(effect, certainty=Certainty.EXACT)  # The bound says that no more goes.
    uploaded = [each for each in log.live if each.tier is not Tier.LOCAL] if log else []
    remote = with_sizes(effect, uploaded)
    only_remote = [each for each in remote.gone if each.tier is Tier.REMOTE]
    return replace(
        effect,
        view=view,
        gone=[*only_remote, *effect.gone],
        remote_bytes_freed=remote.remote_bytes_freed if log else None,
        sizes_estimated=effect.sizes_estimated or remote.sizes_estimated,
    )
