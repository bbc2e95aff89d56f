"""What is checked before a request reaches an operation."""

import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamlore import TeamloreError
from teamlore.contract import limits
from teamlore_api.bodies import check_nesting
from tests.serving import PASSWORD

ADD = "/api/workspaces/-/memory/add"
MCP = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


def said(response):
    return response.status_code, response.json().get("error", {}).get("code")


def tool_call(arguments):
    return (
        b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"memory_add","arguments":%s}}'
        % arguments
    )


def first_line(api, head):
    """Sends only the head of a request."""
    with socket.create_connection(("127.0.0.1", api.port), timeout=60) as wire:
        wire.sendall(head.replace("\n", "\r\n").encode() + b"\r\n\r\n")
        return wire.makefile().readline().split()[1]


def test_only_our_names_and_our_own_pages_are_answered(serve, key):
    names = {
        "TEAMLORE_PUBLIC_URL": "https://memory.example/",
        "TEAMLORE_ALLOWED_HOSTS": "api, Lore.internal:8",
    }
    api = serve(env=names)
    client = api.client(key)

    def statuses(**headers):
        return {
            client.get("/api/workspaces", headers=headers).status_code,
            client.post("/mcp", content=tool_call(b'{"text":"Hi"}'), headers=MCP | headers).status_code,
        }

    for host in ("localhost:1", "memory.example", "API:4000", "lore.internal", "192.0.2.7", "[::1]:4000"):
        assert statuses(Host=host) == {200}, host
    for host in ("evil.example", "127.0.0.1.evil.example", "localhost@evil.example", "localhost/x", "a:b"):
        assert statuses(Host=host) == {403}, host
    for origin in (api.url, "https://memory.example", "https://memory.example:443"):
        assert statuses(Origin=origin) == {200}, origin
    for origin in ("null", "", "http://127.0.0.1:1", "http://memory.example", f"{api.url}.evil.example"):
        assert statuses(Origin=origin) == {403}, origin
    assert statuses(Host="memory.example", Origin="http://memory.example") == {403}
    assert api.setup_link.startswith("https://memory.example/welcome/")


def test_a_large_body_is_refused_unread_and_a_strangers_is_never_waited_for(serve, key):
    api = serve()
    over = limits.REQUEST_BYTES + 1

    for path in (ADD, "/mcp"):
        head = f"POST {path} HTTP/1.1\nHost: localhost\nContent-Length: "
        assert first_line(api, f"{head}{over}\nAuthorization: Bearer {key}") == "413"
        assert first_line(api, f"{head}100") == "401"
        endless = api.client(key).post(path, content=(b" " * 2**20 for _ in range(40)), headers=MCP)
        assert said(endless) == (413, "TOO_LARGE")
        assert endless.json()["error"]["details"]["limit"] == limits.REQUEST_BYTES
    signing_in = "POST /api/auth/sign-in HTTP/1.1\nHost: localhost\nContent-Type: application/json"
    assert first_line(api, f"{signing_in}\nContent-Length: 300000") == "413"
    exactly = b'{"text":"It fits."}'.ljust(limits.REQUEST_BYTES)
    assert api.client(key).post(ADD, content=exactly).status_code == 200


def test_bad_bodies_get_clear_refusals(serve, key):
    client = serve().client(key)
    deep = b'{"text":"x","tags":%s}'

    for body, expected, words in [
        (b"{", (400, "VALIDATION"), "line 1, column 2"),
        (b"[]", (400, "VALIDATION"), "JSON object"),
        (b"", (400, "VALIDATION"), "text is required"),
        (b'{"text":%s}' % (b"9" * 5000), (400, "VALIDATION"), "digits"),
        (b'{"text":"x","confidence":NaN}', (400, "VALIDATION"), "confidence"),
        (b'{"txt":"x"}', (400, "VALIDATION"), "'text'"),
        (deep % (b"[" * 63 + b"]" * 63), (400, "VALIDATION"), "tags"),
        (deep % (b"[" * 64 + b"]" * 64), (413, "TOO_LARGE"), "nesting"),
        (b"[" * 5_000_000, (413, "TOO_LARGE"), "nesting"),
    ]:
        response = client.post(ADD, content=body)
        assert said(response) == expected, body[:40]
        assert words in response.json()["error"]["message"]
    assert said(client.post("/mcp", content=b"[" * 100_000, headers=MCP)) == (413, "TOO_LARGE")
    assert client.post(ADD, json={"text": '\\"' + "[{" * 500}).status_code == 200


