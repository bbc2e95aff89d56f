"""What a contract needs in order to pay a ledger: its emission limit, its funds and separate keys."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from teamlore_rewards import Policy
from teamlore_rewards.amounts import format_tokens

if TYPE_CHECKING:
    from teamlore.treasury import Treasury
    from teamlore_publisher.chain import State


def default_emission(policy: Policy) -> int:
    """A quarter above all that the policy can pay, so that the publisher catches up after a stop."""
    return _daily(policy) * 5 // 4


def emission_start(treasury: "Treasury", policy: Policy, now: int) -> int:
    """Early enough that the first root can hold all that was earned before the contract."""
    first, a_period_ago = treasury.first_period(), now - policy.period_seconds
    return a_period_ago if first is None else min(first, a_period_ago)


def shortfall(state: "State", settled: int) -> int:
    """What the contract lacks to pay all that the ledger has settled, and all that its own roots promise."""
    return max(settled - state.funding, state.owed - state.balance, 0)


def shortfall_advice(short: int, symbol: str) -> str:
    """With the command that makes it up."""
    amount = format_tokens(short)
    return (
        f"It is {amount} {symbol} short of what is owed. Run: teamlore rewards fund {amount.replace(',', '')}"
    )


def risks(state: "State", policy: Policy) -> Iterator[str]:
    """What is unwise in the contract's roles and limits, though it works."""
    holders = {"owner": state.owner, "publisher": state.publisher, "guardian": state.guardian}
    for address in dict.fromkeys(filter(None, holders.values())):
        if len(roles := [role for role, holder in holders.items() if holder == address]) > 1:
            yield (
                f"One key is {' and '.join(roles)}, so whoever steals it has those powers together. "
                "Part them with: teamlore rewards contract set"
            )
    if not state.guardian:
        yield (
            "There is no guardian, so only the owner can veto a false root. "
            "Name one with: teamlore rewards contract set --guardian ADDRESS"
        )
    if not state.delay:
        yield "With no delay, a false root pays before anyone can veto it."
    if state.emission_per_day < _daily(policy):
        yield (
            f"The policy may pay {format_tokens(_daily(policy))} tokens a day, "
            "which is above the emission limit. Roots may wait."
        )


def _daily(policy: Policy) -> int:
    return policy.memory_daily + policy.spend_daily
