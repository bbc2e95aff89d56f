"""Counts and times, as every message gives them."""

from datetime import datetime


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Such as `1 record` or `2,000 records`."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def when(moment: datetime | None) -> str:
    """A time that is in UTC, to the minute."""
    return "" if moment is None else f"{moment:%Y-%m-%d %H:%M} UTC"
