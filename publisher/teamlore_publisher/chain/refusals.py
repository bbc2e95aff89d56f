"""A contract's reverts and a node's rejections, in the same words on every kind of chain."""

import re
from contextlib import suppress
from enum import StrEnum
from functools import cache
from typing import Any

from eth_abi.abi import decode
from eth_abi.exceptions import DecodingError

from teamlore.errors import ErrorCode, TeamloreError
from teamlore_publisher.chain import abi
from teamlore_publisher.wording import tokens
from teamlore_rewards.addresses import hash_text

_SET_PUBLISHER = "`teamlore rewards contract set --publisher ADDRESS`"
_ROLES = {
    "NotPublisher": "{caller} is not the contract's publisher. A veto empties that role. "
    f"The owner fills it with {_SET_PUBLISHER}.",
    "NotGuardian": "{caller} is neither the contract's guardian nor its owner. Use one of their keys.",
    "OwnableUnauthorizedAccount": "{account} is not the contract's owner or, to accept a hand-over, the "
    "address that it was offered to. Use that key.",
}
_RULES = {
    "NotAToken": "There is no contract at {token}. Give the address of an ERC-20 on this chain.",
    "RootPending": "Root {root} is still pending. Propose the next once it is claimable.",
    "RootExists": "Root {root} is on the contract already, so there is nothing to propose.",
    "RootNotPending": "Root {root} is not pending, so it cannot be vetoed. If it has become claimable, pause "
    "the contract and have the owner run `teamlore rewards contract withdraw-root`.",
    "UnknownRoot": "Root {root} is not on the contract. It may have been vetoed or withdrawn already.",
    "NoRootAt": "The contract has {rootCount} roots, and none at index {index}.",
    "TotalFalls": "A total of {total} is below the last root's {floor}. "
    "Run `teamlore rewards verify` to see whether the ledger or that root is wrong.",
    "EmissionExceeded": "A total of {total} is above the {limit} that the emission limit allows "
    "so far. Wait, or have the owner run `teamlore rewards contract set --emission`.",
    "Underfunded": "The contract is {shortfall} short of a total of {total}. "
    "Add them with `teamlore rewards fund`.",
    "InvalidProof": "The proof fits no claimable root. Fetch a fresh one.",
    "NothingToClaim": "There is nothing to claim: the proven total is {total}, "
    "and claims so far come to {claimed}.",
    "TotalExceeded": "The claim of {amount} is more than the {left} left of the root's total. "
    "A false root may have paid out: ask the operator to run `teamlore rewards verify`.",
    "FundsOwed": "{amount} is more than the surplus of {surplus}. "
    "Take less, or pause the contract first to take what is owed.",
    "WriteOffTooLarge": "{amount} is more than the {totalClaimed} claimed. Write off less.",
    "RenounceRefused": "The contract must keep an owner. Hand it over instead.",
    "EnforcedPause": "The contract is paused. Its owner can run `teamlore rewards contract unpause`.",
    "ExpectedPause": "The contract is not paused.",
    "OwnableInvalidOwner": "{owner} cannot own the contract. Give another address.",
    "SafeERC20FailedOperation": "The token at {token} refused the transfer. Check the contract's balance.",
    "ERC20InsufficientBalance": "{sender} holds {balance}, and needs {needed}.",
    "Error": "The contract refused the call: {reason}",
    "Unknown": "The contract refused the call without a known reason. Check its address and its token.",
}
_NOT_AMOUNTS = ("claimableAt", "index", "rootCount")
_BUILT_IN = [
    {"name": "Error", "inputs": [{"name": "reason", "type": "string"}]},
    {"name": "Panic", "inputs": [{"name": "code", "type": "uint256"}]},
]


class RevertError(TeamloreError):
    """A contract refused a call. `name` is its Solidity error, or `Unknown`; `arguments` are by name."""

    name: str
    arguments: dict[str, Any]


class Rejection(StrEnum):
    """Why a node would not take a transaction."""

    KNOWN = "known"
    NONCE_USED = "nonceUsed"
    UNDERPRICED = "underpriced"
    NO_GAS_MONEY = "noGasMoney"
    OTHER = "other"


class RejectedError(TeamloreError):
    """The node answered with an error that is not a revert."""

    reason: Rejection


# Nodes share no codes for these, only turns of phrase.
_REJECTIONS = {
    Rejection.KNOWN: (r"already ?(known|imported)|\bknown transaction", "Wait for it to be mined."),
    Rejection.NONCE_USED: (r"nonce too low|old ?nonce|invalid transaction nonce", "Try again."),
    Rejection.UNDERPRICED: (r"underpriced|fee ?too ?low|(less|lower) than.* base fee", "Try again."),
    Rejection.NO_GAS_MONEY: (
        r"insufficient ?funds|enough balance|cannot afford|gas required exceeds allowance",
        "Send the signing address some of the chain's own coin, to pay for gas.",
    ),
}


def rejected(host: str, said: str) -> RejectedError:
    matches = (kind for kind, (phrases, _) in _REJECTIONS.items() if re.search(phrases, said, re.IGNORECASE))
    reason = next(matches, Rejection.OTHER)
    advice = _REJECTIONS[reason][1] if reason in _REJECTIONS else "Try again, or check TEAMLORE_RPC_URL."
    message = f"The chain at {host} refused the request ({_printable(said)}). {advice}"
    error = RejectedError(ErrorCode.UNAVAILABLE, message, {"host": host, "reason": reason.value})
    error.reason = reason
    return error


def reverted(data: bytes) -> RevertError:
    name, arguments = "Unknown", {}
    if entry := _errors().get(data[:4]):
        with suppress(DecodingError, OverflowError, UnicodeDecodeError):
            values = decode(abi.types(entry["inputs"]), data[4:])
            names = [parameter["name"] for parameter in entry["inputs"]]
            name, arguments = entry["name"], dict(zip(names, values, strict=True))
    shown = {
        key: hash_text(value) if isinstance(value, bytes) else _printable(str(value))
        for key, value in arguments.items()
    }
    if sentence := _ROLES.get(name) or _RULES.get(name):
        numbers = {key: value for key, value in arguments.items() if isinstance(value, int)}
        amounts = {key: tokens(value) for key, value in numbers.items() if key not in _NOT_AMOUNTS}
        message = sentence.format(**shown | amounts)
    else:
        message = f"The contract refused the call with {name}({', '.join(shown.values())})."
    code = ErrorCode.ACCESS_DENIED if name in _ROLES else ErrorCode.VALIDATION
    error = RevertError(code, message, {"revert": name, "arguments": shown})
    error.name, error.arguments = name, arguments
    return error


@cache
def _errors() -> dict[bytes, dict[str, Any]]:
    entries = [entry for name in (abi.REWARDS, abi.TOKEN, abi.PROXY) for entry in abi.artifact(name).entries]
    return {abi.selector(entry): entry for entry in _BUILT_IN + [e for e in entries if e["type"] == "error"]}


def _printable(text: str) -> str:
    """Text that a node or a token chose, made fit for a terminal."""
    return "".join(character if character.isprintable() else " " for character in text[:300])
