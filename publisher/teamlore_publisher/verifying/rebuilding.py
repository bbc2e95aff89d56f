"""Rebuilding the ledger up to the newest root on chain."""

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.installation import Installation
from teamlore.treasury import Treasury
from teamlore_publisher.chain import Distributor
from teamlore_publisher.verifying.sources import Library
from teamlore_publisher.verifying.verifier import Verifier
from teamlore_rewards.addresses import hash_text
from teamlore_rewards.inputs import Link


class Rebuilding:
    """Making one checks everything and changes nothing."""

    def __init__(self, installation: Installation, contract: Distributor, library: Library) -> None:
        self._treasury, self._contract, self._library = Treasury(installation), contract, library
        state = contract.state_now()
        newest = self._newest = state.newest
        self.total = newest.total if newest else 0
        ours = self._treasury.distribution(newest.root) if newest else None
        # The hash covers the whole line, so a ledger that has the newest root has all before it.
        self.is_needed = newest is not None and (ours is None or ours.inputs_hash != newest.inputs_hash)
        for verdict in Verifier(contract, library).check(state) if self.is_needed else ():
            if verdict.finding != "true":
                raise TeamloreError(
                    ErrorCode.VALIDATION,
                    f"Nothing was changed, because the root {hash_text(verdict.root.root)} did not pass. "
                    f"{verdict.reason} Name another copy of the inputs with --from. If the publisher never "
                    "built that root, its key is stolen: veto or withdraw the root.",
                )

    def run(self) -> None:
        """One transaction replaces all that the ledger has settled."""
        if self._newest:
            line = self._library.line(Link(self._newest.root, self._newest.inputs_hash))
            self._treasury.bind(self._contract.chain.id, self._contract.address)
            self._treasury.rebuild(line)
