"""Answering a question, or giving a briefing, from what the caller may see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from sqlalchemy import select

from teamlore.access.context import Context
from teamlore.access.visibility import audiences
from teamlore.contract.fields import MESSAGE, RecordType
from teamlore.contract.requests import RecallRequest
from teamlore.contract.results import RecallResult
from teamlore.contract.views import Conflict
from teamlore.folding import fold_name
from teamlore.memory import disputes, stored
from teamlore.memory.budget import Budget
from teamlore.memory.content import topic_key
from teamlore.memory.fitting import clip
from teamlore.memory.presenting import conflict_view
from teamlore.memory.standing import standings
from teamlore.memory.statements import Statement, item_for, statements
from teamlore.memory.stored import Stored
from teamlore.search.entries import Filter, Hit
from teamlore.search.searcher import Searcher
from teamlore.stages import stage
from teamlore.store.tables import conflicts
from teamlore.times import to_micros

_SIDE_TEXT = 200
_CONFLICT_ROOM = 3_000
_TOPICS_NAMED = 12
_COMPANION_DEPTH = 4
_BRIEFED_CONFLICTS = 20
_FILTERS = ("topic", "project", "types", "tags", "author", "since", "until")
_EVERY_TYPE = frozenset(get_args(RecordType))


@dataclass(frozen=True)
class Choice:
    """Of the best `depth` hits, the versions that a model was `offered`, and its `picks` in order."""

    depth: int
    offered: frozenset[int]
    picks: Sequence[int]

    def applied(self, hits: Sequence[Hit]) -> list[Hit]:
        """The picks lead those that were offered. Any other hit keeps its place."""
        rank = {pk: place for place, pk in enumerate(self.picks)}
        movable = [hit for hit in hits if hit.keys[0] in self.offered]
        moved = iter(sorted(movable, key=lambda hit: rank.get(hit.keys[0], len(rank))))
        return [next(moved) if hit.keys[0] in self.offered else hit for hit in hits]


def recall(
    context: Context,
    request: RecallRequest,
    searcher: Searcher,
    remarks: Sequence[str] = (),
    choice: Choice | None = None,
) -> RecallResult:
    """Rank, put each record's successor beside it, and pack the result, with `remarks`, into the budget."""
    where = filter_for(context, request)
    if request.query is None:
        return _briefing(context, request, searcher, where, remarks)
    with stage("search"):
        ranking = searcher.search(request.query, where, max(request.max_items, choice.depth if choice else 0))
    hits = choice.applied(ranking.hits)[: request.max_items] if choice else ranking.hits
    notes = [] if ranking.matched else _nothing_known(context, request, searcher, where)
    if ranking.matched and ranking.unheld:
        asked = ", ".join(clip(term, 40) for term in ranking.unheld[:3])
        notes.append(f"No record holds {asked}; these match the rest of the question.")
    if ranking.matching_messages and MESSAGE not in where.types:
        notes.append(
            f"Conversation messages that also match: {ranking.matching_messages}. "
            'Recall with types ["message"] to read them.'
        )
    budget = Budget(request, [*remarks, *notes, *searcher.caveats(where)])
    found = _Found(context, searcher, where, hits)
    _pack(context, budget, found.with_companions(), where)
    # Where more matched than were ranked, a companion may be among those, and is not counted again.
    return budget.result(max(ranking.matched, len(hits) + found.added))


def _briefing(
    context: Context, request: RecallRequest, searcher: Searcher, where: Filter, remarks: Sequence[str]
) -> RecallResult:
    matched, standing = _what_stands(context, searcher, where, request.max_items)
    notes = [] if matched else _nothing_known(context, request, searcher, where)
    budget = Budget(request, [*remarks, *notes])
    is_open = disputes.selection(context, "open", where.as_of)
    pks = context.connection.scalars(select(conflicts.c.pk).where(*is_open))
    sides = [(d, [stay.version.pk for stay in d.sides(where.as_of)]) for d in disputes.by_pk(context, pks)]
    admitted = set(searcher.admitted((key for _, keys in sides for key in keys), where)) if sides else set()
    waiting = [dispute for dispute, keys in sides if not admitted.isdisjoint(keys)]
    for dispute in waiting[:_BRIEFED_CONFLICTS]:
        if not budget.offer_conflict(_brief_view(context, dispute, where), share=0.5):
            break
    _pack(context, budget, iter(standing), where)
    listed = {conflict.id for conflict in budget.result(matched).conflicts}
    unlisted = sum(dispute.id not in listed for dispute in waiting)
    more = [f"More open conflicts: {unlisted}. Inspect with conflictStatus open."] if unlisted else []
    return budget.result(matched, more)


def _what_stands(
    context: Context, searcher: Searcher, where: Filter, wanted: int
) -> tuple[int, list[tuple[Statement, float]]]:
    """A count, and the statements that matter most. The index cannot tell what is overruled or superseded."""
    depth = 2 * wanted
    while True:
        ranking = searcher.briefing(where, depth)
        ranked = _Found(context, searcher, where, ranking.hits).ranked
        standing = [pair for pair in ranked if pair[0].standing.status in ("current", "disputed")]
        if len(standing) >= wanted or len(ranking.hits) < depth:
            return ranking.matched - len(ranking.hits) + len(standing), standing
        depth *= 4


