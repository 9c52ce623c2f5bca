"""Follows the program's things, and the libraries' names, through the syntax tree of test code.

It ignores order and scope, so a name that ever holds one of the program's things is taken to hold it everywhere.
"""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from .problem import Script, TestCode

_LITERALS = (ast.List, ast.Tuple, ast.Set, ast.Dict)
_TABLE_CHARACTERS = 500  # A longer literal is a table of cases, and walking it could take longer than the tests.
_COMPARING_METHODS = {
    r"assert(Not)?(Count|List|Tuple|Set|Dict|Sequence)?Equals?": ast.Eq,
    r"assert(Greater|Less)(Equal)?": ast.Lt,
    r"assert(Not)?In": ast.In,
}
_ROUNDS = 4  # A value is followed through at least this many assignments.


class ComparedPair(NamedTuple):
    """Two operands, of an operator or of one of unittest's methods."""

    left: ast.expr
    operator: ast.cmpop
    right: ast.expr


class ProgramUsage:
    """What one problem's test code does with the program."""

    def __init__(self, tests: TestCode, prelude: Script) -> None:
        self.nodes = list(walk(ast.parse("\n".join(script.source for script in tests.scripts))))
        self.calls = [node for node in self.nodes if isinstance(node, ast.Call)]
        self.comparisons = [found for node in self.nodes for found in _comparisons(node)]
        self._origins = {name: name for name in ("open", "type", "isinstance", "issubclass", "hasattr", "len")}
        self._origins |= {name: name for name in ("vars", "dir", "hash", "setattr", "monkeypatch", "mocker")}
        for node in (*ast.parse(f"{prelude.source}\n{tests.names.imports}").body, *self.nodes):
            self._origins.update(_imported(node))
        self._origins |= {name: f"solution.{name}" for name in tests.names.borrowed}
        self.mentioned = sorted(set(filter(None, map(self.origin, self.nodes))))  # The origin of each name in use.
        self._derived = {name for name, origin in self._origins.items() if origin.partition(".")[0] == "solution"}
        self._derived.add("candidate")
        self._instances: dict[str, str] = {}
        bindings = [found for node in self.nodes for found in _bindings(node)]
        for name, value in bindings * _ROUNDS:
            if self.is_derived(value):
                self._derived.add(name)
            if made_by := self.maker(value):
                self._instances[name] = made_by
        self.containers = {name for name, value in bindings if isinstance(value, ast.List | ast.Dict | ast.Set)}
        self.members = {
            name for name, value in bindings if isinstance(value, ast.Attribute) and self.maker(value.value)
        }
        attributes = [node for node in self.nodes if isinstance(node, ast.Attribute) and self.maker(node.value)]
        # Some datasets give functions capitals too, so a class is known by the use of its instances' attributes.
        self._classes = {self.maker(node.value) for node in attributes}
        self.methods = {node.attr for node in attributes}

    def origin(self, node: ast.AST) -> str | None:
        """The full dotted name of something that was imported. The program's names begin with `solution.`."""
        if isinstance(node, ast.Attribute):
            return (holder := self.origin(node.value)) and f"{holder}.{node.attr}"
        return self._origins.get(node.id) if isinstance(node, ast.Name) else None

    def program_name(self, node: ast.AST) -> str | None:
        """The name, if this is one of the program's globals."""
        module, _, name = (self.origin(node) or "").partition(".")
        return name if module == "solution" and name.isidentifier() else None

    def is_derived(self, node: ast.AST) -> bool:
        """Whether it is one of the program's things, or a part or a result of one."""
        while variable(node) not in self._derived:
            match node:
                case ast.Attribute(value=inner) | ast.Subscript(value=inner) | ast.Call(func=inner) | ast.BinOp(inner):
                    node = inner
                case ast.List(elts=[first, *_]) | ast.Tuple(elts=[first, *_]):
                    node = first
                case _:
                    return False
        return True

    def maker(self, node: ast.AST) -> str | None:
        """The name of the program's class that made this, or made something in it. A capital marks a class."""
        match node:
            case ast.Call(func=function):
                name = self.program_name(function)
                return name if name and name[0].isupper() else None
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items) | ast.Dict(values=items):
                return next(filter(None, map(self.maker, items[:3])), None)
        return self._instances.get(variable(node) or "")

    def is_instance(self, node: ast.AST) -> bool:
        return self.maker(node) in self._classes


def variable(node: ast.AST) -> str | None:
    """The name of a variable, or of an attribute of the test case."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
            return f"self.{name}"
    return None


def walk(tree: ast.AST) -> Iterator[ast.AST]:
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        if not (isinstance(node, _LITERALS) and (node.end_col_offset or 0) - node.col_offset > _TABLE_CHARACTERS):
            inner = ast.iter_child_nodes(node)
            waiting += reversed([each for each in inner if not isinstance(each, ast.Constant | ast.expr_context)])


def _imported(node: ast.AST) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.ImportFrom):
        yield from ((alias.asname or alias.name, f"{node.module}.{alias.name}") for alias in node.names)
    elif isinstance(node, ast.Import):
        for alias in node.names:
            yield (alias.asname, alias.name) if alias.asname else (alias.name.partition(".")[0],) * 2


def _bindings(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.For(target=ast.Tuple(elts=targets), iter=ast.List(elts=rows) | ast.Tuple(elts=rows)):
            yield from _columns([variable(target) or "_" for target in targets], rows)
        case ast.Call(ast.Attribute(attr="parametrize"), [ast.Constant(str(names)), ast.List(elts=rows), *_]):
            yield from _columns(names.replace(",", " ").split(), rows)
        case ast.Assign(targets=[*_, target], value=value) | ast.For(target=target, iter=value):
            targets = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
            yield from ((name, value) for name in map(variable, targets) if name)
        case ast.withitem(optional_vars=ast.Name(id=name), context_expr=value):
            yield name, value
        case ast.FunctionDef(name=name, body=body, decorator_list=[_, *_]):  # A fixture's name stands for its value.
            for statement in body:
                match statement:
                    case ast.Return(value=ast.expr() as value) | ast.Expr(value=ast.Yield(value=ast.expr() as value)):
                        yield name, value


def _columns(names: list[str], rows: list[ast.expr]) -> Iterator[tuple[str, ast.expr]]:
    """In a table of cases, each name takes the values of its own column."""
    for row in rows:
        cells = row.elts if isinstance(row, ast.Tuple | ast.List) and names[1:] else [row] * len(names)
        yield from zip(names, cells, strict=False)


def _comparisons(node: ast.AST) -> Iterator[ComparedPair]:
    match node:
        case ast.Compare(left=left, ops=operators, comparators=others):
            yield from map(ComparedPair, [left, *others], operators, others)
        case ast.Call(func=ast.Attribute(attr=method), args=[left, right, *_]) if method.startswith("assert"):
            for pattern, operator in _COMPARING_METHODS.items():
                if re.fullmatch(pattern, method):
                    yield ComparedPair(left, operator(), right)
