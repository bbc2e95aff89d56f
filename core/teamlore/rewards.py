"""What people do about one workspace's rewards."""

from teamlore.access import sessions
from teamlore.access.callers import Identity, SignedIn
from teamlore.contract.rewards import WorkspaceRewards
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.installation import Installation
from teamlore.ledger import earners
from teamlore.ledger.summaries import workspace_rewards


class Rewards:
    """The caller's workspace. A viewer may look; only an administrator changes anything."""

    def __init__(self, installation: Installation, identity: Identity) -> None:
        self._installation = installation
        self._identity = identity

    def summary(self) -> WorkspaceRewards:
        """What it has earned, and where that goes."""
        with self._installation.reading(self._identity, "oversee") as context:
            return workspace_rewards(context)

    def enrol(self, enrolled: bool = True) -> WorkspaceRewards:
        """Let it earn, or stop that. It spends the operator's fund, so it is the operator's choice."""
        identity = self._identity
        with self._installation.writing(identity, "manage") as context:
            if isinstance(identity, SignedIn):
                sessions.require_operator(context.connection, identity.token, context.now, "enrol workspaces")
            earners.set_enrolled(context, enrolled)
        return self.summary()

    def set_payout_address(self, address: str) -> WorkspaceRewards:
        """Take an address on trust, which only the store's owner is given."""
        with self._installation.writing(self._identity, "manage") as context:
            if isinstance(self._identity, SignedIn):
                raise TeamloreError(ErrorCode.ACCESS_DENIED, "Prove the address with its wallet's signature.")
            earners.set_payout_address(context, address)
        return self.summary()
