"""The geometry of charts, in hundredths of the plot, so that it stretches while its labels do not."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Plot:
    """A series over days. The axis runs from 0 to `top`, whose half is a whole number too."""

    top: int
    heights: list[float]

    @property
    def line(self) -> str:
        """The points of an SVG polyline through the values."""
        step = 100 / max(len(self.heights) - 1, 1)
        return " ".join(f"{index * step:.2f},{100 - height:.2f}" for index, height in enumerate(self.heights))


def plot(values: Sequence[int]) -> Plot:
    """The values under the least round number that holds them."""
    highest = max(values, default=0)
    tens = (10**power for power in range(len(str(highest)) + 1))
    top = next(step * ten for ten in tens for step in (2, 4, 6, 8, 10) if step * ten >= highest)
    return Plot(top, [round(100 * value / top, 2) for value in values])
