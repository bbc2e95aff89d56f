"""The Merkle tree of RFC 9162 over a log. This is the only module that imports pymerkle."""

from functools import cache
from typing import Any

from teamlore.extras import missing_extra

_HASH = 32


class Tree:
    """Holds 32 bytes an event, and gives paths in the RFC's form."""

    def __init__(self) -> None:
        self._tree = _packed_tree()()

    def __len__(self) -> int:
        return int(self._tree.get_size())

    def append(self, leaf: bytes) -> None:
        self._tree.append_entry(leaf)

    def root(self, size: int) -> str:
        """The root of the first `size` leaves."""
        return str(self._tree.get_root(size).hex())

    def inclusion_path(self, index: int, size: int) -> list[str]:
        """For the leaf at `index`, counted from 0. pymerkle counts from 1, and begins with the leaf."""
        return [node.hex() for node in self._tree.prove_inclusion(index + 1, size).path[1:]]

    def consistency_path(self, earlier: int, size: int) -> list[str]:
        """Shows that the first `size` leaves begin with the first `earlier`."""
        if earlier == size:
            return []
        proof = self._tree.prove_consistency(earlier, size)
        # pymerkle opens the first new subtree down to its first leaf, where the RFC gives its root.
        old = proof.subset.index(1)
        new = proof.path[0]
        for node in proof.path[1:old]:
            new = self._tree.hash_pair(new, node)
        known_to_verifier = earlier.bit_count() == 1
        path = [*([] if known_to_verifier else [proof.path[old]]), new, *proof.path[old + 1 :]]
        return [node.hex() for node in path]


@cache
def _packed_tree() -> Any:
    try:
        from pymerkle import BaseMerkleTree
    except ModuleNotFoundError:
        raise missing_extra(
            "audit",
            "The audit trail needs pymerkle, which is under the GPL and so is not installed by default.",
        ) from None

    class PackedTree(BaseMerkleTree):  # type: ignore[misc]
        """pymerkle's own trees keep every entry."""

        def __init__(self) -> None:
            super().__init__("sha256")
            self._hashes = bytearray()

        def _encode_entry(self, data: bytes) -> bytes:
            return data

        def _store_leaf(self, data: bytes, digest: bytes) -> int:
            self._hashes += digest
            return self._get_size()

        def _get_leaf(self, index: int) -> bytes:
            return bytes(self._hashes[(index - 1) * _HASH : index * _HASH])

        def _get_leaves(self, offset: int, width: int) -> list[bytes]:
            return [self._get_leaf(index + 1) for index in range(offset, offset + width)]

        def _get_size(self) -> int:
            return len(self._hashes) // _HASH

    return PackedTree
