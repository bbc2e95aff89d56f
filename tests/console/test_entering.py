"""Signing in, one-time links, the account, and who is kept out."""

from tests.console.visitors import ADMIN, VIEWER, dispute
from tests.serving import PASSWORD

NEW_PASSWORD = "another long password"


def test_a_new_server_explains_its_link_which_then_makes_the_operator(services, visit):
    visitor, link = visit(), services.accounts.setup_link("")
    first = visitor.open("/")
    assert "printed a link" in first.text
    assert link not in first.html

    refused = visitor.send(visitor.open(link), link, 400, email=ADMIN, password="short")
    assert "at least 12 characters" in refused.text
    inside = visitor.send(refused, link, password=PASSWORD)

    assert "This memory is empty" in inside.text
    assert "an operator of this server" in visitor.open("/account").text
    assert "used already" in visit().open(link, 404).text


def test_the_first_page_is_the_inbox_only_while_something_waits(operator, admin, planner, builder):
    base = f"/w/{admin.workspace('default').workspace_id}"
    assert operator.open("/").path == base
    dispute(planner, builder)
    assert operator.open("/").path == f"{base}/inbox"


def test_signing_in_leads_back_to_the_page_asked_for_and_never_to_another_site(operator, visit):
    visitor = visit()
    form = visitor.open("/w/default/search?q=a+b%26c")
    refused = visitor.send(form, "/sign-in", 401, email=ADMIN, password="not the password")
    assert "not the password" not in refused.html
    back = visitor.send(refused, "/sign-in", password=PASSWORD)
    assert (back.path, back.response.url.params["q"]) == ("/w/default/search", "a b&c")

    for elsewhere in ("//example.com", "https://example.com", "/\\example.com", "/\t/example.com", "x"):
        fields = {**form.forms["/sign-in"], "email": ADMIN, "password": PASSWORD, "next": elsewhere}
        response = visitor.client.post("/sign-in", data=fields, follow_redirects=False)
        assert response.headers["location"] == "/"


def test_a_form_with_no_session_needs_the_token_of_its_own_browser(operator, admin, visit):
    link = admin.create_person(VIEWER, role="viewer").link
    for path in ("/sign-in", link[link.index("/welcome") :]):
        ours, theirs = visit(), visit()
        ours.open(path)
        refused = ours.send(theirs.open(path), path, 403, email=ADMIN, password=PASSWORD)
        assert "teamlore_session" not in ours.client.cookies
        ours.send(refused, path, password=PASSWORD)
        assert "teamlore_session" in ours.client.cookies


def test_attempts_at_a_password_are_limited(monkeypatch, request):
    monkeypatch.setenv("TEAMLORE_RATE_LIMIT_SIGN_IN", "2/hour")
    operator, visitor = request.getfixturevalue("operator"), request.getfixturevalue("visit")()
    visitor.sign_in(ADMIN, "a guess", 401)

    assert int(visitor.sign_in(ADMIN, status=429).response.headers["retry-after"]) > 0
    change = {"currentPassword": PASSWORD, "newPassword": NEW_PASSWORD}
    operator.send(operator.open("/account"), "/password", 429, **change)


def test_a_new_password_and_signing_out_everywhere_end_the_other_sessions(operator, visit):
    other = visit()
    other.sign_in(ADMIN)
    account = operator.open("/account")
    operator.send(account, "/password", 400, currentPassword="a guess", newPassword=NEW_PASSWORD)
    changed = operator.send(account, "/password", currentPassword=PASSWORD, newPassword=NEW_PASSWORD)
    assert "Your password is changed" in changed.text
    assert other.open("/account").path == "/sign-in"

    other.sign_in(ADMIN, NEW_PASSWORD)
    assert other.send(other.open("/account"), "/sign-out").path == "/sign-in"
    other.sign_in(ADMIN, NEW_PASSWORD)
    operator.send(operator.open("/account"), "/sign-out", everywhere="true")
    assert [visitor.open("/account").path for visitor in (operator, other)] == ["/sign-in"] * 2


def test_the_theme_is_chosen_without_a_script(operator):
    page = operator.open("/w/default/topics")
    for theme in ("dark", "light", "system"):
        page = operator.send(page, "/theme", theme=theme)
        assert (page.path, page.values("data-theme")) == ("/w/default/topics", [theme])


def test_a_key_opens_no_page_and_a_form_needs_its_token(operator, admin, visit):
    agent = visit(Authorization=f"Bearer {admin.create_agent('lead', role='lead').key}")
    for path in ("/", "/account", "/w/default", "/w/-/search", "/w/default/inbox"):
        assert "for people" in agent.open(path, 403).text

    operator.send(operator.open("/w/default/settings"), "/rename", 403, name="other", csrf="")
    assert [workspace.name for workspace in admin.workspaces()] == ["default"]


def test_a_bad_address_gets_a_page_with_its_status(backend, operator, planner):
    planner.add("Something to find")
    missing = ("/nowhere", "/assets/base.html", "/w/other", "/w/%00", "/welcome/%00")
    within = ("records/rec_x", "records/%20", "conflicts/con_x", "conflicts/%20", "agents/x", "agents/%00")
    for path in (*missing, *(f"/w/default/{rest}" for rest in within)):
        assert "Nothing is here" in operator.open(path, 404).text
    for rest in (
        *("?days=0", "/topics?order=x", "/timeline?page=0", f"/timeline?until={10**30}", "/records/%00"),
        *("/conflicts/%00", "/search?q=%00", "/search?type=x", "/search?cursor=x"),
    ):
        assert operator.open(f"/w/default{rest}", 400).values("role", role="alert")
    for rest in ("timeline", "topics", "conflicts"):
        assert "Page 1,000,000" in operator.open(f"/w/default/{rest}?page=1000000").text
