"""Checking a checkpoint or a proof. It needs no store and no pymerkle."""

import hashlib
import json
from collections.abc import Collection, Iterator
from typing import Any

from teamlore.audit.documents import Checkpoint, Consistency, Document, Inclusion
from teamlore.audit.results import Proved
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.store.events import VERSION_KINDS
from teamlore.store.ids import salted_hash

_UNPINNED = (
    "Anybody can make a key and sign a log. This shows nothing until you know that {} is the "
    "workspace's signer: pin it with --signer."
)


def check(document: Document, signers: Collection[str] = ()) -> Proved:
    """What the document shows. Raises if it is false, or if `signers` are given and another signed."""
    latest = document if isinstance(document, Checkpoint) else document.checkpoint
    # 1. The signatures, and who made them.
    signed = [latest, *([document.earlier] if isinstance(document, Consistency) else [])]
    for checkpoint in signed:
        if not checkpoint.is_signed():
            raise _false("a checkpoint's signature is wrong")
        if signers and checkpoint.signer not in signers:
            raise _false(f"it was signed by {checkpoint.signer}, which is not a signer that you pinned")
    # 2. The path, and for a version its content.
    shown: dict[str, Any] = {"kind": "checkpoint"}
    if isinstance(document, Inclusion):
        shown = _version(document)
    elif isinstance(document, Consistency):
        shown = _extension(document)
    notes = [] if signers else [_UNPINNED.format(signer) for signer in sorted({c.signer for c in signed})]
    return Proved(
        workspace_id=latest.workspace_id,
        signer=latest.signer,
        pinned=bool(signers),
        made_at=latest.made_at,
        events=latest.size,
        notes=notes,
        **shown,
    )


def _version(proof: Inclusion) -> dict[str, Any]:
    size = proof.checkpoint.size
    if proof.index >= size or not proof.event.isascii():
        raise _false("the event is not in the checkpoint's log")
    root = hashlib.sha256(b"\0" + proof.event.encode()).digest()
    for node, is_left in _climb(proof.index, size - 1, proof.path):
        root = _pair(node, root) if is_left else _pair(root, node)
    if root.hex() != proof.checkpoint.root:
        raise _false("the event is not in the checkpoint's log")
    try:
        event = json.loads(proof.event)
        details, logged_hash = event["details"], event["contentHash"]
        ids = {
            "record_id": event["subject"],
            "version_id": details["version"],
            "author_id": details["author"],
        }
        is_version = event["kind"] in VERSION_KINDS
        if not (is_version and type(details["number"]) is int and {*map(type, ids.values())} == {str}):
            raise ValueError
    except (ValueError, LookupError, TypeError, RecursionError):
        raise _false("its event is not a version's") from None
    if (proof.content is not None or proof.salt is not None) and not _has_hash(proof, logged_hash):
        raise _false("the content is not what was logged")
    return {"kind": "inclusion", "version": details["number"], "content": proof.content, **ids}


def _has_hash(proof: Inclusion, logged: object) -> bool:
    try:
        return proof.salt is not None and salted_hash(bytes.fromhex(proof.salt), proof.content) == logged
    except (ValueError, RecursionError):
        return False


def _extension(proof: Consistency) -> dict[str, Any]:
    earlier, later = proof.earlier, proof.checkpoint
    if earlier.workspace_id != later.workspace_id:
        raise _false("its checkpoints are of different workspaces")
    if earlier.size > later.size or _roots(proof) != (earlier.root, later.root):
        raise _false("the later log does not begin with the earlier one")
    return {"kind": "consistency", "earlier_events": earlier.size}


def _roots(proof: Consistency) -> tuple[str, str] | None:
    """The two roots that the path leads to."""
    earlier, size = proof.earlier, proof.checkpoint.size
    if earlier.size == size:
        return None if proof.path else (earlier.root, earlier.root)
    path = [earlier.root, *proof.path] if earlier.size.bit_count() == 1 else proof.path
    if not path:
        return None
    # The path begins at the largest whole subtree that the earlier log ends with.
    height = (earlier.size & -earlier.size).bit_length() - 1
    old = new = bytes.fromhex(path[0])
    for node, is_left in _climb((earlier.size - 1) >> height, (size - 1) >> height, path[1:]):
        old, new = (_pair(node, old), _pair(node, new)) if is_left else (old, _pair(new, node))
    return old.hex(), new.hex()


def _climb(index: int, last: int, path: list[str]) -> Iterator[tuple[bytes, bool]]:
    """Each sibling on the way up from a node, and whether it is on the left. `last` ends the node's level."""
    on_the_left = []
    while last:
        if index % 2 or index < last:
            on_the_left.append(index % 2 == 1)
        index, last = index // 2, last // 2
    if len(path) != len(on_the_left):
        raise _false("its path has the wrong length")
    return zip(map(bytes.fromhex, path), on_the_left, strict=True)


def _pair(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\1" + left + right).digest()


def _false(why: str) -> TeamloreError:
    return TeamloreError(ErrorCode.VALIDATION, f"The file does not hold: {why}. Do not rely on it.")
