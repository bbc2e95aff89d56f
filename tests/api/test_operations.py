"""Health, metrics, the log and stopping."""

import json
import logging
import signal
import socket
import sys
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from teamlore_api.logs import JsonFormatter
from tests.serving import PASSWORD, HttpMcp

MEMORY = "/api/workspaces/-/memory"


def test_health_fails_while_the_sqlite_file_is_gone_and_says_nothing_of_where_it_was(serve, key, home):
    api = serve()
    client, file, aside = api.client(key), home / "teamlore.db", home / "aside"
    assert client.get("/api/health").json()["status"] == "ok"

    file.rename(aside)
    answers = [client.get("/api/health"), client.post(f"{MEMORY}/add", json={"text": "Lost?"})]
    aside.rename(file)

    assert [(answer.status_code, answer.json()["error"]["code"]) for answer in answers] == [
        (503, "UNAVAILABLE")
    ] * 2
    assert not any(str(home) in answer.text for answer in answers)
    assert str(file) in next(line["message"] for line in api.log if line["level"] == "error")
    assert client.get("/api/health").status_code == 200


def test_health_fails_while_postgresql_can_be_read_but_not_written(own_postgres, monkeypatch, serve, cli):
    monkeypatch.setenv("TEAMLORE_DATABASE_URL", own_postgres.new_database())
    client = serve().client(cli("agent", "create", "reader", "--json").json["key"])

    def restart(**settings):
        own_postgres.stop()
        own_postgres.settings |= settings
        own_postgres.start()

    restart(default_transaction_read_only="on")
    assert [client.get("/api/health").status_code, client.post(f"{MEMORY}/inspect").status_code] == [503, 200]
    restart(default_transaction_read_only="off")
    assert client.get("/api/health").status_code == 200


def test_metrics_count_requests_and_time_each_stage_of_a_recall(backend, serve, key):
    api = serve()
    client = api.client(key)
    client.post("/api/workspaces/default/memory/add", json={"text": "Zebras graze."})
    client.post(f"{MEMORY}/add", json={})
    client.post(f"{MEMORY}/forget", json={"recordId": "rec_missing"})
    client.post(f"{MEMORY}/recall", json={"query": "zebras"})
    with HttpMcp(f"{api.url}/mcp", key) as tools:
        tools.call("memory_recall", query="zebras")

    text = api.client().get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def values(name, label, **labels):
        chosen = (s for s in samples if s.name == f"teamlore_{name}" and labels.items() <= s.labels.items())
        return {sample.labels[label]: sample.value for sample in chosen}

    route = "/api/workspaces/{workspace}/memory/add"
    assert values("http_requests_total", "status", route=route) == {"200": 1, "400": 1}
    assert values("operations_total", "outcome", operation="forget") == {"NOT_FOUND": 1}
    counts = values("recall_stage_seconds_count", "stage")
    assert {counts[stage] for stage in ("authorise", "embed", "candidates", "rank", "present")} == {2}
    whole = values("operation_seconds_sum", "operation")["recall"]
    assert 0 < sum(values("recall_stage_seconds_sum", "stage").values()) <= whole
    assert not any(word in text.lower() for word in ("default", "zebra", "wsp_", "agt_"))


def test_the_log_is_json_with_request_ids_and_holds_nothing_written_and_no_secret(backend, serve):
    api = serve("--debug")
    browser = api.accept(api.setup_link, "zebra@example.com")
    key = browser.post("/api/workspaces/default/agents", json={"name": "lead"}).json()["key"]
    client, mcp = api.client(key), {"Accept": "application/json, text/event-stream"}

    mine = client.post(f"{MEMORY}/add", json={"text": "Zebra"}, headers={"X-Request-Id": "0123-abcdef"})
    refused = client.post(
        f"{MEMORY}/add", json={"text": "x", "type": "zebra"}, headers={"X-Request-Id": "zebra!"}
    )
    client.post(f"{MEMORY}/recall?zebra", json={"query": "zebra"})
    client.get("/zebra")
    client.get(api.setup_link)
    client.post("/api/auth/sign-in", json={"email": "zebra@example.com", "password": "zebra"})
    client.post(
        "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": "zebra"}, headers=mcp
    )
    with HttpMcp(f"{api.url}/mcp", key) as tools:
        tools.call("memory_add", text="Zebra", type="zebra")
        tools.call("zebra")
    assert api.stop() == 0

    lines = {line.get("requestId"): line for line in api.log if line["message"] == "request"}
    assert mine.headers["X-Request-Id"] == "0123-abcdef"
    assert lines["0123-abcdef"]["route"] == "/api/workspaces/{workspace}/memory/add"
    assert lines["0123-abcdef"]["callerId"].startswith("agt_")
    assert lines[refused.headers["X-Request-Id"]]["error"] == "VALIDATION"
    for secret in (
        "zebra",
        PASSWORD,
        key,
        api.setup_link.rpartition("/")[2],
        *dict(browser.cookies).values(),
    ):
        assert secret.lower() not in api.stderr.lower()


def test_an_exception_or_a_librarys_message_is_logged_by_its_place_alone():
    secret = "zebra"
    try:
        try:
            raise KeyError(secret)
        except KeyError as error:
            raise ValueError(secret) from error
    except ValueError:
        record = logging.LogRecord(
            "library", logging.ERROR, "lib.py", 7, "Bad: %s", (secret,), sys.exc_info()
        )

    line = JsonFormatter().format(record)

    assert secret not in line
    assert [entry["type"] for entry in json.loads(line)["exceptions"]] == ["ValueError", "KeyError"]
    assert json.loads(line)["message"] == "lib.py:7"


def test_a_fault_of_ours_is_a_500_that_names_the_request_and_quotes_nothing(serve, key, home):
    import sqlite3

    api = serve()
    with sqlite3.connect(home / "teamlore.db") as store:
        store.execute("DROP TABLE fact_words")
    store.close()

    response = api.client(key).post(
        f"{MEMORY}/add", json={"text": "Zebra", "factKey": "zebra", "factValue": "z"}
    )
    api.stop()

    error = response.json()["error"]
    assert (response.status_code, error["code"]) == (500, "INTERNAL")
    [failure] = [line for line in api.log if "exceptions" in line]
    assert failure["requestId"] == error["details"]["requestId"] == response.headers["X-Request-Id"]
    assert "zebra" not in (api.stderr + response.text).lower()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_stopping_finishes_the_request_in_flight_and_takes_no_more(serve, key, person, how):
    api = serve()
    body = b'{"text": "Just in time."}'
    head = f"POST {MEMORY}/add HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"

    with socket.create_connection(("127.0.0.1", api.port), timeout=60) as wire, wire.makefile() as replies:
        wire.sendall(f"{head}Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert "100 Continue" in replies.readline() + replies.readline()
        api.process.send_signal(how)
        while listens(api):
            time.sleep(0.05)
        wire.sendall(body)
        assert "200 OK" in replies.readline()

    assert api.process.wait(60) == 0
    assert api.log[-1]["message"] == "Stopped"
    assert [record.text for record in person.inspect().records] == ["Just in time."]


def listens(api):
    try:
        socket.create_connection(("127.0.0.1", api.port)).close()
    except ConnectionError:
        return False
    return True
