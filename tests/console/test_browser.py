"""A real browser on a real server."""

import json
import os
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from teamlore.times import system_clock
from tests.console.chromium import UNREADABLE, sign_in
from tests.console.visitors import ADMIN, dispute
from tests.serving import PASSWORD

HOSTILE = "\"'></textarea></title><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}"


@pytest.fixture
def clock():
    """The server is another process, on the real clock."""
    return system_clock


def resolution(person, id):
    return person.inspect(conflict_id=id).conflicts[0].resolution


def test_a_person_signs_in_meets_a_stale_page_and_settles_without_a_script(
    new_page, site, person, planner, builder
):
    first, _, id = dispute(planner, builder)
    page = sign_in(new_page(site, refusals=[409], java_script_enabled=False))
    page.get_by_role("radio", name="postgres").check()
    page.get_by_label("Rationale").fill("It has the locks we need.")
    person.add("We use sqlite.", fact_key="db.engine", fact_value="sqlite")
    page.get_by_role("button", name="Settle").click()

    expect(page.get_by_role("alert")).to_contain_text("changed while you were reading it")
    expect(page.get_by_role("radio", name="sqlite")).to_be_visible()
    assert resolution(person, id) is None

    page.get_by_role("radio", name="postgres").check()
    page.get_by_role("button", name="Settle").click()
    expect(page.get_by_role("heading", name="Nothing is waiting")).to_be_visible()
    ruling = resolution(person, id)
    assert (ruling.chosen_record_id, ruling.rationale) == (first, "It has the locks we need.")


def test_the_keyboard_alone_signs_in_and_settles(new_page, site, person, planner, builder):
    _, second, id = dispute(planner, builder)
    dispute(planner, builder, "db.port", ("1", "2"))
    page = new_page(site)
    keys = page.keyboard

    def tab_to(target):
        for _ in range(6):
            keys.press("Tab")
            assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {target}")

    page.goto("/")
    expect(page.get_by_label("Email address")).to_be_focused()
    keys.type(ADMIN)
    keys.press("Tab")
    keys.type(PASSWORD)
    keys.press("Enter")
    page.wait_for_url("**/inbox")
    tab_to(page.get_by_role("link", name="Skip to the content"))
    keys.press("Enter")
    tab_to(page.get_by_role("radio", name="postgres"))
    keys.press("ArrowRight")
    tab_to(page.get_by_label("Rationale"))
    keys.type("It is installed.")
    keys.press("Control+Enter")

    expect(page.get_by_role("heading", name="db.port")).to_be_visible()
    assert resolution(person, id).chosen_record_id == second


def test_the_timeline_follows_writes_and_forgets_and_can_be_paused(new_page, site, planner, builder):
    page = new_page(site)
    page.clock.install()
    sign_in(page, "/w/default/timeline")

    def after_a_poll():
        with page.expect_request_finished():
            page.clock.run_for(3_000)
        return expect(page.locator("#events"))

    first, *_ = dispute(planner, builder)
    after_a_poll().to_contain_text("We use postgres.")
    expect(page.locator("#waiting")).to_have_text("1 waiting")
    link = page.get_by_role("link", name="db.engine").last
    link.focus()
    planner.forget(first)
    after_a_poll().not_to_contain_text("postgres")
    expect(link).to_be_focused()

    page.get_by_role("button", name="Live").click()
    planner.add("Written meanwhile")
    page.evaluate(
        "() => { window.asked = 0; const send = fetch; window.fetch = (...a) => (asked++, send(...a)); }"
    )
    page.clock.run_for(9_000)
    page.get_by_role("button", name="Paused").focus()
    assert page.evaluate("() => asked") == 0
    page.keyboard.press("Enter")
    after_a_poll().to_contain_text("Written meanwhile")
    assert page.evaluate("() => asked") > 0


