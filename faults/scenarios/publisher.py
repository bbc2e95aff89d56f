"""kill -9 of the publisher, between its question to the provider and its report."""

import time

from faults.aiming import Aim
from faults.economy import Economy
from faults.stores import BACKENDS, Store
from faults.trial import Trial, succeeded


def run(trial: Trial) -> None:
    for backend in trial.some(BACKENDS):
        trial.doing, store, aim = f"on {backend}", trial.store(backend), Aim(trial)
        economy = Economy(trial, store)
        for landed in aim.tries(trial.sized(1, 21)):
            _interrupt_a_round(trial, store, economy, aim, late=landed % 3 == 0)
            economy.check()
            if trial.full and trial.chance.random() < 0.3:
                economy.claim()
        economy.pay_out()
        trial.count("roots published", len(economy.roots()))


def _interrupt_a_round(trial: Trial, store: Store, economy: Economy, aim: Aim, *, late: bool) -> None:
    """It has every step to do: a call to confirm, a root to serve, a period to settle, a root to send.

    A `late` kill comes once the root's inputs are archived, where the transaction is signed and sent.
    """

    def progress() -> int:
        return len([*store.home.glob("reward-inputs/*.json")] if late else economy.provider.asked)

    economy.earn()
    economy.mature()
    time.sleep(1 - time.time() % 1)
    before, roots = progress(), len(economy.roots())
    process = trial.start(store, "publisher", "run", "--once", "--json")
    killed = aim.strike(store, process, begun=lambda: progress() > before, work=str(late))
    if not killed or process.answer() is not None:
        succeeded(process.answer())
        return
    aim.landed()
    trial.count(f"rounds killed {_stage(store, economy.roots(), roots)}")


def _stage(store: Store, roots: list[int], roots_before: int) -> str:
    if len(roots) > roots_before:
        return "after sending"
    built = [int(total) for (total,) in store.rows("SELECT total FROM distributions")]
    if max(built, default=0) > max(roots, default=0):
        return "with a root built and not sent"
    if store.rows("SELECT 1 FROM usage_reports WHERE status = 'pending'"):
        return "while confirming"
    return "between confirming and building"
