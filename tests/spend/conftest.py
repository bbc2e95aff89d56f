from contextlib import closing
from dataclasses import replace

import pytest

from teamlore.access.identities import local_identity
from teamlore.installation import Installation
from teamlore.settings import load_settings
from teamlore.spend import Spend
from teamlore_publisher.confirming import confirm
from tests.ledger.earning import books_of
from tests.openrouter import KEY


class Team:
    """A workspace, with an agent that reports and an administrator who looks."""

    def __init__(self, books, agent, name):
        installation = books.installation
        identity = local_identity(installation.database, load_settings(workspace=name), books.clock)
        self.id, self.agent = identity.workspace_id, agent
        self.spend, self.rewards = Spend(installation, identity), books.rewards(name)

    def report(self, *ids, **fields):
        for start in range(0, len(ids), 200):
            self.agent.report_usage([{"generation_id": id, **fields} for id in ids[start : start + 200]])

    @property
    def earned(self):
        return self.rewards.summary().spend.units

    @property
    def latest(self):
        return self.spend.reports().reports[0]


@pytest.fixture
def books(home, openrouter, clock):
    """On SQLite, unless the test asks for `backend` first."""
    with books_of(clock) as books:
        yield books


@pytest.fixture
def team(books, memory_of):
    def make(name="shop", key=KEY, enrolled=True):
        made = Team(books, memory_of("planner", workspace=name), name)
        made.rewards.enrol(enrolled)
        if key:
            made.spend.set_key("openrouter", key)
        return made

    return make


@pytest.fixture
def shop(team):
    return team()


@pytest.fixture
def publish(books):
    """One round, as (confirmed, rejected, deferred). With settings, it is another publisher's."""

    def one_round(settings=None, **limits):
        ours = books.installation
        if settings is None:
            done = confirm(ours, **limits)
        else:
            with closing(Installation(replace(ours.settings, **settings), ours.clock)) as other:
                done = confirm(other, **limits)
        return done.confirmed, done.rejected, done.deferred

    return one_round
