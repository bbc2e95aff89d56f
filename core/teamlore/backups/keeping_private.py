"""A record made private since a backup is made private in its copy, so no restore shares it again."""

from sqlalchemy import select

from teamlore.backups.sides import Sides
from teamlore.contract.requests import AddRequest
from teamlore.memory.add import add
from teamlore.memory.expiry import log_expiries
from teamlore.store.copying import streamed
from teamlore.store.tables import records


def keep_private(sides: Sides, workspace_id: str) -> int:
    """Returns how many there were. Each gets a new version, in its owner's name."""
    standing = select(records.c.id, records.c.owner_id).where(
        records.c.workspace_id == workspace_id, records.c.forgotten_at.is_(None)
    )
    count = 0
    for rows in streamed(sides.live, standing.where(records.c.owner_id.is_not(None))):
        owners = {row.id: row.owner_id for row in rows}
        shared = standing.where(records.c.id.in_(owners), records.c.owner_id.is_(None))
        for record_id in sides.copy.scalars(shared).all():
            with sides.writing(workspace_id, owners[record_id]) as context:
                log_expiries(context)
                add(context, AddRequest.parse({"correctsRecordId": record_id, "scope": "private"}))
            count += 1
    return count
