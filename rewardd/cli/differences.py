"""The rows on which two rewards disagree: two specs of one reward, or a spec and a column of earlier rewards."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from trainer_client.contract.errors import ColumnError
from trainer_client.contract.results import Result

from ..throttle import printable

_TOLERANCE = 1e-5  # Trainers keep rewards as 32-bit floats.


class Differences:
    """Counts the rows where each side is higher, and keeps the first few of them."""

    def __init__(self, names: tuple[str, str], most_listed: int) -> None:
        self._names, self._most_listed = names, most_listed
        self._counts = [0, 0]
        self._listed: tuple[list[tuple[int, str]], ...] = ([], [])

    def add(self, row: int, *results: Result) -> bool:
        """Returns whether the two differ. None ranks below every number, so a row that only one can grade differs."""
        one, other = (-math.inf if result.reward is None else result.reward for result in results)
        if math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
            return False
        higher = int(other > one)
        self._counts[higher] += 1
        if len(self._listed[higher]) < self._most_listed:
            self._listed[higher].append((row, f"{_side(results[higher])} against {_side(results[1 - higher])}"))
        return True

    def paragraphs(self, rows: int, place: Callable[[int], str]) -> Iterator[str]:
        for higher, count in enumerate(self._counts):
            one, other = self._names[higher], self._names[1 - higher]
            lines = [f"{one} and {other} differ, with {one} higher, on {count:,} rows ({count / rows:.2%})"]
            lines += [f"{place(row)}: {text}" for row, text in self._listed[higher]]
            lines += ["…"] * (count > self._most_listed)
            yield "\n  ".join(map(printable, lines))


def earlier_result(value: Any, column: str, row: int) -> Result:
    """A trainer's number, a CSV file's text for one, or a result in a scored file."""
    value = value.get("reward") if isinstance(value, Mapping) else value
    if isinstance(value, str):
        value = {"true": 1, "false": 0, "": None, "none": None, "null": None}.get(value.strip().lower(), value)
    try:
        return Result(None if value is None or math.isnan(float(value)) else float(value))
    except (TypeError, ValueError, OverflowError):
        raise ColumnError(
            f"--compare needs a column of numbers, but {column!r} holds {str(value)[:60]!r} in row {row}. "
            "Mend that row, or name another column."
        ) from None


def _side(result: Result) -> str:
    answer = f" for {result.answer[:60]!r}" if result.answer else ""
    return f"{result.reward}{answer}" + (f", {result.detail[:80]}" if result.detail else "")
