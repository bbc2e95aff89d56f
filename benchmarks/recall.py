"""Score recall through the public SDK: `python -m benchmarks.recall`.

The score is evidence recall@10: the share of a question's labelled records among the first ten items.
Each set is ranked with weights fitted without its questions.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.table import Table

from benchmarks.datasets import DEFAULT_FOLDER, Dataset, read_datasets, write_dataset
from benchmarks.datasets_team import team_datasets, unrelated_questions
from benchmarks.fit import Fitter
from benchmarks.stores import add_postgres_option, new_store, server_for
from teamlore import Memory
from teamlore.contract.fields import RecordType
from teamlore.search.embedder import DEFAULT_MODEL, load_embedder

_MODELS = {"default": DEFAULT_MODEL, "none": "none"}


@dataclass
class Tally:
    """One number from 0 to 1 for each question asked."""

    recall: list[float] = field(default_factory=list)
    own_unanswered: list[bool] = field(default_factory=list)
    foreign_unanswered: list[bool] = field(default_factory=list)


def score(
    dataset: Dataset,
    foreign: Sequence[str],
    model: str,
    weights: Path | None,
    tally: Tally,
    server: str | None = None,
) -> None:
    """Ask a new store of the set's records its own questions, and questions that it cannot answer."""
    with (
        TemporaryDirectory() as folder,
        new_store(Path(folder), server) as url,
        Memory(home=folder, database_url=url, embedding_model=model, ranking_weights=weights) as memory,
    ):
        memory.import_files([write_dataset(dataset, Path(folder))])
        if model != "none":
            memory.reindex()

        def sources(question: str) -> set[str | None]:
            types: list[RecordType] | None = ["message"] if dataset.is_conversation else None
            result = memory.recall(question, types=types, max_items=10, max_characters=60_000)
            return {ref.source for item in result.items for ref in item.refs}

        for asked in dataset.questions:
            found = sources(asked.question)
            tally.recall.append(len(found.intersection(asked.evidence)) / len(asked.evidence))
            tally.own_unanswered.append(not found)
        tally.foreign_unanswered += [not sources(question) for question in foreign]


def _family(dataset: Dataset) -> str:
    """Conversations of one source are reported together."""
    return dataset.name.rpartition("-")[0] if dataset.name[-1].isdigit() else dataset.name


def _report(tallies: dict[tuple[str, str], Tally]) -> Table:
    table = Table("Set", "Model", "Questions", "Recall@10", "No items: own", "No items: unrelated")
    for (family, model), tally in sorted(tallies.items()):
        columns = (tally.recall, tally.own_unanswered, tally.foreign_unanswered)
        percents = (f"{100 * fmean(values):.1f}" if values else "" for values in columns)
        table.add_row(family, model, str(len(tally.recall)), *percents)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="the folder of labelled sets")
    parser.add_argument("--packaged", action="store_true", help="use the packaged weights, and fit nothing")
    add_postgres_option(parser)
    arguments = parser.parse_args()
    datasets = read_datasets(arguments.data)
    # Without its model the SDK would fall back to words, and the table would say otherwise.
    load_embedder(DEFAULT_MODEL, download=True)
    print("Embedding the sets takes a few minutes.", file=sys.stderr)
    fitter = None if arguments.packaged else Fitter(datasets)

    tallies: dict[tuple[str, str], Tally] = {}
    teams = team_datasets()
    with TemporaryDirectory() as folder, server_for(arguments.postgres) as server:
        for dataset in (*datasets, *teams):
            print(f"Scoring {dataset.name}", file=sys.stderr)
            weights = None
            if fitter:
                weights = Path(folder, f"{dataset.name}.json")
                weights.write_text(fitter.fit(without=dataset.name).to_json(), encoding="utf-8")
            if dataset in teams:
                family, foreign = "team (model-labelled)", unrelated_questions()
            else:
                others = [other for other in datasets if other.is_conversation != dataset.is_conversation]
                family, foreign = _family(dataset), [q.question for other in others for q in other.questions]
            for label, model in _MODELS.items():
                tally = tallies.setdefault((family, label), Tally())
                score(dataset, foreign, model, weights, tally, server)
    Console(width=110).print(_report(tallies))


if __name__ == "__main__":
    main()
