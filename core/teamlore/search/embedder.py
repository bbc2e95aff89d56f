"""Sentence vectors from an ONNX model, on this machine and on one thread."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teamlore.allocator import release_freed_memory
from teamlore.search.model_files import ModelFiles, ModelUnavailable, find_model, first_line
from teamlore.search.readable import Reader
from teamlore.search.vectors import quantise

__all__ = ["DEFAULT_MODEL", "Embedder", "ModelUnavailable", "load_embedder"]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

# Part of the identity: raise it when the text given to the model or the stored form changes.
_FORMAT = 1
_MAX_TOKENS = 256
_MAX_CHARACTERS = _MAX_TOKENS * 12


class Embedder:
    """A loaded model. Any thread may use it."""

    identity: str
    """Changes with the model's files. Vectors compare only under one identity."""

    def __init__(self, name: str, files: ModelFiles) -> None:
        self.identity = _identity(files)
        self.name = name
        self._tokenizer = _open_tokenizer(files)
        self._session = _open_session(files)
        self._inputs = [feed.name for feed in self._session.get_inputs()]
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self._reader = Reader(self._tokenizer.get_vocab)
        self._dimensions = len(self._run("ready"))
        release_freed_memory()

    def embed_documents(self, texts: Sequence[str]) -> list[bytes]:
        """The stored form of each text: one signed byte a dimension."""
        # One at a time: a quantised model scales by the whole batch, so a vector would depend on the others.
        return [quantise(self.embed_query(text)).tobytes() for text in texts]

    def reads(self, text: str) -> bool:
        """Whether the text is in a language that the model knows."""
        return bool(self._reader.readable_part(text[:_MAX_CHARACTERS]))

    def embed_query(self, text: str) -> NDArray[np.float32]:
        """A unit vector, or zeros when the model cannot read the text."""
        readable = self._reader.readable_part(text[:_MAX_CHARACTERS])
        return self._run(readable) if readable else np.zeros(self._dimensions, np.float32)

    def _run(self, text: str) -> NDArray[np.float32]:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run([self._output], {name: feeds[name] for name in self._inputs})[0][0]
        vector = output.mean(axis=0) if output.ndim == 2 else output
        return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-9), np.float32)


def load_embedder(name: str, *, download: bool) -> Embedder:
    """Load a hub name or a folder, or raise `ModelUnavailable`. A cached model causes no network use."""
    files = find_model(name, download=download)
    try:
        return Embedder(name, files)
    except Exception as error:  # ONNX Runtime's errors share no base but this.
        raise ModelUnavailable(f"The model {name} cannot be loaded: {first_line(error)}.") from error


def _identity(files: ModelFiles) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"{_FORMAT}-{digest.hexdigest()[:24]}"


def _open_tokenizer(files: ModelFiles) -> Any:
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(files.tokenizer)
    tokenizer.padding = None
    tokenizer.truncation = Truncation(max_length=_MAX_TOKENS)
    return tokenizer.compile()


def _open_session(files: ModelFiles) -> Any:
    # ONNX Runtime reports usage unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    # Its fallback prints to standard output, which belongs to the MCP stream.
    return onnxruntime.InferenceSession(
        str(files.network), options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
