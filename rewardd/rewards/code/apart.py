"""Decides from their syntax whether tests can run apart from the program. `harness.dry_run` looks for other signs.

The program has no say in this. Otherwise a policy could earn None whenever it liked.
"""

import ast
import re
import sys
from collections.abc import Iterator

from .problem import Names, NeedsOneProcess, TestCode
from .pytests import ONE_PROCESS_FIXTURES
from .usage import ProgramUsage, variable, walk

# Each pattern matches the full dotted names of things that work only inside one process.
_LIBRARY_SIGNS = {
    r"asyncio\b.*": "are async",
    r"warnings\.catch_warnings|pytest\.(warns|deprecated_call)": "catch the program's warnings",
    r"logging\.\w*Handler": "capture the program's log",
    r"os\.(environ|getenv)": "share environment variables with the program",
    r"tempfile\b.*|sqlite3\.connect": "share files with the program",
    r"matplotlib\.pyplot\.(gc[af]|cl[af]|close|get_fignums|fignum_exists)": "share the program's current figure",
    r"(?!(numpy\.)?random\.seed$)(?!solution\.).*\.(manual_)?seed": "seed the program's random numbers",
    r"freezegun\b.*|importlib\.reload|runpy\b.*": "reach into the program's process",
}
_METHOD_SIGNS = {
    r"assertWarns(Regex)?": "catch the program's warnings",
    r"assert(No)?Logs": "capture the program's log",
    r"__(cause|context|traceback)__": "inspect the program's exceptions",
}
_FILE_CALL = re.compile(
    r"(io\.|gzip\.|codecs\.)?open|os\.(path\.(exists|isfile|isdir|get\w+)|listdir|stat|remove|unlink|walk)"
    r"|glob\.i?glob|numpy\.load(txt)?|(zipfile|tarfile)\.\w+"
)
_PATCH = re.compile(r"(unittest\.)?mock\.patch(\.\w+)?|(monkeypatch|mocker)\.(?!undo|context)[\w.]+")
_FORWARDED_PATCHES = {"builtins.input", "builtins.print", "sys.stdin", "sys.stdout", "sys.stderr"}
_SILENCING_PATCHES = {"time.sleep", "matplotlib.pyplot.show"}  # These change no result, unless their calls are counted.
_INSPECTING = re.compile(r"(inspect|dataclasses|pickle|weakref)\.\w+|issubclass|vars|dir")
_FORWARDED = {"__name__", "__doc__", "__len__", "__str__", "__repr__"}
# An instance of one of these modules' classes crosses as a copy, so `isinstance` is right about it.
_COPIED_TYPE = re.compile(
    r"(collections|datetime|decimal|fractions|numbers)\.\w+|typing\.(List|Dict|Set|Tuple)|re\.Pattern|pathlib\.\w*Path"
)
_CHANGING = {"append", "appendleft", "extend", "insert", "clear", "update", "sort", "reverse", "discard"}
# Tests that use no other module cannot pass the program anything that only a dry run would find.
_PLAIN_MODULES = set(
    """collections copy decimal fractions functools itertools json math operator pytest random re solution string
    time typing""".split()
)
_BEYOND_CALLS = re.compile(
    r"@|\.[A-Za-z_]|\b(import|class|async|open|type|is(instance|subclass)|\w{3}attr|vars|dir|hash)\b|\] *=[^=]"
)


def is_plain(kind: TestCode) -> bool:
    """Whether the tests only call one function. Most do, and reading their tree takes longer than running them."""
    if kind.is_pytest or kind.names.imports or len(kind.names.borrowed) != 1:
        return False
    sources = [script.source.partition("__candidate__ = ")[0] for script in kind.scripts]
    is_function = kind.names.borrowed[0].islower() or "__candidate__" in kind.scripts[0].source
    return is_function and not any(map(_BEYOND_CALLS.search, sources))


def require_apart(usage: ProgramUsage, names: Names) -> None:
    """Raises NeedsOneProcess, with the first sign of it."""
    for signs in (_library_signs, _patches, _files, _inspections, _operators, _shared_containers):
        if cause := next(signs(usage), None):
            raise NeedsOneProcess(cause)
    if name := next(_judging_names(usage, names), None):
        raise NeedsOneProcess(f"rely on the program's own {name} to say what is right")


def needs_dry_run(usage: ProgramUsage) -> bool:
    modules = {origin.partition(".")[0] for origin in usage.mentioned if "." in origin}
    return bool(modules - _PLAIN_MODULES) or any(isinstance(node, ast.ClassDef) and node.bases for node in usage.nodes)


