"""Long names in little room. Words that many of them share go first, so each stays itself."""

import re
from collections.abc import Sequence
from functools import lru_cache

from kafkatui.present.width import clip, clip_middle, width_of

_WORD = re.compile(r"([^\W_]+)")
_LEAD = " ▸▾"


class Abbreviations:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = sorted({name.lstrip(_LEAD) for name in names})
        self._having: dict[str, set[str]] = {}
        for name in self._names:
            for word in _WORD.findall(name):
                self._having.setdefault(word, set()).add(name)
        self._known: dict[tuple[str, int], str] = {}

    def of(self, text: str, width: int) -> str:
        name = text.lstrip(_LEAD)
        lead = text[: len(text) - len(name)]
        if width_of(text) <= width or " " in name or width - len(lead) < 8:
            return clip(text, width)
        key = name, width - len(lead)
        if key not in self._known:
            self._known[key] = self._shortened(*key)
        return lead + self._known[key]

    def _matching(self, words: Sequence[str]) -> set[str]:
        rarest_first = sorted((self._having.get(word, set()) for word in words), key=len)
        return set.intersection(*rarest_first) if words else set(self._names)

    def _shortened(self, name: str, width: int) -> str:
        parts = _WORD.split(name)  # The words are at the odd places.
        kept = set(range(1, len(parts), 2))
        alike = self._matching([parts[at] for at in kept])
        if len(self._names) < 2 or len(kept) < 2:
            return self._around_difference(name, width)
        shared = {at: len(self._having.get(parts[at], ())) for at in kept}
        dropped = []
        for at in sorted(kept, key=lambda at: (-shared[at], -at)):
            others = [parts[each] for each in kept - {at}]
            if (
                width_of(_joined(parts, kept)) > width
                and others
                and self._matching(others) == alike
            ):
                kept.remove(at)
                dropped.append(at)
        if width_of(_joined(parts, kept)) > width:
            return _with_shorter_words(parts, kept, width) or self._around_difference(name, width)
        for at in reversed(dropped):
            is_beside_one = at - 2 in kept or at + 2 in kept
            if is_beside_one and width_of(_joined(parts, kept | {at})) <= width:
                kept.add(at)
        return _joined(parts, kept)

    def _around_difference(self, name: str, width: int) -> str:
        """Shows where it first differs from the name that is most like it."""
        same = max((_shared_start(name, n) for n in self._names if n != name), default=0)
        if same < width // 2 or same >= len(name) - width // 3:
            return clip_middle(name, width)
        head = name[: width // 3]
        return clip(f"{head}…{name[same - 2 :]}", width)


def _shared_start(one: str, other: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _joined(parts: Sequence[str], kept: set[int]) -> str:
    """With … in place of each run of words that is left out."""
    text = ""
    for at in range(1, len(parts), 2):
        if at in kept:
            text += parts[at] if text.endswith("…") else parts[at - 1] + parts[at]
        elif not text.endswith("…"):
            text += "…"
    return text if text.endswith("…") else text + parts[-1]


def _with_shorter_words(parts: Sequence[str], kept: set[int], width: int) -> str | None:
    """Only words of letters, whose start tells them apart."""
    for most in range(width, 3, -1):
        short = [
            f"{part[: most - 1]}…" if part.isalpha() and len(part) > most else part
            for part in parts
        ]
        if width_of(text := _joined(short, kept)) <= width:
            return text
    return None


@lru_cache(maxsize=8)
def abbreviations(names: tuple[str, ...]) -> Abbreviations:
    return Abbreviations(names)
