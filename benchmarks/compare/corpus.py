"""Records of real text, and questions that they answer.

The text is documentation. Types, speakers, times and facts are dealt out by a seeded generator.
"""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.compare.documentation import PACKAGES, Passage, passages_of
from benchmarks.datasets import Dataset, LabelledQuestion, Row, read_datasets, write_dataset

SEED = 7
RECORDS = 100_000
SPARE = 2_000
"""Further records, which no store is loaded with, for single writes."""

_NAME = "documentation"
_SHORTEST, _LONGEST = 60, 600
# The two cloud providers' references would otherwise be nine tenths of the text.
_MOST_FROM_A_PACKAGE = 30_000
_MOST_ON_A_SUBJECT = 400
_RUN = 24
_ASKED_SHARE = 0.5
_TYPES = ("fact", "fact", "decision", "result", "hypothesis")
_AGENTS = ("planner", "builder", "reviewer", "tester", "researcher")
_BEGINNING = datetime(2025, 1, 1, tzinfo=UTC)
_SENTENCE_END = re.compile(r"(?<=[a-z)][.?!]) (?=[A-Z])")


@dataclass(frozen=True)
class _Text:
    text: str
    question: str | None
    """The sentence that stood before it, and that no record holds."""


@dataclass(frozen=True)
class Corpus:
    """A store of some size holds the first records, so each is a sample of the whole."""

    records: list[Row]
    spare: list[Row]
    labelled: list[LabelledQuestion]

    def questions(self, size: int, count: int) -> list[LabelledQuestion]:
        """A seeded choice among those that the first `size` records answer."""
        held = {record["source"] for record in self.records[:size]}
        answered = [asked for asked in self.labelled if asked.evidence[0] in held]
        return random.Random(SEED).sample(answered, min(count, len(answered)))


def load_corpus(folder: Path) -> Corpus:
    """Makes it on first use, from 150 MB of wheels."""
    if not (folder / f"{_NAME}.records.jsonl").exists():
        packages = (passages_of(package, folder / "wheels") for package in PACKAGES)
        write_dataset(make_dataset(packages, RECORDS + SPARE), folder)
    [dataset] = read_datasets(folder)
    return Corpus(dataset.records[:RECORDS], dataset.records[RECORDS:], dataset.questions)


def make_dataset(packages: Iterable[Iterable[Passage]], count: int) -> Dataset:
    """Runs of texts on one subject, in random order. Half are conversations, and half are notes."""
    generator = random.Random(SEED)
    seen: set[str] = set()
    runs = [run for passages in packages for run in _runs(passages, seen, generator)]
    generator.shuffle(runs)
    records: list[Row] = []
    questions = []
    for number, (subject, texts) in enumerate(runs):
        is_conversation, agent = generator.random() < 0.5, generator.choice(_AGENTS)
        for turn, text in enumerate(texts):
            moment = _BEGINNING + timedelta(hours=2 * number, minutes=turn)
            source = f"r{len(records)}"
            record = {"text": text.text, "source": source, "occurredAt": f"{moment:%Y-%m-%dT%H:%M:%SZ}"}
            if is_conversation:
                speaker = agent if turn % 2 else "user"
                record |= {"type": "message", "topic": f"{subject}-{number}", "claimedAuthor": speaker}
            else:
                record |= {"type": generator.choice(_TYPES), "topic": subject, "claimedAuthor": agent}
                if generator.random() < 0.1:
                    key, value = f"{subject}.setting{generator.randrange(200)}", generator.choice("aaab")
                    record |= {"factKey": key, "factValue": value}
            records.append(record)
            questions += [LabelledQuestion(text.question, (source,))] if text.question else []
    if len(records) < count:
        raise ValueError(f"The packages hold {len(records):,} texts, and {count:,} are needed.")
    kept = {record["source"] for record in records[:count]}
    return Dataset(_NAME, records[:count], [asked for asked in questions if asked.evidence[0] in kept])


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def _runs(
    passages: Iterable[Passage], seen: set[str], generator: random.Random
) -> list[tuple[str, list[_Text]]]:
    subjects: dict[str, list[_Text]] = defaultdict(list)
    for passage in passages:
        subjects[passage.subject] += _texts(passage, seen, generator)
    runs = []
    for subject, texts in subjects.items():
        own = [(subject, texts[start : start + _RUN]) for start in range(0, len(texts), _RUN)]
        runs += generator.sample(own, min(len(own), _MOST_ON_A_SUBJECT // _RUN))
    return generator.sample(runs, min(len(runs), _MOST_FROM_A_PACKAGE // _RUN))


def _texts(passage: Passage, seen: set[str], generator: random.Random) -> Iterator[_Text]:
    """A paragraph a text. A short opening sentence is sometimes held back, to ask for what follows it."""

    def is_new(text: str) -> bool:
        # References repeat themselves, with another name at the end.
        opening = re.sub(r"\W", "", text.lower())[:80]
        known = opening in seen
        seen.add(opening)
        return not known

    if not passage.paragraphs:
        return
    first, *rest = sentences(passage.paragraphs[0])
    following = [" ".join(rest), *passage.paragraphs[1:]] if rest else passage.paragraphs[1:]
    question = None
    can_ask = 5 <= len(first.split()) <= 16 and following and len(following[0]) >= 2 * _SHORTEST
    if can_ask and generator.random() < _ASKED_SHARE and is_new(first):
        question = first.rstrip(".:")
    for paragraph in following if question else passage.paragraphs:
        text = _cut(paragraph)
        if len(text) >= _SHORTEST and is_new(text):
            yield _Text(text, question)
        question = None


def _cut(paragraph: str) -> str:
    """At the end of a sentence, or else of a word."""
    if len(paragraph) <= _LONGEST:
        return paragraph
    *whole, _ = sentences(paragraph[:_LONGEST])
    return " ".join(whole) or paragraph[:_LONGEST].rpartition(" ")[0]


def write_records(records: Iterable[Row], path: Path) -> Path:
    """As `teamlore import` reads them."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return path
