"""A plugin as it is written after `--plugin`: `NAME=module:function` or `NAME=file.py:function`, then its words."""

import importlib
import importlib.util
import os
import re
import sys
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trainer_client.contract.errors import SpecError
from trainer_client.contract.spec import as_flag, parse_options, unknown
from trainer_client.process.variables import withheld

from ...sandbox.messages import Grants, LoadError
from ...settings import PLUGIN_WORDS
from .binding import Convention
from .user import UserProgram, warmed
from .withheld import WithheldVariables

_KINDS = typing.get_args(Convention)
_PLUGIN = re.compile(r"([A-Za-z_][\w.-]*)=(.+?):([A-Za-z_][\w.]*)(?:[,:\s]\s*(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Plugin:
    """A user's function that the service loads at its start, and that specs call by `name`."""

    name: str
    source: str
    function: str
    kind: Convention | None
    grants: Grants
    folder: str
    preload: tuple[str, ...]
    withheld: tuple[str, ...]  # The names of the service's variables that it cannot see.

    def load(self) -> UserProgram:
        """Runs in the fork server."""
        sys.path.insert(0, self.folder)
        variables = WithheldVariables(self.withheld, self.grants.network)
        found: Any = _import_file(self.source) if self.source.endswith(".py") else importlib.import_module(self.source)
        for attribute in self.function.split("."):
            if not hasattr(found, attribute):
                functions = [name for name, value in vars(found).items() if callable(value) and name[0] != "_"]
                raise LoadError(str(unknown(f"function in {self.source}", attribute, functions)))
            found = getattr(found, attribute)
        return warmed(UserProgram(found, variables, self.kind), self.preload)


def parse_plugin(text: str, environment: Mapping[str, str]) -> Plugin:
    # A plugin's fork server imports this module too, and the built-in rewards would make each of its forks dearer.
    from ...rewards.table import REWARDS

    if not (match := _PLUGIN.fullmatch(text.strip())):
        raise SpecError(f"{text!r} is not a plugin. Write NAME=module:function or NAME=file.py:function.")
    name, source, function, rest = match.groups()
    if name in REWARDS:
        raise SpecError(f"{name!r} is a built-in reward. Give the plugin another name.")
    words: dict[str, list[str]] = {word: [] for word in PLUGIN_WORDS}
    for word, value in parse_options(re.sub(rf"(?<!,)\s+(?=({'|'.join(PLUGIN_WORDS)})=)", ",", rest or "")):
        if word not in words:
            raise unknown("word after a plugin's path", word, PLUGIN_WORDS)
        words[word] += [entry.strip("\"' ") for entry in value[1:-1].split(",")] if value[:1] == "[" else [value]
    kind: Any = next(reversed(words["kind"]), None)
    if kind not in (None, *_KINDS):
        raise unknown("kind of plugin", str(kind), _KINDS)
    grants = Grants(
        {key: environment[key] for key in words["env"] if key in environment},
        tuple(os.path.abspath(os.path.expanduser(folder)) for folder in words["writable"]),
        any(as_flag("network", value) for value in words["network"]),
    )
    hidden = tuple(withheld(environment, words["env"]))
    return Plugin(name, source, function, kind, grants, os.getcwd(), tuple(words["preload"]), hidden)


def _import_file(source: str) -> Any:
    path = Path(source).expanduser().resolve()
    sys.path.insert(0, str(path.parent))  # Like a script, it finds the files beside it.
    name = path.stem if path.stem not in sys.modules else f"rewardd_plugin_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)  # A file that was loaded once need not be there any more.
    except OSError as error:
        if error.filename == str(path) and not path.is_file():
            raise LoadError(f"there is no file {path}") from None
        raise
    return module
