import time
from dataclasses import replace

from teamlore import Memory
from teamlore.settings import load_settings
from teamlore_api.rates import Rates
from tests.serving import PASSWORD, HttpMcp

MEMORY = "/api/workspaces/-/memory"


def add(client):
    return client.post(f"{MEMORY}/add", json={"text": f"At {time.time_ns()}"})


def test_writes_and_bulk_calls_are_limited_for_each_agent_however_they_arrive(serve, admin, key, refusal):
    api = serve(env={"TEAMLORE_RATE_LIMIT_WRITES": "3/hour", "TEAMLORE_RATE_LIMIT_BULK": "1/hour"})
    agent = api.client(key)

    with HttpMcp(f"{api.url}/mcp", key) as tools, Memory(api_url=api.url, api_key=key) as memory:
        assert [add(agent).status_code, add(agent).status_code] == [200, 200]
        assert "recordId" in tools.call("memory_add", text="Third")
        refused = add(agent)
        assert tools.call("memory_add", text="Fifth")["error"]["code"] == "RATE_LIMITED"
        assert refusal(memory.add, "Sixth").code == "RATE_LIMITED"
        assert memory.inspect().total == 3

    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "RATE_LIMITED")
    assert (
        3000 < int(refused.headers["Retry-After"]) == refused.json()["error"]["details"]["retryAfter"] <= 3600
    )
    assert [agent.post(f"{MEMORY}/{name}").status_code for name in ("export", "merge", "import-rows")] == [
        200,
        429,
        429,
    ]
    assert add(api.client(admin.create_agent("other").key)).status_code == 200


def test_a_clock_that_goes_back_does_not_lengthen_a_wait(monkeypatch, refusal):
    rates, now = Rates(replace(load_settings(), rate_limit_writes="1/hour")), time.time()
    rates.spend("writes", "hasty")
    monkeypatch.setattr(time, "time", lambda: now - 86_400)

    rates.spend("writes", "hasty")

    assert refusal(rates.spend, "writes", "hasty").details == {"retryAfter": 3600}


def test_a_client_waits_out_a_short_limit(serve, key):
    api = serve(env={"TEAMLORE_RATE_LIMIT_WRITES": "1/2 seconds"})

    with Memory(api_url=api.url, api_key=key) as memory:
        assert not any(memory.add(text).replayed for text in ("One", "Two", "Three"))
        assert memory.inspect().total == 3
    assert (
        'teamlore_operations_total{operation="add",outcome="RATE_LIMITED"}'
        in api.client().get("/metrics").text
    )


def test_guessing_is_limited_for_each_account_and_each_address(serve, owner):
    client = serve(
        env={"TEAMLORE_RATE_LIMIT_SIGN_IN": "2/hour", "TEAMLORE_RATE_LIMIT_ADDRESS": "4/hour"}
    ).client()

    def attempt(email, password="not the password", **headers):
        body = {"email": email, "password": password}
        return client.post("/api/auth/sign-in", json=body, headers=headers).status_code

    assert [attempt(owner), attempt(owner.upper()), attempt(owner, PASSWORD)] == [401, 401, 429]
    assert [attempt("a@example.com"), attempt("b@example.com")] == [401, 429]
    assert attempt("b@example.com", **{"X-Forwarded-For": "192.0.2.1"}) == 401


def test_only_a_trusted_proxy_may_say_where_a_request_came_from(serve):
    settings = {"TEAMLORE_RATE_LIMIT_ADDRESS": "1/hour", "TEAMLORE_TRUSTED_PROXIES": "198.51.100.0/24"}
    client = serve(env=settings).client()

    statuses = [
        client.post(
            "/api/auth/accept",
            json={"token": "t", "password": "p"},
            headers={"X-Forwarded-For": f"192.0.2.{n}"},
        ).status_code
        for n in (1, 2)
    ]

    assert statuses == [404, 429]


def test_replicas_share_limits_through_redis_and_count_alone_without_it(serve, admin, key, redis_server):
    settings = {"TEAMLORE_RATE_LIMIT_WRITES": "3/hour", "TEAMLORE_REDIS_URL": redis_server.url}
    replicas = [serve(env=settings), serve(env=settings)]

    def statuses(key, *turns):
        return [add(replicas[turn].client(key)).status_code for turn in turns]

    assert statuses(key, 0, 1, 0, 1, 0) == [200, 200, 200, 429, 429]

    redis_server.stop()
    redis_server.start()
    assert statuses(key, 0, 1, 0, 1) == [200, 200, 200, 429]

    redis_server.stop()
    assert statuses(admin.create_agent("other").key, 0, 0, 0, 0) == [200, 200, 200, 429]
    assert any("Redis does not answer" in line["message"] for line in replicas[0].log)
