"""Most of the tests' processes find the modules loaded, so they cannot show that any may be the first."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def imported_on_loading(statements):
    for node in statements:
        if isinstance(node, ast.Import):
            yield from ((alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((f"{node.module}.{alias.name}", node.module) for alias in node.names)
        elif isinstance(node, ast.With | ast.Try):
            yield from imported_on_loading(node.body)


def test_no_modules_import_each_other_in_a_circle():
    files = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for package in ROOT.glob("*/teamlore*/")
        for path in package.rglob("*.py")
    }
    needs = {
        module: {
            inner if inner in files else outer
            for inner, outer in imported_on_loading(ast.parse(path.read_bytes()).body)
        }
        for module, path in files.items()
    }

    order = list(TopologicalSorter(needs).static_order())

    assert order.index("teamlore.errors") < order.index("teamlore.sdk") < order.index("teamlore.admin")
