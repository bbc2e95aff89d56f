"""Looking at a workspace's reports."""


def test_pages_hold_each_of_the_workspaces_reports_once(backend, team, openrouter, publish):
    shop, ids = team(), [openrouter.generate(str(n % 2)) for n in range(6)]
    shop.report(*ids), team("other", None).report("gen-theirs")
    publish()
    first = shop.spend.reports(max_items=3)
    shop.report("gen-new")
    second = shop.spend.reports(cursor=first.next_cursor, max_items=3)
    assert [report.generation_id for report in first.reports + second.reports] == ids[::-1]
    assert second.next_cursor is None
    assert [report.generation_id for report in shop.spend.reports("confirmed").reports] == ids[::-2]
    counts = {"pending": 1, "confirmed": 3, "rejected": 3, "confirmedMicros": 3 * 10**6}
    assert shop.spend.counts().to_dict() == counts


def test_a_bad_status_limit_or_cursor_is_refused(backend, team, refusal):
    shop = team()
    team("other").report("gen-theirs")
    cursors = [{"cursor": cursor} for cursor in ("7", "openrouter.gen-theirs", "openrouter.\x00", "\ud800.a")]
    for options in [{"status": "paid"}, {"max_items": 0}, {"max_items": 201}, *cursors]:
        assert refusal(shop.spend.reports, **options).code == "VALIDATION"
