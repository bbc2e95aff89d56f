"""Checks of a rewards set-up. They only read, and reach no chain unless TEAMLORE_RPC_URL names one."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from teamlore.access.callers import Identity
from teamlore.access.identities import local_identity
from teamlore.contract.checks import Check
from teamlore.contract.rewards import LedgerStatus
from teamlore.errors import TeamloreError
from teamlore.installation import Installation
from teamlore.ledger.summaries import is_overdue
from teamlore.ledger.terms import max_age, policy_of
from teamlore.rewards import Rewards
from teamlore.settings import Settings
from teamlore.spend import Spend
from teamlore.treasury import Treasury
from teamlore.wording import when
from teamlore_publisher.provision import LOOK_TIMEOUT, bound_to, overdrawn, risks, shortfall, shortfall_advice
from teamlore_rewards import Policy
from teamlore_rewards.addresses import checksummed

if TYPE_CHECKING:
    from teamlore_publisher.chain import Distributor

_NO_CONTRACT = "There is none, so earnings are settled but cannot be claimed. See: teamlore rewards deploy"

_ok, _warning, _failed = (partial(Check, status=status) for status in ("ok", "warning", "failed"))


def check_rewards(settings: Settings, *, with_store: bool) -> Iterator[Check]:
    """Nothing, if rewards are not set up. `with_store` is for the store's owner."""
    ledger = None
    try:
        policy = policy_of(settings)
        max_age(settings)
        if with_store:
            with closing(Installation(settings)) as installation:
                ledger = Treasury(installation).status()
                if not (ledger.enrolled_workspaces or ledger.contract):
                    ledger = None
                else:
                    identity = local_identity(installation.database, settings, installation.clock)
                    yield _earning(installation, identity, ledger)
                    yield from _spend(Spend(installation, identity))
                    yield _publisher(installation, ledger, policy)
    except TeamloreError as error:
        yield _failed(name="rewards", detail=error.message)
        return
    if ledger or settings.rpc_url or settings.contract_address:
        try:
            yield from _chain(bound_to(settings, ledger), ledger, policy)
        except TeamloreError as error:
            yield _failed(name="contract", detail=error.message)
    if settings.keystore or settings.private_key:
        yield _key(settings)


def _earning(installation: Installation, identity: Identity, ledger: LedgerStatus) -> Check:
    earner = Rewards(installation, identity).summary()
    if not ledger.enrolled_workspaces:
        return _warning(name="rewards", detail="No workspace is enrolled. Run: teamlore rewards enrol")
    if not earner.enrolled:
        others = f"Workspaces that are: {ledger.enrolled_workspaces:,}. To check one, add --workspace."
        return _ok(name="rewards", detail=f"{earner.name} is not enrolled. {others}")
    if not earner.payout_address:
        advice = "Run: teamlore rewards payout-address ADDRESS"
        return _warning(name="rewards", detail=f"{earner.name} has no address, so its pay is held. {advice}")
    return _ok(name="rewards", detail=f"{earner.name} is enrolled, and is paid at {earner.payout_address}.")


def _spend(spend: Spend) -> Iterator[Check]:
    counts, keys = spend.counts(), spend.keys()
    if problem := counts.waiting_for or next((key.problem for key in keys if key.problem), None):
        yield _warning(name="spend", detail=f"Pending reports: {counts.pending:,}. {problem}")
    elif keys:
        detail = (
            f"A provider key is set. Confirmed reports: {counts.confirmed:,}. Pending: {counts.pending:,}."
        )
        yield _ok(name="spend", detail=detail)


def _publisher(installation: Installation, ledger: LedgerStatus, policy: Policy) -> Check:
    start = "Start it with: teamlore publisher run"
    if (report := ledger.publisher) is None:
        return _warning(name="publisher", detail=f"It has not run, so nothing is settled or sent. {start}")
    if is_overdue(report, policy, installation.clock()):
        detail = f"It has not run since {when(report.at)}. {start}"
        return _warning(name="publisher", detail=detail)
    return (_failed if report.needs_a_person else _ok)(name="publisher", detail=report.message)


def _chain(settings: Settings, ledger: LedgerStatus | None, policy: Policy) -> Iterator[Check]:
    if not settings.rpc_url:
        unread = "It was not checked, because TEAMLORE_RPC_URL is not set here."
        yield _warning(name="contract", detail=unread if settings.contract_address else _NO_CONTRACT)
        return
    from teamlore_publisher.chain import connect, distributor

    if not settings.contract_address:
        connect(settings, timeout=LOOK_TIMEOUT).close()
        yield _warning(name="contract", detail=_NO_CONTRACT)
        return
    contract = distributor(settings, timeout=LOOK_TIMEOUT)
    with contract.chain:
        faults = list(_faults(contract, int(ledger.total) if ledger else 0))
        yield from (_failed(name="contract", detail=fault) for fault in faults)
        if not faults:
            where = f"{checksummed(contract.address)} on chain {contract.chain.id}"
            yield _ok(name="contract", detail=f"{where} takes claims and roots, and holds all that is owed.")
        yield from (_warning(name="contract", detail=risk) for risk in risks(contract.state(), policy))


def _faults(contract: "Distributor", settled: int) -> Iterator[str]:
    state = contract.state_now()
    if state.paused:
        yield "It is paused. Its owner can run: teamlore rewards contract unpause"
    if not state.publisher:
        yield "It has no publisher. Its owner can run: teamlore rewards contract set --publisher ADDRESS"
    elif not contract.chain.gas_money(state.publisher):
        yield f"Its publisher {checksummed(state.publisher)} has no gas money. Send it the chain's own coin."
    if problem := overdrawn(state):
        yield problem
    if short := shortfall(state, settled):
        yield shortfall_advice(short, contract.token.symbol())


def _key(settings: Settings) -> Check:
    """It never asks for a password."""
    if settings.keystore and settings.keystore.is_file() and not settings.keystore_password:
        return _ok(name="key", detail=f"{settings.keystore} is there. Its password is asked for when needed.")
    try:
        from teamlore_publisher.chain import signer

        return _ok(name="key", detail=f"It signs as {checksummed(signer(settings).address)}.")
    except TeamloreError as error:
        return _failed(name="key", detail=error.message)