def test_only_those_who_may_import_may_send_very_many_parts(serve, admin, key):
    api, body = serve(), b'{"text":"x","tags":"[%s0]"}' % (b"0," * 300_000)
    subagent = api.client(admin.create_agent("subagent").key)

    for response in (subagent.post(ADD, content=body), subagent.post("/mcp", content=tool_call(body))):
        assert said(response) == (413, "TOO_LARGE")
        assert "commas and brackets" in response.text
    assert "tags has 300,001 entries" in api.client(key).post(ADD, content=body).text


def test_text_that_cannot_be_stored_is_refused_alike_by_rest_and_mcp(backend, serve, key):
    client = serve().client(key)

    for text in (rb"a\u0000lone0041", rb"a\ud800b", b"a\xffb"):
        body = b'{"text":"%s"}' % text
        rest = client.post(ADD, content=body)
        tool = client.post("/mcp", content=tool_call(body), headers=MCP).json()["result"]
        assert said(rest) == (400, "VALIDATION")
        assert "position 1" in rest.json()["error"]["message"]
        assert tool["structuredContent"] == rest.json()


json_values = st.recursive(
    st.text('[]{}"\\a', max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('[{"\\', max_size=3), inner, max_size=3)
    ),
    max_leaves=12,
)


def depth_of(value):
    if isinstance(value, str):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


@given(json_values)
def test_nesting_is_measured_as_a_parser_would(value):
    def wrapped(levels):
        return b"[" * levels + json.dumps(value).encode() + b"]" * levels

    room = limits.JSON_DEPTH - depth_of(value)
    check_nesting(wrapped(room))
    with pytest.raises(TeamloreError):
        check_nesting(wrapped(room + 1))


def test_unknown_addresses_and_methods_answer_in_our_form(serve):
    client = serve().client()

    assert said(client.get("/api/nothing")) == (404, "NOT_FOUND")
    wrong = client.put("/api/workspaces")
    assert (said(wrong), wrong.headers["Allow"]) == ((405, "VALIDATION"), "GET, POST")
    assert client.get("/mcp").headers["Allow"] == "POST"
    assert wrong.headers["X-Content-Type-Options"] == "nosniff"
    assert "frame-ancestors 'none'" in wrong.headers["Content-Security-Policy"]


def test_a_cookie_changes_nothing_without_its_own_csrf_token(serve, owner, admin):
    api = serve()
    browser, other = api.sign_in(owner), api.sign_in(owner)
    token = browser.headers.pop("X-CSRF-Token")

    def create(**headers):
        return browser.post("/api/workspaces/default/agents", json={"name": "new"}, headers=headers)

    assert said(create()) == (403, "ACCESS_DENIED")
    assert said(create(**{"X-CSRF-Token": other.headers["X-CSRF-Token"]})) == (403, "ACCESS_DENIED")
    assert said(create(**{"X-CSRF-Token": token, "Origin": "https://evil.example"})) == (403, "ACCESS_DENIED")
    assert said(create(**{"X-CSRF-Token": token, "Authorization": "Bearer x"})) == (401, "UNAUTHENTICATED")
    assert admin.agents() == []
    assert create(**{"X-CSRF-Token": token}).status_code == 200


def test_another_sites_form_cannot_sign_a_browser_in(serve, owner):
    credentials = json.dumps({"email": owner, "password": PASSWORD})
    client = serve().client()

    response = client.post("/api/auth/sign-in", content=credentials, headers={"Content-Type": "text/plain"})

    assert (said(response), dict(client.cookies)) == ((400, "VALIDATION"), {})


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("TEAMLORE_PUBLIC_URL", "memory.example"),
        ("TEAMLORE_PUBLIC_URL", "https://example.com/lore"),
        ("TEAMLORE_ALLOWED_HOSTS", "api,https://memory.example"),
        ("TEAMLORE_TRUSTED_PROXIES", "10.0.0.0/33"),
        ("TEAMLORE_RATE_LIMIT_WRITES", "lots"),
        ("TEAMLORE_REDIS_URL", "hunter2@cache"),
    ],
)
def test_a_bad_setting_stops_the_start_and_is_named(cli, variable, value):
    run = cli("serve", "--port", 0, "--json", env={variable: value}, code=1)

    assert variable in run.json["error"]["message"]
    assert "hunter2" not in run.out + run.err


def test_a_port_that_is_taken_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: Address already in use" in cli("serve", "--port", port, code=1).err
