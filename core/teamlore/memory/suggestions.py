"""What a language model proposed for a version. It is kept beside the record, and changes nothing in it.

A row draws on its own version and on `other_version_pk`, and on nothing else: it is deleted with either,
and shown only to a caller who may see both. No event, export or snapshot holds one.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Row, Select, delete, insert, select

from teamlore.access.context import Context, WriteContext
from teamlore.access.visibility import may_see
from teamlore.contract.views import Suggestion
from teamlore.memory import stored
from teamlore.memory.content import topic_key
from teamlore.memory.stored import Stored
from teamlore.store.database import batches
from teamlore.store.tables import contents, enrichments, suggestions

TAG, SUMMARY, FACT, LINK, CONTRADICTION, GIST = "tag", "summary", "fact", "link", "contradiction", "gist"
_CONTRADICTS = "contradicts"
_PAIRS_SHOWN = 20

_ROWS = select(suggestions, enrichments.c.model).join_from(suggestions, enrichments)
_OWN = _ROWS.where(suggestions.c.version_pk.in_(stored.KEYS))
_GISTS = _OWN.where(suggestions.c.kind == GIST)
_ALONE = _OWN.where(suggestions.c.kind.in_([TAG, SUMMARY, FACT]))
_FROM = _OWN.where(suggestions.c.other_version_pk.is_not(None))
_TO = _ROWS.where(suggestions.c.other_version_pk.in_(stored.KEYS))


class Proposed(NamedTuple):
    """One checked suggestion, as it is stored. What `said` holds depends on the kind."""

    kind: str
    said: Mapping[str, str]
    other: Stored | None = None


@dataclass(frozen=True, slots=True)
class Gist:
    """A statement of what one version says, by the model `model`. `object` may be empty."""

    subject: str
    action: str
    object: str
    model: str


@dataclass(frozen=True, slots=True)
class SuggestedLink:
    """A link of the kind `kind` that the model `model` proposed. `contradicts` is among the kinds.

    `quotes` are the source's words and the target's that it rests on.
    """

    source: Stored
    target: Stored
    kind: str
    quotes: tuple[str, str]
    model: str


def model_gists(context: Context, versions: Iterable[Stored]) -> dict[str, list[Gist]]:
    """By version id, in order, for those that have any. Together they keep its numbers and negations."""
    given = {version.pk: version for version in versions}
    # An import can give versions of different records one id.
    holders = Counter(version.id for version in given.values())
    seen = [pk for pk, v in given.items() if holders[v.id] == 1 and may_see(context.caller, v.owner_id)]
    found: dict[str, list[Gist]] = {}
    for row in _rows(context, _GISTS, seen):
        found.setdefault(given[row.version_pk].id, []).append(Gist(**json.loads(row.said), model=row.model))
    return found


def suggested_links(context: Context, versions: Iterable[Stored]) -> list[SuggestedLink]:
    """Those from or to the versions, where both ends are current, unexpired and in the caller's sight."""
    pks = [version.pk for version in versions]
    rows = {(r.version_pk, r.number): r for side in (_FROM, _TO) for r in _rows(context, side, pks)}
    ends = stored.by_pk(context, (pk for r in rows.values() for pk in (r.version_pk, r.other_version_pk)))
    shown = {
        pk: end
        for pk, end in ends.items()
        if end.is_current(None) and end.is_live(context.now) and may_see(context.caller, end.owner_id)
    }
    found: dict[tuple[frozenset[int], str], SuggestedLink] = {}
    for _, row in sorted(rows.items()):
        if row.version_pk in shown and row.other_version_pk in shown:
            source, target, said = shown[row.version_pk], shown[row.other_version_pk], json.loads(row.said)
            kind = said.get("kind", _CONTRADICTS)
            link = SuggestedLink(source, target, kind, (said["own"], said["other"]), row.model)
            found.setdefault((frozenset((source.pk, target.pk)), kind), link)
    return list(found.values())


