"""A record earns one credit, once ever, when a real question first returns it to another agent."""

from datetime import timedelta

import pytest

import teamlore

TEXT, QUESTION = "The queue runs on Redis streams.", "what does the queue run on"


@pytest.fixture
def credits(books):
    rewards = books.enrol()
    return lambda: rewards.summary().memory.units


@pytest.fixture
def ask(clock):
    """Uses are written when the store is closed."""

    def ask(agent, question=QUESTION, **options):
        with teamlore.Memory(agent=agent, clock=clock, background=False) as memory:
            items = memory.recall(question, **options).items
        assert items
        return items

    return ask


def test_a_record_earns_once_however_often_it_is_read_or_corrected(credits, planner, ask):
    record = planner.add(TEXT).record_id
    ask("builder")
    assert credits() == 1
    planner.add("The queue runs on Kafka.", corrects_record_id=record)
    ask("builder"), ask("reviewer")
    assert credits() == 1


def test_authors_people_and_briefings_earn_nothing(credits, planner, person, ask):
    record = planner.add(TEXT).record_id
    ask("planner"), ask(None), ask("builder", None)
    person.add("The queue runs on Redis lists.", corrects_record_id=record)
    ask("planner")
    assert credits() == 0
    ask("builder")
    assert credits() == 1


def test_stop_words_alone_are_no_question(credits, planner, ask):
    planner.add(TEXT)
    ask("builder", "the"), ask("builder", "on the?")
    assert credits() == 0
    ask("builder", "the queue")
    assert credits() == 1


def test_only_an_enrolled_workspace_earns(books, planner, ask):
    rewards = books.rewards()
    books.enrol("other")
    planner.add(TEXT)
    ask("builder")
    assert rewards.enrol().memory.units == 0
    ask("builder")
    assert rewards.enrol(False).memory.units == 1
    planner.add("The queue runs on three machines.")
    assert len(ask("builder")) == 2
    assert rewards.summary().memory.units == 1


def test_a_use_from_before_enrolment_earns_nothing_when_it_is_written_after(books, planner, clock):
    planner.add(TEXT)
    with teamlore.Memory(agent="builder", clock=clock, background=False) as builder:
        assert builder.recall(QUESTION).items
        rewards = books.enrol()
    assert rewards.summary().memory.units == 0


def test_copies_earn_nothing_even_once_the_original_is_forgotten(credits, planner, builder, ask):
    original = planner.add(TEXT).record_id
    copies = [builder.add(TEXT, idempotency_key=f"copy-{number}") for number in range(50)]
    assert {copy.duplicate_of for copy in copies} == {original}
    assert len(ask("reviewer")) == 1
    assert credits() == 1
    planner.forget(original)
    builder.add(corrects_record_id=copies[0].record_id, tags=["mine"], text=TEXT)
    ask("reviewer")
    assert credits() == 1


def test_a_text_earns_once_when_its_first_record_expired_or_moved_on(credits, planner, builder, ask, clock):
    planner.add(TEXT, expires_at=clock.now + timedelta(hours=1))
    moved_on = planner.add("The cache runs on Valkey.").record_id
    planner.add("Lunch is at noon.", corrects_record_id=moved_on)
    clock.advance(hours=2)
    builder.add(TEXT), builder.add("The cache runs on Valkey.")
    ask("reviewer"), ask("reviewer", "cache Valkey")
    assert credits() == 0


def test_an_original_still_earns_after_a_copy_and_a_correction_of_its_tags(credits, planner, builder, ask):
    original = planner.add(TEXT).record_id
    builder.add(TEXT)
    planner.add(TEXT, corrects_record_id=original, tags=["queue"])
    ask("builder")
    assert credits() == 1


def test_a_copy_that_is_corrected_to_say_something_new_earns(credits, planner, builder, ask):
    planner.add("Lunch is at noon.")
    builder.add(TEXT, corrects_record_id=builder.add("Lunch is at noon.").record_id)
    ask("reviewer")
    assert credits() == 1


def test_messages_and_imports_earn_nothing(credits, planner, ask):
    message = planner.add(TEXT, type="message").record_id
    ask("builder", types=["message"])
    planner.add(TEXT, type="fact", corrects_record_id=message)
    ask("builder")
    [imported] = planner.call("import", {"records": [{"text": "The cache runs on Valkey."}]})["recordIds"]
    ask("builder", "cache Valkey")
    planner.add("The cache runs on Valkey 9.", corrects_record_id=imported)
    ask("builder", "cache Valkey")
    assert credits() == 0


def test_records_restored_from_an_export_earn_nothing(credits, memory_of, person, ask):
    memory_of("planner", workspace="old").add(TEXT)
    exported = memory_of(workspace="old").export().to_dict()
    assert person.call("import", {"records": exported["records"]})["imported"] == 1
    ask("builder")
    assert credits() == 0


def test_a_credit_outlives_its_record(credits, planner, ask):
    record = planner.add(TEXT).record_id
    ask("builder")
    planner.forget(record)
    assert credits() == 1
