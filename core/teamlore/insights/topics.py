"""A workspace's topics, with how much each holds and how much of it is used."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, func, select

from teamlore.access.context import Context
from teamlore.access.visibility import visible
from teamlore.insights.paging import Page, window
from teamlore.memory import disputes
from teamlore.memory.stored import CURRENT
from teamlore.store.tables import conflicts, contents, expiries, records, sides, uses, versions
from teamlore.times import to_datetime

Order = Literal["records", "name", "written", "unused"]

_PAGE = 50


@dataclass(frozen=True)
class Topic:
    """A use is one of its records in the answer to another agent's question."""

    name: str
    records: int
    written_at: datetime
    uses: int
    used_at: datetime | None
    open_conflicts: int


class Tally(NamedTuple):
    """A topic before its spelling is looked up, which is left for those that are shown."""

    key: str
    records: int
    written_at: int
    example_pk: int
    uses: int
    used_at: int | None


_ORDERS: dict[Order, Callable[[Tally], Any]] = {
    "records": lambda tally: (-tally.records, tally.key),
    "name": lambda tally: tally.key,
    "written": lambda tally: (-tally.written_at, tally.key),
    "unused": lambda tally: (tally.used_at or 0, -tally.records, tally.key),
}


def live_records(context: Context) -> list[ColumnElement[bool]]:
    """Conditions for the visible records that are neither forgotten nor expired.

    They read no row of `contents`, whose texts are most of the store.
    """
    expired = (
        select(versions.c.record_pk)
        .join_from(expiries, versions, versions.c.pk == expiries.c.version_pk)
        .where(expiries.c.workspace_id == context.workspace_id, expiries.c.due_at <= context.now, CURRENT)
        .correlate(None)
    )
    return [
        records.c.workspace_id == context.workspace_id,
        visible(records.c.owner_id, context.caller),
        records.c.forgotten_at.is_(None),
        records.c.pk.not_in(expired),
    ]


def listed(context: Context, page: int, order: Order) -> Page[Topic]:
    """A page of the topics."""
    found, on_page = tallies(context, order), window(page, _PAGE)
    return Page(spelled(context, found[on_page]), page, len(found) > on_page.stop)


def tallies(context: Context, order: Order) -> list[Tally]:
    """Every topic that has a live record."""
    key, used = contents.c.topic_key, _uses(context)
    rows = context.connection.execute(
        select(key, func.count(), func.max(versions.c.stored_at), func.min(versions.c.pk))
        .select_from(contents.join(versions).join(records))
        .where(contents.c.workspace_id == context.workspace_id, CURRENT, *live_records(context))
        .group_by(key)
    )
    return sorted((Tally(*row, *used.get(row[0], (0, None))) for row in rows), key=_ORDERS[order])


def spelled(context: Context, chosen: Sequence[Tally]) -> list[Topic]:
    """At most a page of topics, each as its first current version spells it."""
    examples = contents.c.version_pk.in_([tally.example_pk for tally in chosen])
    rows = context.connection.execute(select(contents.c.version_pk, contents.c.topic).where(examples))
    names = {row.version_pk: row.topic for row in rows}
    disputed = _open_conflicts(context)
    return [
        Topic(
            names[tally.example_pk],
            tally.records,
            to_datetime(tally.written_at),
            tally.uses,
            to_datetime(tally.used_at),
            disputed[tally.key],
        )
        for tally in chosen
    ]


def _topic_of(version_pk: ColumnElement[Any]) -> ColumnElement[str]:
    """A look-up and not a join, or SQLite would start from all of the workspace's contents."""
    return select(contents.c.topic_key).where(contents.c.version_pk == version_pk).scalar_subquery()


def _uses(context: Context) -> dict[str, tuple[int, int]]:
    """Each topic's count of uses, and the time of the last."""
    used = (
        select(_topic_of(versions.c.pk).label("topic"), uses.c["count"], uses.c.last_at)
        .select_from(uses.join(records).join(versions))
        .where(uses.c.workspace_id == context.workspace_id, CURRENT, *live_records(context))
        .subquery()
    )
    summed = select(used.c.topic, func.sum(used.c["count"]), func.max(used.c.last_at)).group_by(used.c.topic)
    return {topic: (int(count), last_at) for topic, count, last_at in context.connection.execute(summed)}


def _open_conflicts(context: Context) -> Counter[str]:
    """How many have a side in each topic. An open conflict's sides all have its own audience."""
    side = sides.alias()
    rows = context.connection.execute(
        select(_topic_of(side.c.version_pk), conflicts.c.pk)
        .join_from(conflicts, side)
        .where(*disputes.selection(context, "open", None), side.c.left_at.is_(None))
        .distinct()
    )
    return Counter(topic for topic, _ in rows)
