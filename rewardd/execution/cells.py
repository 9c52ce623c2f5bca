"""Runs in the jail. It takes cells one at a time, and treats a script as a cell with a few differences.

The owner writes each cell and its input to files that this process holds, and sends one byte. The answer is two bytes:
the exit code, and whether memory ran out.
"""

import _signal
import ast
import builtins
import contextlib
import linecache
import marshal
import os
import site
import sys
import traceback
import types

from ..harness import stdin

JOB, CHANNEL = 3, 4
INTERRUPT = _signal.SIGVTALRM  # A program could bring this on itself, so dying of it does not look like a disturbance.

_FIRST_SPARE = 5
_SCRIPT = "main.py"
_own_files: set[str] = set()
_running = False


def serve() -> None:
    spares = [os.dup2(standard, _FIRST_SPARE + standard) for standard in range(3)]
    _signal.signal(_signal.SIGXFSZ, _signal.SIG_IGN)  # The write then raises, and the variables stay.
    _signal.signal(INTERRUPT, _interrupt)
    site.setquit()
    stdin.replace_open()
    sys.argv = [_SCRIPT]
    sys.path.insert(0, "")
    # Every fork would otherwise draw the same random numbers.
    for name in ("random", "numpy.random"):
        if name in sys.modules:
            sys.modules[name].seed(int.from_bytes(os.urandom(4), "little"))
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    is_script = False
    while not is_script and os.read(CHANNEL, 1):
        source, is_script = marshal.loads(os.pread(JOB, os.fstat(JOB).st_size, 0))
        for standard, spare in enumerate(spares):  # An earlier cell may have closed one, as `open(0).read()` does.
            os.dup2(spare, standard)
        _open_streams(line_buffered=not is_script)
        os.write(CHANNEL, bytes(_run(source, is_script, vars(main))))


def _interrupt(number: int, frame: object) -> None:
    if _running:
        raise KeyboardInterrupt("the time limit was reached")


def _open_streams(line_buffered: bool) -> None:
    """What a cell printed is seen even if it must be killed. A script's output is buffered, as Python's is."""
    sys.stdin = sys.__stdin__ = open(0, closefd=False)  # type: ignore[misc]  # noqa: SIM115
    sys.stdout = sys.__stdout__ = open(1, "w", 1 if line_buffered else -1, closefd=False)  # type: ignore[misc]  # noqa: SIM115
    sys.stderr = sys.__stderr__ = open(2, "w", 1, errors="backslashreplace", closefd=False)  # type: ignore[misc]  # noqa: SIM115


def _run(source: str, is_script: bool, namespace: dict[str, object]) -> tuple[int, bool]:
    global _running
    name = _SCRIPT if is_script else f"<cell {len(_own_files) + 1}>"
    _own_files.add(name)
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    code, out_of_memory = 0, False
    try:
        try:
            _running = True
            (_run_script if is_script else _run_cell)(source, name, namespace)
        finally:
            _running = False
    except BaseException as error:
        code, out_of_memory = _report(error), isinstance(error, MemoryError)
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):  # The program may have closed it, replaced it or filled it.
            stream.flush()  # type: ignore[union-attr]
    return code, out_of_memory


def _run_cell(source: str, name: str, namespace: dict[str, object]) -> None:
    tree = ast.parse(source, name)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    ending = compile(ast.Expression(last.value), name, "eval") if isinstance(last, ast.Expr) else None
    exec(compile(tree, name, "exec"), namespace)
    if ending and (value := eval(ending, namespace)) is not None:
        print(repr(value))


def _run_script(source: str, name: str, namespace: dict[str, object]) -> None:
    namespace["__file__"] = name
    try:
        exec(compile(source, name, "exec"), namespace)
    except SystemExit as leaving:
        if leaving.code not in (None, 0):
            raise
    finally:
        stdin.finish()
    namespace.clear()  # A `__del__` may still print.


def _report(error: BaseException) -> int:
    """Prints what Python would, but with only the program's own frames. Returns the exit code."""
    if isinstance(error, SystemExit) and (error.code is None or isinstance(error.code, int)):
        return (error.code or 0) & 0xFF
    with contextlib.suppress(Exception):  # The error's text may fail, or there may be no room for it.
        if isinstance(error, SystemExit):
            print(error.code, file=sys.__stderr__)
            return 1
        traceback.clear_frames(error.__traceback__)  # This frees what a function held when memory ran out.
        links = [report := traceback.TracebackException.from_exception(error, lookup_lines=False)]
        for link in links:  # The list grows as it is read.
            link.stack[:] = [frame for frame in link.stack if frame.filename in _own_files]
            links += filter(None, (link.__cause__, link.__context__, *(getattr(link, "exceptions", None) or ())))
        print("".join(report.format()), end="", file=sys.__stderr__)
    return 1
