"""Time settling against OpenZeppelin's tree, and count a claim's gas: `python -m benchmarks.rewards`."""

import argparse
import random
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.table import Table
from sqlalchemy import insert

from benchmarks.claim_gas import claim_gas
from benchmarks.stores import add_postgres_option, new_store, server_for
from teamlore.installation import Installation
from teamlore.settings import Settings
from teamlore.store.ledger_tables import earners, earnings
from teamlore.times import SECOND
from teamlore.treasury import Treasury
from teamlore_rewards import MerkleTree, Policy
from teamlore_rewards.addresses import hash_text
from teamlore_rewards.book import Book, Period
from teamlore_rewards.replay import Replay
from tests.rewards.openzeppelin import their_trees

_SEED, _RUNS, _PROOFS = 7, 3, 1_000
_START = 1_800_000_000


def _period(count: int) -> Period:
    """Each earner has an address of its own, and either credits or spend. One in ten is above the cap."""
    draw = random.Random(_SEED)
    period = Period(_START, Policy(), {"memory": {}, "spend": {}})
    for number in range(count):
        workspace, busy = f"wsp_{number:016d}", draw.random() < 0.1
        period.addresses[workspace] = f"0x{draw.randbytes(20).hex()}"
        if number % 2:
            period.earnings["memory"][workspace] = {
                draw.randbytes(16).hex(): 1 for _ in range(5 if busy else 1)
            }
        else:
            micros = draw.randint(1, 10**7) + busy * 20 * 10**6
            period.earnings["spend"][workspace] = {draw.randbytes(16).hex(): micros}
    return period


def _in_memory(period: Period) -> tuple[float, MerkleTree]:
    began, book = time.perf_counter(), Book()
    book.settle(period)
    tree = MerkleTree(book.totals)
    proofs = list(tree.proofs())
    seconds = time.perf_counter() - began
    assert len(proofs) == len(period.addresses)
    return seconds, tree


def _through_the_store(period: Period, settings: Settings, root: bytes) -> dict[str, float]:
    at, closed = period.start * SECOND, datetime.fromtimestamp(period.end, UTC)
    with closing(Installation(settings, lambda: closed)) as installation:
        with installation.database.write(600) as (connection, _):
            enrolled = {"enrolled_at": at, "address_set_at": at, "held": "0"}
            rows = [{"workspace_id": w, "payout_address": a, **enrolled} for w, a in period.addresses.items()]
            connection.execute(insert(earners), rows)
            earned = [
                {
                    "ticket": bytes.fromhex(ticket),
                    "workspace_id": w,
                    "layer": layer,
                    "units": units,
                    "earned_at": at,
                }
                for layer, w, ticket, units in period.tickets()
            ]
            connection.execute(insert(earnings), earned)
        treasury, addresses = Treasury(installation), list(period.addresses.values())[:_PROOFS]
        treasury.bind(1, addresses[0])
        began = time.perf_counter()
        treasury.settle()
        built = treasury.build()
        treasury.serve(built)
        stored = time.perf_counter()
        assert built is not None
        assert built.root == root
        for address in addresses:
            treasury.proof(address)
        served = time.perf_counter()
        Replay().apply(treasury.inputs(hash_text(root)))
        return {
            "The same through the store, with the inputs and the tree committed": stored - began,
            f"Reading {len(addresses):,} proofs from the store": served - stored,
            "Verifying the root from its inputs": time.perf_counter() - served,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earners", type=int, default=100_000)
    add_postgres_option(parser)
    options = parser.parse_args()
    period, ours, theirs = _period(options.earners), [], []
    for _ in range(_RUNS):
        seconds, tree = _in_memory(period)
        [their] = their_trees([tree.totals()], proofs=False)
        assert their["root"] == hash_text(tree.root)
        ours.append(seconds)
        theirs.append(their["seconds"])
    timings = {
        "OpenZeppelin's library builds the tree alone": median(theirs),
        "Settling, the tree and every proof": median(ours),
    }
    with (
        TemporaryDirectory() as home,
        server_for(options.postgres) as server,
        new_store(Path(home), server) as url,
    ):
        timings |= _through_the_store(period, Settings(Path(home), database_url=url), tree.root)

    times, gas = Table(f"{options.earners:,} earners", "Seconds"), Table("A claim among 2^17 leaves", "Gas")
    for name, seconds in timings.items():
        times.add_row(name, f"{seconds:.2f}")
    times.caption = f"Settling is {median(theirs) / median(ours):.1f} times as fast as the library."
    for name, used in claim_gas().items():
        gas.add_row(name, f"{used:,}")
    Console().print(times, gas)


if __name__ == "__main__":
    main()
