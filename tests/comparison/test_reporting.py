"""The comparison's own logic, on made-up figures: no peer runs and nothing is timed."""

from xml.etree import ElementTree

import pytest

from benchmarks.compare import tables
from benchmarks.compare.charts import charts_of
from benchmarks.compare.page import PAGE, fill, write_page
from benchmarks.compare.plan import COMPARED, PLANS, Step
from benchmarks.compare.results import Results
from benchmarks.compare.scoring import share_found, within
from benchmarks.compare.systems import Hit
from benchmarks.compare.targets import targets_of
from benchmarks.compare.timing import summary, time_each

FULL = PLANS["full"]


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path / "results.json")


def series(p50, done=300):
    return {"p50": p50, "p99": 2 * p50, "done": done, "planned": 300}


def searched(results, *medians, size=10_000):
    for system, p50 in zip(COMPARED, medians, strict=False):
        results.put(Step(size, system, "search"), {"default": series(p50)})


def row(results, measure, size=10_000):
    return tables.comparison(results, size, [measure]).splitlines()[2].strip("| ").split(" | ")[1:]


def verdict(results, subject):
    [target] = [target for target in targets_of(results) if target.subject.startswith(subject)]
    return target.is_met


def test_evidence_counts_once_however_many_hits_hold_it():
    hits = [Hit("", ["a", "x"]), Hit("", ["a"]), Hit("", ["b"])]
    assert share_found(hits, ("a", "b", "c", "d")) == 0.5


def test_a_budget_ends_at_the_first_hit_that_does_not_fit():
    hits = [Hit("12345", ["a"]), Hit("12345", ["b"]), Hit("123", ["c"]), Hit("1", ["d"])]
    assert within(hits, 10, len) == within(hits, 12, len) == hits[:2]


def test_p99_is_by_nearest_rank():
    assert summary(range(300, 0, -1), 300) == {"p50": 150.5, "p99": 297, "done": 300, "planned": 300}
    assert summary([1, 9, 2], 300)["p99"] == 9


def test_a_capped_series_makes_one_call_and_says_how_many_were_planned():
    called = []
    figures = time_each(called.append, "abc", cap=0)
    assert (called, figures["done"], figures["planned"]) == (["a"], 1, 3)


@pytest.mark.parametrize(
    ("medians", "expected"),
    [
        ((8, 300, 100, 200), ["**8.0**", "300", "100", "200", "Teamlore, 12.5 times"]),
        ((8, 300, 100, 2), ["8.0", "300", "100", "**2.0**", "**Chroma wins**, 4.0 times"]),
        ((816, 900, 900, 800), ["816", "900", "900", "**800**", "**Chroma wins**, 1.02 times"]),
        ((8.01, 300, 100, 8.04), ["**8.0**", "300", "100", "**8.0**", "Level: Teamlore and Chroma"]),
    ],
)
def test_a_row_names_its_winner(results, medians, expected):
    searched(results, *medians)
    assert row(results, tables.SEARCH) == expected


def test_a_peer_is_scored_in_its_best_mode_and_the_default_is_noted(results):
    def scores(first):
        return {"conversations": {"first": first}}

    results.put(Step(None, "teamlore", "quality"), {"default": scores(55.0)})
    results.put(Step(None, "mempalace", "quality"), {"default": scores(50.0), "union": scores(58.0)})
    assert row(results, tables.QUALITY[0], None)[2:] == [
        "**58.0**<sup>1</sup>",
        "–",
        "**MemPalace wins**, by 3.0",
    ]
    assert "1. MemPalace: in its best mode; 50.0 by default." in tables.tables_of(FULL, results)["quality"]


def test_caps_and_failures_are_shown(results):
    searched(results, 8)
    results.put(Step(10_000, "mem0", "search"), {"default": series(3000, done=15)})
    results.put(Step(10_000, "chroma", "search"), {"failed": "exit status 1"})
    assert row(results, tables.SEARCH)[1:4] == ["3,000<br><sub>capped: 15 of 300</sub>", "–", "–<sup>1</sup>"]
    assert tables.comparison(results, 10_000, [tables.SEARCH]).endswith(
        "1. Chroma: no figure: exit status 1."
    )


@pytest.mark.parametrize(("done", "expected"), [(300, "**Mem0 wins**, by 60.0"), (15, "")])
def test_shares_are_compared_only_over_the_same_questions(results, done, expected):
    results.put(Step(10_000, "teamlore", "search"), {"found": {"share": 0.0, "done": 300, "planned": 300}})
    results.put(Step(10_000, "mem0", "search"), {"found": {"share": 60.0, "done": done, "planned": 300}})
    assert tables.line_of(results, 10_000, tables.FOUND).verdict() == expected


@pytest.mark.parametrize(
    ("medians", "is_met"),
    [((10, 300, 100, 200), True), ((10.1, 300, 100, 200), False), ((1, 300, 100), None)],
)
def test_a_lead_is_over_the_best_peer_and_needs_them_all(results, medians, is_met):
    searched(results, *medians)
    assert verdict(results, "Recall p50 at 10,000, against") is is_met


def test_a_target_is_not_judged_by_a_smaller_store(results):
    searched(results, 1, size=50_000)
    assert verdict(results, "Recall p50 and p99 at 100,000") is None
    searched(results, 26, size=100_000)
    assert verdict(results, "Recall p50 and p99 at 100,000") is False


def test_a_second_call_repeats_only_what_failed_or_is_unfinished(results):
    entries = [{"held": 1}, {"missing": "too slow"}, {"failed": "crashed"}, {"unfinished": True}]
    steps = [Step(10_000, system, "load") for system in COMPARED]
    for step, entry in zip(steps, entries, strict=True):
        results.put(step, entry)
    assert [Results(results.path).is_done(step) for step in steps] == [True, True, False, False]


def test_bars_are_in_proportion(results):
    searched(results, 10, 400, 100, 200)
    chart = ElementTree.fromstring(charts_of(FULL, results)["search"])
    widths = [float(bar.get("width")) for bar in chart.findall(".//{*}rect")]
    assert [width / widths[1] for width in widths] == pytest.approx([0.025, 1, 0.25, 0.5], abs=0.001)


def test_filling_a_page_drops_earlier_figures_and_keeps_the_prose():
    page = "Prose.\n<!-- begin a -->\nold\n<!-- end -->\nMore.\n<!-- begin b -->\nold\n<!-- end -->\n"
    expected = "Prose.\n<!-- begin a -->\n\nnew\n\n<!-- end -->\nMore.\n<!-- begin b -->\n<!-- end -->\n"
    assert fill(page, {"a": "new"}) == expected
    with pytest.raises(ValueError, match="no marker for c"):
        fill(page, {"c": "new"})


def test_the_manuals_page_takes_the_tables_and_charts(results, tmp_path):
    results.setting = {"machine": "a machine", "sync": 1.0, "peers": {"mem0": "1.0"}, "cap": 45}
    searched(results, 8, 300, 100, 2)
    write_page(FULL, results, tmp_path)
    page = (tmp_path / PAGE.name).read_text(encoding="utf-8")
    assert "**Chroma wins**, 4.0 times" in page
    assert "(images/comparison-search.svg)" in page
    assert [path.name for path in (tmp_path / "images").iterdir()] == ["comparison-search.svg"]
