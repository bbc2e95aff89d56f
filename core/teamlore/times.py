"""Stored times are whole microseconds since the epoch, which every database compares the same way."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import overload

Clock = Callable[[], datetime]

SECOND = 1_000_000
DAY = 86_400 * SECOND
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def system_clock() -> datetime:
    """The time now."""
    return datetime.now(UTC)


@overload
def to_micros(moment: datetime) -> int: ...
@overload
def to_micros(moment: datetime | None) -> int | None: ...
def to_micros(moment: datetime | None) -> int | None:
    """The stored form of a time that has a zone."""
    return None if moment is None else (moment - EPOCH) // timedelta(microseconds=1)


@overload
def to_datetime(micros: int) -> datetime: ...
@overload
def to_datetime(micros: int | None) -> datetime | None: ...
def to_datetime(micros: int | None) -> datetime | None:
    """A stored time, in UTC."""
    return None if micros is None else EPOCH + timedelta(microseconds=micros)
