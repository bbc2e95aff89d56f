"""The results of rewards. Amounts are decimal strings of base units, because JavaScript rounds."""

from datetime import datetime

from teamlore.contract.base import Result


class Proof(Result):
    """The arguments of the contract's `claim`. `total` is cumulative: the contract pays what is left."""

    address: str
    total: str
    proof: list[str]
    root: str
    chain_id: int
    contract: str


class PublisherReport(Result):
    """Where the publisher's last round ended. `state` is a word for programs, and `message` a sentence."""

    at: datetime
    state: str
    message: str
    needs_a_person: bool = False
    pending_root: str | None = None
    claimable_at: datetime | None = None
    shortfall: str | None = None


class LedgerStatus(Result):
    """The whole installation. `total` is settled to addresses, and `held` for workspaces that have none."""

    settled_until: datetime | None = None
    total: str
    held: str
    accounts: int
    enrolled_workspaces: int
    chain_id: int | None = None
    contract: str | None = None
    latest_root: str | None = None
    claimable_root: str | None = None
    publisher: PublisherReport | None = None


class LayerEarnings(Result):
    """Units are credits or micro-dollars. `carried` is worth above the cap, which later periods may pay."""

    units: int
    unsettled_units: int
    paid: str
    carried: str


class WorkspaceRewards(Result):
    """One workspace. `held` is the part of what it was paid that waits for a payout address."""

    workspace_id: str
    name: str
    enrolled: bool
    payout_address: str | None = None
    address_set_at: datetime | None = None
    address_set_by: str | None = None
    memory: LayerEarnings
    spend: LayerEarnings
    held: str
