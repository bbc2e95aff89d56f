"""Putting a run's tables and charts between the markers of the manual's pages."""

import re
from collections.abc import Mapping
from pathlib import Path

from benchmarks.compare.charts import charts_of
from benchmarks.compare.plan import NAMES, Plan
from benchmarks.compare.processes import ROOT
from benchmarks.compare.results import Results
from benchmarks.compare.tables import number, tables_of
from benchmarks.compare.targets import table_of_targets

PAGE = ROOT / "docs" / "comparison.md"

_SIZING = PAGE.with_name("sizing.md")
_ON_SIZING = ("alone", "upkeep")
_BLOCK = re.compile(r"(<!-- begin (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
_CAPTIONS = {
    "quality": "Bar charts of each system's recall on conversations and on bug reports",
    "search": "Bar charts of each system's median search time",
    "costs": "Bar charts of each system's writes, bulk load, start, memory and disk",
}


def fill(page: str, blocks: Mapping[str, str]) -> str:
    """A marker that has no block is emptied, so that no figure of an earlier run stays."""
    if lost := blocks.keys() - {match[2] for match in _BLOCK.finditer(page)}:
        raise ValueError(f"The page has no marker for {', '.join(sorted(lost))}.")

    def filled(match: re.Match[str]) -> str:
        block = blocks.get(match[2])
        return match[1] + (f"\n{block}\n\n" if block else "") + match[3]

    return _BLOCK.sub(filled, page)


def write_page(plan: Plan, results: Results, folder: Path) -> dict[str, str]:
    """Writes the pages and their charts into the folder, and gives the blocks of text."""
    texts = {"setting": _setting(plan, results), "targets": table_of_targets(results)}
    texts |= tables_of(plan, results)
    pictures = {}
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for name, chart in charts_of(plan, results).items():
        (folder / (file := f"images/comparison-{name}.svg")).write_text(chart, encoding="utf-8")
        pictures[f"{name}-chart"] = f"![{_CAPTIONS[name]}]({file})"
    blocks = texts | pictures
    of_sizing = {name: blocks.pop(name) for name in _ON_SIZING}
    for page, own in ((PAGE, blocks), (_SIZING, of_sizing)):
        (folder / page.name).write_text(fill(page.read_text(encoding="utf-8"), own), encoding="utf-8")
    return texts


def _setting(plan: Plan, results: Results) -> str:
    setting = results.setting
    peers = ", ".join(f"{NAMES[name]} {version}" for name, version in setting["peers"].items())
    sizes = ", ".join(f"{size:,}" for size in plan.sizes)
    return (
        f"Measured on {setting['machine']}, where a bare `fsync` takes {number(setting['sync'])} ms.\n"
        f"The peers are {peers}. The stores hold {sizes} records.\n"
        f"A series is {plan.calls} calls, or as many as fit in {setting['cap']:g} s."
    )
