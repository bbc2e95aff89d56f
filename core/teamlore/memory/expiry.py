"""Expiry is judged when reading. The next write logs it, and closes the conflicts that it ends."""

from dataclasses import replace

from sqlalchemy import bindparam, false, select, true, union_all, update

from teamlore.access.context import Context, WriteContext
from teamlore.memory import stored
from teamlore.memory.reconcile import reconcile
from teamlore.memory.versioning import Writer
from teamlore.store.events import EventKind
from teamlore.store.tables import expiries
from teamlore.times import SECOND

# Clocks of different machines differ a little, which must not undo an expiry again and again.
_SKEW = 60 * SECOND

_OF_WORKSPACE = select(expiries.c.version_pk).where(expiries.c.workspace_id == bindparam("workspace"))
_DUE = union_all(
    _OF_WORKSPACE.where(expiries.c.logged == false(), expiries.c.due_at <= bindparam("now")),
    # Logged by a clock that was ahead: the record is visible again, and so must its conflict be.
    _OF_WORKSPACE.where(expiries.c.logged == true(), expiries.c.due_at > bindparam("well_ahead")),
)
_MARK = update(expiries).where(expiries.c.version_pk == bindparam("key"))


def unlogged_expiries(context: Context) -> list[int]:
    """The versions whose expiry the log and the clock disagree on."""
    values = {"workspace": context.workspace_id, "now": context.now, "well_ahead": context.now + _SKEW}
    return list(context.connection.scalars(_DUE, values))


def log_expiries(context: WriteContext) -> None:
    """Bring the log and the conflicts up to the clock."""
    reconcile(replace(context, by_time=True), mark_expiries(context))


def mark_expiries(context: WriteContext) -> list[bytes]:
    """Bring the log up to the clock. Returns the facts that the caller must reconcile."""
    context = replace(context, by_time=True)
    due = stored.by_pk(context, unlogged_expiries(context)).values()
    changed = Writer(context)
    for version in sorted(due, key=lambda version: version.pk):
        expired = not version.is_live(context.now)
        context.connection.execute(_MARK, {"key": version.pk, "logged": expired})
        kind = EventKind.RECORD_EXPIRED if expired else EventKind.RECORD_UNEXPIRED
        context.log(kind, version.record_id, {"version": version.id})
        changed.touch(version.slot, version.content)
    return changed.touched_slots()
