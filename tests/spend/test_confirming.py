"""What earns, once, and why the rest does not."""

from datetime import timedelta

import pytest

from teamlore.backups.backup import back_up
from teamlore.backups.restore import restore
from teamlore.settings import load_settings
from tests.ledger.earning import ALICE, books_of
from tests.ledger.published import line_of


def outcomes(team):
    return {report.generation_id: report for report in team.spend.reports(max_items=200).reports}


def test_only_the_providers_figure_earns(backend, shop, openrouter, publish, books, clock):
    shop.rewards.set_payout_address(ALICE)
    shop.report(openrouter.generate("1.25"), reported_cost_micros=9_000_000, model="claimed")
    assert (shop.earned, shop.latest.status) == (0, "pending")
    assert [publish(), publish()] == [(1, 0, 0), (0, 0, 0)]
    report = shop.latest
    assert (report.status, report.cost_micros, report.reason) == ("confirmed", 1_250_000, None)
    assert (report.agent_name, report.model, len(openrouter.asked)) == ("planner", "example/small", 1)
    clock.advance(minutes=10)
    books.treasury.settle()
    assert books.treasury.status().total == str(125 * 10**16)


def test_dollars_become_micro_dollars_exactly_and_round_down(backend, shop, openrouter, publish):
    costs = {
        "0.000249": 249,  # A float makes these two 248 and 1,004,999.
        "1.005": 1_005_000,
        "2": 2_000_000,
        "1.5e-5": 15,
        "0.0000019": 1,
        "0." + "9" * 40: 999_999,
        "10000": 10**10,
    }
    ids = {openrouter.generate(cost): micros for cost, micros in costs.items()}
    ids[openrouter.generate("0.002", cancelled=True, finish_reason=None)] = 2000
    ids[openrouter.generate("0.05", is_byok=True, upstream_inference_cost=1.0)] = 50_000
    ids[openrouter.generate("0.001", model="nul\x00 and \ud800", created_at="2026-03-01T08:00:00")] = 1000
    shop.report(*ids)
    assert publish() == (len(ids), 0, 0)
    assert {id: report.cost_micros for id, report in outcomes(shop).items()} == ids
    assert shop.earned == shop.spend.counts().confirmed_micros == sum(ids.values())


def test_a_call_that_is_free_or_has_an_absurd_cost_is_rejected(backend, shop, openrouter, publish):
    why = {openrouter.generate(cost): "charged nothing" for cost in ("0", "-0.0", "9e-7", "1e-999999")}
    why |= {openrouter.generate(cost): "$0 to $10,000" for cost in ("-1e-9", "10000.000001", "1e999999")}
    why[openrouter.generate("9" * 5000)] = "$0 to $10,000"
    why[openrouter.generate("0", is_byok=True, upstream_inference_cost=3.5)] = "BYOK"
    shop.report(*why)
    assert (publish(), shop.earned) == ((0, len(why), 0), 0)
    assert all(why[id] in report.reason for id, report in outcomes(shop).items())


def test_an_unreadable_record_waits_and_holds_no_other_up(shop, openrouter, publish, clock):
    ids = [openrouter.generate(cost) for cost in ("null", "NaN", "Infinity", "true", '"1"', "[]")]
    ids += [openrouter.generate(created_at=at) for at in (None, 5, "soon", "0001-01-01T00:00:00+10:00")]
    openrouter.generate(id="gen/../1", alias="gen-odd")
    shop.report(*ids, "gen-odd", openrouter.generate("1"))
    assert publish() == (1, 0, len(ids) + 1)
    assert all("no readable" in report.reason for report in shop.spend.reports("pending").reports)
    openrouter.generate("2", id=ids[0])
    clock.advance(minutes=1)
    assert (publish()[0], shop.earned) == (1, 3_000_000)


def test_a_generation_is_taken_by_confirming_and_not_by_reporting(backend, team, openrouter, publish):
    thief, shop = team("thief", openrouter.new_key()), team()
    thief.report(id := openrouter.generate("1"))
    assert publish() == (0, 0, 1)
    shop.report(id)
    assert (publish(), shop.earned, thief.earned) == ((1, 0, 0), 10**6, 0)


