"""Reading a workspace's entries from the rows of a SQLite store."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from teamlore.contract.fields import has_duplicates
from teamlore.folding import fold_name
from teamlore.search.entries import Entry
from teamlore.store.joins import AUTHORED_VERSIONS, OWNER
from teamlore.store.tables import contents, members, records, versions

_ENTRIES = select(
    *(versions.c.pk, records.c.pk, OWNER),
    *(contents.c.type, contents.c.topic_key, contents.c.project_key),
    *(versions.c.author_id, members.c.name_key, contents.c.claimed_author, contents.c.tags),
    *(contents.c.occurred_at, versions.c.stored_at, versions.c.replaced_at, contents.c.expires_at),
    *(contents.c.confidence, contents.c.slot, contents.c.duplicate_key, contents.c.terms),
).select_from(AUTHORED_VERSIONS)
_BY_KEY = _ENTRIES.where(versions.c.pk.in_(bindparam("keys", expanding=True)))
_BY_RECORD = _ENTRIES.where(
    records.c.workspace_id == bindparam("workspace"), records.c.id.in_(bindparam("ids", expanding=True))
)
# Comparing an expression keeps the planner on the workspace's narrow index, and off the wide rows.
_KEYS = select(contents.c.version_pk).where(
    contents.c.workspace_id == bindparam("workspace"),
    (contents.c.version_pk + 0).between(bindparam("first"), bindparam("last")),
)
# And here it keeps it on one pass over the versions, few of which need their record.
_REPLACED = (
    select(versions.c.pk, OWNER, versions.c.replaced_at)
    .join_from(versions, records, records.c.pk == versions.c.record_pk + 0)
    .where(versions.c.replaced_at.is_not(None), records.c.workspace_id == bindparam("workspace"))
)


def keys_between(connection: Connection, workspace_id: str, after: int, through: int) -> list[int]:
    """Of the workspace's versions that have content, in order."""
    return sorted(connection.scalars(_KEYS, {"workspace": workspace_id, "first": after + 1, "last": through}))


def entries_with(connection: Connection, keys: Sequence[int]) -> list[Entry]:
    """Those that still have content, in order of key."""
    return _split(connection.execute(_BY_KEY, {"keys": keys}))[0]


def versions_of(
    connection: Connection, workspace_id: str, ids: Sequence[str]
) -> tuple[list[Entry], list[int]]:
    """These records' entries, and the keys of their forgotten versions."""
    return _split(connection.execute(_BY_RECORD, {"workspace": workspace_id, "ids": ids}))


def replaced(connection: Connection, workspace_id: str) -> list[tuple[int, str | None, int | None]]:
    """The key, owner and time of each replaced version. Nothing of an entry changes while it is current."""
    return [(key, owner, at) for key, owner, at in connection.execute(_REPLACED, {"workspace": workspace_id})]


def _split(rows: Iterable[Row[*tuple[Any, ...]]]) -> tuple[list[Entry], list[int]]:
    entries, forgotten = [], []
    for row in sorted(rows, key=lambda row: row[0]):
        if row[-1] is None:
            forgotten.append(row[0])
        else:
            entries.append(_entry(row))
    return entries, forgotten


def _entry(row: Row[*tuple[Any, ...]]) -> Entry:
    *first, claimed_author, tags = row[:10]
    *times_and_confidence, slot, duplicate_key, terms = row[10:]
    values: list[Any] = [
        *first,
        claimed_author and _folded(claimed_author),
        _tags(tags),
        *times_and_confidence,
    ]
    values += [slot is not None, duplicate_key if has_duplicates(row[3]) else None, terms]
    return Entry(*values)


_folded = lru_cache(maxsize=1024)(fold_name)


def _tags(stored: str) -> tuple[str, ...]:
    return () if stored == "[]" else tuple(map(_folded, json.loads(stored)))
