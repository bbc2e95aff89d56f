"""Keccak-256, Ethereum's hash. It is not the SHA3-256 of hashlib, which pads differently."""

from collections.abc import Callable


def _quick() -> Callable[[bytes], bytes]:
    from sha3 import keccak_256

    return lambda data: keccak_256(data).digest()


def _portable() -> Callable[[bytes], bytes]:
    from Crypto.Hash import keccak

    return lambda data: keccak.new(data=data, digest_bits=256).digest()


try:
    keccak256 = _quick()
except ImportError:
    keccak256 = _portable()
