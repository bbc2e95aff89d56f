"""What `teamlore doctor` says of snapshots."""

from contextlib import closing

from sqlalchemy import func, select

from teamlore.access.context import Context
from teamlore.access.workspaces import administrator_of
from teamlore.contract.checks import Check
from teamlore.errors import TeamloreError
from teamlore.installation import Installation
from teamlore.settings import Settings
from teamlore.store.snapshot_tables import snapshot_histories as histories
from teamlore.store.tables import events
from teamlore.times import DAY, Clock, system_clock


def check_snapshots(settings: Settings, clock: Clock = system_clock) -> list[Check]:
    """One for each workspace that has a history. It asks no backend, and changes nothing."""
    with closing(Installation(settings, clock)) as installation:
        with installation.database.read() as connection:
            ids = connection.scalars(select(histories.c.workspace_id)).all()
        return [_check(installation, workspace_id) for workspace_id in ids]


def _check(installation: Installation, workspace_id: str) -> Check:
    from teamlore.snapshots import bookkeeping
    from teamlore.snapshots.keys import unlock
    from teamlore.snapshots.standing import status_of

    with installation.reading(administrator_of(workspace_id), "manage") as context:
        history, status = bookkeeping.history_of(context), status_of(context)
        overdue = status.waiting and context.now - _first_change_after(context, history.sealed_event) > DAY
    where = f"{status.workspace}, to {history.destination}"
    if history.ended:
        return Check(
            name="snapshots", status="warning", detail=f"{where}. They have ended, so nothing is pushed."
        )
    worries = [f"Last problem: {history.problem}"] if history.problem else []
    try:
        unlock(history.keys_shards, installation.settings.passphrase)
    except TeamloreError as error:
        worries = [error.message, *(worries if error.message != history.problem else ())]
    if overdue:
        worries.append("Changes have waited for over a day. Run: teamlore snapshot push")
    if status.queued.shards:
        worries.append(f"Shards still to be sent: {status.queued.shards:,}.")
    fine = f"The keys are at hand. Changes waiting: {status.waiting:,}."
    return Check(
        name="snapshots",
        status="warning" if worries else "ok",
        detail=f"{where}. {' '.join(worries) or fine}",
    )


def _first_change_after(context: Context, seq: int | None) -> int:
    own = (events.c.workspace_id == context.workspace_id, events.c.seq > (seq or 0), ~events.c.pulled)
    first = select(func.min(events.c.logged_at)).where(*own, events.c.kind.like("record.%"))
    return context.connection.scalar(first) or context.now
