"""Writes docs/api.md from the installed package's signatures and docstrings."""

import ast
import builtins
import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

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
NOT_BUILT_BY_USERS = "Result", "PairResult", "CoupledProjectors"
WIDTH = 100


class Name(NamedTuple):
    """A global name, as the code of a module sees it."""

    name: str
    module: str

    @property
    def value(self) -> Any:
        return getattr(import_module(self.module), self.name)


def definition(item: Any) -> Any:
    """Signatures come from the source, since `inspect` prints them differently in each Python."""
    return parsed(textwrap.dedent(inspect.getsource(item)), item.__module__)[0]


def parsed(source: str, module: str) -> list[Any]:
    """Each node notes its module, since an inherited method's names belong to its base's."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        vars(node)["home"] = module
    return tree.body


def names_in(node: Any) -> set[Name]:
    """The global names in a function's signature, a field or an alias."""
    if isinstance(node, ast.FunctionDef):
        parts = [node.args, node.returns]
    else:
        parts = [getattr(node, "annotation", None), node.value]
    found = set()
    for part in (inner for outer in filter(None, parts) for inner in ast.walk(outer)):
        if isinstance(part, ast.Name):
            found.add(part.id)
        elif isinstance(part, ast.Constant) and isinstance(part.value, str):
            found.update(re.findall(r"\w+", part.value))  # perhaps a quoted type
    return {Name(name, node.home) for name in found if not hasattr(builtins, name)}


def origin(used: Name) -> tuple[Name, Any] | None:
    """Follows imports to the statement that defines a name, or to the package that has it."""
    if not used.module.startswith("crosspose"):
        return used, None
    for statement in parsed(inspect.getsource(import_module(used.module)), used.module):
        for node in statement.body if isinstance(statement, ast.If) else [statement]:
            if isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    if (alias.asname or alias.name) == used.name:
                        return origin(Name(alias.name, node.module or ""))
            elif used.name in defined_by(node):
                return used, node
    return None


def defined_by(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.ClassDef):
        return [node.name]
    targets = [node.target] if isinstance(node, ast.AnnAssign) else getattr(node, "targets", [])
    return [ast.unparse(target) for target in targets]


def comment_on(node: Any) -> str:
    """The comment after a statement, or else on the lines above it, as a sentence."""
    lines = inspect.getsource(import_module(node.home)).splitlines()
    text = lines[node.end_lineno - 1].encode()[node.end_col_offset :].decode().strip(" #")
    if not text:
        above = takewhile(lambda line: line.startswith("#"), reversed(lines[: node.lineno - 1]))
        text = " ".join(line.strip("# ") for line in reversed(list(above)))
    return text and textwrap.fill(prose(text[0].upper() + text[1:].rstrip(".") + "."), WIDTH)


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


def fields_of(node: ast.ClassDef) -> list[ast.AnnAssign]:
    fields = (member for member in node.body if isinstance(member, ast.AnnAssign))
    return [field for field in fields if not ast.unparse(field).startswith("_")]


def class_entry(name: str, item: type, shown: list[ast.AST]) -> Iterator[str]:
    own = [definition(base) for base in item.__mro__ if base.__module__.startswith("crosspose")]
    members = [member for base in own for member in base.body]
    methods: dict[str, list[ast.FunctionDef]] = {}  # each with those that it overrides
    for member in members:
        if isinstance(member, ast.FunctionDef):
            methods.setdefault(member.name, []).append(member)
    if "__init__" in methods and name not in NOT_BUILT_BY_USERS:
        shown.append(methods["__init__"][0])
        yield code(signature(name, methods["__init__"][0]))
    elif fields := [field for base in reversed(own) for field in fields_of(base)]:
        shown += fields
        yield code(*(f"{name}.{ast.unparse(field)}" for field in fields))
    else:
        bases = ", ".join(base.__name__ for base in item.__bases__ if base is not object)
        yield code(f"class {name}({bases})".removesuffix("()"))
    yield prose(ast.get_docstring(own[0]))
    items = []
    for method, versions in methods.items():
        if not method.startswith("_"):
            docstring = prose(next(filter(None, map(ast.get_docstring, versions)), None))
            label = f"{name}.{method}" if decorated(versions[0], "classmethod") else method
            text = f"- `{signature(label, versions[0])}`" + (docstring and f"\\\n{docstring}")
            shown.append(versions[0])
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
    yield "Written by `python tools/api_reference.py` from the source."
    links = (f"[{name.split('.')[-1]}](#{name.replace('.', '')})" for name in MODULES)
    yield textwrap.fill(" · ".join([*links, "[types](#types-and-constants)"]), WIDTH)
    described: list[object] = []
    shown: list[ast.AST] = []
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
                yield from class_entry(name, item, shown)
            else:
                shown.append(definition(item))
                yield code(signature(name, definition(item)))
                yield prose(inspect.getdoc(item))
    yield from types_section(shown, described)


def undescribed(shown: list[ast.AST], described: list[object]) -> dict[Name, Any]:
    """What the signatures name and no entry describes, with all that those things name in turn."""
    found: dict[Name, Any] = {}
    seen: set[Name] = set()
    while waiting := {name for node in shown for name in names_in(node)} - seen:
        seen |= waiting
        shown = []
        for name, node in filter(None, map(origin, waiting)):
            if node is None or not any(name.value is item for item in described):
                found[name] = node
                if node is not None:
                    shown += fields_of(node) if isinstance(node, ast.ClassDef) else [node]
    return dict(sorted(found.items()))


def types_section(shown: list[ast.AST], described: list[object]) -> Iterator[str]:
    found = undescribed(shown, described)
    yield "## Types and constants"
    yield "The signatures above use these names. They are not public, so do not import them."
    own = {name: node for name, node in found.items() if node is not None}
    counts = Counter(name.name for name in own)
    for defined, node in own.items():
        name, module = defined
        yield f"### {name}" + (f" (from {module.split('.')[1]})" if counts[name] > 1 else "")
        if isinstance(node, ast.ClassDef):
            fields = [f"{name}.{ast.unparse(field)}" for field in fields_of(node)]
            yield code(*(fields or [f"class {name}"]))
            yield prose(ast.get_docstring(node))
        elif isinstance(defined.value, Mapping):
            yield constant(defined.value)
        else:
            yield code(f"{name} = {ast.unparse(node.value)}")
            yield comment_on(node)
    yield "### From other packages"
    foreign = [name for name in found if name not in own]
    yield "\n".join(
        f"- `{module}`: " + ", ".join(f"`{one.name}`" for one in foreign if one.module == module)
        for module in sorted({name.module for name in foreign})
    )


def constant(item: object) -> str:
    if isinstance(item, Mapping):
        return textwrap.fill("By name: " + ", ".join(f"`{key}`" for key in item) + ".", WIDTH)
    return code(re.sub(r"\b(collections\.abc|typing)\.", "", repr(item)))


def page() -> str:
    return "\n\n".join(filter(None, paragraphs())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
