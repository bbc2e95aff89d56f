"""The schema, the same on every backend. A change here needs a migration.

A `pk` is a number that means nothing outside this store; an `id` is public and travels with exports.
Times are microseconds since the epoch. `owner_id` is the one member who may see a row, or null when
the workspace shares it. What a writer said is only in `contents`, `rulings` and a tombstone's reason.

The classes declare the tables. Queries use the `Table` objects at the end: an operation is a few
statements on an agent's critical path, and gains nothing from an identity map.
"""

from typing import Any

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, MetaData, Table, Text, UniqueConstraint
from sqlalchemy.orm import registry
from sqlmodel import AutoString, Field, SQLModel

# Our own metadata, so that an application's SQLModel tables and ours never meet.
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite numbers rows by itself only in a column declared INTEGER, which has 64 bits there.
_KEY = BigInteger().with_variant(Integer(), "sqlite")


def _pk() -> Any:
    return Field(sa_column=Column(_KEY, primary_key=True))


def _part_of(target: str, *, key: bool = False, index: bool = False) -> Any:
    kind = _KEY if target.endswith("pk") else Text()
    parent = ForeignKey(target, ondelete="CASCADE")
    column = Column(kind, parent, primary_key=key, index=index, nullable=False, autoincrement=False)
    return Field(sa_column=column)


def _big(**options: Any) -> Any:
    return Field(sa_type=BigInteger, **options)


def _counter() -> Any:
    return Field(sa_column=Column(_KEY, nullable=False))


class _Row(SQLModel, registry=registry(metadata=metadata)):
    pass


class StoreFact(_Row, table=True):
    """What the store knows about itself."""

    __tablename__ = "store_facts"
    name: str = Field(primary_key=True)
    value: str


class Workspace(_Row, table=True):
    """A write locks its workspace's row, which is what numbers events in commit order.

    `epoch` changes when a restore replaces its rows. All that a process has cached of it is then void.
    """

    __tablename__ = "workspaces"
    id: str = Field(primary_key=True)
    name: str
    name_key: str = Field(unique=True)
    created_at: int = _big()
    last_event: int = _big()
    last_vector: int = _big()
    epoch: int = _big(sa_column_kwargs={"server_default": "0"})


class Member(_Row, table=True):
    """An agent or a person in one workspace. With no role, it is only an author that an import named."""

    __tablename__ = "members"
    __table_args__ = (UniqueConstraint("workspace_id", "name_key"),)
    workspace_id: str = _part_of("workspaces.id", key=True)
    id: str = Field(primary_key=True)
    kind: str
    name: str
    name_key: str
    role: str | None
    grants: str
    key_hash: bytes | None = Field(unique=True)
    created_at: int = _big()
    revoked_at: int | None = _big()


class Person(_Row, table=True):
    """An account. It is the member of each workspace whose `name_key` is its `email_key`."""

    __tablename__ = "people"
    email_key: str = Field(primary_key=True)
    email: str
    password_hash: str | None
    operator: bool
    created_at: int = _big()


class Session(_Row, table=True):
    """A signed-in browser. Deleting the row signs it out."""

    __tablename__ = "sessions"
    token_hash: bytes = Field(primary_key=True)
    email_key: str = _part_of("people.email_key", index=True)
    created_at: int = _big()
    expires_at: int = _big()


class Invitation(_Row, table=True):
    """A one-time link. `access.invitations` says what each purpose does."""

    __tablename__ = "invitations"
    token_hash: bytes = Field(primary_key=True)
    purpose: str
    email: str | None
    email_key: str | None
    workspace_id: str | None = Field(
        sa_column=Column(Text(), ForeignKey("workspaces.id", ondelete="CASCADE"), index=True)
    )
    role: str | None
    invited_by: str | None
    expires_at: int = _big()


class Event(_Row, table=True):
    """One change. `seq` and `logged_at` are this store's; the rest is the same in every store."""

    __tablename__ = "events"
    __table_args__ = ({"sqlite_with_rowid": False},)
    workspace_id: str = _part_of("workspaces.id", key=True)
    seq: int = _big(primary_key=True)
    logged_at: int = _big()
    origin_id: str
    origin_seq: int = _big()
    origin_at: int = _big()
    kind: str
    actor_id: str | None
    subject_id: str
    details: str
    content_hash: str | None


