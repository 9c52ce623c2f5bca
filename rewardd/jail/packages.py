"""The installed packages that programs may import, and which of them to import before a program starts."""

from __future__ import annotations

import importlib.util
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import JailUnavailable

if TYPE_CHECKING:
    from importlib.metadata import Distribution

# These are names of modules. pytest and its needs are here because models often write tests below their functions.
_DEFAULTS = """numpy sympy mpmath sortedcontainers
    pytest _pytest pluggy iniconfig packaging pygments py exceptiongroup tomli typing_extensions""".split()
# Each of these takes longer to import than most programs run, and has the words that show that a source wants it.
_HEAVY_DEFAULTS = {"numpy": ("numpy",), "sympy": ("sympy",), "asyncio": ("async",)}


@dataclass(frozen=True)
class Packages:
    """The default packages, and the chosen distributions with all that they depend on."""

    places: dict[str, Path]  # The folder of each top-level module, or its only file.
    companions: tuple[Path, ...]  # The wheels' own shared libraries, and their metadata.
    chosen: tuple[str, ...]  # The top-level modules of the distributions that were asked for by name.

    @classmethod
    def of(cls, names: Sequence[str] = ()) -> Packages:
        """Each name is a distribution, or several with commas between. One that is missing raises JailUnavailable."""
        wanted = [name.strip() for entry in names for name in entry.split(",") if name.strip()]
        modules, companions, chosen = list(_DEFAULTS), [], []
        for distribution, asked_for in _with_dependencies(wanted) if wanted else ():
            tops = {Path(str(distribution.locate_file(file.parts[0]))) for file in distribution.files or ()}
            companions += [top for top in tops if top.suffix in (".libs", ".dist-info", ".egg-info")]
            own = {top.name.partition(".")[0] for top in tops if top.suffix in ("", ".py", ".so")}
            own |= set((distribution.read_text("top_level.txt") or "").split())  # An editable one lists no modules.
            modules += (found := sorted(name for name in own - {"__pycache__"} if name.isidentifier()))
            chosen += found if asked_for else []
        places = {name: place for name in modules if (place := _locate(name))}
        companions += [place.with_name(f"{name}.libs") for name, place in places.items()]
        return cls(places, tuple(companions), tuple(name for name in chosen if name in places))

    def preloads(self, source: str | None) -> tuple[str, ...]:
        """What to import before a fork for this source, or for any source if it is None.

        The chosen packages come all together. Each different answer costs a fork server, and a program must not be
        able to ask for new ones without end.
        """
        heavy = {name for name, words in _HEAVY_DEFAULTS.items() if source is None or any(w in source for w in words)}
        extra = self.places.keys() - _DEFAULTS
        if extra and (source is None or extra & _imported(source)):
            heavy |= {"numpy", "asyncio", *(name for name in self.chosen if name in extra and name[0] != "_")}
        return tuple(sorted(name for name in heavy if name == "asyncio" or name in self.places))


def _imported(source: str) -> set[str]:
    """The words in a source's import statements. A mistake here costs time, and changes no result."""
    statements = re.findall(r"\b(?:import|from)[ \t][\w., \t]{1,200}", source)
    return set(re.findall(r"(?<![\w.])\w+", " ".join(statements)))


def _with_dependencies(names: list[str]) -> Iterable[tuple[Distribution, bool]]:
    """Each distribution once, and whether it is one of those named."""
    from importlib import metadata

    from packaging.requirements import InvalidRequirement, Requirement

    try:
        pending = [(Requirement(name), True) for name in names]
    except InvalidRequirement:
        raise JailUnavailable(f"--packages takes names such as pandas,scipy, and not {','.join(names)!r}.") from None
    seen = set()
    for requirement, asked_for in pending:  # The list grows as it is read.
        try:
            distribution = metadata.distribution(requirement.name)
        except metadata.PackageNotFoundError:
            if not asked_for:  # Its user may have left it out on purpose.
                continue
            providers = metadata.packages_distributions().get(requirement.name)
            cure = f"Write {providers[0]}, as pip does" if providers else "Install it in the service's environment"
            raise JailUnavailable(f"--packages names {requirement.name}, which is not installed. {cure}.") from None
        if (key := (distribution.name, *sorted(requirement.extras))) not in seen:
            seen.add(key)
            yield distribution, asked_for
            for need in map(Requirement, distribution.requires or ()):
                if not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in ("", *key[1:])):
                    pending.append((need, False))


def _locate(name: str) -> Path | None:
    if (spec := importlib.util.find_spec(name)) is None:
        return None
    if spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    return Path(spec.origin) if spec.origin and spec.has_location else None
