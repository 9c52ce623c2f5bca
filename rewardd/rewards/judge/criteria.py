"""Reads a rubric that is graded criterion by criterion, in any dataset's shape."""

import contextlib
import json
import math
import re
from typing import NamedTuple

from ..definition import Unusable

MOST_CRITERIA = 256
_TEXT_KEYS = ("criterion", "description")
_POINTS_KEYS = ("points", "weight")
_LOOKS_LIKE_JSON = re.compile(r"""\s*(\[\s*[][{"']|\{\s*[}"'])""")  # Python's repr too, so that it is refused.


class Criterion(NamedTuple):
    """One thing that a reply should do or, if its points are negative, should avoid."""

    text: str
    points: float


def read_criteria(stored: object) -> list[Criterion]:
    """Raises Unusable. An entry that is not understood is never dropped, since that would change the score."""
    criteria = [_criterion(entry) for entry in _entries(stored)]
    if not any(criterion.points > 0 for criterion in criteria):
        raise Unusable("no criterion has positive points" if criteria else "there are no criteria")
    if len(criteria) > MOST_CRITERIA:
        raise Unusable(f"there are {len(criteria):,} criteria, and a row may have {MOST_CRITERIA}")
    return criteria


def _entries(stored: object) -> list[object]:
    if isinstance(stored, str) and _LOOKS_LIKE_JSON.match(stored):
        try:
            stored = json.loads(stored)
        except (ValueError, RecursionError) as error:
            raise Unusable(f"the criteria look like JSON, but are not ({error})") from None
    if isinstance(stored, dict) and "rubrics" in stored:
        return _entries(stored["rubrics"])
    if isinstance(stored, list):
        # open-instruct wraps its JSON text in a list of one.
        return _entries(stored[0]) if len(stored) == 1 else stored
    return [stored]


def _criterion(entry: object) -> Criterion:
    if isinstance(entry, str) and _LOOKS_LIKE_JSON.match(entry):
        with contextlib.suppress(ValueError, RecursionError):  # A text may also start by quoting some JSON.
            entry = json.loads(entry)
    text: object = entry
    points: object = 1
    if isinstance(entry, dict):
        text = next((entry[key] for key in _TEXT_KEYS if entry.get(key)), None)
        stated = [entry[key] for key in _POINTS_KEYS if key in entry]
        points = next((value for value in stated if value is not None), None if stated else 1)
    if not isinstance(text, str) or not text.strip():
        raise Unusable(f"a criterion must be a text, or have one under {' or '.join(_TEXT_KEYS)}: {entry!r:.200}")
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(str(points))):
            return Criterion(text.strip(), number)
    raise Unusable(f"a criterion's points must be a number, not {points!r:.50}")
