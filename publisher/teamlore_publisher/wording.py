"""Amounts and times on chain in sentences, for reports and for commands."""

from teamlore.times import SECOND, to_datetime
from teamlore_rewards.amounts import format_tokens


def tokens(amount: int | str, symbol: str = "tokens") -> str:
    """Base units as whole tokens, with nothing rounded."""
    number = format_tokens(int(amount))
    return "1 token" if (number, symbol) == ("1", "tokens") else f"{number} {symbol}"


def chain_time(seconds: int) -> str:
    """To the second, as a delay may be that short."""
    return f"{to_datetime(seconds * SECOND):%Y-%m-%d %H:%M:%S} UTC"
