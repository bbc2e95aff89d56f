"""Addresses and hashes as text. Inside the ledger both are in lower case, so that each has one spelling."""

import re

from teamlore_rewards.errors import RewardsError
from teamlore_rewards.keccak import keccak256

_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")
NOBODY = "0x" + "0" * 40
_HASH = re.compile(r"0x[0-9a-fA-F]{64}")


def parse_address(text: object) -> str:
    """An address in lower case. Mixed case must be a valid EIP-55 checksum, which catches a typing slip."""
    if not isinstance(text, str) or not _ADDRESS.fullmatch(text):
        # It is not quoted, because what gets pasted here by mistake is often a private key.
        raise RewardsError("An address is 0x and 40 hexadecimal digits")
    address = text.lower()
    if text != address and text[2:] != text[2:].upper() and text != checksummed(address):
        raise RewardsError(f"The capitals of {text} do not match its checksum, so it has a typing slip")
    if address == NOBODY:
        raise RewardsError("The zero address cannot be paid")
    return address


def checksummed(address: str) -> str:
    """The EIP-55 spelling, which wallets show."""
    digits = address[2:].lower()
    marks = keccak256(digits.encode()).hex()
    return "0x" + "".join(d.upper() if mark >= "8" else d for d, mark in zip(digits, marks, strict=False))


def parse_hash(text: object) -> bytes:
    """The 32 bytes of a root or a hash."""
    if not isinstance(text, str) or not _HASH.fullmatch(text):
        raise RewardsError("A root or a hash is 0x and 64 hexadecimal digits")
    return bytes.fromhex(text[2:])


def hash_text(value: bytes) -> str:
    """A root or a hash as JSON and people get it."""
    return f"0x{value.hex()}"
