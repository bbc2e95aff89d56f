"""Filling a store, and reading all that it holds."""

import shutil
from contextlib import closing, contextmanager
from datetime import timedelta

from sqlalchemy import insert, select

import teamlore
from teamlore.accounts import Accounts
from teamlore.installation import Installation
from teamlore.settings import load_settings
from teamlore.store import tables
from teamlore.store.database import Database
from teamlore.store.leases import take_lease
from tests.memory.replies import state

PASSWORD = "correct horse battery"


@contextmanager
def opened(url=None):
    with closing(Database(url or load_settings().store_url)) as database:
        yield database


@contextmanager
def accounts_of(clock, url=None):
    with closing(Installation(load_settings(database_url=url), clock)) as installation:
        yield Accounts(installation)


def fill(clock):
    """Put a row in every table. Returns an agent's key and a person's session."""
    with teamlore.Admin(clock=clock) as admin:
        key = admin.create_agent("scout", role="lead").key
        admin.create_person("ana@example.com", password=PASSWORD, operator=True)
        admin.create_person("ben@example.com", role="viewer")
        admin.create_workspace("Zoë")
    with accounts_of(clock) as accounts:
        session = accounts.sign_in("ana@example.com", PASSWORD)
    with teamlore.Memory(api_key=key, clock=clock) as scout, teamlore.Memory(agent="b", clock=clock) as other:
        first = state(scout, "Redis", topic="queue", idempotency_key="first", confidence=0.1 + 0.2)
        conflict = state(other, "SQS 🚀", topic="queue").conflicts[0]
        other.resolve(conflict.id, outcome="both", rationale="Each has its place.")
        links = [{"kind": "relates", "record_id": first.record_id}]
        scout.add("Soon gone.", expires_at=clock.now + timedelta(days=900), links=links, scope="private")
        scout.forget(scout.add("Gone.").record_id, reason="A slip.")
        scout.merge("queue")
        scout.call("usage", {"reports": [{"generationId": "gen-1", "reportedCostMicros": 2**40}]})
        assert other.recall("queue runs on Redis").items
    with opened() as database, database.write() as (connection, _):
        take_lease(connection, "a job", "a process", 1, 1, force=True)
        embed_all(connection)
    return key, session


def embed_all(connection):
    """Stand-ins for a model's vectors."""
    found = select(tables.contents.c.version_pk, tables.contents.c.workspace_id)
    vector = {"model": "stand-in", "serial": 1, "embedding": bytes(range(64)) * 6}
    connection.execute(
        insert(tables.vectors), [{**row, **vector} for row in connection.execute(found).mappings()]
    )


def rows(url=None):
    """Every table's rows, without what a store keeps about itself alone."""
    with opened(url) as database, database.read() as connection:
        found = {
            table.name: sorted((dict(row) for row in connection.execute(select(table)).mappings()), key=repr)
            for table in tables.metadata.sorted_tables
        }
    own = ("origin", "backup_made_at", "scrub_due", "probe")
    found["store_facts"] = [fact for fact in found["store_facts"] if fact["name"] not in own]
    for workspace in found["workspaces"]:
        del workspace["epoch"]
    return found


def as_store(backup, folder):
    """The URL of a copy of the backup, which is a store like any other."""
    return f"sqlite:///{shutil.copyfile(backup, folder / f'{backup.name}.db')}"


def files_holding(folder, words):
    return [path.name for path in folder.rglob("*") if path.is_file() and words.encode() in path.read_bytes()]


def said(memory):
    return sorted(record.text for record in memory.export().records if record.is_current and record.text)


def assert_logs_are_whole(url=None):
    found = rows(url)
    for workspace in found["workspaces"]:
        log = [event for event in found["events"] if event["workspace_id"] == workspace["id"]]
        assert sorted(event["seq"] for event in log) == list(range(1, workspace["last_event"] + 1))
        assert len({(event["origin_id"], event["origin_seq"]) for event in log}) == len(log)
