import numpy as np
import pytest

from benchmarks.compare.corpus import Corpus, make_dataset
from benchmarks.compare.documentation import Passage
from benchmarks.compare.recombining import Recombiner


def passage(number):
    body = f"Part {number} takes its input from the part before it. " + "It then passes the result on. " * 3
    return Passage(f"module{number % 20}", [f"Make the part that is called {number}.", body.strip()])


@pytest.fixture(scope="module")
def dataset():
    return make_dataset([[passage(number) for number in (*range(200), *range(200))]], 200)


def test_records_are_distinct_and_of_both_kinds(dataset):
    assert len({record["text"] for record in dataset.records}) == 200
    assert {"message", "fact"} <= {record["type"] for record in dataset.records}


def test_a_store_is_asked_what_it_answers_and_does_not_quote(dataset):
    texts = {record["source"]: record["text"] for record in dataset.records[:50]}
    questions = Corpus(dataset.records, [], dataset.questions).questions(50, 10)
    assert len(questions) == 10
    for asked in questions:
        assert texts[asked.evidence[0]].startswith(f"Part {asked.question.split()[-1]} ")
        assert not any(asked.question in record["text"] for record in dataset.records)


def test_recombined_records_repeat_with_the_seed_and_share_no_vector(dataset):
    vectors = np.random.default_rng(0).standard_normal((200, 32), np.float32)
    rows, made = Recombiner(dataset.records, vectors).part(100, 700)
    again = Recombiner(dataset.records, vectors).part(100, 700)
    assert (rows, made.tolist()) == (again[0], again[1].tolist())
    assert rows[:100] == dataset.records[100:]
    assert len({row["source"] for row in rows}) == len(np.unique(made, axis=0)) == 600
    assert np.linalg.norm(made[100:], axis=1) == pytest.approx(1, abs=1e-5)
