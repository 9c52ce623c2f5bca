"""`report --prompts`: a row for each training prompt, by which a team can filter its dataset."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb

from ...files.reading import FileError, Row
from ...files.records import KEYS
from .database import STEP_COLUMNS, Database

_FORMATS = {
    ".csv": "FORMAT csv, HEADER",
    ".tsv": "FORMAT csv, HEADER, DELIMITER '\t'",
    ".json": "FORMAT json, ARRAY",
    ".jsonl": "FORMAT json",
    ".ndjson": "FORMAT json",
    ".parquet": "FORMAT parquet",
}
_ADDED = ("run", "rollouts", "pass_rate")
# A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first. A number is safe.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?([eE][-+]?\d+)?\Z)(\s*[-=+@]|[\t\r])")


def format_of_prompts(path: Path) -> str:
    """The options with which DuckDB writes a file of this name."""
    name = path.name.lower()
    if not (options := _FORMATS.get(Path(name.removesuffix(".gz")).suffix)) or name.endswith(".parquet.gz"):
        raise FileError(f"Cannot tell the format of {path}. Give --prompts a name that ends in {', '.join(_FORMATS)}.")
    return options + ", COMPRESSION gzip" * name.endswith(".gz")


def write_prompts(database: Database, draft: Path, options: str) -> None:
    staged, written = database.spool.folder / "prompts.jsonl", database.spool.folder / "prompts.out"
    with staged.open("w", encoding="utf-8", errors="replace") as file:
        for row in _rows(database):
            cells = {_inert(name): _inert(value) for name, value in row.items()} if "csv" in options else row
            print(json.dumps(cells, ensure_ascii=False, default=str), file=file)
    if not (longest := staged.stat().st_size):
        raise FileError("No row names its prompt, so --prompts has nothing to write. Add a column 'prompt' or 'group'.")
    # DuckDB's own detection would take a gold such as 2021-11-04 for a date. JSON's types leave every text as it is.
    objects = f"read_ndjson_objects({_literal(staged)}, maximum_object_size = {min(longest + 2**20, 2**26)})"
    try:
        database.query("SET preserve_insertion_order = true")
        [(structure,)] = database.query(f"SELECT json_group_structure(json) FROM {objects}")
        if "json" not in options:  # A table's column of mixed types becomes text.
            structure = structure.replace(':"JSON"', ':"VARCHAR"')
        types = json.loads(structure, object_hook=_as_type)
        types = dict(sorted(types.items(), key=lambda pair: pair[0] in _ADDED[1:]))
        if "csv" in options:
            types = {name: kind if isinstance(kind, str) else "VARCHAR" for name, kind in types.items()}
        rows = f"SELECT unnest(json_transform(json, {_literal(json.dumps(types))})) FROM {objects}"
        database.query(f"COPY ({rows}) TO {_literal(written)} ({options})")
    except (duckdb.BinderException, duckdb.InvalidInputException) as error:
        raise FileError(f"The prompts' columns do not fit in one table: {str(error).splitlines()[0]}") from None
    with written.open("rb") as source, draft.open("wb") as target:
        shutil.copyfileobj(source, target)


def _rows(database: Database) -> Iterator[Row]:
    """Each prompt's own columns are those of its first rollout."""
    counts = {
        row: rest
        for row, *rest in database.query(
            """SELECT row, prompts.run, size, prompts.solved / nullif(tries, 0)
            FROM prompts JOIN rollouts USING (rollout) WHERE prompts.run % 2 = 0"""
        )
    }
    not_own = KEYS - {"group"}
    spellings: dict[str, str] = {}

    def apart(name: str, written: str) -> str:
        """DuckDB takes `Answer` and `answer` for one column, and so a later spelling gets an underscore."""
        written = f"input_{written}" if written.lower() in _ADDED else written
        return written if spellings.setdefault(written.lower(), name) == name else apart(name, f"{written}_")

    for row, record in database.records(counts, whole=True):
        run, size, pass_rate = counts[row]
        folded = {name.lower() for name in record}
        completion = next((column for column in database.completion_columns if column in folded), "")
        own = {
            apart(name, name): _exact(value)
            for name, value in record.items()
            if name and name not in not_own and name.lower() not in (completion, *STEP_COLUMNS)
        }
        named = {"run": str(database.sources[run // 2])} if database.sources[1:] else {}
        yield named | own | {"rollouts": size, "pass_rate": pass_rate}


def _as_type(fields: dict[str, object]) -> object:
    """An object stays JSON if its keys differ only in their case, which a DuckDB struct's cannot."""
    return fields if len({key.lower() for key in fields}) == len(fields) else "JSON"


def _exact(value: object) -> object:
    """DuckDB would round an integer of over 64 bits, which a gold can be."""
    if isinstance(value, dict):
        return {key: _exact(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_exact, value))
    return str(value) if isinstance(value, int) and abs(value) >= 2**63 else value


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"
