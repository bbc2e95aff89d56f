"""Choosing by words. The postings score every entry, and only the rows of the best are read."""

from dataclasses import dataclass

import numpy as np

from teamlore.search.arrays import Bools, Ints, distinct
from teamlore.search.pool import Pool, is_varied, locate
from teamlore.search.postgres.asking import Asking
from teamlore.search.postgres.details import Details
from teamlore.search.postgres.postings import is_current, keys_of, lengths_of
from teamlore.search.postgres.scope import READ_WHOLE

_COUNTED_EXACTLY = 400
"""Up to this many matches have their rows read, which tells the copies among them."""
_NEAR_MATCHES = 1_000
"""For a question about the latest, the times of so many of the last written are read."""


@dataclass(frozen=True)
class _ReadPool(Pool):
    """The entries whose rows were read, and the keys of the other matches."""

    unread: Ints

    def matched(self, keys: Ints, groups: Ints, passing: Bools) -> int:
        counted = super().matched(keys, groups, passing)
        return counted and counted + len(self.unread) - len(locate(self.unread, keys)[0])


def read_pool(asking: Asking, details: Details, count: int) -> Pool:
    """Enough entries to choose `count` seeds from."""
    scope, question, statistics = asking.scope, asking.question, asking.statistics
    keys, possible = keys_of(asking.stamps), scope.may_admit(asking.stamps)
    # Until its row is read, an entry is taken to be no copy, and to have occurred in the order of writing.
    whole = Pool(
        question, statistics, asking.holders_in(keys), keys, keys, lengths_of(asking.stamps), keys, possible
    )
    matches = whole.joining()
    counted = matches[-READ_WHOLE:]
    if scope.is_timeless and len(matches) > _COUNTED_EXACTLY:
        counted = matches[:0]
    near = whole.near_matches()[-_NEAR_MATCHES:] if question.asks_latest else matches[:0]

    depth = count
    while True:
        best = distinct(whole.seeds(depth))
        rows = distinct(np.concatenate([best, counted, near]))
        read = details.of(keys[rows])
        admitted = read["admitted"] > 0
        places = rows.searchsorted(best)
        groups = read["group"][places][admitted[places]]
        if len(best) < depth or (len(groups) >= count and is_varied(groups, count)):
            break
        depth *= 4

    unread = np.delete(matches, locate(matches, rows)[1]) if scope.is_timeless else matches[:0]
    return _ReadPool(
        question,
        statistics,
        asking.holders_in(read["key"]),
        *(read["key"], read["group"], read["length"], read["occurred_at"], admitted),
        unread=keys[unread[is_current(asking.stamps[unread])]],
    )
