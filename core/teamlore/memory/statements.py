"""Collapsing records that say the same thing into one item, with every author kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from teamlore.access.context import Context
from teamlore.contract.views import Item
from teamlore.memory.presenting import ref, resolution_view
from teamlore.memory.standing import Standing
from teamlore.memory.stored import Stored
from teamlore.times import to_datetime

_REFS = 20
_UPDATES = 5
_FIRMEST_FIRST = ("decision", "fact", "result", "hypothesis", "message")


@dataclass(slots=True)
class Statement:
    """Versions with the same text and standing. The first speaks for them."""

    versions: list[Stored]
    standing: Standing


def statements(duplicates: Sequence[Stored], standings: Mapping[int, Standing]) -> list[Statement]:
    """Split versions with one text by what must stay apart: their facts and their statuses."""
    if len(duplicates) == 1 and not (alone := standings[duplicates[0].pk]).updates:
        return [Statement([*duplicates], alone)]
    groups: dict[tuple[object, ...], Statement] = {}
    plain = []
    for version in sorted(duplicates, key=lambda version: version.position):
        standing = standings[version.pk]
        if version.slot is None and standing.status == "current":
            plain.append(version)
        else:
            key = (version.slot, version.value, standing.status, standing.edit and standing.edit.id)
            groups.setdefault(key, Statement([], standing)).versions.append(version)
    found = list(groups.values())
    # A copy that names no fact joins the record that does, or a disputed text would also appear unmarked.
    host = next((statement for statement in found if statement.standing.status != "superseded"), None)
    if host is not None:
        host.versions += plain
    elif plain:
        found.insert(0, Statement(plain, standings[plain[0].pk]))
    for statement in found:
        updates = {u.pk: u for version in statement.versions for u in standings[version.pk].updates}
        if updates:
            statement.standing = statement.standing._replace(updates=tuple(updates.values()))
    return found


def item_for(context: Context, statement: Statement, score: float | None = None) -> Item:
    """The statement as a reply shows it."""
    versions, standing = statement.versions, statement.standing
    content = versions[0].said
    dispute = standing.dispute
    last = max(version.said.occurred_at for version in versions)
    return Item(
        text=content.text,
        topic=content.topic,
        type=min((version.said.type for version in versions), key=_FIRMEST_FIRST.index),
        status=standing.status,
        score=None if score is None else round(score, 3),
        occurred_at=to_datetime(content.occurred_at),
        last_occurred_at=to_datetime(last) if last > content.occurred_at else None,
        project=content.project,
        fact_key=content.fact_key,
        fact_value=content.fact_value,
        fact_context=content.fact_context,
        merged=len(versions) > 1,
        refs=[ref(version) for version in _cited(versions)],
        conflict_id=dispute and dispute.id,
        resolution=resolution_view(context, dispute) if dispute and standing.status != "disputed" else None,
        updated_by=[ref(update) for update in standing.updates[-_UPDATES:]] or None,
    )


def _cited(versions: list[Stored]) -> list[Stored]:
    """All of them, unless there are many: then each author's first, and the earliest others."""
    if len(versions) <= _REFS:
        return versions
    firsts = {(v.author_id, v.said.claimed_author): v.pk for v in reversed(versions)}
    kept = set(firsts.values())
    for version in versions:
        if len(kept) >= _REFS:
            break
        kept.add(version.pk)
    return [version for version in versions if version.pk in kept]
