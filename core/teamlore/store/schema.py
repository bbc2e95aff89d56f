"""Which schema a store has, and bringing it up to date."""

from functools import cache
from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

from teamlore.errors import ErrorCode, TeamloreError

_MIGRATIONS = Path(__file__).with_name("migrations")
REVISION = select(table("alembic_version", column("version_num")))
MOVED = "moved from "
"""Begins the revision of a store that another has taken over from."""


@cache
def known_revisions() -> list[str]:
    """Oldest first. They are read from the files' names, so that opening a store need not load Alembic."""
    return sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9][0-9][0-9][0-9]_*.py"))


def is_current(connection: Connection, where: str) -> bool:
    """Whether no migration is due. A newer release's store, or a foreign database, is refused."""
    names = inspect(connection).get_table_names()
    revision = connection.scalar(REVISION) if "alembic_version" in names else None
    if names and (revision is None or "store_facts" not in names):
        raise TeamloreError(
            ErrorCode.UNAVAILABLE,
            f"{where} is another program's database, so it was left untouched. "
            "Point TEAMLORE_HOME or TEAMLORE_DATABASE_URL somewhere else.",
        )
    if revision is not None:
        refuse_newer(revision, where)
    return revision == known_revisions()[-1]


def refuse_newer(revision: str, where: str) -> None:
    """Raise if this release does not know the revision."""
    if revision.startswith(MOVED):
        raise TeamloreError(
            ErrorCode.UNAVAILABLE,
            f"The store at {where} was moved to PostgreSQL. "
            "Restart this process, or set TEAMLORE_DATABASE_URL to the new database.",
        )
    if revision not in known_revisions():
        raise TeamloreError(
            ErrorCode.UNAVAILABLE,
            f"The store at {where} was written by a newer release of Teamlore, so it was left untouched. "
            "Upgrade Teamlore to open it.",
            {"storeRevision": revision, "knownRevision": known_revisions()[-1]},
        )


def upgrade(connection: Connection) -> None:
    """Apply every migration that is due. The caller holds the write lock, and commits."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
