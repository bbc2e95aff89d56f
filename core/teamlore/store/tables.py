"""The schema, the same on every backend. A change here needs a migration.

A `pk` is a number that means nothing outside this store; an `id` is public and travels with exports.
Times are microseconds since the epoch. `owner_id` is the one member who may see a row, or null when
the workspace shares it. What a writer said is only in `contents`, `rulings` and a tombstone's reason,
and may be quoted in `suggestions`. Its words are also in `index_segments`.

The classes declare the tables. Queries use the `Table` objects at the end: an operation is a few
statements on an agent's critical path, and gains nothing from an identity map.
"""

from sqlalchemy import Column, ForeignKey, Index, Text, UniqueConstraint, false
from sqlmodel import Field

# The other tables are imported with these, so that `metadata` is whole for all who take it from here.
from teamlore.store import audit_tables as audit_tables
from teamlore.store import ledger_tables as ledger_tables
from teamlore.store import snapshot_tables as snapshot_tables
from teamlore.store.declaring import Declared, big, counter, part_of, serial, table_of
from teamlore.store.declaring import metadata as metadata


class StoreFact(Declared, table=True):
    """What the store knows about itself."""

    __tablename__ = "store_facts"
    name: str = Field(primary_key=True)
    value: str


class Workspace(Declared, table=True):
    """A write locks its workspace's row, which is what numbers events in commit order.

    `epoch` changes when a restore replaces its rows. All that a process has cached of it is then void.
    """

    __tablename__ = "workspaces"
    id: str = Field(primary_key=True)
    name: str
    name_key: str = Field(unique=True)
    created_at: int = big()
    last_event: int = big()
    last_vector: int = big()
    epoch: int = big(sa_column_kwargs={"server_default": "0"})


class Member(Declared, table=True):
    """An agent or a person in one workspace. With no role, it is only an author that an import named."""

    __tablename__ = "members"
    __table_args__ = (UniqueConstraint("workspace_id", "name_key"),)
    workspace_id: str = part_of("workspaces.id", key=True)
    id: str = Field(primary_key=True)
    kind: str
    name: str
    name_key: str
    role: str | None
    grants: str
    key_hash: bytes | None = Field(unique=True)
    created_at: int = big()
    revoked_at: int | None = big()


class Person(Declared, table=True):
    """An account. It is the member of each workspace whose `name_key` is its `email_key`."""

    __tablename__ = "people"
    email_key: str = Field(primary_key=True)
    email: str
    password_hash: str | None
    operator: bool
    created_at: int = big()


class Session(Declared, table=True):
    """A signed-in browser. Deleting the row signs it out."""

    __tablename__ = "sessions"
    token_hash: bytes = Field(primary_key=True)
    email_key: str = part_of("people.email_key", index=True)
    created_at: int = big()
    expires_at: int = big()


class Invitation(Declared, table=True):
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
    expires_at: int = big()


class Event(Declared, table=True):
    """One change. `seq`, `logged_at` and `pulled` are this store's; the rest is the same in every store.

    A `pulled` change came from a snapshot, so no push sends it again.
    """

    __tablename__ = "events"
    __table_args__ = ({"sqlite_with_rowid": False},)
    workspace_id: str = part_of("workspaces.id", key=True)
    seq: int = big(primary_key=True)
    logged_at: int = big()
    origin_id: str
    origin_seq: int = big()
    origin_at: int = big()
    kind: str
    actor_id: str | None
    subject_id: str
    details: str
    content_hash: str | None
    pulled: bool = Field(sa_column_kwargs={"server_default": false()})


class Record(Declared, table=True):
    """A record's identity, and its tombstone. `owner_id` follows the current version."""

    __tablename__ = "records"
    __table_args__ = (
        UniqueConstraint("workspace_id", "id"),
        Index(None, "workspace_id", "created_at", "id"),
        Index(None, "workspace_id", "external_digest"),
    )
    pk: int = serial()
    workspace_id: str = part_of("workspaces.id")
    id: str
    author_id: str
    owner_id: str | None
    created_at: int = big()
    external_digest: bytes | None
    forgotten_at: int | None = big()
    forgotten_by: str | None
    forget_reason: str | None


