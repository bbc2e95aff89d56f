"""Reading the entries that could be the best by words, and not all that share a common word.

The index is asked for those that hold enough of the question. Enough is set, from how many entries hold each
term, so that about a thousand are expected, and is lowered if too few come.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from teamlore.search.pool import RELATIVE_COUNT, Pool, is_varied, term_weights
from teamlore.search.postgres.asking import Asking, Columns, merged
from teamlore.search.postgres.scope import READ_WHOLE
from teamlore.search.postgres.tokens import any_of, held

_EXPECTED = 1_000
_COMBINED = 7
"""How many terms are asked for in combination. The query doubles in size with each."""
_RARE = 100


class _Part(NamedTuple):
    """A way to answer to a term, what it adds to a score, and the share of entries that take it."""

    query: str
    weight: float
    chance: float


def read_pool(asking: Asking, count: int) -> Pool:
    """Enough entries to choose `count` seeds from. In a small scope, all that answer to any term."""
    columns = _read(asking, count)
    keys, groups, lengths, times = (columns[name] for name in ("key", "group", "length", "occurred_at"))
    admitted = np.ones(len(keys), np.bool_)
    return Pool(
        asking.question, asking.statistics, asking.holders(columns), keys, groups, lengths, times, admitted
    )


def _read(asking: Asking, count: int) -> Columns:
    scope = asking.scope
    tokens = [token for sought in asking.sought for token in sought.tokens]
    if not tokens:
        return asking.read("search_entries WHERE false")
    if min(scope.most, scope.stored(tokens)) <= READ_WHOLE:
        return asking.read(scope.matching(any_of(tokens)))

    parts = sorted(_parts(asking), key=lambda part: -part.weight)
    rare = [part.query for part in parts if part.chance * scope.total.stored <= _RARE]
    common = [part for part in parts if part.query not in rare][:_COMBINED]
    score = " + ".join(
        f"({held(scope.session, part.query)})::int * {part.weight * 1000:.0f}" for part in parts
    )
    limit = max(_EXPECTED, 4 * count)

    def best(queries: list[str]) -> Columns:
        # Among equals the latest win, so that neither the order of rows on disk nor a hidden row matters.
        order = f"ORDER BY {score} DESC, occurred_at DESC, key DESC LIMIT {limit}"
        return asking.read(f"(SELECT * FROM {scope.matching(_either(queries))} {order}) e")

    def newest(query: str) -> Columns:
        with scope.session.walking():
            return asking.read(f"(SELECT * FROM {scope.newest(query, scope.admitted)} LIMIT {limit}) e")

    read: list[Columns] = []
    anything = any_of(tokens), min(1, scope.stored(tokens) / scope.total.stored)
    for query, chance in chain(_ever_less(common, limit / scope.most), [anything]):
        while True:
            if scope.is_narrow or not scope.is_dense(chance * scope.most, limit):
                read.append(best([query, *rare]))
            else:
                read += [best(rare), newest(query)] if rare else [newest(query)]
            columns = merged(read)
            if is_varied(columns["group"], 2 * count):
                return columns
            if len(read[-1]["key"]) < limit:
                break
            limit *= 4
    return columns


def _parts(asking: Asking) -> Iterator[_Part]:
    scope = asking.scope
    weights = term_weights(asking.question, asking.statistics)
    ways_in: dict[tuple[str, ...], float] = {}
    for term, sought, weight in zip(asking.question.terms, asking.sought, weights, strict=True):
        whole = [*sought.own, *(sought.related if term.exact else ())]
        partly = [] if term.exact else sought.related
        # The words of one date all name the same days, and must not pass for separate evidence.
        ways = [(whole, 1), (sought.named, 1)] if term.dated else [([*whole, *sought.named], 1)]
        for tokens, share in (*ways, (partly, RELATIVE_COUNT)):
            if tokens:
                ways_in[tuple(tokens)] = ways_in.get(tuple(tokens), 0) + share * weight
    for key, weight in ways_in.items():
        yield _Part(any_of(key), weight, min(1, scope.stored(key) / scope.total.stored))


def _ever_less(parts: Sequence[_Part], share: float) -> Iterator[tuple[str, float]]:
    """Queries for the best entries, first about this share of all and then more, each with its share.

    It takes terms to occur independently. Where they do not, more entries come, and the best are kept.
    """
    if not parts:
        return
    holds = np.arange(1, 2 ** len(parts))[:, None] >> np.arange(len(parts)) & 1
    chances = np.array([part.chance for part in parts])
    scores = holds @ [part.weight for part in parts]
    order = np.argsort(-scores)
    reached = np.where(holds, chances, 1 - chances).prod(axis=1)[order].cumsum()
    last = -1
    while last + 1 < len(order):
        last = max(last + 1, int(reached.searchsorted(share, "right")) - 1)
        yield _holding(parts, scores[order[last]] * (1 - 1e-9)), float(reached[last])
        share = 4 * max(share, reached[last])


def _holding(parts: Sequence[_Part], enough: float) -> str:
    """The query for entries whose parts weigh enough together, which all the parts must."""
    first, rest = parts[0], parts[1:]
    is_enough = first.weight >= enough or not rest
    ways = [first.query if is_enough else f"{first.query}&{_holding(rest, enough - first.weight)}"]
    if rest and sum(part.weight for part in rest) >= enough:
        ways.append(_holding(rest, enough))
    return _either(ways)


def _either(queries: Sequence[str]) -> str:
    return f"({'|'.join(queries)})"
