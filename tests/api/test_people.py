"""Accounts, links, sessions and roles, over HTTP and from the command line."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from teamlore import Admin
from tests.serving import PASSWORD

PEOPLE = "/api/workspaces/default/people"
OTHER = "another long password"


@pytest.fixture
def admin():
    """On the real clock, which the server's links and sessions go by."""
    with Admin() as admin:
        yield admin


def accept(api, link, password=PASSWORD, email=None):
    body = {"token": link.rpartition("/")[2], "password": password, "email": email}
    return api.client().post("/api/auth/accept", json=body)


def invite(browser, email, role="viewer", people=PEOPLE):
    return browser.post(people, json={"email": email, "role": role}).json()["link"]


def places(browser):
    return {
        place["name"]: place["role"] for place in browser.get("/api/auth/me").json()["person"]["workspaces"]
    }


def test_of_all_setup_links_one_works_once(backend, serve, admin):
    replicas = [serve(), serve()]
    assert accept(replicas[0], replicas[0].setup_link, "short", "a@example.com").status_code == 400
    assert accept(replicas[0], replicas[0].setup_link, email="not an address").status_code == 400
    assert accept(replicas[0], "/guessed", email="a@example.com").status_code == 404

    def follow(n):
        return accept(replicas[n % 2], replicas[n % 2].setup_link, email=f"{n}@example.com").status_code

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(follow, range(6))) == [200, *[404] * 5]

    [first] = admin.people()
    assert (first.operator, [place.name for place in first.workspaces]) == (True, ["default"])
    assert serve().setup_link is None
    admin.remove_person(first.email)
    assert [follow(0), follow(1)] == [404, 404]


def test_an_account_from_the_command_line_voids_the_setup_link_and_gets_a_link_of_its_own(serve, cli):
    api = serve()
    made = cli("person", "create", "Viewer@example.com", "--role", "viewer", "--json").json

    assert accept(api, api.setup_link, email="a@example.com").status_code == 404
    assert places(api.accept(made["link"])) == {"default": "viewer"}
    assert accept(api, made["link"], OTHER).status_code == 404
    browser = api.sign_in("viewer@EXAMPLE.com")

    cli("person", "set", "viewer@example.com", "--role", "admin")
    assert places(browser) == {"default": "admin"}
    assert "admin of default" in cli("person", "list").out
    again = cli("person", "create", "viewer@example.com", "--workspace", "new one", code=1).err
    assert "has an account, in default" in again
    assert "--workspace 'new one'" in again
    assert "new one" not in cli("workspace", "list").out

    cli("person", "reset-password", "viewer@example.com", "--password-stdin", stdin=f"{OTHER}\r\n")
    assert browser.get("/api/auth/me").status_code == 401
    browser = api.sign_in("viewer@example.com", OTHER)

    cli("person", "remove", "viewer@example.com")
    assert browser.get("/api/auth/me").status_code == 401
    assert cli("person", "list", "--json").json == {"people": []}


def test_the_cookie_is_guarded_and_no_secret_is_stored(serve, owner, key, home):
    body = {"email": owner, "password": PASSWORD}
    api = serve()
    plain = api.client().post("/api/auth/sign-in", json=body).headers["Set-Cookie"]
    behind_tls = serve(env={"TEAMLORE_PUBLIC_URL": "https://memory.example"}).client()
    link = invite(api.sign_in(owner), "new@example.com")

    assert {"HttpOnly", "SameSite=lax"} <= set(plain.split("; "))
    assert "Secure" not in plain
    assert "; Secure" in behind_tls.post("/api/auth/sign-in", json=body).headers["Set-Cookie"]
    stored = b"".join(file.read_bytes() for file in home.iterdir())
    assert b"$argon2id$" in stored
    for secret in (PASSWORD, key, plain.split(";")[0].partition("=")[2], link.rpartition("/")[2]):
        assert secret.encode() not in stored


def test_a_wrong_password_and_an_unknown_address_get_one_answer(serve, owner, admin):
    admin.create_person("no-password-yet@example.com")
    client = serve().client()

    answers = [
        client.post("/api/auth/sign-in", json={"email": email, "password": OTHER})
        for email in (owner, "nobody@example.com", "no-password-yet@example.com")
    ]

    assert {(answer.status_code, answer.text) for answer in answers} == {(401, answers[0].text)}


def test_sessions_end_by_signing_out_and_by_a_new_password(backend, serve, owner):
    api = serve()
    first, second, third = (api.sign_in(owner) for _ in range(3))
    stolen = dict(first.cookies)

    def alive(*browsers):
        return [browser.get("/api/auth/me").status_code == 200 for browser in browsers]

    first.post("/api/auth/sign-out")
    first.cookies.update(stolen)
    assert alive(first, second, third) == [False, True, True]

    change = {"currentPassword": OTHER, "newPassword": OTHER}
    assert second.post("/api/auth/password", json=change).status_code == 400
    assert second.post("/api/auth/password", json={**change, "currentPassword": PASSWORD}).status_code == 200
    assert alive(second, third) == [True, False]

    api.sign_in(owner, OTHER).post("/api/auth/sign-out", json={"everywhere": True})
    assert alive(second) == [False]


