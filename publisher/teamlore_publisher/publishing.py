"""The part of a round that needs the chain."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.installation import Installation
from teamlore.ledger.proposals import Position
from teamlore.times import SECOND, to_datetime
from teamlore.treasury import Treasury
from teamlore_publisher.archive import Archive
from teamlore_publisher.chain import Distributor, RevertError, Signer, State, distributor
from teamlore_publisher.obstacles import check_due, check_open
from teamlore_publisher.provision import shortfall
from teamlore_publisher.reports import Ending, Halt, overtaken
from teamlore_publisher.sending import Sending
from teamlore_publisher.standing import Standing, stop_for
from teamlore_publisher.timeliness import check_not_ahead
from teamlore_rewards.addresses import hash_text

_RECEIPT_WAIT, _RECEIPT_POLL = 2.0, 0.05


class Publishing:
    """For one round. With no `contract`, it connects to the one in the settings."""

    def __init__(self, installation: Installation, contract: Distributor | None, confirmations: int) -> None:
        self._installation, self._treasury = installation, Treasury(installation)
        self._contract, self._confirmations = contract, confirmations
        self._state: State | None = None

    def run(self, settle: Callable[[], None], signer: Callable[[], Signer]) -> Halt:
        """Look, settle, and send if that is due. A failure of the store is raised, and any other returned."""
        try:
            with self._connected() as contract:
                seen, state = self._look(contract)
                check_not_ahead(self._installation.clock(), state.time)
                settle()
                key = signer()
                check_open(state, key.address)
                return self._send(contract, key, seen, state)
        except Halt as halt:
            return halt
        except TeamloreError as error:
            return self._explained(error)

    @property
    def has_looked(self) -> bool:
        """Whether the contract answered. If not, `run` did not come to settle."""
        return self._state is not None

    def facts(self) -> dict[str, Any]:
        """The report's fields that come from the last look at the contract."""
        if (state := self._state) is None:
            return {}
        short = shortfall(state, self._treasury.position().total)
        facts: dict[str, Any] = {"shortfall": str(short)} if short else {}
        if state.pending:
            facts["pending_root"] = hash_text(state.pending.root)
            facts["claimable_at"] = to_datetime(state.pending.claimable_at * SECOND)
        return facts

    @contextmanager
    def _connected(self) -> Iterator[Distributor]:
        if self._contract:
            self._contract.chain.check_id()
            yield self._contract
            return
        contract = distributor(self._installation.settings)
        with contract.chain:
            yield contract

    def _look(self, contract: Distributor) -> tuple[Position, State]:
        """Check the roots on chain, and serve the proofs of one that is claimable."""
        treasury = self._treasury
        if (seen := treasury.position()).contract:
            treasury.bind(contract.chain.id, contract.address)
        standing = Standing(treasury, contract, seen.served_root)
        self._state = standing.state
        # A binding is for good, so none is made to a contract that pays another ledger.
        if not (seen.contract or standing.foreign):
            treasury.bind(contract.chain.id, contract.address)
            seen = replace(seen, contract=contract.address)
        served = standing.to_serve(self._confirmations)
        if (root := served.root if served else None) != seen.served_root:
            if not treasury.serve(served, seen):
                raise overtaken()
            seen = replace(seen, served_root=root)
        if standing.foreign:
            raise stop_for(standing.foreign, Archive.of(self._installation.settings))
        return seen, standing.state

    def _send(self, contract: Distributor, key: Signer, seen: Position, state: State) -> Halt:
        proposal = Sending(self._installation, contract, key, seen, state).run()
        root, transaction = hash_text(proposal.root), proposal.transaction_hash
        # Where blocks come at once and there is no delay, one round goes from earnings to proofs.
        deadline = time.monotonic() + _RECEIPT_WAIT
        while not (receipt := contract.chain.receipt(transaction)) and time.monotonic() < deadline:
            time.sleep(_RECEIPT_POLL)
        if not receipt:
            said = f"Transaction {hash_text(transaction)} proposes the root {root}, and waits to be mined."
            return Halt(Ending.SENT, said, transaction=transaction)
        seen, state = self._look(contract)
        try:
            check_open(state, key.address)
            check_due(state, self._treasury.position().total, seen.served_root)
        except Halt as halt:
            halt.transaction = transaction
            return halt
        if receipt.succeeded:
            return Halt(Ending.SENT, f"The root {root} was proposed.", transaction=transaction)
        said = f"Transaction {hash_text(transaction)} failed on chain. The next round tries again."
        return Halt(Ending.REFUSED, said, transaction=transaction)

    def _explained(self, error: TeamloreError) -> Halt:
        if isinstance(error, RevertError):
            # The checks before it passed, so the contract has changed since, or is not what it was.
            return Halt(Ending.REFUSED, error.message, person=error.name != "RootPending")
        if "host" in error.details:
            return Halt(Ending.CHAIN_UNAVAILABLE, error.message)
        if "expectedChainId" in error.details:
            return Halt(Ending.WRONG_CHAIN, error.message, person=True)
        if error.code in (ErrorCode.VALIDATION, ErrorCode.NOT_FOUND, ErrorCode.UNAUTHENTICATED):
            return Halt(Ending.MISCONFIGURED, error.message, person=True)
        raise error
