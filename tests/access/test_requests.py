"""No request is costly to refuse."""

import pytest

from teamlore.contract import administration, requests
from teamlore.contract.base import Arguments, _list_arguments

TYPES = {
    kind
    for module in (requests, administration)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Arguments)
}
LISTS = [
    pytest.param(kind, name, id=f"{kind.__name__}.{name}")
    for kind in sorted(TYPES, key=lambda kind: kind.__name__)
    for name, is_list in _list_arguments(kind).items()
    if is_list
]


@pytest.mark.parametrize(("kind", "name"), LISTS)
def test_a_long_list_of_bad_members_is_one_problem(kind, name, refusal):
    problems = refusal(kind.parse, {name: [[[]]] * 5000}).details["problems"]

    assert sum(problem.get("field", "").startswith(name) for problem in problems) == 1


def test_a_number_too_large_to_decode_is_bad_input(refusal):
    for arguments in ({"tags": "[1e999999999999999999999]"}, {"links": ["1e9999999999999999999999"]}):
        assert refusal(requests.AddRequest.parse, {"text": "a", **arguments}).code == "VALIDATION"


@pytest.mark.parametrize("odd", [{"id": ".."}, {"detectedAt": "9999-12-31T23:59:59.999999Z"}])
def test_a_conflict_that_could_not_be_reached_or_followed_is_not_imported(odd, refusal):
    conflict = {"id": "con_1", "status": "open", "detectedAt": "2026-03-01"}
    requests.ImportRequest.parse({"conflicts": [conflict]})

    assert next(iter(odd)) in refusal(requests.ImportRequest.parse, {"conflicts": [conflict | odd]}).message
