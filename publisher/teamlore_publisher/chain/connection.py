"""One chain: its blocks, and the steps of a transaction."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, Self, TypeVar

from eth_utils.crypto import keccak
from hexbytes import HexBytes
from web3 import Web3
from web3.exceptions import BlockNotFound, TransactionNotFound
from web3.middleware import ExtraDataToPOAMiddleware
from web3.providers import BaseProvider
from web3.types import TxParams

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.settings import Settings
from teamlore_publisher.chain.abi import address_of, checksummed
from teamlore_publisher.chain.keys import Signer
from teamlore_publisher.chain.refusals import RejectedError, Rejection, RevertError, reverted
from teamlore_publisher.chain.rpc import HttpProvider
from teamlore_publisher.chain.transactions import Block, Call, Fees, Receipt, Signed
from teamlore_rewards.addresses import hash_text

TIMEOUT = 20.0
At = int | Literal["latest"]
_T = TypeVar("_T")


class Chain:
    """A failure is a RevertError, or a TeamloreError that is UNREACHABLE or UNAVAILABLE."""

    # The block in which a transaction's gas is estimated.
    _ESTIMATE_IN: Literal["pending", "latest"] = "pending"

    def __init__(self, provider: BaseProvider, host: str, chain_id: int) -> None:
        # CCIP read would fetch any URL that a contract names.
        provider.global_ccip_read_enabled = False
        self._web3 = Web3(provider, middleware=[ExtraDataToPOAMiddleware])
        self._eth = self._web3.eth
        self.host = host
        self.id = chain_id

    def close(self) -> None:
        if isinstance(self._web3.provider, HttpProvider):
            self._web3.provider.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def check_id(self) -> None:
        """Refuse a node that serves another chain."""
        if (actual := self._ask(lambda: int(self._eth.chain_id))) != self.id:
            raise TeamloreError(
                ErrorCode.VALIDATION,
                f"The chain at {self.host} has id {actual}, but TEAMLORE_CHAIN_ID is {self.id}. "
                "Correct that or TEAMLORE_RPC_URL.",
                {"chainId": actual, "expectedChainId": self.id},
            )

    def block(self, at: At = "latest") -> Block:
        def read() -> Block:
            block = self._eth.get_block(at)
            number, seconds = int(block["number"]), int(block["timestamp"])
            return Block(number, bytes(block["hash"]), seconds, block.get("baseFeePerGas"))

        return self._ask(read)

    def now(self) -> int:
        """The time that a transaction sent now would see. An idle chain's latest block can be hours older."""

        def pending() -> int:
            with suppress(BlockNotFound, RejectedError):
                return int(self._eth.get_block("pending")["timestamp"])
            return 0

        return self._ask(pending) or self.block().time

    def has_code(self, address: str, at: At = "latest") -> bool:
        return self._ask(lambda: len(self._eth.get_code(checksummed(address), at)) > 0)

    def gas_money(self, address: str) -> int:
        """The address's wei."""
        return self._ask(lambda: int(self._eth.get_balance(checksummed(address))))

    def nonce(self, address: str, at: At | Literal["pending"] = "latest") -> int:
        """How many of its transactions are mined or, for `pending`, mined or waiting at this node."""
        return self._ask(lambda: int(self._eth.get_transaction_count(checksummed(address), at)))

    def read(self, call: Call, at: At = "latest") -> bytes:
        return self._ask(lambda: bytes(self._eth.call(_request(call), at)))

    def simulate(self, call: Call, sender: str, at: At | Literal["pending"] = "pending") -> bytes:
        """What the call would return if it were sent now, after any that are waiting. Or its RevertError."""
        return self._ask(lambda: bytes(self._eth.call(_request(call, sender), at)))

    def estimate(self, call: Call, sender: str) -> int:
        """A gas limit, with room for the state to change before the call is mined. Or its RevertError."""
        self.simulate(call, sender)
        gas = self._ask(lambda: int(self._eth.estimate_gas(_request(call, sender), self._ESTIMATE_IN)))
        return gas + max(gas // 5, 40_000)

    def fees(self) -> Fees:
        """Fees that stay good while the base fee doubles."""
        base = self.block().base_fee
        if base is not None:
            with suppress(RejectedError):
                tip = self._ask(lambda: int(self._eth.max_priority_fee))
                return Fees(2 * base + tip, tip)
        return Fees(self._ask(lambda: int(self._eth.gas_price)))

    def sign(self, call: Call, signer: Signer, *, nonce: int, gas: int, fees: Fees) -> Signed:
        """Sign for this chain alone. Nothing is sent."""
        return signer.sign(call, chain_id=self.id, nonce=nonce, gas=gas, fees=fees)

    def broadcast(self, raw: bytes) -> bytes:
        """Hand a signed transaction to the node, and return its hash. One that it has already is no error.

        After an error the transaction may have been taken all the same, so look for its receipt.
        """
        try:
            self._ask(lambda: self._eth.send_raw_transaction(raw))
        except RejectedError as error:
            if error.reason is not Rejection.KNOWN:
                raise
        return keccak(raw)

    def knows(self, transaction: bytes) -> bool:
        """Whether the node has the transaction with this hash, waiting or mined."""

        def read() -> bool:
            with suppress(TransactionNotFound):
                return bool(self._eth.get_transaction(HexBytes(transaction)))
            return False

        return self._ask(read)

    def receipt(self, transaction: bytes) -> Receipt | None:
        """None until the transaction with this hash is mined, and again if a reorg undoes that."""

        def read() -> Receipt | None:
            try:
                found = self._eth.get_transaction_receipt(HexBytes(transaction))
            except TransactionNotFound:
                return None
            created = found.get("contractAddress")
            return Receipt(
                hash=transaction,
                succeeded=found["status"] == 1,
                block_number=int(found["blockNumber"]),
                block_hash=bytes(found["blockHash"]),
                gas_used=int(found["gasUsed"]),
                created=address_of(created) if created else None,
            )

        return self._ask(read)

    def send(self, call: Call, signer: Signer, *, wait: float = 180) -> Receipt:
        """Send the call once, unless it would revert, and wait so many seconds for it to succeed."""
        gas = self.estimate(call, signer.address)
        nonce = self.nonce(signer.address, "pending")
        signed = self.sign(call, signer, nonce=nonce, gas=gas, fees=self.fees())
        try:
            self.broadcast(signed.raw)
        except (RejectedError, RevertError):
            raise
        except TeamloreError as error:
            raise _in_doubt(signed, error.code, f"The chain at {self.host} did not confirm taking") from None
        receipt = self._wait(signed, wait)
        if not receipt.succeeded:
            # A receipt holds no reason, but the same call will most likely fail in the same way.
            self.simulate(call, signer.address, receipt.block_number)
            raise reverted(b"")
        return receipt

    def _wait(self, signed: Signed, seconds: float) -> Receipt:
        deadline, pause = time.monotonic() + seconds, 0.02
        while True:
            with suppress(TeamloreError):
                if receipt := self.receipt(signed.hash):
                    return receipt
            if time.monotonic() >= deadline:
                raise _in_doubt(
                    signed, ErrorCode.UNAVAILABLE, f"The chain at {self.host} has no receipt yet for"
                )
            time.sleep(pause)
            pause = min(2 * pause, 2)

    def _ask(self, request: Callable[[], _T]) -> _T:
        try:
            return request()
        except TeamloreError:
            raise
        except Exception as error:
            # web3 raises all sorts at a reply of the wrong shape, and quotes the reply.
            cause = type(error).__name__
        raise TeamloreError(
            ErrorCode.UNAVAILABLE,
            f"The chain at {self.host} gave a bad answer ({cause}). Try again, or check TEAMLORE_RPC_URL.",
            {"host": self.host},
        )


def connect(settings: Settings, *, timeout: float = TIMEOUT) -> Chain:
    """The chain at TEAMLORE_RPC_URL, if its id is TEAMLORE_CHAIN_ID."""
    if not settings.rpc_url:
        raise TeamloreError(ErrorCode.VALIDATION, "No chain is set. Set TEAMLORE_RPC_URL to a node's URL.")
    if settings.chain_id is None:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            "Set TEAMLORE_CHAIN_ID to the id of the chain that you mean, so that nothing is sent to another.",
        )
    provider = HttpProvider(settings.rpc_url, timeout)
    chain = Chain(provider, provider.host, settings.chain_id)
    try:
        chain.check_id()
    except TeamloreError:
        chain.close()
        raise
    return chain


def _request(call: Call, sender: str | None = None) -> TxParams:
    request: TxParams = {"data": HexBytes(call.data).to_0x_hex()}  # type: ignore[typeddict-item]
    if call.to:
        request["to"] = checksummed(call.to)
    if sender:
        request["from"] = checksummed(sender)
    return request


def _in_doubt(signed: Signed, code: ErrorCode, opening: str) -> TeamloreError:
    transaction = hash_text(signed.hash)
    message = (
        f"{opening} transaction {transaction}. It may still be mined: look it up before you send it again."
    )
    return TeamloreError(code, message, {"transaction": transaction})
