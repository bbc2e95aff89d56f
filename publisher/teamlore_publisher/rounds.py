"""A round: confirm spend, settle closed periods, and publish a root. Any number may run, even at once."""

import logging
from typing import TYPE_CHECKING, Any

from teamlore.contract.rewards import PublisherReport
from teamlore.errors import ErrorCode, TeamloreError, unexpected
from teamlore.installation import Installation
from teamlore.ledger.terms import max_age, policy_of
from teamlore.settings import Settings, whole_number
from teamlore.times import to_datetime
from teamlore.treasury import Treasury
from teamlore.wording import counted
from teamlore_publisher.confirming import confirm
from teamlore_publisher.reports import Ending, Halt
from teamlore_publisher.timeliness import if_behind, if_lasting
from teamlore_rewards.addresses import hash_text

if TYPE_CHECKING:
    from teamlore_publisher.chain import Distributor, Signer

_ROUNDS_IN_A_PERIOD, _QUICKEST, _SLOWEST = 10, 0.5, 60.0
_MOST_CONFIRMATIONS = 100_000

_log = logging.getLogger(__name__)


def run_round(
    installation: Installation, contract: "Distributor | None" = None, signer: "Signer | None" = None
) -> PublisherReport:
    """One round. The contract, with its chain, and the key are those of the settings unless given."""
    return Publisher(installation, contract, signer).run_round()


def interval(settings: Settings) -> float:
    """Seconds from one round to the next."""
    return min(max(policy_of(settings).period_seconds / _ROUNDS_IN_A_PERIOD, _QUICKEST), _SLOWEST)


class Publisher:
    """Runs rounds with a key that is unlocked once. All else that a round needs is in the store."""

    def __init__(
        self,
        installation: Installation,
        contract: "Distributor | None" = None,
        signer: "Signer | None" = None,
    ) -> None:
        self._installation, self._treasury = installation, Treasury(installation)
        self._contract, self._signer = contract, signer
        self._said: dict[str, str] = {}
        self.report: PublisherReport | None = None
        settings = installation.settings
        # A wrong setting is refused here, and not in every round.
        policy_of(settings)
        max_age(settings)
        self._confirmations = (
            whole_number("chain_confirmations", settings.chain_confirmations, 0, _MOST_CONFIRMATIONS) or 1
        )
        self._has_contract = bool(contract or settings.contract_address)
        if self._has_contract:
            try:
                # Now, because it may ask for a password. Without a key, rounds still settle and serve.
                self._key()
            except TeamloreError as error:
                if error.code == ErrorCode.UNAUTHENTICATED:
                    raise

    def run_round(self) -> PublisherReport:
        """The report is also stored. Only a failure of the store is raised."""
        self._confirm()
        halt, facts = self._publish() if self._has_contract else (self._without_a_contract(), {})
        now, last = self._installation.clock(), self._treasury.last_report()
        halt = if_behind(halt, now, to_datetime(self._treasury.latest_time()))
        since = min(last.since or last.at, now) if last and last.state == halt.ending else now
        halt = if_lasting(halt, now, since)
        report = PublisherReport(
            at=now,
            since=since,
            state=halt.ending.value,
            message=halt.message,
            needs_a_person=halt.person,
            transaction=halt.transaction and hash_text(halt.transaction),
            **facts,
        )
        self._treasury.keep_report(report)
        self.report = report
        troubled = halt.person or halt.ending is Ending.CHAIN_UNAVAILABLE
        self._say("round", logging.WARNING if troubled else logging.INFO, report.message)
        return report

    def try_round(self) -> None:
        """For a process that goes on: a round that fails is logged, and the next begins afresh."""
        try:
            self.run_round()
        except Exception as error:
            self._failed("round", "The round failed.", error)

    def _confirm(self) -> None:
        """What is not confirmed now counts in a later period, so no failure here holds up the rest."""
        try:
            confirm(self._installation)
            self._said.pop("confirming", None)
        except Exception as error:
            self._failed("confirming", "Spend was not confirmed.", error)

    def _publish(self) -> tuple[Halt, dict[str, Any]]:
        try:
            from teamlore_publisher.publishing import Publishing
        except TeamloreError as error:
            self._settle()
            return Halt(Ending.MISCONFIGURED, error.message, person=True), {}
        publishing = Publishing(self._installation, self._contract, self._confirmations)
        halt = publishing.run(self._settle, self._key)
        # Also if the chain was never seen: should the ledger prove to be behind, a rebuild undoes this.
        if not publishing.has_looked:
            self._settle()
        return halt, publishing.facts()

    def _without_a_contract(self) -> Halt:
        self._settle()
        advice = "See: teamlore rewards deploy --help"
        if bound := self._treasury.status().contract:
            advice = f"This ledger pays through {bound}: restart with it as TEAMLORE_CONTRACT_ADDRESS."
        return Halt(
            Ending.NO_CONTRACT, f"No contract is set, so periods are settled and nothing is sent. {advice}"
        )

    def _settle(self) -> None:
        if count := self._treasury.settle():
            _log.info("Settled %s.", counted(count, "period"))

    def _key(self) -> "Signer":
        if self._signer is None:
            from teamlore_publisher.chain import signer

            self._signer = signer(self._installation.settings)
        return self._signer

    def _failed(self, subject: str, opening: str, error: Exception) -> None:
        explained = error if isinstance(error, TeamloreError) else unexpected(error)
        self._say(subject, logging.ERROR, f"{opening} {explained.message}")
        _log.debug(opening, exc_info=error)

    def _say(self, subject: str, level: int, message: str) -> None:
        """Once, however many rounds it lasts."""
        if self._said.get(subject) != message:
            _log.log(level, "%s", message)
        self._said[subject] = message
