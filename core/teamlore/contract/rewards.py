"""The requests and results of rewards. Amounts are decimal strings of base units, as JavaScript rounds."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from teamlore.contract.base import Arguments, Result
from teamlore.contract.fields import Count, Name, Source, Value
from teamlore.contract.spend import ProviderKey, SpendCounts


class Proof(Result):
    """The arguments of the contract's `claim`. `total` is cumulative: the contract pays what is left."""

    address: str
    total: str
    proof: list[str]
    root: str
    chain_id: int
    contract: str


class PublisherReport(Result):
    """Where the publisher's last round ended. `state` is a word for programs, and `message` a sentence.

    `since` is when rounds began to end in that state.
    """

    at: datetime
    since: datetime | None = None
    state: str
    message: str
    needs_a_person: bool = False
    pending_root: str | None = None
    claimable_at: datetime | None = None
    shortfall: str | None = None
    transaction: str | None = None


class LedgerStatus(Result):
    """The whole installation. `total` is settled to addresses, and `held` for workspaces that have none."""

    settled_until: datetime | None = None
    total: str
    held: str
    addresses: int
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


class LedgerProgress(Result):
    """How far the installation's ledger has come. Only operators get the publisher's own words.

    With `publisher_overdue`, its report is so old that it has probably stopped.
    """

    settled_until: datetime | None = None
    chain_id: int | None = None
    contract: str | None = None
    publisher: PublisherReport | None = None
    publisher_overdue: bool


class PeriodEarnings(Result):
    """A settled period. Its pay may be for units carried into it. With no address, the pay was held."""

    start: datetime
    address: str | None = None
    credits: int
    memory_paid: str
    spend_micros: int
    spend_paid: str


class AgentEarnings(Result):
    """Credits for its records, and its confirmed spend. Earnings that were rebuilt name no agent."""

    agent_id: str | None = None
    agent_name: str | None = None
    credits: int
    spend_micros: int


class RecordEarnings(Result):
    """A record's one credit, which is its author's. `text` starts its current version.

    `period` is the one that settled it.
    """

    record_id: str | None = None
    text: str | None = None
    topic: str | None = None
    forgotten: bool = False
    agent_id: str | None = None
    agent_name: str | None = None
    reader_id: str | None = None
    reader_name: str | None = None
    earned_at: datetime
    period: datetime | None = None


class EarningsByPeriod(Result):
    """Latest first."""

    periods: list[PeriodEarnings]
    next_cursor: str | None = None


class EarningsByAgent(Result):
    """By credits, then by spend."""

    agents: list[AgentEarnings]


class EarningsByRecord(Result):
    """Latest first, without the records that the caller may not see."""

    records: list[RecordEarnings]
    next_cursor: str | None = None


class Enrolment(Arguments):
    """Whether a workspace earns."""

    enrolled: bool


class AddressToProve(Arguments):
    """A payout address that a wallet is about to sign for."""

    address: Name
    chain_id: Annotated[Count, Field(ge=1)] = Field(1, description="The chain that the wallet is on.")


class AddressChallenge(Result):
    """Sign `message` with personal_sign. It is in the form of EIP-4361."""

    message: str
    expires_at: datetime


class SignedChallenge(Arguments):
    """Proves a payout address."""

    message: Value = Field(description="The challenge, as it was given.")
    signature: Source = Field(description="0x and 130 hexadecimal digits.")


class NewProviderKey(Arguments):
    """The key that made the calls. It is stored encrypted, and never shown again."""

    key: Value


class SpendStatus(Result):
    """A workspace's usage reports in figures, and the keys that confirm them."""

    reports: SpendCounts
    provider_keys: list[ProviderKey]
