"""What people type, as the chain's client takes it. A refusal names the argument and does not quote it."""

from teamlore.ledger.terms import refusing
from teamlore_rewards import RewardsError
from teamlore_rewards.addresses import parse_address, parse_hash
from teamlore_rewards.amounts import parse_tokens

LONGEST_DELAY = 2**32 - 1


def address_in(text: str, place: str = "ADDRESS") -> str:
    with refusing(place):
        return parse_address(text.strip())


def holder_in(text: str, place: str) -> str | None:
    """Who is to hold a role. `none` is nobody."""
    return None if text.strip().lower() == "none" else address_in(text, place)


def amount_in(text: str, place: str = "AMOUNT", *, may_be_zero: bool = False) -> int:
    with refusing(place):
        if not (amount := parse_tokens(text)) and not may_be_zero:
            raise RewardsError("Give more than 0 tokens")
    return amount


def root_in(text: str) -> bytes:
    with refusing("ROOT"):
        return parse_hash(text.strip())
