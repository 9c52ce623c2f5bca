"""The built-in rewards by name: every `Definition` at the top of a module in this package."""

from __future__ import annotations

import importlib
import pkgutil
from pathlib import Path
from typing import Any

from .definition import Definition


def _definitions() -> dict[str, Definition[Any]]:
    names = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if not found.ispkg]
    modules = [importlib.import_module(f"{__package__}.{name}") for name in names if name != "table"]
    return {value.name: value for module in modules for value in vars(module).values() if isinstance(value, Definition)}


REWARDS = _definitions()
