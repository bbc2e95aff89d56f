"""Sharing one period's ceiling between its earners."""

from collections import Counter
from collections.abc import Mapping

from teamlore_rewards.addresses import parse_address
from teamlore_rewards.policy import MEMORY, SPEND, Policy, check_whole

MOST_UNITS = 2**53 - 1
"""The largest count that every reader of JSON keeps exact."""


def split(worth: Mapping[str, int], ceiling: int, cap: int) -> dict[str, int]:
    """What each earner is paid. Capping first means that a pile of units dilutes others no further."""
    claims = {earner: min(amount, cap) for earner, amount in worth.items()}
    asked = sum(claims.values())
    if asked <= ceiling:
        return claims
    return {earner: ceiling * claim // asked for earner, claim in claims.items()}


def payouts(
    memory: Mapping[str, int], spend: Mapping[str, int], policy: Policy | None = None
) -> dict[str, int]:
    """What one period pays for credits and micro-dollars by address, with nothing carried into it.

    Spellings of one address are one earner. The result is in lower case, without those who get nothing.
    """
    policy = policy or Policy()
    paid: Counter[str] = Counter()
    for layer, earned in ((MEMORY, memory), (SPEND, spend)):
        worth: Counter[str] = Counter()
        for spelled, units in earned.items():
            address = parse_address(spelled)
            check_whole(f"The {layer} of {spelled}", units, 0, MOST_UNITS)
            worth[address] += units * policy.rate(layer)
        paid.update(split(worth, policy.ceiling(layer), policy.cap(layer)))
    return {address: amount for address, amount in sorted(paid.items()) if amount}
