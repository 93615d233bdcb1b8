"""Gives the segments that were not read their share of the partition's size."""

from collections.abc import Sequence

from kafkatui.model.segments import Segment, Sized


def with_local_sizes(
    segments: Sequence[Segment], total: int | None, latest: int, *, starts_whole: bool
) -> list[Segment]:
    """`total` is the broker's figure for all of them, and also counts what a trim has hidden."""
    found = list(segments)
    unread = [index for index, each in enumerate(found) if _is_unread(each)]
    left = None
    if total is not None:
        left = total - sum(each.size for each in found if not _is_unread(each))
    if not starts_whole and (unread or left != 0) and 0 not in unread:
        hidden = left if left is not None and left > 0 and not unread else 0
        found[0] = found[0]._replace(size=found[0].size + hidden, sized=Sized.ESTIMATE)
    if left is None or left <= 0:
        return with_sizes_by_density(found, segments, latest)
    others = (each for index, each in enumerate(found) if index not in unread)
    is_all_that_is_left = len(unread) == 1 and all(each.sized is Sized.EXACT for each in others)
    sized = Sized.EXACT if is_all_that_is_left else Sized.ESTIMATE
    offsets = sum(max(1, _offsets(found[index], latest)) for index in unread)
    for index in unread:
        size = left * max(1, _offsets(found[index], latest)) // offsets
        found[index] = found[index]._replace(size=size, sized=sized)
    return found


def with_sizes_by_density(
    segments: Sequence[Segment], like: Sequence[Segment], latest: int
) -> list[Segment]:
    """Those of unknown size get the bytes that an offset has in the segments `like`."""
    known = [each for each in like if each.sized is not Sized.UNKNOWN]
    offsets = sum(_offsets(each, latest) for each in known)
    if not offsets:
        return list(segments)
    density = sum(each.size for each in known) / offsets
    return [
        each._replace(size=int(density * _offsets(each, latest)), sized=Sized.ESTIMATE)
        if each.sized is Sized.UNKNOWN
        else each
        for each in segments
    ]


def _is_unread(segment: Segment) -> bool:
    is_active = segment.next_offset is None
    return segment.sized is Sized.UNKNOWN or (is_active and segment.sized is Sized.ESTIMATE)


def _offsets(segment: Segment, latest: int) -> int:
    return segment.end(latest) - segment.base_offset
