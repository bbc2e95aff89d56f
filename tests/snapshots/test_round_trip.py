"""What goes into a history comes back, and nothing else goes in."""

import json
import random
import shutil
import threading

import pytest

from teamlore import Admin, ErrorCode
from teamlore.settings import load_settings
from teamlore.snapshots import pushing
from teamlore.snapshots.backends.base import MAX_SHARD
from teamlore.snapshots.backends.folder import Folder
from teamlore.store.database import Database
from teamlore.store.events import events_after
from tests.snapshots.machines import MARKER, PASSPHRASE, noise, plaintext, state, sync


def fill(machine):
    planner, builder, person = machine("planner"), machine("builder"), machine()
    redis = state(planner, "Redis", topic="queue", tags=["Infra"], confidence=0.123456789, source="ADR 4")
    rabbit = state(builder, "RabbitMQ", topic="queue", project="shop")
    quarrel = state(builder, "Kafka").conflicts[0]
    builder.resolve(quarrel.id, chosen_record_id=redis.record_id, rationale="It is there already")
    person.resolve(quarrel.id, chosen_record_id=redis.record_id, rationale="Agreed")
    link = {"kind": "relates", "recordId": rabbit.record_id, "note": "See also"}
    note = planner.add("Đà Nẵng → 東京 \u2028 two lines\nhere", links=[link], expires_at="2030-01-01")
    planner.add("Corrected", corrects_record_id=note.record_id)
    planner.add("Mine alone", scope="private")
    person.import_records([{"text": "From elsewhere", "externalId": "x-1", "claimedAuthor": "Someone"}])
    person.forget(record_id=builder.add("A slip").record_id, reason="Wrong")


def logged(machine):
    database = Database(load_settings(home=machine.home).store_url)
    with Admin(home=machine.home) as admin, database.read() as connection:
        events = list(events_after(connection, admin.workspace("default").workspace_id, 0))
    database.close()
    kinds = ("record.added", "record.corrected", "record.forgotten", "conflict.proposed", "conflict.resolved")
    return {event.canonical_bytes() for event in events if event.kind in kinds}


def test_push_wipe_restore_gives_an_equal_export_and_the_same_events(laptop, restored):
    fill(laptop)
    laptop.snapshots.push()
    before, events = laptop.export(), logged(laptop)
    laptop.close()
    shutil.rmtree(laptop.home)

    again = restored()
    assert again.export() == before
    assert logged(again) == events
    assert again("planner").recall("redis").items[0].refs[0].agent_name == "planner"
    assert not again("builder").recall("mine alone").items
    assert again.snapshots.push().shards == 0


def test_a_restore_counts_the_shards_that_the_first_push_did(new_machine, folder):
    laptop = new_machine()
    sheet = laptop.snapshots.init(str(folder))
    pushed = laptop.snapshots.push(passphrase=sheet.passphrase)

    restored = new_machine().snapshots.restore(sheet.destination, sheet.address, passphrase=sheet.passphrase)
    assert restored.shards == pushed.shards == 2


def test_a_restore_into_postgresql_is_equal_too(laptop, new_machine, folder, postgres):
    fill(laptop)
    laptop.snapshots.push()
    with postgres.scratch():
        server = new_machine(database_url=postgres.new_database())
        server.snapshots.restore(str(folder), laptop.address)
        assert server.export() == laptop.export()
        assert server().recall("corrected").items[0].text == "Corrected"
        server.close()


def test_a_large_push_is_cut_into_shards_that_fit(laptop, restored, shard_files):
    laptop().import_records([{"text": noise(seed, 20_000, wide=True)} for seed in range(6)])
    pushed = laptop.snapshots.push()
    assert pushed.shards >= 3
    assert MAX_SHARD * 0.8 < max(file.stat().st_size for file in shard_files()) <= MAX_SHARD
    assert restored().export() == laptop.export()


def test_storage_shows_no_name_topic_or_text(laptop, shard_files):
    record = laptop(MARKER).add(MARKER, topic=MARKER, project=MARKER)
    laptop.snapshots.push()
    for file in shard_files():
        public = str(file.relative_to(file.parents[1])).encode() + file.read_bytes()
        assert not [word for word in (MARKER, record.record_id, "default") if word.encode() in public]


