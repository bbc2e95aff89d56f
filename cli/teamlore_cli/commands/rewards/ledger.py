"""Reaching the ledger for a rewards command: in this machine's store, or through a server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from teamlore import ErrorCode, TeamloreError
from teamlore.contract.rewards import Proof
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
    return not settings.api_url and settings.has_store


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
