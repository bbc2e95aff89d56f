"""The operator's terms, from the settings, and the refusal for a value that the arithmetic turns down."""

from collections.abc import Iterator
from contextlib import contextmanager

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.settings import Settings, whole_number
from teamlore.times import DAY
from teamlore_rewards import Policy, RewardsError
from teamlore_rewards.amounts import DECIMALS, parse_tokens
from teamlore_rewards.policy import DAY as DAY_IN_SECONDS
from teamlore_rewards.policy import WHOLE

_MAX_AGE_DAYS = 7
_DECIMALS = {
    "memory_rate": DECIMALS,
    "memory_daily": DECIMALS,
    # It is set for a dollar, and applied to a millionth of one.
    "spend_rate": DECIMALS - 6,
    "spend_daily": DECIMALS,
}
_RANGES = {"cap_basis_points": (1, WHOLE), "period_seconds": (1, DAY_IN_SECONDS), "carry_days": (0, 366)}


@contextmanager
def refusing(place: str = "") -> Iterator[None]:
    """Turns a `RewardsError` into VALIDATION. `place` says where the value came from."""
    try:
        yield
    except RewardsError as error:
        raise TeamloreError(ErrorCode.VALIDATION, f"{place}{': ' if place else ''}{error}.") from None


def policy_of(settings: Settings) -> Policy:
    """The policy for periods that are yet to be settled."""
    given: dict[str, int] = {}
    for name, decimals in _DECIMALS.items():
        if (text := getattr(settings, f"reward_{name}")) is not None:
            with refusing(f"TEAMLORE_REWARD_{name.upper()}"):
                given[name] = parse_tokens(text, decimals)
    for name, limits in _RANGES.items():
        number = whole_number(f"reward_{name}", getattr(settings, f"reward_{name}"), *limits)
        if number is not None:
            given[name] = number
    if "carry_days" in given:
        given["carry_seconds"] = given.pop("carry_days") * DAY_IN_SECONDS
    with refusing("TEAMLORE_REWARD_*"):
        return Policy(**given)


def max_age(settings: Settings) -> int:
    """For how many microseconds after it was made a generation can be confirmed."""
    return (whole_number("reward_max_age_days", settings.reward_max_age_days, 1, 366) or _MAX_AGE_DAYS) * DAY
