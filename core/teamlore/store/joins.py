"""How a version meets its record, its content and its author, for the operations and the index alike."""

from sqlalchemy import and_, func

from teamlore.store.tables import contents, members, records, versions

RECORD_VERSIONS = records.join(versions).outerjoin(contents)
"""A forgotten version is there too, with no content."""

AUTHORED_VERSIONS = RECORD_VERSIONS.outerjoin(
    members, and_(members.c.workspace_id == records.c.workspace_id, members.c.id == versions.c.author_id)
)
"""Every version has its author. An inner join would let a planner without statistics begin at the author, and
read all of the workspace's records to find one."""

OWNER = func.coalesce(records.c.owner_id, versions.c.owner_id)
"""A version is private if it was written so, or if its record is private now."""