def test_no_credential_role_or_bystander_travels(laptop, restored, shard_files, refusal):
    with Admin(home=laptop.home) as admin:
        key = admin.create_agent("writer", role="lead", grants=["resolve"]).key
        admin.create_agent("bystander")
        admin.create_person("nobody@example.org", password="a long enough password")
    laptop("writer").add("Something", idempotency_key=MARKER)
    laptop("writer").report_usage([{"generationId": "gen-" + MARKER}])
    laptop.snapshots.compact()

    carried = plaintext(laptop, shard_files())
    assert {json.loads(line)["type"] for line in carried.split("\n")[:-1]} == {
        "push",
        "record",
        "version",
        "author",
    }
    assert not [word for word in (key, MARKER, "bystander", "nobody", "lead", "resolve") if word in carried]
    with Admin(home=restored().home) as admin:
        assert admin.agents() == []
        assert admin.people() == []


@pytest.mark.parametrize("messages", [False, True])
def test_messages_go_only_by_choice(messages, new_machine, folder):
    one, other = new_machine(), new_machine()
    address = one.snapshots.init(str(folder), passphrase=PASSPHRASE, messages=messages).address
    one("planner").add(MARKER, type="message")
    one("planner").add("A decision", type="decision")
    one.snapshots.push(passphrase=PASSPHRASE)
    other.snapshots.restore(str(folder), address, passphrase=PASSPHRASE)
    assert {r["text"] for r in other.export()["records"]} == {"A decision", *[MARKER] * messages}
    assert other.snapshots.status().messages == messages


def test_a_dispute_with_a_message_stays_behind_and_does_not_echo(laptop, desktop, shard_files):
    said = state(laptop("planner"), "Redis")
    laptop.snapshots.push()
    desktop.snapshots.pull()
    laptop("planner").add(MARKER, type="message", corrects_record_id=said.record_id, fact_value="Kafka")
    quarrel = state(laptop("tester"), "SQS").conflicts[0]
    laptop("tester").resolve(quarrel.id, outcome="both", rationale=MARKER)
    state(desktop("builder"), "RabbitMQ")
    sync(laptop, desktop)
    assert MARKER not in plaintext(laptop, shard_files())
    assert len(laptop.open_conflicts()) == len(desktop.open_conflicts()) == 1


def test_a_write_during_a_push_goes_with_the_next(laptop, restored, monkeypatch):
    laptop("planner").add("Before")
    seal, put = pushing.seal, Folder.put

    def writing_first(call, text):
        def wrapped(*arguments, **options):
            writer = threading.Thread(target=laptop("planner").add, args=[text])
            writer.start()
            writer.join()
            return call(*arguments, **options)

        return wrapped

    with monkeypatch.context() as patch:
        patch.setattr(pushing, "seal", writing_first(seal, "While sealing"))
        patch.setattr(Folder, "put", writing_first(put, "While sending"))
        laptop.snapshots.push()
    assert laptop.snapshots.status().waiting == 2
    laptop.snapshots.push()
    assert len(laptop.export()["records"]) == 3
    assert restored().export() == laptop.export()


def test_what_is_forgotten_while_it_is_sealed_is_not_published(laptop, shard_files, monkeypatch):
    record, notes, seal = laptop().add(MARKER), [], pushing.seal

    def forgetting_first(*arguments, **options):
        if not notes:
            notes.append(laptop().forget(record_id=record.record_id).notes)
        return seal(*arguments, **options)

    monkeypatch.setattr(pushing, "seal", forgetting_first)
    # The forget would wait for the push's read to end, which here waits for the forget.
    monkeypatch.setattr("teamlore.store.database._SCRUB_PATIENCE", 0.1)
    laptop.snapshots.push()
    assert not [note for note in notes[0] if "snapshots" in note]
    assert MARKER not in plaintext(laptop, shard_files())


