"""kill -9 of `teamlore import`, once it has begun to store a file."""

from faults.aiming import Aim
from faults.checking import examine, fill, import_file, new_script
from faults.stores import BACKENDS
from faults.trial import Trial, succeeded


def run(trial: Trial) -> None:
    for backend in trial.some(BACKENDS):
        trial.doing, store, aim = f"on {backend}", trial.store(backend), Aim(trial)
        script = new_script(trial, store)
        fill(trial, store, script, 5)
        for _ in aim.tries(trial.sized(1, 12)):
            write = script.bulk(trial.sized(40, 400))
            command = ("import", import_file(trial, write))
            process = trial.start(store, *command, "--json")
            if aim.strike(store, process) and process.answer() is None:
                aim.landed()
                trial.count("kills between commit and reply", examine(trial, store, script).shows(write))
                trial.run(store, *command)
                trial.count("writes retried")
            else:
                succeeded(process.answer())
            # A second run lists only the ids that it added, so the texts alone are checked.
            script.hear(write, {"imported": True})
            trial.count("writes confirmed")
        examine(trial, store, script)
