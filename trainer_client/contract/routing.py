"""Which case a row takes, in a configuration's route and in verl's mapping from data sources to specs."""

import fnmatch
from collections.abc import Iterable

from .columns import ABSENT, to_json

DEFAULT = "default"


def case_for(value: object, keys: Iterable[str]) -> str | None:
    """The first key that is the value, or is a glob that matches it. A null or missing value matches none."""
    if value is ABSENT or value is None:
        return None
    name = value if isinstance(value, str) else to_json(value)
    return next((key for key in keys if name == key or fnmatch.fnmatchcase(name, key)), None)
