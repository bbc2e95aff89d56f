"""The two sizes of a run, and the steps of each."""

from dataclasses import dataclass
from typing import NamedTuple

TEAMLORE, POSTGRES = "teamlore", "postgres"
NAMES = {
    TEAMLORE: "Teamlore",
    "mem0": "Mem0",
    "mempalace": "MemPalace",
    "chroma": "Chroma",
    POSTGRES: "Teamlore on PostgreSQL",
}
COMPARED = (TEAMLORE, "mem0", "mempalace", "chroma")


@dataclass(frozen=True)
class Plan:
    name: str
    sizes: tuple[int, int, int, int]
    """Records: for Teamlore's first adds; embedded by each system; with ready vectors; for Teamlore alone."""
    calls: int
    """In each series of searches or writes."""
    starts: int
    cap: float
    """Seconds for a series. Loading has multiples of it."""
    crowd_seconds: float
    sets: tuple[str, ...] | None
    """The labelled sets, or None for all."""

    @property
    def embedding_cap(self) -> float:
        return 2 * self.cap

    @property
    def loading_cap(self) -> float:
        return 40 * self.cap


PLANS = {
    "quick": Plan("quick", (500, 1_000, 2_000, 4_000), 20, 1, 3, 3, ("locomo-0", "locomo-1")),
    "full": Plan("full", (1_000, 10_000, 100_000, 1_000_000), 300, 5, 45, 30, None),
}


class Step(NamedTuple):
    size: int | None
    """None for the labelled sets."""
    system: str
    kind: str

    def __str__(self) -> str:
        return f"{self.size or 'labelled'}/{self.system}/{self.kind}"


def steps_of(plan: Plan) -> list[Step]:
    """The longest come last."""
    few, embedded, ready, most = plan.sizes
    reading = ("load", "search", "start")
    steps = [Step(None, system, "quality") for system in COMPARED]
    steps += [Step(few, TEAMLORE, kind) for kind in ("load", "write")]
    steps += [Step(embedded, system, kind) for system in NAMES for kind in (*reading, "write")]
    steps += [Step(embedded, TEAMLORE, kind) for kind in ("mcp", "crowd")]
    steps += [Step(ready, system, kind) for system in COMPARED for kind in (*reading, "write")]
    steps += [Step(ready, TEAMLORE, "mcp")]
    steps += [Step(size, system, "upkeep") for size, system in own_stores(plan) if size < most]
    return steps + [Step(most, one, kind) for one in (TEAMLORE, POSTGRES) for kind in (*reading, "upkeep")]


def own_stores(plan: Plan) -> list[tuple[int, str]]:
    """The sizes and databases at which Teamlore's other operations are timed."""
    _, embedded, ready, most = plan.sizes
    return [(embedded, TEAMLORE), (ready, TEAMLORE), (most, TEAMLORE), (embedded, POSTGRES), (most, POSTGRES)]
