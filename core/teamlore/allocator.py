"""Keeping glibc from holding on to memory that was freed. Elsewhere these do nothing."""

import ctypes
import sys
from contextlib import suppress

_M_ARENA_MAX = -8


def release_freed_memory() -> None:
    """Call it after a load, whose scratch space can be tens of megabytes."""
    _call("malloc_trim", 0)


def share_one_heap() -> None:
    """Let each thread reuse what the others freed. It is for a whole process of ours, before its threads."""
    _call("mallopt", _M_ARENA_MAX, 1)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):
            getattr(ctypes.CDLL(None), name)(*arguments)
