"""Imports heavy packages in the fork server, once it is confined, so that they find only what a child would."""

import os
import sys
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import SimpleNamespace

_PARTS = {"matplotlib": ("pyplot", "backends.backend_agg"), "numpy": ("random",)}


def preload(name: str) -> None:
    with suppress(Exception):  # A package that fails to import is left for the program that wants it to fail on.
        module = import_module(name)
        for part in _PARTS.get(name, ()):
            import_module(f"{name}.{part}")
        if name == "asyncio":
            module.SelectorEventLoop._make_self_pipe = _make_self_pipe
        elif name == "sympy":
            _warm_sympy()
        elif name not in _PARTS and "__getattr__" in vars(module):  # scipy and sklearn import their parts on first use.
            for part in module.__all__:
                with suppress(Exception):
                    getattr(module, part)


def _warm_sympy() -> None:
    """Its commonest functions import more of it, and fill tables, when they are first called."""
    sympy = sys.modules["sympy"]
    x, y = sympy.symbols("x y")
    str([sympy.solve(x**2 - 3 * x + 1), sympy.solve([x + y - 1, x - y]), sympy.simplify((x**2 - 1) / (x + 1) + y)])


def _make_self_pipe(loop: SimpleNamespace) -> None:
    """An event loop wakes itself through a pair of sockets. A program gets no socket, so a pipe stands in."""
    loop._ssock, loop._csock = (
        SimpleNamespace(
            fileno=end.__int__, recv=partial(os.read, end), send=partial(os.write, end), close=partial(os.close, end)
        )
        for end in os.pipe2(os.O_NONBLOCK)
    )
    loop._add_reader(loop._ssock.fileno(), loop._read_from_self)
