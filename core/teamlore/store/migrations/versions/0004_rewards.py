"""The ledger of rewards, provider keys, and what confirmation knows of a report."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
STRING = sa.String().with_variant(sa.Text(collation="C"), "postgresql")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
BIG, BYTES = sa.BigInteger(), sa.LargeBinary()


def upgrade() -> None:
    _confirmation()
    _earning()
    _settling()
    _publishing()


def _confirmation() -> None:
    for name in ("attempts", "check_at"):
        op.add_column("usage_reports", sa.Column(name, BIG, nullable=False, server_default="0"))
    for name, kind in (("decided_at", BIG), ("cost_micros", BIG), ("reason", STRING)):
        op.add_column("usage_reports", sa.Column(name, kind, nullable=True))
    op.create_index(
        "ix_usage_reports_status_workspace_id_check_at_pk",
        "usage_reports",
        ["status", "workspace_id", "check_at", "pk"],
    )
    op.create_table(
        "provider_keys",
        sa.Column("workspace_id", TEXT, nullable=False),
        sa.Column("provider", STRING, nullable=False),
        sa.Column("sealed", BYTES, nullable=False),
        sa.Column("set_at", BIG, nullable=False),
        sa.Column("failures", BIG, nullable=False),
        sa.Column("check_at", BIG, nullable=False),
        sa.Column("problem", STRING, nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name="fk_provider_keys_workspace_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("workspace_id", "provider", name="pk_provider_keys"),
    )


def _earning() -> None:
    op.create_table(
        "repeats",
        sa.Column("version_pk", KEY, autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(
            ["version_pk"], ["contents.version_pk"], name="fk_repeats_version_pk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("version_pk", name="pk_repeats"),
    )
    op.create_table(
        "earners",
        sa.Column("workspace_id", STRING, nullable=False),
        sa.Column("enrolled_at", BIG, nullable=True),
        sa.Column("payout_address", STRING, nullable=True),
        sa.Column("address_set_at", BIG, nullable=True),
        sa.Column("address_set_by", STRING, nullable=True),
        sa.Column("earlier_addresses", STRING, nullable=True),
        sa.Column("settled_address", STRING, nullable=True),
        sa.Column("held", STRING, nullable=False),
        sa.Column("carried", STRING, nullable=True),
        sa.PrimaryKeyConstraint("workspace_id", name="pk_earners"),
    )
    op.create_table(
        "earnings",
        sa.Column("ticket", BYTES, nullable=False),
        sa.Column("workspace_id", STRING, nullable=False),
        sa.Column("layer", STRING, nullable=False),
        sa.Column("units", BIG, nullable=False),
        sa.Column("agent_id", STRING, nullable=True),
        sa.Column("record_id", STRING, nullable=True),
        sa.Column("reader_id", STRING, nullable=True),
        sa.Column("earned_at", BIG, nullable=False),
        sa.Column("period", BIG, nullable=True),
        sa.PrimaryKeyConstraint("ticket", name="pk_earnings"),
    )
    op.create_index("ix_earnings_period_earned_at", "earnings", ["period", "earned_at"])
    op.create_index(
        "ix_earnings_workspace_id_layer_earned_at", "earnings", ["workspace_id", "layer", "earned_at"]
    )


def _settling() -> None:
    ledger = op.create_table(
        "ledger",
        sa.Column("id", BIG, autoincrement=False, nullable=False),
        sa.Column("settled_until", BIG, nullable=False),
        sa.Column("total", STRING, nullable=False),
        sa.Column("chain_id", BIG, nullable=True),
        sa.Column("contract", STRING, nullable=True),
        sa.Column("served_root", BYTES, nullable=True),
        sa.Column("report", STRING, nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_ledger"),
    )
    op.execute(ledger.insert().values(id=1, settled_until=0, total="0"))
    op.create_table(
        "accruals",
        sa.Column("workspace_id", STRING, nullable=False),
        sa.Column("period", BIG, nullable=False),
        sa.Column("layer", STRING, nullable=False),
        sa.Column("address", STRING, nullable=True),
        sa.Column("units", BIG, nullable=False),
        sa.Column("paid", STRING, nullable=False),
        sa.PrimaryKeyConstraint("workspace_id", "period", "layer", name="pk_accruals"),
    )
    op.create_table(
        "totals",
        sa.Column("address", STRING, nullable=False),
        sa.Column("total", STRING, nullable=False),
        sa.PrimaryKeyConstraint("address", name="pk_totals"),
    )
    op.create_table(
        "loose_periods",
        sa.Column("start", BIG, autoincrement=False, nullable=False),
        sa.Column("body", BYTES, nullable=False),
        sa.PrimaryKeyConstraint("start", name="pk_loose_periods"),
    )


def _publishing() -> None:
    op.create_table(
        "distributions",
        sa.Column("number", BIG, autoincrement=False, nullable=False),
        sa.Column("root", BYTES, nullable=False),
        sa.Column("inputs_hash", BYTES, nullable=False),
        sa.Column("total", STRING, nullable=False),
        sa.Column("settled_until", BIG, nullable=False),
        sa.Column("built_at", BIG, nullable=False),
        sa.Column("inputs", BYTES, nullable=False),
        sa.Column("tree", BYTES, nullable=True),
        sa.PrimaryKeyConstraint("number", name="pk_distributions"),
        sa.UniqueConstraint("root", name="uq_distributions_root"),
    )
    op.create_table(
        "proposals",
        sa.Column("transaction_hash", BYTES, nullable=False),
        sa.Column("sender", STRING, nullable=False),
        sa.Column("nonce", BIG, nullable=False),
        sa.Column("root", BYTES, nullable=False),
        sa.Column("signed", BYTES, nullable=False),
        sa.Column("fees", STRING, nullable=False),
        sa.Column("signed_at", BIG, nullable=False),
        sa.PrimaryKeyConstraint("transaction_hash", name="pk_proposals"),
    )
