"""Scores for candidates: a weighted sum of signals, whichever index supplied them."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.search import floor
from teamlore.search.arrays import Floats
from teamlore.search.candidates import Candidates
from teamlore.search.signals import SIGNALS, Measures

WEIGHTS_FORMAT = "teamlore.ranking.v1"
WEIGHT_SETS = ("messages", "messagesNoModel", "records", "recordsNoModel")

# A lead of this much in the weighted sum is a factor of e in the score.
_SPREAD = 8.0


@dataclass(frozen=True, slots=True)
class Weights:
    """For each of `WEIGHT_SETS`, a weight by signal name. A signal that is left out is not computed."""

    sets: Mapping[str, Mapping[str, float]]

    def to_json(self) -> str:
        return json.dumps({"format": WEIGHTS_FORMAT, **self.sets}, indent=2) + "\n"


def load_weights(path: Path | None) -> Weights:
    """The weights in a file, or the packaged ones."""
    source = path or resources.files("teamlore.search") / "weights.json"
    try:
        return _parse(json.loads(source.read_bytes(), parse_int=float))
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"The ranking weights in {source} cannot be used: {cause}. "
            "Correct the file, or unset TEAMLORE_RANKING_WEIGHTS to use the packaged weights.",
            {"path": str(source)},
        ) from error


def weight_set(found: Candidates) -> str:
    kind = "messages" if found.is_messages else "records"
    return f"{kind}NoModel" if np.isnan(found.cosines).all() else kind


def score(found: Candidates, weights: Weights) -> Floats:
    """From 0 to 1 for each candidate, and 0 exactly for one that is not to be returned.

    The best of a kind scores by how well the question is answered in absolute terms, and the others by their
    distance behind it. That is what lets messages and other records share one order.
    """
    passing = floor.passing(found)
    if not passing.any():
        return np.zeros(len(passing))
    measures = Measures(found)
    sums = np.zeros(len(passing))
    for name, weight in weights.sets[weight_set(found)].items():
        sums += weight * SIGNALS[name](measures)
    behind = np.clip((sums[passing].max() - sums) / _SPREAD, 0, 500)
    top = math.tanh(1.5 * found.strength[passing].max())
    return np.where(passing, top * np.exp(-behind), 0.0)


def _parse(document: object) -> Weights:
    if not isinstance(document, dict) or document.get("format") != WEIGHTS_FORMAT:
        raise ValueError(f'"format" must be "{WEIGHTS_FORMAT}"')
    for name in WEIGHT_SETS:
        weights = document.get(name)
        if not isinstance(weights, dict) or not weights:
            raise ValueError(f'"{name}" must give a weight for at least one signal')
        for signal, weight in weights.items():
            if signal not in SIGNALS:
                raise ValueError(f'"{signal}" in "{name}" is not a signal')
            if not isinstance(weight, float) or not abs(weight) <= 1e6:
                raise ValueError(
                    f'the weight of "{signal}" in "{name}" must be a number of at most a million'
                )
    return Weights({name: document[name] for name in WEIGHT_SETS})
