"""Moving every row of one store into another, whatever their engines."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, delete, func, insert, select, text
from sqlalchemy.exc import DataError

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.store.database import lock_installation
from teamlore.store.tables import metadata, store_facts, workspaces

_BATCH = 500
_COPIED = [table for table in metadata.sorted_tables if not table.info.get("derived")]


def streamed(
    connection: Connection, statement: Select[*tuple[Any, ...]]
) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """The rows in batches, each short enough for an IN clause. Only one is in memory at a time."""
    with connection.execute(statement.execution_options(yield_per=_BATCH)) as result:
        yield from result.partitions()


def row_counts(connection: Connection) -> dict[str, int]:
    """How many rows each copied table has."""
    return {
        table.name: connection.execute(select(func.count()).select_from(table)).scalar_one()
        for table in _COPIED
    }


def lock_everything(connection: Connection) -> None:
    """Wait for the writes under way, and hold off all others. It must be the transaction's first lock."""
    if connection.dialect.name == "postgresql":
        # Every write begins by reading the store's id here. One that waited only for its workspace's row
        # would go on under the old id, or find that the row it waited for is gone. No read needs the table.
        connection.execute(text(f"LOCK TABLE {store_facts.name} IN ACCESS EXCLUSIVE MODE"))
        # This connection lies idle while the other store is worked on.
        connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = '30min'"))
    lock_installation(connection)
    connection.execute(select(workspaces.c.id).order_by(workspaces.c.id).with_for_update())


def replace_rows(source: Connection, target: Connection) -> None:
    """Make the target's tables hold the source's rows and no others. The caller locks it, and commits."""
    # Not TRUNCATE, which would show empty tables to a read that began earlier.
    for table in reversed(metadata.sorted_tables):
        target.execute(delete(table))
    for table in _COPIED:
        names = [column.name for column in table.columns]
        for rows in streamed(source, select(table).order_by(*table.primary_key)):
            try:
                target.execute(insert(table), [dict(zip(names, row, strict=True)) for row in rows])
            except DataError as error:
                raise _incomplete(f"a value in the table {table.name} does not fit this database") from error
    theirs, ours = row_counts(source), row_counts(target)
    for name in theirs:
        if theirs[name] != ours[name]:
            raise _incomplete(f"the table {name} got {ours[name]:,} rows in place of {theirs[name]:,}")
    if target.dialect.name == "postgresql":
        _advance_sequences(target)
        # Until autovacuum came, every plan would expect the tables as they were.
        target.execute(text(f"ANALYZE {', '.join(table.name for table in metadata.sorted_tables)}"))


def _advance_sequences(connection: Connection) -> None:
    """Never back, because a sequence keeps its new value even if the transaction fails."""
    for table in metadata.sorted_tables:
        if (key := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            highest = select(func.max(key)).scalar_subquery()
            connection.execute(select(func.setval(sequence, func.greatest(highest, func.nextval(sequence)))))


def _incomplete(cause: str) -> TeamloreError:
    return TeamloreError(
        ErrorCode.INTERNAL,
        f"The copy was given up, and nothing was changed: {cause}. "
        "Run teamlore doctor, and please report it.",
    )
