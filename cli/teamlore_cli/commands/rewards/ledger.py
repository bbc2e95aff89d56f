"""Opening this machine's store for a rewards command."""

from typing import TYPE_CHECKING

from teamlore_cli.options import Common

if TYPE_CHECKING:
    from teamlore import Admin


def owner(common: Common) -> "Admin":
    """The store's owner, or a refusal that speaks of rewards."""
    from teamlore.access.identities import require_owner

    require_owner(common.settings(), "manage rewards", ", or use the server's console")
    return common.admin()
