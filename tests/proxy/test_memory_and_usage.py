"""Generation ids are reported, and no trouble with memory stops a call."""

import gzip
import json
import signal
import sqlite3
import zlib
from contextlib import closing

import httpx2
import pytest
import zstandard

from teamlore import Admin
from teamlore_api.proxy.generations import ReplyHead
from tests.proxy.running import CHAT, MESSAGES, QUEUE, eventually

LONG = json.dumps({"id": "gen-1", "text": "x" * 400_000}).encode()


def reported(admin):
    return sorted(report.generation_id for report in admin.spend_reports().reports)


@pytest.mark.parametrize(
    ("headers", "body", "id"),
    [
        ({"X-Generation-Id": "gen-1", "Content-Encoding": "br"}, b"?", "gen-1"),
        ({}, b"\n \n" + LONG, "gen-1"),
        ({"Content-Encoding": "gzip"}, gzip.compress(LONG)[:-20], "gen-1"),
        ({"Content-Encoding": "deflate"}, zlib.compress(LONG), "gen-1"),
        ({"Content-Encoding": "zstd"}, zstandard.compress(LONG), "gen-1"),
        ({}, b': wait\r\n\r\ndata:[]\r\n\r\ndata: {"id": "gen-1"}\r\n\r\ndata: {"i', "gen-1"),
        ({}, b'{"content": [{"input": {"id": "gen-2"}}], "id": "msg_1"}', None),
        ({}, b'{"id": "gen-1 and more"}', None),
        ({}, b"[" * 100_000, None),
        ({"Content-Encoding": "gzip"}, b"not gzip", None),
    ],
    ids=range(10),
)
def test_only_a_replys_own_generation_id_is_found(headers, body, id):
    head = ReplyHead(httpx2.Headers(headers))
    for start in range(0, len(body), 999):
        head.add(body[start : start + 999])

    assert head.generation_id() == id


def test_ids_are_reported_after_the_reply_even_if_the_store_was_locked(
    start_proxy, provider, planner, admin, home
):
    planner.add(QUEUE)
    proxy = start_proxy()
    proxy.ask()
    provider.id_prefix = "gen-"

    with closing(sqlite3.connect(home / "teamlore.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        for path in (CHAT, MESSAGES):
            for stream in (False, True):
                assert proxy.ask(path=path, stream=stream).status_code == 200
        assert reported(admin) == []
        other.rollback()
        assert proxy.stop() == 0

    assert all(QUEUE.encode() in received.body for received in provider.received)
    assert reported(admin) == ["gen-2", "gen-3", "gen-4", "gen-5"]


def test_calls_go_on_while_a_server_hangs_or_is_gone(serve, start_proxy, provider, planner, admin):
    planner.add(QUEUE)
    server = serve()
    key = admin.create_agent("relay", role="subagent").key
    proxy = start_proxy(
        env={"TEAMLORE_API_URL": server.url, "TEAMLORE_API_KEY": key, "TEAMLORE_API_TIMEOUT": "60"}
    )

    def is_briefed():
        assert proxy.ask().json()["content"][0]["text"] == "Hello"
        return "system" in provider.received[-1].json

    eventually(is_briefed)
    server.process.send_signal(signal.SIGSTOP)
    provider.id_prefix = "gen-hung-"
    assert not any(is_briefed() for _ in range(2))
    provider.id_prefix = "reply-"
    server.process.send_signal(signal.SIGCONT)
    eventually(is_briefed)
    eventually(lambda: len(reported(admin)) == 2)

    server.process.kill()
    provider.id_prefix = "gen-gone-"
    assert not is_briefed()
    assert proxy.stop() == 0
    # The kill can come between an earlier report's commit and its reply, and then that id is listed too.
    unreported = set(json.loads(proxy.stderr.splitlines()[-1])["generationIds"])
    assert unreported - set(reported(admin)) == {f"gen-gone-{len(provider.received)}"}


def test_it_starts_on_a_damaged_store_and_catches_up_once_that_is_mended(start_proxy, provider, home):
    home.mkdir(exist_ok=True)
    (home / "teamlore.db").write_bytes(b"not a database" * 100)
    provider.id_prefix = "gen-"
    proxy = start_proxy()

    assert proxy.ask().status_code == 200
    eventually(lambda: "Usage could not be reported" in proxy.stderr)
    (home / "teamlore.db").unlink()
    with Admin() as admin:
        eventually(lambda: reported(admin) == ["gen-1"])