def _library_signs(usage: ProgramUsage) -> Iterator[str]:
    for origin in usage.mentioned:
        yield from (cause for pattern, cause in _LIBRARY_SIGNS.items() if re.fullmatch(pattern, origin))
    for node in usage.nodes:
        match node:
            case ast.AsyncFunctionDef() | ast.Await():
                yield "are async"
            case ast.arg(arg=name) if name in ONE_PROCESS_FIXTURES:
                yield f"use the fixture {name}"
            case ast.Attribute(attr=name) if not usage.is_derived(node):
                yield from (cause for pattern, cause in _METHOD_SIGNS.items() if re.fullmatch(pattern, name))


def _patches(usage: ProgramUsage) -> Iterator[str]:
    def dotted(node: ast.expr) -> str:
        return str(node.value) if isinstance(node, ast.Constant) else usage.origin(node) or ast.unparse(node)

    counts_calls = any(isinstance(node, ast.Attribute) and "call" in node.attr for node in usage.nodes)
    harmless = _FORWARDED_PATCHES if counts_calls else _FORWARDED_PATCHES | _SILENCING_PATCHES
    for node in usage.nodes:
        match node:
            case ast.Call(func=function) if _PATCH.fullmatch(usage.origin(function) or ""):
                first, *others = [*node.args, *(keyword.value for keyword in node.keywords)] or [ast.Constant("")]
                target = ".".join(map(dotted, [first] if isinstance(first, ast.Constant) else [first, *others[:1]]))
            case ast.Call(func=function, args=[first, name, _]) if usage.origin(function) == "setattr":
                target = f"{dotted(first)}.{dotted(name)}" if usage.origin(first) else ""
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                target = usage.origin(node if isinstance(node, ast.Attribute) else node.value) or ""
                if isinstance(node, ast.Attribute) and target.startswith("solution.") and target.count(".") > 1:
                    continue  # The stubs set an attribute of one of the program's objects.
            case _:
                continue
        if target and target not in harmless:
            yield f"patch {target[:60]}"


def _files(usage: ProgramUsage) -> Iterator[str]:
    """A file that is looked for only under `if` is being tidied away. The dry run finds those that tests write."""
    tidying = {inner for node in usage.nodes if isinstance(node, ast.If) for inner in walk(node)}
    for call in usage.calls:
        origin = usage.origin(call.func) or ""
        by_path = getattr(call.func, "attr", "") in ("exists", "is_file", "is_dir") and not call.args
        on_file = _FILE_CALL.fullmatch(origin) or (by_path and not usage.is_derived(call))
        if on_file and (call not in tidying or origin.endswith("open")):
            yield "share files with the program"


def _inspections(usage: ProgramUsage) -> Iterator[str]:
    for node in usage.nodes:
        match node:
            case ast.ClassDef(bases=bases, decorator_list=decorators, body=body):
                methods = [inner for inner in body if isinstance(inner, ast.FunctionDef)]
                if any(map(usage.is_derived, bases)):
                    yield "derive a class from the program's"
                if any(map(usage.is_derived, decorators + [each for m in methods for each in m.decorator_list])):
                    yield "apply the program's decorator to a class or a method"
            case ast.FunctionDef(name=name, decorator_list=decorators) if any(map(usage.is_derived, decorators)):
                if any(isinstance(each, ast.Attribute) and each.attr in _FORWARDED for each in usage.nodes):
                    yield f"inspect {name}, which the program has decorated"
            case ast.Attribute(value=holder, attr=name) if name.startswith("__") and name.endswith("__"):
                if _is_type_of_derived(usage, holder) or (usage.is_derived(holder) and name not in _FORWARDED):
                    yield f"read {name} of the program's things"
            case ast.Call(args=[_, *_]) if _inspects(usage, node):
                yield f"inspect the program's things with {ast.unparse(node.func)[:60]}"
    for left, _, right in usage.comparisons:
        if _is_type_of_derived(usage, left) and (usage.is_derived(right) or not _is_copied_type(usage, right)):
            yield "inspect the program's things with type"


def _inspects(usage: ProgramUsage, call: ast.Call) -> bool:
    origin, (first, *others) = usage.origin(call.func) or "", call.args
    if not usage.is_derived(first):
        return False
    if origin == "isinstance" or getattr(call.func, "attr", "").endswith("IsInstance"):
        # A handle claims the class of another package's object, but never one of Python's library.
        kinds = [kind for node in others[:1] for kind in getattr(node, "elts", [node])]
        standard = [kind for kind in kinds if (usage.origin(kind) or "").partition(".")[0] in sys.stdlib_module_names]
        return not all(_is_copied_type(usage, kind) for kind in standard)
    if origin == "hasattr":
        return any(isinstance(name, ast.Constant) and str(name.value).startswith("__") for name in others)
    return bool(
        usage.maker(first) if origin in ("copy.copy", "copy.deepcopy", "hash") else _INSPECTING.fullmatch(origin)
    )