class Record(_Row, table=True):
    """A record's identity, and its tombstone. `owner_id` follows the current version."""

    __tablename__ = "records"
    __table_args__ = (
        UniqueConstraint("workspace_id", "id"),
        Index(None, "workspace_id", "created_at", "id"),
        Index(None, "workspace_id", "external_digest"),
    )
    pk: int = _pk()
    workspace_id: str = _part_of("workspaces.id")
    id: str
    author_id: str
    owner_id: str | None
    created_at: int = _big()
    external_digest: bytes | None
    forgotten_at: int | None = _big()
    forgotten_by: str | None
    forget_reason: str | None


class Version(_Row, table=True):
    """A version without its content. It is current from `stored_at` until `replaced_at`."""

    __tablename__ = "versions"
    __table_args__ = (UniqueConstraint("record_pk", "id"),)
    pk: int = _pk()
    record_pk: int = _part_of("records.pk")
    id: str
    number: int = _counter()
    parents: str
    author_id: str
    owner_id: str | None
    imported: bool
    stored_at: int = _big()
    replaced_at: int | None = _big()


class Content(_Row, table=True):
    """All that a version says, and all that is derived from it. Forgetting deletes the row."""

    __tablename__ = "contents"
    __table_args__ = (Index(None, "workspace_id", "topic_key"),)
    version_pk: int = _part_of("versions.pk", key=True)
    workspace_id: str
    type: str
    topic_key: str
    project_key: str | None
    slot: bytes | None = Field(index=True)
    duplicate_key: bytes = Field(index=True)
    occurred_at: int = _big()
    expires_at: int | None = _big()
    confidence: float | None
    topic: str
    project: str | None
    fact_key: str | None
    fact_context: str | None
    claimed_author: str | None
    external_id: str | None
    salt: bytes
    fact_value: str | None
    source: str | None
    tags: str
    links: str
    terms: str
    text: str


class Link(_Row, table=True):
    """Finds a version from the record it links to. The link itself is part of the content."""

    __tablename__ = "links"
    version_pk: int = _part_of("contents.version_pk", key=True)
    kind: str = Field(primary_key=True)
    target_id: str = Field(primary_key=True, index=True)


class FactWord(_Row, table=True):
    """Finds a version from the start of a word in its fact key."""

    __tablename__ = "fact_words"
    __table_args__ = (Index(None, "workspace_id", "word", "version_pk"), {"sqlite_with_rowid": False})
    version_pk: int = _part_of("contents.version_pk", key=True)
    word: str = Field(primary_key=True)
    workspace_id: str


class Expiry(_Row, table=True):
    """When a current version expires, and whether the event log says so yet."""

    __tablename__ = "expiries"
    __table_args__ = (Index(None, "workspace_id", "logged", "due_at"),)
    version_pk: int = _part_of("contents.version_pk", key=True)
    workspace_id: str
    logged: bool
    due_at: int = _big()


class Vector(_Row, table=True):
    """A version's embedding. `serial` numbers each batch in commit order, for indexes to follow."""

    __tablename__ = "vectors"
    __table_args__ = (Index(None, "workspace_id", "serial"),)
    version_pk: int = _part_of("contents.version_pk", key=True)
    model: str = Field(primary_key=True)
    workspace_id: str
    serial: int = _big()
    embedding: bytes


class Conflict(_Row, table=True):
    """`slot` stands for the fact, and goes with its last side. After `lifted_at` it overrules nothing."""

    __tablename__ = "conflicts"
    __table_args__ = (UniqueConstraint("workspace_id", "id"), Index(None, "workspace_id", "status"))
    pk: int = _pk()
    workspace_id: str = _part_of("workspaces.id")
    id: str
    kind: str
    slot: bytes | None = Field(index=True)
    owner_id: str | None
    status: str
    revision: int = _counter()
    previous_id: str | None
    detected_at: int = _big()
    closed_at: int | None = _big()
    lifted_at: int | None = _big()


class Side(_Row, table=True):
    """A version's stay in a conflict. Closing the conflict leaves its sides as they were."""

    __tablename__ = "sides"
    conflict_pk: int = _part_of("conflicts.pk", key=True)
    version_pk: int = _part_of("versions.pk", key=True, index=True)
    joined_at: int = _big()
    left_at: int | None = _big()
    overruled: bool


