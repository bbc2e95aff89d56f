"""Rows that belong together are there together, whatever an export shows."""

from collections.abc import Iterator

from faults.findings import Finding, Kind
from faults.stores import Store

_OF_ITS_RECORD = "FROM versions v JOIN records r ON r.pk = v.record_pk"
_HAS_CONTENT = "EXISTS (SELECT 1 FROM contents c WHERE c.version_pk = v.pk)"
_MUST_BE_EMPTY = {
    "a gap in the event log": """
        SELECT w.id FROM workspaces w JOIN events e ON e.workspace_id = w.id GROUP BY w.id, w.last_event
        HAVING count(*) <> w.last_event OR max(e.seq) <> w.last_event""",
    "a record without exactly one current version": """
        SELECT r.id FROM records r WHERE r.forgotten_at IS NULL
        AND 1 <> (SELECT count(*) FROM versions v WHERE v.record_pk = r.pk AND v.replaced_at IS NULL)""",
    "a version without its content": f"""
        SELECT r.id {_OF_ITS_RECORD} WHERE r.forgotten_at IS NULL AND NOT {_HAS_CONTENT}""",
    "a tombstone with content": f"""
        SELECT r.id {_OF_ITS_RECORD} WHERE r.forgotten_at IS NOT NULL AND {_HAS_CONTENT}""",
    "versions and their events that differ in number": f"""
        SELECT id FROM (
            SELECT r.id, 1 AS step {_OF_ITS_RECORD} UNION ALL
            SELECT subject_id, -1 FROM events WHERE kind IN ('record.added', 'record.corrected')
        ) steps WHERE id NOT IN (SELECT id FROM records WHERE forgotten_at IS NOT NULL)
        GROUP BY id HAVING sum(step) <> 0""",
    "a tombstone without its event": """
        SELECT id FROM records WHERE forgotten_at IS NOT NULL
        EXCEPT SELECT subject_id FROM events WHERE kind = 'record.forgotten'""",
}


def check(store: Store) -> Iterator[Finding]:
    for problem in store.damage():
        yield Finding(Kind.HALF_APPLIED, f"the database is damaged: {problem}")
    for problem, query in _MUST_BE_EMPTY.items():
        if found := store.rows(query):
            yield Finding(Kind.HALF_APPLIED, f"{problem}: {found[:3]}")
