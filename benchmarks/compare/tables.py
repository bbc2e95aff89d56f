"""The figures as tables: which stand in a row, and who wins it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.compare.plan import COMPARED, NAMES, POSTGRES, TEAMLORE, Plan, Step, own_stores
from benchmarks.compare.results import Results

_DATABASES = {TEAMLORE: "SQLite", POSTGRES: "PostgreSQL"}


class Measure(NamedTuple):
    label: str
    kind: str
    paths: tuple[str, ...]
    """In the step's figures. A system has the first of them that it reports, or the best if `of_modes`."""
    unit: str
    of_modes: bool = False

    @property
    def more_is_better(self) -> bool:
        return self.unit in ("%", "a second")


class Cell(NamedTuple):
    value: float | None
    note: str | None = None
    capped: str | None = None
    """How much was done, if the time cap ended the series."""


@dataclass(frozen=True)
class Line:
    """One measure of several systems."""

    measure: Measure
    cells: Mapping[str, Cell]

    def best(self, systems: Iterable[str]) -> list[str]:
        """Several if their figures are written alike, and none if none has one."""
        values = {system: v for system in systems if (v := self.cells[system].value) is not None}
        top = (max if self.measure.more_is_better else min)(values.values(), default=None)
        return [system for system, value in values.items() if self.written(value) == self.written(top)]

    def written(self, value: float) -> str:
        return f"{value:.1f}" if self.measure.unit == "%" else number(value)

    def lead(self) -> float | None:
        """How many times better Teamlore is than the best peer. Below one, it is worse."""
        ours, theirs = self.cells[TEAMLORE].value, self._best_peers()
        if not ours or not theirs:
            return None
        return ours / theirs if self.measure.more_is_better else theirs / ours

    def winners(self) -> list[str]:
        """None without Teamlore and a peer, nor among shares of different numbers of questions."""
        measured = {system: cell for system, cell in self.cells.items() if cell.value is not None}
        unlike = self.measure.unit == "%" and any(cell.capped for cell in measured.values())
        return self.best(measured) if TEAMLORE in measured and len(measured) > 1 and not unlike else []

    def verdict(self) -> str:
        if not (winners := self.winners()):
            return ""
        names = " and ".join(NAMES[system] for system in winners)
        if TEAMLORE in winners and len(winners) > 1:
            return f"Level: {names}"
        low, high = sorted((self.cells[TEAMLORE].value, self._best_peers()))
        if self.measure.unit == "%":
            margin = f"by {high - low:.1f}"
        else:
            margin = f"{high / low:,.{2 if high < 1.1 * low else 1}f} times"
        return f"{names}, {margin}" if TEAMLORE in winners else f"**{names} wins**, {margin}"

    def _best_peers(self) -> float | None:
        peers = self.best(system for system in self.cells if system != TEAMLORE)
        return self.cells[peers[0]].value if peers else None


def _quality(name: str, kind: str) -> list[Measure]:
    return [
        Measure(f"{name}, {label}", "quality", (f"default.{kind}.{key}", f"union.{kind}.{key}"), "%", True)
        for label, key in (("recall@10", "first"), ("within 1,000 tokens", "budget"))
    ]


QUALITY = [*_quality("LoCoMo", "conversations"), *_quality("Hadoop", "reports")]
SEARCH = Measure("Search p50, as users run it", "search", ("default.p50",), "ms")
SEARCH_TAIL = Measure("Search p99, as users run it", "search", ("default.p99",), "ms")
SEARCH_KEPT = Measure("Search p50, if Chroma keeps its model", "search", ("kept.p50", "default.p50"), "ms")
SEARCH_GIVEN = Measure("Search p50, given the question's vector", "search", ("given.p50",), "ms")
FOUND = Measure("Questions whose record was among the ten", "search", ("found.share",), "%")
WRITE = Measure("Write p50, as users run it", "write", ("default.p50",), "ms")
WRITE_GIVEN = Measure("Write p50, without any embedding", "write", ("given.p50", "default.p50"), "ms")
WRITE_FOUND = Measure("A write, then a search by meaning, p50", "write", ("searchable.p50",), "ms")
LOAD = Measure("Bulk load, until searchable by meaning", "load", ("rate.searchable",), "a second")
START = Measure("Process start to first answer", "start", ("default.p50",), "ms")
MEMORY = Measure("Peak memory while searching", "search", ("megabytes",), "MB")
DISK = Measure("Disk", "load", ("megabytes",), "MB")
SPEED = [
    *(SEARCH, SEARCH_TAIL, SEARCH_KEPT, SEARCH_GIVEN),
    Measure("Search p99, given the question's vector", "search", ("given.p99",), "ms"),
    *(FOUND, WRITE),
    Measure("Write p99, as users run it", "write", ("default.p99",), "ms"),
    Measure("Write p50, if Chroma keeps its model", "write", ("kept.p50", "default.p50"), "ms"),
    *(WRITE_GIVEN, WRITE_FOUND),
    Measure("Bulk load, until stored", "load", ("rate.stored",), "a second"),
    *(LOAD, START, MEMORY, DISK),
]
MCP_START = Measure("Process start to first answer", "mcp", ("answer.p50",), "ms")
MCP_MEMORY = Measure("Peak memory", "mcp", ("megabytes",), "MB")
MCP = [
    Measure("Process start to tool list", "mcp", ("tools.p50",), "ms"),
    MCP_START,
    Measure("Recall p50", "mcp", ("recall.p50",), "ms"),
    Measure("Recall p99", "mcp", ("recall.p99",), "ms"),
    Measure("Add p50, while the server embeds", "mcp", ("add.p50",), "ms"),
    MCP_MEMORY,
]
MOVE = Measure("Bulk load by `teamlore move`", "load", ("rate.moved",), "a second")
UPKEEP = [
    Measure(label, "upkeep", (f"{name}.p50",), "ms")
    for name, label in {
        "add": "Add",
        "correction": "Correction",
        "briefing": "Briefing",
        "overview": "`inspect` with the overview",
        "forget": "Forget",
        "command": "`teamlore recall`, from start to exit",
        "backup": "`teamlore backup`",
    }.items()
]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.1f}" if value >= 0.995 else f"{value:.2f}"


