"""What the rewards contract and its token share: an address, and an ABI to call it by."""

from contextlib import suppress
from typing import Any

from eth_abi.exceptions import DecodingError

from teamlore.errors import ErrorCode, TeamloreError
from teamlore_publisher.chain import abi
from teamlore_publisher.chain.connection import At, Chain
from teamlore_publisher.chain.refusals import RevertError
from teamlore_publisher.chain.transactions import Call


class Contract:
    """A read of an address that holds no such contract is NOT_FOUND."""

    _ARTIFACT: str
    _KIND: str
    _ADVICE: str

    def __init__(self, chain: Chain, address: str) -> None:
        self.chain = chain
        self.address = abi.address_of(address)

    def _call(self, function: str, *arguments: Any) -> Call:
        return Call(self.address, abi.artifact(self._ARTIFACT).encode(function, *arguments))

    def _read(self, function: str, *arguments: Any, at: At = "latest") -> Any:
        try:
            data = self.chain.read(self._call(function, *arguments), at)
        except RevertError as error:
            if error.name != "Unknown":
                raise
            data = b""
        with suppress(DecodingError, OverflowError, UnicodeDecodeError):
            return abi.artifact(self._ARTIFACT).decode(function, data)
        raise TeamloreError(
            ErrorCode.NOT_FOUND,
            f"There is no {self._KIND} at {self.address} on chain {self.chain.id}. {self._ADVICE}",
            {"address": self.address, "chainId": self.chain.id},
        )
