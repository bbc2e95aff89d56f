"""Amounts are whole numbers of base units. People write and read whole tokens."""

import re

from teamlore_rewards.errors import RewardsError

DECIMALS = 18
TOKEN: int = 10**DECIMALS
MICROS = 1_000_000
"""Units of spend in a dollar."""
_DECIMAL = re.compile(r"([0-9]{1,20})(?:\.([0-9]*))?")


def parse_tokens(text: str, decimals: int = DECIMALS) -> int:
    """Such as `1.5`, in base units. Nothing is rounded."""
    match = _DECIMAL.fullmatch(text.strip())
    fraction = (match[2] or "").rstrip("0") if match else ""
    if not match or len(fraction) > decimals:
        raise RewardsError(
            f"An amount is a number of tokens such as 1500 or 0.25, with no sign or commas, "
            f"and at most 20 digits before the point and {decimals} after it"
        )
    return int(match[1] + fraction.ljust(decimals, "0"))


def format_tokens(amount: int, places: int = DECIMALS) -> str:
    """Whole tokens, cut after `places` and never rounded up. `<` marks an amount that would show as 0."""
    whole, rest = divmod(amount, TOKEN)
    fraction = f"{rest:0{DECIMALS}d}"[:places].rstrip("0")
    if amount and not (whole or fraction):
        return f"<0.{'1':0>{places}}"
    return f"{whole:,}.{fraction}" if fraction else f"{whole:,}"


def format_dollars(micros: int) -> str:
    """To the micro-dollar, as one call can cost less than a cent."""
    whole, rest = divmod(micros, MICROS)
    return f"${whole:,}.{f'{rest:06d}'.rstrip('0'):0<2}"
