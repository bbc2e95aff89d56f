"""kill -9 of `snapshot push` and `snapshot compact`."""

from faults.aiming import Aim
from faults.checking import confirm, examine, new_script
from faults.checks import memory
from faults.clients import Sdk
from faults.findings import Kind
from faults.histories import History
from faults.stores import BACKENDS, Store
from faults.trial import Trial, succeeded
from faults.workload import Script


def run(trial: Trial) -> None:
    for backend in trial.some(BACKENDS):
        trial.doing, store, aim = f"on {backend}", trial.store(backend), Aim(trial)
        script = new_script(trial, store)
        history = History(trial, store)
        for landed in aim.tries(trial.sized(1, 8)):
            pushed, writer = script.branch(), Sdk(trial, store, script.key)
            for _ in range(4):
                confirm(trial, script, writer, script.draw())
            # Enough for several shards, so that a kill can fall between two.
            confirm(trial, script, writer, script.bulk(20, words=1_000))
            writer.process.stop()
            command = "compact" if landed % 4 > 1 else "push"
            if not _interrupt(trial, store, history, aim, command, while_sending=landed % 2 == 0):
                continue
            aim.landed()
            _restore_meanwhile(trial, history, pushed, script)
            trial.run(store, "snapshot", "push")
            history.must_hold(script)
        trial.run(store, "snapshot", "verify")
        examine(trial, store, script)


def _interrupt(
    trial: Trial, store: Store, history: History, aim: Aim, command: str, *, while_sending: bool
) -> bool:
    """Sending is a small part of a push, so it has to be aimed at."""
    shards = history.shards()
    process = trial.start(store, "snapshot", command, "--json")
    begun = (lambda: history.shards() > shards) if while_sending else None
    if aim.strike(store, process, begun=begun, work=f"{command} {while_sending}") and not process.answer():
        return True
    succeeded(process.answer())
    return False


def _restore_meanwhile(trial: Trial, history: History, before: Script, after: Script) -> None:
    """A new machine gets the last whole push, or is told that one is unfinished. It never gets a part."""
    machine = trial.store()
    if "error" in (reply := history.restore(machine)):
        trial.count("pushes left unfinished")
        trial.refused(reply, "not finished|unfinished")
        examine(trial, machine)
        return
    reader = Sdk(trial, machine)
    held = memory.Held(succeeded(reader.call("export", {})))
    reader.process.stop()
    is_one_of_them = not all(any(memory.check(script.writes, held)) for script in (before, after))
    trial.expect(is_one_of_them, "a restore gave neither the last push nor this one", Kind.HALF_APPLIED)
