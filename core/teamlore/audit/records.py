"""Records against the log: their versions, contents and tombstones, and the rows that find them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, Row, Table, select

from teamlore.access.members import ADMINISTRATOR, member_id
from teamlore.audit.log import changed, differences, gone, guarded, histories, not_logged, unlogged
from teamlore.audit.results import Finding, found
from teamlore.memory.content import Content, Link, topic_key
from teamlore.memory.similar_keys import key_words
from teamlore.memory.stored import decoded
from teamlore.memory.versioning import external_digest
from teamlore.redaction import PLACEHOLDER
from teamlore.search.terms import document_terms
from teamlore.store.database import batches
from teamlore.store.events import VERSION_KINDS, Event, EventKind
from teamlore.store.tables import contents, expiries, fact_words, links, records, versions

VERSIONS = select(versions, contents).select_from(versions.outerjoin(contents))
"""A row's `version_pk` is null if it has no content."""

_EXPIRY = (EventKind.RECORD_EXPIRED, EventKind.RECORD_UNEXPIRED)
_AIDS = (links, fact_words, expiries)


def content_in(row: Row[Any]) -> Content:
    """What a row of `VERSIONS` says."""
    said = {field.name: getattr(row, field.name) for field in fields(Content) if field.name != "scope"}
    said["scope"] = "workspace" if row.owner_id is None else "private"
    said["tags"] = decoded(row.tags)
    said["links"] = tuple(Link(*link) for link in decoded(row.links))
    return Content(**said)


def check_records(
    connection: Connection, workspace_id: str, instants: Mapping[str, int | None]
) -> Iterator[Finding]:
    """Every finding. `instants` is the log's."""
    yield from unlogged(connection, workspace_id, "record", records)
    own = select(versions.c.pk).join(records).where(records.c.workspace_id == workspace_id)
    said = select(contents.c.version_pk).filter_by(workspace_id=workspace_id)
    for pk in connection.scalars(said.except_(own)).all():
        yield found("contents", f"version_pk {pk}", "It belongs to no version of this workspace.")
    for some in histories(connection, workspace_id, "record"):
        batch = _Batch(connection, workspace_id, list(some), instants)
        for id, history in some.items():
            yield from guarded("records", id, batch.check, id, history)


