"""How much of the main screen each pane gets."""

from collections.abc import Sequence

FRAME = 4
LEAST_TOPICS_WIDTH, LEAST_RIGHT_WIDTH, ROOMY_RIGHT_WIDTH = 22, 52, 104
STATUS_WIDTH, FIGURES_WIDTH = 12, 52


def topics_width(width: int, longest_name: int) -> int:
    """Names and their status come first. Figures get room once the other panes have all theirs."""
    wanted = FRAME + longest_name + STATUS_WIDTH
    most = min(width - LEAST_RIGHT_WIDTH, width * 2 // 5)
    spare = min(wanted + FIGURES_WIDTH, width - ROOMY_RIGHT_WIDTH)
    return max(LEAST_TOPICS_WIDTH, min(max(wanted, width // 4), most), spare)


def shared(height: int, wanted: Sequence[int]) -> list[int]:
    """None gets more than it wants while another gets less. What is left over goes to the last."""
    heights, left = [0] * len(wanted), height
    modest_first = sorted(range(len(wanted)), key=wanted.__getitem__)
    for served, index in enumerate(modest_first):
        heights[index] = min(wanted[index], left // (len(wanted) - served))
        left -= heights[index]
    heights[-1] += left
    return heights
