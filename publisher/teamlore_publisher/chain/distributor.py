"""The rewards contract. A write is returned as a Call, for `Chain.send` or for signing step by step."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.ledger.terms import refusing
from teamlore.settings import Settings
from teamlore_publisher.chain import abi
from teamlore_publisher.chain.connection import TIMEOUT, At, connect
from teamlore_publisher.chain.contract import Contract
from teamlore_publisher.chain.state import Root, State
from teamlore_publisher.chain.tokens import Token
from teamlore_publisher.chain.transactions import Call
from teamlore_rewards.addresses import NOBODY, parse_address


class Distributor(Contract):
    """TeamloreRewards, at its proxy's address."""

    _ARTIFACT = abi.REWARDS
    _KIND = "Teamlore rewards contract"
    _ADVICE = "Check TEAMLORE_CONTRACT_ADDRESS, or make one with `teamlore rewards deploy`."

    def state(self, at: At = "latest") -> State:
        """The whole state at one block."""
        block = self.chain.block(at)
        token, owner, pending_owner, publisher, guardian, paused, *rest = self._read("state", at=block.number)
        delay, emission_per_day, start, balance, total_claimed, root_count, pending, current, previous = rest
        return State(
            block_number=block.number,
            time=block.time,
            token=token,
            owner=owner,
            pending_owner=_holder(pending_owner),
            publisher=_holder(publisher),
            guardian=_holder(guardian),
            paused=paused,
            delay=delay,
            emission_per_day=emission_per_day,
            start=start,
            balance=balance,
            total_claimed=total_claimed,
            root_count=root_count,
            pending=_root(pending),
            current=_root(current),
            previous=_root(previous),
        )

    def state_now(self) -> State:
        """The state that a transaction would meet now. On an idle chain, no block shows a root mature."""
        return self.state().at(self.chain.now())

    def roots(self, at: At = "latest", *, first: int = 0) -> list[Root]:
        """The roots that stand at one block, oldest first, from index `first`. Each takes a request."""
        number = self.chain.block().number if at == "latest" else at
        return [self.root_at(index, number) for index in range(first, self._read("rootCount", at=number))]

    def root_at(self, index: int, at: At = "latest") -> Root:
        return Root(*self._read("rootAt", index, at=at))

    def claimed(self, account: str, at: At = "latest") -> int:
        return int(self._read("claimed", account, at=at))

    @cached_property
    def token(self) -> Token:
        return Token(self.chain, self.state().token)

    def fund(self, amount: int) -> Call:
        """A plain transfer of the token, which anyone may make."""
        return self.token.transfer(self.address, amount)

    def propose(self, root: bytes, total: int, inputs_hash: bytes) -> Call:
        return self._call("propose", root, total, inputs_hash)

    def claim(self, account: str, total: int, proof: Sequence[bytes]) -> Call:
        return self._call("claim", account, total, proof)

    def veto(self, root: bytes) -> Call:
        return self._call("veto", root)

    def withdraw_root(self, root: bytes) -> Call:
        return self._call("withdrawRoot", root)

    def write_off(self, amount: int) -> Call:
        return self._call("writeOff", amount)

    def take(self, amount: int) -> Call:
        return self._call("take", amount)

    def pause(self) -> Call:
        return self._call("pause")

    def unpause(self) -> Call:
        return self._call("unpause")

    def set_publisher(self, address: str | None) -> Call:
        return self._call("setPublisher", NOBODY if address is None else address)

    def set_guardian(self, address: str | None) -> Call:
        return self._call("setGuardian", NOBODY if address is None else address)

    def set_delay(self, seconds: int) -> Call:
        return self._call("setDelay", seconds)

    def set_emission(self, per_day: int) -> Call:
        return self._call("setEmission", per_day)

    def hand_over(self, address: str | None) -> Call:
        """Offer the ownership, which moves when that address accepts. None takes an offer back."""
        return self._call("transferOwnership", NOBODY if address is None else address)

    def accept(self) -> Call:
        return self._call("acceptOwnership")


def distributor(settings: Settings, *, timeout: float = TIMEOUT) -> Distributor:
    """The contract at TEAMLORE_CONTRACT_ADDRESS, on a new connection, once it has answered as ours."""
    if not settings.contract_address:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            "No contract is set. Set TEAMLORE_CONTRACT_ADDRESS, or make one with `teamlore rewards deploy`.",
        )
    with refusing("TEAMLORE_CONTRACT_ADDRESS"):
        address = parse_address(settings.contract_address)
    chain = connect(settings, timeout=timeout)
    try:
        contract = Distributor(chain, address)
        # A write to an address without code would succeed, and do nothing.
        contract.state()
    except TeamloreError:
        chain.close()
        raise
    return contract


def _holder(address: str) -> str | None:
    return None if address == NOBODY else address


def _root(fields: tuple[Any, ...]) -> Root | None:
    root = Root(*fields)
    return root if root.proposed_at else None