class Version(Declared, table=True):
    """A version without its content. It is current from `stored_at` until `replaced_at`."""

    __tablename__ = "versions"
    __table_args__ = (UniqueConstraint("record_pk", "id"),)
    pk: int = serial()
    record_pk: int = part_of("records.pk")
    id: str
    number: int = counter()
    parents: str
    author_id: str
    owner_id: str | None
    imported: bool
    stored_at: int = big()
    replaced_at: int | None = big()


class Content(Declared, table=True):
    """All that a version says, and all that is derived from it. Forgetting deletes the row."""

    __tablename__ = "contents"
    __table_args__ = (Index(None, "workspace_id", "topic_key"),)
    version_pk: int = part_of("versions.pk", key=True)
    workspace_id: str
    type: str
    topic_key: str
    project_key: str | None
    slot: bytes | None = Field(index=True)
    duplicate_key: bytes = Field(index=True)
    occurred_at: int = big()
    expires_at: int | None = big()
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


class Repeat(Declared, table=True):
    """A version that was written as a duplicate. It earns nothing even once its original is forgotten."""

    __tablename__ = "repeats"
    version_pk: int = part_of("contents.version_pk", key=True)


class Link(Declared, table=True):
    """Finds a version from the record it links to. The link itself is part of the content."""

    __tablename__ = "links"
    version_pk: int = part_of("contents.version_pk", key=True)
    kind: str = Field(primary_key=True)
    target_id: str = Field(primary_key=True, index=True)


class FactWord(Declared, table=True):
    """Finds a version from the start of a word in its fact key."""

    __tablename__ = "fact_words"
    __table_args__ = (Index(None, "workspace_id", "word", "version_pk"), {"sqlite_with_rowid": False})
    version_pk: int = part_of("contents.version_pk", key=True)
    word: str = Field(primary_key=True)
    workspace_id: str


class Expiry(Declared, table=True):
    """When a current version expires, and whether the event log says so yet."""

    __tablename__ = "expiries"
    __table_args__ = (Index(None, "workspace_id", "logged", "due_at"),)
    version_pk: int = part_of("contents.version_pk", key=True)
    workspace_id: str
    logged: bool
    due_at: int = big()


class Vector(Declared, table=True):
    """A version's embedding. `serial` numbers each batch in commit order, for indexes to follow."""

    __tablename__ = "vectors"
    __table_args__ = (Index(None, "workspace_id", "serial"),)
    version_pk: int = part_of("contents.version_pk", key=True)
    model: str = Field(primary_key=True)
    workspace_id: str
    serial: int = big()
    embedding: bytes


class IndexSegment(Declared, table=True):
    """A workspace's versions with keys past `after` and up to `through`, as SQLite's index takes them in.

    It is made from `contents`, holds their terms, and goes when any of them does. No copy takes it along.
    """

    __tablename__ = "index_segments"
    __table_args__ = ({"info": {"derived": True}},)
    workspace_id: str = part_of("workspaces.id", key=True)
    through: int = big(primary_key=True)
    after: int = big()
    data: bytes


class Enrichment(Declared, table=True):
    """When a language model was last asked about a version. It is asked until the version is `done`."""

    __tablename__ = "enrichments"
    version_pk: int = part_of("contents.version_pk", key=True)
    model: str
    done: bool
    tried_at: int = big()


class Suggestion(Declared, table=True):
    """One thing that the model proposed. It goes with either of the versions that it draws on."""

    __tablename__ = "suggestions"
    version_pk: int = part_of("enrichments.version_pk", key=True)
    number: int = big(primary_key=True)
    other_version_pk: int | None = part_of("contents.version_pk", index=True, optional=True)
    kind: str
    said: str


class Conflict(Declared, table=True):
    """`slot` stands for the fact, and goes with its last side. After `lifted_at` it overrules nothing."""

    __tablename__ = "conflicts"
    __table_args__ = (UniqueConstraint("workspace_id", "id"), Index(None, "workspace_id", "status"))
    pk: int = serial()
    workspace_id: str = part_of("workspaces.id")
    id: str
    kind: str
    slot: bytes | None = Field(index=True)
    owner_id: str | None
    status: str
    revision: int = counter()
    previous_id: str | None
    detected_at: int = big()
    closed_at: int | None = big()
    lifted_at: int | None = big()


