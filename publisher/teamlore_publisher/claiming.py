"""Taking what a proof pays from the contract. The chain packages are imported late."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from teamlore.contract.base import Result
from teamlore.contract.rewards import Proof
from teamlore.errors import ErrorCode, TeamloreError
from teamlore_publisher.wording import chain_time, tokens
from teamlore_rewards.addresses import checksummed, hash_text, parse_hash

if TYPE_CHECKING:
    from teamlore_publisher.chain import Distributor, Receipt, Signer, State


class Claim(Result):
    """`claimed` is what this claim paid, and `balance` the account's tokens after it.

    With nothing to claim there is a `reason` and no `transaction`. With no proof, the chain was not asked.
    """

    address: str
    claimed: str = "0"
    reason: str | None = None
    transaction: str | None = None
    total: str | None = None
    balance: str | None = None
    symbol: str | None = None
    contract: str | None = None
    chain_id: int | None = None


def collect(contract: "Distributor", found: Proof, signer: Callable[[], "Signer"]) -> Claim:
    """Send the claim if it would pay anything, and read the balance back."""
    from teamlore_publisher.chain import RevertError

    account, token = found.address, contract.token
    symbol = token.symbol()
    result = Claim(
        address=account,
        total=found.total,
        symbol=symbol,
        contract=checksummed(contract.address),
        chain_id=contract.chain.id,
    )
    if due := claimable(contract, contract.state_now(), found):
        call = contract.claim(account, int(found.total), [*map(parse_hash, found.proof)])
        try:
            receipt = contract.chain.send(call, signer())
        except RevertError as error:
            # Anyone may have claimed for the account meanwhile.
            if error.name != "NothingToClaim":
                raise
        else:
            result.claimed, result.transaction = str(due), hash_text(receipt.hash)
            with having_sent([receipt]):
                result.balance = str(token.balance(account, receipt.block_number))
            return result
    result.reason = (
        f"It has claimed all that the claimable root gives it: {tokens(found.total, symbol)}. "
        "Later earnings come with a later root."
    )
    result.balance = str(token.balance(account))
    return result


def claimable(contract: "Distributor", state: "State", found: Proof) -> int:
    """What the proof has left to pay. It is STALE unless the contract takes its root now."""
    root = parse_hash(found.root)
    if any(standing and standing.root == root for standing in (state.current, state.previous)):
        return max(int(found.total) - contract.claimed(found.address), 0)
    if state.pending and state.pending.root == root:
        cause = f"is pending until {chain_time(state.pending.claimable_at)}. Claim after that"
    else:
        cause = "is not claimable on the contract. Try again after the publisher's next round"
    raise TeamloreError(ErrorCode.STALE, f"The proof's root {found.root} {cause}.", {"root": found.root})


@contextmanager
def having_sent(receipts: Sequence["Receipt"]) -> Iterator[None]:
    """A later failure must name the transactions that succeeded, or somebody would send them again."""
    try:
        yield
    except TeamloreError as error:
        if not (mined := [hash_text(receipt.hash) for receipt in receipts]):
            raise
        message = f"Mined, so do not repeat it: {', '.join(mined)}. What followed failed: {error.message}"
        raise TeamloreError(error.code, message, error.details | {"mined": mined}) from None
