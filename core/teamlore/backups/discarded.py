"""Counting what a restore throws away."""

from sqlalchemy import select

from teamlore.backups.results import Discarded
from teamlore.backups.sides import Sides
from teamlore.store.copying import streamed
from teamlore.store.tables import conflicts, records, rulings, versions, workspaces

_VERSIONS = select(records.c.id, versions.c.id, versions.c.replaced_at).join_from(records, versions)
_RESOLUTIONS = (
    select(conflicts.c.workspace_id, conflicts.c.id, rulings.c.id)
    .join_from(conflicts, rulings)
    .where(rulings.c.binding)
)


def count_discarded(sides: Sides) -> Discarded:
    """What the store has and the copy lacks, leaving out what is forgotten."""
    ours, theirs = ({tuple(row) for row in side.execute(_RESOLUTIONS)} for side in (sides.live, sides.copy))
    discarded = Discarded(resolutions=len(ours - theirs))
    for workspace_id in sides.live.scalars(select(workspaces.c.id)).all():
        inside = _VERSIONS.where(records.c.workspace_id == workspace_id)
        for rows in streamed(sides.live, inside.where(records.c.forgotten_at.is_(None))):
            found = sides.copy.execute(inside.where(records.c.id.in_([row[0] for row in rows])))
            held = {(record_id, version_id) for record_id, version_id, _ in found}
            staying = {record_id for record_id, _ in held}
            for record_id, version_id, replaced_at in rows:
                if record_id not in staying:
                    discarded.records += replaced_at is None
                elif (record_id, version_id) not in held:
                    discarded.corrections += 1
    return discarded
