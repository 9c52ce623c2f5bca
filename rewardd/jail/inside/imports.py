"""Keeps imports working in the jail, where the folder of installed packages cannot be listed."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader


class PackageFinder:
    """Finds the allowed packages at their known places."""

    def __init__(self, packages: dict[str, str]) -> None:
        self.packages = packages

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if (place := self.packages.get(name)) is None:
            return None
        file = place if place.endswith(".py") else f"{place}/__init__.py"
        spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
        spec.has_location = True
        spec.submodule_search_locations = None if file == place else [place]
        return spec


def reroute(folder: str, descriptor: int, finder: PackageFinder) -> None:
    """Imports from a folder through its descriptor, because the way to it took a capability that is now gone.

    That is so when root runs a Python in another user's home. Landlock still decides what can be read.
    """

    def moved(path: str) -> str:
        return f"/proc/self/fd/{descriptor}{path[len(folder) :]}" if f"{path}/".startswith(f"{folder}/") else path

    for paths in (sys.path, *(vars(module).get("__path__") for module in sys.modules.values())):
        if isinstance(paths, list):
            paths[:] = map(moved, paths)
    finder.packages = {name: moved(place) for name, place in finder.packages.items()}


def unreadable(finder: PackageFinder) -> list[str]:
    places = [path for path in sys.path if not path.endswith(".zip")] + list(finder.packages.values())
    return [place for place in places if not os.access(place, os.R_OK)]
