"""Reads the file's sections, and the combinations under `rewards`."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from trainer_client.contract.descriptions import Form
from trainer_client.contract.errors import SpecError
from trainer_client.contract.spec import NAME, Spec, parse_spec

from ..rewards.table import REWARDS
from ..runners.functions.plugin import Plugin, parse_plugin
from ..runners.judge.entry import Judge
from .judges import read_judge
from .yaml_values import DEEPEST, YamlValue

SKIP = "skip"
_MOST_PARTS = 10_000


@dataclass(frozen=True)
class Part:
    """A spec inside a combination, and where it was written."""

    spec: Spec
    written: YamlValue


@dataclass(frozen=True)
class Combination:
    """A named reward that is made of others. A gate's last part is the reward, and the rest are its conditions."""

    form: Form
    parts: tuple[Part, ...]
    column: str = ""  # A route's.
    cases: Mapping[str, str | None] = field(default_factory=dict)  # From each glob to a part's spec, or None to skip.
    default: tuple[str | None, ...] = ()  # The same for the rest of the rows, if the route has a default.


@dataclass(frozen=True)
class Configuration:
    rewards: dict[str, Combination] = field(default_factory=dict)
    judges: dict[str, Judge] = field(default_factory=dict)
    plugins: list[Plugin] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)  # What programs may import beyond the jail's defaults.


def read_configuration(
    file: Path | None, plugins: list[Plugin], environment: Mapping[str, str], source: bytes | None = None
) -> Configuration:
    """`plugins` are those of the command line, and `source` stands in for what the file holds.

    Whether each part exists is checked later, by the catalog.
    """
    top = YamlValue.read(file, source).entries(("rewards", "judges", "plugins", "packages")) if file else {}
    configuration = Configuration(plugins=list(plugins))
    for name, value in (top["judges"].entries() if "judges" in top else {}).items():
        configuration.judges[name] = read_judge(name, value, environment)
    if "plugins" in top:
        _add_plugins(top["plugins"], configuration.plugins, environment)
    for value in top["packages"].elements() if "packages" in top else ():
        configuration.packages.append(value.text("the name of an installed package, such as pandas"))
    named = top["rewards"].entries() if "rewards" in top else {}
    taken = {*REWARDS, SKIP, *(plugin.name for plugin in configuration.plugins)}
    for name, value in named.items():
        if not NAME.fullmatch(name) or "@" in name:
            raise value.mistake(f"{name!r} cannot be a reward's name. Use letters, digits, _, - and dots.")
        if name in taken:
            raise value.mistake(f"{name!r} is taken by a built-in reward or a plugin. Choose another name.")
    reader = _RewardsReader(configuration.rewards, taken | named.keys())
    for name, value in named.items():
        configuration.rewards[name] = reader.combination(name, value)
    _check_extent(configuration.rewards, named)
    return configuration


def _check_extent(rewards: Mapping[str, Combination], named: Iterable[str]) -> None:
    """Refuses a cycle, and rewards that are too deep or too many once each name is written out."""
    count = itertools.count(1)

    def visit(within: tuple[str, ...]) -> None:
        for part in rewards[within[-1]].parts:
            if (name := part.spec.reward) in within:
                cycle = " -> ".join([*within[within.index(name) :], name])
                raise part.written.mistake(f"These rewards form a cycle: {cycle}. Take one out of it.")
            if next(count) > _MOST_PARTS:
                raise part.written.mistake(
                    f"The rewards may have {_MOST_PARTS:,} parts in all, with each name written out. Use fewer."
                )
            if name in rewards:
                if len(within) == DEEPEST:
                    raise part.written.mistake(f"Rewards may be nested {DEEPEST} deep. Shorten {within[0]!r}.")
                visit((*within, name))

    for name in named:
        visit((name,))


