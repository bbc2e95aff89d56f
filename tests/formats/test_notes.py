import pytest

from teamlore.formats import note_sections
from teamlore.formats.writing import write_export
from tests.formats.other_tools import NOTES
from tests.memory.replies import texts


def read(files, content, name="CLAUDE.md"):
    return [record["text"] for record in files.records(content, name)]


def recalled(memory, topic="Tests"):
    return texts(memory.recall(topic=topic))


@pytest.mark.parametrize("name", ["CLAUDE.md", "notes"])
def test_each_section_is_a_record_under_its_headings(files, name):
    more = (
        "\n<!-- for people -->\n\n---\n\n## Never force-push\n\nStyle\n-----\n### Python\n* Ruff\n\n[a]: b\n"
    )
    assert [(record["topic"], record["text"]) for record in files.records(NOTES + more, name)] == [
        ("Shop", "Shop\n\nWe sell tea."),
        ("Tests", "Shop > Tests\n\nRun:\n\n```sh\n# all of them\n\nmake test\n```"),
        ("Never force-push", "Shop > Never force-push"),
        ("Python", "Shop > Style > Python\n\n* Ruff\n\n[a]: b"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "| Note | Topic |\n|---|---|\n| a | b |",
        '```json\n{"port": 1}\n```\nUse that.',
        "[[Wiki]] links",
        "user:\nis the key in the YAML",
    ],
)
def test_notes_that_begin_like_another_format_are_still_notes(files, text):
    assert read(files, text) == [text]


@pytest.mark.parametrize(
    "text", ["| text | topic |\n|---|---|\n| One | a |\n", '```json\n[{"text": "One"}]\n```']
)
def test_records_pasted_into_a_markdown_file_are_still_records(files, text):
    assert read(files, text) == ["One"]


def test_a_long_section_is_cut_between_items_and_long_code_is_fenced_again(files):
    items = [f"- Rule {n} {'x' * 90}\n  - with its reason" for n in range(30)]
    parts = read(files, "# Rules\n" + "\n".join(items))
    assert len(parts) == 3
    assert "\n".join(part.removeprefix("Rules\n\n") for part in parts) == "\n".join(items)
    assert all(part.startswith("Rules\n\n- Rule") for part in parts)
    code = read(files, "~~~py\n" + "print(1)\n" * 3000 + "~~~\n")
    assert all(part.startswith("~~~py\nprint") and part.endswith(")\n~~~") for part in code)
    assert "".join(code).count("print(1)") == 3000


@pytest.mark.parametrize(
    ("setting", "scope"),
    [("scope: frontend", None), ("scope: private", "private"), ("visibility: hidden", "private")],
)
def test_front_matter_only_decides_who_reads(files, setting, scope):
    (record,) = files.records(f"---\ntitle: A\n{setting}\n---\nUse tabs.\n", "rule.mdc")
    assert (record["text"], record.get("scope")) == ("Use tabs.", scope)


def test_an_edit_is_a_new_version_and_a_removed_section_expires_until_it_returns(files, person):
    path = files.save(NOTES, "CLAUDE.md")
    first = person.import_files(path)
    assert person.import_files(path).imported == 0

    edited = person.import_files(files.save(NOTES.replace("make test", "pytest"), "CLAUDE.md"))
    assert edited.record_ids == first.record_ids[1:]
    assert ["pytest" in text for text in recalled(person)] == [True]

    removed = person.import_files(files.save("# Shop\n\nWe sell tea.", "CLAUDE.md"))
    assert "and so expired: 1" in removed.warnings[0]
    assert (recalled(person), len(recalled(person, "Shop"))) == ([], 1)
    assert person.import_files(path).warnings == []

    assert person.import_files(files.save(NOTES, "CLAUDE.md")).record_ids == first.record_ids[1:]
    assert ["make test" in text for text in recalled(person)] == [True]


def test_a_copy_adds_nothing_and_no_other_file_or_author_loses_a_section(files, person, memory_of):
    person.import_files(files.save(NOTES, "CLAUDE.md"))
    assert person.import_files(files.save(NOTES, "AGENTS.md")).imported == 0
    (files.folder / "other").mkdir()
    assert person.import_files(files.save("# Shop\n\nWe sell hats.", "other/CLAUDE.md")).imported == 1
    memory_of(project="fork").import_files(files.save("# Fork", "CLAUDE.md"))
    memory_of("planner").import_files(files.save("# Mine", "CLAUDE.md"))
    assert (len(recalled(person)), len(recalled(person, "Shop"))) == (1, 2)


def test_an_export_of_some_sections_expires_no_others(files, person):
    person.import_files(files.save(NOTES, "CLAUDE.md"))
    with (files.folder / "part.json").open("w") as file:
        write_export(person.export(topic="Shop"), "json", file)
    person.import_files(files.folder / "part.json")
    assert len(recalled(person)) == 1


def test_hiding_a_file_also_hides_the_sections_that_it_lost(files, person, builder):
    person.import_files(files.save(NOTES, "CLAUDE.md"))
    person.import_files(path := files.save("# Shop\n\nWe sell tea.", "CLAUDE.md"))
    assert builder.inspect().total == 2
    person.import_files(path, scope="private")
    assert builder.inspect().total == 0


def test_a_new_or_renamed_section_of_a_private_file_is_private(backend, files, person, builder):
    person.import_files(files.save(NOTES, "CLAUDE.md"), scope="private")
    edited = files.save("# Plans\n\nWe move.\n\n" + NOTES.replace("Tests", "Checks"), "CLAUDE.md")
    summary = person.import_files([edited, files.save("# Open\n\nFor all.", "open.md")]).summary
    assert (summary.private, summary.shared, builder.inspect().total) == (2, 1, 1)


def test_a_small_file_of_very_many_parts_is_refused_before_it_fills_the_memory(files, monkeypatch):
    assert "1,000,000 lines" in files.refusal("# Notes" + "\n" * 1_000_001, "NOTES.md", code="TOO_LARGE")

    monkeypatch.setattr(note_sections, "_MOST_PARTS", 30)
    assert len(read(files, "# Heading\n" * 10)) == 10
    assert "30 pieces of Markdown" in files.refusal("# Heading\n" * 11, "NOTES.md", code="TOO_LARGE")
