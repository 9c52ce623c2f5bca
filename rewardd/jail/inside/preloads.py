"""Imports heavy packages in the fork server, once it is confined, so that they find only what a child would."""

import importlib
import os
import sys


def preload(name: str) -> None:
    """A package that fails to import is left for the program that wants it to fail on."""
    try:
        module = importlib.import_module(name)
        _WARM_UPS.get(name, lambda: None)()
    except Exception:
        return
    if "__getattr__" in vars(module) and name != "numpy":  # scipy and sklearn import their parts on first use.
        for part in getattr(module, "__all__", ()):
            try:  # noqa: SIM105
                getattr(module, part)
            except Exception:
                pass


def _warm_sympy() -> None:
    """Its commonest functions import more of it, and fill tables, when they are first called."""
    sympy = sys.modules["sympy"]
    x, y = sympy.symbols("x y")
    str([sympy.solve(x**2 - 3 * x + 1), sympy.solve([x + y - 1, x - y]), sympy.simplify((x**2 - 1) / (x + 1) + y)])


class _PipeEnd:
    """An event loop wakes itself through a pair of sockets. A program gets no socket, so this stands in for one."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def recv(self, size: int) -> bytes:
        return os.read(self._descriptor, size)

    def send(self, data: bytes) -> int:
        return os.write(self._descriptor, data)

    def close(self) -> None:
        os.close(self._descriptor)


def _make_self_pipe(loop: object) -> None:
    reading, writing = map(_PipeEnd, os.pipe())
    vars(loop).update(_ssock=reading, _csock=writing, _internal_fds=1)
    loop._add_reader(reading.fileno(), loop._read_from_self)  # type: ignore[attr-defined]


_WARM_UPS = {
    "asyncio": lambda: setattr(sys.modules["asyncio"].SelectorEventLoop, "_make_self_pipe", _make_self_pipe),
    "matplotlib": lambda: [
        importlib.import_module(f"matplotlib.{part}") for part in ("pyplot", "backends.backend_agg")
    ],
    "numpy": lambda: importlib.import_module("numpy.random"),
    "sympy": _warm_sympy,
}
