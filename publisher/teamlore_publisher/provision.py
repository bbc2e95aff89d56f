"""Which contract pays a ledger, and what it needs for that: an emission limit, funds and separate keys."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from teamlore.contract.rewards import LedgerStatus
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.settings import Settings
from teamlore_publisher.wording import tokens
from teamlore_rewards import Policy
from teamlore_rewards.amounts import format_tokens

if TYPE_CHECKING:
    from teamlore.treasury import Treasury
    from teamlore_publisher.chain import State

DEFAULT_DELAY = 3600
LOOK_TIMEOUT = 5.0
"""Seconds that a status or a check waits for the chain."""


def paying_through(settings: Settings, chain_id: int | None, contract: str | None, source: str) -> Settings:
    """The settings, with the chain and contract that `source` names where they name none themselves."""
    if not contract:
        return settings
    ours = replace(
        settings,
        chain_id=settings.chain_id or chain_id,
        contract_address=settings.contract_address or contract,
    )
    if (ours.chain_id, str(ours.contract_address).lower()) != (chain_id, contract.lower()):
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"{source} pays through {contract} on chain {chain_id}, but your settings name another contract "
            "or chain. Check TEAMLORE_CONTRACT_ADDRESS and TEAMLORE_CHAIN_ID with the operator.",
        )
    return ours


def bound_to(settings: Settings, ledger: LedgerStatus | None) -> Settings:
    """As `paying_through`, for the ledger's contract."""
    return paying_through(settings, ledger.chain_id, ledger.contract, "The ledger") if ledger else settings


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
    amount = format_tokens(short).replace(",", "")
    return f"It is {tokens(short, symbol)} short of what is owed. Run: teamlore rewards fund {amount}"


def overdrawn(state: "State") -> str | None:
    """Why the contract refuses every claim, if more was claimed than the claimable root gives."""
    if state.total_claimed <= (state.current.total if state.current else 0):
        return None
    return (
        "A withdrawn root has paid out, so claims are above the total that stands and no more are paid. "
        "If that root was false, see: teamlore rewards contract write-off --help"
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
            f"The policy may pay {tokens(_daily(policy))} a day, "
            "which is above the emission limit. Roots may wait."
        )


def _daily(policy: Policy) -> int:
    return policy.memory_daily + policy.spend_daily
