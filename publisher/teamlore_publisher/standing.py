"""The roots that stand on chain: whether they are this ledger's, and whose proofs to serve."""

from collections.abc import Iterator
from contextlib import suppress

from teamlore.ledger.distributions import Distribution
from teamlore.treasury import Treasury
from teamlore_publisher.archive import Archive
from teamlore_publisher.chain import Distributor, Root, State
from teamlore_publisher.reports import Ending, Halt
from teamlore_rewards import RewardsError
from teamlore_rewards.addresses import hash_text
from teamlore_rewards.inputs import Inputs, inputs_hash

_IDLE_SECONDS = 30
_DEEPEST = 8
"""Roots read below the top, at a request each. A false root stops new ones, so few can lie over it."""


class Standing:
    """One look at the contract. `served_root` must have been read before it."""

    def __init__(self, treasury: Treasury, contract: Distributor, served_root: bytes | None) -> None:
        self._treasury, self._contract, self._served_root = treasury, contract, served_root
        self.state: State = contract.state_now()
        self.foreign = next((root for root in self._unchecked() if not self._built(root)), None)
        """The newest root that this ledger did not build."""

    def to_serve(self, confirmations: int) -> Distribution | None:
        """The newest claimable root that a reorg is unlikely to take. Under a foreign root, no new one."""
        for root in filter(None, (self.state.current, self.state.previous)):
            if root.root == self._served_root or (not self.foreign and self._is_buried(root, confirmations)):
                return self._treasury.distribution(root.root)
        return None

    def _unchecked(self) -> Iterator[Root]:
        """From the newest down. Those below the served root were checked before it was served."""
        state = self.state
        top = [root for root in (state.pending, state.current, state.previous) if root]
        yield from top
        if self._served_root in [root.root for root in top]:
            return
        for index in reversed(range(state.root_count - len(top))[-_DEEPEST:]):
            yield (root := self._contract.root_at(index, state.block_number))
            if root.root == self._served_root:
                return

    def _built(self, root: Root) -> bool:
        ours = self._treasury.distribution(root.root)
        return ours is not None and (ours.inputs_hash, ours.total) == (root.inputs_hash, root.total)

    def _is_buried(self, root: Root, confirmations: int) -> bool:
        """It goes by the times of blocks, since a node keeps old headers but not old state."""
        if confirmations <= 1:
            return True
        chain, head = self._contract.chain, self.state.block_number
        # A chain that mines only on demand would never bury it.
        if self.state.time - chain.block(head).time >= _IDLE_SECONDS:
            return True
        return root.proposed_at < chain.block(max(head - confirmations + 2, 0)).time


def stop_for(foreign: Root, archive: Archive) -> Halt:
    """Inputs are archived before their root is sent, so the archive tells an old backup from a thief."""
    name = hash_text(foreign.root)
    if _is_archived(foreign, archive):
        return Halt(
            Ending.BEHIND,
            f"The chain is ahead of this ledger, as after an old backup: the root {name} is in the archive, "
            "but not in the store. Nothing is settled or sent until you run: teamlore publisher rebuild",
            person=True,
        )
    return Halt(
        Ending.FOREIGN_ROOT,
        f"The root {name} is on chain, but neither this ledger nor its archive has it, so nothing is settled "
        "or sent. The publisher's key may be stolen: veto the root or pause the contract, and follow "
        '"Recovering from a false root" in docs/contract.md. If instead the store and the archive were both '
        "lost or restored, run: teamlore publisher rebuild --from FOLDER",
        person=True,
    )


def _is_archived(root: Root, archive: Archive) -> bool:
    with suppress(OSError, RewardsError):
        if (kept := archive.get(root.root)) and inputs_hash(kept) == root.inputs_hash:
            inputs = Inputs.decode(kept)
            return (inputs.root, inputs.total) == (root.root, root.total)
    return False