class Ruling(_Row, table=True):
    """A proposal or, if `binding`, the resolution. The salt goes when a forget cuts the rationale."""

    __tablename__ = "rulings"
    conflict_pk: int = _part_of("conflicts.pk", key=True)
    id: str = Field(primary_key=True)
    binding: bool
    author_id: str
    outcome: str
    chosen_version_pk: int | None = _big()
    rationale: str
    salt: bytes | None
    made_at: int = _big()


class Block(_Row, table=True):
    """A merge's result. `selector` stands for what was merged, so merging it again keeps the id."""

    __tablename__ = "blocks"
    __table_args__ = (UniqueConstraint("workspace_id", "selector"),)
    pk: int = _pk()
    workspace_id: str = _part_of("workspaces.id")
    id: str
    selector: bytes
    owner_id: str | None


class BlockSource(_Row, table=True):
    """A record in a block."""

    __tablename__ = "block_sources"
    block_pk: int = _part_of("blocks.pk", key=True)
    record_pk: int = _part_of("records.pk", key=True, index=True)


class Receipt(_Row, table=True):
    """A write made with an idempotency key. `outcome` holds ids and counts; a forget erases `fingerprint`."""

    __tablename__ = "receipts"
    __table_args__ = (UniqueConstraint("workspace_id", "key_digest"),)
    pk: int = _pk()
    workspace_id: str = _part_of("workspaces.id")
    key_digest: bytes
    operation: str
    fingerprint: bytes | None
    outcome: str


class ReceiptRecord(_Row, table=True):
    """A record whose content a receipt's fingerprint could confirm."""

    __tablename__ = "receipt_records"
    __table_args__ = ({"sqlite_with_rowid": False},)
    record_pk: int = _part_of("records.pk", key=True)
    receipt_pk: int = _part_of("receipts.pk", key=True, index=True)


class UsageReport(_Row, table=True):
    """A model call that an agent reported. It is worth nothing while `status` is pending."""

    __tablename__ = "usage_reports"
    __table_args__ = (UniqueConstraint("workspace_id", "provider", "generation_id"),)
    pk: int = _pk()
    workspace_id: str = _part_of("workspaces.id")
    provider: str
    generation_id: str
    agent_id: str
    model: str | None
    reported_tokens: int | None = _big()
    reported_cost_micros: int | None = _big()
    status: str
    reported_at: int = _big()


class Use(_Row, table=True):
    """How often an agent's questions were answered with a record that another wrote."""

    __tablename__ = "uses"
    __table_args__ = ({"sqlite_with_rowid": False},)
    record_pk: int = _part_of("records.pk", key=True)
    agent_id: str = Field(primary_key=True)
    workspace_id: str = Field(index=True)
    count: int = _big()
    first_at: int = _big()
    last_at: int = _big()


class RecallDay(_Row, table=True):
    """How often an agent recalled in one day. Days are UTC, counted from the epoch."""

    __tablename__ = "recall_days"
    __table_args__ = ({"sqlite_with_rowid": False},)
    workspace_id: str = _part_of("workspaces.id", key=True)
    day: int = _big(primary_key=True)
    agent_id: str = Field(primary_key=True)
    count: int = _big()


class Lease(_Row, table=True):
    """Which process is doing a background job, and until when."""

    __tablename__ = "leases"
    name: str = Field(primary_key=True)
    holder: str
    expires_at: int = _big()


def _table(model: type[_Row]) -> Table:
    table = metadata.tables[str(model.__tablename__)]
    for column in table.columns:
        if isinstance(column.type, Text | AutoString):
            # Text sorts by its bytes, as on SQLite, whatever the database's locale.
            column.type = column.type.with_variant(Text(collation="C"), "postgresql")
    return table


store_facts = _table(StoreFact)
workspaces = _table(Workspace)
members = _table(Member)
people = _table(Person)
sessions = _table(Session)
invitations = _table(Invitation)
events = _table(Event)
records = _table(Record)
versions = _table(Version)
contents = _table(Content)
links = _table(Link)
fact_words = _table(FactWord)
expiries = _table(Expiry)
vectors = _table(Vector)
conflicts = _table(Conflict)
sides = _table(Side)
rulings = _table(Ruling)
blocks = _table(Block)
block_sources = _table(BlockSource)
receipts = _table(Receipt)
receipt_records = _table(ReceiptRecord)
usage_reports = _table(UsageReport)
uses = _table(Use)
recall_days = _table(RecallDay)
leases = _table(Lease)
