"""Each message comes in once, whatever happens to its file."""

import os
import random
import sys

import pytest
import zstandard

from teamlore import ErrorCode, TeamloreError
from tests.watch.machine import ClaudeCode, Codex, Cursor, CursorText, said

every_client = pytest.mark.parametrize("client", [ClaudeCode, Codex, Cursor, CursorText])

_opened = []
sys.addaudithook(lambda event, values: _opened[0].append(values[0]) if _opened and event == "open" else None)


def offered(watcher, monkeypatch):
    """The texts that the watcher sends to the store from now on."""
    texts, store = [], watcher.memory.import_records

    def counting(rows):
        rows = list(rows)
        texts.extend(row["text"] for row in rows)
        return store(rows)

    monkeypatch.setattr(watcher.memory, "import_records", counting)
    return texts


@pytest.mark.parametrize("client", [ClaudeCode, Codex, Cursor])
def test_after_a_restart_only_what_is_new_is_sent(backend, watching, shop, person, client, monkeypatch):
    talk = client(shop).say("a", "b")
    watching().share(shop).round()
    talk.say("c", "d")
    watcher = watching()
    sent = offered(watcher, monkeypatch)

    assert [watcher.round(), watcher.round()] == [2, 0]
    assert (sent, said(person)) == (["c", "d"], ["a", "b", "c", "d"])


@every_client
def test_a_file_written_in_pieces_of_any_size_gives_each_message_once(watching, shop, person, client):
    talk, texts = client(shop), [f"turn {number}: é€😀" for number in range(8)]
    data, chance = "".join(map(talk.next, texts)).encode(), random.Random(6)
    watcher = watching(ahead=-60).share(shop)
    while data:
        size = chance.randint(1, 200)
        talk.append(data[:size])
        data = data[size:]
        watcher = watching(ahead=-60) if chance.random() < 0.1 else watcher
        watcher.round()
    watcher.ahead = 60
    watcher.round()

    assert said(person) == texts
    assert [record.text for record in person.inspect(topic=person.export().records[0].topic).records] == texts
    assert watcher.warnings == []


def test_a_line_that_stays_half_written_comes_in_when_it_is_finished(watching, shop, person):
    talk = ClaudeCode(shop).say("a")
    rest = talk.next("b")
    talk.append(rest[:50])
    assert watching().share(shop).round() == 1

    talk.append(rest[50:])

    assert (watching().round(), said(person)) == (1, ["a", "b"])


def test_a_last_turn_without_an_end_comes_in_once_the_file_is_quiet(watching, shop, person):
    CursorText(shop).say("a", "b")
    watcher = watching(ahead=-60).share(shop)
    assert [watcher.round(), watcher.round(search=False)] == [1, 0]

    watcher.ahead += 5

    assert (watcher.round(search=False), said(person)) == (1, ["a", "b"])


@every_client
@pytest.mark.parametrize("kept", [0, 2, 4])
def test_a_rewritten_file_adds_only_its_new_messages(watching, shop, person, client, kept):
    first = ["a", "b", "c", "d"]
    client(shop).say(*first)
    watcher = watching().share(shop)
    watcher.round()
    again = client(shop)
    again.path.write_bytes(b"")
    watcher.round()
    again.say(*first[:kept], "x", "y")

    watcher.round()

    assert said(person) == [*first, "x", "y"]


