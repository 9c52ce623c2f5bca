"""Runs a program, or a checker, as `__main__`."""

import _io
import atexit
import contextlib
import gc
import marshal
import os
import sys
import weakref
from typing import Any

from . import program

_COMPILED = 4  # the descriptor of a file that keeps the bytecode from one test to the next
_FIRST_ARGUMENT = 5

# The jail has no devices, and a checker's files may be too large for its folder, so these names stand for descriptors.
_named = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_opened: weakref.WeakSet[Any] = weakref.WeakSet()


def open_file(file: Any, *args: Any, **keywords: Any) -> Any:
    """Stands in for `open`."""
    descriptor = _named.get(os.fspath(file)) if isinstance(file, (str, os.PathLike)) else None
    if descriptor is not None:
        if descriptor >= _FIRST_ARGUMENT:
            os.lseek(descriptor, 0, os.SEEK_SET)
        file = os.dup(descriptor)
    _opened.add(opened := _io.open(file, *args, **keywords))
    return opened


def run_main() -> int:
    """The job has the source, the prelude, and a name for each further descriptor, which become the arguments."""
    source, prelude, arguments = program.read_job()
    if saved := program.read_file(_COMPILED):
        code = marshal.loads(saved)
    else:
        code = program.compiled(source)
        os.write(_COMPILED, marshal.dumps(code))
    os.close(_COMPILED)
    for descriptor, name in enumerate(arguments, _FIRST_ARGUMENT):
        _named[name] = descriptor
        sys.argv.append(name)
    try:
        try:
            exec(code, program.new_module("__main__", prelude))
        except SystemExit as leaving:
            if leaving.code not in (None, 0):
                raise
        _finish()
    except BaseException as error:
        program.fail(error)
    return 0


def _finish() -> None:
    """Does the part of Python's shutdown that can still print. The rest would touch, and so copy, every page."""
    threading = sys.modules["threading"]
    if len(threading._active) > 1 or threading._limbo:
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
