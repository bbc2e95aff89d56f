"""The schema of rewards, on the terms of `tables`.

Token amounts are text, because SQLite rounds numbers of their size. A period is named by its start, in
seconds. Only reports and provider keys go with their workspace: what was earned outlives it, so that totals
never fall and nothing is paid twice. No row here holds a name or a record's content.
"""

from sqlalchemy import Index, UniqueConstraint
from sqlmodel import Field

from teamlore.store.declaring import Declared, big, part_of, serial, table_of

_GIVEN = {"autoincrement": False}
_ZERO = {"server_default": "0"}


class UsageReport(Declared, table=True):
    """A model call that an agent reported. A pending one is next asked about at `check_at`."""

    __tablename__ = "usage_reports"
    __table_args__ = (
        UniqueConstraint("workspace_id", "provider", "generation_id"),
        Index(None, "status", "workspace_id", "check_at", "pk"),
    )
    pk: int = serial()
    workspace_id: str = part_of("workspaces.id")
    provider: str
    generation_id: str
    agent_id: str
    model: str | None
    reported_tokens: int | None = big()
    reported_cost_micros: int | None = big()
    status: str
    reported_at: int = big()
    attempts: int = big(sa_column_kwargs=_ZERO)
    check_at: int = big(sa_column_kwargs=_ZERO)
    decided_at: int | None = big()
    cost_micros: int | None = big()
    reason: str | None


class ProviderKey(Declared, table=True):
    """The key that confirms a workspace's reports, encrypted.

    `check_at` is its last turn or, after `failures`, the earliest time for its next.
    """

    __tablename__ = "provider_keys"
    workspace_id: str = part_of("workspaces.id", key=True)
    provider: str = Field(primary_key=True)
    sealed: bytes
    set_at: int = big()
    failures: int = big()
    check_at: int = big()
    problem: str | None


class Ledger(Declared, table=True):
    """One row, which is also the ledger's lock. `report` is the publisher's last word, as JSON."""

    __tablename__ = "ledger"
    id: int = big(primary_key=True, sa_column_kwargs=_GIVEN)
    settled_until: int = big()
    total: str
    chain_id: int | None = big()
    contract: str | None
    served_root: bytes | None
    report: str | None


class Earner(Declared, table=True):
    """A workspace in the ledger. People set the first columns; settling alone writes the last three.

    `earlier_addresses` is JSON: the time and address of each that was replaced before its period was settled.
    """

    __tablename__ = "earners"
    workspace_id: str = Field(primary_key=True)
    enrolled_at: int | None = big()
    payout_address: str | None
    address_set_at: int | None = big()
    address_set_by: str | None
    earlier_addresses: str | None
    settled_address: str | None
    held: str
    carried: str | None


class Earning(Declared, table=True):
    """A credit or a confirmed generation. Its `ticket` is what makes it pay once. `period` settled it.

    `agent_id` wrote the record or reported the generation. A row that was rebuilt from published inputs
    names no agent and no record.
    """

    __tablename__ = "earnings"
    __table_args__ = (Index(None, "period", "earned_at"), Index(None, "workspace_id", "layer", "earned_at"))
    ticket: bytes = Field(primary_key=True)
    workspace_id: str
    layer: str
    units: int = big()
    agent_id: str | None
    record_id: str | None
    reader_id: str | None
    earned_at: int = big()
    period: int | None = big()


class Accrual(Declared, table=True):
    """What a workspace got from a layer in a period. With no address it was held."""

    __tablename__ = "accruals"
    workspace_id: str = Field(primary_key=True)
    period: int = big(primary_key=True)
    layer: str = Field(primary_key=True)
    address: str | None
    units: int = big()
    paid: str


class Total(Declared, table=True):
    """All that was ever settled to an address."""

    __tablename__ = "totals"
    address: str = Field(primary_key=True)
    total: str


class LoosePeriod(Declared, table=True):
    """A settled period's inputs, until a distribution takes them in."""

    __tablename__ = "loose_periods"
    start: int = big(primary_key=True, sa_column_kwargs=_GIVEN)
    body: bytes


class Distribution(Declared, table=True):
    """A root, with its compressed inputs. Only the latest few keep their tree."""

    __tablename__ = "distributions"
    number: int = big(primary_key=True, sa_column_kwargs=_GIVEN)
    root: bytes = Field(unique=True)
    inputs_hash: bytes
    total: str
    settled_until: int = big()
    built_at: int = big()
    inputs: bytes
    tree: bytes | None


class Proposal(Declared, table=True):
    """At most one row: the last transaction signed to propose a root. `fees` is JSON, with its gas limit."""

    __tablename__ = "proposals"
    transaction_hash: bytes = Field(primary_key=True)
    sender: str
    nonce: int = big()
    root: bytes
    signed: bytes
    fees: str
    signed_at: int = big()


usage_reports = table_of(UsageReport)
provider_keys = table_of(ProviderKey)
ledger = table_of(Ledger)
earners = table_of(Earner)
earnings = table_of(Earning)
accruals = table_of(Accrual)
totals = table_of(Total)
loose_periods = table_of(LoosePeriod)
distributions = table_of(Distribution)
proposals = table_of(Proposal)
