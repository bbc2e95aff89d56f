"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from docs import generate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def test_generated_pages_are_current():
    for name, text in generate.pages().items():
        assert (generate.FOLDER / name).read_text("utf-8") == text, "run: make docs"


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(code, id=f"{page.name}-{n}")
        for page in PAGES
        for n, code in enumerate(blocks(page, "python"))
    ],
)
def test_a_python_example_runs(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")


def test_the_readmes_commands_run(cli):
    lines = [line for block in blocks(ROOT / "README.md", "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("teamlore ")]

    printed = {command[0]: cli(*command).out for command in commands}

    assert "disputed" in printed["recall"]
    assert "teamlore resolve con_" in printed["conflicts"]
    assert "is connected" in printed["connect"]


def test_links_between_pages_lead_to_a_page_and_heading():
    links = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    ]
    assert links
    for page, file, anchor in links:
        text = (page.parent / file if file else page).read_text("utf-8", "replace")
        headings = [title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.MULTILINE)]
        assert not anchor or anchor in headings, (page.name, file, anchor)
