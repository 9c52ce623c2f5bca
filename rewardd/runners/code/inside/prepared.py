"""A fork server imports this last. It does once what every child would otherwise do again."""

import builtins
import importlib
import io

from . import program, stdin

# Importing one of these takes a child longer than most programs run.
for _name in "array bisect collections copy functools heapq itertools math operator re string threading typing".split():
    importlib.import_module(_name)

program.prepare_interpreter()
builtins.open = io.open = stdin.open_file
