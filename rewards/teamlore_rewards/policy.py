"""The rates and limits under which a period is settled."""

from dataclasses import dataclass

from teamlore_rewards.amounts import MICROS, TOKEN
from teamlore_rewards.errors import RewardsError

MEMORY, SPEND = "memory", "spend"
LAYERS = (MEMORY, SPEND)
DAY = 86_400
WHOLE = 10_000
"""Basis points."""
_MOST = 10**12 * TOKEN
_LONGEST_CARRY = 366 * DAY


def check_whole(name: str, value: object, least: int, most: int) -> None:
    """Refuse all but an int in the range. A float would round, and JSON's `true` is an int to Python."""
    if type(value) is not int or not least <= value <= most:
        raise RewardsError(f"{name} must be a whole number from {least:,} to {most:,}")


@dataclass(frozen=True, kw_only=True)
class Policy:
    """A rate is base units for one unit: a credit, or a micro-dollar. A daily ceiling is in base units."""

    memory_rate: int = TOKEN
    memory_daily: int = 2_000 * TOKEN
    spend_rate: int = TOKEN // MICROS
    spend_daily: int = 10_000 * TOKEN
    cap_basis_points: int = 2_500
    period_seconds: int = 600
    carry_seconds: int = 7 * DAY

    def __post_init__(self) -> None:
        for amount in (self.memory_rate, self.memory_daily, self.spend_rate, self.spend_daily):
            check_whole("A rate or a daily ceiling, in base units,", amount, 0, _MOST)
        check_whole("The cap, in basis points,", self.cap_basis_points, 1, WHOLE)
        check_whole("The carry, in seconds,", self.carry_seconds, 0, _LONGEST_CARRY)
        check_whole("The period, in seconds,", self.period_seconds, 1, DAY)
        if DAY % self.period_seconds:
            raise RewardsError(f"The period must divide a day evenly, and {self.period_seconds} s does not")

    def rate(self, layer: str) -> int:
        """What one unit claims."""
        return {MEMORY: self.memory_rate, SPEND: self.spend_rate}[layer]

    def ceiling(self, layer: str) -> int:
        """The most that a layer pays in one period."""
        return {MEMORY: self.memory_daily, SPEND: self.spend_daily}[layer] // (DAY // self.period_seconds)

    def cap(self, layer: str) -> int:
        """The most that one earner claims from a layer in one period."""
        return self.ceiling(layer) * self.cap_basis_points // WHOLE

    def period_of(self, moment: int) -> int:
        """When the period began that this moment is in. Both are seconds since the epoch."""
        return moment - moment % self.period_seconds

    def period_from(self, moment: int) -> int:
        """When the first period begins that is wholly at or after this moment."""
        return self.period_of(moment + self.period_seconds - 1)
