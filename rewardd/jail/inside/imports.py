"""Keeps imports working in the jail, where the folder of installed packages cannot be listed."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

TYPE_CHECKING = False  # Importing `typing` would make every fork slower.
if TYPE_CHECKING:
    from importlib.metadata import Distribution, DistributionFinder


class PackageFinder:
    """Finds the granted packages, and their metadata, at their known places."""

    def __init__(self, packages: dict[str, str], metadata: list[str]) -> None:
        self.packages, self._metadata = packages, metadata

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if (place := self.packages.get(name)) is None:
            return None
        if not os.path.isdir(place):
            return spec_from_file_location(name, place)
        if os.path.exists(file := f"{place}/__init__.py"):
            return spec_from_file_location(name, file)
        namespace = ModuleSpec(name, None)
        namespace.submodule_search_locations = [place]
        return namespace

    def find_distributions(self, context: "DistributionFinder.Context") -> "list[Distribution]":
        from importlib.metadata import Distribution

        def plain(name: str) -> str:
            return name.lower().replace("-", "_").replace(".", "_")

        named = [(os.path.basename(path).partition("-")[0], path) for path in self._metadata]
        return [Distribution.at(path) for name, path in named if plain(context.name or name) == plain(name)]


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
