"""Reading versions from the store."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Select, and_, bindparam, or_, select

from teamlore.access.context import Context
from teamlore.access.visibility import may_see, visible
from teamlore.contract.fields import EVERY_PROJECT
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.folding import fold_name, fold_value
from teamlore.memory.content import Content, Link, topic_key
from teamlore.memory.fitting import echoed
from teamlore.store.database import batches
from teamlore.store.joins import AUTHORED_VERSIONS, OWNER
from teamlore.store.tables import contents, members, records, versions

_COLUMNS = (
    *(versions.c.pk, versions.c.id, versions.c.number, versions.c.parents),
    *(versions.c.author_id, members.c.name, members.c.kind, versions.c.stored_at, versions.c.replaced_at),
    *(OWNER, records.c.workspace_id, records.c.pk, records.c.id, records.c.author_id, records.c.created_at),
    *(records.c.forgotten_at, versions.c.imported, contents.c.slot, contents.c.duplicate_key),
    *(contents.c.text, contents.c.occurred_at, contents.c.topic, contents.c.type, versions.c.owner_id),
    *(contents.c.project, contents.c.tags, contents.c.source, contents.c.confidence, contents.c.expires_at),
    *(contents.c.fact_key, contents.c.fact_value, contents.c.fact_context),
    *(contents.c.claimed_author, contents.c.external_id, contents.c.links),
)
_HEAD_COLUMNS = 19
VERSIONS: Select[*tuple[Any, ...]] = select(*_COLUMNS).select_from(AUTHORED_VERSIONS)
"""Narrow it, then pass it to `load`. Statements on hot paths are built once, as building is the slow part."""

KEYS: Any = bindparam("keys", expanding=True)
CURRENT = versions.c.replaced_at.is_(None)
_IN_WORKSPACE = records.c.workspace_id == bindparam("workspace")
_BY_PK = VERSIONS.where(versions.c.pk.in_(KEYS))
_HEADS = VERSIONS.where(_IN_WORKSPACE, records.c.id.in_(KEYS), CURRENT)
_HISTORIES = VERSIONS.where(records.c.pk.in_(KEYS)).order_by(
    versions.c.number, versions.c.stored_at, versions.c.id
)

Rank = tuple[int, int, str]
"""A version's number, time of storing and id."""


class Stored(NamedTuple):
    """One version with its record. `content` is None once the record is forgotten."""

    pk: int
    id: str
    number: int
    parents_json: str
    author_id: str
    author_name: str
    author_kind: str
    stored_at: int
    replaced_at: int | None
    owner_id: str | None
    workspace_id: str
    record_pk: int
    record_id: str
    record_author_id: str
    record_created_at: int
    forgotten_at: int | None
    imported: bool
    slot: bytes | None
    duplicate_key: bytes | None
    written_private: bool
    content: Content | None

    @property
    def said(self) -> Content:
        """The content, where the code has made sure that there is some."""
        assert self.content is not None
        return self.content

    @property
    def value(self) -> str | None:
        """The fact's value, as it is compared."""
        return fold_value(self.content.fact_value) if self.content and self.content.fact_value else None

    @property
    def position(self) -> tuple[int, str]:
        """Orders records by first writing, the same way in every store."""
        return self.record_created_at, self.record_id

    @property
    def parents(self) -> tuple[str, ...]:
        return decoded(self.parents_json)

    @property
    def rank(self) -> Rank:
        """Orders a record's versions, the same way in every store. The highest is current."""
        return self.number, self.stored_at, self.id

    def is_current(self, as_of: int | None) -> bool:
        if as_of is None:
            return self.replaced_at is None
        return self.stored_at <= as_of and (self.replaced_at is None or as_of < self.replaced_at)

    def is_live(self, moment: int) -> bool:
        """Neither forgotten nor expired."""
        return self.content is not None and (
            self.content.expires_at is None or moment < self.content.expires_at
        )


def load(context: Context, statement: Select[*tuple[Any, ...]], **values: Any) -> list[Stored]:
    """Run a narrowed `VERSIONS`. It applies no visibility."""
    return [_stored(row) for row in context.connection.execute(statement, values).all()]


def load_keyed(
    context: Context, statement: Select[*tuple[Any, ...]], keys: Iterable[Any], **values: Any
) -> list[Stored]:
    """`load` for a statement that takes any number of `keys`."""
    return [
        version
        for batch in batches(list(dict.fromkeys(keys)))
        for version in load(context, statement, keys=batch, **values)
    ]


