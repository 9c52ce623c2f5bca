"""The values of a YAML file, each with its place, so that a mistake can be reported on one line with its cure."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from trainer_client.contract.spec import unknown

from ..settings import SettingsError

_DEEPEST = 32


@dataclass(frozen=True)
class YamlValue:
    """A value, and the keys that lead to it. Scalars stay text, so a case named `no` or `1.10` is what was typed."""

    file: Path
    keys: tuple[str, ...]
    node: yaml.Node

    @classmethod
    def read(cls, file: Path) -> YamlValue:
        try:
            node = yaml.compose(file.read_bytes(), yaml.SafeLoader)
        except OSError as error:
            raise SettingsError(f"Cannot read {file}: {error.strerror}. Correct --config or REWARDD_CONFIG.") from None
        except yaml.MarkedYAMLError as error:
            place = f"{file}, line {error.problem_mark.line + 1}" if error.problem_mark else file
            cure = "Indent with spaces, and put quotes around a value that holds * or starts with punctuation."
            raise SettingsError(f"{place}: this is not YAML ({error.problem}). {cure}") from None
        except yaml.YAMLError:
            raise SettingsError(f"{file} is not text. Save it as UTF-8.") from None
        if node is None:
            raise SettingsError(f"{file} is empty. Give it `rewards`, `judges` or `plugins`.")
        return cls(file, (), node)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    def mistake(self, message: str) -> SettingsError:
        path = f" ({'.'.join(self.keys)})" if self.keys else ""
        return SettingsError(" ".join(f"{self.file}, line {self.node.start_mark.line + 1}{path}: {message}".split()))

    def text(self, what: str) -> str:
        if not isinstance(self.node, yaml.ScalarNode) or self._is_null or not self.node.value.strip():
            raise self.mistake(f"This must be {what}.")
        return str(self.node.value).strip()

    def entries(self, allowed: Collection[str] | None = None) -> dict[str, YamlValue]:
        """A mapping's values by key. An empty value is an empty mapping."""
        if self._is_null:
            return {}
        if not isinstance(self.node, yaml.MappingNode) or len(self.keys) > _DEEPEST:
            raise self.mistake("This must be a mapping, with `key: value` entries, that does not contain itself.")
        written = [key for key, _ in self.node.value]
        yaml.SafeLoader("").flatten_mapping(self.node)  # This brings in the entries that `<<` names.
        entries: dict[str, YamlValue] = {}
        seen = set()
        for key_node, node in self.node.value:
            key = (at_key := YamlValue(self.file, self.keys, key_node)).text("a key that is plain text")
            if allowed is not None and key not in allowed:
                raise at_key.mistake(str(unknown("key", key, allowed)))
            if key_node in written:
                if key in seen:
                    raise at_key.mistake(f"The key {key!r} comes twice. Remove one.")
                seen.add(key)
            entries[key] = YamlValue(self.file, (*self.keys, key), node)
        return entries

    def elements(self) -> list[YamlValue]:
        """A list's values. Anything else is a list of one."""
        nodes = self.node.value if self.is_list else [self.node]
        if not nodes or len(self.keys) > _DEEPEST:
            raise self.mistake("This list must have at least one entry, and must not contain itself.")
        return (
            [YamlValue(self.file, (*self.keys, str(n)), node) for n, node in enumerate(nodes, 1)]
            if self.is_list
            else [self]
        )

    def plain(self) -> Any:
        """The value as YAML reads it, with numbers and booleans."""
        try:
            return yaml.SafeLoader("").construct_document(self.node)
        except (yaml.YAMLError, ValueError):
            raise self.mistake("This must be plain data. Remove its tag, or put it in quotes.") from None

    @property
    def _is_null(self) -> bool:
        return self.node.tag == "tag:yaml.org,2002:null"
