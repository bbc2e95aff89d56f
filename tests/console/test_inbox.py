"""Settling conflicts."""

import pytest

from tests.console.visitors import ADMIN, dispute

WHY = "The <b>benchmark</b> says so.\nTwice."


def conflict(person, id):
    return person.inspect(conflict_id=id).conflicts[0]


def test_the_inbox_shows_all_that_bears_on_a_conflict_and_leads_on(
    backend, operator, person, planner, builder
):
    first, second, id = dispute(planner, builder, source="docs/db.md")
    planner.add("We use postgres, " + "for long reasons, " * 100 + "in short.", corrects_record_id=first)
    person.add("Postgres it is.", fact_key="db.engine", fact_value="Postgres")
    builder.resolve(id, chosen_record_id=second, rationale="It is installed.")
    planner.resolve(id, outcome="both", rationale="One for each service.")
    *_, later = dispute(planner, builder, "db.port", ("1", "2"))

    page = operator.open("/w/default/inbox")
    for shown in ("in short.", "We use postgres.", "Postgres it is.", "docs/db.md", "2 waiting"):
        assert shown in page.text
    assert "builder proposes this" in page.text
    assert "planner proposes that every value stands" in page.text
    assert page.values("value", name="choice") == [f"{first}/2", f"{second}/1", "both", "neither"]

    page = operator.send(page, id, choice=f"{first}/2", rationale=WHY.replace("\n", "\r\n"))
    ruling = conflict(person, id).resolution
    assert (ruling.chosen_record_id, ruling.rationale, ruling.decided_by) == (first, WHY, ADMIN)
    assert page.path.endswith(later)

    page = operator.send(page, later, choice="neither", rationale="It is 3.")
    assert conflict(person, later).resolution.outcome == "neither"
    assert "Nothing is waiting" in page.text
    closed = operator.open("/w/default/conflicts?closed=1").text
    assert closed.index("db.port") < closed.index("db.engine postgres (upheld) or mysql")
    assert "mysqloverruled" in operator.open(f"/w/default/conflicts/{id}").text


@pytest.mark.parametrize("choice", ["the changed side", "the other side", "both", ""])
def test_a_page_that_went_stale_decides_nothing_and_keeps_the_rationale(
    operator, person, planner, builder, choice
):
    first, second, id = dispute(planner, builder)
    page = operator.open("/w/default/inbox")
    planner.add("We use sqlite now.", corrects_record_id=first, fact_value="sqlite")
    chosen = {"the changed side": f"{first}/1", "the other side": f"{second}/1"}.get(choice, choice)

    page = operator.send(page, id, 409 if choice else 400, choice=chosen, rationale=WHY)

    assert "changed while you were reading it" in page.text
    assert "We use sqlite now." in page.text
    assert conflict(person, id).status == "open"
    assert "choice" not in page.forms[page.action(id)]
    operator.send(page, id, choice=f"{first}/2")
    assert conflict(person, id).resolution.rationale == WHY


def test_a_conflict_that_another_settled_meanwhile_shows_their_decision(operator, person, planner, builder):
    first, second, id = dispute(planner, builder)
    page = operator.open("/w/default/inbox")
    person.resolve(id, chosen_record_id=second, rationale="Decided at the meeting.")

    page = operator.send(page, id, 409, choice=f"{first}/1", rationale="My own reasons.")

    for shown in ("was closed while you were reading it", "Decided at the meeting.", "My own reasons."):
        assert shown in page.text
    assert conflict(person, id).resolution.chosen_record_id == second


def test_a_refused_form_keeps_what_was_chosen_and_typed(operator, services, planner, builder):
    first, _, id = dispute(planner, builder)
    typed = {"choice": f"{first}/1", "rationale": "\u202e" + "x" * 2_000}

    page = operator.send(operator.open("/w/default/inbox"), id, 413, **typed)
    assert typed.items() <= page.forms[page.action(id)].items()

    services.accounts.sign_out(operator.client.cookies["teamlore_session"])
    assert "Worth keeping." in operator.send(page, id, 401, rationale="Worth keeping.").text


def test_a_viewer_reads_a_conflict_and_cannot_settle_it(viewer, person, planner, builder):
    *_, id = dispute(planner, builder)
    page = viewer.open("/w/default/inbox")
    assert "We use mysql." in page.text
    assert not page.values("value", name="choice")

    page.forms[page.action(id)] = {"csrf": page.values("value", name="csrf")[0], "expectedRevision": "1"}
    viewer.send(page, id, 403, choice="both", rationale="I say so.")
    assert (conflict(person, id).status, conflict(person, id).proposals) == ("open", [])


def test_a_side_that_an_import_adds_makes_the_page_stale(operator, memory_of, person):
    there, author = memory_of(workspace="other"), memory_of("planner", workspace="other")

    def bring_over():
        exported = there.export().to_dict()
        person.call("import", {name: exported[name] for name in ("records", "conflicts")})

    *_, id = dispute(author, author)
    bring_over()
    page = operator.open("/w/default/inbox")
    author.add("We use sqlite.", fact_key="db.engine", fact_value="sqlite")
    bring_over()

    assert "sqlite" in operator.send(page, id, 409, choice="both", rationale="Both hold.").text
    assert conflict(person, id) == conflict(there, id)


def test_a_large_conflict_shows_its_whole_decision_and_says_when_that_has_lapsed(operator, person, planner):
    added = [planner.add(f"{n} " + "long " * 90, fact_key="k", fact_value=f"v{n}") for n in range(20)]
    id, winner, why = added[-1].conflicts[0].id, added[-1].record_id, "Because " * 110 + "of this."
    person.resolve(id, chosen_record_id=winner, rationale=why)

    page = operator.open(f"/w/default/conflicts/{id}").text
    assert why in page
    assert "no longer holds" not in page
    assert "v19 (upheld)" in operator.open("/w/default/conflicts?closed=1").text

    planner.add("Changed", corrects_record_id=winner, fact_value="v0")
    assert "no longer holds" in operator.open(f"/w/default/conflicts/{id}").text
    assert "(upheld)" not in operator.open("/w/default/conflicts?closed=1").text
