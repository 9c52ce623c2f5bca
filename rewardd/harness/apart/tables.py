"""Takes pandas' objects apart into values that can cross, and builds them again. It imports pandas only to build."""

import importlib
from collections.abc import Callable
from typing import Any

_SCALARS: dict[str, Callable[[Any], tuple[object, ...]]] = {
    "Timestamp": lambda value: (value.isoformat(), value.tz and str(value.tz)),
    "Timedelta": lambda value: (str(value),),
    "Period": lambda value: (str(value), value.freqstr),
    "Interval": lambda value: (value.left, value.right, value.closed),
    "NaTType": lambda value: (),
    "NAType": lambda value: (),
}
TABLES = ("DataFrame", "Series")  # These can change in place.


def table_parts(table: Any) -> list[object]:
    if table.ndim == 1:
        return [table.index, table.name, _column_parts(table)]
    return [table.index, table.columns, *(_column_parts(column) for _, column in table.items())]


def empty_table(name: str) -> object:
    pandas = importlib.import_module("pandas")
    return pandas.Series() if name == "Series" else pandas.DataFrame()


def fill_table(table: Any, index: Any, names: Any, *columns: tuple[Any, ...]) -> None:
    if table.ndim == 1:
        made, table.name = _column(*columns[0]), names
    else:
        made = type(table)(dict(enumerate(_column(*parts) for parts in columns)), index=range(len(index)))
        made.columns = names
    made.index = index
    table._update_inplace(made)


def value_parts(value: Any) -> tuple[object, ...] | None:
    """The parts of an index or a scalar, or None for pandas' other objects."""
    name = type(value).__name__
    if name in _SCALARS:
        return name, *_SCALARS[name](value)
    if name == "RangeIndex":
        return name, range(value.start, value.stop, value.step), value.name
    if name == "MultiIndex":
        return name, *map(value.get_level_values, range(value.nlevels))
    if name.endswith("Index"):
        return "Index", _column_parts(value), value.name, getattr(value, "freqstr", None)
    return ("dtype", str(value)) if name.endswith(("Dtype", "DtypeType")) else None


def built_value(name: str, *parts: Any) -> object:
    pandas = importlib.import_module("pandas")
    match name, parts:
        case "NaTType" | "NAType", _:
            return pandas.NaT if name == "NaTType" else pandas.NA
        case "Timestamp", [text, zone]:
            return pandas.Timestamp(text, tz=zone)
        case "Timedelta" | "Period" | "Interval", _:
            return getattr(pandas, name)(*parts)
        case "RangeIndex", [numbers, label]:
            return pandas.RangeIndex.from_range(numbers, label)
        case "MultiIndex", _:
            return pandas.MultiIndex.from_arrays(parts)
        case "Index", [column_parts, label, frequency]:
            column = _column(*column_parts)
            index = pandas.Index(column, dtype=column.dtype, name=label, tupleize_cols=False)
            return pandas.DatetimeIndex(index, freq=frequency) if frequency and index.dtype.kind == "M" else index
        case "dtype", [str(text)]:
            return pandas.api.types.pandas_dtype(text)
    raise ValueError("an unknown object of pandas")


def _column_parts(column: Any) -> tuple[object, ...]:
    if str(column.dtype) == "category":
        return "category", tuple(column.array.codes.tolist()), column.dtype.categories, column.dtype.ordered
    return str(column.dtype), tuple(column.tolist())


def _column(dtype: str, cells: tuple[object, ...], *categories: Any) -> Any:
    pandas = importlib.import_module("pandas")
    if categories:
        return pandas.Series(pandas.Categorical.from_codes(cells, *categories))
    # This keeps a list in a cell from becoming a dimension.
    array = importlib.import_module("numpy").fromiter(cells, object, len(cells))
    return pandas.Series(array, dtype=object).astype(dtype)
