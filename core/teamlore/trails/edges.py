"""What joins two records, what it costs a trail to pass that way, and how to say so."""

from dataclasses import dataclass

from teamlore.wording import counted

TIME, MEANING, SUGGESTION = "time", "meaning", "suggestion"

NEAR_IN_TIME = 4
"""From this many places apart in a topic, a stretch costs the same however long it is."""
_LINK_COST = 1.0
_TIME_COST = 3.0
_MEANING_COSTS = (2.0, 4.0)
"""What any likeness costs, and what is added for each unit of cosine that it lacks."""
_SUGGESTION_COST = 5.0

# What a link's source is to its target, and the reverse.
_RELATIONS = {
    "updates": ("Updates", "Is updated by"),
    "relates": ("Relates to", "Relates to"),
    "partOf": ("Is part of", "Has the part"),
    "duplicateOf": ("Duplicates", "Is duplicated by"),
    "contradicts": ("Contradicts", "Is contradicted by"),
}


@dataclass(frozen=True, slots=True)
class Edge:
    """Two versions by their keys. `first` is a link's source, or the earlier one. A trail goes either way.

    `via` is a link's kind, `time`, `meaning` or `suggestion`.
    """

    first: int
    second: int
    via: str
    note: str | None = None
    between: int = 0
    """How many of their topic's records lie between the two."""
    cosine: float = 0.0
    suggested: tuple[str, str] = ("", "")
    """The kind of link, and the language model that proposed it."""

    @property
    def cost(self) -> float:
        if self.via == TIME:
            return _TIME_COST * min(self.between + 1, NEAR_IN_TIME)
        if self.via == MEANING:
            return _MEANING_COSTS[0] + _MEANING_COSTS[1] * (1 - round(self.cosine, 3))
        return _SUGGESTION_COST if self.via == SUGGESTION else _LINK_COST

    def other(self, key: int) -> int:
        """The end that is not this one."""
        return self.second if key == self.first else self.first

    def reason(self, key: int, other: str) -> str:
        """What the end `key` is to the other end, which is called `other`."""
        is_first = key == self.first
        if self.via == TIME:
            side = "before" if is_first else "after"
            if not self.between:
                return f"Comes just {side} {other} in their topic."
            records = counted(self.between, "record")
            return f"Comes {side} {other} in their topic, with {records} between them."
        if self.via == MEANING:
            return f"Is close in meaning to {other} (similarity {min(self.cosine, 1):.2f})."
        kind, model = self.suggested if self.via == SUGGESTION else (self.via, "")
        relation = f"{_RELATIONS.get(kind, _RELATIONS['relates'])[not is_first]} {other}"
        if model:
            return f"Model-made suggestion ({model}): {relation[0].lower()}{relation[1:]}."
        return f"{relation}: {self.note}" if self.note else f"{relation}."
