"""`TEAMLORE_API_URL` against a real server, directly and through a proxy that fails on demand."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from teamlore.contract import limits
from tests.serving import HttpMcp


@pytest.fixture
def proxy(serve):
    """Each entry of `.plan` is for one request: `drop`, `stall` or `spoil` its reply, or give a status."""
    client, finished = serve().client(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.bodies.append(json.loads(body))
            fault = server.plan.pop(0) if server.plan else None
            if isinstance(fault, int):
                return self.send_error(fault)
            reply = client.post(
                self.path, content=body, headers={"Authorization": self.headers["Authorization"]}
            )
            if fault == "stall":
                finished.wait()
            if fault == "spoil":
                self.send_error(500)
            if fault is None:
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)
            return None

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.plan, server.bodies, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        finished.set()
        server.shutdown()


def test_a_write_whose_reply_was_lost_is_sent_again_and_stored_once(
    proxy, key, memory_of, person, monkeypatch
):
    monkeypatch.setenv("TEAMLORE_API_TIMEOUT", "3")
    remote = memory_of(api_url=proxy.url, api_key=key)

    for faults in (["drop", 502], ["stall"]):
        proxy.plan, proxy.bodies = list(faults), []
        # Messages, because only its key tells a repeated message from a new one.
        assert remote.add("Hello", type="message").replayed
        assert len(proxy.bodies) == len(faults) + 1
        assert len({body["idempotencyKey"] for body in proxy.bodies}) == 1

    assert person.inspect().total == 2


@pytest.mark.parametrize("faults", [["drop"] * 4, ["drop", 404], ["spoil"]], ids=str)
def test_an_error_that_leaves_a_doubt_gives_the_key_that_makes_a_repeat_safe(
    proxy, key, memory_of, person, refusal, faults
):
    remote = memory_of(api_url=proxy.url, api_key=key)
    proxy.plan = list(faults)

    error = refusal(remote.add, "Hello", type="message")

    assert (error.code, len(proxy.bodies)) == ("UNREACHABLE", len(faults))
    assert remote.add("Hello", type="message", idempotency_key=error.details["idempotencyKey"]).replayed
    assert person.inspect().total == 1


def test_refusals_and_files_that_may_have_arrived_are_not_sent_again(
    proxy, key, memory_of, refusal, tmp_path
):
    remote = memory_of(api_url=proxy.url, api_key=key)
    (tmp_path / "rows.jsonl").write_text('{"text": "Hello", "type": "message"}')
    assert refusal(remote.forget, "rec_missing").code == "NOT_FOUND"

    proxy.plan = [429, "drop"]
    error = refusal(remote.import_files, tmp_path / "rows.jsonl")

    assert (error.code, len(proxy.bodies)) == ("UNREACHABLE", 3)
    assert "may have been imported" in error.message


def test_a_large_file_goes_in_whole_or_not_at_all_and_exports_come_back_whole(
    serve, key, memory_of, person, refusal, tmp_path
):
    remote = memory_of(api_url=f"{serve().url}/mcp", api_key=key, home=tmp_path / "unused")
    file, rows = tmp_path / "rows.jsonl", [{"text": f"Row {n}"} for n in range(limits.IMPORT_RECORDS + 1)]
    dangling = {"text": "Last", "links": [{"kind": "relates", "recordId": "rec_missing"}]}

    file.write_text("\n".join(map(json.dumps, [*rows, dangling])))
    assert "rows.jsonl, line 1002" in refusal(remote.import_files, file).message
    file.write_text("\n".join(map(json.dumps, rows)))
    assert remote.import_files(file, dry_run=True).imported == len(rows)
    assert person.inspect().total == 0

    assert remote.import_files(file).imported == len(rows)
    assert remote.export() == person.export()
    assert not (tmp_path / "unused").exists()


def test_a_url_without_a_key_never_falls_back_to_the_local_store(proxy, memory_of, refusal, tmp_path):
    error = refusal(memory_of("planner", api_url=proxy.url, home=tmp_path / "unused").add, "Hello")

    assert (error.code, proxy.bodies) == ("UNAUTHENTICATED", [])
    assert not (tmp_path / "unused").exists()


def test_something_that_is_not_our_server_is_unreachable(proxy, key, memory_of, refusal):
    proxy.plan = [404]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{closed.getsockname()[1]}"
        errors = [refusal(memory_of(api_url=where, api_key=key).add, "Hi") for where in (proxy.url, dead)]

    assert [error.code for error in errors] == ["UNREACHABLE", "UNREACHABLE"]
    assert "HTTP 404" in errors[0].message
    assert not any("may have been" in error.message for error in errors)


def test_a_url_with_a_password_or_a_query_is_refused_and_not_repeated(proxy, key, memory_of, refusal):
    for url in (proxy.url.replace("//", "//user:hunter2@"), f"{proxy.url}/mcp?project=hunter2"):
        error = refusal(memory_of(api_url=url, api_key=key).recall)
        assert (error.code, proxy.bodies) == ("VALIDATION", [])
        assert "hunter2" not in error.message


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_remote_mcp_lists_the_nine_tools_and_takes_a_project_from_its_address(serve, server, key, mode):
    api = serve(env={"TEAMLORE_PROJECT": "the server's own", "TEAMLORE_AGENT": "nobody"})

    with (
        HttpMcp(f"{api.url}/mcp?project=shop", key, mode=mode) as shop,
        HttpMcp(f"{api.url}/mcp", key) as plain,
    ):
        listed = {tool.name: tool.input_schema for tool in shop.tools()}
        shop.call("memory_add", text="For the shop")
        plain.call("memory_add", text="For all")
        records = plain.call("memory_inspect")["records"]

    assert listed == {tool["name"]: tool["inputSchema"] for tool in server().tools()}
    assert [(r.get("project"), r["agentName"]) for r in records] == [(None, "lead"), ("shop", "lead")]


def test_doctor_checks_the_server_and_admin_commands_point_to_the_console(serve, key, cli):
    env = {"TEAMLORE_API_URL": serve().url, "TEAMLORE_API_KEY": key}

    assert "default, as lead" in cli("doctor", env=env).out
    assert "not known" in cli("doctor", env={**env, "TEAMLORE_API_KEY": "teamlore_sk_0"}, code=1).out
    assert "not known" in cli("reindex", env={**env, "TEAMLORE_API_KEY": "teamlore_sk_0"}, code=1).err
    assert "The key decides" in cli("add", "Hello", "--agent", "planner", env=env).err
    assert "console" in cli("agent", "list", env=env, code=1).err