class _Batch:
    """The rows of some records."""

    def __init__(
        self, connection: Connection, workspace_id: str, ids: list[str], instants: Mapping[str, int | None]
    ) -> None:
        self._workspace_id, self._instants = workspace_id, instants
        own = select(records).where(records.c.workspace_id == workspace_id, records.c.id.in_(ids))
        self._records = {row.id: row for row in connection.execute(own)}
        self._versions: dict[int, dict[str, Row[Any]]] = defaultdict(dict)
        theirs = versions.c.record_pk.in_([row.pk for row in self._records.values()])
        for row in connection.execute(VERSIONS.where(theirs)):
            self._versions[row.record_pk][row.id] = row
        self._aids: dict[tuple[Table, int], set[tuple[Any, ...]]] = defaultdict(set)
        for pks in batches([row.pk for rows in self._versions.values() for row in rows.values()]):
            for table in _AIDS:
                for pk, *values in connection.execute(select(table).where(table.c.version_pk.in_(pks))):
                    self._aids[table, pk].add(tuple(values))

    def check(self, id: str, history: list[Event]) -> Iterator[Finding]:
        logged: dict[str, list[Event]] = defaultdict(list)
        for event in history:
            if event.kind in VERSION_KINDS:
                logged[event.details["version"]].append(event)
        forgets = [event for event in history if event.kind == EventKind.RECORD_FORGOTTEN]
        record = self._records.get(id)
        if record is None or not logged:
            if record is not None or logged:
                yield gone("records", id) if logged else not_logged("records", id)
            return
        rows = self._versions[record.pk]
        yield from (not_logged("versions", f"{id}/{other}") for other in rows if other not in logged)
        yield from _check_origin(record, [event for event in history if event.kind in VERSION_KINDS])
        yield from self._check_tombstone(record, forgets[-1] if forgets else None)

        order = sorted(logged, key=lambda version: _rank(logged[version][-1]))
        times = [logged[version][-1].details["storedAt"] for version in order]
        for place, version in enumerate(order):
            name, row, written = f"{id}/{version}", rows.get(version), logged[version]
            if row is None:
                yield gone("versions", name)
                continue
            # A restore joins a tombstone's versions from two stores, which may each have logged one.
            yield from min((differences("versions", name, row, _stamp(event)) for event in written), key=len)
            if not _is_replaced_in_turn(row.replaced_at, place, times, forgotten=bool(forgets)):
                yield changed("versions", name, "replaced_at")
            if row.owner_id not in (None, record.author_id):
                yield changed("versions", name, "owner_id")
            if forgets:
                if row.version_pk is not None:
                    yield found("contents", name, "The record was forgotten, and its content is back.")
            elif len(written) > 1:
                yield found("events", written[-1].seq, f"It logs {name} a second time.")
            elif row.version_pk is None:
                yield found("contents", name, "The content is gone, and no forget was logged.")
            else:
                yield from guarded(
                    "contents", name, self._check_content, name, record, row, written[0], history
                )
        current = rows.get(order[-1])
        if record.owner_id not in (
            [current.owner_id] if current and not forgets else [None, record.author_id]
        ):
            yield changed("records", id, "owner_id")

    def _check_tombstone(self, record: Row[Any], forget: Event | None) -> list[Finding]:
        if forget is None:
            standing = dict.fromkeys(("forgotten_at", "forgotten_by", "forget_reason"))
            return differences("records", record.id, record, standing)
        by, at = (
            forget.details.get("by", forget.actor_id),
            forget.details.get("forgottenAt", forget.origin_at),
        )
        # A restore erases again under an origin of its own, and the tombstone keeps the first forget's time.
        again = not forget.details and not forget.pulled and self._instants.get(forget.origin_id)
        if again and record.forgotten_at is not None:
            at = record.forgotten_at
            if record.forgotten_by is None and by == member_id("person", ADMINISTRATOR):
                by = None
        return differences("records", record.id, record, {"forgotten_at": at, "forgotten_by": by})

    def _check_content(
        self, name: str, record: Row[Any], row: Row[Any], written: Event, history: list[Event]
    ) -> Iterator[Finding]:
        content, workspace_id = content_in(row), self._workspace_id
        if content.salted_hash(row.salt) != written.content_hash:
            yield found(
                "contents", name, f"What it says, or to whom, is not what event {written.seq} logged."
            )
            return
        derived = {
            "workspace_id": workspace_id,
            "topic_key": topic_key(content.topic),
            "project_key": content.project_key,
            "slot": content.slot(workspace_id, record.author_id),
            "duplicate_key": content.duplicate_key(workspace_id, record.author_id),
            "terms": document_terms(content.document),
        }
        yield from differences("contents", name, row, derived)
        # An import can take the digest before it cuts a credential out of the id.
        external_id = content.external_id if written.kind == EventKind.RECORD_ADDED else None
        if external_id and PLACEHOLDER not in external_id:
            digest = {"external_digest": external_digest(external_id)}
            yield from differences("records", record.id, record, digest)

        aids: dict[Table, set[tuple[Any, ...]]] = {table: set() for table in _AIDS}
        aids[links] = {(link.kind, link.target) for link in content.links}
        if row.replaced_at is None and content.fact_key:
            aids[fact_words] = {(word, workspace_id) for word in key_words(content.fact_key)}
        if row.replaced_at is None and content.expires_at is not None:
            marks = [e.kind for e in history if e.kind in _EXPIRY and e.details["version"] == row.id]
            aids[expiries] = {(workspace_id, marks[-1:] == [EventKind.RECORD_EXPIRED], content.expires_at)}
        for table, expected in aids.items():
            if self._aids.get((table, row.pk), set()) != expected:
                yield found(table.name, name, "Its rows do not follow from the version's content.")


def _check_origin(record: Row[Any], writes: Sequence[Event]) -> Iterator[Finding]:
    """A record has the author and time of its first version, among those that it arrived with."""
    added = [event for event in writes if event.kind == EventKind.RECORD_ADDED]
    highest = max(event.details["number"] for event in added or writes)
    firsts = [event.details for event in writes if event.details["number"] <= highest]
    for column, key in (("author_id", "author"), ("created_at", "storedAt")):
        if all(getattr(record, column) != details[key] for details in firsts):
            yield changed("records", record.id, column)


def _is_replaced_in_turn(at: int | None, place: int, times: list[int], *, forgotten: bool) -> bool:
    """By the next version or, in a history that forked, by a higher one that was stored sooner."""
    if place + 1 == len(times) or at is None:
        return at is None and place + 1 == len(times)
    following = times[place + 1]
    return at == following or (at in times[place + 1 :] and (at < following or forgotten))


def _rank(written: Event) -> tuple[int, int, str]:
    return written.details["number"], written.details["storedAt"], written.details["version"]


def _stamp(written: Event) -> dict[str, object]:
    details = written.details
    return {
        "number": details["number"],
        "parents": json.dumps(details["parents"]),
        "author_id": details["author"],
        "stored_at": details["storedAt"],
        "imported": details["imported"] or written.pulled,
    }
