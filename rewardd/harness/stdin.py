"""Runs a program, or a checker, as `__main__`."""

import _io
import atexit
import builtins
import contextlib
import gc
import io
import marshal
import os
import sys
import weakref
from typing import Any

from . import program

_COMPILED = 4  # the descriptor of a file that keeps the bytecode from one test to the next

# The jail has no devices, so these names stand for descriptors.
_DEVICES = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_opened: weakref.WeakSet[Any] = weakref.WeakSet()


def _open_file(file: Any, *args: Any, **keywords: Any) -> Any:
    if isinstance(file, (str, os.PathLike)) and os.fspath(file) in _DEVICES:
        file = os.dup(_DEVICES[os.fspath(file)])
    _opened.add(opened := _io.open(file, *args, **keywords))
    return opened


def replace_open() -> None:
    # A class may keep `open` as an attribute, as pathlib does in Python 3.10, and it must not become a method there.
    builtins.open = io.open = staticmethod(_open_file)


def run_main() -> int:
    """The job has the source, the prelude, and the arguments."""
    source, prelude, arguments = program.read_job()
    if saved := program.read_file(_COMPILED):
        code = marshal.loads(saved)
    else:
        code = program.compiled(source)
        os.write(_COMPILED, marshal.dumps(code))
    os.close(_COMPILED)
    sys.argv += arguments
    try:
        try:
            exec(code, program.new_module("__main__", prelude))
        except SystemExit as leaving:
            if leaving.code not in (None, 0):
                raise
        finish()
    except BaseException as error:
        program.fail(error)
    return 0


def finish() -> None:
    """Does the part of Python's shutdown that can still print. The rest would touch, and so copy, every page."""
    if (threading := sys.modules.get("threading")) and (len(threading._active) > 1 or threading._limbo):
        threading._shutdown()
    atexit._run_exitfuncs()
    program.flush_output()
    namespace = vars(sys.modules.pop("__main__"))
    for value in (*namespace.values(), *_opened):
        if isinstance(value, _io._IOBase):
            with contextlib.suppress(Exception):  # Python ignores a file's errors at shutdown too.
                value.flush()
    if any(isinstance(value, type) and "__del__" in vars(value) for value in namespace.values()):
        namespace = value = None  # type: ignore[assignment]
        gc.collect()
    program.flush_output()
