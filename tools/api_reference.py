"""Writes docs/api.md from the installed package's signatures and docstrings."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
MODULES = [
    "crosspose",
    "crosspose.gallery",
    "crosspose.archive",
    "crosspose.recognizer",
    "crosspose.images",
    "crosspose.landmarks",
    "crosspose.illumination",
    "crosspose.filters",
    "crosspose.descriptors",
    "crosspose.matching",
    "crosspose.morphable",
    "crosspose.subspace",
    "crosspose.datasets",
    "crosspose.evaluation",
    "crosspose.runtime",
]
WIDTH = 100


def definition(item: Any) -> Any:
    """Signatures come from the source, since `inspect` prints them differently in each Python."""
    return ast.parse(textwrap.dedent(inspect.getsource(item))).body[0]


def prose(docstring: str | None) -> str:
    return re.sub(r":\w+:(?=`)", "", docstring or "").replace("``", "`")


def signature(name: str, function: ast.FunctionDef) -> str:
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(function.args))
    returns = ast.unparse(function.returns) if function.returns else "None"
    result = "" if returns == "None" else " -> " + returns.strip("'")
    if decorated(function, "property"):
        return name + result.replace(" ->", ":")
    return f"{name}({arguments}){result}".replace("=", " = ")


def decorated(function: ast.FunctionDef, word: str) -> bool:
    return any(word in ast.unparse(decorator) for decorator in function.decorator_list)


def code(*lines: str) -> str:
    """Long signatures break only before a parameter's name."""
    unbroken = (re.sub(r"(?<!,) | (?![\w*]+:)", "\0", line) for line in lines)
    wrapped = (
        textwrap.fill(line, WIDTH, subsequent_indent="    ", break_on_hyphens=False)
        for line in unbroken
    )
    return "\n".join(["```text", *wrapped, "```"]).replace("\0", " ")


def class_entry(name: str, item: type) -> Iterator[str]:
    own = [definition(base) for base in item.__mro__ if base.__module__.startswith("crosspose")]
    members = [member for base in own for member in base.body]
    methods: dict[str, list[ast.FunctionDef]] = {}  # each with those that it overrides
    for member in members:
        if isinstance(member, ast.FunctionDef):
            methods.setdefault(member.name, []).append(member)
    fields = [
        f"{name}.{ast.unparse(member)}"
        for base in reversed(own)
        for member in base.body
        if isinstance(member, ast.AnnAssign) and not ast.unparse(member).startswith("_")
    ]
    bases = ", ".join(base.__name__ for base in item.__bases__ if base is not object)
    constructor = [signature(name, methods["__init__"][0])] if "__init__" in methods else []
    yield code(*(constructor or fields or [f"class {name}({bases})"]))
    yield prose(ast.get_docstring(own[0]))
    items = []
    for method, versions in methods.items():
        if not method.startswith("_"):
            docstring = prose(next(filter(None, map(ast.get_docstring, versions)), None))
            label = f"{name}.{method}" if decorated(versions[0], "classmethod") else method
            text = f"- `{signature(label, versions[0])}`" + (docstring and f"\\\n{docstring}")
            items.append(textwrap.indent(text, "  ").lstrip())
    yield "\n".join(items)


def public_names(module: ModuleType) -> list[str]:
    defined = [
        name
        for name, item in vars(module).items()
        if not name.startswith("_") and getattr(item, "__module__", None) == module.__name__
    ]
    return sorted(getattr(module, "__all__", defined))


def paragraphs() -> Iterator[str]:
    yield "# API reference"
    yield "Written by `python tools/api_reference.py` from the docstrings. `Array` is NumPy's."
    links = (f"[{name.split('.')[-1]}](#{name.replace('.', '')})" for name in MODULES)
    yield textwrap.fill(" · ".join(links), WIDTH)
    described: list[object] = []
    for module in map(import_module, MODULES):
        yield f"## {module.__name__}"
        yield prose(inspect.getdoc(module))
        for name in public_names(module):
            item = getattr(module, name)
            if any(item is other for other in described):
                continue
            described.append(item)
            yield f"### {name}"
            if hasattr(item, "__origin__") or not callable(item):
                yield constant(item)
            elif inspect.isclass(item):
                yield from class_entry(name, item)
            else:
                yield code(signature(name, definition(item)))
                yield prose(inspect.getdoc(item))


def constant(item: object) -> str:
    if isinstance(item, Mapping):
        return textwrap.fill("By name: " + ", ".join(f"`{key}`" for key in item) + ".", WIDTH)
    return code(re.sub(r"\b(collections\.abc|typing)\.", "", repr(item)))


def page() -> str:
    return "\n\n".join(filter(None, paragraphs())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
