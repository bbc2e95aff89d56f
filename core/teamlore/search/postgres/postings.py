"""Which entries hold a token, read in one piece so that no row of theirs need be.

A posting is one number. From its highest bits down: the entry's key (40), whether it is current, whether it
was replaced, its length (13), whether the token is a label there, and how often it occurs (8). All but the
last two make the entry's stamp, which is the same under every token and sorts as its key does.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from teamlore.search.arrays import Bools, Ints, distinct
from teamlore.search.postgres.session import Session, unpacked


def stamps_of(postings: Ints) -> Ints:
    return postings >> 9


def is_label(postings: Ints) -> Bools:
    return np.asarray(postings & 1 << 8 > 0)


def counts_of(postings: Ints) -> Ints:
    return postings & 255


def keys_of(stamps: Ints) -> Ints:
    return stamps >> 15


def is_current(stamps: Ints) -> Bools:
    """Not replaced, and not logged as expired."""
    return np.asarray(stamps & 1 << 14 > 0)


def was_replaced(stamps: Ints) -> Bools:
    return np.asarray(stamps & 1 << 13 > 0)


def lengths_of(stamps: Ints) -> Ints:
    return stamps & 8191


class Postings:
    """Those of the owners that the condition `owned` admits. Each token's are read once."""

    def __init__(self, session: Session, owned: str) -> None:
        self._session = session
        self._owned = owned
        self._asked: set[str] = set()
        self._packed: dict[tuple[str, bool, bool], list[bytes]] = defaultdict(list)
        """By token, kind and whether they are shared."""

    def read(self, tokens: Iterable[str]) -> None:
        """Fetch in one statement what will be asked for."""
        session, unread = self._session, sorted(set(tokens) - self._asked)
        if not unread:
            return
        self._asked.update(unread)
        rows = session.rows(f"""
            SELECT token, messages, owner = '', postings, CASE WHEN length(postings) < 8 * stored THEN (
                SELECT string_agg(b.postings, '') FROM search_postings b
                WHERE (b.workspace_id, b.token, b.messages, b.owner)
                    = (t.workspace_id, t.token, t.messages, t.owner)
            ) ELSE '' END
            FROM unnest({session.texts(unread)}) asked, LATERAL (
                SELECT * FROM search_tokens
                WHERE workspace_id = {session.workspace} AND token = asked AND {self._owned} OFFSET 0
            ) t""")
        for token, messages, is_shared, latest, earlier in rows:
            self._packed[token, messages, is_shared] += (earlier, latest)

    def of(self, tokens: Sequence[str], *, messages: bool, shared: bool = False) -> Ints:
        """The postings of all the tokens, in order. With `shared`, none of a private entry."""
        self.read(tokens)
        lists = ((token, messages, is_shared) for token in tokens for is_shared in {True, shared})
        found = unpacked(b"".join(part for name in lists for part in self._packed.get(name, ())))
        # They come in a few ordered runs, which this kind of sort only merges.
        found.sort(kind="stable")
        return found

    def stamps(self, tokens: Sequence[str], *, messages: bool, shared: bool = False) -> Ints:
        """Of the entries that hold one of the tokens, in order."""
        stamps = stamps_of(self.of(tokens, messages=messages, shared=shared))
        return distinct(stamps) if len(tokens) > 1 else stamps
