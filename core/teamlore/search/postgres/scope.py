"""A filter as SQL over the entries of one kind, and the cheapest way to the rows that it admits."""

from collections.abc import Sequence

from teamlore.contract.fields import MESSAGE
from teamlore.search.dates import DAY, Period
from teamlore.search.entries import Filter
from teamlore.search.postgres.session import Session
from teamlore.search.postgres.tokens import ALL, THREADS, Vocabulary, any_of, held, number, posted

READ_WHOLE = 5_000
"""Up to this many entries are read one by one, which makes every figure about them exact."""

_FOREVER = 2**62
_LONGEST_CLAUSE = 64


class Scope:
    """Records of the filter's types, or messages whatever its types: those are counted if not asked for."""

    def __init__(self, session: Session, vocabulary: Vocabulary, where: Filter, *, messages: bool) -> None:
        self.session = session
        self.vocabulary = vocabulary
        self.where = where
        self.messages = messages
        self.types = [MESSAGE] if messages else sorted(where.types - {MESSAGE})
        self.group = "key" if messages else "saying"
        """The column that entries which say the same thing have in common."""
        vocabulary.read([ALL, THREADS, *(f" type {name}" for name in (*where.types, MESSAGE))])
        self.total = vocabulary.count([ALL], messages=messages)

        moment = session.bind(where.moment, "bigint")
        current = "replaced_at IS NULL"
        if where.as_of is not None:
            current = f"stored_at <= {moment} AND (replaced_at IS NULL OR replaced_at > {moment})"
        live = (
            f"workspace_id || '' = {session.workspace} AND messages::int = {int(messages)} "
            f"AND {current} AND (expires_at IS NULL OR expires_at > {moment})"
        )
        self.shared = f"{live} AND owner = ''"
        self.visible = f"{live} AND {vocabulary.owned}"

        clauses = self._narrowing(self._clauses()) if self.total.stored else []
        if where.author is not None:
            clauses.append(self._by_author(where.author))
        conditions = [
            self.visible,
            *(held(session, any_of(clause)) if clause else "false" for clause in clauses),
        ]
        if where.since is not None or where.until is not None:
            since = -_FOREVER if where.since is None else where.since
            until = _FOREVER if where.until is None else where.until
            conditions.append(f"occurred_at BETWEEN {since:d} AND {until:d}")
            clauses += self._narrowing([vocabulary.days([Period(since // DAY, until // DAY)])])
        self.admitted = " AND ".join(conditions)
        is_plain = len(clauses) <= 1 and {where.as_of, where.since, where.until, where.author} == {None}
        self._counted_by = (clauses[0] if clauses else [ALL]) if is_plain else None
        self.most = min(map(self.stored, [[ALL], *clauses]))
        """No more entries than this are admitted."""
        self._narrow = [
            any_of(clause)
            for clause in clauses
            if 0 < len(clause) <= _LONGEST_CLAUSE
            and self.stored(clause) <= max(READ_WHOLE, self.total.stored // 8)
        ]

    @property
    def is_narrow(self) -> bool:
        """Whether the GIN index leads to the admitted entries past most others."""
        return bool(self._narrow)

    def present(self, tokens: Sequence[str]) -> list[str]:
        return self.vocabulary.present(tokens, messages=self.messages)

    def stored(self, tokens: Sequence[str]) -> int:
        return self.vocabulary.count(tokens, messages=self.messages).stored

    def matching(self, query: str | None = None) -> str:
        """The admitted entries that meet a query, by the GIN index, to follow FROM."""
        parts = [*([query] if query else []), *self._narrow] or [any_of([ALL])]
        return f"search_entries WHERE {self._posted('&'.join(parts))} AND {self.admitted}"

    def sharing(self, tokens: Sequence[str]) -> str:
        """The shared, current entries that hold one of the tokens, whatever the filter."""
        return f"search_entries WHERE {self._posted(any_of(tokens))} AND {self.shared}"

    def newest(self, query: str, condition: str) -> str:
        """Entries that meet a query, walked from the last written back. It suits a query that many meet."""
        return (
            f"search_entries WHERE {self.session.in_workspace} "
            f"AND {held(self.session, query)} AND {condition} ORDER BY workspace_id DESC, key DESC"
        )

    def is_dense(self, matches: float, wanted: int) -> bool:
        """Whether walking back to the newest `wanted` matches passes fewer rows than there are matches."""
        entries = sum(self.vocabulary.count([ALL], messages=kind).stored for kind in (False, True))
        return matches > READ_WHOLE and matches * matches > wanted * entries

    def size(self) -> int:
        """How many different things the admitted entries say. Past `READ_WHOLE` it is not exact."""
        if not self.most:
            return 0
        if self.most > READ_WHOLE and self._counted_by:
            return self.vocabulary.count(self._counted_by, messages=self.messages).current
        rows = f"SELECT {self.group} FROM {self.matching()} ORDER BY key + 0 DESC"
        if self.most > READ_WHOLE and not self.is_narrow:
            rows = f"SELECT {self.group} FROM {self.newest(any_of([ALL]), self.admitted)}"
        with self.session.walking():
            return len(set(self.session.rows(f"{rows} LIMIT {READ_WHOLE}")))

    def _posted(self, query: str) -> str:
        return posted(self.session, query, messages=self.messages)

    def _narrowing(self, clauses: list[list[str]]) -> list[list[str]]:
        # No entry holds two tokens of one clause, so the counts tell when a clause lets everything through.
        return [self.present(clause) for clause in clauses if self.stored(clause) < self.total.stored]

    def _clauses(self) -> list[list[str]]:
        """An admitted entry holds a token of each."""
        where, vocabulary = self.where, self.vocabulary
        clauses = [[f" type {name}" for name in self.types]]
        if where.topic is not None:
            clauses.append([f" topic {number(where.topic)}"])
        if where.project is not None:
            clauses.append([f" project {number(where.project)}", " global"])
        if where.tags:
            spellings = vocabulary.spellings(" tag ", where.tags)
            clauses += [[token for token, name in spellings.items() if name == tag] for tag in where.tags]
        vocabulary.read(token for clause in clauses for token in clause)
        return clauses

    def _by_author(self, author: str) -> list[str]:
        vocabulary = self.vocabulary
        ids = [author, *(id for id, name in vocabulary.members([author]).items() if name == author)]
        tokens = [f" author {id}" for id in ids]
        vocabulary.read(tokens)
        claimed = vocabulary.spellings(" claimed ", [author])
        return self.present([*tokens, *(token for token, name in claimed.items() if name == author)])
