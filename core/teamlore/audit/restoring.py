"""A restore rewinds the log, as somebody who hid its end would. Only the restore can tell this machine."""

from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection, select

from teamlore.audit.checkpoints import checkpoint_in, stored_rows
from teamlore.audit.documents import to_second
from teamlore.audit.keeping import Keeper, Kept, Mark
from teamlore.errors import TeamloreError
from teamlore.store.tables import workspaces


def follow_restore(home: Path, restored: Connection, now: datetime) -> list[str]:
    """Go on from each workspace's last checkpoint in the backup. Returns notes for the restore's result."""
    keeper, notes = Keeper(home), []
    audited = keeper.workspaces()
    for id, name in restored.execute(select(workspaces.c.id, workspaces.c.name)).all():
        rows = stored_rows(restored, id)
        if not rows and id not in audited:
            continue
        marks = [Mark.of(checkpoint) for row in rows if (checkpoint := checkpoint_in(row))]
        try:
            kept = keeper.kept(id)
            rewound = kept.last is not None and kept.last not in marks
            at = to_second(now) if rewound else kept.rewound_at
            keeper.keep(id, Kept(last=marks[-1] if marks else None, rewound_at=at))
        except (OSError, TeamloreError):
            # The store is restored, which must not be reported as a failure.
            notes.append(_not_followed(str(keeper.folder), name))
            continue
        if rewound:
            notes.append(
                f"The log of {name} no longer extends the audit checkpoints that were made after the backup. "
                "Tell whoever holds one, and run: teamlore audit checkpoint"
            )
            if keeper.is_locked_out:
                notes.append(_not_followed("The keychain", name))
    return notes


def _not_followed(place: str, workspace: str) -> str:
    return (
        f"{place} could not be updated, so an audit of {workspace} may take this restore for "
        "tampering. Then run: teamlore audit checkpoint --fresh"
    )