def suggestions_for(context: Context, heads: Sequence[Stored]) -> Mapping[int, list[Suggestion]]:
    """By version key, what is proposed and not yet acted on. The caller must be able to see the versions."""
    live = {head.pk: head for head in heads if head.is_live(context.now)}
    found: dict[int, list[Suggestion]] = defaultdict(list)
    for link in sorted(suggested_links(context, live.values()), key=lambda link: link.kind != _CONTRADICTS):
        if _is_acted_on(link):
            continue
        ends = [(link.source, link.target, link.quotes)]
        if link.kind in (_CONTRADICTS, "relates"):
            ends.append((link.target, link.source, (link.quotes[1], link.quotes[0])))
        for own, other, quotes in ends:
            if own.pk in live and len(found[own.pk]) < _PAIRS_SHOWN:
                found[own.pk].append(
                    Suggestion(
                        kind=CONTRADICTION if link.kind == _CONTRADICTS else LINK,
                        text=f'This says "{quotes[0]}"; the other says "{quotes[1]}".',
                        record_id=other.record_id,
                        link_kind=link.kind,
                        model_made=link.model,
                    )
                )
    for row in _rows(context, _ALONE, list(live)):
        said = json.loads(row.said)
        key, value = said.get("key"), said.get("value")
        text = f"{key} = {value}" if row.kind == FACT else said["text"]
        found[row.version_pk].append(
            Suggestion(kind=row.kind, text=text, fact_key=key, fact_value=value, model_made=row.model)
        )
    return found


def open_contradictions(context: Context, topic: str | None) -> list[SuggestedLink]:
    """Those that nobody has acted on, in the workspace or with an end in one topic."""
    pairs = context.connection.scalars(
        select(suggestions.c.version_pk)
        .join(contents, contents.c.version_pk == suggestions.c.version_pk)
        .where(contents.c.workspace_id == context.workspace_id, suggestions.c.kind == CONTRADICTION)
    )
    return [
        link
        for link in suggested_links(context, stored.by_pk(context, pairs).values())
        if link.kind == _CONTRADICTS
        and not _is_acted_on(link)
        and (
            not topic or topic_key(topic) in (topic_key(end.said.topic) for end in (link.source, link.target))
        )
    ]


def keep(context: WriteContext, version: Stored, model: str, proposed: Sequence[Proposed] | None) -> bool:
    """Store what was proposed, or with None that the model failed. False if the version needs it no more.

    The store may have changed in any way since the model was asked, so each version is looked up again.
    """
    others = [entry.other for entry in proposed or () if entry.other]
    heads = stored.heads(context, (v.record_id for v in (version, *others))).values()
    pks = {(head.record_id, head.id): head.pk for head in heads if head.content}
    if (pk := pks.get((version.record_id, version.id))) is None:
        return False
    connection, this = context.connection, enrichments.c.version_pk == pk
    if connection.scalar(select(enrichments.c.done).where(this)):
        return False
    connection.execute(delete(enrichments).where(this))
    attempt = {"version_pk": pk, "model": model, "done": proposed is not None, "tried_at": context.now}
    connection.execute(insert(enrichments), attempt)
    rows = []
    for number, (kind, said, other) in enumerate(proposed or ()):
        other_pk = other and pks.get((other.record_id, other.id))
        if other is None or other_pk is not None:
            row = {"version_pk": pk, "number": number, "kind": kind, "other_version_pk": other_pk}
            rows.append({**row, "said": json.dumps(said, ensure_ascii=False)})
    if rows:
        connection.execute(insert(suggestions), rows)
    return True


def _is_acted_on(link: SuggestedLink) -> bool:
    """Whether a writer has linked the two, or they name one fact, so that the conflict rule decides."""
    source, target = link.source, link.target
    if link.kind == _CONTRADICTS and source.slot is not None and source.slot == target.slot:
        return True
    return any(
        made.target == other.record_id and (link.kind != _CONTRADICTS or made.kind in (link.kind, "updates"))
        for own, other in ((source, target), (target, source))
        for made in own.said.links
    )


def _rows(context: Context, statement: Select[*tuple[Any, ...]], pks: list[int]) -> list[Row[Any]]:
    rows = [row for batch in batches(pks) for row in context.connection.execute(statement, {"keys": batch})]
    return sorted(rows, key=lambda row: (row.version_pk, row.number))
