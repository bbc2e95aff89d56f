"""Bring faults about, and check what is left. It exits with 1 after a finding, or if a program is missing."""

import argparse
import json
import signal
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict

from faults import campaign

_FINDINGS_SHOWN = 20


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m faults", description=__doc__)
    parser.add_argument("--size", choices=("short", "full"), default="full")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=campaign.SCENARIOS, action="append", help="may be repeated")
    parser.add_argument("--json", action="store_true", help="print one object for each scenario")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("the campaign needs Linux")
    # So that its processes and mounts go with it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    totals, failed = Counter[str](), False
    for outcome in campaign.run(
        options.only or campaign.SCENARIOS, options.seed, full=options.size == "full"
    ):
        totals.update(outcome.counts, findings=len(outcome.findings))
        failed |= bool(outcome.findings or outcome.missing)
        print(json.dumps(asdict(outcome)) if options.json else _described(outcome), flush=True)
    if not options.json:
        print(f"In all, with seed {options.seed}:{_listed(totals)}")
    return int(failed)


def _described(outcome: campaign.Outcome) -> str:
    verdict = "FAILED" if outcome.findings else f"needs {outcome.missing}" if outcome.missing else "ok"
    findings = "".join(f"\n  ! {finding}" for finding in outcome.findings[:_FINDINGS_SHOWN])
    return f"{outcome.name}: {verdict}, {outcome.seconds:.0f} s{_listed(outcome.counts)}{findings}"


def _listed(counts: Mapping[str, int]) -> str:
    return "".join(f"\n  {number:>7,}  {what}" for what, number in sorted(counts.items()))


if __name__ == "__main__":
    sys.exit(main())