def _is_type_of_derived(usage: ProgramUsage, node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and usage.origin(node.func) == "type" and any(map(usage.is_derived, node.args))


def _is_copied_type(usage: ProgramUsage, node: ast.expr) -> bool:
    origin = usage.origin(node)
    return not origin or origin.startswith(("numpy.", "pandas.")) or bool(_COPIED_TYPE.fullmatch(origin))


def _operators(usage: ProgramUsage) -> Iterator[str]:
    """A handle equals only itself. That is all that a test means if it gave the object to the program before."""
    arguments = [argument for call in usage.calls if usage.is_derived(call.func) for argument in call.args]
    given = {variable(item) for argument in arguments for item in getattr(argument, "elts", [argument])}
    given |= {
        variable(node.value) for node in usage.nodes if isinstance(node, ast.Assign) and not variable(node.targets[0])
    }
    given.discard(None)
    for left, operator, right in usage.comparisons:
        if isinstance(operator, ast.Is | ast.IsNot):
            continue
        for one, other in ((left, right), (right, left)):
            if not usage.maker(one) or (isinstance(other, ast.Constant) and other.value is None):
                continue
            items = getattr(one, "elts", [one])
            by_identity = all(variable(item) in given for item in items) and not usage.maker(other)
            if usage.is_derived(other) or usage.maker(other):
                if not (by_identity and isinstance(operator, ast.Eq | ast.NotEq | ast.In | ast.NotIn)):
                    yield f"compare instances of the program's class {usage.maker(one)}"
            elif usage.is_instance(one):
                yield f"compare an instance of the program's class {usage.maker(one)}"
    for sides in ((node.left, node.right) for node in usage.nodes if isinstance(node, ast.BinOp)):
        has_instance = any(usage.is_instance(side) and not isinstance(side, ast.List) for side in sides)
        if has_instance and not all(map(usage.is_derived, sides)):
            yield "calculate with instances of the program's classes"


def _shared_containers(usage: ProgramUsage) -> Iterator[str]:
    """A container crosses as a copy, so neither side sees what the other does to it after a call has returned."""
    changed = []
    for node in usage.nodes:
        match node:
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=holder, attr=name))) if name in _CHANGING:
                changed.append(holder)
            case ast.Subscript(value=holder, ctx=ast.Store() | ast.Del()):
                changed.append(holder)
    for holder in changed:
        while isinstance(holder, ast.Subscript):
            holder = holder.value
        is_member = not variable(holder) and usage.is_derived(holder) and not usage.maker(holder)
        if is_member or variable(holder) in usage.members or usage.program_name(holder):
            yield f"change the program's {ast.unparse(holder)[:60]}"

    read = [each.right if isinstance(each.operator, ast.In | ast.NotIn) else each.left for each in usage.comparisons]
    for call in usage.calls:
        kept = {variable(argument) for argument in call.args} & usage.containers if usage.is_instance(call) else ()
        for later in changed + read if kept else ():
            if variable(later) in kept and (later.lineno, later.col_offset) > (call.lineno, call.col_offset):
                yield f"share {variable(later)} with one of the program's objects"

    called = {usage.program_name(call.func) for call in usage.calls} - {None}
    for node in read if called else ():
        while isinstance(node, ast.Subscript) or (isinstance(node, ast.Call) and usage.origin(node.func) == "len"):
            node = node.value if isinstance(node, ast.Subscript) else next(iter(node.args), node.func)
        if isinstance(node, ast.Name) and (name := usage.program_name(node) or "").islower() and name not in called:
            yield f"watch the program's variable {name}"


def _judging_names(usage: ProgramUsage, names: Names) -> Iterator[str]:
    """Functions that the tests neither define nor import, and use only to assert or to work out what they expect."""
    sides = [each for each in usage.comparisons if usage.is_derived(each.left)]
    expecting = {node for each in sides for node in walk(each.right) if isinstance(node, ast.Call)}
    tested = {variable(call.func) for call in usage.calls if call not in expecting}
    judging = {variable(call.func) for call in expecting} - tested
    for name in names.borrowed:
        if (name in judging and name.islower()) or (name.startswith("assert_") and len(names.borrowed) > 1):
            yield name