def cell_of(results: Results, size: int | None, system: str, measure: Measure) -> Cell:
    step = Step(size, system, measure.kind)
    if why := results.of(step).get("failed") or results.of(step).get("missing"):
        return Cell(None, f"no figure: {why}")
    values = {path: value for path in measure.paths if (value := results.value(step, path)) is not None}
    if not values:
        return Cell(None)
    first = next(iter(values))
    if measure.of_modes and max(values.values()) > values[first]:
        return Cell(max(values.values()), f"in its best mode; {values[first]:.1f} by default")
    series = results.value(step, first.rpartition(".")[0]) or {}
    if series.get("done", 0) < series.get("planned", 0):
        return Cell(values[first], capped=f"{series['done']:,} of {series['planned']:,}")
    return Cell(values[first])


def line_of(results: Results, size: int | None, measure: Measure) -> Line:
    return Line(measure, {system: cell_of(results, size, system, measure) for system in COMPARED})


def markdown(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(heading), *lines[1:]])


class _Notes:
    """Numbered in order of first use."""

    def __init__(self) -> None:
        self._texts: list[str] = []

    def mark(self, column: str, cell: Cell) -> str:
        if cell.note is None:
            return f"<br><sub>capped: {cell.capped}</sub>" if cell.capped else ""
        if (text := f"{column}: {cell.note}.") not in self._texts:
            self._texts.append(text)
        return f"<sup>{self._texts.index(text) + 1}</sup>"

    def under(self, table: str) -> str:
        listed = "\n".join(f"{place}. {text}" for place, text in enumerate(self._texts, 1))
        return f"{table}\n\n{listed}".strip()


def comparison(results: Results, size: int | None, measures: Sequence[Measure]) -> str:
    notes, rows = _Notes(), []
    for line in (line_of(results, size, measure) for measure in measures):
        winners = line.winners()
        row = [f"{line.measure.label}, {line.measure.unit}"]
        for system, cell in line.cells.items():
            text = "–" if cell.value is None else line.written(cell.value)
            row.append((f"**{text}**" if system in winners else text) + notes.mark(NAMES[system], cell))
        if any(cell != Cell(None) for cell in line.cells.values()):
            rows.append([*row, line.verdict()])
    heading = [f"{size:,} records" if size else "", *(NAMES[system] for system in COMPARED), "Best"]
    return notes.under(markdown(heading, rows)) if rows else ""


def alone(results: Results, columns: Mapping[str, tuple[int, str]], measures: Sequence[Measure]) -> str:
    """Teamlore's stores side by side. Each column is a size and a system."""
    notes, rows = _Notes(), []
    for measure in measures:
        cells = {name: cell_of(results, *store, measure) for name, store in columns.items()}
        if any(cell != Cell(None) for cell in cells.values()):
            texts = [
                ("–" if c.value is None else number(c.value)) + notes.mark(n, c) for n, c in cells.items()
            ]
            rows.append([f"{measure.label}, {measure.unit}", *texts])
    return notes.under(markdown(["", *columns], rows)) if rows else ""


def tables_of(plan: Plan, results: Results) -> dict[str, str]:
    """By the name of its place in the page."""
    _, embedded, ready, most = plan.sizes
    every = {f"{size:,} on {_DATABASES[system]}": (size, system) for size, system in own_stores(plan)}
    stores = {name: store for name, store in every.items() if store[0] == most or store[1] == POSTGRES}
    own = [m for m in SPEED if m is not WRITE_GIVEN and not m.paths[0].startswith("kept")]
    own.insert(own.index(LOAD) + 1, MOVE)
    return {
        "quality": comparison(results, None, QUALITY),
        "embedded": comparison(results, embedded, SPEED),
        "ready": comparison(results, ready, SPEED),
        "alone": alone(results, stores, own),
        "upkeep": alone(results, every, UPKEEP),
        "mcp": alone(results, {f"{size:,} records": (size, TEAMLORE) for size in (embedded, ready)}, MCP),
    }
