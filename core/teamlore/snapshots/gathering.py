"""What a push carries: the rows that the event log says have changed, as they are now."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import islice

from sqlalchemy import select

from teamlore.access.context import Context
from teamlore.contract.fields import MESSAGE
from teamlore.memory import disputes, stored
from teamlore.memory.content import Content
from teamlore.memory.disputes import Dispute
from teamlore.memory.quotations import quoted_in
from teamlore.memory.stored import Stored, decoded
from teamlore.snapshots.conflict_states import about_messages, states_of
from teamlore.snapshots.entries import (
    AuthorEntry,
    ConflictEntry,
    ContentEntry,
    Entry,
    Logged,
    RecordEntry,
    TombstoneEntry,
    VersionEntry,
    WithdrawnEntry,
)
from teamlore.store.database import batches
from teamlore.store.events import RULING_KINDS, VERSION_KINDS, Event, EventKind, events_after
from teamlore.store.tables import contents, members, records, versions

_BATCH = 500
_PLAIN_FIELDS = [field.name for field in fields(Content) if field.name not in ("scope", "links")]


def changes(context: Context, after: int | None, *, messages: bool) -> Iterator[Entry]:
    """This store's own changes since that event or, after None, everything. The caller must see all."""
    gathering = _Gathering(context, messages)
    log = events_after(context.connection, context.workspace_id, after or 0)
    while batch := list(islice(log, _BATCH)):
        gathering.note_rulings(batch)
        yield from gathering.records([event for event in batch if after is None or not event.pulled])
    yield from gathering.conflicts()
    yield from gathering.authors()


