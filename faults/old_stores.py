"""A store in an earlier schema, with today's rows as far as it has their columns."""

from alembic import command
from alembic.config import Config
from sqlalchemy import Engine, MetaData, create_engine, delete, insert, select

from teamlore.store import schema


def copy_into_revision(arguments: list[str]) -> int:
    """A program for a process of its own. It takes the two stores' URLs, and the revision."""
    source_url, target_url, revision = arguments
    today, old = MetaData(), MetaData()
    with _engine(source_url).connect() as source, _engine(target_url).begin() as target:
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", str(schema._MIGRATIONS))
        command.upgrade(config, revision)
        for tables, connection in ((today, source), (old, target)):
            tables.reflect(connection, only=lambda name, _: not name.startswith(("search_", "alembic_")))
        for table in old.sorted_tables:
            if table.name in today.tables:
                shared = [column for column in today.tables[table.name].c if column.name in table.c]
                if rows := [dict(row) for row in source.execute(select(*shared)).mappings()]:
                    target.execute(delete(table))
                    target.execute(insert(table), rows)
        if target.dialect.name == "postgresql":
            for table in (table for table in old.sorted_tables if "pk" in table.c):
                sequence = f"pg_get_serial_sequence('{table.name}', 'pk')"
                target.exec_driver_sql(f"SELECT setval({sequence}, max(pk)) FROM {table.name}")
    return 0


def _engine(url: str) -> Engine:
    return create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
