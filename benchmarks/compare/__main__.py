"""Measure Teamlore beside Mem0, MemPalace and Chroma. A second call goes on where the first stopped."""

import argparse
import os
import shutil
import sys
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.compare import machine, peers
from benchmarks.compare.corpus import RECORDS
from benchmarks.compare.page import PAGE, write_page
from benchmarks.compare.plan import PLANS, Plan, steps_of
from benchmarks.compare.processes import ROOT, Launcher
from benchmarks.compare.results import Results
from benchmarks.compare.running import Run
from benchmarks.datasets import DEFAULT_FOLDER
from teamlore.search.embedder import DEFAULT_MODEL, load_embedder

_PEERS_PYTHON = ROOT / ".venv" / "peers" / "bin" / "python"
_FEWEST = 500


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    add = parser.add_argument
    add("--size", choices=PLANS, default="quick")
    add("--only", nargs="+", default=["*"], metavar="PATTERN", help="steps, such as '10000/*' or '*/mem0/*'")
    add("--skip", nargs="+", default=[], metavar="PATTERN", help="steps to leave out")
    add("--again", action="store_true", help="repeat the chosen steps, though they have figures")
    add("--list", action="store_true", help="show the chosen steps, and run none")
    add("--report", action="store_true", help="write the tables and charts, and run no step")
    add("--publish", action="store_true", help="the same, into docs/")
    add("--records", type=int, nargs=4, metavar="N", help="other sizes for the four stores, ascending")
    add("--cap", type=float, metavar="SECONDS", help="for a series of calls; loads get multiples of it")
    add("--data", type=Path, default=DEFAULT_FOLDER, help="the folder of labelled sets")
    add("--cache", type=Path, default=user_cache_path("teamlore-compare"), help="default: %(default)s")
    return parser


def _plan(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Plan:
    plan = PLANS[options.size]
    if sizes := options.records:
        if sizes != sorted(set(sizes)) or sizes[0] < _FEWEST or sizes[2] > RECORDS:
            parser.error(f"--records must ascend from at least {_FEWEST}, the third at most {RECORDS:,}")
        plan = replace(plan, name="-".join([plan.name, *map(str, sizes)]), sizes=tuple(sizes))
    if options.publish and plan.name != "full":
        parser.error("--publish needs --size full, without --records")
    if options.cap is not None and options.cap <= 0:
        parser.error("--cap must be above zero")
    return replace(plan, cap=options.cap or plan.cap)


def _prepare(plan: Plan, results: Results, cache: Path) -> Launcher:
    if sys.platform != "linux":
        sys.exit("The comparison reads memory from /proc, so it needs Linux.")
    if not _PEERS_PYTHON.exists():
        sys.exit("The peers are not installed. Run make peers.")
    # Without compiled files, every start would compile Teamlore. pip has compiled the peers.
    for name in [name for name in os.environ if name.startswith(("TEAMLORE_", "PYTHONDONTWRITEBYTECODE"))]:
        del os.environ[name]
    load_embedder(DEFAULT_MODEL, download=True)
    peers.prepare_home(home := cache / "peers", _PEERS_PYTHON)
    results.setting = {
        "machine": machine.description(),
        "sync": machine.sync_milliseconds(cache),
        "peers": peers.versions(home, _PEERS_PYTHON),
        "cap": plan.cap,
    }
    return Launcher(_PEERS_PYTHON, home, max(2 * plan.loading_cap, 1800))


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    plan, cache = _plan(parser, options), options.cache.resolve()
    results = Results(cache / plan.name / "results.json")
    chosen = [
        step
        for step in steps_of(plan)
        if any(fnmatch(str(step), pattern) for pattern in options.only)
        and not any(fnmatch(str(step), pattern) for pattern in options.skip)
    ]
    if not chosen:
        parser.error("no step is chosen; --list alone shows them all")
    if options.list:
        for step in chosen:
            seconds = results.value(step, "run.seconds")
            print(f"{step!s:32}{'to do' if seconds is None else f'done in {seconds:,.0f} s'}")
        return
    if not (options.report or options.publish):
        launcher = _prepare(plan, results, cache)
        for step in chosen if options.again else ():
            results.put(step, None)
        Run(plan, results, launcher, cache, options.data).carry_out(chosen, {"commit": machine.commit()})
    if not results.steps:
        sys.exit(f"Nothing has been measured in {results.path.parent}.")

    failed = [name for name, figures in results.steps.items() if "failed" in figures]
    publishing = options.publish and not failed
    folder = PAGE.parent if publishing else results.path.parent
    print(*filter(None, write_page(plan, results, folder).values()), sep="\n\n")
    if publishing:
        shutil.copyfile(results.path, PAGE.with_suffix(".json"))
    print(f"\nWrote {folder / PAGE.name}. The figures are in {results.path}.", file=sys.stderr)
    if failed:
        sys.exit(f"These steps failed, and the next call tries them again: {', '.join(failed)}")


if __name__ == "__main__":
    main()
