"""Amounts in sentences, for reports and for commands."""

from teamlore_rewards.amounts import format_tokens


def tokens(amount: int | str, symbol: str = "tokens") -> str:
    """Base units as whole tokens, with nothing rounded."""
    number = format_tokens(int(amount))
    return "1 token" if (number, symbol) == ("1", "tokens") else f"{number} {symbol}"
