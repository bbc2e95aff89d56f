"""Asking the model about each shared record once. No transaction is open while it is asked."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

from sqlalchemy import func, or_, select

from teamlore.access.callers import Identity
from teamlore.access.context import Context
from teamlore.contract import limits
from teamlore.contract.fields import MESSAGE, RecordType
from teamlore.enrichment import questions
from teamlore.enrichment.asking import ModelError, ask, load_client
from teamlore.enrichment.providers import HOW_TO_SET, Endpoint, endpoint_of
from teamlore.enrichment.results import Contradiction, EnrichResult
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.installation import Installation
from teamlore.memory import stored, suggestions
from teamlore.memory.standing import standings
from teamlore.memory.stored import Stored
from teamlore.memory.suggestions import Proposed
from teamlore.search.entries import Filter
from teamlore.store.joins import OWNER, RECORD_VERSIONS
from teamlore.store.tables import contents, enrichments, records, versions
from teamlore.transport import Progress

SECONDS = 120.0
_RETRIES = 2
_FAILURES_IN_A_ROW = 5
_NEIGHBOURS = 5
_CONTRADICTIONS_LISTED = 50
_COMPARED_TYPES = frozenset(get_args(RecordType)) - {MESSAGE}


def enrich(
    installation: Installation, identity: Identity, topic: str | None, *, dry_run: bool, progress: Progress
) -> EnrichResult:
    """Each record's suggestions are committed by themselves, so a run may stop anywhere."""
    if (endpoint := endpoint_of(installation.settings)) is None:
        raise TeamloreError(ErrorCode.VALIDATION, f"No language model is set. {HOW_TO_SET}")
    load_client(endpoint)
    return _Run(installation, identity, endpoint, topic).run(dry_run, progress)


class _Run:
    def __init__(
        self, installation: Installation, identity: Identity, endpoint: Endpoint, topic: str | None
    ) -> None:
        self._installation = installation
        self._identity = identity
        self._endpoint = endpoint
        self._topic = topic
        self._result = EnrichResult(
            model=endpoint.name, destination=endpoint.where, suggested={}, contradictions=[]
        )

    def run(self, dry_run: bool, progress: Progress) -> EnrichResult:
        result = self._result
        waiting = self._survey()
        if dry_run or not waiting:
            return result
        if result.waiting > result.waiting_messages:
            # A record that is not embedded yet would be missed as a neighbour, and none is compared twice.
            self._installation.reindex(
                self._identity, lambda done, total: progress("Embedding", done, total), prune=False
            )
        in_a_row = 0
        for done, record_id in enumerate(waiting):
            progress("Enriching", done, len(waiting))
            try:
                self._enrich(record_id)
                in_a_row = 0
            except ModelError as failure:
                result.failed += 1
                result.problem = f"The language model {result.model} {failure}."
                if failure.lasting or (in_a_row := in_a_row + 1) >= _FAILURES_IN_A_ROW:
                    break
        self._survey()
        return result

    def _survey(self) -> list[str]:
        """Counts what waits, and gives its ids. What failed comes last, so that it holds nothing up."""
        result = self._result
        with self._installation.reading(self._identity, "inspect") as context:
            live = [*stored.selection(context, topic=self._topic), stored.live_at(context.now)]
            count = select(func.count()).select_from(RECORD_VERSIONS).where(*live)
            if self._topic and not context.connection.scalar(count):
                raise TeamloreError(
                    ErrorCode.NOT_FOUND, "No record has that topic. teamlore inspect lists them."
                )
            result.private = context.connection.scalar(count.where(OWNER.is_not(None))) or 0
            is_message = contents.c.type == MESSAGE
            rows = context.connection.execute(
                select(records.c.id, is_message)
                .select_from(
                    RECORD_VERSIONS.outerjoin(enrichments, enrichments.c.version_pk == versions.c.pk)
                )
                .where(*live, OWNER.is_(None), or_(enrichments.c.done.is_(None), ~enrichments.c.done))
                .order_by(func.coalesce(enrichments.c.tried_at, 0), is_message, versions.c.pk)
            ).all()
            result.waiting, result.waiting_messages = len(rows), sum(row[1] for row in rows)
            found = suggestions.open_contradictions(context, self._topic)
        result.contradiction_count = len(found)
        result.contradictions = [
            Contradiction(
                record_id=link.source.record_id,
                quote=link.quotes[0],
                other_record_id=link.target.record_id,
                other_quote=link.quotes[1],
                model_made=link.model,
            )
            for link in found[:_CONTRADICTIONS_LISTED]
        ]
        return [row[0] for row in rows]

    def _enrich(self, record_id: str) -> None:
        with self._installation.reading(self._identity, "inspect") as context:
            version = _sendable(context, record_id)
        if version is None:
            return
        try:
            proposed, dropped = questions.read_about(version, self._ask(questions.about(version)))
            if others := self._neighbours(version):
                reply = self._ask(questions.comparing(version, others))
                relations, unfounded = questions.read_comparing(version, others, reply)
                proposed, dropped = proposed + relations, dropped + unfounded
        except ModelError as failure:
            if not failure.lasting:
                self._keep(version, None)
            raise
        if self._keep(version, proposed):
            result = self._result
            result.enriched += 1
            result.dropped += dropped
            result.suggested = dict(Counter(result.suggested) + Counter(entry.kind for entry in proposed))

    def _neighbours(self, version: Stored) -> list[Stored]:
        """The nearest shared records that stand: by meaning, or with no embedding model by words."""
        said = version.said
        if said.type == MESSAGE:
            return []
        query = said.text[: limits.VALUE]
        with self._installation.searching(self._identity, "recall", query=query) as (context, searcher):
            now = _sendable(context, version.record_id)
            if now is None or now.id != version.id:
                return []
            shared = Filter(context.now, frozenset(), _COMPARED_TYPES, project=said.project_key)
            keys = list(searcher.nearest(now.pk, shared, 2 * _NEIGHBOURS, ())) or [
                hit.keys[0] for hit in searcher.search(query, shared, 2 * _NEIGHBOURS).hits
            ]
            found = stored.by_pk(context, keys)
            near = [found[key] for key in keys if found[key].duplicate_key != now.duplicate_key]
            standing = standings(context, [now, *near], None)
            stands = {pk for pk, its in standing.items() if its.status in ("current", "disputed")}
            return [other for other in near if other.pk in stands][:_NEIGHBOURS] if now.pk in stands else []

    def _ask(self, question: questions.Question) -> dict[str, Any]:
        return ask(self._endpoint, *question, seconds=SECONDS, retries=_RETRIES)

    def _keep(self, version: Stored, proposed: Sequence[Proposed] | None) -> bool:
        with self._installation.writing(self._identity, "add") as context:
            return suggestions.keep(context, version, self._endpoint.name, proposed)


def _sendable(context: Context, record_id: str) -> Stored | None:
    """Read just before each question, since a run is long and others write meanwhile."""
    head = stored.heads(context, [record_id]).get(record_id)
    if head is None or head.owner_id is not None or not head.is_live(context.now):
        return None
    done = select(enrichments.c.done).where(enrichments.c.version_pk == head.pk)
    return None if context.connection.scalar(done) else head
