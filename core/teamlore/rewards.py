"""What people do about one workspace's rewards."""

from contextlib import suppress

from teamlore.access import sessions
from teamlore.access.callers import Identity, SignedIn
from teamlore.contract.rewards import (
    AddressChallenge,
    EarningsByAgent,
    EarningsByPeriod,
    EarningsByRecord,
    LedgerProgress,
    WorkspaceRewards,
)
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.installation import Installation
from teamlore.ledger import breakdowns, earners, wallets
from teamlore.ledger.summaries import ledger_progress, workspace_rewards
from teamlore.ledger.terms import policy_of
from teamlore_rewards import Policy


class Rewards:
    """The caller's workspace. A viewer may look; only an administrator changes anything."""

    def __init__(self, installation: Installation, identity: Identity) -> None:
        self._installation = installation
        self._identity = identity

    def summary(self) -> WorkspaceRewards:
        """What it has earned, and where that goes."""
        with self._installation.reading(self._identity, "oversee") as context:
            return workspace_rewards(context)

    def ledger(self) -> LedgerProgress:
        """What is settled, where it is claimed, and how the publisher fares."""
        identity, policy = self._identity, Policy()
        # The server needs no setting of rewards, so a wrong one must not stand between people and a claim.
        with suppress(TeamloreError):
            policy = policy_of(self._installation.settings)
        with self._installation.reading(identity, "oversee") as context:
            connection, now = context.connection, context.now
            operator = (
                not isinstance(identity, SignedIn)
                or sessions.signed_in(connection, identity.token, now).operator
            )
            return ledger_progress(context, policy, operator=operator)

    def by_period(self, cursor: str | None = None) -> EarningsByPeriod:
        """What each settled period paid, in each layer."""
        with self._installation.reading(self._identity, "oversee") as context:
            return breakdowns.by_period(context, cursor)

    def by_agent(self) -> EarningsByAgent:
        """Each agent's credits and confirmed spend."""
        with self._installation.reading(self._identity, "oversee") as context:
            return breakdowns.by_agent(context)

    def by_record(self, cursor: str | None = None, author: str | None = None) -> EarningsByRecord:
        """The records that earned a credit. `author` is a name or an id."""
        with self._installation.reading(self._identity, "oversee") as context:
            return breakdowns.by_record(context, cursor, author)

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

    def address_challenge(self, site: str, address: str, chain_id: int = 1) -> AddressChallenge:
        """The message that the address's wallet must sign. `site` is the server's origin."""
        with self._installation.reading(self._identity, "manage") as context:
            return wallets.challenge(context, self._session(), site, address, chain_id)

    def prove_payout_address(self, site: str, message: str, signature: str) -> WorkspaceRewards:
        """Take the address that signed this session's challenge."""
        with self._installation.reading(self._identity, "manage"):
            session = self._session()
        terms = wallets.Terms.signed(message, signature)
        with self._installation.writing(self._identity, "manage") as context:
            wallets.prove(context, session, site, message, terms)
        return self.summary()

    def _session(self) -> str:
        if not isinstance(self._identity, SignedIn):
            raise TeamloreError(
                ErrorCode.VALIDATION, "The store's owner needs no signature. Set the address."
            )
        return self._identity.token
