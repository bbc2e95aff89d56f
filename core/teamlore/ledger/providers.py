"""Which providers can confirm spend, and what they can answer. The publisher does the asking."""

import re
from dataclasses import dataclass

from teamlore.errors import ErrorCode, TeamloreError

OPENROUTER = "openrouter"
OTHER_PROVIDER = f"Only {OPENROUTER} can confirm the cost of a single call."
_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")


@dataclass(frozen=True, slots=True)
class Generation:
    """The provider's record of a call, under its own id, which may differ from the one that was reported."""

    id: str
    created_at: int
    cost_micros: int
    model: str | None = None


@dataclass(frozen=True, slots=True)
class NotYet:
    """There is no usable record of this call so far. Others may be asked about."""

    reason: str


@dataclass(frozen=True, slots=True)
class Worthless:
    """The provider's record shows that the call can never earn."""

    reason: str


@dataclass(frozen=True, slots=True)
class Trouble:
    """The key or the provider does not work now. `retry_after` is the wait it asked for, in microseconds."""

    reason: str
    retry_after: int = 0


Answer = Generation | NotYet | Worthless | Trouble


def is_generation_id(text: str) -> bool:
    """Whether it is safe to store, to show and to put in a URL."""
    return _ID.fullmatch(text) is not None


def provider_named(name: str) -> str:
    """The name as it is stored. The refusal does not repeat it, as it may be a key in the wrong place."""
    if name.strip().lower() != OPENROUTER:
        raise TeamloreError(ErrorCode.VALIDATION, f"{OTHER_PROVIDER} Spend elsewhere earns nothing.")
    return OPENROUTER
