"""Reads what a row says of how its programs are to be run: their language, their limits and their files."""

import math
import re
from collections.abc import Mapping

from ..definition import Unusable
from .problem import Language

Row = Mapping[str, object]

COLUMNS = "time_limit memory_limit memory_limit_bytes input_mode input_file output_file interaction_format".split()
_AMOUNT = re.compile(r"(\d+(?:\.\d*)?(?:e[+-]?\d+)?) *([a-z]*)")
_SECONDS = {"ms": 1e-3, "mi": 1e-3}  # The units go by their first two letters.
_MEGABYTES = {"b": 2**-20, "by": 2**-20, "kb": 2**-10, "ki": 2**-10, "gb": 2**10, "gi": 2**10}
_FILE_NAME = re.compile(r"\w[\w.-]{0,99}")


def language_of(name: object) -> Language:
    if language := Language.named(str(name)) if name else Language.PYTHON:
        return language
    raise Unusable(
        f"the tests are for {str(name)[:40]}, and only Python and C++ can be run."
        " Leave the row out, or name the programs' language with code:language=python."
    )


def require_not_interactive(row: Row) -> None:
    if str(row.get("interaction_format") or "").strip():
        raise Unusable("the problem is interactive, and its tests are not a program's input. Leave the row out.")


def seconds_of(row: Row) -> float | None:
    match row.get("time_limit"):
        case {"seconds": int(seconds), **rest}:  # CodeContests keeps a protobuf Duration.
            nanos = rest.get("nanos")
            return _amount(seconds + (nanos / 1e9 if isinstance(nanos, int) else 0), {})
        case limit:
            return _amount(limit, _SECONDS)


def megabytes_of(row: Row) -> int | None:
    amount = _amount(row.get("memory_limit"), _MEGABYTES) or _amount(f"{row.get('memory_limit_bytes')} b", _MEGABYTES)
    if amount is None or amount < 1:  # TACO has CodeChef's limit on the source there, as "50000 bytes".
        return None
    # No judge allows a terabyte, so such a number counts bytes. Python cannot start in less than 16 MB.
    return max(math.ceil(amount / 2**20 if amount >= 2**20 else amount), 16)


def _amount(value: object, units: Mapping[str, float]) -> float | None:
    """A number, or text such as "2 seconds" or "1-2 s". Datasets write an unknown limit as 0, -1 or a word."""
    text = str(value).lower()[:80]
    if text.startswith("-") or not (found := _AMOUNT.findall(text)):
        return None
    number, unit = found[-1]
    amount = float(number) * units.get(unit[:2], 1)
    return amount if 0 < amount < 2**40 else None


def files_of(row: Row) -> tuple[str | None, str | None]:
    """The files that a program reads and writes. None stands for standard input or output."""
    by_file = row.get("input_mode") == "file"

    def named(side: str) -> str | None:
        name = str(row.get(f"{side}_file") or "").strip()
        if name.lower() in ("", f"standard {side}", "stdin", "stdout"):
            return f"{side}.txt" if by_file else None
        if not _FILE_NAME.fullmatch(name):
            raise Unusable(f"{side}_file must be a plain file name, not {name[:40]!r}.")
        return name

    return named("input"), named("output")
