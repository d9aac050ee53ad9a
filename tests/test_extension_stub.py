"""What mypy's stubtest cannot see in a pybind11 module: each function's number of parameters."""

import ast
import re
from importlib.resources import files

from crosspose import _core


def functions_in(body, owner):
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from functions_in(node.body, getattr(owner, node.name))
        elif isinstance(node, ast.FunctionDef) and not node.decorator_list:
            yield node, getattr(owner, node.name)


def test_the_stub_and_the_extension_take_as_many_parameters():
    stub = ast.parse(files("crosspose").joinpath("_core.pyi").read_text(encoding="utf-8"))
    functions = list(functions_in(stub.body, _core))
    assert functions
    for node, bound in functions:
        declared = len(node.args.posonlyargs + node.args.args + node.args.kwonlyargs)
        overloads = re.findall(rf"{node.name}\((.*)\) ->", bound.__doc__)
        assert declared in [len(re.findall(r"\w: ", each)) for each in overloads], bound.__doc__
