"""Embedding follows the write, and recall works whatever became of it."""

import shutil
import socket

import pytest

from teamlore.search.model_files import find_model

LOGIN = "Customers sign in with OAuth through Google."
PARAPHRASE = "how do users authenticate?"


@pytest.mark.usefixtures("backend")
def test_a_recall_embeds_a_small_backlog_first(memory_of, planner, model):
    planner.add(LOGIN)

    result = memory_of("builder", embedding_model=model, background=False).recall(PARAPHRASE)

    assert ([item.text for item in result.items], result.notes) == ([LOGIN], [])


@pytest.mark.usefixtures("backend")
def test_a_large_backlog_is_matched_by_words_and_reported_until_it_is_embedded(memory_of, planner, model):
    planner.import_records([{"text": LOGIN}, *({"text": f"Parcel {number} left."} for number in range(320))])
    reader = memory_of("builder", embedding_model=model, background=False)

    early = reader.recall("oauth")
    steps = []
    embedded = reader.reindex(progress=lambda step, done, total: steps.append((done, total))).embedded

    assert early.items[0].text == LOGIN
    assert "matched by words only: 321" in early.notes[0]
    assert (embedded, steps[0], steps[-1]) == (321, (0, 321), (321, 321))
    assert reader.recall(PARAPHRASE, max_items=1).items[0].text == LOGIN
    assert reader.recall("oauth").notes == []


def test_with_no_model_recall_works_by_words_and_says_so(planner):
    planner.add(LOGIN)

    result = planner.recall("oauth")

    assert [item.text for item in result.items] == [LOGIN]
    assert "words only" in result.notes[0]
    assert planner.reindex().model is None


def test_offline_recall_works_by_words_and_names_the_cause(cli, planner, tmp_path):
    planner.add(LOGIN)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = {
            "TEAMLORE_EMBEDDING_MODEL": "",
            "HF_HOME": str(tmp_path / "empty"),
            "HF_HUB_CACHE": str(tmp_path / "empty"),
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
        }
        result = cli("recall", "oauth", "--json", env=nowhere).json

    assert [item["text"] for item in result["items"]] == [LOGIN]
    assert "words only" in result["notes"][0]
    assert "cannot be downloaded" in result["notes"][0]


def test_an_english_topic_does_not_stand_for_a_text_that_the_model_cannot_read(memory_of, model):
    memory = memory_of("planner", embedding_model=model)
    memory.add("Logs go to Datadog; never log email addresses.", topic="logging")
    memory.add("我们决定用Redis做缓存", topic="cache")
    memory.add("数据库迁移必须在周五之前完成", topic="infrastructure")

    assert [item.topic for item in memory.recall("monitoring").items] == ["logging"]
    assert [item.topic for item in memory.recall("cache").items] == ["cache"]


@pytest.mark.usefixtures("backend")
def test_changing_the_model_embeds_again(memory_of, planner, model, tmp_path):
    files = find_model(model, download=False)
    other = tmp_path / "other-model"
    other.mkdir()
    shutil.copy(files.network, other / "model.onnx")
    (other / "tokenizer.json").write_bytes(files.tokenizer.read_bytes() + b"\n")
    planner.add(LOGIN)
    old, new = memory_of(embedding_model=model), memory_of(embedding_model=other)

    assert [old.reindex().embedded, old.reindex().embedded] == [1, 0]
    assert new.reindex(prune=True).embedded == 1
    assert new.recall(PARAPHRASE).items[0].text == LOGIN
    assert old.reindex().embedded == 1
