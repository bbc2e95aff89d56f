"""Where a round can end. Each state goes away by itself when its cause does."""

from enum import StrEnum


class Ending(StrEnum):
    """The `state` of a `PublisherReport`."""

    NO_CONTRACT = "noContract"
    UP_TO_DATE = "upToDate"
    SENT = "sent"
    PENDING = "pending"
    BURYING = "awaitingBlocks"
    KEY_BUSY = "keyBusy"
    EMISSION_LIMIT = "emissionLimit"
    CHAIN_UNAVAILABLE = "chainUnavailable"
    REFUSED = "refused"
    PAUSED = "paused"
    UNDERFUNDED = "underfunded"
    NOT_PUBLISHER = "notPublisher"
    NO_GAS_MONEY = "noGasMoney"
    STUCK = "stuck"
    WRONG_CHAIN = "wrongChain"
    WRONG_CLOCK = "wrongClock"
    MISCONFIGURED = "misconfigured"
    ARCHIVE_FAILED = "archiveFailed"
    BEHIND = "behind"
    FOREIGN_ROOT = "foreignRoot"
    LEDGER_DAMAGED = "ledgerDamaged"


class Halt(Exception):  # noqa: N818
    """The round goes no further. That need not be a failure: most rounds have nothing to send."""

    def __init__(
        self, ending: Ending, message: str, *, person: bool = False, transaction: bytes | None = None
    ) -> None:
        super().__init__(message)
        self.ending, self.message, self.person, self.transaction = ending, message, person, transaction


def overtaken() -> Halt:
    """Another round acted first, so what this one saw of the chain is out of date."""
    return Halt(Ending.SENT, "Another round is publishing, so this one sent nothing.")
