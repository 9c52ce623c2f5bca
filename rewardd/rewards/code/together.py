"""Rewrites test code for `mode=together`, so that `harness.together` sees what it calls and what it compares."""

import ast
import builtins
import marshal

from msgspec.structs import replace

from .problem import Script, TestCode


def instrumented(kind: TestCode) -> TestCode:
    """Each script keeps its source and its lines' numbers, and gets new code."""
    trees = [ast.parse(script.source) for script in kind.scripts]
    rewriter = _Rewriter(set(vars(builtins)) - _bound(trees) - set(kind.names.borrowed))
    scripts = []
    for script, tree in zip(kind.scripts, trees, strict=True):
        file_name = marshal.loads(script.code).co_filename
        code = compile(ast.fix_missing_locations(rewriter.visit(tree)), file_name, "exec", dont_inherit=True)
        scripts.append(Script(script.source, marshal.dumps(code)))
    return replace(kind, scripts=tuple(scripts))


def _bound(trees: list[ast.Module]) -> set[str]:
    """Every name that the tests bind anywhere."""
    names = set()
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Name):
            names.add(None if isinstance(node.ctx, ast.Load) else node.id)
        else:
            names.add(getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "arg", None))
    return set(filter(None, names))


class _Rewriter(ast.NodeTransformer):
    """Turns `f(x) == y` into `__vetted__(__watched__(f)(x)) == __vetted__(y)`.

    A built-in function is taken from its module, since the program shares the tests' globals and could hide it.
    """

    def __init__(self, built_in: set[str]) -> None:
        self._built_in = built_in - {"super"}  # The compiler must see that name.

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        function = node.func
        if getattr(function, "attr", getattr(function, "id", "")).startswith("assert"):
            node.args = [_through("__vetted__", argument) for argument in node.args]
        if isinstance(function, ast.Name) and function.id in self._built_in:
            module = ast.Name("__built_in__", ast.Load())
            node.func = ast.copy_location(ast.Attribute(module, function.id, ast.Load()), function)
            return node
        node.func = _through("__watched__", function)
        return _through("__vetted__", node)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        node.left, *node.comparators = (_through("__vetted__", side) for side in (node.left, *node.comparators))
        return node


def _through(function: str, node: ast.expr) -> ast.expr:
    done = isinstance(node, ast.Call) and getattr(node.func, "id", None) == function
    if done or isinstance(node, ast.Constant | ast.Starred):
        return node
    return ast.copy_location(ast.Call(ast.Name(function, ast.Load()), [node], []), node)
