"""What a workspace holds, in counts, as far as the caller may see."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, func, select

from teamlore.access.context import Context
from teamlore.contract.views import AuthorCount, Caller, FactKeyCount, Overview, TopicCount, Workspace
from teamlore.folding import fold_key, fold_name
from teamlore.memory import disputes, stored
from teamlore.memory.conversations import COUNT_OF_MESSAGES, is_conversation
from teamlore.memory.fitting import take
from teamlore.store.joins import AUTHORED_VERSIONS
from teamlore.store.tables import conflicts, contents, members
from teamlore.times import to_datetime

_LIST_ROOM = 6_000
_CONVERSATIONS = 10
_CUT = "The overview lists only the most used names. The pages have every record."
_NAMES = (contents.c.topic, contents.c.fact_key, members.c.name)
_GROUPS = (
    select(*_NAMES, func.count().label("records"), COUNT_OF_MESSAGES, func.max(contents.c.occurred_at))
    .select_from(AUTHORED_VERSIONS)
    .group_by(*_NAMES)
)


@dataclass(slots=True)
class _Topic:
    name: str
    latest: int
    records: int = 0
    messages: int = 0

    def add(self, records: int, messages: int, latest: int) -> None:
        self.records += records
        self.messages += messages
        self.latest = max(self.latest, latest)


def overview(context: Context, project: str | None, as_of: int | None) -> tuple[Overview, list[str]]:
    """Counts of current records, leaving out the expired and the forgotten, and notes on what was cut."""
    moment = context.now if as_of is None else as_of
    where = [*stored.selection(context, project=project, as_of=as_of), stored.live_at(moment)]

    # One pass over the records, which is nearly all of the time that this takes.
    groups = context.connection.execute(_GROUPS.where(*where)).all()
    topics, conversations = _topics(groups)
    most_used = take((TopicCount(topic=topic.name, count=topic.records) for topic in topics), _LIST_ROOM)
    latest = [TopicCount(topic=topic.name, count=topic.records) for topic in conversations[:_CONVERSATIONS]]
    keys = _counted(((group.fact_key, group.records) for group in groups), fold_key)
    authors = _counted(((group.name, group.records) for group in groups), fold_name)
    is_open = disputes.selection(context, "open", as_of, *stored.subject(context, None, project))
    caller = context.caller
    view = Overview(
        caller=Caller(
            agent_id=caller.id,
            name=caller.name,
            kind=caller.kind,
            role=caller.role,
            grants=list(caller.grants),
        ),
        workspace=Workspace(
            workspace_id=caller.workspace_id,
            name=caller.workspace_name,
            created_at=to_datetime(caller.workspace_created_at),
        ),
        records=sum(topic.records for topic in (*topics, *conversations)),
        open_conflicts=context.connection.scalar(select(func.count()).select_from(conflicts).where(*is_open))
        or 0,
        topics=most_used + latest,
        fact_keys=take((FactKeyCount(fact_key=name, count=count) for name, count in keys), _LIST_ROOM),
        authors=take((AuthorCount(agent_name=name, count=count) for name, count in authors), _LIST_ROOM // 3),
    )
    listed = len(most_used) + len(view.fact_keys) + len(view.authors)
    notes = [_CUT] if listed < len(topics) + len(keys) + len(authors) else []
    if len(latest) < len(conversations):
        notes.append(
            f"The topics end with the {len(latest)} latest of {len(conversations):,} conversations. "
            "Recall with types message finds the others."
        )
    return view, notes


def _counted(spelt: Iterable[tuple[str | None, int]], fold: Callable[[str], str]) -> list[tuple[str, int]]:
    """Most used first. Spellings that fold together count as the most used of them."""
    by_spelling: Counter[str] = Counter()
    for spelling, count in spelt:
        if spelling is not None:
            by_spelling[spelling] += count
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for spelling, count in sorted(by_spelling.items(), key=lambda pair: (-pair[1], pair[0])):
        counts[spellings.setdefault(fold(spelling), spelling)] += count
    return counts.most_common()


def _topics(groups: Sequence[Row[*tuple[Any, ...]]]) -> tuple[list[_Topic], list[_Topic]]:
    """The ordinary topics, most used first, and apart from them the conversations, latest first."""
    spelt: dict[str, _Topic] = {}
    for spelling, _, _, records, messages, latest in groups:
        spelt.setdefault(spelling, _Topic(spelling, latest)).add(records, messages, latest)
    found: dict[str, _Topic] = {}
    for one in sorted(spelt.values(), key=lambda one: (-one.records, one.name)):
        topic = found.setdefault(fold_name(one.name), _Topic(one.name, one.latest))
        topic.add(one.records, one.messages, one.latest)
    topics: list[_Topic] = []
    conversations: list[_Topic] = []
    for topic in found.values():
        (conversations if is_conversation(topic.records, topic.messages) else topics).append(topic)
    topics.sort(key=lambda topic: -topic.records)
    conversations.sort(key=lambda topic: -topic.latest)
    return topics, conversations
