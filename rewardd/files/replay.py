"""The service's settings that decide scores, and the command that scores a record again under them."""

from __future__ import annotations

import dataclasses
import json
import os
import shlex
from collections.abc import Mapping
from typing import Any

import msgspec

from ..settings import Isolation, Settings

# A file may come from anyone, so `score` takes only these from it by itself. The others run code or grant access.
_LIMITS = ("timeout", "memory_mb", "isolation", "packages")


class ReplaySettings(msgspec.Struct, frozen=True):
    """Each is the setting of that name, except `folder`."""

    timeout: float = Settings.timeout
    memory_mb: int = Settings.memory_mb
    isolation: Isolation = Settings.isolation
    packages: list[str] | None = None
    config: str | None = None
    plugin: tuple[str, ...] = ()
    folder: str | None = None  # The working folder, if a plugin is found only from there.

    @classmethod
    def of(cls, settings: Settings) -> ReplaySettings:
        plugins = tuple(settings.plugin or ())
        relative = any(not os.path.isabs(plugin.partition("=")[2]) for plugin in plugins)
        config = str(settings.config.absolute()) if settings.config else None
        folder = os.getcwd() if relative else None
        packages = settings.packages or None
        return cls(settings.timeout, settings.memory_mb, settings.isolation, packages, config, plugins, folder)

    @classmethod
    def read(cls, stored: object) -> ReplaySettings:
        """The settings that a file holds, or the defaults if it has none."""
        try:
            return msgspec.convert(stored, cls)
        except msgspec.ValidationError:
            return cls()

    def limiting(self, settings: Settings, given: frozenset[str]) -> Settings:
        """The settings with these limits, but for those whose names are `given`."""
        return dataclasses.replace(settings, **{name: getattr(self, name) for name in _LIMITS if name not in given})

    def loads_more_than(self, other: ReplaySettings) -> bool:
        return bool(self.config and not other.config) or len(self.plugin) > len(other.plugin)

    def command(self, *words: str) -> str:
        """`rewardd score` with these words and settings, for a shell."""
        usual, flags = msgspec.to_builtins(ReplaySettings()), []
        for name, value in msgspec.to_builtins(self).items():
            if value != usual[name] and name != "folder":
                for entry in value if isinstance(value, list | tuple) else [value]:
                    flags += [f"--{name.replace('_', '-')}", str(entry)]
        command = shlex.join(["rewardd", "score", *words, *flags])
        return f"cd {shlex.quote(self.folder)} && {command}" if self.folder else command


def replay_command(record: Mapping[str, Any], spec: str, settings: ReplaySettings | None = None) -> str:
    """A shell command that scores a record again. The record is one line of ASCII, so it cannot end the quotation."""
    settings = settings or ReplaySettings.read(record.get("settings"))
    command = settings.command("-", "--reward", spec, "--output", "-")
    return f"{command} <<'ROW'\n{json.dumps(record, default=str)}\nROW"