def test_a_generation_pays_once_whatever_it_is_called(backend, team, openrouter, publish):
    shop, other = team(), team("other")
    id = openrouter.generate("1", alias="chatcmpl-1")
    shop.report("chatcmpl-1", id)
    assert publish() == (1, 1, 0)
    assert "under another id" in shop.latest.reason
    other.report("chatcmpl-1", id)
    assert (publish(), shop.earned, other.earned) == ((0, 2, 0), 10**6, 0)
    assert "in another workspace" in other.latest.reason


def test_deleting_a_workspace_frees_none_of_its_generations(backend, team, openrouter, publish, admin):
    team().report(id := openrouter.generate("1"))
    assert publish() == (1, 0, 0)
    admin.delete_workspace("shop")
    again = team()
    again.report(id)
    assert (publish(), again.earned) == ((0, 1, 0), 0)


def test_what_a_rebuild_brings_back_is_not_paid_again(
    backend, new_store, team, books, openrouter, publish, clock, tmp_path
):
    shop, other = team(), team("other")
    shop.rewards.set_payout_address(ALICE)
    id = openrouter.generate("1", alias="chatcmpl-1")
    shop.report(id, "chatcmpl-1"), other.report(id)
    back_up(load_settings(), tmp_path / "old.backup", clock)
    other.rewards.enrol(False)
    assert publish() == (1, 1, 0)
    clock.advance(minutes=10)
    books.treasury.settle()

    url = new_store()
    restore(load_settings(database_url=url), tmp_path / "old.backup", None, clock)
    with books_of(clock, url) as old:
        old.treasury.rebuild(line_of(books))
        assert publish({"database_url": url}) == (1, 2, 0)
        earned = [old.rewards(name).summary().spend for name in ("shop", "other")]
    assert [(layer.units, layer.unsettled_units) for layer in earned] == [(10**6, 0), (0, 0)]


@pytest.mark.parametrize(("setting", "days"), [(None, 7), ("2", 2)])
def test_age_is_by_the_providers_clock(shop, openrouter, publish, clock, setting, days):
    edge = clock.now - timedelta(days=days)
    shop.report(*(openrouter.generate("1", at=edge + timedelta(minutes=by)) for by in (1, -1)))
    assert (publish({"reward_max_age_days": setting}), shop.earned) == ((1, 1, 0), 10**6)
    assert f"last {days} days" in shop.latest.reason


def test_a_late_confirmation_counts_in_its_own_period(shop, openrouter, publish, books, clock):
    shop.report("gen-late")
    made = clock.now
    assert publish() == (0, 0, 1)
    clock.advance(days=6)
    openrouter.generate("1", id="gen-late", at=made)
    assert (publish(), books.treasury.settle()) == ((1, 0, 0), 0)
    clock.advance(minutes=10)
    assert books.treasury.settle() == 1
    [period] = shop.rewards.by_period().periods
    assert period.start.timestamp() == (made + timedelta(days=6)).timestamp() // 600 * 600


def test_a_workspace_that_is_not_enrolled_is_not_asked_about(backend, team, openrouter, publish):
    shop = team(enrolled=False)
    shop.report(openrouter.generate())
    assert (publish(), openrouter.asked) == ((0, 0, 0), [])
    assert "not enrolled" in shop.latest.reason == shop.spend.counts().waiting_for
    shop.rewards.enrol()
    assert publish() == (1, 0, 0)


def test_a_report_that_is_never_confirmed_is_rejected_with_its_own_cause(
    backend, team, openrouter, publish, clock
):
    causes = {
        "no record": team("unknown"),
        "not enrolled": team("outside", enrolled=False),
        "rewards provider-key": team("keyless", None),
        "refuses the key": team("revoked", "revoked-key"),
    }
    for workspace in causes.values():
        workspace.report("gen-1", "gen-2")
    publish()
    clock.advance(days=6, hours=23)
    assert publish()[:2] == (0, 0)
    causes["publisher run"] = team("unasked")
    causes["publisher run"].report("gen-1")
    clock.advance(days=7, seconds=1)
    asked = len(openrouter.asked)
    assert (publish(), len(openrouter.asked)) == ((0, 9, 0), asked)
    for cause, workspace in causes.items():
        assert workspace.latest.reason.startswith("It was not confirmed within 7 days. ")
        assert cause in workspace.latest.reason
