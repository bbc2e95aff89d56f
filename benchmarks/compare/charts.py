"""Bar charts as SVG. They have no background, and their colours stand out on white and on near black."""

from collections.abc import Sequence
from html import escape

from benchmarks.compare import tables
from benchmarks.compare.plan import NAMES, TEAMLORE, Plan
from benchmarks.compare.results import Results
from benchmarks.compare.tables import Line, line_of

_INK, _OURS, _THEIRS = "#737b86", "#2f81f7", "#9aa3ad"
_WIDTH, _HEIGHT = 420, 150
_NAMES_END, _LONGEST, _ROW = 84, 250, 23

Panel = tuple[str, Line]


def charts_of(plan: Plan, results: Results) -> dict[str, str]:
    """By name. One without any figure is left out."""
    _, embedded, ready, _ = plan.sizes

    def at(size: int, title: str, measure: tables.Measure) -> Panel:
        return f"{size:,} records: {title}", line_of(results, size, measure)

    searches = (("search", tables.SEARCH), ("search, given the vector", tables.SEARCH_GIVEN))
    costs = (
        *(("write", tables.WRITE), ("write, then search", tables.WRITE_FOUND)),
        *(("bulk load with embedding", tables.LOAD), ("start to first answer", tables.START)),
        *(("memory", tables.MEMORY), ("disk", tables.DISK)),
    )
    panels = {
        "quality": [(measure.label, line_of(results, None, measure)) for measure in tables.QUALITY],
        "search": [at(size, *search) for size in (embedded, ready) for search in searches],
        "costs": [at(embedded, *cost) for cost in costs],
    }
    measured = {name: [p for p in some if p[1].best(p[1].cells)] for name, some in panels.items()}
    return {name: draw(some) for name, some in measured.items() if some}


def draw(panels: Sequence[Panel]) -> str:
    """Two panels a row. Each has a scale of its own, from zero."""
    width, height = 2 * _WIDTH, _HEIGHT * -(-len(panels) // 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="13" '
        f'fill="{_INK}" role="img">',
        f"<title>{escape('; '.join(title for title, _ in panels))}</title>",
    ]
    for place, (title, line) in enumerate(panels):
        row, column = divmod(place, 2)
        parts += [
            f'<g transform="translate({column * _WIDTH} {row * _HEIGHT})">',
            *_panel(title, line),
            "</g>",
        ]
    return "\n".join([*parts, "</svg>", ""])


def _panel(title: str, line: Line) -> list[str]:
    measure, winners = line.measure, line.winners()
    unit = "records a second" if measure.unit == "a second" else measure.unit
    way = "more" if measure.more_is_better else "less"
    top = 100 if unit == "%" else max(cell.value or 0 for cell in line.cells.values())
    parts = [
        f'<text x="4" y="16" font-size="14" font-weight="bold">{escape(title)}</text>',
        f'<text x="4" y="33" font-size="12">{unit}, {way} is better</text>',
    ]
    for place, (system, cell) in enumerate(line.cells.items()):
        y = 42 + place * _ROW
        length = 0.0 if cell.value is None else max(1.0, _LONGEST * cell.value / top)
        colour, weight = _OURS if system == TEAMLORE else _THEIRS, "bold" if system in winners else "normal"
        text = "no figure" if cell.value is None else line.written(cell.value)
        parts += [
            f'<text x="{_NAMES_END - 8}" y="{y + 13}" text-anchor="end">{NAMES[system]}</text>',
            f'<rect x="{_NAMES_END}" y="{y}" width="{length:.1f}" height="17" fill="{colour}"/>',
            f'<text x="{_NAMES_END + length + 6:.1f}" y="{y + 13}" font-weight="{weight}">{text}</text>',
        ]
    return parts
