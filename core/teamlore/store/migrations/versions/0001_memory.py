"""Workspaces, members, the event log, records, conflicts, blocks, receipts and usage reports."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
STRING = sa.String().with_variant(sa.Text(collation="C"), "postgresql")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SAID = {
    "contents": (
        *("topic", "project", "fact_key", "fact_context", "claimed_author", "external_id", "salt"),
        *("fact_value", "source", "tags", "links", "terms", "text"),
    ),
    "fact_words": ("word",),
    "receipts": ("fingerprint",),
    "rulings": ("rationale", "salt"),
}


def upgrade() -> None:
    op.create_table(
        "leases",
        sa.Column("name", STRING, nullable=False),
        sa.Column("holder", STRING, nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_leases"),
    )
    op.create_table(
        "store_facts",
        sa.Column("name", STRING, nullable=False),
        sa.Column("value", STRING, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_store_facts"),
    )
    op.create_table(
        "workspaces",
        sa.Column("id", STRING, nullable=False),
        sa.Column("name", STRING, nullable=False),
        sa.Column("name_key", STRING, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("last_event", sa.BigInteger(), nullable=False),
        sa.Column("last_vector", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_workspaces"),
        sa.UniqueConstraint("name_key", name="uq_workspaces_name_key"),
    )
    op.create_table(
        "blocks",
        sa.Column("pk", KEY, nullable=False),
        sa.Column("workspace_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("id", STRING, nullable=False),
        sa.Column("selector", sa.LargeBinary(), nullable=False),
        sa.Column("owner_id", STRING, nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_blocks_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pk", name="pk_blocks"),
        sa.UniqueConstraint("workspace_id", "selector", name="uq_blocks_workspace_id_selector"),
    )
    op.create_table(
        "conflicts",
        sa.Column("pk", KEY, nullable=False),
        sa.Column("workspace_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("id", STRING, nullable=False),
        sa.Column("kind", STRING, nullable=False),
        sa.Column("slot", sa.LargeBinary(), nullable=True),
        sa.Column("owner_id", STRING, nullable=True),
        sa.Column("status", STRING, nullable=False),
        sa.Column("revision", KEY, nullable=False),
        sa.Column("previous_id", STRING, nullable=True),
        sa.Column("detected_at", sa.BigInteger(), nullable=False),
        sa.Column("closed_at", sa.BigInteger(), nullable=True),
        sa.Column("lifted_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_conflicts_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pk", name="pk_conflicts"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_conflicts_workspace_id_id"),
    )
    op.create_index("ix_conflicts_slot", "conflicts", ["slot"])
    op.create_index("ix_conflicts_workspace_id_status", "conflicts", ["workspace_id", "status"])
    op.create_table(
        "events",
        sa.Column("workspace_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("logged_at", sa.BigInteger(), nullable=False),
        sa.Column("origin_id", STRING, nullable=False),
        sa.Column("origin_seq", sa.BigInteger(), nullable=False),
        sa.Column("origin_at", sa.BigInteger(), nullable=False),
        sa.Column("kind", STRING, nullable=False),
        sa.Column("actor_id", STRING, nullable=True),
        sa.Column("subject_id", STRING, nullable=False),
        sa.Column("details", STRING, nullable=False),
        sa.Column("content_hash", STRING, nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_events_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("workspace_id", "seq", name="pk_events"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "members",
        sa.Column("workspace_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("id", STRING, nullable=False),
        sa.Column("kind", STRING, nullable=False),
        sa.Column("name", STRING, nullable=False),
        sa.Column("name_key", STRING, nullable=False),
        sa.Column("role", STRING, nullable=True),
        sa.Column("grants", STRING, nullable=False),
        sa.Column("key_hash", sa.LargeBinary(), nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("revoked_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_members_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("workspace_id", "id", name="pk_members"),
        sa.UniqueConstraint("key_hash", name="uq_members_key_hash"),
        sa.UniqueConstraint("workspace_id", "name_key", name="uq_members_workspace_id_name_key"),
    )
    op.create_table(
        "receipts",
        sa.Column("pk", KEY, nullable=False),
        sa.Column("workspace_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("key_digest", sa.LargeBinary(), nullable=False),
        sa.Column("operation", STRING, nullable=False),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=True),
        sa.Column("outcome", STRING, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_receipts_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pk", name="pk_receipts"),
        sa.UniqueConstraint("workspace_id", "key_digest", name="uq_receipts_workspace_id_key_digest"),
    )
    op.create_table(
        "records",
        sa.Column("pk", KEY, nullable=False),
        sa.Column("workspace_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("id", STRING, nullable=False),
        sa.Column("author_id", STRING, nullable=False),
        sa.Column("owner_id", STRING, nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("external_digest", sa.LargeBinary(), nullable=True),
        sa.Column("forgotten_at", sa.BigInteger(), nullable=True),
        sa.Column("forgotten_by", STRING, nullable=True),
        sa.Column("forget_reason", STRING, nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_records_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pk", name="pk_records"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_records_workspace_id_id"),
    )
    op.create_index("ix_records_workspace_id_created_at_id", "records", ["workspace_id", "created_at", "id"])
    op.create_index("ix_records_workspace_id_external_digest", "records", ["workspace_id", "external_digest"])
    op.create_table(
        "usage_reports",
        sa.Column("pk", KEY, nullable=False),
        sa.Column("workspace_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("provider", STRING, nullable=False),
        sa.Column("generation_id", STRING, nullable=False),
        sa.Column("agent_id", STRING, nullable=False),
        sa.Column("model", STRING, nullable=True),
        sa.Column("reported_tokens", sa.BigInteger(), nullable=True),
        sa.Column("reported_cost_micros", sa.BigInteger(), nullable=True),
        sa.Column("status", STRING, nullable=False),
        sa.Column("reported_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_usage_reports_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pk", name="pk_usage_reports"),
        sa.UniqueConstraint(
            "workspace_id",
            "provider",
            "generation_id",
            name="uq_usage_reports_workspace_id_provider_generation_id",
        ),
    )
    op.create_table(
        "block_sources",
        sa.Column("block_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("record_pk", KEY, autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(
            ["block_pk"], ["blocks.pk"], name="fk_block_sources_block_pk", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["record_pk"], ["records.pk"], name="fk_block_sources_record_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("block_pk", "record_pk", name="pk_block_sources"),
    )
    op.create_index("ix_block_sources_record_pk", "block_sources", ["record_pk"])
    op.create_table(
        "receipt_records",
        sa.Column("record_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("receipt_pk", KEY, autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(
            ["receipt_pk"], ["receipts.pk"], name="fk_receipt_records_receipt_pk", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["record_pk"], ["records.pk"], name="fk_receipt_records_record_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record_pk", "receipt_pk", name="pk_receipt_records"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_receipt_records_receipt_pk", "receipt_records", ["receipt_pk"])
    op.create_table(
        "rulings",
        sa.Column("conflict_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("id", STRING, nullable=False),
        sa.Column("binding", sa.Boolean(), nullable=False),
        sa.Column("author_id", STRING, nullable=False),
        sa.Column("outcome", STRING, nullable=False),
        sa.Column("chosen_version_pk", sa.BigInteger(), nullable=True),
        sa.Column("rationale", STRING, nullable=False),
        sa.Column("salt", sa.LargeBinary(), nullable=True),
        sa.Column("made_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["conflict_pk"], ["conflicts.pk"], name="fk_rulings_conflict_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("conflict_pk", "id", name="pk_rulings"),
    )
    op.create_table(
        "versions",
        sa.Column("pk", KEY, nullable=False),
        sa.Column("record_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("id", STRING, nullable=False),
        sa.Column("number", KEY, nullable=False),
        sa.Column("parents", STRING, nullable=False),
        sa.Column("author_id", STRING, nullable=False),
        sa.Column("owner_id", STRING, nullable=True),
        sa.Column("imported", sa.Boolean(), nullable=False),
        sa.Column("stored_at", sa.BigInteger(), nullable=False),
        sa.Column("replaced_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["record_pk"], ["records.pk"], name="fk_versions_record_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pk", name="pk_versions"),
        sa.UniqueConstraint("record_pk", "id", name="uq_versions_record_pk_id"),
    )
    op.create_table(
        "contents",
        sa.Column("version_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("workspace_id", STRING, nullable=False),
        sa.Column("type", STRING, nullable=False),
        sa.Column("topic_key", STRING, nullable=False),
        sa.Column("project_key", STRING, nullable=True),
        sa.Column("slot", sa.LargeBinary(), nullable=True),
        sa.Column("duplicate_key", sa.LargeBinary(), nullable=False),
        sa.Column("occurred_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=True),
        sa.Column("confidence", sa.Float(), nullable=True),
        sa.Column("topic", STRING, nullable=False),
        sa.Column("project", STRING, nullable=True),
        sa.Column("fact_key", STRING, nullable=True),
        sa.Column("fact_context", STRING, nullable=True),
        sa.Column("claimed_author", STRING, nullable=True),
        sa.Column("external_id", STRING, nullable=True),
        sa.Column("salt", sa.LargeBinary(), nullable=False),
        sa.Column("fact_value", STRING, nullable=True),
        sa.Column("source", STRING, nullable=True),
        sa.Column("tags", STRING, nullable=False),
        sa.Column("links", STRING, nullable=False),
        sa.Column("terms", STRING, nullable=False),
        sa.Column("text", STRING, nullable=False),
        sa.ForeignKeyConstraint(
            ["version_pk"], ["versions.pk"], name="fk_contents_version_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("version_pk", name="pk_contents"),
    )
    op.create_index("ix_contents_duplicate_key", "contents", ["duplicate_key"])
    op.create_index("ix_contents_slot", "contents", ["slot"])
    op.create_index("ix_contents_workspace_id_topic_key", "contents", ["workspace_id", "topic_key"])
    op.create_table(
        "sides",
        sa.Column("conflict_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("version_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("joined_at", sa.BigInteger(), nullable=False),
        sa.Column("left_at", sa.BigInteger(), nullable=True),
        sa.Column("overruled", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["conflict_pk"], ["conflicts.pk"], name="fk_sides_conflict_pk", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["version_pk"], ["versions.pk"], name="fk_sides_version_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("conflict_pk", "version_pk", name="pk_sides"),
    )
    op.create_index("ix_sides_version_pk", "sides", ["version_pk"])
    op.create_table(
        "expiries",
        sa.Column("version_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("workspace_id", STRING, nullable=False),
        sa.Column("logged", sa.Boolean(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["version_pk"], ["contents.version_pk"], name="fk_expiries_version_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("version_pk", name="pk_expiries"),
    )
    op.create_index(
        "ix_expiries_workspace_id_logged_due_at", "expiries", ["workspace_id", "logged", "due_at"]
    )
    op.create_table(
        "fact_words",
        sa.Column("version_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("word", STRING, nullable=False),
        sa.Column("workspace_id", STRING, nullable=False),
        sa.ForeignKeyConstraint(
            ["version_pk"], ["contents.version_pk"], name="fk_fact_words_version_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("version_pk", "word", name="pk_fact_words"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_fact_words_workspace_id_word_version_pk", "fact_words", ["workspace_id", "word", "version_pk"]
    )
    op.create_table(
        "links",
        sa.Column("version_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("kind", STRING, nullable=False),
        sa.Column("target_id", STRING, nullable=False),
        sa.ForeignKeyConstraint(
            ["version_pk"], ["contents.version_pk"], name="fk_links_version_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("version_pk", "kind", "target_id", name="pk_links"),
    )
    op.create_index("ix_links_target_id", "links", ["target_id"])
    op.create_table(
        "vectors",
        sa.Column("version_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("model", STRING, nullable=False),
        sa.Column("workspace_id", STRING, nullable=False),
        sa.Column("serial", sa.BigInteger(), nullable=False),
        sa.Column("embedding", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["version_pk"], ["contents.version_pk"], name="fk_vectors_version_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("version_pk", "model", name="pk_vectors"),
    )
    op.create_index("ix_vectors_workspace_id_serial", "vectors", ["workspace_id", "serial"])
    if op.get_bind().dialect.name == "postgresql":
        # The planner's samples of these would outlive a forget.
        for table, columns in SAID.items():
            for column in columns:
                op.execute(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")
