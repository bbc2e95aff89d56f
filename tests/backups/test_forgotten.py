"""What was forgotten since a backup stays forgotten."""

from tests.backups.stores import assert_logs_are_whole, embed_all, files_holding, opened, rows, said
from tests.memory.replies import import_export, record, state

MARKER = "zebrafinch"


def imported(memory, *texts, **options):
    return memory.call("import", {"records": [{"text": t, "externalId": t[:3]} for t in texts], **options})


def test_a_restore_erases_as_much_as_the_forget_did(
    backend, planner, builder, person, backed_up, restored, home, file
):
    state(builder, "Redis", topic="queue")
    first = state(planner, MARKER, topic="queue", idempotency_key="k", source=f"{MARKER}.md")
    builder.resolve(first.conflicts[0].id, outcome="both", rationale=f"Is {MARKER} a queue?")
    hidden = planner.add(f"A private {MARKER}.", scope="private", topic="own")
    planner.merge("own", idempotency_key="m")
    with opened() as database, database.write() as (connection, _):
        embed_all(connection)
    backed_up()
    assert files_holding(file.parent, MARKER)
    planner.forget(first.record_id, reason=f"{MARKER} is a secret.")
    person.forget(hidden.record_id)
    after_forgetting = rows()

    assert restored().kept.forgotten_records == 2
    assert files_holding(home, MARKER) == []
    now = rows()
    assert MARKER not in repr(now)
    assert [conflict["status"] for conflict in now["conflicts"]] == ["retired"]
    for found in (now, after_forgetting):
        found["events"] = sorted((event["kind"], event["subject_id"]) for event in found["events"])
        found["conflicts"][0].pop("closed_at")
    assert now == after_forgetting
    assert state(planner, MARKER, topic="queue", idempotency_key="k", source=f"{MARKER}.md").forgotten
    assert_logs_are_whole()


def test_a_record_made_and_forgotten_since_cannot_be_revived(backend, person, memory_of, backed_up, restored):
    person.add("Old.")
    backed_up()
    late = memory_of("late")
    late.add("Discarded, so that the keys of the two stores differ.")
    id = late.add(f"One {MARKER}.", idempotency_key="add").record_id
    late.add(f"Two {MARKER}.", corrects_record_id=id, idempotency_key="correct")
    gone, _ = imported(late, f"ext {MARKER}", "innocent", idempotencyKey="import")["recordIds"]
    export = person.export().to_dict()
    export["records"] = [version for version in export["records"] if MARKER in version["text"]]
    late.forget(id, reason="Wrong.")
    late.forget(gone)
    stone = record(person, id, include_deleted=True)

    # A second restore finds the tombstones that the first one carried.
    for _ in range(2):
        assert restored().kept.forgotten_records == 2
        assert record(person, id, include_deleted=True) == stone
        retries = [
            late.add(f"One {MARKER}.", idempotency_key="add"),
            late.add(f"Two {MARKER}.", corrects_record_id=id, idempotency_key="correct"),
        ]
        assert [(r.record_id, r.version, r.forgotten) for r in retries] == [(id, 1, True), (id, 2, True)]
        again = imported(late, f"ext {MARKER}", "innocent", idempotencyKey="import")
        assert (again["replayed"], again["recordIds"]) == (True, [gone])
        assert sum("under a new key" in warning for warning in again["warnings"]) == 1
        assert imported(late, f"ext {MARKER}")["imported"] == import_export(person, export)["imported"] == 0
        assert said(person) == ["Old."]
        assert_logs_are_whole()
    assert [e["kind"] for e in sorted(rows()["events"], key=lambda e: e["seq"]) if e["subject_id"] == id] == [
        "record.added",
        "record.corrected",
        "record.forgotten",
    ]


def test_words_that_a_record_took_after_the_backup_leave_the_rationale(
    backend, planner, builder, person, backed_up, restored
):
    state(builder, "Redis")
    first = state(planner, "SQS")
    person.resolve(first.conflicts[0].id, outcome="both", rationale=f"Until we move to {MARKER}, both.")
    backed_up()
    state(planner, MARKER, corrects_record_id=first.record_id, idempotency_key="k", scope="private")
    planner.forget(first.record_id)
    stone = record(person, first.record_id, include_deleted=True)

    restored()
    assert [(r["rationale"], r["salt"]) for r in rows()["rulings"]] == [
        ("Until we move to [forgotten], both.", None)
    ]
    assert record(person, first.record_id, include_deleted=True).versions == stone.versions
    retry = state(planner, MARKER, corrects_record_id=first.record_id, idempotency_key="k", scope="private")
    assert retry.forgotten


def test_the_retry_of_a_forget_does_not_forget_more(backend, planner, backed_up, restored):
    planner.add("Old plan.", topic="plans")
    backed_up()
    planner.forget(topic="plans", idempotency_key="k")
    restored()
    planner.add("New plan.", topic="plans")
    assert planner.forget(topic="plans", idempotency_key="k").replayed
    assert said(planner) == ["New plan."]


def test_restoring_too_old_a_backup_first_loses_no_tombstone(
    backend, person, memory_of, backed_up, restored, file
):
    person.add("Old.")
    older = file.with_name("older")
    backed_up(older)
    other = memory_of("planner", workspace="other")
    other.add("Wanted.")
    secret = other.add(MARKER).record_id
    backed_up()
    other.forget(secret)

    assert restored(older).kept.new_workspaces == 1
    assert said(other) == []
    restored()
    assert said(other) == ["Wanted."]
    assert_logs_are_whole()


def test_a_newer_backup_brings_its_own_forgetting(
    backend, planner, builder, person, backed_up, restored, file, new_store
):
    state(builder, "Redis")
    first = state(planner, MARKER)
    person.resolve(first.conflicts[0].id, outcome="both", rationale=f"Both {MARKER} and Redis.")
    backed_up()
    standby = new_store()
    restored(url=standby)
    planner.forget(first.record_id)
    backed_up()
    restored(url=standby)
    assert MARKER not in repr(rows(standby))


def test_a_backup_holds_no_remnant_of_what_was_forgotten(backend, planner, backed_up, file):
    ids = [planner.add(f"{MARKER if n % 2 else 'plain'} {n} " * 40).record_id for n in range(20)]
    for id in ids[1::2]:
        planner.forget(id)
    backed_up()
    assert files_holding(file.parent, "plain") == [file.name]
    assert files_holding(file.parent, MARKER) == []
