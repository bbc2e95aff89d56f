"""The server as a process: impatient clients, odd bytes, a store that fails, a server that hangs."""

import json
import resource
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"}


def live_ids(memory):
    return {version.record_id for version in memory.export().records if not version.deleted_at}


@pytest.mark.usefixtures("backend")
def test_calls_sent_without_waiting_are_all_answered_and_all_kept(server, planner, person):
    doomed = [planner.add(f"Old note {number}").record_id for number in range(5)]
    wire = server("--agent", "planner")

    adds, forgets = [], []
    for number in range(20):
        adds.append(wire.start("memory_add", text=f"New note {number}"))
        if number % 4 == 0:
            forgets.append(wire.start("memory_forget", recordId=doomed[number // 4]))
    last = wire.start("memory_recall", query="note")
    assert wire.end() == 0

    assert [wire.result_of(id)["deletedRecordIds"] for id in forgets] == [[id] for id in doomed]
    assert live_ids(person) == {wire.result_of(id)["recordId"] for id in adds}
    assert wire.result_of(last)["matched"] == 20


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_sqlite_write_that_the_disk_refuses_is_an_error_and_the_next_one_survives_a_kill(server, person):
    wire = server("--agent", "planner")
    before = wire.call("memory_add", text="Written before the disk failed")
    unlimited = resource.prlimit(wire.process.pid, resource.RLIMIT_FSIZE)

    resource.prlimit(wire.process.pid, resource.RLIMIT_FSIZE, (1, unlimited[1]))
    refused = wire.call("memory_add", text="Never written")
    still_answers = wire.call("memory_recall", query="disk")
    resource.prlimit(wire.process.pid, resource.RLIMIT_FSIZE, unlimited)
    after = wire.call("memory_add", text="Written afterwards")
    wire.kill()

    assert refused["error"]["code"] == "UNAVAILABLE"
    assert still_answers["matched"] == 1
    assert live_ids(person) == {before["recordId"], after["recordId"]}


def test_a_write_to_a_sqlite_store_whose_file_was_removed_is_not_confirmed(server, home):
    wire = server()
    wire.call("memory_add", text="First")

    (home / "teamlore.db").rename(home / "elsewhere")
    refused = wire.call("memory_add", text="Second")
    (home / "elsewhere").rename(home / "teamlore.db")

    assert refused["error"]["code"] == "UNAVAILABLE"
    assert wire.call("memory_add", text="Second")["replayed"] is False


@pytest.mark.usefixtures("backend")
def test_text_survives_a_locale_that_is_not_utf8_and_broken_text_is_refused_clearly(server):
    wire = server(env=ASCII_LOCALE)
    good = ["Đà Nẵng → 東京", "A pair 😀, and the six characters \\ud800"]

    for text in good:
        for escaped in (False, True):
            record_id = wire.call("memory_add", text=text, escaped=escaped)["recordId"]
            assert wire.call("memory_inspect", recordId=record_id)["records"][0]["text"] == text
    errors = [
        wire.call("memory_add", text="a\0b")["error"],
        wire.call("memory_add", text="a\ud800b", escaped=True)["error"],
        wire.call("memory_add", text="a\udce9b")["error"],
    ]

    assert [error["code"] for error in errors] == ["VALIDATION"] * 3
    for error, code_point in zip(errors, ["U+0000", "U+D800", "U+DCE9"], strict=True):
        assert f"({code_point}) at position 1" in error["message"]
    assert wire.call("memory_inspect")["total"] == 2


def test_standard_output_holds_only_json_rpc_on_a_first_start_with_debug_logging(server, model):
    wire = server("--debug", env={"TEAMLORE_EMBEDDING_MODEL": model})
    wire.tools()
    wire.call("memory_add", text="The secret ingredient is cardamom.")
    wire.call("memory_recall", query="spice")
    assert wire.call("memory_forget", recordId="rec_missing")["error"]["code"] == "NOT_FOUND"
    assert wire.end() == 0

    assert [json.loads(line)["jsonrpc"] for line in wire.lines] == ["2.0"] * 5
    assert "schema up to date" in wire.stderr
    assert "cardamom" not in wire.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc")
def test_the_wire_is_off_descriptor_0_and_an_interrupt_ends_the_server(server):
    wire = server()
    wire.call("memory_recall")

    assert Path(f"/proc/{wire.process.pid}/fd/0").readlink() == Path("/dev/null")
    wire.process.send_signal(signal.SIGINT)
    assert wire.process.wait(60) == 130
    assert "Traceback" not in wire.stderr


def test_refusals_stay_within_the_limits(server):
    wire = server()
    nested = []
    for _ in range(70):
        nested = [nested]

    many = wire.call("memory_import", records=[{"😀" * 64: 1}] * 1000)
    deep = wire.call("memory_add", text="x", tags=nested)

    assert len(json.dumps(many, ensure_ascii=False)) < 60_000
    assert (deep["error"]["code"], deep["error"]["details"]["limit"]) == ("TOO_LARGE", 64)
    assert "nearest known one is 'text'" in wire.call("memory_add", content="x")["error"]["message"]


def test_nothing_heavy_is_imported_to_list_the_tools():
    program = (
        "import sys, teamlore_cli.main, teamlore_cli.commands.mcp, teamlore_mcp.stdio, teamlore.sdk;"
        "teamlore.sdk.Memory();"
        "print(*sorted({'sqlalchemy', 'alembic', 'numpy', 'onnxruntime', 'tokenizers'} & set(sys.modules)))"
    )

    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout == b"\n"


def test_tools_are_listed_without_the_server_and_a_call_to_a_silent_one_times_out(server, home):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        wire = server(env={"TEAMLORE_API_URL": url, "TEAMLORE_API_KEY": "key", "TEAMLORE_API_TIMEOUT": "0.3"})
        assert len(wire.tools()) == 9
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            silent.accept()

        error = wire.call("memory_recall", query="anything")["error"]

    assert error["code"] == "UNREACHABLE"
    assert f"{url} did not answer within 0.3 seconds" in error["message"]
    assert not home.exists()


def test_tools_are_listed_even_when_the_store_is_broken(server, home):
    home.mkdir()
    (home / "teamlore.db").write_text("This is not a database. " * 100)
    wire = server()

    assert len(wire.tools()) == 9
    assert "damaged" in wire.call("memory_recall")["error"]["message"]


def test_arguments_that_clients_mangle_are_understood(server):
    wire = server()

    imported = wire.call(
        "memory_import", records='[{"text": "Ports", "tags": "[\\"net\\"]", "confidence": "0.5"}]'
    )
    fact = wire.call(
        "memory_add", text="The ports", factKey="ports", factValue="[1, 2]", correctsRecordId="", topic=None
    )
    recalled = wire.call("memory_recall", query="ports", limit="500", maxItems="5", types='["fact"]', asOf="")
    records = {
        record["recordId"]: record for record in wire.call("memory_inspect", includeDeleted="true")["records"]
    }

    assert (recalled["limit"], recalled["matched"]) == (500, 2)
    assert records[fact["recordId"]]["factValue"] == "[1, 2]"
    row = records[imported["recordIds"][0]]
    assert (row["tags"], row["confidence"]) == (["net"], 0.5)


@pytest.mark.usefixtures("backend")
def test_a_revoked_agents_running_server_fails_at_its_next_call_and_rotating_does_not_help(
    server, admin, refusal
):
    wire = server(env={"TEAMLORE_API_KEY": admin.create_agent("tester").key})
    assert wire.call("memory_add", text="Before")["version"] == 1

    admin.set_agent("tester", role="reader")
    assert wire.call("memory_add", text="Demoted")["error"]["code"] == "ACCESS_DENIED"
    admin.revoke_agent("tester")
    assert refusal(admin.rotate_key, "tester").code == "REVOKED"

    assert wire.call("memory_recall")["error"]["code"] == "REVOKED"


@pytest.mark.usefixtures("backend")
def test_a_running_server_embeds_what_another_process_wrote(server, memory_of, model):
    server(env={"TEAMLORE_EMBEDDING_MODEL": model}).tools()
    memory_of("planner").import_records(
        [{"text": f"Invoice batch {number} was sent."} for number in range(330)]
    )
    # Too many for this reader to embed by itself, so the note goes only through the server's work.
    reader = memory_of("builder", embedding_model=model, background=False)

    for _ in range(600):
        if not reader.recall("billing", max_items=0).notes[1:]:
            break
        time.sleep(0.1)

    assert reader.recall("billing", max_items=1).items[0].text.startswith("Invoice")
    assert reader.reindex().embedded == 0
