"""The pages of rewards, without their script."""

import pytest

from teamlore.contract.rewards import PublisherReport
from teamlore_publisher.confirming import confirm
from teamlore_rewards import TOKEN
from tests.ledger.earning import ALICE, Books

REWARDS = "/w/default/rewards"
HOSTILE = "<img src=x onerror=alert(1)>\u202e"


@pytest.fixture
def books(services):
    return Books(services.installation)


def test_a_new_workspace_is_told_what_to_do_and_only_an_operator_enrols_it(operator, viewer):
    for rest in ("periods", "agents", "records", "spend"):
        assert "empty" in viewer.open(f"{REWARDS}/{rest}").values("class")
    seen = viewer.open(REWARDS)
    assert "An operator of this server can enrol it" in seen.text
    assert (set(seen.forms), seen.values("data-does")) == ({"/account/theme", "/sign-out"}, [])

    page = operator.send(operator.open(REWARDS), "/enrolment")
    assert "not enrolled" not in viewer.open(REWARDS).text
    assert "not enrolled" in operator.send(page, "/enrolment").text


def test_the_summary_has_exact_amounts_and_the_publishers_report(operator, viewer, books, clock):
    books.enrol(), books.grant(credits=5, micros=1)
    clock.advance(minutes=10)
    books.treasury.settle()
    facts = {"state": "notPublisher", "needs_a_person": True, "shortfall": str(3 * TOKEN)}
    books.treasury.keep_report(PublisherReport(at=clock(), message=HOSTILE, **facts))

    page = operator.open(REWARDS)

    paid, carried = 3_472_223_222_222_222_222, 1_527_777_777_777_777_778
    assert page.values("value").count(str(paid)) == 2
    assert str(carried) in page.values("value")
    for words in ("3.47", "$0.000001", "<0.0001", "lacks3 tokens", "not publisher", "<img src=x", "\\u202e"):
        assert words in page.text
    assert page.values("onerror") == []
    assert "waits for the server's operator" in viewer.open(REWARDS).text
    books.treasury.bind(1, ALICE)
    assert "An address is 0x and 40" in viewer.open(f"{REWARDS}?account=%3Cb%3E").text
    assert "No root is claimable yet" in viewer.open(f"{REWARDS}?account={ALICE}").text


def test_a_publisher_that_has_stopped_is_not_shown_as_up_to_date(operator, viewer, books, clock):
    books.treasury.keep_report(PublisherReport(at=clock(), state="upToDate", message="From /srv/keys."))

    for minutes, overdue in ((29, False), (2, True)):
        clock.advance(minutes=minutes)
        seen, told = viewer.open(REWARDS).text, operator.open(REWARDS).text
        assert ("seems to have stopped" in seen, "up to date" in seen) == (overdue, not overdue)
        assert ("teamlore publisher run" in told, "/srv" in told, "/srv" in seen) == (overdue, True, False)


def test_a_period_shows_as_held_only_until_its_pay_has_gone_to_an_address(viewer, books, clock):
    def periods():
        clock.advance(minutes=10)
        books.treasury.settle()
        return viewer.open(f"{REWARDS}/periods").text

    rewards = books.enrol()
    books.grant(credits=1)
    assert "Held for its first address" in periods()
    rewards.set_payout_address(ALICE)
    assert "Its first address, after being held" in periods()


def test_earlier_pages_hold_the_rest(viewer, books, clock):
    books.enrol()
    for _ in range(51):
        books.grant(credits=1)
        clock.advance(minutes=10)
    books.treasury.settle()

    for rest, row in (("periods", "Held for"), ("records", "A credit that")):
        first = viewer.open(f"{REWARDS}/{rest}")
        second = viewer.open(*first.values("href", rel="next"))
        assert (first.text.count(row), second.text.count(row)) == (50, 1)
        assert second.values("href", rel="next") == []


def test_deleting_warns_of_pay_that_would_be_lost(operator, books):
    def warned():
        return "would never be paid" in operator.open("/w/default/settings").text

    rewards = books.enrol()
    assert not warned()
    books.grant(credits=1)
    assert warned()
    rewards.set_payout_address(ALICE)
    assert not warned()


def test_records_are_text_and_leave_when_they_are_private_or_forgotten(operator, viewer, books, planner):
    books.enrol()
    id = books.earn_credit()
    planner.add(HOSTILE, corrects_record_id=id, topic=HOSTILE)
    [by_author] = [href for href in viewer.open(f"{REWARDS}/agents").values("href") if "author=" in href]

    page = viewer.open(by_author)
    assert (page.text.count("<img src=x"), page.values("onerror"), "\u202e" in page.html) == (2, [], False)
    assert viewer.open(f"{REWARDS}/records?author={HOSTILE}").values("onerror") == []
    planner.add(corrects_record_id=id, scope="private")
    assert (id in viewer.open(by_author).html, id in operator.open(by_author).html) == (False, True)
    planner.forget(id)
    page = operator.open(by_author)
    assert ("A forgotten record" in page.text, "img src" in page.text) == (True, False)


def test_a_key_is_set_and_never_shown_and_reports_say_why_they_did_not_earn(
    openrouter, operator, viewer, books, planner, clock
):
    books.enrol()
    old = openrouter.generate(at=clock.now.replace(year=2020))
    ids = [old, openrouter.generate("0.5", at=clock.now), *(f"gen-{n}" for n in range(49))]
    planner.report_usage([{"generation_id": id, "model": HOSTILE} for id in ids])
    page = operator.open(f"{REWARDS}/spend")
    assert page.text.count("has no provider key") == 1

    refused = operator.send(page, "/openrouter", 400, key=f"{openrouter.key} x")
    stored = operator.send(refused, "/openrouter", key=openrouter.key)
    confirm(books.installation)

    assert ("is one word" in refused.text, "The key is stored" in stored.text) == (True, True)
    first = viewer.open(f"{REWARDS}/spend")
    assert ("$0.50 confirmed in all" in first.text, old in first.text, first.values("onerror")) == (
        True,
        False,
        [],
    )
    second = viewer.open(*first.values("href", rel="next"))
    [rejected] = operator.client.get("/api/workspaces/default/rewards/reports?status=rejected").json()[
        "reports"
    ]
    assert (old in second.text, rejected["reason"] in second.text) == (True, True)
    assert not any("provider-keys" in action for action in first.forms)
    removed = operator.send(stored, "/remove")
    assert "None is set" in removed.text
    assert not any(openrouter.key[-20:] in page.html for page in (refused, stored, first, removed))


def test_a_server_with_no_secret_says_so_and_stores_no_key(operator):
    page = operator.send(operator.open(f"{REWARDS}/spend"), "/openrouter", 400, key="sk-or-any")

    assert ("TEAMLORE_SECRET_KEY" in page.text, "None is set" in page.text) == (True, True)


def test_the_timeline_says_who_changed_where_rewards_go(operator, admin):
    admin.enrol()
    admin.enrol()
    admin.set_payout_address(address := "0x" + "12" * 20)
    admin.enrol(False)

    page = operator.open("/w/default/timeline").text
    assert page.count("enrolled the workspace in rewards") == page.count("stopped the workspace earning") == 1
    assert f"set the payout address to {address}" in page
