"""A filter as SQL over the entries of one kind, and the cheapest way to the rows that it admits."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from teamlore.contract.fields import MESSAGE
from teamlore.search.arrays import Bools, Ints
from teamlore.search.dates import DAY, Period
from teamlore.search.entries import Filter
from teamlore.search.pool import locate
from teamlore.search.postgres.postings import is_current, keys_of, was_replaced
from teamlore.search.postgres.session import Session
from teamlore.search.postgres.tokens import ALL, THREADS, Vocabulary, number

READ_WHOLE = 5_000
"""Up to this many entries are read one by one, which makes every figure about them exact."""

_FOREVER = 2**62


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
        self.unexpired = f"(expires_at IS NULL OR expires_at > {moment})"
        current = "replaced_at IS NULL"
        if where.as_of is not None:
            current = f"stored_at <= {moment} AND (replaced_at IS NULL OR replaced_at > {moment})"
        live = (
            f"workspace_id || '' = {session.workspace} AND messages::int = {int(messages)} "
            f"AND {current} AND {self.unexpired}"
        )
        self.shared = f"{live} AND owner = ''"
        self.visible = f"{live} AND {vocabulary.owned}"

        clauses = self._narrowing(self._asked_for()) if self.total.stored else []
        if where.author is not None:
            clauses.append(self._by_author(where.author))
        conditions = [self.visible, *(f"marks && {session.texts(clause)}" for clause in clauses)]
        if where.since is not None or where.until is not None:
            since = -_FOREVER if where.since is None else where.since
            until = _FOREVER if where.until is None else where.until
            between = f"{session.bind(since, 'bigint')} AND {session.bind(until, 'bigint')}"
            conditions.append(f"occurred_at + 0 BETWEEN {between}")
            clauses += self._narrowing([vocabulary.days([Period(since // DAY, until // DAY)])])
        self.admitted = " AND ".join(conditions)
        self.clauses = clauses
        """An admitted entry holds a token of each."""
        self.is_timeless = {where.as_of, where.since, where.until} == {None}
        """Whether the postings alone tell which entries are admitted, expiry aside."""
        self.most = min(map(self.stored, [[ALL], *clauses]))
        """No more entries than this are admitted."""
        self.is_narrow = bool(clauses) and self.most <= max(READ_WHOLE, self.total.stored // 8)
        """Whether the postings lead to the admitted entries past most others."""

    def present(self, tokens: Sequence[str]) -> list[str]:
        return self.vocabulary.present(tokens, messages=self.messages)

    def stored(self, tokens: Sequence[str]) -> int:
        return self.vocabulary.count(tokens, messages=self.messages).stored

    def stamps(self, tokens: Sequence[str], *, shared: bool = False) -> Ints:
        return self.vocabulary.postings.stamps(tokens, messages=self.messages, shared=shared)

    def may_admit(self, stamps: Ints) -> Bools:
        """False for the entries that their postings rule out."""
        possible = ~was_replaced(stamps) | (self.where.as_of is not None)
        if self.clauses:
            marked = np.zeros(len(stamps), np.bool_)
            marked[locate(self._marked, stamps)[0]] = True
            possible &= marked
        return possible

    def keys(self, tokens: Sequence[str] | None = None) -> Ints:
        """Of the entries that may be admitted, in order. Given tokens, of those that hold one."""
        stamps = self._marked if tokens is None else self.stamps(tokens)
        return keys_of(stamps[self.may_admit(stamps)])

    def among(self, keys: Ints, condition: str | None = None) -> str:
        """Those of the entries that are admitted, or meet another condition, to follow FROM."""
        return f"search_entries WHERE key = ANY({self.session.keys(keys)}) AND {condition or self.admitted}"

    def size(self) -> int:
        """How many different things the admitted entries say. Past `READ_WHOLE` it is not exact."""
        if not self.most:
            return 0
        if self.most > READ_WHOLE and self.is_timeless and len(self.clauses) <= 1:
            if self.where.author is not None:
                # An entry may hold both its writer's token and that of the name which it claims.
                return int(np.count_nonzero(is_current(self._marked)))
            return self.vocabulary.count(next(iter(self.clauses), [ALL]), messages=self.messages).current
        groups: list[int] = []
        for keys in newest_first(self.keys(), READ_WHOLE):
            read = self.session.columns({"key": "key", "group": self.group}, self.among(keys))
            groups += read["group"][np.argsort(-read["key"])].tolist()
            if len(groups) >= READ_WHOLE:
                break
        return len(set(groups[:READ_WHOLE]))

    @cached_property
    def _marked(self) -> Ints:
        """The stamps of the entries that meet every clause."""
        clauses = self.clauses or [[ALL]]
        self.vocabulary.postings.read(token for clause in clauses for token in clause)
        return reduce(
            lambda kept, other: kept[locate(other, kept)[0]], sorted(map(self.stamps, clauses), key=len)
        )

    def _narrowing(self, clauses: list[list[str]]) -> list[list[str]]:
        # No entry holds two tokens of one clause, so the counts tell when a clause lets everything through.
        return [self.present(clause) for clause in clauses if self.stored(clause) < self.total.stored]

    def _asked_for(self) -> list[list[str]]:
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


def newest_first(keys: Ints, count: int) -> Iterator[Ints]:
    """The last `count` keys, and then ever more of those before them."""
    while len(keys):
        yield keys[-count:]
        keys, count = keys[:-count], 4 * count
