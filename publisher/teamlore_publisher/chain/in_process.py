"""A chain in this process, on py-evm. It needs no network and is gone when the process ends."""

import ast
import time
from contextlib import suppress
from typing import Any

from eth_abi.abi import encode
from web3.providers.eth_tester import EthereumTesterProvider
from web3.types import RPCEndpoint, RPCResponse

from teamlore.extras import needs_chain_extra
from teamlore_publisher.chain.connection import Chain
from teamlore_publisher.chain.keys import Signer
from teamlore_publisher.chain.refusals import rejected, reverted

_HOST = "this process"
_ERROR_STRING = bytes.fromhex("08c379a0")


class _Provider(EthereumTesterProvider):
    def __init__(self) -> None:
        with needs_chain_extra("The embedded chain"):
            import eth  # noqa: F401
            from eth_tester import EthereumTester, PyEVMBackend  # type: ignore[import-untyped]

        self.backend: Any = PyEVMBackend()
        super().__init__(EthereumTester(self.backend))

    def move_to(self, seconds: int) -> None:
        """py-evm dates the next block when it mines the last, however long ago that was."""
        header = self.backend.chain.header
        self.backend.chain.header = header.copy(timestamp=max(header.timestamp, seconds))

    def make_request(self, method: RPCEndpoint, params: Any) -> RPCResponse:
        from eth_tester.exceptions import TransactionFailed  # type: ignore[import-untyped]
        from eth_utils.exceptions import ValidationError
        from web3.exceptions import ContractLogicError

        self.move_to(int(time.time()))
        try:
            return super().make_request(method, params)
        except ContractLogicError as error:
            raise reverted(bytes.fromhex(str(error.data or "")[2:])) from None
        except TransactionFailed as error:
            raise reverted(_revert_data(str(error).removeprefix("execution reverted: "))) from None
        except ValidationError as error:
            raise rejected(_HOST, str(error)) from None


def _revert_data(said: str) -> bytes:
    """eth-tester gives a reason as its text, and any other revert as the repr of its bytes."""
    with suppress(ValueError, SyntaxError):
        if isinstance(data := ast.literal_eval(said), bytes):
            return data
    return _ERROR_STRING + encode(["string"], [said])


class EmbeddedChain(Chain):
    """Mines each transaction at once. `signers` are ten keys with gas money, which everyone knows."""

    _ESTIMATE_IN = "latest"

    def __init__(self) -> None:
        self._provider = _Provider()
        super().__init__(self._provider, _HOST, self._provider.backend.chain.chain_id)
        self.signers = [Signer(key.to_bytes()) for key in self._provider.backend.account_keys]

    def advance(self, seconds: int) -> None:
        """Mine a block that much later."""
        self._provider.move_to(self.now() + seconds)
        self._provider.backend.mine_blocks()


def embedded() -> EmbeddedChain:
    """A new, empty chain."""
    return EmbeddedChain()