def test_a_replacement_with_the_same_size_and_time_is_noticed(watching, shop, person):
    old = ClaudeCode(shop).say("a", "b").path.stat()
    watcher = watching().share(shop)
    watcher.round()
    again = ClaudeCode(shop)
    draft = again.path.with_name("draft")
    draft.write_text(again.next("a") + again.next("c"))
    os.utime(draft, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert draft.replace(again.path).stat().st_size == old.st_size

    assert (watcher.round(), said(person)) == (1, ["a", "b", "c"])


def test_codex_compresses_archives_and_resumes_a_conversation(watching, shop, person):
    talk = Codex(shop).say("a", "b")
    watcher = watching().share(shop)
    watcher.round()
    plain = talk.say("c").path.read_bytes()
    packed = talk.path.with_name(talk.path.name + ".zst")
    packed.write_bytes(zstandard.compress(plain))
    talk.path.unlink()
    assert watcher.round() == 1

    archive = talk.path.parents[4] / "archived_sessions"
    archive.mkdir()
    packed = packed.rename(archive / packed.name)
    assert watcher.round() == 0

    talk.path = packed.with_suffix("")
    packed.write_bytes(packed.read_bytes()[:40])
    talk.append(plain).say("d")
    assert (watcher.round(), said(person), watcher.warnings) == (1, ["a", "b", "c", "d"], [])


@every_client
def test_a_forgotten_message_does_not_come_back(watching, shop, person, home, client):
    talk = client(shop).say("a", "regretted", "c", "d")
    watching().share(shop).round()
    [record] = person.inspect(search="regretted").records
    person.forget(record.record_id)
    (home / "watch.db").unlink()
    talk.say("e")
    watching(agent="another").share(shop).round()
    assert said(person) == ["a", "c", "d", "e"]

    person.forget(topic=record.topic)
    (home / "watch.db").unlink()
    talk.say("f")
    watching().share(shop).round()
    assert said(person) == ["f"]


@every_client
def test_watching_and_importing_one_file_add_nothing_to_each_other(watching, shop, person, client):
    talk = client(shop).say("a", "b")
    person.import_files(talk.path)
    talk.say("c", "d")

    assert watching().share(shop).round() == 2
    assert (person.import_files(talk.path).imported, said(person)) == (0, ["a", "b", "c", "d"])


def test_bad_files_are_named_once_and_stop_nothing(watching, shop, person):
    talk = ClaudeCode(shop).say("a").append(b'{"type": "novel"}\n\xff{]\n').say("b")
    beside = talk.path.parent
    (beside / "noise.jsonl").write_bytes(random.Random(1).randbytes(5_000))
    (beside / "folder.jsonl").mkdir()
    (beside / "gone.jsonl").symlink_to("nowhere")
    (beside / "loop.jsonl").symlink_to("loop.jsonl")
    os.mkfifo(beside / "pipe.jsonl")
    cut = Codex(shop).say("c", "d")
    whole, packed = zstandard.compress(cut.path.read_bytes()), cut.path.with_suffix(".jsonl.zst")
    cut.path.unlink()
    packed.write_bytes(whole[:60])
    watcher = watching().share(shop)

    watcher.round()
    watcher.ahead += 600
    watcher.round()

    assert said(person) == ["a", "b"]
    for expected in (
        '"novel" (1)',
        "line 3 was left out",
        "cut short",
        "loop.jsonl: The file cannot be read",
    ):
        assert sum(expected in warning.replace("'", '"') for warning in watcher.warnings) == 1, (
            watcher.warnings
        )
    packed.write_bytes(whole)
    assert watcher.round() == 2


def test_a_refused_message_holds_up_no_other_and_is_offered_at_the_next_start(
    watching, shop, person, monkeypatch
):
    ClaudeCode(shop).say("a", "b", "odd", "d", "e")
    watcher = watching().share(shop)
    store = watcher.memory.import_records
    monkeypatch.setattr(
        watcher.memory,
        "import_records",
        lambda rows: store([row | {"confidence": 7} if row["text"] == "odd" else row for row in rows]),
    )

    assert watcher.round() == 4
    [warning] = watcher.warnings
    assert "line 3) was refused" in warning
    assert watching().round() == 1


def test_a_file_that_a_gateway_never_lets_through_holds_up_no_other(watching, shop, refusal, monkeypatch):
    os.utime(ClaudeCode(shop, "old").say("blocked").path, (1e9, 1e9))
    ClaudeCode(shop, "new").say("fine")
    watcher = watching().share(shop)
    store = watcher.memory.import_records

    def gateway(rows):
        if (rows := list(rows))[0]["text"] == "blocked":
            raise TeamloreError(ErrorCode.UNREACHABLE, "The server answered HTTP 403.")
        return store(rows)

    monkeypatch.setattr(watcher.memory, "import_records", gateway)
    refusal(watcher.round)
    refusal(watcher.round)
    assert watcher.imported == 1

    monkeypatch.setattr(watcher.memory, "import_records", store)
    assert watcher.round() == 1


def test_what_is_said_while_the_database_is_down_comes_in_afterwards(
    own_postgres, watching, shop, refusal, monkeypatch
):
    monkeypatch.setenv("TEAMLORE_DATABASE_URL", own_postgres.new_database())
    talk = Codex(shop).say("a")
    watcher = watching().share(shop)
    watcher.round()
    own_postgres.stop()
    talk.say("b")
    assert refusal(watcher.round).code == "UNAVAILABLE"

    own_postgres.start()

    assert (watcher.round(), said(watcher.memory)) == (1, ["a", "b"])


@pytest.mark.parametrize("running", [True, False])
def test_what_a_restore_discards_comes_in_again_unless_it_was_forgotten(
    watching, shop, person, cli, tmp_path, running
):
    talk = ClaudeCode(shop).say("a")
    watcher = watching().share(shop)
    watcher.round()
    cli("backup", str(tmp_path / "backup"))
    talk.say("regretted", "c")
    watcher.round()
    person.forget(person.inspect(search="regretted").records[0].record_id)
    cli("restore", str(tmp_path / "backup"), "--yes")
    assert said(person) == ["a"]

    if running:
        ClaudeCode(shop, "another").say("d")
    (watcher if running else watching()).round()

    assert said(person) == (["a", "c", "d"] if running else ["a", "c"])


def test_old_files_are_not_opened_again_and_their_text_is_not_kept(watching, folder, shop, home):
    for client in (ClaudeCode, Codex, Cursor, CursorText):
        client(shop).say("a distinctive prompt", "a distinctive reply")
        client(folder("diary")).say("a distinctive secret")
    _opened.append(opened := [])
    try:
        watching().share(shop).round()
        at_first = {path for path in map(str, opened) if path.endswith((".jsonl", ".txt"))}
        opened.clear()
        watching().round()
    finally:
        _opened.clear()

    assert len(at_first) == 6
    assert not at_first.intersection(map(str, opened))
    assert b"distinctive" not in (home / "watch.db").read_bytes()
    assert (home / "watch.db").stat().st_mode & 0o077 == 0
