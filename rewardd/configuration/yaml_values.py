"""The values of a YAML file, each with its place, so that a mistake can be reported on one line with its cure."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from trainer_client.contract.spec import unknown

from ..settings import SettingsError

DEEPEST = 32
_MOST_BYTES = 2**20
_VALUE_BYTES = 16  # What any value counts for, besides its text.
_TOO_LARGE = "A configuration may take 1 MiB, with its aliases written out. Name what it repeats under rewards."


class _BoundedLoader(yaml.SafeLoader):
    """Measures each value as if its aliases were written out, so that no later step meets one that is too large."""

    def __init__(self, file: Path, source: bytes) -> None:
        super().__init__(source)
        self._file, self._depth = file, 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}  # The bytes and the depth of each finished value.

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        is_alias, line = self.check_event(yaml.AliasEvent), self.get_mark().line + 1
        self._depth += 1
        size, depth = 0, self._depth
        if depth <= DEEPEST:
            node = super().compose_node(parent, index)
            if is_alias and node not in self._extents:
                raise SettingsError(f"{self._file}, line {line}: A value must not contain itself. Remove the alias.")
            size, inner_depth = self._extents[node] = self._extents.get(node) or self._extent_of(node)
            depth += inner_depth
        self._depth -= 1
        if size > _MOST_BYTES or depth > DEEPEST:
            too_deep = f"Values may be nested {DEEPEST} deep. Name the inner ones under rewards."
            raise SettingsError(f"{self._file}, line {line}: {_TOO_LARGE if size > _MOST_BYTES else too_deep}")
        return node

    def _extent_of(self, node: yaml.Node) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return _VALUE_BYTES + len(node.value), 0
        inner = [each for pair in node.value for each in pair] if isinstance(node, yaml.MappingNode) else node.value
        extents = [self._extents[each] for each in inner]
        return _VALUE_BYTES + sum(size for size, _ in extents), max((depth + 1 for _, depth in extents), default=0)


@dataclass(frozen=True)
class YamlValue:
    """A value, and the keys that lead to it. Scalars stay text, so a case named `no` or `1.10` is what was typed."""

    file: Path
    keys: tuple[str, ...]
    node: yaml.Node

    @classmethod
    def read(cls, file: Path, source: bytes | None = None) -> YamlValue:
        """`source` stands in for what the file holds."""
        try:
            if source is None:
                with file.open("rb") as opened:
                    source = opened.read(_MOST_BYTES + 1)
            if len(source) > _MOST_BYTES:
                raise SettingsError(f"{file}: {_TOO_LARGE}")
            node = _BoundedLoader(file, source).get_single_node()
        except OSError as error:
            raise SettingsError(f"Cannot read {file}: {error.strerror}. Correct --config or REWARDD_CONFIG.") from None
        except yaml.MarkedYAMLError as error:
            place = f"{file}, line {error.problem_mark.line + 1}" if error.problem_mark else file
            cure = "Indent with spaces, and put quotes around a value that holds * or starts with punctuation."
            raise SettingsError(f"{place}: this is not YAML ({error.problem}). {cure}") from None
        except (yaml.YAMLError, ValueError, OverflowError):  # The last two are for an escape such as "\UFFFFFFFF".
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
        return str(self.node.value).strip().encode(errors="replace").decode()

    def entries(self, allowed: Collection[str] | None = None) -> dict[str, YamlValue]:
        """A mapping's values by key. An empty value is an empty mapping."""
        if self._is_null:
            return {}
        if not isinstance(self.node, yaml.MappingNode):
            raise self.mistake("This must be a mapping, with `key: value` entries.")
        entries: dict[str, YamlValue] = {}
        merged: dict[str, YamlValue] = {}
        for key_node, node in self.node.value:
            if key_node.tag == "tag:yaml.org,2002:merge":
                for other in reversed(node.value if isinstance(node, yaml.SequenceNode) else [node]):
                    if not isinstance(other, yaml.MappingNode):
                        raise self.mistake("`<<` takes a mapping, or a list of mappings. Write <<: *NAME.")
                    merged |= YamlValue(self.file, self.keys, other).entries(allowed)
                continue
            key = (at_key := YamlValue(self.file, self.keys, key_node)).text("a key that is plain text")
            if allowed is not None and key not in allowed:
                raise at_key.mistake(str(unknown("key", key, allowed)))
            if key in entries:
                raise at_key.mistake(f"The key {key!r} comes twice. Remove one.")
            entries[key] = YamlValue(self.file, (*self.keys, key), node)
        return merged | entries

    def elements(self) -> list[YamlValue]:
        """A list's values. Anything else is a list of one."""
        if not self.is_list:
            return [self]
        if not self.node.value:
            raise self.mistake("This list must have at least one entry.")
        return [YamlValue(self.file, (*self.keys, str(n)), node) for n, node in enumerate(self.node.value, 1)]

    def plain(self) -> Any:
        """The value as YAML reads it, with numbers and booleans."""
        try:
            return yaml.SafeLoader("").construct_document(self.node)
        except Exception:  # PyYAML raises many kinds for a value that does not fit its tag.
            raise self.mistake("This must be plain data. Remove its tag, or put it in quotes.") from None

    @property
    def _is_null(self) -> bool:
        return self.node.tag == "tag:yaml.org,2002:null"
