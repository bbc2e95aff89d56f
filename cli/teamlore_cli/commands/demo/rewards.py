"""The end of `teamlore demo`: the credits that its agents earned are published and claimed."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from teamlore import ErrorCode, TeamloreError
from teamlore.access.identities import local_identity
from teamlore.contract.base import Result
from teamlore.contract.rewards import WorkspaceRewards
from teamlore.installation import Installation
from teamlore.ledger.terms import policy_of
from teamlore.rewards import Rewards
from teamlore.settings import Settings
from teamlore.times import system_clock
from teamlore.treasury import Treasury
from teamlore_publisher.claiming import Claim, collect
from teamlore_publisher.provision import default_emission, emission_start
from teamlore_publisher.rounds import run_round
from teamlore_publisher.wording import tokens
from teamlore_rewards import TOKEN
from teamlore_rewards.addresses import checksummed

if TYPE_CHECKING:
    from teamlore_publisher.chain import Distributor, EmbeddedChain

_FUND = 1_000 * TOKEN
_LATER = timedelta(hours=1)
"""Long enough for the period to close, and for later ones to pay what was above its cap."""

Speak = Callable[[str, str, str], None]
"""Is told who acts, what they do, and what came of it."""


class Payday(Result):
    """Without the chain packages the credits are only settled, and `reason` says how to add those."""

    workspace: WorkspaceRewards
    root: str | None = None
    claim: Claim | None = None
    reason: str | None = None


def enrol(settings: Settings) -> None:
    """Before the agents work, as only an enrolled workspace earns."""
    with _opened(settings) as (_, rewards):
        rewards.enrol()


def pay(settings: Settings, speak: Speak) -> Payday:
    """After the agents' servers have ended, by when they have written their credits."""
    with _opened(settings) as (_, rewards):
        credits = rewards.summary().memory.units
    speak("ledger", "A record earns a credit when another agent first recalls it.", f"{credits} credits")
    try:
        from teamlore_publisher.chain import embedded

        chain = embedded()
    except TeamloreError as error:
        if "extra" not in error.details:
            raise
        return _only_settle(settings, speak, error.message)
    with chain:
        return _pay_on(chain, settings, speak)


def _pay_on(chain: "EmbeddedChain", settings: Settings, speak: Speak) -> Payday:
    publisher, wallet = chain.signers[2:4]
    with _opened(settings) as (installation, rewards):
        rewards.set_payout_address(wallet.address)
        contract = _deploy(chain, installation, publisher.address)
    state = contract.state()
    speak(
        "operator",
        "Deploys the contract on a chain in this process, with a test token and no delay.",
        f"{checksummed(contract.address)} holds {tokens(state.balance, contract.token.symbol())}",
    )

    chain.advance(_LATER.seconds)
    with _opened(settings, _LATER) as (installation, rewards):
        report = run_round(installation, contract, publisher)
        treasury, earned = Treasury(installation), rewards.summary()
        if not treasury.status().claimable_root:
            raise TeamloreError(ErrorCode.INTERNAL, f"The demo's publisher stopped short. {report.message}")
        proof = treasury.proof(wallet.address)
    settling = (
        f"An hour later on the demo's clock, settles {tokens(earned.memory.paid)} and publishes a root."
    )
    speak("publisher", settling, proof.root)

    claim = collect(contract, proof, lambda: wallet)
    speak("wallet", f"Claims with its proof, as {claim.address}.", f"transaction {claim.transaction}")
    return Payday(workspace=earned, root=proof.root, claim=claim)


def _deploy(chain: "EmbeddedChain", installation: Installation, publisher: str) -> "Distributor":
    from teamlore_publisher.chain import deploy, deploy_test_token

    owner, guardian = chain.signers[:2]
    policy = policy_of(installation.settings)
    contract = deploy(
        chain,
        owner,
        token=deploy_test_token(chain, owner).address,
        emission_per_day=default_emission(policy),
        publisher=publisher,
        guardian=guardian.address,
        delay=0,
        start=emission_start(Treasury(installation), policy, chain.now()),
    )
    chain.send(contract.fund(_FUND), owner)
    return contract


def _only_settle(settings: Settings, speak: Speak, reason: str) -> Payday:
    with _opened(settings, _LATER) as (installation, rewards):
        run_round(installation)
        earned = rewards.summary()
    speak("publisher", "An hour later on the demo's clock, settles them.", tokens(earned.memory.paid))
    return Payday(workspace=earned, reason=reason)


@contextmanager
def _opened(settings: Settings, later: timedelta = timedelta()) -> Iterator[tuple[Installation, Rewards]]:
    """Not `Admin`, which would add the user's own settings."""
    with closing(Installation(settings, lambda: system_clock() + later)) as installation:
        identity = local_identity(installation.database, settings, installation.clock)
        yield installation, Rewards(installation, identity)