def _add_plugins(value: YamlValue, plugins: list[Plugin], environment: Mapping[str, str]) -> None:
    """A plugin's file is looked for beside the configuration first."""
    written = value.entries().items() if not value.is_list else [("", element) for element in value.elements()]
    for name, entry in written:
        text = entry.text("a plugin as --plugin takes it, such as rewards.py:exact,network=true")
        try:
            plugin = parse_plugin(f"{name}={text}" if name else text, environment)
        except SpecError as error:
            raise entry.mistake(str(error)) from None
        if any(other.name == plugin.name for other in plugins):
            raise entry.mistake(f"There is already a plugin named {plugin.name!r}. Give each its own name.")
        beside = value.file.absolute().parent / plugin.source
        is_beside = os.path.isfile(beside)
        if plugin.source.endswith(".py") and not (is_beside or os.path.isfile(os.path.expanduser(plugin.source))):
            raise entry.mistake(f"There is no file {beside}. Correct the path.")
        plugins.append(replace(plugin, source=str(beside)) if is_beside else plugin)


class _RewardsReader:
    """Reads the entries under `rewards`. One that is written inside another gets a name of its own in `found`."""

    def __init__(self, found: dict[str, Combination], taken: set[str]) -> None:
        self._found, self._taken = found, taken

    def combination(self, name: str, value: YamlValue) -> Combination:
        if not value.is_mapping:  # A spec is another name for it, and a list is a sum.
            return Combination(Form.SUM, self._parts(name, value))
        entries = value.entries(("route", "cases", "default", "sum", "fallback", "use", "require"))
        main = [key for key in ("route", "sum", "fallback", "use") if key in entries]
        if len(main) != 1:
            raise value.mistake("A reward takes exactly one of route, sum, fallback and use. Name the others apart.")
        if stray := next((key for key in ("cases", "default") if key in entries and main != ["route"]), None):
            raise entries[stray].mistake(f"{stray} belongs to a route. Remove it, or write route: COLUMN beside it.")
        if main == ["use"] and "require" in entries:
            used = self._part(f"{name}.use", entries["use"])
        else:
            form = Form.SUM if main == ["use"] else Form(main[0])
            if form is Form.ROUTE:
                inner = self._route(name, entries)
            else:
                inner = Combination(form, self._parts(name, entries[main[0]]))
            if "require" not in entries:
                return inner
            used = self._named(f"{name}.{main[0]}", inner, value)
        return Combination(Form.GATE, _distinct((*self._parts(f"{name}.require", entries["require"]), used)))

    def _route(self, name: str, entries: Mapping[str, YamlValue]) -> Combination:
        column = entries["route"].text("the name of a column, such as data_source")
        if not (cases := entries["cases"].entries() if "cases" in entries else {}):
            raise entries["route"].mistake('A route needs cases, such as cases: {"aime*": accuracy, taco: code}.')
        parts: dict[str, Part] = {}

        def target(key: str, value: YamlValue) -> str | None:
            part = self._part(f"{name}.{key}", value)
            return None if part.spec.text == SKIP else parts.setdefault(part.spec.text, part).spec.text

        targets = {key: target(key, value) for key, value in cases.items()}
        default = (target("default", entries["default"]),) if "default" in entries else ()
        if not parts:
            raise entries["cases"].mistake("Every case is skipped, so this route scores nothing. Give one a reward.")
        return Combination(Form.ROUTE, tuple(parts.values()), column, targets, default)

    def _parts(self, name: str, value: YamlValue) -> tuple[Part, ...]:
        return _distinct(tuple(self._part(f"{name}.{n}", element) for n, element in enumerate(value.elements(), 1)))

    def _part(self, name: str, value: YamlValue) -> Part:
        if value.is_mapping or value.is_list:
            return self._named(name, self.combination(name, value), value)
        try:
            return Part(parse_spec(value.text("a reward's spec, such as accuracy")), value)
        except SpecError as error:
            raise value.mistake(f"{error} In YAML, put quotes around a whole spec that holds a comma.") from None

    def _named(self, wanted: str, combination: Combination, written: YamlValue) -> Part:
        name = re.sub(r"[^\w.-]", "_", wanted, flags=re.ASCII)
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self._found[name] = combination
        return Part(parse_spec(name), written)


def _distinct(parts: tuple[Part, ...]) -> tuple[Part, ...]:
    firsts: dict[str, Part] = {}
    for part in parts:
        if firsts.setdefault(part.spec.text, part) is not part:
            raise part.written.mistake(f"{part.spec.text!r} comes twice. Remove one, or give it a weight.")
    return parts
