"""kill -9 of the first process that opens an earlier release's store, or a new one."""

import shutil

from faults.aiming import Aim
from faults.checking import examine, fill, new_script
from faults.findings import Kind
from faults.old_stores import copy_into_revision
from faults.stores import BACKENDS, Store
from faults.trial import Trial, succeeded
from teamlore.store.schema import known_revisions


def run(trial: Trial) -> None:
    *earlier, _ = known_revisions()
    for backend in trial.some(BACKENDS):
        today, aim = trial.store(backend), Aim(trial)
        script = new_script(trial, today)
        fill(trial, today, script, trial.sized(15, 150))
        for revision in [None, *earlier] if trial.full else [trial.chance.choice(earlier)]:
            trial.doing = f"from {revision or 'nothing'} on {backend}"
            old = _old_store(trial, today, revision)
            for _ in aim.tries(trial.sized(1, 2)):
                store = _copy(trial, old)
                before = _schema(store)
                process = trial.start(store, "workspace", "list", "--json")
                if not aim.strike(store, process, work=str(revision)):
                    succeeded(process.answer())
                    continue
                if (after := _schema(store)) == before:
                    aim.landed()
                trial.expect(after in (before, _schema(today)), f"it was left at {after}", Kind.HALF_APPLIED)
                if revision:
                    continued = script.branch()
                    fill(trial, store, continued, 3)
                    examine(trial, store, continued)
                else:
                    examine(trial, store)
                trial.expect(
                    _schema(store) == _schema(today), "the next process did not finish the migration"
                )


def _old_store(trial: Trial, today: Store, revision: str | None) -> Store:
    blank = trial.postgres().new_database(migrated=False) if today.backend == "postgresql" else None
    old = trial.store(today.backend, url=blank)
    old.home.mkdir()
    if revision:
        trial.prepare(old, copy_into_revision, today.url, old.url, revision)
    return old


def _copy(trial: Trial, old: Store) -> Store:
    if old.backend == "postgresql":
        name = trial.new_path("copy").name.replace("-", "_")
        trial.postgres().sql(f"CREATE DATABASE {name} TEMPLATE {old.url.rpartition('/')[2]}")
        return trial.store(old.backend, url=trial.postgres().url(name))
    return trial.store(home=shutil.copytree(old.home, trial.new_path("home")))


def _schema(store: Store) -> tuple[list[str], list[str]]:
    """Its revision and its tables."""
    tables = store.tables() if store.backend == "postgresql" or store.file.exists() else set()
    revisions = store.rows("SELECT version_num FROM alembic_version") if "alembic_version" in tables else []
    return [revision for (revision,) in revisions], sorted(tables)
