"""The ways in which the product can fail the campaign."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

Json = dict[str, Any]


class Kind(StrEnum):
    LOST = "lost"
    REPEATED = "repeated"
    HALF_APPLIED = "half-applied"
    NOT_FORGOTTEN = "not forgotten"
    OVERPAID = "overpaid"
    UNCLEAR = "unclear"
    WRONG = "wrong"


@dataclass(frozen=True)
class Finding:
    kind: Kind
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


class StuckError(Exception):
    """A step that the rest of a scenario needs did not work."""
