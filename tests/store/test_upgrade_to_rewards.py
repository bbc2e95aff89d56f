"""A store from before rewards, with usage reports in it."""

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, insert, select

from teamlore.store import schema
from tests.backups.stores import opened, rows
from tests.ledger.earning import ALICE, books_of


def test_it_keeps_every_row_and_then_earns(backend, new_store, planner, clock, tmp_path):
    planner.add("Deploys are on Tuesdays.")
    reports = [
        {"generationId": "gen-1", "model": "a/b", "reportedCostMicros": 2**40},
        {"generationId": "gen-2"},
    ]
    planner.call("usage", {"reports": reports})
    url = new_store(migrated=False) if backend == "postgresql" else f"sqlite:///{tmp_path / 'old.db'}"
    engine, old = create_engine(url.replace("postgresql:", "postgresql+psycopg:")), MetaData()
    with engine.begin() as target, opened() as today, today.read() as source:
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", str(schema._MIGRATIONS))
        command.upgrade(config, "0003")
        old.reflect(target, only=lambda name, _: not name.startswith(("search_", "alembic_")))
        assert "attempts" not in old.tables["usage_reports"].c
        for table in old.sorted_tables:
            for row in source.execute(select(table)).mappings():
                target.execute(insert(table), dict(row))
    engine.dispose()

    assert len(rows(url)["usage_reports"]) == 2
    assert rows(url) == rows()
    with books_of(clock, url) as books:
        books.enrol(address=ALICE)
        books.grant(credits=1)
        clock.advance(minutes=10)
        assert (books.treasury.settle(), books.treasury.build().total) == (1, 10**18)
