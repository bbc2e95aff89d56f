"""Reaching the ledger for a rewards command: in this machine's store, or through a server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from teamlore import ErrorCode, TeamloreError
from teamlore.contract.rewards import LedgerStatus, Proof
from teamlore.settings import Settings
from teamlore_cli.options import Common

if TYPE_CHECKING:
    from teamlore import Admin
    from teamlore.treasury import Treasury


def check_owner(settings: Settings) -> None:
    from teamlore.access.identities import require_owner

    require_owner(settings, "manage rewards", ", or use the server's console")


def is_owner(settings: Settings) -> bool:
    try:
        check_owner(settings)
    except TeamloreError:
        return False
    return True


def owner(common: Common) -> "Admin":
    """The store's owner, or a refusal that speaks of rewards."""
    check_owner(common.settings())
    return common.admin()


def has_ledger(settings: Settings) -> bool:
    """Whoever only holds a wallet has none, and must not be shown a new, empty one in its place."""
    if settings.api_url:
        return False
    return bool(settings.database_url) or Path(settings.store_url.removeprefix("sqlite:///")).exists()


@contextmanager
def treasury_of(settings: Settings) -> Iterator["Treasury"]:
    from teamlore.installation import Installation
    from teamlore.treasury import Treasury

    with closing(Installation(settings)) as installation:
        yield Treasury(installation)


def proof_for(settings: Settings, account: str) -> Proof:
    """NOT_FOUND if no claimable root has the account."""
    if settings.api_url:
        from teamlore.public_client import PublicClient

        with closing(PublicClient(settings)) as server:
            return server.proof(account)
    if not has_ledger(settings):
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"There is no store in {settings.home}, and so no proof. Set TEAMLORE_API_URL to the server.",
        )
    with treasury_of(settings) as treasury:
        return treasury.proof(account)


def paying_through(settings: Settings, chain_id: int | None, contract: str | None, source: str) -> Settings:
    """The settings, with the chain and contract that `source` names where they name none themselves."""
    if not contract:
        return settings
    ours = replace(
        settings,
        chain_id=settings.chain_id or chain_id,
        contract_address=settings.contract_address or contract,
    )
    if (ours.chain_id, str(ours.contract_address).lower()) != (chain_id, contract.lower()):
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"{source} pays through {contract} on chain {chain_id}, but your settings name another contract "
            "or chain. Check TEAMLORE_CONTRACT_ADDRESS and TEAMLORE_CHAIN_ID with the operator.",
        )
    return ours


def bound_to(settings: Settings, ledger: LedgerStatus | None) -> Settings:
    """As `paying_through`, for the ledger's contract."""
    return paying_through(settings, ledger.chain_id, ledger.contract, "The ledger") if ledger else settings
