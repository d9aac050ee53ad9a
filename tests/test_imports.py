"""Imports run one way, as docs/architecture.md says."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "python"
# From the bottom up. Any part that is not named here is a stage, below them all.
LAYERS = [
    "faces",
    "features scoring",
    "recognizer",
    "gallery",
    "evaluation archive",
    "cli",
    "__main__",
]


def modules():
    """Each module of the package, with those that it imports."""
    paths = {
        ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
        for path in SOURCE.rglob("*.py")
    }
    graph = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                named = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[name] |= {each if each in paths else node.module for each in named}
    del graph["crosspose"]  # its names load at first use
    return {name: imported & graph.keys() for name, imported in graph.items()}


def height(module):
    part = module.split(".")[1]
    return next((n for n, layer in enumerate(LAYERS) if part in layer.split()), -1)


def test_no_part_imports_one_above_it():
    pairs = [(name, other) for name, imported in modules().items() for other in imported]
    assert ("crosspose.cli.options", "crosspose.gallery") in pairs
    assert [(name, other) for name, other in pairs if height(other) > height(name)] == []


def test_scoring_sees_only_arrays():
    scoring = [
        imported for name, imported in modules().items() if name.startswith("crosspose.scoring")
    ]
    assert {name.split(".")[1] for name in set().union(*scoring)} == {"scoring", "_arrays"}


def test_no_imports_run_in_a_circle_even_inside_functions():
    graph = modules()
    assert sorted(TopologicalSorter(graph).static_order()) == sorted(graph)
