"""Numbered pages. Unlike a row's key, a page's number says nothing of the rows that a reader cannot see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    """`number` counts from 1."""

    entries: Sequence[T]
    number: int
    has_more: bool


def window(number: int, size: int) -> slice:
    """The positions on a page."""
    return slice((number - 1) * size, number * size)
