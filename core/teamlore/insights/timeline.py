"""The event log, for people. Its text is read from the records as they are now, so a forget reaches it.

The events' own numbers never leave here: their gaps would count what the reader may not see.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, and_, case, select, true

from teamlore.access.context import Context
from teamlore.access.roles import allows
from teamlore.access.visibility import visible
from teamlore.insights.cases import claim
from teamlore.insights.paging import Page, window
from teamlore.memory import disputes, stored
from teamlore.memory.disputes import Dispute
from teamlore.memory.edits import EDIT
from teamlore.memory.fitting import clip
from teamlore.memory.presenting import conflict_heading, seen_parents, visible_stays
from teamlore.memory.stored import Stored
from teamlore.store.events import RULING_KINDS, VERSION_KINDS, EventKind
from teamlore.store.joins import OWNER, RECORD_VERSIONS
from teamlore.store.tables import (
    block_sources,
    blocks,
    conflicts,
    contents,
    events,
    members,
    records,
    versions,
)
from teamlore.times import to_datetime
from teamlore_rewards.addresses import checksummed

_PAGE = 50
_TEXT = 280


@dataclass(frozen=True)
class Entry:
    """One event. `name` is its subject's topic, fact key or name; `text` is None where it was forgotten."""

    kind: str
    at: datetime
    subject_id: str
    actor: str | None = None
    name: str | None = None
    text: str | None = None
    version: int | None = None
    private: bool = False
    outcome: str | None = None
    """How a conflict closed, what a ruling decided, or a member's role."""
    value: str | None = None
    """The value that a ruling chose, or a payout address."""
    of_edits: bool = False
    """It is about an edit conflict, whose `name` is its record's topic, or the version that settled one."""
    made_at: datetime | None = None
    """When it happened in the store that a sync brought it from. `at` is when it arrived."""


@dataclass(frozen=True)
class Timeline:
    """`until` holds later pages still while new events arrive."""

    page: Page[Entry]
    until: int


def timeline(context: Context, page: int, until: int | None, about: str | None) -> Timeline:
    """`about` narrows it to one kind of subject, such as `conflict`."""
    kinds = [kind.value for kind in EventKind if about in (None, _subject_of(kind))]
    actor = members.alias()
    acting = and_(actor.c.workspace_id == events.c.workspace_id, actor.c.id == events.c.actor_id)
    statement = (
        select(events, select(actor.c.name).where(acting).scalar_subquery().label("actor"))
        .where(events.c.workspace_id == context.workspace_id, events.c.kind.in_(kinds), _seen(context))
        .where(true() if until is None else events.c.logged_at <= until)
        .order_by(events.c.seq.desc())
    )
    rows = context.connection.execute(statement.offset(window(page, _PAGE).start).limit(_PAGE + 1)).all()
    entries = _entries(context, rows[:_PAGE])
    latest = max((row.logged_at for row in rows), default=0)
    return Timeline(Page(entries, page, len(rows) > _PAGE), latest if until is None else until)


def _subject_of(kind: str) -> str:
    return kind.partition(".")[0]


def _seen(context: Context) -> ColumnElement[bool]:
    """An event is seen by those who see its subject now."""
    caller, subject = context.caller, events.c.subject_id
    hidden_version = select(versions.c.pk).where(
        versions.c.record_pk == records.c.pk,
        versions.c.owner_id.is_not(None),
        ~visible(versions.c.owner_id, caller),
        events.c.details.contains('"version":"' + versions.c.id + '"'),
    )
    record = select(records.c.pk).where(
        records.c.workspace_id == context.workspace_id,
        records.c.id == subject,
        visible(records.c.owner_id, caller),
        ~hidden_version.correlate(records, events).exists(),
    )
    conflict = select(conflicts.c.pk).where(
        *disputes.selection(context, None, None), conflicts.c.id == subject
    )
    member = select(members.c.id).where(
        members.c.workspace_id == context.workspace_id,
        members.c.id == subject,
        # Only those who manage a workspace's people may list them.
        true() if allows(caller, "manage") else members.c.kind == "agent",
        # An author whom an import named may have written nothing but private records.
        ~and_(events.c.kind == EventKind.MEMBER_ADDED.value, events.c.details.contains('"role":null')),
    )
    block = _block_topics(context).where(blocks.c.id == subject)
    # Given EXISTS, PostgreSQL would first hash every record of the workspace, for a page of fifty.
    seen = [
        (events.c.kind.startswith(f"{name}."), found.limit(1).scalar_subquery().is_not(None))
        for name, found in (("record", record), ("conflict", conflict), ("block", block), ("member", member))
    ]
    return case(*seen, else_=events.c.kind.startswith("workspace."))