def _pack(context: Context, budget: Budget, ranked: Iterator[tuple[Statement, float]], where: Filter) -> None:
    views: dict[str, Conflict] = {}
    for statement, score in ranked:
        if budget.is_full:
            return
        if budget.turns_away(statement.versions[0].said.text):
            continue
        waiting = statement.standing.open_disputes
        views |= {d.id: _brief_view(context, d, where) for d in waiting if d.id not in views}
        budget.offer(item_for(context, statement, score), [views[dispute.id] for dispute in waiting])


def _brief_view(context: Context, dispute: disputes.Dispute, where: Filter) -> Conflict:
    return conflict_view(context, dispute, where.as_of, side_text=_SIDE_TEXT, room=_CONFLICT_ROOM)


class _Found:
    """The hits as statements, and the records that must be read beside them."""

    def __init__(self, context: Context, searcher: Searcher, where: Filter, hits: Sequence[Hit]) -> None:
        self._context = context
        self._searcher = searcher
        self._where = where
        self._by_record: dict[int, Statement] = {}
        self._placed: set[int] = set()
        self.added = 0
        """How many companions were not hits themselves."""
        versions = stored.by_pk(context, (key for hit in hits for key in hit.keys))
        groups = self._statements([[versions[key] for key in hit.keys] for hit in hits])
        self.ranked = [(s, hit.score) for hit, group in zip(hits, groups, strict=True) for s in group]

    def with_companions(self) -> Iterator[tuple[Statement, float]]:
        """What overruled or superseded a hit comes just before it, and another author's update just after."""
        for statement, score in self.ranked:
            yield from ((placed, score) for placed in self._place(statement, _COMPANION_DEPTH))

    def _place(self, statement: Statement, depth: int) -> Iterator[Statement]:
        first, standing = statement.versions[0], statement.standing
        if first.pk in self._placed:
            return
        self._placed.add(first.pk)
        before = [update for update in reversed(standing.updates) if update.pk in standing.successors]
        after = [update for update in reversed(standing.updates) if update.pk not in standing.successors]
        if standing.status == "overruled" and standing.dispute:
            winners = (stay.version.record_pk for stay in standing.dispute.sides() if not stay.overruled)
            history = stored.histories(self._context, winners).values()
            before += [v for versions in history for v in versions if v.is_current(self._where.as_of)]
        yield from self._place_first_of(before, depth)
        yield statement
        yield from self._place_first_of(after, depth)

    def _place_first_of(self, companions: Sequence[Stored], depth: int) -> Iterator[Statement]:
        if not (companions and depth):
            return
        admitted = set(self._searcher.admitted((version.pk for version in companions), self._where))
        for version in companions:
            if version.pk in admitted:
                if version.record_pk not in self._by_record:
                    self._statements([[version]])
                    self.added += 1
                yield from self._place(self._by_record[version.record_pk], depth - 1)
                return

    def _statements(self, groups: Sequence[Sequence[Stored]]) -> list[list[Statement]]:
        standing = standings(self._context, [v for group in groups for v in group], self._where.as_of)
        found = [statements(group, standing) for group in groups]
        self._by_record |= {v.record_pk: s for group in found for s in group for v in s.versions}
        return found


def filter_for(context: Context, request: RecallRequest) -> Filter:
    """What the request asks for, of all that the caller may see."""
    return Filter(
        now=context.now,
        owners=audiences(context.caller),
        types=frozenset(request.types) if request.types else _EVERY_TYPE - {MESSAGE},
        as_of=to_micros(request.as_of),
        topic=request.topic and topic_key(request.topic),
        project=stored.project_filter(request.project),
        tags=tuple(map(fold_name, request.tags or ())),
        author=request.author and fold_name(request.author),
        since=to_micros(request.since),
        until=to_micros(request.until),
    )


def _nothing_known(context: Context, request: RecallRequest, searcher: Searcher, where: Filter) -> list[str]:
    """Why there are no items: the filters, the question, or an empty workspace."""
    unfiltered = Filter(where.now, where.owners, _EVERY_TYPE - {MESSAGE} | where.types, where.as_of)
    notes = []
    if unfiltered != where:
        found = (
            searcher.search(request.query, unfiltered, 1)
            if request.query
            else searcher.briefing(unfiltered, 1)
        )
        names = ", ".join(name for name in _FILTERS if getattr(where, name) != getattr(unfiltered, name))
        if found.matched:
            notes.append(f"Without the filter on {names}, records that match: {found.matched}.")
    keys = searcher.topics(replace(unfiltered, types=_EVERY_TYPE, project=where.project), _TOPICS_NAMED + 1)
    examples = stored.by_pk(context, keys)
    topics = [clip(examples[key].said.topic, 40) for key in keys[:_TOPICS_NAMED]]
    if not topics:
        place = "in this project" if where.project else "here"
        return [f"Nothing matches: there are no records {place} yet.", *notes]
    more = ", and more in the inspect overview" if len(keys) > _TOPICS_NAMED else ""
    return [f"Nothing matches. The topics that exist: {', '.join(topics)}{more}.", *notes]
