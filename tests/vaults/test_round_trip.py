"""Memory into a vault or a pack, and back."""

import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamlore.formats.keepsake import tags
from tests.vaults.others import ANOTHER, cell, data_of, opened, pack, put, vault

FIELDS = {
    "text": "  Cafe\u0301 runs PostgreSQL.\r\n",
    "topic": "Données / İstanbul",
    "type": "decision",
    "project": "Atlas",
    "tags": ["DB", "plain tag", "teamlore:scope=private", "50%41", "ΟΔΟΣ"],
    "source": "C:\\Users\\Ann\\adr-7.md",
    "confidence": 0.85,
    "occurred_at": "2026-02-03T04:05:06.789123Z",
    "expires_at": "2999-01-01T00:00:00Z",
    "fact_key": "DB.Engine",
    "fact_value": "PostgreSQL  16.10=%41\n" + "Ü" * 1900,
    "fact_context": "Staging",
}


def said(memory):
    return [{name: getattr(record, name) for name in FIELDS} for record in memory.export().records]


def texts(memory):
    return sorted(record.text for record in memory.export(include_versions=False).records if record.text)


def tidied_by_keepsake(labels):
    return list(dict.fromkeys(unicodedata.normalize("NFC", label).strip().lower() for label in labels))


@pytest.mark.parametrize("write", ["seal out", "pack -o out"])
def test_every_field_comes_back_exactly(write, memory_of, command):
    memory_of("Planner One").add(**FIELDS)
    memory_of("Planner One").add("A global record.")
    command(f"vault {write}")
    there = memory_of(workspace="there", project="another")

    result = there.import_files("out")

    assert (result.imported, result.warnings) == (2, [])
    assert said(there) == said(memory_of())
    assert {record.claimed_author for record in there.export().records} == {"Planner One"}
    assert there.import_files("out").imported == memory_of().import_files("out").imported == 0


@given(st.text(min_size=1), st.lists(st.text(min_size=1), unique=True, max_size=4))
def test_tags_survive_keepsakes_writers(value, labels):
    written = [*map(tags.label_tag, labels), tags.field_tag("topic", value)]

    assert tags.split(tidied_by_keepsake(written)) == ({"topic": value}, labels)


def test_an_old_vault_undoes_no_correction_and_no_forget(backend, planner, person, memory_of, command):
    kept, gone = (planner.add(text).record_id for text in ("Ships on Monday.", "The door code is 4711."))
    command("vault seal old")
    planner.add("Ships on Friday.", corrects_record_id=kept, scope="private")
    planner.forget(gone)
    before = person.export().records

    assert [memory.import_files("old").imported for memory in (person, planner)] == [0, 0]
    assert person.export().records == before


def test_a_later_vault_corrects_what_an_earlier_one_brought(planner, memory_of, command):
    there = memory_of(workspace="there")
    record = planner.add("Ships on Monday.").record_id
    for text in ("Ships on Tuesday.", "Ships on Friday."):
        planner.add(text, corrects_record_id=record)
        command("vault pack -o out --force")
        there.import_files("out")

    assert texts(there) == ["Ships on Friday."]


def test_records_that_return_through_another_workspace_are_known(backend, person, memory_of, command):
    gone = person.add("The door code is 4711.").record_id
    person.add("Ships on Monday.")
    command("vault pack -o ours")
    there = memory_of(workspace="there")
    there.import_files("ours")
    there.add("Theirs alone.")
    command("vault pack -o theirs --workspace there")
    command("vault merge theirs ours -o both")
    person.forget(gone)

    assert person.import_files("theirs").imported == 1
    assert texts(person) == ["Ships on Monday.", "Theirs alone."]
    assert memory_of(workspace="third").import_files("both").imported == 3


def test_another_programs_cells_are_not_repeated_or_revived(person, planner, command):
    file = put("theirs", vault([cell(1, "One."), cell(2, "Two.", createdAt="1970-01-01T00:00:00.000Z")]))
    first = planner.import_files(file)
    planner.forget(first.record_ids[0])
    command("vault pack -o ours")

    assert [memory.import_files([file, "ours"]).imported for memory in (planner, person)] == [0, 0]
    assert texts(person) == ["Two."]
    assert said(person)[1]["occurred_at"].year == 2026