def test_pushes_at_once_make_one_chain(laptop, restored):
    def work(name):
        for number in range(4):
            laptop(name).add(f"{name} says {number}")
            laptop.snapshots.push()

    workers = [threading.Thread(target=work, args=[name]) for name in "abc" if laptop(name)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert len(laptop.snapshots.verify().chains) == 1
    assert len(restored().export()["records"]) == 12


def test_a_folder_that_is_gone_is_not_made_again_and_loses_nothing(laptop, restored, folder, refusal):
    laptop().add("Kept")
    away = folder.rename(folder.with_name("unmounted"))
    assert refusal(laptop.snapshots.push).code == ErrorCode.UNAVAILABLE
    assert not folder.exists()
    assert "mounted" in laptop.snapshots.status().problem
    away.rename(folder)
    laptop.snapshots.push()
    assert laptop.snapshots.status().problem is None
    assert restored().export() == laptop.export()


def test_a_folder_is_compacted_by_itself_and_a_restore_reads_only_that_and_later(
    laptop, restored, shard_files
):
    pushes = []
    for number in range(104):
        laptop().add(f"Note {number}")
        pushes.append(laptop.snapshots.push())
    assert [number for number, pushed in enumerate(pushes) if pushed.full] == [100]
    again = restored()
    assert again.result.shards == 5
    assert again.export() == laptop.export()
    assert laptop.snapshots.verify().shards == len(shard_files()) == 106


def test_forgetting_says_what_is_published_and_no_restore_revives_it(laptop, desktop, restored, shard_files):
    record = laptop("planner").add(MARKER, topic="secrets")
    laptop("planner").merge(topic="secrets")
    sync(laptop, desktop)
    (note,) = [
        note for note in laptop("planner").forget(record_id=record.record_id).notes if "snapshots" in note
    ]
    assert "cannot be erased" in note
    assert "rotate --fresh" in note

    # The history has the text and, as yet, no tombstone.
    laptop.snapshots.restore(laptop.snapshots.status().destination, laptop.address)
    assert MARKER not in json.dumps(laptop.export())
    sync(laptop, desktop)
    assert MARKER in plaintext(laptop, shard_files())
    for machine in (laptop, desktop, restored()):
        assert machine.export()["records"][0]["deletedAt"]
        assert not [file for file in machine.home.iterdir() if MARKER.encode() in file.read_bytes()]


def test_a_forget_after_an_interrupted_compaction_names_the_published_copy(laptop, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    record = laptop().add("Published")
    laptop.snapshots.push()
    monkeypatch.setattr("teamlore.snapshots.pushing._seal_and_queue", interrupted)
    with pytest.raises(KeyboardInterrupt):
        laptop.snapshots.compact()
    assert any("cannot be erased" in note for note in laptop().forget(record.record_id).notes)


def test_a_restore_does_not_publish_a_workspace_unasked(laptop, new_machine, folder, refusal):
    laptop().add("Shared")
    laptop.snapshots.push()
    other = new_machine()
    other().add("Local")
    assert "--merge" in refusal(other.snapshots.restore, str(folder), laptop.address).message
    assert len(other.export()["records"]) == 1
    other.snapshots.restore(str(folder / laptop.address), laptop.address, merge=True)
    sync(laptop, other)
    assert {record["text"] for record in laptop.export()["records"]} == {"Shared", "Local"}


def test_stopping_and_taking_up_again_loses_nothing(laptop, restored, folder, refusal):
    laptop.snapshots.stop()
    laptop().add("Meanwhile")
    assert refusal(laptop.snapshots.push).details["reason"] == "ended"
    laptop.snapshots.restore(str(folder), laptop.address)
    laptop.snapshots.push()
    assert restored().export()["records"][0]["text"] == "Meanwhile"


def test_a_copied_store_takes_its_own_chain(laptop, new_machine, tmp_path):
    laptop().add("Before the copy")
    laptop.close()
    copy = new_machine(home=shutil.copytree(laptop.home, tmp_path / "copy"))
    original = new_machine(home=laptop.home)
    for number, machine in enumerate(random.Random(1).choices([original, copy], k=6)):
        machine().add(f"Note {number}")
        machine.snapshots.push()
    sync(original, copy)
    assert original.export() == copy.export()
    assert len(original.export()["records"]) == 7
    assert len(copy.snapshots.verify().chains) == 2


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s, f: s.push(), "snapshot init"),
        (lambda s, f: s.init(""), "folder's path"),
        (lambda s, f: s.init("s3://bucket"), "folder's path"),
        (lambda s, f: s.init(__file__), "cannot be used"),
        (lambda s, f: s.restore(f, "0x" + "1" * 40), "That is the wallet"),
        (lambda s, f: s.restore(f, "../" + "a" * 40), "43 letters"),
        (lambda s, f: s.restore(f, "a" * 43), "No snapshots"),
        (lambda s, f: s.restore(f, "a" * 43, head="abc"), "16 to 64"),
        (lambda s, f: s.rotate(messages=True), "--fresh"),
    ],
)
def test_bad_input_gets_a_clear_error(call, words, new_machine, tmp_path, refusal):
    snapshots = new_machine().snapshots
    assert words in refusal(call, snapshots, str(tmp_path)).message
    assert snapshots.status().address is None
