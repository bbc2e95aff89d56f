"""Files that are damaged, unfinished, foreign, huge or saved in another way."""

import json
import tracemalloc

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.contract import limits
from teamlore.contract.requests import ImportRecord
from teamlore.errors import TeamloreError
from tests.transcripts.samples import KINDS, claude, jsonl, transcript

TURNS = [("Où est le café?", "Là-bas.")]
SAID = [("user", "Où est le café?"), ("assistant", "Là-bas.")]
ROLLOUT = transcript("codex-events", TURNS).encode()


def test_unknown_and_damaged_lines_are_counted(files):
    odd = jsonl({"type": "new"}, {"type": "new"}, {}) + '{"type": "us\n[1]\n' + "[" * 20_000 + "\n"
    assert files.said(odd + transcript("claude-code", TURNS)) == SAID
    assert files.warnings == [
        "session.jsonl: left out as unknown: 'new' (2), without a type (1).",
        "session.jsonl: 3 lines were left out, the first being line 4: damaged, or not a JSON object.",
    ]


@pytest.mark.parametrize("kind", ["claude-code", "cursor", "cursor-text"])
def test_a_last_line_that_stops_within_a_character_is_left_with_a_warning(files, kind):
    whole = transcript(kind, TURNS).encode()
    assert files.said(whole[: whole.index("à".encode()) + 1]) == SAID[:1]
    assert "cut short or still being written" in files.warnings[0]


@pytest.mark.parametrize("kind", KINDS[:4])
@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n"), ("utf-8", "\r")]
)
def test_a_file_that_an_editor_saved(files, kind, encoding, line_end):
    assert files.said(transcript(kind, TURNS).strip().replace("\n", line_end).encode(encoding)) == SAID


def test_a_compressed_file_may_have_several_frames(files):
    packed = zstandard.compress(ROLLOUT[:300]) + zstandard.compress(ROLLOUT[300:])
    assert files.records(packed, "a.jsonl.zst") == files.records(ROLLOUT, "a.jsonl")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zstandard.compress(ROLLOUT)[:-5], "cut short"),
        (zstandard.compress(ROLLOUT) + b"and more bytes", "damaged"),
        (zstandard.compress(b"text\nA note\n"), "is no transcript"),
    ],
    ids=["cut", "damaged", "foreign"],
)
def test_a_compressed_file_is_refused_with_the_cause(files, content, cause):
    assert cause in files.refusal(content, "a.jsonl.zst")


def test_a_bomb_is_refused_without_being_held(files):
    bomb = zstandard.compress(ROLLOUT) + zstandard.compress(b"a" * 2**24) * 200
    tracemalloc.start()
    try:
        assert "unpacks to more than" in files.refusal(bomb, "a.jsonl.zst", code="TOO_LARGE")
        assert tracemalloc.get_traced_memory()[1] < 100 * 2**20
    finally:
        tracemalloc.stop()


def test_a_line_that_is_too_large_is_passed_over(files):
    long, crowded = "a" * limits.TRANSCRIPT_LINE_BYTES, [0] * limits.TRANSCRIPT_LINE_VALUES
    huge = jsonl(claude(1, "user", long), claude(2, "user", crowded))
    assert files.said(huge + transcript("claude-code", TURNS)) == SAID
    assert "2 lines were left out, the first being line 1: too large to read" in files.warnings[0]


def test_other_files_are_not_taken_for_transcripts(files):
    note = {"type": "fact", "text": "A note", "sessionId": "s"}
    assert files.records(jsonl(note))[0]["type"] == "fact"
    assert "unknown" in files.refusal("user:\n  name: ann\nassistant:\n  name: bo\n", "a.yaml")


@pytest.mark.parametrize("kind", ["claude-code", "cursor", "codex-events"])
def test_a_reformatted_transcript_is_refused_as_one(files, kind):
    lines = transcript(kind, TURNS)
    entries = [json.loads(line) for line in lines.splitlines()]
    indented = "\n".join(json.dumps(entry, indent=2) for entry in entries)
    for content in (entries, indented, f"```json\n{lines}```\n"):
        assert "Import the client's own file" in files.refusal(content)


@settings(max_examples=200)
@given(kind=st.sampled_from(KINDS), packed=st.booleans(), data=st.data())
def test_any_damage_gives_records_or_a_refusal_that_names_the_file(files, kind, packed, data):
    whole = transcript(kind, TURNS * 2).encode()
    whole = zstandard.compress(whole) if packed else whole
    at, lost = data.draw(st.integers(0, len(whole))), data.draw(st.integers(0, 40))
    damaged = whole[:at] + data.draw(st.binary(max_size=4)) + whole[at + lost :]
    try:
        rows = files.rows(damaged)
    except TeamloreError as error:
        said = [error.message]
    else:
        assert all(ImportRecord.parse(row.data).text for row in rows)
        said = [row.place for row in rows] + files.warnings
    assert said
    assert all(words.startswith("session.jsonl") and words.isprintable() for words in said)
