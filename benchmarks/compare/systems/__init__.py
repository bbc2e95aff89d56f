"""One adapter for each system. A module imports its own system, so only that one's environment needs it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

Row = dict[str, str]
Vector = Any
"""A numpy array. Naming that type here would add numpy's import to every system's start."""


class Hit(NamedTuple):
    text: str
    sources: list[str]


class Place(NamedTuple):
    """Where a store is. Only Teamlore reads more than the folder."""

    folder: Path
    database_url: str | None = None
    weights: str | None = None


class System(ABC):
    """A store, opened or created, with the system's default settings."""

    batch: ClassVar[int | None] = 1_000
    """The records in one call of `load`. None is all of them."""
    embeds_on_write: ClassVar[bool] = True
    modes: ClassVar[tuple[str, ...]] = ()
    """Settings that do better than the defaults at something, and so are measured too."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.mode: str | None = None
        self.ready: Mapping[str, Vector] | None = None
        """While it is set, these vectors stand in for the model. The keys are questions and `text_of`."""

    @abstractmethod
    def load(self, records: Sequence[Row]) -> None:
        """Store many records, by the system's quickest public way."""

    @abstractmethod
    def add(self, record: Row) -> None: ...

    @abstractmethod
    def search(self, question: str, limit: int) -> list[Hit]: ...

    @abstractmethod
    def embed(self, texts: Sequence[str]) -> list[Vector]:
        """What the system's own model makes of the texts."""

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def close(self) -> None: ...

    def catch_up(self) -> None:  # noqa: B027
        """Wait until all that was stored can be found by meaning."""

    def text_of(self, record: Row) -> str:
        return record["text"]


def metadata_of(record: Row) -> Row:
    """A peer gets every field that Teamlore gets."""
    return {name: value for name, value in record.items() if name != "text"}


def open_system(name: str, place: Place) -> System:
    system: System = import_module(f"{__name__}.{name}").Adapter(place)
    return system
