"""The ERC-20 that rewards are paid in."""

from teamlore.errors import ErrorCode, TeamloreError
from teamlore_publisher.chain import abi
from teamlore_publisher.chain.connection import At
from teamlore_publisher.chain.contract import Contract
from teamlore_publisher.chain.transactions import Call


class Token(Contract):
    """Any ERC-20, called through the test token's ABI."""

    _ARTIFACT = abi.TOKEN
    _KIND = "ERC-20 token"
    _ADVICE = "Check the address, and that it is for this chain."

    def balance(self, account: str, at: At = "latest") -> int:
        return int(self._read("balanceOf", account, at=at))

    def decimals(self) -> int:
        return int(self._read("decimals"))

    def symbol(self) -> str:
        """Fit to print. ERC-20 makes a symbol optional, so it may be just `tokens`."""
        try:
            symbol = self._read("symbol")
        except TeamloreError as error:
            if error.code is not ErrorCode.NOT_FOUND:
                raise
            symbol = ""
        return "".join(filter(str.isprintable, symbol))[:20] or "tokens"

    def transfer(self, to: str, amount: int) -> Call:
        return self._call("transfer", to, amount)
