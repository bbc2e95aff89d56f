"""What earns, once, and why the rest does not."""

from tests.ledger.earning import ALICE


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
