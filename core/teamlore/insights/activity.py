"""How a workspace has grown, and who uses it. Days are UTC."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import Select, func, select

from teamlore.access.context import Context
from teamlore.insights import topics
from teamlore.insights.topics import Topic, live_records
from teamlore.store.tables import members, recall_days, records
from teamlore.times import DAY, to_datetime

_UNUSED_SHOWN = 8
_RECALLS = func.sum(recall_days.c["count"])


@dataclass(frozen=True)
class Day:
    """Of the records that are live now, `added` were first written that day, and `records` by its end."""

    date: date
    added: int
    records: int
    recalls: int


@dataclass(frozen=True)
class Author:
    """An agent's or a person's work in the period. People's recalls are not counted."""

    id: str
    name: str
    kind: str
    written: int
    recalls: int


@dataclass(frozen=True)
class Activity:
    """`unused` is the largest few of the topics that answered no other agent's question in the period."""

    days: list[Day]
    authors: list[Author]
    topic_count: int
    unused: list[Topic]
    unused_count: int


def activity(context: Context, days: int) -> Activity:
    """The last days, today included."""
    first = _first_day(context, days)
    tallies = topics.tallies(context, "records")
    unused = [tally for tally in tallies if (tally.used_at or 0) < first * DAY]
    return Activity(
        _days(context, first, days),
        authors(context, days),
        len(tallies),
        topics.spelled(context, unused[:_UNUSED_SHOWN]),
        len(unused),
    )


def authors(context: Context, days: int) -> list[Author]:
    """Those who wrote a live record or recalled in the last days, the busiest first."""
    first = _first_day(context, days)
    recent = [*live_records(context), records.c.created_at >= first * DAY]
    written = _counted(context, select(records.c.author_id, func.count()).where(*recent))
    recalls = _recalls(context, recall_days.c.agent_id, first)
    everyone = select(members).where(members.c.workspace_id == context.workspace_id)
    found = [
        Author(row.id, row.name, row.kind, written[row.id], recalls[row.id])
        for row in context.connection.execute(everyone)
        if written[row.id] or recalls[row.id]
    ]
    return sorted(found, key=lambda author: (-author.written - author.recalls, author.name))


def _days(context: Context, first: int, days: int) -> list[Day]:
    # A subquery, as PostgreSQL will not group by an expression that has a parameter.
    dated = select((records.c.created_at // DAY).label("day")).where(*live_records(context)).subquery()
    added: Counter[int] = Counter()
    for day, count in _counted(context, select(dated.c.day, func.count())).items():
        # An import keeps its records' times, which another machine's clock may have put ahead.
        added[min(day, first + days - 1)] += count
    recalls = _recalls(context, recall_days.c.day, first)
    total = sum(count for day, count in added.items() if day < first)
    found = []
    for day in range(first, first + days):
        total += added[day]
        found.append(Day(to_datetime(day * DAY).date(), added[day], total, recalls[day]))
    return found


def _recalls(context: Context, by: Any, first: int) -> Counter[Any]:
    recent = (recall_days.c.workspace_id == context.workspace_id, recall_days.c.day >= first)
    return _counted(context, select(by, _RECALLS).where(*recent))


def _counted(context: Context, statement: Select[Any, Any]) -> Counter[Any]:
    """The second column, grouped by the first."""
    rows = context.connection.execute(statement.group_by(statement.selected_columns[0]))
    return Counter({key: int(count) for key, count in rows})


def _first_day(context: Context, days: int) -> int:
    return context.now // DAY - days + 1
