"""The values that go to a chain and come back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Call:
    """An unsigned call. With no `to`, it creates a contract."""

    to: str | None
    data: bytes


@dataclass(frozen=True)
class Fees:
    """Wei for each unit of gas. On a legacy chain there is no `tip`, and `max_fee` is the gas price."""

    max_fee: int
    tip: int | None = None

    def replacing(self, stuck: "Fees") -> "Fees":
        """These fees, raised if need be to replace a transaction. Nodes ask for a tenth more of each."""
        max_fee = max(self.max_fee, stuck.max_fee * 9 // 8 + 1)
        if self.tip is None:
            return Fees(max_fee)
        # A legacy transaction's whole price counts as its tip.
        stuck_tip = stuck.max_fee if stuck.tip is None else stuck.tip
        return Fees(max_fee, max(self.tip, stuck_tip * 9 // 8 + 1))


@dataclass(frozen=True)
class Signed:
    """A transaction ready to broadcast."""

    raw: bytes
    hash: bytes


@dataclass(frozen=True)
class Receipt:
    """A mined transaction. `created` is the address of the contract that it made."""

    hash: bytes
    succeeded: bool
    block_number: int
    block_hash: bytes
    gas_used: int
    created: str | None


@dataclass(frozen=True)
class Block:
    """A legacy chain's block has no `base_fee`."""

    number: int
    hash: bytes
    time: int
    base_fee: int | None
