"""Makes one list of a partition's probed segments and its files, with sizes and tiers."""

from collections.abc import Sequence

from kafkatui.collect.probes.known import Shape
from kafkatui.collect.probes.sizes import with_local_sizes, with_sizes_by_density
from kafkatui.model.segments import Boundaries, Segment, Sized, Tiers


def assembled(
    probed: Sequence[Segment],
    shape: Shape,
    files: Sequence[Segment] | None,
    tiers: Tiers | None,
    *,
    starts_whole: bool,
) -> tuple[Segment, ...]:
    remote = [each for each in probed if shape.is_remote(each.base_offset)]
    if files is None:
        local = _local(probed[len(remote) :], shape, starts_whole=starts_whole or bool(remote))
    else:
        local = list(files)
    if shape.retention.compacts:  # The cleaner may rewrite them at any moment.
        return tuple(each._replace(boundaries=Boundaries.ESTIMATE) for each in local)
    if not shape.retention.tiered:
        return tuple(local)
    remote = with_sizes_by_density(remote, remote, shape.range.latest)
    if remote and not starts_whole and remote[0].sized is Sized.EXACT:
        remote[0] = remote[0]._replace(sized=Sized.ESTIMATE)
    # Files can show a newer local start than the broker gave.
    newest = Tiers(shape.local_start if remote else None, tiers.uploaded_end if tiers else None)
    return tuple(each._replace(tier=newest.tier_of(each.base_offset)) for each in remote + local)


def _local(probed: Sequence[Segment], shape: Shape, *, starts_whole: bool) -> list[Segment]:
    found = with_local_sizes(probed, shape.size, shape.range.latest, starts_whole=starts_whole)
    active, was_read = found[-1], probed[-1].sized is Sized.EXACT
    # If it has outgrown segment.bytes since it was probed, it has rolled.
    if active.exact and not was_read and active.size > shape.retention.segment_bytes:
        found[-1] = active._replace(boundaries=Boundaries.MAY_HIDE, sized=Sized.ESTIMATE)
    return found
