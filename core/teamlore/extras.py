"""Importing the optional packages."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teamlore.errors import ErrorCode, TeamloreError

_CHAIN_PACKAGES = ("celery", "eth", "hexbytes", "kombu", "requests", "web3")


def missing_extra(extra: str, problem: str) -> TeamloreError:
    """The refusal, with the command that adds the extra to this installation."""
    by_pipx = Path(sys.prefix, "pipx_metadata.json").exists()
    command = f'{"pipx install --force" if by_pipx else "pip install"} ".[{extra}]"'
    message = f"{problem} Add the extra from a clone of Teamlore, with: {command}"
    return TeamloreError(ErrorCode.UNAVAILABLE, message, {"extra": extra})


@contextmanager
def needs_chain_extra(what: str) -> Iterator[None]:
    """Put it around imports of the chain packages. `what` begins the sentence if they are missing."""
    try:
        with keeping_recursion_limit():
            yield
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith(_CHAIN_PACKAGES):
            raise
        raise missing_extra("chain", f"{what} needs the chain packages, which are not installed.") from None


@contextmanager
def needs_llm_extra() -> Iterator[None]:
    """Put it around imports of the providers' clients."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in ("anthropic", "openai"):
            raise
        problem = f"The language model needs the {error.name} package, which is not installed."
        raise missing_extra("llm", problem) from None


@contextmanager
def keeping_recursion_limit() -> Iterator[None]:
    """Put it around any import of eth_account, which brings py_ecc."""
    limit = sys.getrecursionlimit()
    try:
        yield
    finally:
        # py_ecc raises it to 100,000. On Python 3.11, deep JSON then overflows the C stack and kills the
        # process, where it would have been refused. No call of ours needs the depth.
        sys.setrecursionlimit(limit)
