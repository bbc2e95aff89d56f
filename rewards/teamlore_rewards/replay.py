"""Recomputing roots from their published inputs, with nothing else to go on."""

from collections.abc import Iterable
from dataclasses import dataclass

from teamlore_rewards.addresses import hash_text
from teamlore_rewards.book import Accrual, Book
from teamlore_rewards.errors import RewardsError
from teamlore_rewards.inputs import Inputs, Link, inputs_hash
from teamlore_rewards.tree import MerkleTree


@dataclass(frozen=True)
class Replayed:
    """Inputs that lead to the root which they name. `accruals` are by the start of their period."""

    inputs: Inputs
    link: Link
    tree: MerkleTree
    accruals: dict[int, list[Accrual]]


class Replay:
    """Takes every root's inputs in order, from the first. After a refusal it is of no further use."""

    def __init__(self) -> None:
        self.book = Book()
        self.last: Link | None = None
        self._tickets: set[str] = set()

    def apply(self, data: bytes) -> Replayed:
        """Raise unless these inputs follow the last, pay nothing twice, and give their root and total.

        A period only adds to totals, so none can fall in a root that passes.
        """
        # 1. They continue this ledger.
        inputs = Inputs.decode(data)
        if inputs.previous != self.last:
            raise RewardsError("The inputs do not follow from those of the root before")
        # 2. No credit or generation is paid twice, and each period keeps the rules.
        accruals = {}
        for period in inputs.periods:
            for _, _, ticket, _ in period.tickets():
                if ticket in self._tickets:
                    raise RewardsError(f"The ticket {ticket} is paid twice")
                self._tickets.add(ticket)
            accruals[period.start] = self.book.settle(period)
        # 3. The totals are those that the inputs name.
        tree, total = MerkleTree(self.book.totals), sum(self.book.totals.values())
        if tree.root != inputs.root:
            raise RewardsError(f"The inputs give the root {hash_text(tree.root)}, not the one that they name")
        if total != inputs.total:
            raise RewardsError(f"The inputs give a total of {total}, not the {inputs.total} that they name")
        self.last = Link(tree.root, inputs_hash(data))
        return Replayed(inputs, self.last, tree, accruals)


def recompute(line: Iterable[bytes]) -> MerkleTree:
    """The tree that published inputs lead to, from the first root's on. It raises if any breaks a rule."""
    replay, tree = Replay(), None
    for data in line:
        tree = replay.apply(data).tree
    if tree is None:
        raise RewardsError("There are no inputs to recompute a root from")
    return tree