def test_a_key_is_copied_survives_a_change_of_theme_and_is_gone_after_a_reload(new_page, site, admin):
    page = sign_in(new_page(site, permissions=["clipboard-read", "clipboard-write"]), "/w/default/agents")
    page.get_by_label("Name").fill("reviewer")
    page.get_by_role("button", name="Create and show its key").dblclick()
    page.get_by_role("button", name="Copy the key").click()
    expect(page.get_by_role("button", name="Copy the key")).to_have_text("Copied")
    key = page.evaluate("navigator.clipboard.readText()")
    assert key.startswith("teamlore_sk_")

    page.get_by_label("Account and theme").click()
    with page.expect_response("**/account"):
        page.get_by_role("button", name="Dark").click()
    assert key in page.content()
    page.reload()

    assert key not in page.content()
    expect(page.get_by_role("heading", name="reviewer")).to_be_visible()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_stored_text_stays_text_and_fits_a_phone(new_page, site, admin, memory_of, person, builder):
    name, word = "W" * 64, "W" * 100
    author, marked = memory_of(name), f"{HOSTILE}\u202e{word}"
    fields = dict.fromkeys(("topic", "project", "fact_context"), marked) | {"tags": [HOSTILE, "W" * 100]}
    first, second, closed = dispute(author, builder, marked, (marked, word * 20), **fields)
    links = [{"kind": "relates", "record_id": second, "note": marked}]
    author.add(marked + word * 190, corrects_record_id=first, source="javascript:alert(1)", links=links)
    builder.add(corrects_record_id=second, source=f"https://example.com/{word}" + HOSTILE.replace(" ", ""))
    person.resolve(closed, outcome="both", rationale=marked)
    [reopened] = person.add(marked, fact_key=marked, fact_value="3", source=marked, **fields).conflicts
    author.resolve(reopened.id, chosen_record_id=first, rationale=marked)
    author.merge()
    gone = author.add("A slip").record_id
    author.forget(gone, reason=marked)
    admin.rename_workspace("default", name)
    admin.create_person(f"{'w' * 50}@example.com", role="viewer")
    showing = [
        "",
        "/inbox",
        "/conflicts",
        "/conflicts?closed=1",
        f"/conflicts/{closed}",
        "/timeline",
        "/topics",
    ]
    showing += [
        "/search",
        "/search?q=script",
        "/search?q=zebra",
        *(f"/records/{id}" for id in (first, second, gone)),
    ]
    page = sign_in(new_page(site, viewport={"width": 320, "height": 640}))

    for rest in (*showing, "/agents", f"/agents/{name}", "/people", "/settings"):
        page.goto(f"/w/{name}{rest}")
        page.evaluate("document.querySelectorAll('main details').forEach((part) => part.open = true)")
        text = page.locator("main").inner_text()
        assert (HOSTILE[:36] in text) == (rest in showing), rest
        assert "\u202e" not in text
        assert page.locator("body img, body script, a[href^='javascript' i]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 320, rest
        assert page.evaluate("document.querySelector('main').scrollWidth") == 320, rest


def test_the_demo_signs_in_beside_a_real_server_is_legible_and_cleans_up(new_page, site, person, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    users_own = {
        "TEAMLORE_DATABASE_URL": f"sqlite:///{tmp_path}/mine.db",
        "TEAMLORE_PUBLIC_URL": "https://memory.example.com",
        "TEAMLORE_API_KEY": "not-for-the-demo",
    }
    command = [sys.executable, "-m", "teamlore_cli", "demo", "--console", "--json"]
    environment = {**os.environ, **users_own, "TMPDIR": str(scratch)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as demo:
        try:
            started = json.loads(demo.stdout.readline())
            page = sign_in(new_page(site, started["url"], refusals=[404]))
            assert page.goto(f"{started['url']}/demo/a-guess").status == 404
            page.goto(f"{started['url']}/account")
            assert "/sign-in" in page.url

            page.goto(started["link"])
            expect(page.get_by_text("reviewer proposes this")).to_be_visible()
            record = page.get_by_role("link", name="version 2").get_attribute("href")
            base = page.url.removesuffix("/inbox")
            lists = (
                "",
                "/inbox",
                "/conflicts?closed=1",
                "/search",
                "/timeline",
                "/topics",
                "/agents",
                "/people",
                *(f"/rewards{rest}" for rest in ("", "/periods", "/agents", "/records", "/spend")),
            )
            for address in (started["url"] + record, *(base + rest for rest in lists)):
                page.goto(address)
                assert page.locator(".empty").count() == 0
                for scheme in ("light", "dark"):
                    page.emulate_media(color_scheme=scheme)
                    assert page.evaluate(UNREADABLE) == [], (address, scheme)
            page.goto("/account")
            assert page.url == f"{site}/account"
            assert list(scratch.glob("teamlore-demo-*"))
        finally:
            demo.send_signal(signal.SIGINT)

    assert (demo.returncode, list(scratch.glob("teamlore-demo-*"))) == (0, [])
    assert not (tmp_path / "mine.db").exists()
    assert person.inspect().total == 0