class _Gathering:
    def __init__(self, context: Context, messages: bool) -> None:
        self._context = context
        self._messages = messages
        self._named: set[str | None] = set()
        self._conflicts: dict[str, None] = {}
        self._rulings: dict[tuple[str, str], Event] = {}

    def note_rulings(self, batch: Sequence[Event]) -> None:
        self._rulings |= {(e.subject_id, e.details["ruling"]): e for e in batch if e.kind in RULING_KINDS}

    def records(self, batch: Sequence[Event]) -> Iterator[Entry]:
        self._conflicts |= {event.subject_id: None for event in batch if event.kind.startswith("conflict.")}
        batch = [event for event in batch if event.kind in (*VERSION_KINDS, EventKind.RECORD_FORGOTTEN)]
        connection = self._context.connection
        these = (records.c.workspace_id == self._context.workspace_id,)
        found = select(records).where(*these, records.c.id.in_({event.subject_id for event in batch}))
        rows = {row.id: row for row in connection.execute(found)}
        ids = {event.details["version"] for event in batch if event.kind in VERSION_KINDS}
        wanted = (versions.c.record_pk.in_([row.pk for row in rows.values()]), stored.with_id(ids))
        written = {(v.record_id, v.id): v for v in stored.load(self._context, stored.VERSIONS.where(*wanted))}
        salted = select(contents.c.version_pk, contents.c.salt)
        salted = salted.where(contents.c.version_pk.in_([version.pk for version in written.values()]))
        salts = {pk: salt for pk, salt in connection.execute(salted)}  # noqa: C416

        introduced = set()
        for event in batch:
            if (row := rows.get(event.subject_id)) is None:
                continue
            if event.kind == EventKind.RECORD_FORGOTTEN:
                if row.forgotten_at is not None:
                    yield self._tombstone(event, row.forgotten_at, row.forgotten_by, row.forget_reason)
                continue
            version = written.get((row.id, event.details["version"]))
            if version is None or (version.content and version.said.type == MESSAGE and not self._messages):
                continue
            if row.id not in introduced:
                introduced.add(row.id)
                self._named.add(row.author_id)
                digest = row.external_digest and row.external_digest.hex()
                yield RecordEntry(
                    type="record",
                    id=row.id,
                    author=row.author_id,
                    created_at=row.created_at,
                    external_digest=digest,
                )
            yield self._version(event, version, salts.get(version.pk))

    def conflicts(self) -> Iterator[Entry]:
        for ids in batches(list(self._conflicts), _BATCH):
            found = disputes.by_id(self._context, ids)
            for id in sorted(set(ids) - {dispute.id for dispute in found}):
                yield WithdrawnEntry(type="withdrawn", id=id)
            held = set() if self._messages else about_messages(self._context, found)
            found = [dispute for dispute in found if dispute.id not in held]
            for dispute, state in zip(found, states_of(self._context, found), strict=True):
                self._named.add(state.owner)
                yield self._with_provenance(dispute, state) if state.rulings else state

    def authors(self) -> Iterator[Entry]:
        """Only those whom an entry names: who else belongs to the workspace is no part of its memory."""
        everybody = select(members).filter_by(workspace_id=self._context.workspace_id).order_by(members.c.id)
        for member in self._context.connection.execute(everybody).all():
            if member.id in self._named:
                yield AuthorEntry(type="author", id=member.id, kind=member.kind, name=member.name)

    def _logged(self, event: Event) -> Logged:
        self._named.add(event.actor_id)
        return event.origin_id, event.origin_seq, event.origin_at, event.actor_id

    def _version(self, event: Event, version: Stored, salt: bytes | None) -> VersionEntry:
        self._named.add(version.author_id)
        content = version.content and ContentEntry(
            **{name: getattr(version.content, name) for name in _PLAIN_FIELDS},
            links=tuple((link.kind, link.target, link.note) for link in version.said.links),
        )
        return VersionEntry(
            type="version",
            record=version.record_id,
            id=version.id,
            number=version.number,
            parents=decoded(version.parents_json),
            author=version.author_id,
            stored_at=version.stored_at,
            private=version.written_private,
            imported=event.details["imported"],
            first=event.kind == EventKind.RECORD_ADDED,
            event=self._logged(event),
            content=content,
            salt=salt,
            hash=None if content else event.content_hash,
        )

    def _tombstone(self, event: Event, at: int, by: str | None, reason: str | None) -> TombstoneEntry:
        self._named.add(by)
        said = event.details or {"forgottenAt": event.origin_at, "by": event.actor_id}
        # It may be the event of a tombstone that an earlier one has since replaced.
        logged = self._logged(event) if said == {"forgottenAt": at, "by": by} else None
        return TombstoneEntry(
            type="tombstone",
            record=event.subject_id,
            at=at,
            by=by,
            reason=reason,
            imported=bool(event.details),
            event=logged,
        )

    def _with_provenance(self, dispute: Dispute, state: ConflictEntry) -> ConflictEntry:
        """Add each ruling's event, and what it quotes."""
        quotable = self._quotable(dispute)
        made = []
        for ruling in state.rulings:
            self._named.add(ruling.author)
            event = self._rulings.get((state.id, ruling.id))
            quotes = {id: quoted_in(ruling.rationale, history) for id, history in quotable.items()}
            more = {
                "event": event and self._logged(event),
                "hash": event.content_hash if event and not ruling.salt else None,
                "quotes": {id: tuple(phrases) for id, phrases in quotes.items() if phrases},
            }
            made.append(ruling.model_copy(update=more))
        return state.model_copy(update={"rulings": tuple(made)})

    def _quotable(self, dispute: Dispute) -> Mapping[str, list[Stored]]:
        """Every version of each record whose forgetting would cut the conflict's rationales."""
        pks = {stay.version.record_pk for stay in dispute.stays}
        if dispute.slot:
            on_the_fact = select(versions.c.record_pk).join(contents).where(contents.c.slot == dispute.slot)
            pks.update(self._context.connection.scalars(on_the_fact))
        found: dict[str, list[Stored]] = defaultdict(list)
        for history in stored.histories(self._context, sorted(pks)).values():
            for version in history:
                if version.content:
                    found[version.record_id].append(version)
        return found
