"""Getting one proposal mined. Every attempt has the key's next nonce, so at most one of them can be."""

from contextlib import suppress

from teamlore.errors import TeamloreError
from teamlore.installation import Installation
from teamlore.ledger.distributions import Distribution
from teamlore.ledger.proposals import Position, Proposal
from teamlore.times import SECOND, to_micros
from teamlore.treasury import Treasury
from teamlore_publisher.archive import Archive
from teamlore_publisher.chain import Distributor, Fees, RejectedError, Rejection, Signer, State
from teamlore_publisher.obstacles import check_due
from teamlore_publisher.reports import Ending, Halt, overtaken
from teamlore_rewards.addresses import checksummed, hash_text

_PATIENCE = 180 * SECOND
_MOST_TIMES_THE_USUAL_FEE = 3
# It costs as much gas as any root does, so the cost is known before one is built.
_ANY_HASH = b"\xff" * 32


class _Underpriced(Halt):
    pass


class Sending:
    """One round's attempt. `seen` was read before `state`, and no root on chain is foreign."""

    def __init__(
        self, installation: Installation, contract: Distributor, signer: Signer, seen: Position, state: State
    ) -> None:
        self._installation, self._treasury = installation, Treasury(installation)
        self._contract, self._chain, self._signer = contract, contract.chain, signer
        self._seen, self._state = seen, state

    def run(self) -> Proposal:
        """The proposal that is now on its way. It raises a Halt if there is none."""
        sender, last = self._signer.address, self._seen.proposal
        # At the state's block: a later nonce would make a proposal that was just mined look like a failure.
        nonce = self._chain.nonce(sender, self._state.block_number)
        if last and (last.sender, last.nonce) == (sender, nonce):
            return self._see_through(last)
        total = self._check_due(self._treasury.position().total)
        if self._chain.nonce(sender, "pending") > nonce:
            if self._treasury.position() != self._seen:
                raise overtaken()
            raise Halt(
                Ending.KEY_BUSY,
                f"Another transaction from {checksummed(sender)}, with nonce {nonce}, waits to be mined. "
                "The root is sent after it. If it is stuck, replace it from a wallet.",
            )
        gas = self._chain.estimate(self._contract.propose(_ANY_HASH, total, _ANY_HASH), sender)
        return self._propose(None, nonce, gas, self._chain.fees())

    def _see_through(self, last: Proposal) -> Proposal:
        """The journal's transaction is not mined: it waits, was dropped, was undone, or was never sent."""
        wanted, newest = self._treasury.distribution(last.root), self._state.newest
        if wanted and newest and wanted.total <= newest.total:
            wanted = None
        self._check_due(wanted.total if wanted else self._treasury.position().total)
        # Either way, since the clock may have gone back.
        if wanted and abs(self._now() - last.signed_at) < _PATIENCE:
            return last if self._chain.knows(last.transaction_hash) else self._broadcast(last)
        # Emission that a root leaves unused is lost, so an old one would hold up what was settled since.
        with suppress(Halt):
            self._check_due(self._treasury.position().total)
            wanted = None
        usual = self._chain.fees()
        fees = usual.replacing(Fees(last.max_fee, last.tip))
        if fees.max_fee <= _MOST_TIMES_THE_USUAL_FEE * usual.max_fee and self._can_pay(last.gas, fees):
            return self._propose(wanted, last.nonce, last.gas, fees)
        if not self._chain.knows(last.transaction_hash):
            with suppress(_Underpriced):
                return self._broadcast(last)
        self._check_gas_money(last.gas, fees)
        raise Halt(
            Ending.STUCK,
            f"Transaction {hash_text(last.transaction_hash)} is not mined, and a replacement would offer "
            f"over {_MOST_TIMES_THE_USUAL_FEE} times the usual fee. Check the node at {self._chain.host}, "
            f"or use up nonce {last.nonce} of {checksummed(last.sender)} from a wallet.",
            person=True,
            transaction=last.transaction_hash,
        )

    def _propose(self, wanted: Distribution | None, nonce: int, gas: int, fees: Fees) -> Proposal:
        """Each step is durable before the next, so whatever reaches the chain can be proven and rebuilt."""
        self._check_gas_money(gas, fees)
        # 1. Store the root, its inputs and its proofs.
        wanted = wanted or self._build()
        # 2. Copy the inputs out of the store.
        self._archive(wanted)
        # 3. Take the nonce, by journalling the transaction.
        call = self._contract.propose(wanted.root, wanted.total, wanted.inputs_hash)
        signed = self._chain.sign(call, self._signer, nonce=nonce, gas=gas, fees=fees)
        proposal = Proposal(
            transaction_hash=signed.hash,
            sender=self._signer.address,
            nonce=nonce,
            root=wanted.root,
            signed=signed.raw,
            gas=gas,
            max_fee=fees.max_fee,
            tip=fees.tip,
            signed_at=self._now(),
        )
        if not self._treasury.journal(proposal, self._seen):
            raise overtaken()
        # 4. Send it.
        return self._broadcast(proposal)

    def _build(self) -> Distribution:
        try:
            built = self._treasury.build()
        except TeamloreError as error:
            if "damaged" not in error.details:
                raise
            raise Halt(Ending.LEDGER_DAMAGED, error.message, person=True) from None
        if built is None:
            raise overtaken()
        # Another round may have settled more since the last check.
        self._check_due(built.total)
        return built

    def _archive(self, wanted: Distribution) -> None:
        """Also those before it that were never sent, or were sent from elsewhere: a rebuild needs all."""
        archive, newest = Archive.of(self._installation.settings), self._state.newest
        try:
            for each in self._treasury.line()[: wanted.number]:
                if each.total > (newest.total if newest else 0) or not archive.has(each.root):
                    archive.put(each.root, self._treasury.inputs(hash_text(each.root)))
        except OSError as error:
            raise Halt(
                Ending.ARCHIVE_FAILED,
                f"No root is sent, because its inputs cannot be kept in {archive.folder}: {error.strerror}. "
                "Check the folder and the disk.",
                person=True,
            ) from None

    def _broadcast(self, proposal: Proposal) -> Proposal:
        try:
            self._chain.broadcast(proposal.signed)
        except RejectedError as error:
            if error.reason is Rejection.NO_GAS_MONEY:
                raise _no_gas_money(proposal.sender) from None
            if error.reason is Rejection.UNDERPRICED:
                said = f"The chain at {self._chain.host} found the fee too low. A later round offers more."
                raise _Underpriced(Ending.REFUSED, said, transaction=proposal.transaction_hash) from None
            # This transaction or an earlier attempt was mined meanwhile, which the next look will show.
            if error.reason is not Rejection.NONCE_USED:
                raise
        return proposal

    def _check_due(self, total: int) -> int:
        check_due(self._state, total, self._seen.served_root)
        return total

    def _can_pay(self, gas: int, fees: Fees) -> bool:
        return self._chain.gas_money(self._signer.address) >= gas * fees.max_fee

    def _check_gas_money(self, gas: int, fees: Fees) -> None:
        if not self._can_pay(gas, fees):
            raise _no_gas_money(self._signer.address)

    def _now(self) -> int:
        return to_micros(self._installation.clock())


def _no_gas_money(sender: str) -> Halt:
    advice = "Send it some of the chain's own coin."
    return Halt(Ending.NO_GAS_MONEY, f"{checksummed(sender)} has too little gas money. {advice}", person=True)