def test_a_role_holds_from_the_next_request_and_a_decision_names_the_person(backend, serve, owner, key):
    api = serve()
    boss, agent = api.sign_in(owner), api.client(key)
    guest = api.accept(invite(boss, "guest@example.com"))
    memory = "/api/workspaces/default/memory"
    for value in ("a", "b"):
        added = agent.post(f"{memory}/add", json={"text": value, "factKey": "k", "factValue": value}).json()
    agent.post(f"{memory}/add", json={"text": "Private", "scope": "private"})
    ruling = {"conflictId": added["conflicts"][0]["id"], "outcome": "both", "rationale": "Both hold."}

    def sees(browser):
        return browser.post(f"{memory}/inspect").json()["total"]

    assert (sees(guest), sees(boss)) == (2, 3)
    assert guest.post(f"{memory}/resolve", json=ruling).status_code == 403
    boss.patch(f"{PEOPLE}/guest@example.com", json={"role": "admin"})
    resolution = guest.post(f"{memory}/resolve", json=ruling).json()["conflict"]["resolution"]
    assert (resolution["decidedBy"], resolution["decidedByKind"]) == ("guest@example.com", "person")

    boss.delete(f"{PEOPLE}/guest@example.com")
    assert guest.post(f"{memory}/inspect").status_code == 404
    assert boss.get(PEOPLE).json()["people"] == [{"email": owner, "role": "admin", "operator": False}]
    assert "guest@example.com" in boss.post(f"{memory}/export").text


def test_an_invitation_takes_over_no_account_and_an_address_alone_opens_no_workspace(serve, owner, admin):
    with Admin(workspace="other") as other:
        other.create_person("rival@example.com", password=OTHER)
    api = serve()
    boss, rival = api.sign_in(owner), api.sign_in("rival@example.com", OTHER)
    theirs = "/api/workspaces/other/people"

    link = invite(rival, owner, people=theirs)
    assert accept(api, link, OTHER).status_code == 401
    assert places(api.accept(link)) == {"default": "admin", "other": "viewer"}

    squatter = api.accept(invite(rival, "hire@example.com", people=theirs), password=OTHER)
    invite(boss, "hire@example.com", "admin")
    assert places(squatter) == {"other": "viewer"}


def test_links_die_when_replaced_withdrawn_or_their_maker_is_demoted(backend, serve, owner):
    api = serve()
    boss = api.sign_in(owner)
    deputy = api.accept(invite(boss, "deputy@example.com", "admin"))
    replaced, withdrawn = invite(boss, "a@example.com"), invite(boss, "a@example.com")
    kept_back = invite(deputy, "alias@example.com", "admin")
    assert [set(entry) & {"link", "hasAccount"} for entry in boss.get(PEOPLE).json()["invitations"]] == [
        set()
    ] * 2

    boss.delete(f"{PEOPLE}/a@example.com/invitation")
    boss.patch(f"{PEOPLE}/deputy@example.com", json={"role": "viewer"})

    assert [accept(api, link).status_code for link in (replaced, withdrawn, kept_back)] == [404] * 3


def test_resetting_a_password_voids_the_links_that_the_account_made(serve, owner, admin):
    api = serve()
    link = invite(api.sign_in(owner), "thief@example.com", "admin")

    admin.reset_password(owner)

    assert accept(api, link).status_code == 404


def test_two_administrators_cannot_remove_each_other_at_once(backend, serve, owner):
    api = serve()
    boss = api.sign_in(owner)
    deputy = api.accept(invite(boss, "deputy@example.com", "admin"))

    with ThreadPoolExecutor(2) as pool:
        pairs = [(boss, "deputy@example.com"), (deputy, owner)]
        statuses = list(pool.map(lambda pair: pair[0].delete(f"{PEOPLE}/{pair[1]}").status_code, pairs))

    assert sorted(statuses) == [200, 404]
    last = pairs[statuses.index(200)][0]
    [me] = last.get(PEOPLE).json()["people"]
    assert "last administrator" in last.patch(f"{PEOPLE}/{me['email']}", json={"role": "viewer"}).text
    assert places(last) == {"default": "admin"}


def test_an_operator_administers_workspaces_made_before_and_after(serve, owner, admin):
    admin.create_workspace("before")
    admin.create_person("operator@example.com", operator=True, password=PASSWORD)
    admin.create_workspace("after")
    api = serve()
    operator = api.sign_in("operator@example.com")
    operator.post("/api/workspaces", json={"name": "by hand"})

    assert places(operator) == dict.fromkeys(("after", "before", "by hand", "default"), "admin")
    assert "is an operator" in api.sign_in(owner).delete(f"{PEOPLE}/operator@example.com").text


def test_an_agents_life_over_http(serve, owner):
    api = serve()
    boss, agents = api.sign_in(owner), "/api/workspaces/default/agents"

    def status(key):
        return api.client(key).post("/api/workspaces/default/memory/add", json={"text": "Hi"}).status_code

    made = boss.post(agents, json={"name": "night shift", "role": "reader", "grants": ["resolve"]}).json()
    assert status(made["key"]) == 403
    assert boss.patch(f"{agents}/night shift", json={"role": "subagent"}).json()["grants"] == ["resolve"]
    assert boss.patch(f"{agents}/{made['agentId']}", json={"grants": []}).json()["grants"] == []
    assert status(made["key"]) == 200
    rotated = boss.post(f"{agents}/night shift/rotate").json()["key"]
    assert (status(made["key"]), status(rotated)) == (401, 200)
    boss.post(f"{agents}/night shift/revoke")
    assert status(rotated) == 403
    assert "teamlore_sk_" not in boss.get(agents).text
