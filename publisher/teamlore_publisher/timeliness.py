"""What only time shows: a wrong clock, and a wait that has gone on for too long."""

from datetime import datetime, timedelta

from teamlore.times import SECOND, to_datetime
from teamlore.wording import when
from teamlore_publisher.reports import Ending, Halt

_AHEAD_OF_THE_CHAIN = timedelta(days=1)
_BEHIND_THE_LEDGER = timedelta(minutes=30)
_LONGEST_WAIT = timedelta(hours=1)
_SOON_OVER = (Ending.KEY_BUSY, Ending.CHAIN_UNAVAILABLE)


def check_not_ahead(now: datetime, chain_seconds: int) -> None:
    """Settling cannot be undone, so a period far in the future would hold up all pay until it has passed."""
    if now - (on_chain := to_datetime(chain_seconds * SECOND)) > _AHEAD_OF_THE_CHAIN:
        raise Halt(
            Ending.WRONG_CLOCK,
            f"Nothing is settled, because this machine's clock is over a day ahead of the chain's, which "
            f"shows {when(on_chain)}. Correct the clock, or check that the node is up to date.",
            person=True,
        )


def if_behind(halt: Halt, now: datetime, latest: datetime) -> Halt:
    """`latest` is the ledger's latest time. Without this, a round that can settle nothing would seem well."""
    if halt.person or latest - now <= _BEHIND_THE_LEDGER:
        return halt
    return Halt(
        Ending.WRONG_CLOCK,
        f"The ledger has entries up to {when(latest)}, which this machine's clock has yet to reach. Pay "
        "waits for them, and is not lost. Check the clocks of the publisher and the servers.",
        person=True,
        transaction=halt.transaction,
    )


def if_lasting(halt: Halt, now: datetime, since: datetime) -> Halt:
    """A state that should end by itself needs a person once it has not."""
    if halt.ending not in _SOON_OVER or now - since < _LONGEST_WAIT:
        return halt
    return Halt(halt.ending, f"{halt.message} It has been so since {when(since)}.", person=True)