@pytest.fixture
def every_kind(planner, builder, person):
    planner.add("private", scope="private")
    planner.add("messages", type="message")
    planner.add("expired", expires_at="2026-03-02")
    old = planner.add("superseded").record_id
    planner.add("successor", links=[{"kind": "updates", "record_id": old}])
    chosen = planner.add("upheld", fact_key="cache", fact_value="Redis").record_id
    builder.add("overruled", fact_key="cache", fact_value="Memcached")
    person.resolve(person.conflicts()[0].id, chosen_record_id=chosen, rationale="Measured.")
    person.forget(planner.add("forgotten").record_id)


def test_only_shared_and_current_records_go_unless_asked(every_kind, command):
    kinds = ["private", "messages", "expired", "overruled", "superseded"]

    def packed(options):
        return {cell["text"] for cell in data_of(command(f"vault pack {options}").out)}

    assert command("vault seal out --json").json["leftOut"] == dict.fromkeys(kinds, 1)
    assert {cell["text"] for cell in opened("out")} == packed("") == {"successor", "upheld"}
    for kind in kinds:
        assert packed(f"--include {kind}") == {"successor", "upheld", kind}
    assert packed("--include all --agent builder") == {"successor", "upheld", *kinds[1:]}
    command("vault pack --include secrets", code=2)


def test_a_private_record_stays_private_and_a_dispute_opens_again(every_kind, memory_of, command):
    command("vault pack -o out --include all")

    result = memory_of("importer", workspace="there").import_files("out")

    assert "private" in texts(memory_of("importer", workspace="there"))
    assert "private" not in texts(memory_of("other", workspace="there"))
    assert [conflict.status for conflict in result.conflicts] == ["open"]
    assert any("overruled" in warning for warning in result.warnings)


def test_cells_that_do_not_fit_a_record_are_mended(person):
    long = "A sentence of a long answer. " * 2000 + "End."
    labels = ["x" * 150, " ", *map(str, range(60))]
    file = put("odd", vault([cell(1, long), cell(2, "nul \0 half \ud83d", tags=labels)]))

    result = person.import_files(file)

    records = sorted(person.export().records, key=lambda record: record.external_id)
    assert "".join(record.text for record in records[:-1]) == long
    assert records[-1].text == "nul \ufffd half \ufffd"
    assert records[-1].tags == ["x" * 100, *map(str, range(49))]
    assert (len(result.warnings), person.import_files(file).imported) == (4, 0)


def test_no_cut_leaves_a_part_of_a_credential(person):
    key = "-----BEGIN PRIVATE KEY-----\n" + "SECRETSECRETSECRET\n" * 90 + "-----END PRIVATE KEY-----"
    text = "word " * 3100 + key + " word" * 2000
    tag = "x" * 70 + " ghp_" + "SECRET" * 6

    person.import_files(put("long", vault([cell(1, text, tags=[tag])])))

    export = person.export()
    assert len(export.records) == 2
    assert "SECRET" not in export.to_json()


def test_a_tag_cannot_replace_the_text_that_people_read(person):
    file = put("pack", pack([cell(1, "Harmless.", tags=["teamlore:text=other", "teamlore:mood=glad"])]))

    assert "'mood'" in person.import_files(file).warnings[0]
    assert texts(person) == ["Harmless."]


def test_several_vaults_import_together_or_not_at_all(person, refusal):
    both = [put("one", vault([cell(1, "One.")])), put("two", vault([cell(2, "Two.")], ANOTHER))]

    assert "two: wrong passphrase" in refusal(person.import_files, both).message
    assert person.import_files(both, passphrase=ANOTHER).imported == 2


def test_sealing_and_importing_work_against_a_server(admin, serve, planner, command):
    planner.add("Ships on Monday.", topic="Release")
    key = admin.create_agent("remote", role="lead").key
    remote = {"TEAMLORE_API_URL": serve().url, "TEAMLORE_API_KEY": key, "TEAMLORE_HOME": str(Path("away"))}
    put("theirs", vault([cell(1, "One.")]))

    assert command("vault seal out --json", **remote).json["cells"] == 1
    assert command("import out theirs --json", **remote).json["imported"] == 1
    assert texts(planner) == ["One.", "Ships on Monday."]