class Side(Declared, table=True):
    """A version's stay in a conflict. Closing the conflict leaves its sides as they were."""

    __tablename__ = "sides"
    conflict_pk: int = part_of("conflicts.pk", key=True)
    version_pk: int = part_of("versions.pk", key=True, index=True)
    joined_at: int = big()
    left_at: int | None = big()
    overruled: bool


class Ruling(Declared, table=True):
    """A proposal or, if `binding`, the resolution. The salt goes when a forget cuts the rationale."""

    __tablename__ = "rulings"
    conflict_pk: int = part_of("conflicts.pk", key=True)
    id: str = Field(primary_key=True)
    binding: bool
    author_id: str
    outcome: str
    chosen_version_pk: int | None = big()
    rationale: str
    salt: bytes | None
    made_at: int = big()


class Block(Declared, table=True):
    """A merge's result. `selector` stands for what was merged, so merging it again keeps the id."""

    __tablename__ = "blocks"
    __table_args__ = (UniqueConstraint("workspace_id", "selector"),)
    pk: int = serial()
    workspace_id: str = part_of("workspaces.id")
    id: str
    selector: bytes
    owner_id: str | None


class BlockSource(Declared, table=True):
    """A record in a block."""

    __tablename__ = "block_sources"
    block_pk: int = part_of("blocks.pk", key=True)
    record_pk: int = part_of("records.pk", key=True, index=True)


class Receipt(Declared, table=True):
    """A write made with an idempotency key. `outcome` holds ids and counts; a forget erases `fingerprint`."""

    __tablename__ = "receipts"
    __table_args__ = (UniqueConstraint("workspace_id", "key_digest"),)
    pk: int = serial()
    workspace_id: str = part_of("workspaces.id")
    key_digest: bytes
    operation: str
    fingerprint: bytes | None
    outcome: str


class ReceiptRecord(Declared, table=True):
    """A record whose content a receipt's fingerprint could confirm."""

    __tablename__ = "receipt_records"
    __table_args__ = ({"sqlite_with_rowid": False},)
    record_pk: int = part_of("records.pk", key=True)
    receipt_pk: int = part_of("receipts.pk", key=True, index=True)


class Use(Declared, table=True):
    """How often an agent's questions were answered with a record that another wrote."""

    __tablename__ = "uses"
    __table_args__ = ({"sqlite_with_rowid": False},)
    record_pk: int = part_of("records.pk", key=True)
    agent_id: str = Field(primary_key=True)
    workspace_id: str = Field(index=True)
    count: int = big()
    first_at: int = big()
    last_at: int = big()


class RecallDay(Declared, table=True):
    """How often an agent recalled in one day. Days are UTC, counted from the epoch."""

    __tablename__ = "recall_days"
    __table_args__ = ({"sqlite_with_rowid": False},)
    workspace_id: str = part_of("workspaces.id", key=True)
    day: int = big(primary_key=True)
    agent_id: str = Field(primary_key=True)
    count: int = big()


class Lease(Declared, table=True):
    """Which process is doing a background job, and until when."""

    __tablename__ = "leases"
    name: str = Field(primary_key=True)
    holder: str
    expires_at: int = big()


store_facts = table_of(StoreFact)
workspaces = table_of(Workspace)
members = table_of(Member)
people = table_of(Person)
sessions = table_of(Session)
invitations = table_of(Invitation)
events = table_of(Event)
records = table_of(Record)
versions = table_of(Version)
contents = table_of(Content)
repeats = table_of(Repeat)
links = table_of(Link)
fact_words = table_of(FactWord)
expiries = table_of(Expiry)
vectors = table_of(Vector)
index_segments = table_of(IndexSegment)
enrichments = table_of(Enrichment)
suggestions = table_of(Suggestion)
conflicts = table_of(Conflict)
sides = table_of(Side)
rulings = table_of(Ruling)
blocks = table_of(Block)
block_sources = table_of(BlockSource)
receipts = table_of(Receipt)
receipt_records = table_of(ReceiptRecord)
uses = table_of(Use)
recall_days = table_of(RecallDay)
leases = table_of(Lease)
