"""Decides, from the tests alone, which of their names are the program's to supply.

The program has no say in this. Otherwise it could define `set`, `math` or `is_same_tree`, and pass any test.
"""

import ast
import builtins
import importlib
import re
import symtable
import sys
from collections.abc import Collection, Iterator

from .problem import Names, Script
from .usage import variable

# What tests use without importing it, because the solution that they were written for had imported it.
_HELPERS = {
    name: f"from {module} import {name}"
    for module, names in {
        "collections": "Counter OrderedDict defaultdict deque namedtuple",
        "copy": "deepcopy",
        "decimal": "Decimal",
        "datetime": "date datetime timedelta timezone",
        "fractions": "Fraction",
        "functools": "partial reduce",
        "io": "BytesIO StringIO",
        "itertools": "combinations permutations",
        "math": "isclose isnan isinf fabs sqrt floor ceil inf nan pi",
        "pathlib": "Path",
        "pytest": "approx",
        "typing": "Any Dict List Optional Set Tuple Union",
        "unittest.mock": "MagicMock Mock mock_open patch",
    }.items()
    for name in names.split()
} | {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "sns": "import seaborn as sns",
    **{name: f"import {name}" for name in "matplotlib numpy pandas pytest scipy sklearn sympy".split()},
}
# Importing these has no effect but to say what `import *` brings.
_STARRED = set("bisect collections copy functools heapq itertools math operator random re string typing".split())
_BUILT_IN = {*vars(builtins), "exit", "quit", "__file__"}
# Tests put these around the function under test, or around its arguments.
_WRAPPERS = set(
    "abs all any bool dict float int isclose isinstance len list print range round set sorted str tuple type".split()
)


def resolve_names(tests: Script, tree: ast.Module, prelude: Script, entry: Collection[str] = ()) -> Names:
    """`entry` has the names in the problem's entry point, if it has one."""
    prelude_tree = ast.parse(prelude.source)
    stubs = {
        node.name for node in prelude_tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef) and _is_stub(node)
    }
    written = _scan(prelude.source)[0] - stubs
    starred = [node.module for node in _imports(prelude_tree) if isinstance(node, ast.ImportFrom) and _is_star(node)]
    from_prelude = written.union(*(_public_names(module) for module in starred if module in _STARRED)) - stubs
    defined, used = _scan(tests.source)
    free = used - defined
    # A function may be named like a module, as `calendar` or `queue` is, so the use decides.
    modules = {name for name in free & sys.stdlib_module_names if re.search(rf"(?<![\w.]){name}\.\w", tests.source)}
    if not re.search(r"(?<![\w.])datetime\.(date|time)\w*\b(?<!\.timestamp)", tests.source):
        modules.discard("datetime")  # It is the class, as in `datetime.now()`.
    known = from_prelude | _BUILT_IN | _HELPERS.keys() | modules
    borrowed = free - known | {name for name in free & _HELPERS.keys() if _is_tried(name, tests.source)}
    from_solution = _from_solution(tree) if "solution" in tests.source else None
    if entry:
        if starred:
            borrowed &= stubs  # any other may be one of the prelude's
        borrowed |= set(entry)
    elif not borrowed and not from_solution and not re.search(r"\bimport solution\b", tests.source):
        borrowed = _subject(tree, free, written | defined)
    taken_for_granted = sorted(free - borrowed - from_prelude)
    imports = [f"import {name}" if name in modules else _HELPERS.get(name, "") for name in taken_for_granted]
    supplying = "\n".join(filter(None, imports))
    needed = required_modules(prelude_tree, tree, ast.parse(supplying)) - {"solution", "__main__"}
    return Names(tuple(sorted(borrowed)), supplying, tuple(sorted(needed)), from_solution)


def required_modules(*trees: ast.Module) -> set[str]:
    modules: set[str] = set()
    for node in (node for tree in trees for node in _imports(tree)):
        modules.update([alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module or ""])
    return modules - {""}


def _is_tried(name: str, source: str) -> bool:
    """Whether a test asserts what the function gives for literals. Nobody tests a library's function so."""
    literals = r"""(?:[^A-Za-z_'"\n]|'[^'\n]*'|"[^"\n]*")*?"""
    return bool(re.search(rf"assert {name}\({literals}\) *=={literals}($|and\b)", source, re.MULTILINE))


def _scan(source: str) -> tuple[set[str], set[str]]:
    """The global names that some code defines, and those that it uses."""
    top = symtable.symtable(source, "<tests>", "exec")
    defined, used, tables = set(), set(), [top]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is top or (symbol.is_global() and (symbol.is_declared_global() or not symbol.is_local())):
                if symbol.is_assigned() or symbol.is_imported():
                    defined.add(symbol.get_name())
                if symbol.is_referenced():
                    used.add(symbol.get_name())
    return defined, used


def _is_stub(node: ast.stmt) -> bool:
    """Whether a definition only shows what is to be written."""
    if isinstance(node, ast.ClassDef):
        return any(isinstance(inner, ast.FunctionDef) for inner in node.body) and all(map(_is_stub, node.body))
    if isinstance(node, ast.FunctionDef):
        return all(map(_is_stub, node.body))
    if isinstance(node, ast.Raise):
        return "NotImplemented" in ast.unparse(node)
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _imports(holder: ast.Module | ast.FunctionDef | ast.ClassDef) -> Iterator[ast.Import | ast.ImportFrom]:
    """Those under `if` or `try` are left out, since the code may do without them."""
    for node in holder.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield node
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield from _imports(node)


def _is_star(node: ast.ImportFrom) -> bool:
    return node.names[0].name == "*"


def _public_names(module_name: str) -> Collection[str]:
    names = vars(importlib.import_module(module_name))
    return names.get("__all__") or [name for name in names if not name.startswith("_")]


def _from_solution(tree: ast.Module) -> tuple[str, ...] | None:
    """The names that the tests take from the module `solution`, or None if they do not import it."""
    names, aliases, nodes = set[str](), set[str](), list(ast.walk(tree))
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module == "solution":
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Import):
            aliases |= {alias.asname or alias.name for alias in node.names if alias.name == "solution"}
    imported = bool(names or aliases)
    names |= {node.attr for node in nodes if isinstance(node, ast.Attribute) and variable(node.value) in aliases}
    return tuple(sorted(names - {"*"})) if imported else None


def _subject(tree: ast.Module, free: set[str], helpers: set[str]) -> set[str]:
    """The function under test, where it has a well-known name, as in `assert sum(10, 15) == 6`.

    Tests that bring their own copy of that function have none: the built-ins in them only measure its result.
    """
    nodes = list(ast.walk(tree))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    of_helpers = {node for node in calls if variable(node.func) in helpers}
    measuring = {call for call in calls if variable(call.func) in _WRAPPERS and of_helpers.intersection(call.args)}
    for node in nodes:
        if isinstance(node, ast.Compare) and of_helpers.intersection(ast.walk(node.left)):
            measuring.update(call for call in ast.walk(node.comparators[0]) if isinstance(call, ast.Call))
    called = [call.func for call in calls if call not in measuring]
    names = [name for name in called if isinstance(name, ast.Name) and name.id in free]
    names.sort(key=lambda name: (name.id in _WRAPPERS, name.id in helpers, name.lineno, name.col_offset))
    return {name.id for name in names[:1]}
