"""The care around a deployment, which takes several transactions and may fail between any two."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.extras import needs_chain_extra
from teamlore.treasury import Treasury
from teamlore_publisher.chain import Chain, Signer
from teamlore_publisher.wording import tokens
from teamlore_rewards.addresses import checksummed
from teamlore_rewards.amounts import format_tokens

with needs_chain_extra("Deploying"):
    from web3.utils import get_create_address

_GAS = {"testToken": 800_000, "implementation": 3_500_000, "contract": 400_000}
"""The parts in the order that they are made, each with about the gas limit that it is sent with."""
_NAMES = {"testToken": "the test token", "implementation": "the implementation", "contract": "the contract"}


def left_behind(treasury: Treasury, replace: bool) -> str | None:
    """The contract that the ledger pays through, which only `replace` allows a new one to follow."""
    ledger = treasury.status()
    if not ledger.contract:
        return None
    old = f"{ledger.contract} on chain {ledger.chain_id}"
    if not replace:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"This ledger pays through {old} already. A new contract would pay every total again "
            f"({tokens(ledger.total)} so far), claimed or not. If you mean that, add --replace.",
        )
    return old


def _check_gas_money(chain: Chain, signer: Signer, parts: list[str]) -> None:
    """Or the first parts would be paid for, and the contract not made."""
    needed, held = sum(_GAS[part] for part in parts) * chain.fees().max_fee, chain.gas_money(signer.address)
    if held < needed:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"{checksummed(signer.address)} holds {format_tokens(held)} of the chain's coin, and the gas may "
            f"cost up to {format_tokens(needed)}. Send it the rest, and try again.",
        )


@contextmanager
def accounting(
    chain: Chain, signer: Signer, tell: Callable[[str], None], *, test_token: bool
) -> Iterator[dict[str, str]]:
    """Yields a place for the addresses that were made. A failure names them, and any others that may be."""
    parts = [part for part in _GAS if test_token or part != "testToken"]
    _check_gas_money(chain, signer, parts)
    nonce, sender = chain.nonce(signer.address, "pending"), checksummed(signer.address)
    planned = {part: str(get_create_address(sender, nonce + n)) for n, part in enumerate(parts)}  # type: ignore[arg-type]
    # Said first, for a process that is interrupted or killed.
    tell(f"Deploying {_listed(planned)}.")
    made: dict[str, str] = {}
    try:
        yield made
    except TeamloreError as error:
        raise _with_addresses(error, chain, planned, made) from None


def _with_addresses(
    error: TeamloreError, chain: Chain, planned: dict[str, str], made: dict[str, str]
) -> TeamloreError:
    exist = {part: checksummed(address) for part, address in made.items()}
    doubted = {part: address for part, address in planned.items() if part not in made}
    with suppress(TeamloreError):
        exist |= {part: address for part, address in doubted.items() if chain.has_code(address)}
        # Of the rest, only a transaction that is still out can make one.
        rest = [(part, address) for part, address in doubted.items() if part not in exist]
        doubted = dict(rest[:1] if "transaction" in error.details else ())
    said = [error.message]
    if exist:
        said.append(f"These exist on chain {chain.id}: {_listed(exist)}.")
    if doubted:
        said.append(f"These may exist, so look them up: {_listed(doubted)}.")
    if "contract" in exist or "contract" in doubted:
        said.append("Unless the ledger is tied to another, set TEAMLORE_CONTRACT_ADDRESS to that contract.")
    elif "testToken" in exist:
        said.append("To use that token when you deploy again, give it as --token.")
    return TeamloreError(error.code, " ".join(said), error.details | {"exist": exist, "mayExist": doubted})


def _listed(addresses: dict[str, str]) -> str:
    return ", ".join(f"{_NAMES[part]} at {addresses[part]}" for part in _NAMES if part in addresses)
