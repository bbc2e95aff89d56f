"""What a search is given and what it gives back, whichever index serves it.

Times are microseconds since the epoch. Topics, projects, tags and author names arrive folded.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Document:
    """The searchable parts of one version."""

    text: str
    type: str
    topic: str
    tags: tuple[str, ...] = ()
    source: str | None = None
    fact_key: str | None = None
    fact_value: str | None = None
    fact_context: str | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """One version in the index. Replaced versions stay, so that `as_of` can find them."""

    key: int
    record: int
    """Grows in the order of first writing, so it orders records that share `occurred_at`."""
    owner: str | None
    """The one member who may see it, or None when the workspace shares it."""
    type: str
    topic: str
    project: str | None
    author_id: str
    author: str
    claimed_author: str | None
    tags: tuple[str, ...]
    occurred_at: int
    stored_at: int
    replaced_at: int | None
    expires_at: int | None
    confidence: float | None
    has_fact: bool
    duplicate_key: bytes | None
    """Entries that share it say the same thing, and make one hit."""
    terms: str
    """What `terms.document_terms` made of the version when it was written."""


@dataclass(frozen=True, slots=True)
class Filter:
    """Which entries a search may return."""

    now: int
    owners: frozenset[str] | None
    """Whose private entries the caller may see besides the shared ones; None for everyone's."""
    types: frozenset[str]
    as_of: int | None = None
    """Read the versions that were current then, and judge expiry by that time."""
    topic: str | None = None
    project: str | None = None
    """Covers this project's entries and those that name none."""
    tags: tuple[str, ...] = ()
    """An entry must carry all of them."""
    author: str | None = None
    """Matches `author_id`, `author` or `claimed_author`."""
    since: int | None = None
    until: int | None = None

    @property
    def moment(self) -> int:
        """The time that the search is made as of."""
        return self.now if self.as_of is None else self.as_of


@dataclass(frozen=True, slots=True)
class Hit:
    """Entries that say the same thing, oldest first, with the best of their scores (0 to 1)."""

    keys: tuple[int, ...]
    score: float


@dataclass(frozen=True, slots=True)
class Ranking:
    """The best hits in order, and how many there are in all."""

    hits: list[Hit]
    matched: int
    matching_messages: int = 0
    """Messages that would have matched, had `Filter.types` named them."""
    unheld: tuple[str, ...] = ()
    """The question's identifiers and long numbers that no admitted entry holds."""
