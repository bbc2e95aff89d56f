"""People's routes for rewards. Who may use each is in the table of routes."""

from teamlore.times import system_clock
from teamlore_publisher.confirming import confirm
from teamlore_rewards import TOKEN
from tests.ledger.earning import books_of
from tests.serving import PASSWORD
from tests.wallets import address_of, signed

REWARDS = "/api/workspaces/default/rewards"


def test_an_operator_enrols_proves_an_address_sets_a_key_and_reads_what_was_earned(
    openrouter, serve, admin, key, clock
):
    admin.create_person("owner@example.com", operator=True, password=PASSWORD)
    api = serve()
    person, replies = api.sign_in("owner@example.com"), []

    def call(method, path, body=None, status=200, **headers):
        replies.append(person.request(method, REWARDS + path, json=body, headers=headers))
        assert replies[-1].status_code == status, replies[-1].text
        return replies[-1].json()

    assert call("PATCH", "", {"enrolled": True})["enrolled"]
    message = call("POST", "/address-challenge", {"address": address_of("payee")})["message"]
    assert message.startswith(f"{api.url} wants you")
    call("POST", "/payout-address", signed(message, "second"), 400)
    assert call("POST", "/payout-address", signed(message))["payoutAddress"] == address_of("payee")
    assert call("POST", "/payout-address", signed(message), 409)["error"]["code"] == "STALE"
    by_tls = api.url.replace("http:", "https:")
    message = call("POST", "/address-challenge", {"address": address_of("payee")}, Origin=by_tls)["message"]
    assert message.startswith(f"127.0.0.1:{api.port} wants you")

    for body in ({"key": f"{openrouter.key} x"}, {"key": [openrouter.key]}, {"key": openrouter.key * 99}):
        replies.append(person.post(f"{REWARDS}/provider-keys/openrouter", json=body))
        assert replies[-1].status_code in (400, 413)
    call("POST", "/provider-keys/another", {"key": openrouter.key}, 400)
    call("POST", "/provider-keys/openrouter", {"key": openrouter.key})
    ids = [openrouter.generate("0.25"), openrouter.generate("9", at=clock.now.replace(year=2020))]
    reports = [{"generationId": id} for id in ids]
    api.client(key).post("/api/workspaces/-/usage", json={"reports": reports})
    clock.now = system_clock()
    with books_of(clock) as books:
        record_id = books.earn_credit()
        confirm(books.installation)
        clock.advance(minutes=20)
        books.treasury.settle()

    summary = call("GET", "")
    assert (summary["memory"]["paid"], summary["spend"]["paid"]) == (str(TOKEN), str(TOKEN // 4))
    assert sum(period["spendMicros"] for period in call("GET", "/periods")["periods"]) == 250_000
    assert [agent["agentName"] for agent in call("GET", "/agents")["agents"]] == ["planner", "lead"]
    [record] = call("GET", "/records?author=planner")["records"]
    assert (record["recordId"], record["agentName"], record["readerName"]) == (
        record_id,
        "planner",
        "builder",
    )
    assert call("GET", "/records?author=builder") == {"records": []}
    assert set(call("GET", "/ledger")) == {"settledUntil", "publisherOverdue"}
    [rejected] = call("GET", "/reports?status=rejected")["reports"]
    assert (rejected["generationId"], "7 days" in rejected["reason"]) == (ids[1], True)
    spend = call("GET", "/spend")
    assert (spend["reports"]["confirmed"], spend["providerKeys"][0]["provider"]) == (1, "openrouter")
    for path in ("/records?cursor=2", "/periods?cursor=2", "/reports?status=lost", "/reports?cursor=%00"):
        call("GET", path, status=400)
    call("DELETE", "/provider-keys/openrouter")
    assert call("GET", "/spend")["providerKeys"] == []
    assert not call("PATCH", "", {"enrolled": False})["enrolled"]
    assert openrouter.key[-20:] not in "".join(reply.text for reply in replies) + api.stderr
