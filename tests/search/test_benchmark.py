"""The benchmark's own code, on made-up files in the shape of the upstream ones."""

import json

from benchmarks.datasets import LabelledQuestion, from_gitbugs, from_locomo, read_datasets, write_dataset
from benchmarks.datasets_team import team_datasets
from benchmarks.fit import Fitter
from benchmarks.recall import Tally, score

CONVERSATION = {
    "qa": [
        {"question": "What does Ann keep?", "answer": "Bees", "evidence": ["D10:1; D2:1"], "category": 1},
        {"question": "Never said", "adversarial_answer": "No", "evidence": ["D2:1"], "category": 5},
        {"question": "No such turn", "answer": 1, "evidence": ["D9:9"], "category": 2},
    ],
    "conversation": {
        "speaker_a": "Ann",
        "session_10_date_time": "12:05 am on 1 June, 2023",
        "session_10": [{"speaker": "Ann", "dia_id": "D10:1", "text": "The bees I keep swarmed."}],
        "session_2_date_time": "1:56 pm on 8 May, 2023",
        "session_2": [
            {"speaker": "Ann", "dia_id": "D2:1", "text": "I keep bees.", "blip_caption": "a hive"},
            {"speaker": "Bo", "dia_id": "D2:2", "text": "Nice!"},
        ],
        "session_11_date_time": "1:00 pm on 2 June, 2023",
    },
}


def conversation(folder):
    (folder / "locomo10.json").write_text(json.dumps([CONVERSATION] * 2))
    (dataset,) = from_locomo(folder / "locomo10.json", 1)
    return dataset


def test_a_conversation_becomes_messages_and_questions(tmp_path):
    dataset = conversation(tmp_path)
    assert [record["source"] for record in dataset.records] == ["D2:1", "D2:2", "D10:1"]
    assert dataset.records[0] == {
        "type": "message",
        "text": "Ann: I keep bees.",
        "topic": "s2",
        "claimedAuthor": "Ann",
        "occurredAt": "2023-05-08T13:56:00Z",
        "source": "D2:1",
    }
    assert dataset.questions == [LabelledQuestion("What does Ann keep?", ("D10:1", "D2:1"), 1)]
    write_dataset(dataset, tmp_path / "sets")
    assert read_datasets(tmp_path / "sets") == [dataset]


def test_a_later_duplicate_asks_for_the_earlier_report(tmp_path):
    (tmp_path / "kite_bugs.csv").write_text(
        "Summary,Issue id,Description\n"
        'Build fails,9,"See https://example.org/log\n\nin /home/kim/kite, says kim@example.org"\n'
        "Broken build,10,Again\nNo build,11,\nTypo,12,\n"
    )
    (tmp_path / "pairs.csv").write_text('Issue id,Duplicate id\n9,"10, 11"\n10,9\n12,404\n')
    dataset = from_gitbugs(tmp_path / "kite_bugs.csv", tmp_path / "pairs.csv")
    assert dataset.name == "bugs-kite"
    assert [record["text"] for record in dataset.records] == [
        "Build fails. See URL/log in HOME/kite, says EMAIL",
        "Typo.",
    ]
    assert dataset.questions == [
        LabelledQuestion("Broken build", ("9",)),
        LabelledQuestion("No build", ("9",)),
    ]


def test_fitted_weights_score_a_set_through_the_sdk(request, backend, model, tmp_path):
    dataset, fitter = conversation(tmp_path), Fitter([conversation(tmp_path)])
    assert fitter.fit().sets["messages"]["named_author"] > 0
    assert fitter.fit(without=team_datasets()[0].name).sets["records"] != fitter.fit().sets["records"]
    (tmp_path / "weights.json").write_text(fitter.fit().to_json())
    tally, foreign = Tally(), ["which TLS version does the gateway require"]
    server = request.getfixturevalue("postgres").url() if backend == "postgresql" else None
    score(dataset, foreign, model, tmp_path / "weights.json", tally, server)
    assert tally == Tally(recall=[1.0], own_unanswered=[False], foreign_unanswered=[True])