def _block_topics(context: Context) -> Select[Any]:
    """The topics of the visible sources of visible blocks."""
    return (
        select(contents.c.topic)
        .select_from(RECORD_VERSIONS.join(block_sources).join(blocks))
        .where(blocks.c.workspace_id == context.workspace_id, stored.CURRENT)
        .where(visible(blocks.c.owner_id, context.caller), visible(OWNER, context.caller))
    )


def _entries(context: Context, rows: Sequence[Row[Any]]) -> list[Entry]:
    def subjects(of: str) -> set[str]:
        return {row.subject_id for row in rows if _subject_of(row.kind) == of}

    version_ids = [json.loads(row.details).get("version", "") for row in rows]
    wanted = (records.c.id.in_(subjects("record")), stored.with_id(version_ids))
    said = stored.load(
        context, stored.VERSIONS.where(records.c.workspace_id == context.workspace_id, *wanted)
    )
    by_id = {(version.record_id, version.id): version for version in said}
    involved = {dispute.id: dispute for dispute in disputes.by_id(context, subjects("conflict"))}
    named = select(members).where(
        members.c.workspace_id == context.workspace_id, members.c.id.in_(subjects("member"))
    )
    names = {row.id: row.name for row in context.connection.execute(named)}
    for id in subjects("block"):
        names[id] = context.connection.scalar(_block_topics(context).where(blocks.c.id == id).limit(1))

    def entry(row: Row[Any]) -> Entry:
        details, id = json.loads(row.details), row.subject_id
        made_at = to_datetime(row.origin_at) if row.pulled else None
        plain = Entry(row.kind, to_datetime(row.logged_at), id, row.actor, made_at=made_at)
        match _subject_of(row.kind):
            case "record" if version := by_id.get((id, details.get("version"))):
                return _of_version(context, plain, version)
            case "conflict":
                return _of_conflict(context, plain, involved[id], details)
            case "workspace" if address := details.get("address"):
                return replace(plain, value=checksummed(address))
        return replace(plain, name=names.get(id), outcome=details.get("role"))

    return [entry(row) for row in rows]


def _of_version(context: Context, plain: Entry, version: Stored) -> Entry:
    content = version.content
    return replace(
        plain,
        actor=version.author_name if plain.kind in VERSION_KINDS else plain.actor,
        name=content.topic if content else None,
        text=clip(content.text, _TEXT) if content else None,
        version=version.number,
        private=version.owner_id is not None,
        of_edits=len(seen_parents(context, version)) > 1,
    )


def _of_conflict(context: Context, plain: Entry, dispute: Dispute, details: dict[str, Any]) -> Entry:
    sides = {stay.version.pk: stay.version.content for stay in visible_stays(context, dispute.stays)}
    name = conflict_heading(context, dispute)["fact_key"]
    if of_edits := dispute.kind == EDIT:
        name = next((content.topic for content in reversed(sides.values()) if content), None)
    # Whoever's write opened or closed it may since have made that record private.
    entry = replace(plain, actor=None, name=name, private=dispute.owner_id is not None, of_edits=of_edits)
    ruling = next((ruling for ruling in dispute.rulings if ruling.id == details.get("ruling")), None)
    if ruling is None or plain.kind not in RULING_KINDS:
        return replace(entry, outcome=details.get("status"))
    chosen = sides.get(ruling.chosen_version_pk or -1)
    return replace(
        entry,
        kind=EventKind.CONFLICT_RESOLVED if ruling is dispute.resolution else EventKind.CONFLICT_PROPOSED,
        actor=ruling.author_name,
        text=clip(ruling.rationale, _TEXT),
        outcome=ruling.outcome,
        value=claim(dispute, chosen) if chosen else None,
    )
