"""Bytes, headers and connections, in both directions."""

import gzip
import socket
import threading

import httpx2
import pytest

from tests.proxy.running import MESSAGES, PROVIDER_KEY, QUESTION
from tests.services import free_port

ASKED = {"messages": [QUESTION]}
TEAMLORE_KEY = "teamlore_sk_" + "0a" * 32


def test_each_piece_arrives_before_the_next_is_sent(proxy, provider):
    pieces, arrived = [b"data: \xc3", b"\xa9\n\n", b"event: error\ndata: {}\n\n"], threading.Semaphore(0)

    def script(reply):
        reply.begin()
        for piece in (*pieces, b""):
            assert arrived.acquire(timeout=20)
            reply.chunk(piece)

    provider.script, got = script, []
    with proxy.http.stream("POST", MESSAGES, json=ASKED) as response:
        arrived.release()
        for piece in response.iter_raw():
            got.append(piece)
            arrived.release()

    assert got == pieces


@pytest.mark.parametrize("status", [200, 307, 401, 529])
def test_status_headers_and_a_compressed_body_are_unchanged(proxy, provider, status):
    body = gzip.compress(b"{}")
    headers = [("content-encoding", "gzip"), ("x-two", "a"), ("x-two", "b"), ("location", "/elsewhere")]
    provider.script = lambda reply: reply.whole(body, status, headers)

    with proxy.http.stream("POST", MESSAGES, json=ASKED) as response:
        assert (response.status_code, b"".join(response.iter_raw())) == (status, body)

    assert response.headers.multi_items() == [*headers, ("content-length", str(len(body)))]
    assert len(provider.received) == 1


def test_a_request_keeps_its_target_and_headers_and_gains_none(proxy, provider):
    provider.script = lambda reply: reply.whole(b"12345", headers=[("Set-Cookie", "seen=1")])
    headers = {"Anthropic-Beta": "a,b", "Connection": "x-hop", "X-Hop": "1"}

    for method in ("DELETE", "HEAD"):
        response = proxy.http.send(
            httpx2.Request(method, f"{proxy.url}/files/a%2Fb?q=%20&r", headers=headers)
        )
    proxy.http.cookies.clear()

    last = provider.received[1]
    assert (last.method, last.target) == ("HEAD", "/api/v1/files/a%2Fb?q=%20&r")
    assert last.headers.items() == [("Host", provider.url.removeprefix("http://")), ("anthropic-beta", "a,b")]
    assert response.headers["Content-Length"] == "5"


def test_a_very_large_upload_goes_through(proxy, provider):
    body = bytes(range(256)) * (66 * 4096)

    assert proxy.http.post("/v1/files", content=body).status_code == 200
    assert provider.received.pop().body == body


@pytest.mark.parametrize("length", [None, 100])
def test_a_reply_that_breaks_does_not_look_complete(proxy, provider, length):
    def script(reply):
        reply.begin(length=length)
        reply.chunk(b"data: {}\n\n")
        reply.close_connection = True

    provider.script = script

    with pytest.raises(httpx2.RemoteProtocolError):
        proxy.ask()


@pytest.mark.parametrize("began", [False, True])
def test_a_client_that_hangs_up_closes_the_call(proxy, provider, began):
    waiting, closed = threading.Event(), threading.Event()

    def script(reply):
        if began:
            reply.begin()
            reply.chunk(b"data: {}\n\n")
        waiting.set()
        if reply.rfile.read(1) == b"":
            closed.set()

    provider.script = script
    with socket.create_connection(("127.0.0.1", proxy.port)) as client:
        client.sendall(b"POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}")
        assert waiting.wait(20)
        assert not began or client.recv(12) == b"HTTP/1.1 200"
        assert not closed.is_set()

    assert closed.wait(20)


def test_calls_do_not_wait_for_each_other(proxy, provider):
    together, statuses = threading.Barrier(24, timeout=20), []
    provider.script = lambda reply: (together.wait(), reply.as_a_model())
    callers = [threading.Thread(target=lambda: statuses.append(proxy.ask().status_code)) for _ in range(24)]

    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, callers))

    assert statuses == [200] * 24


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "site.example"},
        {"Origin": "https://site.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "none"},
    ],
)
def test_a_web_page_is_refused(proxy, provider, headers):
    response = proxy.http.post(MESSAGES, json=ASKED, headers=headers)

    assert (response.status_code, response.json()["error"]["code"]) == (403, "ACCESS_DENIED")
    assert provider.received == []


def test_a_teamlore_key_stays_here_and_a_providers_is_neither_logged_nor_stored(
    start_proxy, provider, admin, home
):
    proxy = start_proxy(env={"TEAMLORE_API_KEY": admin.create_agent("keyed").key})
    headers = {
        "Authorization": f"Bearer {TEAMLORE_KEY}",
        "Cookie": "teamlore_session=1",
        "X-Api-Key": PROVIDER_KEY,
    }

    passed = proxy.http.post(f"{MESSAGES}?key={PROVIDER_KEY}", json=ASKED, headers=headers)
    refused = proxy.http.get(f"/v1/models?key={TEAMLORE_KEY}")

    assert (passed.status_code, refused.status_code, proxy.stop()) == (200, 400, 0)
    [received] = provider.received
    assert "teamlore_" not in str(received.headers)
    assert received.headers["X-Api-Key"] == PROVIDER_KEY
    assert proxy.stderr.count('"request"') == 2
    kept = proxy.stderr.encode() + b"".join(file.read_bytes() for file in home.iterdir() if file.is_file())
    assert not any(secret.encode() in kept for secret in (PROVIDER_KEY, TEAMLORE_KEY, QUESTION["content"]))


def test_a_wrong_start_says_why(cli, proxy, provider):
    free = free_port()

    assert "--upstream must be a URL" in cli("proxy", "--upstream", "provider", code=1).err
    assert "Change --port" in cli("proxy", "--upstream", provider.url, "--port", proxy.port, code=1).err
    assert "itself" in cli("proxy", "--upstream", f"http://localhost:{free}", "--port", free, code=1).err
