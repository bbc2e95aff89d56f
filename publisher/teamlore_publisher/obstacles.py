"""What keeps a root from being proposed, found before anything is built or signed."""

from teamlore_publisher.chain import State
from teamlore_publisher.provision import shortfall, shortfall_advice
from teamlore_publisher.reports import Ending, Halt
from teamlore_publisher.wording import chain_time, tokens
from teamlore_rewards.addresses import checksummed, hash_text
from teamlore_rewards.policy import DAY


def check_open(state: State, sender: str) -> None:
    """The contract takes proposals from this key."""
    if state.paused:
        raise Halt(
            Ending.PAUSED,
            "The contract is paused, so nothing is proposed or claimed. "
            "Its owner can run: teamlore rewards contract unpause",
            person=True,
        )
    if state.publisher != sender:
        cause = (
            f"The publisher is {checksummed(state.publisher)}, but this key is {checksummed(sender)}."
            if state.publisher
            else "The contract has no publisher, as after a veto. If this key was stolen, use a new one."
        )
        advice = "The owner names one with: teamlore rewards contract set --publisher ADDRESS"
        raise Halt(Ending.NOT_PUBLISHER, f"{cause} {advice}", person=True)


def check_due(state: State, total: int, served_root: bytes | None) -> None:
    """A root with this total is needed, and the contract would take it now."""
    if short := shortfall(state, total):
        raise Halt(
            Ending.UNDERFUNDED,
            f"No root is sent until the contract is funded. {shortfall_advice(short, 'tokens')}",
            person=True,
        )
    if pending := state.pending:
        raise Halt(
            Ending.PENDING,
            f"The root {hash_text(pending.root)} is pending until {chain_time(pending.claimable_at)}.",
        )
    current = state.current
    # One more root would make the one before this lapse, while its proofs are still given out.
    if current and current.root != served_root:
        raise Halt(
            Ending.BURYING,
            f"The root {hash_text(current.root)} is on chain, and is served once it has "
            "TEAMLORE_CHAIN_CONFIRMATIONS blocks.",
        )
    if total == (current.total if current else 0):
        said = f"All that is settled is claimable: {tokens(total)}."
        raise Halt(Ending.UP_TO_DATE, said if total else "Nothing is settled to an address yet.")
    if total > state.emission_limit:
        raise _above_the_limit(state, total)


def _above_the_limit(state: State, total: int) -> Halt:
    floor, since = (state.current.total, state.current.proposed_at) if state.current else (0, state.start)
    opening = f"A total of {tokens(total)} is above the contract's emission limit"
    if state.emission_per_day:
        fits_at = since - (floor - total) * DAY // state.emission_per_day
        if fits_at - state.time <= DAY:
            return Halt(Ending.EMISSION_LIMIT, f"{opening} until {chain_time(fits_at)}.")
    advice = "Its owner can raise that with: teamlore rewards contract set --emission TOKENS"
    return Halt(Ending.EMISSION_LIMIT, f"{opening} for more than a day. {advice}", person=True)
