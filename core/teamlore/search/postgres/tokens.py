"""A workspace's tokens: which exist, and how many entries hold each."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from teamlore.folding import fold_name
from teamlore.search.dates import Period
from teamlore.search.postgres.postings import Postings
from teamlore.search.postgres.session import Session

ALL = " all"
THREADS = " threads"

_BLOCKS = " days "
_BLOCK = 16
_PLAIN = regex.compile(r"[a-z0-9]+")

_folded = lru_cache(maxsize=4096)(fold_name)


class Count(NamedTuple):
    """Entries that hold a token. `stored` takes in versions that were replaced or have expired."""

    stored: int = 0
    current: int = 0
    shared_stored: int = 0
    shared_current: int = 0
    shared_length: int = 0


def number(name: str) -> int:
    """What `search_number` gives in the database."""
    return int(hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:15], 16)


class Vocabulary:
    """Knows only of entries that these owners may see, so nothing else can sway a choice of plan."""

    def __init__(self, session: Session, owners: frozenset[str] | None) -> None:
        self._session = session
        self.owned = "true" if owners is None else f"owner || '' = ANY({session.texts(['', *owners])})"
        self.postings = Postings(session, self.owned)
        self._counts: dict[tuple[str, bool], Count] = {}
        self._asked: set[str] = set()
        self._blocks: list[int] | None = None

    def read(self, tokens: Iterable[str], starts: Iterable[str] = (), having: str = "true") -> list[str]:
        """Learn the counts of tokens, and of all that have one of these starts. Gives those of the starts."""
        session = self._session
        exact = sorted({token for token in tokens if token not in self._asked})
        self._asked.update(exact)
        starts = sorted(set(starts))
        if not exact and not starts:
            return []
        select = f"""
            SELECT token, messages, sum(stored)::bigint, sum(current)::bigint,
                sum(stored * (owner = '')::int)::bigint, sum(current * (owner = '')::int)::bigint,
                sum(length * (owner = '')::int)::bigint
            FROM search_tokens WHERE workspace_id = {session.workspace} AND {self.owned}"""
        rows = session.rows(f"""
            SELECT false, t.* FROM unnest({session.texts(exact)}) asked,
                LATERAL ({select} AND token = asked GROUP BY token, messages) t
            UNION ALL
            SELECT true, t.* FROM unnest({session.texts(starts)}) asked, LATERAL (
                {select} AND token >= asked AND {having}
                    AND token < left(asked, -1) || chr(ascii(right(asked, 1)) + 1)
                GROUP BY token, messages
            ) t""")
        self._counts |= {(row[1], row[2]): Count(*row[3:]) for row in rows}
        return sorted({row[1] for row in rows if row[0]})

    def count(self, tokens: Iterable[str], *, messages: bool) -> Count:
        """The sum over tokens that were read."""
        counts = [self._counts[token, messages] for token in tokens if (token, messages) in self._counts]
        return Count(*map(sum, zip(*counts, strict=True)))

    def present(self, tokens: Iterable[str], *, messages: bool) -> list[str]:
        return [token for token in dict.fromkeys(tokens) if (token, messages) in self._counts]

    def spellings(self, start: str, wanted: Iterable[str]) -> dict[str, str]:
        """Tokens of names that may hold one of these words, each with its name folded."""
        found = self.read((), [start], self._may_hold("token", wanted))
        return {token: _folded(token.removeprefix(start)) for token in found}

    def members(self, wanted: Iterable[str]) -> dict[str, str]:
        """The same for members, by id."""
        ours, named = f"workspace_id = {self._session.workspace}", self._may_hold("name_key", wanted)
        return dict(self._session.rows(f"SELECT id, name_key FROM members WHERE {ours} AND {named}"))

    def days(self, periods: Sequence[Period]) -> list[str]:
        """Tokens that cover these periods exactly: whole blocks of days, and single days at their ends."""
        if self._blocks is None:
            self._blocks = [int(token.removeprefix(_BLOCKS)) for token in self.read((), [_BLOCKS])]
        tokens = []
        for block in self._blocks:
            first, last = block * _BLOCK, (block + 1) * _BLOCK - 1
            days = {day for p in periods for day in range(max(first, p.first), min(last, p.last) + 1)}
            tokens += [f"{_BLOCKS}{block}"] if len(days) == _BLOCK else [f" day {day}" for day in days]
        self.read(token for token in tokens if not token.startswith(_BLOCKS))
        return tokens

    def _may_hold(self, column: str, wanted: Iterable[str]) -> str:
        """Folding is Python's alone. This only rules out names in ASCII, whose folding changes no letter."""
        pieces = [f"%{max(runs, key=len)}%" if (runs := _PLAIN.findall(w)) else "%" for w in wanted]
        patterns = self._session.texts(pieces)
        return f"(octet_length({column}) > length({column}) OR lower({column}) LIKE ANY({patterns}))"
