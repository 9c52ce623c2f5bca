"""The built-in rewards by name: every `Definition` in a module here, or in the `reward` module of a package here."""

import importlib
import pkgutil
from pathlib import Path
from typing import Any

from .definition import Definition


def _definitions() -> dict[str, Definition[Any]]:
    here = Path(__file__).parent
    names = [found.name for found in pkgutil.iter_modules([str(here)]) if not found.ispkg]
    names += [f"{file.parent.name}.reward" for file in sorted(here.glob("*/reward.py"))]
    modules = [importlib.import_module(f"{__package__}.{name}") for name in names if name != "table"]
    return {value.name: value for module in modules for value in vars(module).values() if isinstance(value, Definition)}


REWARDS = _definitions()
