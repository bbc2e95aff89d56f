"""Encodes calls and decodes results, by the artifacts that `make contracts` writes."""

import json
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from eth_abi.abi import decode, encode, is_encodable
from eth_typing import ChecksumAddress
from eth_utils.abi import collapse_if_tuple
from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

from teamlore.errors import ErrorCode, TeamloreError

REWARDS, TOKEN, PROXY = "TeamloreRewards", "TestToken", "ERC1967Proxy"


def address_of(text: str) -> str:
    """The address in lower case. The error does not quote the text, which could be a misplaced key."""
    if not re.fullmatch(r"0[xX][0-9a-fA-F]{40}", text):
        raise TeamloreError(ErrorCode.VALIDATION, "An address must be 0x and 40 hexadecimal digits.")
    return text.lower()


def checksummed(text: str) -> ChecksumAddress:
    """The only form that web3 takes."""
    return to_checksum_address(address_of(text))


@dataclass(frozen=True)
class Artifact:
    """A compiled contract. None of ours overloads a name."""

    entries: list[dict[str, Any]]
    bytecode: bytes

    def encode(self, function: str, *arguments: Any) -> bytes:
        entry = self._function(function)
        return selector(entry) + _encoded(entry, arguments)

    def creation(self, *arguments: Any) -> bytes:
        [entry] = [entry for entry in self.entries if entry["type"] == "constructor"]
        return self.bytecode + _encoded(entry, arguments)

    def decode(self, function: str, data: bytes) -> Any:
        """The function's one result."""
        return decode(types(self._function(function)["outputs"]), data)[0]

    def _function(self, name: str) -> dict[str, Any]:
        return next(entry for entry in self.entries if entry["type"] == "function" and entry["name"] == name)


@cache
def artifact(name: str) -> Artifact:
    compiled = json.loads((files(__package__) / "artifacts" / f"{name}.json").read_bytes())
    return Artifact(compiled["abi"], bytes.fromhex(compiled["bytecode"][2:]))


def types(parameters: list[dict[str, Any]]) -> list[str]:
    return [collapse_if_tuple(parameter) for parameter in parameters]


def selector(entry: dict[str, Any]) -> bytes:
    return keccak(text=f"{entry['name']}({','.join(types(entry['inputs']))})")[:4]


def _encoded(entry: dict[str, Any], arguments: tuple[Any, ...]) -> bytes:
    values = [
        _checked(parameter["name"].strip("_"), parameter["type"], value)
        for parameter, value in zip(entry["inputs"], arguments, strict=True)
    ]
    return encode(types(entry["inputs"]), values)


def _checked(name: str, kind: str, value: Any) -> Any:
    if kind.endswith("[]"):
        return [_checked(f"each step of the {name}", kind[:-2], item) for item in value]
    if kind == "address":
        return address_of(value)
    # eth_abi would pad a short one.
    if kind == "bytes32" and not (isinstance(value, bytes) and len(value) == 32):
        raise TeamloreError(ErrorCode.VALIDATION, f"The contract takes {name} as exactly 32 bytes.")
    if kind.startswith("uint") and not is_encodable(kind, value):
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"The contract takes {name} as a whole number from 0 to {2 ** int(kind[4:]) - 1}.",
        )
    return value
