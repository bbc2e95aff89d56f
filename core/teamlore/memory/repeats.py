"""Finding the records that already say what a new one says."""

from dataclasses import replace

from sqlalchemy import bindparam, insert

from teamlore.access.context import Context, WriteContext
from teamlore.memory import stored
from teamlore.memory.content import Content
from teamlore.memory.stored import Stored
from teamlore.store.tables import contents, records, repeats, versions

_SAME_TEXT = stored.VERSIONS.where(contents.c.duplicate_key == bindparam("key"), stored.CURRENT).order_by(
    records.c.created_at, records.c.id
)
_SAME_TEXT_AND_TIME = _SAME_TEXT.where(contents.c.occurred_at == bindparam("occurred_at"))
_OWN = versions.c.author_id == bindparam("author")
_SAME_SOURCE = contents.c.source.is_not_distinct_from(bindparam("source"))
_OWN_REPEATS = {False: _SAME_TEXT.where(_OWN, _SAME_SOURCE), True: _SAME_TEXT_AND_TIME.where(_OWN)}
_ORIGINAL = _SAME_TEXT.where(stored.live_at(bindparam("now")), records.c.pk != bindparam("record"))
_EARLIEST = _ORIGINAL.limit(1)


def own_repeats(context: Context, content: Content, *, timed: bool) -> list[Stored]:
    """The caller's identical current records, oldest first. Time counts only if the writer gave one."""
    found = stored.load(
        context,
        _OWN_REPEATS[timed],
        key=content.duplicate_key(context.workspace_id, context.caller.id),
        author=context.caller.id,
        source=content.source,
        occurred_at=content.occurred_at,
    )
    return [v for v in found if replace(v.said, occurred_at=content.occurred_at) == content]


def mark_as_repeat(context: WriteContext, version: Stored) -> None:
    """Note that it had an original, which nothing else would show once that is forgotten."""
    context.connection.execute(insert(repeats), {"version_pk": version.pk})


def original_of(context: Context, version: Stored) -> Stored | None:
    """The earliest other live record with the same text and audience, unless it states a different fact."""
    values = {"key": version.duplicate_key, "now": context.now, "record": version.record_pk}
    # The earliest nearly always settles it, and a text can have thousands of copies.
    for statement in (_EARLIEST, _ORIGINAL):
        found = stored.load(context, statement, **values)
        earlier = [other for other in found if other.position < version.position]
        for other in earlier:
            if not (other.slot and version.slot) or (other.slot, other.value) == (
                version.slot,
                version.value,
            ):
                return other
        if not earlier:
            break
    return None
