"""Distributions: one line of roots, each with the inputs and the proofs that are stored before it is sent.

The line is the ledger's own. A root that never reached the chain, or was vetoed there, stays in it, and the
next one follows from it.
"""

import zlib
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.ledger.books import lock_ledger, read_ledger
from teamlore.store.ledger_tables import distributions, ledger, loose_periods, totals
from teamlore_rewards import MerkleTree, recompute
from teamlore_rewards.addresses import checksummed
from teamlore_rewards.inputs import Inputs, Link, decode_period, inputs_hash

_TREES_KEPT = 3
_HEADS = select(*(column for column in distributions.c if column.name not in ("inputs", "tree")))


@dataclass(frozen=True)
class Distribution:
    """`number` counts from 1. `settled_until` is the end of its last period, in seconds."""

    number: int
    root: bytes
    inputs_hash: bytes
    total: int
    settled_until: int


def latest(connection: Connection) -> Distribution | None:
    """The end of the line."""
    return _view(connection.execute(_HEADS.order_by(distributions.c.number.desc()).limit(1)).first())


def find(connection: Connection, root: bytes) -> Distribution | None:
    """No root comes twice, because each has a larger total than the last."""
    return _view(connection.execute(_HEADS.where(distributions.c.root == root)).first())


def line(connection: Connection) -> list[Distribution]:
    """Oldest first."""
    return [*filter(None, map(_view, connection.execute(_HEADS.order_by(distributions.c.number))))]


def inputs_of(connection: Connection, root: bytes) -> bytes | None:
    """The bytes that are published."""
    packed = connection.scalar(select(distributions.c.inputs).where(distributions.c.root == root))
    return None if packed is None else zlib.decompress(packed)


def tree_of(connection: Connection, distribution: Distribution) -> MerkleTree:
    """A tree that is no longer kept is computed again, from the first inputs on."""
    number = distributions.c.number
    if kept := connection.scalar(select(distributions.c.tree).where(number == distribution.number)):
        return MerkleTree.from_bytes(kept)
    inputs = select(distributions.c.inputs)
    line = (
        connection.execute(inputs.where(number == n + 1)).scalar_one() for n in range(distribution.number)
    )
    return recompute(map(zlib.decompress, line))


def build(connection: Connection, now: int) -> Distribution | None:
    """The distribution of all that is settled. It is the latest one again if no total has moved."""
    state, last = lock_ledger(connection), latest(connection)
    if int(state.total) == (last.total if last else 0):
        return last
    tree = MerkleTree(sound_totals(connection))
    bodies = connection.scalars(select(loose_periods.c.body).order_by(loose_periods.c.start))
    previous = Link(last.root, last.inputs_hash) if last else None
    inputs = Inputs(previous, [*map(decode_period, bodies)], tree.root, int(state.total))
    connection.execute(delete(loose_periods))
    return append(connection, last.number + 1 if last else 1, inputs, tree, now)


def append(connection: Connection, number: int, inputs: Inputs, tree: MerkleTree, now: int) -> Distribution:
    """Add to the line. The caller holds the ledger's lock."""
    data = inputs.encode()
    made = Distribution(number, inputs.root, inputs_hash(data), inputs.total, inputs.periods[-1].end)
    stored = {
        "total": str(made.total),
        "built_at": now,
        "inputs": zlib.compress(data),
        "tree": tree.to_bytes(),
    }
    connection.execute(insert(distributions), vars(made) | stored)
    unserved = distributions.c.root.is_distinct_from(select(ledger.c.served_root).scalar_subquery())
    old = (distributions.c.number <= number - _TREES_KEPT, distributions.c.tree.is_not(None))
    connection.execute(update(distributions).where(*old, unserved).values(tree=None))
    return made


def serve(connection: Connection, distribution: Distribution | None) -> None:
    """Make this the distribution whose proofs are given out."""
    root = distribution.root if distribution else None
    if lock_ledger(connection).served_root == root:
        return
    if distribution:
        tree = tree_of(connection, distribution).to_bytes()
        lacking = update(distributions).where(distributions.c.root == root, distributions.c.tree.is_(None))
        connection.execute(lacking.values(tree=tree))
    connection.execute(update(ledger).values(served_root=root))


def sound_totals(connection: Connection) -> dict[str, int]:
    """Settling cannot break these rules, but an edit of the store can, and the contract cannot see leaves."""
    leaves = {address: int(total) for address, total in connection.execute(select(totals))}
    before = tree_of(connection, last).totals() if (last := latest(connection)) else {}
    if fallen := next((address for address, was in before.items() if leaves.get(address, 0) < was), None):
        cause = f"the total of {checksummed(fallen)} is below what the last root gave it"
    elif sum(leaves.values()) != int(read_ledger(connection).total):
        cause = "the accounts' totals do not add up to the ledger's"
    else:
        return leaves
    raise TeamloreError(
        ErrorCode.INTERNAL,
        f"No root was built, because {cause}. The store was edited or is damaged: restore it from a backup.",
        {"damaged": "totals"},
    )


def _view(row: Row[Any] | None) -> Distribution | None:
    return row and Distribution(row.number, row.root, row.inputs_hash, int(row.total), row.settled_until)
