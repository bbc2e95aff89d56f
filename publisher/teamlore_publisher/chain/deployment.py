"""Puts the rewards contract, or the test token, on a chain."""

from teamlore.errors import ErrorCode, TeamloreError
from teamlore_publisher.chain import abi
from teamlore_publisher.chain.connection import Chain
from teamlore_publisher.chain.distributor import Distributor
from teamlore_publisher.chain.keys import Signer
from teamlore_publisher.chain.tokens import Token
from teamlore_publisher.chain.transactions import Call
from teamlore_publisher.provision import DEFAULT_DELAY
from teamlore_rewards.addresses import NOBODY
from teamlore_rewards.amounts import DECIMALS, TOKEN


def deploy(
    chain: Chain,
    signer: Signer,
    *,
    token: str,
    emission_per_day: int,
    owner: str | None = None,
    publisher: str | None = None,
    guardian: str | None = None,
    delay: int = DEFAULT_DELAY,
    start: int | None = None,
) -> Distributor:
    """Deploy the implementation, then a proxy that is initialised as it is made, so nobody can get between.

    By default the signer is the owner, the other roles are empty, and the emission limit counts from now.
    """
    paid_in = Token(chain, token)
    if (decimals := paid_in.decimals()) != DECIMALS:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"The token at {paid_in.address} has {decimals} decimals. Use one that has {DECIMALS}.",
        )
    paid_in.balance(signer.address)
    owner = signer.address if owner is None else owner
    if owner == NOBODY:
        raise TeamloreError(ErrorCode.VALIDATION, "The zero address cannot own the contract. Give another.")
    rewards = abi.artifact(abi.REWARDS)
    # Encoded first, so that a bad argument costs no gas.
    initialize = rewards.encode(
        "initialize",
        token,
        owner,
        NOBODY if publisher is None else publisher,
        NOBODY if guardian is None else guardian,
        delay,
        emission_per_day,
        chain.now() if start is None else start,
    )
    implementation = _create(chain, signer, rewards.creation())
    proxy = _create(chain, signer, abi.artifact(abi.PROXY).creation(implementation, initialize))
    return Distributor(chain, proxy)


def deploy_test_token(chain: Chain, signer: Signer, supply: int = 10**9 * TOKEN) -> Token:
    """A worthless token, all of which the signer holds."""
    return Token(chain, _create(chain, signer, abi.artifact(abi.TOKEN).creation(supply)))


def _create(chain: Chain, signer: Signer, code: bytes) -> str:
    return abi.address_of(chain.send(Call(None, code), signer).created or "")
