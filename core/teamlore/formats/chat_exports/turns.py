"""What both exports have in common: a tree of turns, of which the user last saw one branch."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from teamlore.contract import limits
from teamlore.formats.messages import Message, rows_of
from teamlore.formats.pieces import label, pieces, storable
from teamlore.formats.rows import Row
from teamlore.times import EPOCH

OTHER_BRANCHES = "messages that were edited or regenerated"
TOOLS = "tool calls and results"
REASONING = "pieces of reasoning"
ATTACHMENTS = "images and attached files"
HIDDEN = "hidden or injected texts"

_ID = 100
_YEARS = range(1971, 3000)


@dataclass(frozen=True, slots=True)
class Turn:
    """One thing said."""

    id: str
    role: Literal["user", "assistant"]
    text: str
    time: datetime | None
    model: Any = None


@dataclass(slots=True)
class Conversation:
    """Its turns are in the order in which they were said."""

    client: str
    id: Any
    title: Any
    began: datetime | None
    turns: list[Turn] = field(default_factory=list)

    def rows(self, place: str) -> Iterator[Row]:
        """Times only rise, because they are what keeps the order, and an export's can be missing or equal."""
        # Without an id of its own, it is known by its first message's.
        conversation = label(self.id, _ID) or (self.turns and label(self.turns[0].id, _ID)) or "unnamed"
        title = label(self.title, limits.SOURCE)
        last: datetime | None = None
        first = self.began or next((turn.time for turn in self.turns if turn.time), None)
        for turn in self.turns:
            for part, text in enumerate(pieces(storable(turn.text).strip())):
                time = turn.time or last or first
                last = max(time, last + timedelta(microseconds=1)) if time and last else time
                # A conversation that was branched off another repeats its ids.
                id = f"{conversation}/{label(turn.id, _ID)}" + f"#{part + 1}" * bool(part)
                model = label(turn.model, limits.TAG) if turn.role == "assistant" else None
                yield from rows_of(
                    Message(
                        place, self.client, conversation, id, turn.role, text, None, model, last, None, title
                    )
                )


def branch(parents: Mapping[str, Any], times: Mapping[str, datetime | None], current: Any) -> list[str]:
    """The ids from the root to `current`, or else to the newest leaf. A gap or a cycle ends the walk."""
    if not (isinstance(current, str) and current in parents):
        inner = {parent for parent in parents.values() if isinstance(parent, str)}
        leaves = [id for id in parents if id not in inner] or list(parents)
        current = max(reversed(leaves), key=lambda id: times.get(id) or EPOCH, default=None)
    path: dict[str, None] = {}
    while isinstance(current, str) and current in parents and current not in path:
        path[current] = None
        current = parents[current]
    return list(reversed(path))


def moment(value: Any) -> datetime | None:
    """Unix time in seconds or milliseconds, or ISO 8601; None for anything else."""
    if not isinstance(value, str | int):
        return None
    try:
        try:
            number = float(value)
            time = EPOCH + timedelta(seconds=number / 1000 if number > 1e11 else number)
        except ValueError:
            time = datetime.fromisoformat(str(value).strip())
    except (ValueError, OverflowError):
        return None
    return time.replace(tzinfo=time.tzinfo or UTC) if time.year in _YEARS else None


def elements(value: Any) -> list[Any]:
    """The value if it is a list, and otherwise a list of what there is."""
    return value if isinstance(value, list) else [] if value in (None, "") else [value]
