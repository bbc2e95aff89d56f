"""People with their sessions and links, what agents recall, and a workspace's epoch."""

import sqlalchemy as sa
from alembic import op

from teamlore.store.ids import INDEXABLE, indexable

revision = "0002"
down_revision = "0001"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
STRING = sa.String().with_variant(sa.Text(collation="C"), "postgresql")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _shorten_topic_keys()
    op.add_column("workspaces", sa.Column("epoch", sa.BigInteger(), nullable=False, server_default="0"))
    op.create_table(
        "people",
        sa.Column("email_key", STRING, nullable=False),
        sa.Column("email", STRING, nullable=False),
        sa.Column("password_hash", STRING, nullable=True),
        sa.Column("operator", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("email_key", name="pk_people"),
    )
    op.create_table(
        "sessions",
        sa.Column("token_hash", sa.LargeBinary(), nullable=False),
        sa.Column("email_key", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["email_key"], ["people.email_key"], name="fk_sessions_email_key", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("token_hash", name="pk_sessions"),
    )
    op.create_index("ix_sessions_email_key", "sessions", ["email_key"])
    op.create_table(
        "invitations",
        sa.Column("token_hash", sa.LargeBinary(), nullable=False),
        sa.Column("purpose", STRING, nullable=False),
        sa.Column("email", STRING, nullable=True),
        sa.Column("email_key", STRING, nullable=True),
        sa.Column("workspace_id", TEXT, nullable=True),
        sa.Column("role", STRING, nullable=True),
        sa.Column("invited_by", STRING, nullable=True),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_invitations_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("token_hash", name="pk_invitations"),
    )
    op.create_index("ix_invitations_workspace_id", "invitations", ["workspace_id"])
    op.create_table(
        "uses",
        sa.Column("record_pk", KEY, autoincrement=False, nullable=False),
        sa.Column("agent_id", STRING, nullable=False),
        sa.Column("workspace_id", STRING, nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("first_at", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["record_pk"], ["records.pk"], name="fk_uses_record_pk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("record_pk", "agent_id", name="pk_uses"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_uses_workspace_id", "uses", ["workspace_id"])
    op.create_table(
        "recall_days",
        sa.Column("workspace_id", TEXT, nullable=False),
        sa.Column("day", sa.BigInteger(), nullable=False),
        sa.Column("agent_id", STRING, nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_recall_days_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("workspace_id", "day", "agent_id", name="pk_recall_days"),
        sqlite_with_rowid=False,
    )


def _shorten_topic_keys() -> None:
    contents = sa.table("contents", sa.column("topic_key", STRING))
    key = contents.c.topic_key
    for long in op.get_bind().scalars(sa.select(key).distinct().where(sa.func.length(key) > INDEXABLE)).all():
        op.execute(contents.update().where(key == long).values(topic_key=indexable(long)))
