"""What was earned, by the campaign's own count, against the ledger's rows and the token's balances."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from faults.findings import Finding, Kind
from faults.stores import Store

CREDIT, MICRO_DOLLAR = 10**18, 10**12
"""What each pays at the default rates, in base units."""


@dataclass(frozen=True)
class OnChain:
    """`roots` are the contract's roots' totals, in order. `sent` counts the publisher's transactions."""

    balances: Mapping[str, int]
    roots: list[int]
    sent: int


def settled(store: Store) -> dict[str, int]:
    return {address: int(total) for address, total in store.rows("SELECT address, total FROM totals")}


def check(earned: Mapping[str, int], store: Store, chain: OnChain, *, finished: bool) -> Iterator[Finding]:
    """Nobody ever has more than they earned. Once all is `finished`, nobody has less."""
    totals, accrued = settled(store), Counter[str]()
    for address, paid in store.rows("SELECT address, paid FROM accruals"):
        accrued[address] += int(paid)
    if dict(+accrued) != totals:
        yield Finding(Kind.HALF_APPLIED, f"the totals {totals} are not the sums of their periods {accrued}")
    for place, amounts in (("the ledger", totals), ("the chain", chain.balances)):
        for address in {*earned, *amounts}:
            has, due = amounts.get(address, 0), earned.get(address, 0)
            if has > due or (finished and has < due):
                kind = Kind.OVERPAID if has > due else Kind.LOST
                yield Finding(kind, f"{place} gives {address} {has}, and it earned {due}")
    if max(chain.roots, default=0) > sum(earned.values()):
        yield Finding(Kind.OVERPAID, f"a root promises {max(chain.roots)}, of {sum(earned.values())} earned")
    if chain.roots != sorted(set(chain.roots)) or chain.sent != len(chain.roots):
        yield Finding(Kind.REPEATED, f"{chain.sent} transactions made roots with the totals {chain.roots}")
