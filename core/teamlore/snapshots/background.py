"""Pulling and pushing on a schedule. The rest of this package is loaded only once a history needs it."""

import logging
import threading
from typing import TYPE_CHECKING

from sqlalchemy import select

from teamlore.access.context import Context
from teamlore.access.workspaces import administrator_of
from teamlore.errors import ErrorCode, TeamloreError, unexpected
from teamlore.store.ids import new_id
from teamlore.store.leases import release_lease, take_lease
from teamlore.store.snapshot_tables import snapshot_histories as histories
from teamlore.times import SECOND

if TYPE_CHECKING:
    from teamlore.installation import Installation

LOOK_EVERY = 30.0
"""Seconds between looks at what is due."""
_FIRST_LOOK = 2.0
"""After a client's first requests."""
_LAST_MOMENT = 0.1

_MINUTE = 60 * SECOND
_IN_A_FOLDER = 5 * _MINUTE
_ON_ARWEAVE = 360 * _MINUTE
"""Each push costs allowance, however little it holds."""
_FOR_A_FORGET = 10 * _MINUTE
_GIVING_WAY = 2 * _MINUTE
_LEASE = 10 * _MINUTE

_log = logging.getLogger(__name__)


def run_due(installation: "Installation", locked: set[str] | None = None) -> list[str]:
    """Pull and push each workspace whose time has come, and return their ids. It logs what fails.

    A caller that comes again keeps `locked`, where the workspaces whose keys it lacked are noted. It is then
    late for those, so that it does not take every turn from a process that has the passphrase.
    """
    locked, done = set() if locked is None else locked, []
    try:
        with installation.database.read() as connection:
            going = connection.scalars(select(histories.c.workspace_id).filter_by(ended=False)).all()
    except TeamloreError as error:
        _log.debug("Snapshots wait for the store: %s", error)
        return []
    for workspace_id in going:
        try:
            if _take_turn(installation, workspace_id, locked):
                done.append(workspace_id)
        except TeamloreError as error:
            _log.warning("Snapshots of %s: %s", workspace_id, error)
    return done


class Keeper:
    """Calls `run_due` on a thread. An exit may cut a push short, which loses nothing."""

    def __init__(self, installation: "Installation") -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=[installation], name="teamlore-snapshots", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        """It does not wait for a backend."""
        self._stopping.set()
        self._thread.join(_LAST_MOMENT)

    def _run(self, installation: "Installation") -> None:
        locked: set[str] = set()
        pause = _FIRST_LOOK
        while not self._stopping.wait(pause):
            pause = LOOK_EVERY
            try:
                run_due(installation, locked)
            except Exception as error:  # Nothing would start the thread again.
                _log.warning("Snapshots: %s", unexpected(error))


def _take_turn(installation: "Installation", workspace_id: str, locked: set[str]) -> bool:
    identity, lease, holder = administrator_of(workspace_id), f"snapshots {workspace_id}", new_id("holder")
    late = _GIVING_WAY if workspace_id in locked else 0
    with installation.reading(identity, "manage") as context:
        if not _is_due(context, late):
            return False
    with installation.writing(identity, "manage") as context:
        # Another process may have had the turn meanwhile.
        if not _is_due(context, late):
            return False
        if not take_lease(context.connection, lease, holder, context.now, _LEASE, force=False):
            return False
    problem = _pull_and_push(installation, workspace_id)
    locked.discard(workspace_id)
    if problem and problem.code == ErrorCode.UNAUTHENTICATED:
        locked.add(workspace_id)
    from teamlore.snapshots import bookkeeping

    with installation.writing(identity, "manage") as context:
        # A push that works clears the problem, which would hide a pull that does not.
        bookkeeping.change(context, tried_at=context.now, problem=problem.message if problem else None)
        release_lease(context.connection, lease, holder)
        name = context.caller.workspace_name
    if problem:
        _log.warning("Snapshots of %s: %s", name, problem)
    return True


def _pull_and_push(installation: "Installation", workspace_id: str) -> TeamloreError | None:
    """The push's failure, or else the pull's."""
    from teamlore.snapshots.service import Snapshots

    snapshots, problem = Snapshots(installation, administrator_of(workspace_id)), None
    for step in (snapshots.pull, snapshots.push):
        try:
            step()
        except TeamloreError as error:
            problem = error
        except Exception as error:  # It must still be timed and shown, or it would recur at each look.
            _log.debug("Snapshots failed", exc_info=True)
            problem = unexpected(error)
    return problem


def _is_due(context: Context, late: int) -> bool:
    row = context.connection.execute(select(histories).filter_by(workspace_id=context.workspace_id)).first()
    if row is None or row.ended:
        return False
    # A time that is still to come was noted before the clock went back.
    passed = abs(context.now - row.tried_at) - late
    if passed < _IN_A_FOLDER:
        return False
    from teamlore.snapshots import bookkeeping
    from teamlore.snapshots.backends.destinations import ARWEAVE

    if row.destination != ARWEAVE or passed >= _ON_ARWEAVE:
        return True
    return passed >= _FOR_A_FORGET and bookkeeping.has_unsent_forget(context, bookkeeping.history_of(context))
