"""The ledger that all workspaces share, for the publisher and for the public routes."""

from collections.abc import Iterable

from sqlalchemy import func, select, update

from teamlore.contract.rewards import LedgerStatus, Proof, PublisherReport
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.installation import Installation
from teamlore.ledger import distributions, proposals
from teamlore.ledger.books import lock_ledger, read_ledger
from teamlore.ledger.distributions import Distribution
from teamlore.ledger.proposals import Position, Proposal
from teamlore.ledger.rebuilding import rebuild
from teamlore.ledger.settling import settle_some
from teamlore.ledger.summaries import ledger_status
from teamlore.ledger.terms import policy_of, refusing
from teamlore.store.ledger_tables import accruals, earnings, ledger
from teamlore.times import SECOND, to_micros
from teamlore_rewards import MerkleTree
from teamlore_rewards.addresses import checksummed, hash_text, parse_address, parse_hash


class Treasury:
    """Threads may share it. Each change is one transaction, and doing it twice changes nothing more."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._database = installation.database
        self._tree: MerkleTree | None = None

    def status(self) -> LedgerStatus:
        """Where the ledger stands."""
        with self._database.read() as connection:
            return ledger_status(connection)

    def first_period(self) -> int | None:
        """When the first period began that earned anything, settled or not, in seconds."""
        unsettled = select(func.min(earnings.c.earned_at)).where(earnings.c.period.is_(None))
        with self._database.read() as connection:
            start: int | None = connection.scalar(select(func.min(accruals.c.period)))
            if start is None and (earned_at := connection.scalar(unsettled)) is not None:
                start = policy_of(self._installation.settings).period_of(earned_at // SECOND)
        return start

    def latest_time(self) -> int:
        """The end of the last settled period or, if later, the last earning's time. In microseconds."""
        unsettled = select(func.max(earnings.c.earned_at)).where(earnings.c.period.is_(None))
        with self._database.read() as connection:
            return int(max(read_ledger(connection).settled_until * SECOND, connection.scalar(unsettled) or 0))

    def last_report(self) -> PublisherReport | None:
        """What `keep_report` was last given."""
        with self._database.read() as connection:
            report = read_ledger(connection).report
        return PublisherReport.model_validate_json(report) if report else None

    def settle(self) -> int:
        """Settle every closed period that has something to do. Returns how many there were."""
        policy, now, count = policy_of(self._installation.settings), self._now(), 0
        while True:
            with self._database.write() as (connection, _):
                settled = settle_some(connection, policy, now)
            if not settled:
                return count
            count += settled

    def build(self) -> Distribution | None:
        """Store the root, inputs and proofs of all that is settled. None while nobody is owed anything."""
        with self._database.write() as (connection, _):
            return distributions.build(connection, self._now())

    def distribution(self, root: bytes) -> Distribution | None:
        """The one with this root, if this ledger built it."""
        with self._database.read() as connection:
            return distributions.find(connection, root)

    def line(self) -> list[Distribution]:
        """All that this ledger built, oldest first."""
        with self._database.read() as connection:
            return distributions.line(connection)

    def position(self) -> Position:
        """How far publishing has come. Read it before the chain, and pass it to `serve` and `journal`."""
        with self._database.read() as connection:
            return proposals.position(connection)

    def serve(self, distribution: Distribution | None, seen: Position | None = None) -> bool:
        """Give out this one's proofs, which the caller saw claimable. False if `seen` is out of date."""
        with self._database.write() as (connection, _):
            if seen and not proposals.holds(connection, seen):
                return False
            distributions.serve(connection, distribution)
            return True

    def journal(self, proposal: Proposal, seen: Position) -> bool:
        """Store a transaction before it is sent. If `seen` is out of date it is False: do not send it."""
        with self._database.write() as (connection, _):
            return proposals.journal(connection, proposal, seen)

    def bind(self, chain_id: int, contract: str, *, replace: bool = False) -> None:
        """Tie the ledger to its contract. Totals are cumulative, so a second one would pay them all again."""
        with refusing("The contract"):
            wanted = (chain_id, parse_address(contract))
        with self._database.write() as (connection, _):
            state = lock_ledger(connection)
            if (state.chain_id, state.contract) == wanted:
                return
            if state.contract and not replace:
                raise TeamloreError(
                    ErrorCode.VALIDATION,
                    f"This ledger pays through {checksummed(state.contract)} on chain {state.chain_id}, and "
                    "another contract would pay everything again. Correct TEAMLORE_CONTRACT_ADDRESS and "
                    "TEAMLORE_CHAIN_ID or, to start over on purpose, run: teamlore rewards deploy --replace",
                )
            proposals.clear(connection)
            connection.execute(
                update(ledger).values(chain_id=chain_id, contract=wanted[1], served_root=None, report=None)
            )

    def rebuild(self, line: Iterable[bytes]) -> None:
        """Put published inputs, from the first root's on, in place of all that was settled."""
        with self._database.write() as (connection, _):
            rebuild(connection, line, self._now())

    def keep_report(self, report: PublisherReport) -> None:
        """Leave the publisher's last word for the console and for `rewards status`."""
        with self._database.write() as (connection, _):
            connection.execute(update(ledger).values(report=report.to_json()))

    def inputs(self, root: str) -> bytes:
        """What a root was computed from, byte for byte as it was hashed. It is public."""
        with refusing():
            wanted = parse_hash(root)
        with self._database.read() as connection:
            found = distributions.inputs_of(connection, wanted)
        if found is None:
            # A watcher vetoes on this answer, and tells it from any other NOT_FOUND by its details.
            root = hash_text(wanted)
            raise TeamloreError(
                ErrorCode.NOT_FOUND, f"This ledger never built the root {root}.", {"root": root}
            )
        return found

    def proof(self, address: str) -> Proof:
        """An account's proof under the root that the publisher last saw claimable. It is public."""
        with refusing():
            account = checksummed(parse_address(address))
        with self._database.read() as connection:
            state = read_ledger(connection)
            served = distributions.find(connection, state.served_root) if state.served_root else None
            if served is None:
                raise TeamloreError(
                    ErrorCode.NOT_FOUND,
                    "No root is claimable yet. One follows with the publisher's first round after it has "
                    "sent a root, and the contract's delay has passed.",
                    {"address": account},
                )
            tree = self._tree
            if tree is None or tree.root != served.root:
                tree = self._tree = distributions.tree_of(connection, served)
        if (found := tree.proof(account)) is None:
            raise TeamloreError(
                ErrorCode.NOT_FOUND,
                f"The claimable root has nothing for {account}. Recent earnings come with a later one.",
                {"address": account},
            )
        return Proof(
            address=account,
            total=str(found[0]),
            proof=[*map(hash_text, found[1])],
            root=hash_text(tree.root),
            chain_id=state.chain_id,
            contract=checksummed(state.contract),
        )

    def _now(self) -> int:
        return to_micros(self._installation.clock())
