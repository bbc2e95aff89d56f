"""The prose in the wheels of some well-documented packages, which are read and never installed."""

import ast
import gzip
import html
import json
import re
import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

# Each is under a permissive licence: BSD, MIT, Apache or a close relative.
PACKAGES = {
    "astropy": "6.1.7",
    "biopython": "1.84",
    "botocore": "1.35.99",
    "django": "5.1.4",
    "google_api_python_client": "2.156.0",
    "kubernetes": "31.0.0",
    "matplotlib": "3.9.4",
    "networkx": "3.4.2",
    "nltk": "3.9.1",
    "pandas": "2.2.3",
    "scikit_learn": "1.5.2",
    "scipy": "1.14.1",
    "sqlalchemy": "2.0.36",
    "statsmodels": "0.14.4",
    "sympy": "1.13.3",
    "twisted": "24.11.0",
}
# The same files on every machine.
_WHEELS = ("--only-binary=:all:", "--platform=manylinux2014_x86_64", "--python-version=3.11")
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


class Passage(NamedTuple):
    """What is said about one function, class, operation or field."""

    subject: str
    """Its module or service."""
    paragraphs: list[str]


def passages_of(package: str, folder: Path) -> Iterator[Passage]:
    """Downloads the wheel into the folder, unless it is there."""
    with ZipFile(_wheel(package, folder)) as wheel:
        for name in sorted(wheel.namelist()):
            parts = name.split("/")
            if package == "botocore":
                if name.endswith("service-2.json.gz"):
                    described = _values(json.loads(gzip.decompress(wheel.read(name))), "documentation")
                    yield from (_passage(f"aws-{parts[2]}", _from_html(text)) for text in described)
            elif package == "google_api_python_client":
                if "documents" in parts and name.endswith(".json"):
                    described = _values(json.loads(wheel.read(name)), "description")
                    service = parts[-1].partition(".")[0]
                    yield from (_passage(f"google-{service}", text.split("\n\n")) for text in described)
            elif name.endswith(".py") and not {"test", "tests", "testing"}.intersection(parts):
                module = "-".join(part.strip("_") for part in name.removesuffix(".py").split("/")[:3])
                yield from (_passage(module.lower(), text) for text in _docstrings(wheel.read(name)))


def _wheel(package: str, folder: Path) -> Path:
    def downloaded() -> list[Path]:
        start = f"{package}-{PACKAGES[package]}-"
        return [path for path in folder.glob("*.whl") if path.name.lower().startswith(start)]

    if not downloaded():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", *_WHEELS]
        subprocess.run([*pip, f"--dest={folder}", f"{package}=={PACKAGES[package]}"], check=True)
    return downloaded()[0]


def _values(node: Any, key: str) -> Iterator[str]:
    if isinstance(node, dict):
        for name, value in node.items():
            if name == key and isinstance(value, str):
                yield value
            else:
                yield from _values(value, key)


def _from_html(text: str) -> list[str]:
    return [html.unescape(re.sub(r"<[^>]+>", "", paragraph)) for paragraph in text.split("</p>")]


def _docstrings(source: bytes) -> Iterator[list[str]]:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and (text := ast.get_docstring(node)):
            text = re.sub(r"(?m)^.*\n\s*[-=~^]{3,}\s*$", "", text)
            text = re.sub(r":[\w:]+:`~?|[LC]\{|[`{}]|# noqa: \w+", "", text)
            yield [paragraph for paragraph in re.split(r"\n\s*\n", text) if ">>>" not in paragraph]


def _passage(subject: str, paragraphs: Iterable[str]) -> Passage:
    lines = (" ".join(re.sub(r"https?://\S+|\S+@\S+", "", paragraph).split()) for paragraph in paragraphs)
    return Passage(subject, [line for line in lines if _is_prose(line)])


def _is_prose(text: str) -> bool:
    """Not a table, a formula or code."""
    words = text.split()
    plain = sum(word.strip(".,;:()'\"").isalpha() for word in words)
    return len(words) >= 4 and plain >= 0.75 * len(words)
