import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from teamlore.settings import load_settings
from teamlore.store.database import Database


@pytest.fixture
def url(on_postgres):
    return on_postgres


@pytest.fixture
def open_store():
    """Each call opens the store as another process would, with connections of its own."""
    opened = []

    def open_one(url=None):
        opened.append(Database(url or load_settings().store_url))
        return opened[-1]

    yield open_one
    for database in opened:
        database.close()


@pytest.fixture
def threads():
    with ThreadPoolExecutor(40) as pool:
        yield pool


@pytest.fixture
def until_waiting(postgres):
    """Returns once that many connections wait for a lock."""

    def wait(count=1):
        for _ in range(3000):
            if postgres.sql("SELECT count(*) FROM pg_locks WHERE NOT granted")[0][0] >= count:
                return
            time.sleep(0.02)
        raise AssertionError(f"{count} connections never waited")

    return wait
