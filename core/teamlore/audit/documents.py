"""Checkpoints and proofs as files. docs/audit.md specifies them, and they will not change."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from teamlore.durable import replacing
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.formats.json_objects import without_repeats
from teamlore.snapshots.signing import Signer, address_of, is_signed
from teamlore.store.ids import canonical

_LARGEST = 2_000_000

Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Count = Annotated[int, Field(ge=1, lt=2**53)]
Hashes = Annotated[list[Hash], Field(max_length=64)]


class _Document(BaseModel):
    # Nothing may ride along that no signature covers.
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, strict=True)

    def to_dict(self) -> dict[str, Any]:
        """The JSON form."""
        return self.model_dump(by_alias=True, exclude_none=True)


class Checkpoint(_Document):
    """A key's word that a workspace's log began with `size` events, whose tree has this root."""

    format: Literal["teamlore.checkpoint.v1"]
    workspace_id: str
    number: Count
    size: Count
    root: Hash
    made_at: str
    signer: str
    key: Annotated[str, Field(pattern=r"^04[0-9a-f]{128}$")]
    signature: Annotated[str, Field(pattern=r"^[0-9a-f]{128}$")]

    @classmethod
    def signed(
        cls, signer: Signer, workspace_id: str, number: int, size: int, root: str, now: datetime
    ) -> "Checkpoint":
        log = {"workspaceId": workspace_id, "number": number, "size": size, "root": root}
        who = {"signer": signer.address, "key": signer.owner.hex(), "signature": "0" * 128}
        draft = cls.model_validate(
            {"format": "teamlore.checkpoint.v1", **log, **who, "madeAt": to_second(now)}
        )
        return draft.model_copy(update={"signature": signer.sign(draft._statement()).hex()})

    def is_signed(self) -> bool:
        """Whether the key that it names signed it. Who holds that key is another matter."""
        key = bytes.fromhex(self.key)
        return address_of(key) == self.signer and is_signed(
            key, self._statement(), bytes.fromhex(self.signature)
        )

    def _statement(self) -> bytes:
        return canonical(self.model_dump(by_alias=True, exclude={"signature"}))


class Inclusion(_Document):
    """A version's event was in the log that the checkpoint stands for."""

    format: Literal["teamlore.inclusion.v1"] = "teamlore.inclusion.v1"
    checkpoint: Checkpoint
    index: Annotated[int, Field(ge=0)]
    event: str
    path: Hashes
    content: dict[str, Any] | None = None
    salt: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")] | None = None


class Consistency(_Document):
    """The log of `checkpoint` begins with the log of `earlier`."""

    format: Literal["teamlore.consistency.v1"] = "teamlore.consistency.v1"
    earlier: Checkpoint
    checkpoint: Checkpoint
    path: Hashes


Document = Checkpoint | Inclusion | Consistency


def to_second(moment: datetime) -> str:
    """Times in this form sort as text."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def read_document(file: Path) -> Document:
    """A checkpoint or a proof, which is well formed but not yet checked."""
    with file.open("rb") as opened:
        raw = opened.read(_LARGEST + 1)
    if len(raw) > _LARGEST:
        raise _not_ours(file, "it is too large")
    try:
        reader: TypeAdapter[Document] = TypeAdapter(Annotated[Document, Field(discriminator="format")])
        return reader.validate_python(json.loads(raw, object_pairs_hook=without_repeats))
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"][1:]))[:80] or "format"
        raise _not_ours(file, f"{place} is missing, unknown or malformed") from None
    except (ValueError, RecursionError):
        raise _not_ours(file, "it is not JSON with each key once") from None


def read_checkpoint(file: Path) -> Checkpoint:
    """A checkpoint, or the latest one in a proof, with a good signature."""
    document = read_document(file)
    checkpoint = document if isinstance(document, Checkpoint) else document.checkpoint
    if not checkpoint.is_signed():
        raise _not_ours(file, "its signature is wrong")
    return checkpoint


def write_document(document: Document, file: Path) -> None:
    """Write a new file. An older checkpoint under that name is evidence, so none is replaced."""
    if os.path.lexists(file):
        raise TeamloreError(
            ErrorCode.VALIDATION, f"{file} exists already, and was left untouched. Choose another name."
        )
    write_privately(file, json.dumps(document.to_dict(), indent=2).encode() + b"\n")


def write_privately(file: Path, content: bytes) -> None:
    """Only its owner can read the file, and it appears whole or not at all."""
    try:
        with replacing(file, private=True) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None


def _not_ours(file: Path, why: str) -> TeamloreError:
    return TeamloreError(
        ErrorCode.VALIDATION,
        f"{file} is not a whole checkpoint or proof: {why}. Give a file that teamlore audit wrote.",
    )
