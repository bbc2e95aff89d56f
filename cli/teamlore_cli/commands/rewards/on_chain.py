"""Reaching the contract, and showing what it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from teamlore.contract.base import Result
from teamlore.settings import Settings
from teamlore.times import SECOND, to_datetime
from teamlore.wording import when
from teamlore_cli.rendering import facts
from teamlore_publisher.wording import tokens
from teamlore_rewards.addresses import checksummed, hash_text

if TYPE_CHECKING:
    from teamlore_publisher.chain import Distributor, Root, Signer, State


class RootView(Result):
    root: str
    total: str
    claimable_at: datetime


class ContractView(Result):
    """A role that is empty is left out. `owed` is what the newest root leaves to claim."""

    address: str
    chain_id: int
    token: str
    symbol: str
    owner: str
    pending_owner: str | None
    publisher: str | None
    guardian: str | None
    paused: bool
    delay_seconds: int
    emission_per_day: str
    balance: str
    total_claimed: str
    owed: str
    surplus: str
    pending: RootView | None
    current: RootView | None
    previous: RootView | None


@contextmanager
def contract_of(settings: Settings) -> Iterator["Distributor"]:
    """The contract that the settings name."""
    from teamlore_publisher.chain import distributor

    contract = distributor(settings)
    with contract.chain:
        yield contract


def signer_of(settings: Settings) -> "Signer":
    from teamlore_publisher.chain import signer

    return signer(settings)


def view_of(contract: "Distributor", state: "State") -> ContractView:
    return ContractView(
        address=checksummed(contract.address),
        chain_id=contract.chain.id,
        token=checksummed(state.token),
        symbol=contract.token.symbol(),
        owner=checksummed(state.owner),
        pending_owner=state.pending_owner and checksummed(state.pending_owner),
        publisher=state.publisher and checksummed(state.publisher),
        guardian=state.guardian and checksummed(state.guardian),
        paused=state.paused,
        delay_seconds=state.delay,
        emission_per_day=str(state.emission_per_day),
        balance=str(state.balance),
        total_claimed=str(state.total_claimed),
        owed=str(state.owed),
        surplus=str(state.surplus),
        pending=_root_view(state.pending),
        current=_root_view(state.current),
        previous=_root_view(state.previous),
    )


def contract_lines(view: ContractView) -> list[str]:
    def amount(base_units: str) -> str:
        return tokens(base_units, view.symbol)

    def root(of: RootView | None) -> str | None:
        return f"{of.root} for {amount(of.total)}, claimable from {when(of.claimable_at)}" if of else None

    return facts(
        {
            "Address": f"{view.address} on chain {view.chain_id}",
            "Paused": "yes, so nothing can be claimed or proposed" if view.paused else None,
            "Token": f"{view.token} ({view.symbol})",
            "Owner": view.owner,
            "Offered to": view.pending_owner,
            "Publisher": view.publisher or "nobody",
            "Guardian": view.guardian or "nobody",
            "Limits": f"a delay of {view.delay_seconds:,} s, and {amount(view.emission_per_day)} a day",
            "Balance": f"{amount(view.balance)}, for {amount(view.owed)} owed",
            "Claimed": amount(view.total_claimed),
            "Pending": root(view.pending),
            "Current": root(view.current) or "no root yet",
            "Previous": root(view.previous),
        }
    )


def _root_view(root: "Root | None") -> RootView | None:
    if root is None:
        return None
    claimable_at = to_datetime(root.claimable_at * SECOND)
    return RootView(root=hash_text(root.root), total=str(root.total), claimable_at=claimable_at)
