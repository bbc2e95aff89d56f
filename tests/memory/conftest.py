import gc
import shutil
from dataclasses import dataclass

import pytest

from teamlore import Admin
from teamlore.settings import load_settings
from teamlore.store.database import Database
from tests.memory.replies import state


@pytest.fixture(autouse=True, scope="module")
def _seldom_collected():
    """With the default threshold, collecting garbage takes a sixth of the run."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*usual)


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    return tmp_path_factory.mktemp("migrated") / "store"


@pytest.fixture(autouse=True)
def _ready_store(backend, home, migrated):
    """Every test here runs on both databases. An empty store is copied, which is quicker than a migration."""
    if backend == "sqlite":
        if not migrated.exists():
            Admin(home=migrated).close()
        shutil.copytree(migrated, home)


@pytest.fixture
def elsewhere(memory_of, new_store):
    """Each call opens another empty store, as its administrator or as the agent named."""
    return lambda agent=None: memory_of(agent, database_url=new_store())


@pytest.fixture
def database():
    """The store itself, for the tables that no operation reads yet."""
    opened = Database(load_settings().store_url)
    yield opened
    opened.close()


@dataclass
class Quarrel:
    id: str
    redis: str
    rabbit: str


@pytest.fixture
def quarrel(planner, builder):
    """An open conflict on `queue.backend`: the planner says Redis and the builder RabbitMQ."""
    redis = state(planner, "Redis", topic="queue")
    rabbit = state(builder, "RabbitMQ", topic="queue")
    return Quarrel(rabbit.conflicts[0].id, redis.record_id, rabbit.record_id)
