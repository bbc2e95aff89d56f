"""Whether snapshots hold what is being forgotten."""

import json
from collections.abc import Sequence

from sqlalchemy import select

from teamlore.access.context import Context
from teamlore.contract.fields import MESSAGE
from teamlore.memory.stored import Stored
from teamlore.store.database import batches
from teamlore.store.events import VERSION_KINDS
from teamlore.store.snapshot_tables import snapshot_heads, snapshot_histories, snapshot_shards
from teamlore.store.tables import events

_PUBLISHED = (
    "Published snapshots still hold a copy, and their shards cannot be erased. Once this forget is pushed, "
    "no restore brings it back, but the passphrase still opens the old shards. To put it out of reach, "
    "an administrator runs teamlore snapshot rotate --fresh and destroys the old passphrase."
)


def published_note(context: Context, versions: Sequence[Stored]) -> str | None:
    """What to tell somebody who forgets these versions, if a shard has any of them."""
    connection, workspace_id = context.connection, context.workspace_id
    history = connection.execute(select(snapshot_histories).filter_by(workspace_id=workspace_id)).first()
    if history is None:
        return None
    travelling = {(v.record_id, v.id) for v in versions if history.messages or v.said.type != MESSAGE}
    if history.sealed_event is None:
        # A full snapshot is due, so only a history with nothing but this store's keys is known to lack them.
        heads = connection.scalars(select(snapshot_heads.c.chain).filter_by(workspace_id=workspace_id)).all()
        kinds = select(snapshot_shards.c.kind).filter_by(workspace_id=workspace_id).distinct()
        is_bare = heads == [history.chain] and set(connection.scalars(kinds)) <= {"keys"}
        return _PUBLISHED if travelling and not is_bare else None
    unsealed = select(events.c.subject_id, events.c.details).where(
        *(events.c.workspace_id == workspace_id, events.c.seq > history.sealed_event),
        *(events.c.kind.in_(VERSION_KINDS), ~events.c.pulled),
    )
    for ids in batches(list({record_id for record_id, _ in travelling})):
        for record_id, details in connection.execute(unsealed.where(events.c.subject_id.in_(ids))):
            travelling.discard((record_id, json.loads(details)["version"]))
    return _PUBLISHED if travelling else None
