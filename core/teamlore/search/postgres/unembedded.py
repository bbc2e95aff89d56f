"""Which versions lack a vector. The stored counts say how many, so a search for them knows when to stop."""

from teamlore.search.postgres.scope import READ_WHOLE, Scope
from teamlore.search.postgres.session import Session
from teamlore.search.postgres.tokens import ALL


class Unembedded:
    """In one workspace, for one model."""

    def __init__(self, session: Session, model: str) -> None:
        self._session = session
        embedded = session.bind(f" vectors {model}", "text")
        self.total = session.number(f"""
            SELECT sum(CASE token WHEN '{ALL}' THEN stored ELSE -stored END) FROM search_tokens
            WHERE workspace_id = {session.workspace} AND token IN ('{ALL}', {embedded})""")
        self._waiting = f"""search_entries e WHERE {session.in_workspace} AND NOT EXISTS (
            SELECT FROM search_vectors WHERE key = e.key AND model = {session.bind(model, "text")} OFFSET 0
        )"""
        self._newest = f"ORDER BY workspace_id DESC, key DESC LIMIT {session.bind(self.total, 'bigint')}"

    def oldest(self, limit: int, after: int) -> list[int]:
        """In order. `after` is a guess at a key that none precedes; a wrong one only costs time."""
        if self.total <= limit:
            return sorted(self._keys(self._newest)) if self.total else []
        first, most = (self._session.bind(number, "bigint") for number in (after + 1, limit))
        keys = self._keys(f"AND key >= {first} ORDER BY workspace_id, key LIMIT {most}")
        return keys if len(keys) == limit or not after else self.oldest(limit, 0)

    def admitted(self, scope: Scope) -> int:
        """How many of them a scope admits, up to `READ_WHOLE`."""
        if not (self.total and scope.most):
            return 0
        rows = f"SELECT * FROM {self._waiting} {self._newest}"
        admitted = f"SELECT FROM ({rows}) e WHERE {scope.admitted} LIMIT {READ_WHOLE}"
        with self._session.steering():
            return self._session.number(f"SELECT count(*) FROM ({admitted}) e")

    def _keys(self, rest: str) -> list[int]:
        with self._session.steering():
            return [row[0] for row in self._session.rows(f"SELECT key FROM {self._waiting} {rest}")]
