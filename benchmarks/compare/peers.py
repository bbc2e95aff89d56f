"""The peers' environment: a home folder of their own, with the model where each expects it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from teamlore.search.embedder import DEFAULT_MODEL

PEERS = {"mem0": "mem0ai", "mempalace": "mempalace", "chroma": "chromadb"}
"""Each adapter's distribution."""

# The full-precision network, which is what each peer downloads for itself from elsewhere.
_MODEL_FILES = (
    *("onnx/model.onnx", "config.json", "special_tokens_map.json"),
    *("tokenizer.json", "tokenizer_config.json", "vocab.txt"),
)
_MAX_TOKENS = 256
_REVISION = "0" * 40
_BM25_FILES = "from fastembed.sparse.bm25 import supported_bm25_models as m; print(*m[0].additional_files)"


def environment(home: Path) -> dict[str, str]:
    """Nothing is inherited that could hold a key or a setting."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "FASTEMBED_CACHE_PATH": str(home / "fastembed"),
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "MEM0_TELEMETRY": "False",
        "ANONYMIZED_TELEMETRY": "False",
        "ORT_DISABLE_TELEMETRY": "1",
    }


def prepare_home(home: Path, python: Path) -> None:
    if (ready := home / "ready").exists():
        return
    chroma = home / ".cache" / "chroma" / "onnx_models" / "all-MiniLM-L6-v2" / "onnx"
    chroma.mkdir(parents=True, exist_ok=True)
    for name in _MODEL_FILES:
        cached = try_to_load_from_cache(DEFAULT_MODEL, name)
        source = cached if isinstance(cached, str) else hf_hub_download(DEFAULT_MODEL, name)
        shutil.copyfile(source, chroma / Path(name).name)

    dense = _snapshot(home, "Qdrant--all-MiniLM-L6-v2-onnx")
    shutil.copytree(chroma, dense, dirs_exist_ok=True)
    settings = json.loads((dense / "tokenizer_config.json").read_text(encoding="utf-8"))
    (dense / "tokenizer_config.json").write_text(json.dumps(settings | {"model_max_length": _MAX_TOKENS}))

    # FastEmbed's BM25 has no weights, only stop lists. Mem0 drops spaCy's stop words before it gets there.
    sparse = _snapshot(home, "Qdrant--bm25")
    for name in ("config.json", *_ask(python, home, _BM25_FILES).split()):
        (sparse / name).touch()
    ready.touch()


def versions(home: Path, python: Path) -> dict[str, str]:
    asked = f"from importlib.metadata import version; print(*map(version, {list(PEERS.values())}))"
    return dict(zip(PEERS, _ask(python, home, asked).split(), strict=True))


def _snapshot(home: Path, name: str) -> Path:
    model = home / "fastembed" / f"models--{name}"
    for folder in (model / "refs", model / "snapshots" / _REVISION):
        folder.mkdir(parents=True, exist_ok=True)
    (model / "refs" / "main").write_text(_REVISION)
    return model / "snapshots" / _REVISION


def _ask(python: Path, home: Path, program: str) -> str:
    return subprocess.check_output([python, "-c", program], env=environment(home), text=True)
