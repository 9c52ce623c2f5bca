"""A fork server imports this before any package. It does once what every child would otherwise do again."""

import importlib

from . import program, stdin

# Importing one of these takes a child longer than most programs run.
for _name in "array bisect collections copy functools heapq itertools math operator re string threading typing".split():
    importlib.import_module(_name)

program.prepare_interpreter()
program.compiled("")  # The first call of `compile` makes the hundred classes of the syntax tree.
stdin.replace_open()
