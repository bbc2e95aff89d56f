"""The project's targets, each judged from the figures. They name their sizes, so a smaller run judges few."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.compare import tables
from benchmarks.compare.plan import POSTGRES, TEAMLORE, Step
from benchmarks.compare.results import Results
from benchmarks.compare.tables import Measure, cell_of, line_of, markdown, number

_SAME_SPEED = 1.25
"""Medians of one thing differ by this much between runs."""
# What the ranker scored before it was tuned for speed, on the processor of the published run.
_CONVERSATIONS, _REPORTS = 83.0, 83.1


class Target(NamedTuple):
    subject: str
    aim: str
    figures: tuple[float | None, ...]
    wording: str
    """With a place for each figure."""
    test: Callable[..., bool]

    @property
    def is_met(self) -> bool | None:
        """None unless every figure was measured."""
        return None if None in self.figures else self.test(*self.figures)


def targets_of(results: Results) -> list[Target]:
    def ours(size: int | None, measure: Measure, system: str = TEAMLORE) -> float | None:
        return cell_of(results, size, system, measure).value

    def lead(measure: Measure) -> float | None:
        """Over the best peer, which is known only if each has a figure."""
        line = line_of(results, 10_000, measure)
        return None if any(cell.value is None for cell in line.cells.values()) else line.lead()

    def at_a_million(system: str, name: str) -> Target:
        figures = tuple(ours(1_000_000, measure, system) for measure in (tables.SEARCH, tables.MEMORY))
        return Target(
            f"Recall p50 at 1,000,000, {name}",
            "100 ms, in under 2 GB",
            figures,
            "{} ms, {} MB",
            lambda p50, megabytes: p50 <= 100 and megabytes < 2000,
        )

    crowd = Step(10_000, TEAMLORE, "crowd")
    return [
        Target(
            "Recall p50 at 10,000, against the best peer as users run it",
            "10 times faster",
            (lead(tables.SEARCH), lead(tables.SEARCH_KEPT)),
            "{} times; {} if Chroma keeps its model",
            lambda times, _: times >= 10,
        ),
        Target("Recall p50 at 10,000", "15 ms", (ours(10_000, tables.SEARCH),), "{} ms", lambda ms: ms <= 15),
        Target(
            "Recall p50 and p99 at 100,000",
            "25 ms and 100 ms",
            (ours(100_000, tables.SEARCH), ours(100_000, tables.SEARCH_TAIL)),
            "{} ms and {} ms",
            lambda p50, p99: p50 <= 25 and p99 <= 100,
        ),
        at_a_million(TEAMLORE, "SQLite"),
        at_a_million(POSTGRES, "PostgreSQL"),
        Target(
            "A durable add at 10,000, against the best peer as users run it",
            "5 times faster",
            (lead(tables.WRITE), lead(tables.WRITE_GIVEN)),
            "{} times; {} if the peers do not embed either",
            lambda times, _: times >= 5,
        ),
        Target(
            "A durable add at 100,000 and at 1,000",
            "As fast, within a quarter",
            (ours(100_000, tables.WRITE), ours(1_000, tables.WRITE)),
            "{} ms and {} ms",
            lambda large, small: large <= _SAME_SPEED * small,
        ),
        Target(
            "An MCP server's start to first answer at 100,000",
            "3,000 ms",
            (ours(100_000, tables.MCP_START),),
            "{} ms",
            lambda ms: ms <= 3000,
        ),
        Target(
            "An MCP server's memory at 10,000",
            "250 MB",
            (ours(10_000, tables.MCP_MEMORY),),
            "{} MB",
            lambda megabytes: megabytes <= 250,
        ),
        Target(
            "32 agents on one server, nine recalls to one add",
            "No error, p99 under 500 ms",
            (results.value(crowd, "errors"), results.value(crowd, "p99")),
            "{} errors, {} ms",
            lambda errors, p99: not errors and p99 < 500,
        ),
        Target(
            "Recall@10 on LoCoMo and Hadoop",
            f"At least {_CONVERSATIONS} and {_REPORTS}",
            (ours(None, tables.QUALITY[0]), ours(None, tables.QUALITY[2])),
            "{} and {}",
            lambda first, second: round(first, 1) >= _CONVERSATIONS and round(second, 1) >= _REPORTS,
        ),
    ]


def table_of_targets(results: Results) -> str:
    rows = []
    for target in targets_of(results):
        if target.is_met is None:
            rows.append([target.subject, target.aim, "–", "Not measured"])
        else:
            written = (f"{one:,}" if isinstance(one, int) else number(one) for one in target.figures)
            verdict = "Met" if target.is_met else "**Missed**"
            rows.append([target.subject, target.aim, target.wording.format(*written), verdict])
    return markdown(["", "Target", "Measured", ""], rows)
