from dataclasses import dataclass

import pytest

from teamlore.settings import load_settings
from teamlore.store.database import Database
from tests.memory.replies import state


@pytest.fixture(autouse=True)
def _on_both(backend):
    """Every test here runs on both databases."""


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
