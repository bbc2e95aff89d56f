"""Proving a payout address with its wallet's signature.

A challenge is not stored: it is made again, and compared. Its nonce is keyed with the person's session and
covers the time at which the address was last set. So only that session can use it, and setting any
address voids every challenge that was made before.
"""

import hmac
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from sqlalchemy import select

from teamlore.access.context import Context, WriteContext
from teamlore.contract.rewards import AddressChallenge
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.extras import keeping_recursion_limit
from teamlore.ledger.earners import set_payout_address
from teamlore.ledger.terms import refusing
from teamlore.store.ids import digest
from teamlore.store.ledger_tables import earners
from teamlore.times import to_datetime
from teamlore_rewards.addresses import checksummed, parse_address

_LIFETIME = timedelta(minutes=10)
_SKEW = timedelta(minutes=1)
"""How far ahead the clock of the replica that made a challenge may be."""
_TIME = "%Y-%m-%dT%H:%M:%SZ"
_TERMS = re.compile(r".*\n(0x\w{40})\n\n.*\n\n.*\n.*\nChain ID: ([0-9]{1,16})\n.*\nIssued At: (.*)\n.*")
_SIGNATURE = re.compile(r"0x[0-9a-fA-F]{128}(0[01]|1[bcBC])")
_NOT_IN_A_STATEMENT = re.compile(r"[^A-Za-z0-9 \-._~:/?#\[\]@!$&'()*+,;=]")
_OTHER_WAY = (
    "A contract wallet's address is set on the server's machine, with: teamlore rewards payout-address"
)


@dataclass(frozen=True)
class Terms:
    """What a challenge says beyond its server, its workspace and its person."""

    address: str
    chain_id: int
    issued_at: datetime

    @classmethod
    def signed(cls, message: str, signature: str) -> Self:
        """Those of a message that its own address has signed. It reads no store."""
        try:
            if not (found := _TERMS.fullmatch(message)):
                raise ValueError
            terms = cls(
                found[1].lower(), int(found[2]), datetime.strptime(found[3], _TIME).replace(tzinfo=UTC)
            )
        except ValueError:
            raise TeamloreError(
                ErrorCode.VALIDATION, "That message is not a challenge. Ask for one, and send it unchanged."
            ) from None
        if not _SIGNATURE.fullmatch(signature) or recovery()(message, signature) != terms.address:
            raise TeamloreError(
                ErrorCode.VALIDATION,
                f"The signature is not that of the message's address. Sign with that account. {_OTHER_WAY}",
            )
        return terms


def recovery() -> Callable[[str, str], str | None]:
    """A function from a message and its EIP-191 signature to the signer. Loading it takes a second."""
    with keeping_recursion_limit():
        from eth_account import Account
        from eth_account.messages import encode_defunct
        from eth_keys.exceptions import BadSignature
        from eth_utils.exceptions import ValidationError

    def signer_of(message: str, signature: str) -> str | None:
        try:
            return str(Account.recover_message(encode_defunct(text=message), signature=signature)).lower()
        except (BadSignature, ValidationError, ValueError):
            return None

    return signer_of


def challenge(context: Context, session: str, site: str, address: str, chain_id: int) -> AddressChallenge:
    """`site` is the origin at which the person sees the server. Wallets compare it with the page's."""
    with refusing():
        terms = Terms(parse_address(address), chain_id, to_datetime(context.now).replace(microsecond=0))
    return AddressChallenge(
        message=_message(context, session, site, terms), expires_at=terms.issued_at + _LIFETIME
    )


def prove(context: WriteContext, session: str, site: str, message: str, terms: Terms) -> None:
    """Set the address, if the signed message is a challenge that still holds."""
    if not -_SKEW <= to_datetime(context.now) - terms.issued_at < _LIFETIME:
        raise TeamloreError(ErrorCode.STALE, "The challenge has expired. Ask for a new one, and sign that.")
    if not hmac.compare_digest(message.encode(), _message(context, session, site, terms).encode()):
        raise TeamloreError(
            ErrorCode.STALE,
            "The challenge was made for another session, workspace or server, or the payout address has "
            "been set since. Ask for a new one, and sign that.",
        )
    set_payout_address(context, terms.address)


def _message(context: Context, session: str, site: str, terms: Terms) -> str:
    caller, issued_at = context.caller, terms.issued_at.strftime(_TIME)
    last_set = context.connection.scalar(
        select(earners.c.address_set_at).filter_by(workspace_id=caller.workspace_id)
    )
    bound = digest(site, caller.workspace_id, caller.id, terms.address, terms.chain_id, issued_at, last_set)
    statement = (
        f"Pay the Teamlore rewards of the workspace {caller.workspace_name} ({caller.workspace_id}) "
        f"to this address, as {caller.name} asks. Signing sends no transaction."
    )
    return (
        # With no scheme, a wallet takes it to be https. Older ones read no other form.
        f"{site.removeprefix('https://')} wants you to sign in with your Ethereum account:\n"
        f"{checksummed(terms.address)}\n\n"
        f"{_NOT_IN_A_STATEMENT.sub('?', statement)}\n\n"
        f"URI: {site}/w/{caller.workspace_id}/rewards\n"
        "Version: 1\n"
        f"Chain ID: {terms.chain_id}\n"
        f"Nonce: {hmac.digest(session.encode(), bound, 'sha256').hex()[:32]}\n"
        f"Issued At: {issued_at}\n"
        f"Expiration Time: {(terms.issued_at + _LIFETIME).strftime(_TIME)}"
    )
