"""The counts and the timeline, on both databases, and what a viewer must not learn from them."""

from datetime import timedelta

import pytest
from sqlalchemy import Engine, event

from teamlore.access.callers import Key
from teamlore.access.workspaces import administrator_of
from teamlore.insights.reader import Insights
from teamlore.store.events import EventKind
from tests.console.visitors import ADMIN, VIEWER, dispute

LISTS = ("", "/inbox", "/conflicts", "/conflicts?closed=1", "/search?forgotten=1", "/search?q=use")
LISTS += ("/timeline", "/topics", "/agents")


@pytest.fixture
def insights(backend, services, admin):
    admin.agents()
    return Insights(services.installation, administrator_of(admin.workspace("default").workspace_id))


def pages(visitor, *more):
    return {rest: visitor.open(f"/w/default{rest}").html for rest in (*LISTS, *more)}


def test_growth_use_and_topics_count_the_live_records(insights, clock, memory_of, planner, builder):
    def ask(question):
        with memory_of("asker") as asker:
            asker.recall(question)

    planner.add("Old caching advice", topic="Cache")
    ask("caching")
    clock.advance(days=5)
    moved = planner.add("Releases are weekly", topic="misc").record_id
    planner.add(corrects_record_id=moved, topic="Releases")
    planner.add("Soon untrue", topic="gone", expires_at=clock.now + timedelta(hours=1))
    planner.forget(planner.add("A slip", topic="gone").record_id)
    clock.advance(days=1)
    dispute(planner, builder, topic="CACHE")
    ask("weekly releases")
    ask("weekly releases")
    memory_of("stranger", workspace="other").add("Another team's", topic="Cache")

    activity = insights.activity(3)

    assert [(d.date.day, d.added, d.records, d.recalls) for d in activity.days] == [
        (5, 0, 1, 0),
        (6, 1, 2, 0),
        (7, 2, 4, 2),
    ]
    authors = [(author.name, author.written, author.recalls) for author in activity.authors]
    assert authors == [("asker", 0, 2), ("planner", 2, 0), ("builder", 1, 0)]
    assert ([topic.name for topic in activity.unused], activity.topic_count) == (["Cache"], 2)
    assert insights.activity(7).unused == []
    topics = [(t.name, t.records, t.uses, t.open_conflicts) for t in insights.topics(1, "records").entries]
    assert topics == [("Cache", 3, 1, 1), ("Releases", 1, 2, 0)]
    assert [(use.agent_name, use.count) for use in insights.history(moved, 1).uses] == [("asker", 2)]


def test_the_timelines_pages_hold_still_while_events_arrive(insights, planner):
    written = planner.import_records([{"text": f"Note {n}"} for n in range(70)]).record_ids

    first = insights.timeline(1, about="record")
    planner.add("Later")
    second = insights.timeline(2, first.until, "record")

    assert [entry.subject_id for entry in (*first.page.entries, *second.page.entries)] == written[::-1]
    assert (first.page.has_more, second.page.has_more) == (True, False)


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_no_reading_multiplies_the_records_by_the_conflicts(insights, planner):
    """SQLite's planner has no statistics here, so it may well join in that order."""
    steps = []

    def count_steps(connection, cursor, *_):
        cursor.connection.set_progress_handler(lambda: steps.append(1), 100)

    def work_after_adding(numbers):
        facts = ({"fact_key": f"k{n // 2}", "fact_value": str(n)} if n % 10 < 2 else {} for n in numbers)
        planner.import_records([{"text": "Note", "type": "message", **fact} for fact in facts])
        steps.clear()
        event.listen(Engine, "before_cursor_execute", count_steps)
        try:
            insights.activity(30), insights.timeline(1), insights.case(None), insights.waiting()
        finally:
            event.remove(Engine, "before_cursor_execute", count_steps)
        return len(steps)

    assert work_after_adding(range(300)) * 2.3 > work_after_adding(range(300, 600)) > 0


def test_an_agent_has_no_insights(services, admin, refusal):
    as_agent = Insights(services.installation, Key(admin.create_agent("lead", role="lead").key))

    assert refusal(as_agent.timeline, 1).code == "ACCESS_DENIED"


