"""The names that a function may use without importing them, as it may on the sites that the problems come from."""

import bisect
import builtins
import importlib
import types
from typing import Any

from . import program


class ListNode:
    def __init__(self, val: Any = 0, next: Any = None) -> None:
        self.val, self.next = val, next


class TreeNode:
    def __init__(self, val: Any = 0, left: Any = None, right: Any = None) -> None:
        self.val, self.left, self.right = val, left, right


class _Bisect(types.ModuleType):
    """Programs use the name `bisect` for the module and for its function."""

    __call__ = staticmethod(bisect.bisect)


def _usual_names() -> dict[str, object]:
    names: dict[str, object] = {"ListNode": ListNode, "TreeNode": TreeNode}
    whole = "string operator typing collections itertools functools heapq bisect math".split()
    for module in map(importlib.import_module, whole):
        public = getattr(module, "__all__", None) or [name for name in vars(module) if not name.startswith("_")]
        names |= {name: getattr(module, name) for name in public}
    names |= {name: importlib.import_module(name) for name in (*whole, *"copy json random re sys".split())}
    names["deepcopy"] = importlib.import_module("copy").deepcopy
    names["bisect"] = both = _Bisect("bisect")
    vars(both).update(vars(bisect))
    return {name: value for name, value in names.items() if not hasattr(builtins, name)}


_USUAL = _usual_names()


class LoadedProgram:
    """A program that has been run as the module `solution`. If that fails, the process ends."""

    def __init__(self, source: str, prelude: bytes, usual_names: bool = True) -> None:
        code = program.compiled(source)
        # They go among the built-ins, so that `math.gcd` is not taken for a `gcd` that the program was to write.
        vars(builtins).update(_USUAL if usual_names else {})
        try:
            self.namespace = program.new_module("solution", prelude)
            self._from_prelude = {name: value for name, value in self.namespace.items() if name not in code.co_names}
            exec(code, self.namespace)
        except BaseException as error:
            program.fail(error)

    def supplies(self, names: tuple[str, ...]) -> dict[str, object]:
        """Those of the names that the program has. Tests may take the usual nodes from it too."""
        nodes = {name: _USUAL[name] for name in ("ListNode", "TreeNode") if name in names}
        return nodes | {name: self.namespace[name] for name in names if self.defines(name)}

    def defines(self, name: str) -> bool:
        return name in self.namespace and self._from_prelude.get(name, self) is not self.namespace[name]
