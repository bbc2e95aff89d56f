"""Filling a store, and reading all that it holds."""

import shutil
from contextlib import closing, contextmanager
from datetime import timedelta

from sqlalchemy import delete, insert, select, update

import teamlore
from teamlore.accounts import Accounts
from teamlore.audit.trail import Trail
from teamlore.installation import Installation
from teamlore.settings import load_settings
from teamlore.store import ledger_tables, snapshot_tables, tables
from teamlore.store.database import Database
from teamlore.store.leases import take_lease
from teamlore.times import to_micros
from tests.ledger.earning import ALICE, books_of
from tests.memory.replies import state

PASSWORD = "correct horse battery"
CONTRACT = "0x" + "1" * 40
FEES = '{"gas": 1, "max_fee": 1, "tip": 1}'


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
        other.add("The queue runs on Redis.", topic="again")
        scout.merge("queue")
        scout.call("usage", {"reports": [{"generationId": "gen-1", "reportedCostMicros": 2**40}]})
        assert other.recall("queue runs on Redis").items
    with opened() as database, database.write() as (connection, _):
        take_lease(connection, "a job", "a process", 1, 1, force=True)
        embed_all(connection)
        suggest(connection)
        set_history(connection, "first")
        connection.execute(update(tables.events).where(tables.events.c.seq == 3).values(pulled=True))
    with books_of(clock) as books:
        books.enrol(address=ALICE)
        books.grant(credits=5, micros=1_500)
        publish(books)
        set_key(books, b"sealed")
        clock.advance(minutes=10)
        books.treasury.settle()
    with Trail(load_settings(), clock=clock) as trail:
        trail.checkpoint()
    return key, session


def publish(books):
    """Settle, and leave a root as the publisher does: built, journalled and served."""
    books.clock.advance(minutes=10)
    books.treasury.settle()
    built = books.treasury.build()
    books.treasury.bind(1, CONTRACT)
    sent = {"sender": ALICE, "nonce": built.number, "signed": b"signed", "fees": FEES, "signed_at": 1}
    with books.installation.database.write() as (connection, _):
        connection.execute(delete(ledger_tables.proposals))
        connection.execute(
            insert(ledger_tables.proposals),
            {"transaction_hash": built.inputs_hash, "root": built.root, **sent},
        )
    books.treasury.serve(built)
    return built


def set_key(books, sealed, workspace="default"):
    """None removes it."""
    keys, id = ledger_tables.provider_keys, books.rewards(workspace).summary().workspace_id
    row = {"provider": "openrouter", "set_at": to_micros(books.clock()), "failures": 0, "check_at": 0}
    with books.installation.database.write() as (connection, _):
        connection.execute(delete(keys).filter_by(workspace_id=id))
        if sealed:
            connection.execute(insert(keys), {"workspace_id": id, "sealed": sealed, **row})


def set_history(connection, address, keys=("key-1",), workspace="default", **changes):
    """Give a workspace a history of snapshots in place of any other. None leaves it without."""
    id = connection.scalar(select(tables.workspaces.c.id).filter_by(name=workspace))
    connection.execute(delete(snapshot_tables.snapshot_histories).filter_by(workspace_id=id))
    if address is None:
        return
    history = {"address": address, "destination": "/snapshots", "messages": False, "ended": False}
    history |= {"chain": f"chain-{address}", "origin_id": "sto_1", "sealed_event": 2, "tried_at": 2**50}
    history |= changes
    chain = {"chain": history["chain"]}
    shard = {**chain, "kind": "delta", "size": 3}
    found = {
        snapshot_tables.snapshot_histories: [history],
        snapshot_tables.snapshot_heads: [{**chain, "seq": 3, "hash": "ab" * 32, "listed_seq": 1}],
        snapshot_tables.snapshot_keys: [{"key_id": key, "shard": b"\0" + key.encode()} for key in keys],
        snapshot_tables.snapshot_shards: [
            {**shard, "seq": seq, "state": state, "shard": None if state == "final" else b"\0\xff\1"}
            for seq, state in enumerate(("final", "accepted", "queued"), 1)
        ],
    }
    for table, some in found.items():
        connection.execute(insert(table), [{"workspace_id": id, **row} for row in some])


def embed_all(connection):
    """Stand-ins for a model's vectors."""
    found = select(tables.contents.c.version_pk, tables.contents.c.workspace_id)
    vector = {"model": "stand-in", "serial": 1, "embedding": bytes(range(64)) * 6}
    connection.execute(
        insert(tables.vectors), [{**row, **vector} for row in connection.execute(found).mappings()]
    )


def suggest(connection):
    """Stand-ins for what a language model proposes."""
    own, other = connection.scalars(select(tables.contents.c.version_pk).order_by("version_pk").limit(2))
    attempt = {"version_pk": own, "model": "ollama:stand-in", "done": True, "tried_at": 2**50}
    connection.execute(insert(tables.enrichments), attempt)
    link = '{"kind": "relates", "own": "queue", "other": "queue"}'
    found = [("tag", '{"text": "queue"}', None), ("link", link, other)]
    connection.execute(
        insert(tables.suggestions),
        [
            {"version_pk": own, "number": number, "kind": kind, "said": said, "other_version_pk": pk}
            for number, (kind, said, pk) in enumerate(found)
        ],
    )


def rows(url=None):
    """Every table's rows, without what a store derives, or keeps about itself alone."""
    with opened(url) as database, database.read() as connection:
        found = {
            table.name: sorted((dict(row) for row in connection.execute(select(table)).mappings()), key=repr)
            for table in tables.metadata.sorted_tables
            if not table.info.get("derived")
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