def test_the_timeline_has_words_for_every_kind_of_event(
    insights, operator, admin, clock, memory_of, person, planner, builder
):
    first, second, conflict = dispute(planner, builder)
    builder.add("We use mysql, still.", corrects_record_id=second)
    builder.resolve(conflict, chosen_record_id=second, rationale="We use mysql, still.")
    person.resolve(conflict, chosen_record_id=first, rationale="Measured.")
    planner.add("We use sqlite.", corrects_record_id=first, fact_value="sqlite")
    builder.forget(second)
    planner.merge()
    planner.add("Brief", expires_at=clock.now + timedelta(hours=1))
    for hours in (2, -2):
        clock.advance(hours=hours)
        planner.recall()
    elsewhere = memory_of("planner", workspace="other")
    dispute(elsewhere, elsewhere, "db.port", ("1", "2"))
    exported = memory_of(workspace="other").export().to_dict()
    person.call("import", {name: exported[name] for name in ("records", "conflicts")})
    admin.set_agent("builder", role="reader")
    admin.rotate_key("builder")
    admin.revoke_agent("builder")
    admin.enrol()
    admin.set_payout_address("0x" + "12" * 20)
    admin.enrol(False)
    admin.rename_workspace("default", "Default")

    assert {entry.kind for entry in insights.timeline(1).page.entries} == set(EventKind)
    text = operator.open("/w/default/timeline").text
    assert not [kind for kind in EventKind if kind in text]
    assert "administrator upheld postgres for db.engine Measured." in text
    assert "planner merged the records in general" in text


def test_private_work_changes_no_page_of_a_viewer(backend, viewer, operator, clock, person, planner, builder):
    first, _, conflict = dispute(planner, builder)
    own = (f"/records/{first}", f"/conflicts/{conflict}")
    before, for_admin = pages(viewer, *own), pages(operator, *own)

    private = {"scope": "private", "links": [{"kind": "updates", "record_id": first}]}
    hidden, _, hidden_conflict = dispute(planner, planner, **private)
    *_, settled = dispute(builder, builder, "secret.key", topic="secret", scope="private")
    builder.resolve(settled, outcome="both", rationale="Secret")
    person.resolve(settled, outcome="neither", rationale="Secret")
    planner.add("Secret", corrects_record_id=hidden)
    planner.add("Secret", scope="private", expires_at=clock.now + timedelta(seconds=1))
    planner.forget(planner.add("Secret too", scope="private").record_id)
    planner.merge(scope="private")
    person.import_records([{"text": "Secret", "scope": "private", "agent_name": "ghost"}])
    planner.import_records([{"text": f"Secret {n}", "scope": "private"} for n in range(60)])
    clock.advance(seconds=2)

    assert pages(viewer, *own) == before
    # The control. It looks past the navigation, whose count of conflicts is on every page.
    after = pages(operator, *own)
    changed = {rest for rest in after if after[rest].split("<main")[1] != for_admin[rest].split("<main")[1]}
    assert {"", "/inbox", "/timeline", "/topics", "/agents", f"/records/{first}"} <= changed
    assert {rest for rest in after if rest.startswith("/search")} <= changed
    viewer.open(f"/w/default/records/{hidden}", 404)
    viewer.open(f"/w/default/conflicts/{hidden_conflict}", 404)
    assert ADMIN not in before["/timeline"]
    assert f"added {VIEWER} as viewer" in operator.open("/w/default/timeline?about=member").text


def test_a_change_of_scope_hides_what_is_or_was_private(backend, viewer, memory_of, planner, builder):
    first, second, conflict = dispute(planner, builder, values=("postgres", "secret"))
    builder.resolve(conflict, chosen_record_id=second, rationale="Mine.")
    withdrawn = builder.add("A secret plan", topic="secret").record_id
    builder.merge(topic="secret")
    with memory_of("asker") as asker:
        assert asker.recall("plan").matched == 1
    for record in (second, withdrawn):
        builder.add(corrects_record_id=record, scope="private")
    shared = planner.add("A secret draft", topic="secret", scope="private").record_id
    planner.add("Published", topic="news", scope="workspace", corrects_record_id=shared)

    seen = pages(viewer, f"/records/{first}", f"/records/{shared}", f"/conflicts/{conflict}")

    for trace in ("secret", second, withdrawn, "merged"):
        assert [rest for rest, html in seen.items() if trace in html] == []
    assert seen["/timeline"].count('class="event record') == 2
    assert "Published" in seen["/timeline"]


def test_forgotten_text_shows_nowhere(backend, operator, person, planner, builder):
    fact = {"fact_key": "door.code", "source": "zebra.txt", "topic": "zebras", "tags": ["zebra"]}
    slip = planner.add("The code is zebra-one", fact_value="zebra-one", **fact).record_id
    other = builder.add("It is 1234", fact_key="door.code", fact_value="1234")
    builder.add("See there", links=[{"kind": "relates", "record_id": slip}])
    conflict = other.conflicts[0].id
    planner.add("The code is zebra-two", fact_value="zebra-two", corrects_record_id=slip)
    planner.resolve(conflict, chosen_record_id=slip, rationale="It is zebra-two, says zebra.txt")
    person.resolve(conflict, chosen_record_id=slip, rationale="The code is zebra-two")
    planner.merge()
    own = (f"/records/{slip}", f"/records/{other.record_id}", f"/conflicts/{conflict}")
    assert sum("zebra" in html for html in pages(operator, *own).values()) >= 7

    planner.forget(slip)

    assert [rest for rest, html in pages(operator, *own).items() if "zebra" in html] == []