def by_pk(context: Context, pks: Iterable[int]) -> dict[int, Stored]:
    """Versions by their keys. It applies no visibility."""
    return {version.pk: version for version in load_keyed(context, _BY_PK, pks)}


def all_heads(context: Context, record_ids: Iterable[str]) -> list[Stored]:
    """The current versions of those records, tombstones too. It applies no visibility."""
    return load_keyed(context, _HEADS, record_ids, workspace=context.workspace_id)


def heads(context: Context, record_ids: Iterable[str]) -> dict[str, Stored]:
    """The current versions, tombstones too, of those records that the caller may see."""
    found = all_heads(context, record_ids)
    return {version.record_id: version for version in found if may_see(context.caller, version.owner_id)}


def head(context: Context, record_id: str) -> Stored:
    """One of `heads`. A hidden record gets the same refusal as a missing one."""
    found = heads(context, [record_id]).get(record_id)
    if found is None:
        raise no_such_record(record_id)
    return found


def histories(context: Context, record_pks: Iterable[int]) -> Mapping[int, list[Stored]]:
    """Each record's versions that the caller may see, oldest first."""
    found: dict[int, list[Stored]] = {pk: [] for pk in record_pks}
    for version in load_keyed(context, _HISTORIES, found):
        if may_see(context.caller, version.owner_id):
            found[version.record_pk].append(version)
    return found


def hidden_ids(context: Context, record_pk: int) -> set[str]:
    """The ids of a record's private versions that the caller may not see."""
    found = select(versions.c.id, versions.c.owner_id).where(versions.c.record_pk == record_pk)
    return {id for id, owner_id in context.connection.execute(found) if not may_see(context.caller, owner_id)}


def with_id(version_ids: Iterable[str]) -> ColumnElement[bool]:
    """Pick among the versions of records that another condition names.

    The id is kept from its index, where SQLite would look up every id under every record.
    """
    return (versions.c.id + "").in_(set(version_ids))


def selection(
    context: Context, *, topic: str | None = None, project: str | None = None, as_of: int | None = None
) -> list[ColumnElement[bool]]:
    """Conditions for the versions that the caller may see and that are, or were, current."""
    where = [records.c.workspace_id == context.workspace_id, visible(OWNER, context.caller)]
    if as_of is None:
        where.append(CURRENT)
    else:
        where += [versions.c.stored_at <= as_of, or_(CURRENT, versions.c.replaced_at > as_of)]
    return where + subject(context, topic, project)


def subject(context: Context, topic: str | None, project: str | None) -> list[ColumnElement[bool]]:
    """Conditions for a topic, and for a project together with the global records."""
    where = []
    if topic:
        where += [contents.c.workspace_id == context.workspace_id, contents.c.topic_key == topic_key(topic)]
    if key := project_filter(project):
        where.append(or_(contents.c.project_key == key, contents.c.project_key.is_(None)))
    return where


def live_at(moment: int | ColumnElement[Any]) -> ColumnElement[bool]:
    """`Stored.is_live` as a condition."""
    unexpired = or_(contents.c.expires_at.is_(None), contents.c.expires_at > moment)
    return and_(records.c.forgotten_at.is_(None), unexpired)


def project_filter(project: str | None) -> str | None:
    """The folded project that a request narrows to, if it does."""
    return fold_name(project) if project and project != EVERY_PROJECT else None


def no_such_record(record_id: str) -> TeamloreError:
    """The refusal for a record that is missing or hidden."""
    record_id = echoed(record_id)
    return TeamloreError(
        ErrorCode.NOT_FOUND,
        f"There is no record {record_id}. Take the id from a recall's refs, or from inspect.",
        {"recordId": record_id},
    )


def was_forgotten(record_id: str, next_step: str) -> TeamloreError:
    """The refusal for a tombstone."""
    return TeamloreError(
        ErrorCode.NOT_FOUND, f"The record {record_id} was forgotten. {next_step}", {"recordId": record_id}
    )


def _stored(row: Row[*tuple[Any, ...]]) -> Stored:
    text, occurred_at, topic, type, owner_id, project, tags, *middle, links = row[_HEAD_COLUMNS:]
    private = owner_id is not None
    content = None
    if text is not None:
        said: list[Any] = [text, occurred_at, topic, type, "private" if private else "workspace", project]
        said += [decoded(tags), *middle, tuple([Link(*link) for link in decoded(links)])]
        content = Content(*said)
    return Stored._make((*row[:_HEAD_COLUMNS], private, content))


def decoded(stored_list: str) -> tuple[Any, ...]:
    """A list column's members. Most are empty, and skip the parser."""
    return () if stored_list == "[]" else tuple(json.loads(stored_list))
