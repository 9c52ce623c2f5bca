"""Loads logs and scored files into the DuckDB tables that the report and the viewer query."""

from __future__ import annotations

import contextlib
import functools
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import msgspec
import pyarrow

from trainer_client.analytics.signals import UNGRADED
from trainer_client.contract.errors import ColumnError
from trainer_client.contract.results import Status

from ...files.companions import Companion
from ...files.log_files import Losses, read_losses
from ...files.reading import FileError, Row, Table
from ...files.records import KEYS, upgraded
from ...rewards.answers import final_answer
from ...rewards.reading import NoAnswer
from ...rewards.reply import Reply
from ...settings import usable_cpus
from ..examples import COMPLETION_COLUMNS, GROUP_COLUMNS, PROMPT_COLUMNS, USUAL_GOLDS
from .outcomes import Outcome, Outcomes, SpecPath
from .spool import Spool

USUAL_BY = "data_source"
STEP_COLUMNS = ("step", "global_step")
# The columns of the view `fields`, each with the names that records and trainers' dumps have for it.
_FIELDS = {
    "item": ("item",),
    "split": ("split", "extra_info.split"),
    "given_step": STEP_COLUMNS,
    "time": ("time",),
    "label": GROUP_COLUMNS,
    "prompt": ("stored.prompt", *PROMPT_COLUMNS),
    "ending": ("finish_reason", "stop_reason"),
    "truncated": ("truncated",),
}
_MOST_THREADS = 4  # Each takes its share of the memory.


@contextlib.contextmanager
def open_database(
    paths: Sequence[Path], by: str | None = None, outputs: Iterable[Path] = (), megabytes: int = 500
) -> Iterator[Database]:
    """An empty database for these paths. Its copy of the lines, and what DuckDB spills, lie in a private folder."""
    with tempfile.TemporaryDirectory(prefix="rewardd-report-") as folder:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": f"{folder}/spill",
            "memory_limit": f"{megabytes}MB",
            "threads": min(usable_cpus(), _MOST_THREADS),
            "preserve_insertion_order": False,
            # Each join is written with its smaller side on the right. DuckDB cannot tell which side has the long texts.
            "disabled_optimizers": "join_order,build_side_probe_side",
        }
        with duckdb.connect(config=config) as connection:
            try:
                yield Database(connection, Spool(Path(folder), paths, outputs), by)
            except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
                raise _no_room(Path(folder), error) from None


class Database:
    """The tables of some paths. `by` is the column that fills `value`, and `refresh` reads what is new in the files."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, spool: Spool, by: str | None) -> None:
        self.spool, self.by = spool, by
        self.outcomes = Outcomes()
        self.sources: list[Path] = []  # A run's number is twice its source's place here, plus 1 for evaluation.
        self._connection = connection
        self._has_bad_lines = False
        self._companion = functools.lru_cache(4)(Companion)
        self.query("SET enable_progress_bar = false")
        connection.create_function("marked_answer", _marked_answer, ["VARCHAR"], "VARCHAR", side_effects=True)  # type: ignore[list-item,arg-type,unused-ignore]
        self.query(_script("tables"))

    def query(self, sql: str, **parameters: object) -> list[Any]:
        return self._connection.execute(sql, parameters).fetchall()

    def fill(self, name: str, rows: Iterable[Sequence[object]]) -> None:
        """Replaces the rows of a small table."""
        schema = self._connection.table(name).limit(0).to_arrow_table().schema
        self.query(f"TRUNCATE {name}")
        table = pyarrow.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)
        self._connection.from_arrow(table).insert_into(name)

    def refresh(self, on_progress: Callable[[int], object] = lambda rows: None) -> None:
        """`on_progress` gets the number of rows that have been read so far."""
        loader = ThreadPoolExecutor(1)
        try:
            loads = []
            for part in self.spool.copy():
                loads.append(loader.submit(self._load, part))
                loads[-1].add_done_callback(lambda _, rows=self.spool.rows: on_progress(rows))  # type: ignore[misc]
            for load in loads:
                load.result()
        except OSError as error:
            raise _no_room(self.spool.folder, error) from None
        finally:
            loader.shutdown(cancel_futures=True)
        files = self.spool.files.values()
        for file in files:
            if file.table.losses.damaged and not file.table.is_log:
                sum(1 for _ in Table(file.table.path).rows())  # The general reader says where the damage is.
        self.sources = list(dict.fromkeys(file.source for file in files))
        self.fill("files", [(file.number, self.sources.index(file.source), file.table.is_log) for file in files])
        self._require_rows()
        self.query(_script("rollouts"))
        self._view("lines", self.spool.folder / "lines-*.parquet")

    @property
    def rows(self) -> int:
        return self.spool.rows - sum(file.table.losses.damaged for file in self.spool.files.values())

    def losses(self, source: Path) -> Losses:
        own = (file.table.losses for file in self.spool.files.values() if file.source == source)
        return sum(own, read_losses(source))

    def records(self, rows: Iterable[int], *, whole: bool) -> Iterator[tuple[int, Row]]:
        """The lines with these numbers. A log's long values, other than the prompt, are put back only if `whole`."""
        tables = [file.table for file in self.spool.files.values()]
        for row, number, line in self.spool.lines(rows):
            record = upgraded(json.loads(line))
            if tables[number].is_log and (whole or "prompt" in (record.get("stored") or ())):
                companion = self._companion(tables[number].path)
                record = companion.restore(record) | {"settings": msgspec.to_builtins(companion.settings)}
            yield row, record

    def extraction(self, columns: Mapping[str, Sequence[str]], lines: str) -> tuple[str, list[str]]:
        """A query for some columns of some lines, and its parameter `$paths`. Each is the first of several names."""
        spellings = sorted({key for file in list(self.spool.files.values()) for key in file.keys})
        paths: dict[str, int] = {}
        selected = []
        for column, names in columns.items():
            spelled = [key for name in names for key in (name, *spellings) if key.strip().lower() == name.lower()]
            places = [paths.setdefault(path, len(paths) + 1) for key in spelled for path in _pointers(key)]
            selected.append(f"coalesce({', '.join(f'texts[{place}]' for place in dict.fromkeys(places))}) AS {column}")
        inner = f"SELECT row, file, json_extract_string(line, $paths) AS texts FROM {lines}"
        return f"SELECT row, file, {', '.join(selected)} FROM ({inner})", list(paths)

    @property
    def columns(self) -> list[str]:
        """The rows' own columns, as far as each file's first row shows them."""
        keys = dict.fromkeys(key for file in self.spool.files.values() for key in file.keys)
        return [key for key in keys if key not in KEYS - {"split", "group"}]

    @property
    def completion_columns(self) -> list[str]:
        return ["completion", *(whole.completion_column for whole in self.outcomes.wholes), *COMPLETION_COLUMNS]

    def _require_rows(self) -> None:
        named = ", ".join(map(str, self.sources))
        if not self.spool.rows:
            raise FileError(f"{named} has no rows. Check that it is the file that you meant.")
        if not self.outcomes.wholes:
            raise ColumnError(
                f"No row of {named} has results under 'rewards'. Give the folder of a --log, or score the rows first: "
                "rewardd score FILE --reward accuracy --output scored.jsonl"
            )
        if self.by and not self.query("SELECT count(value) FROM rows")[0][0]:
            raise ColumnError(f"--by names {self.by!r}, which no row has. Choose one of: {', '.join(self.columns)}.")

    def _view(self, name: str, parts: Path) -> None:
        lines = self._connection.read_parquet(str(parts))
        if self._has_bad_lines:
            lines = lines.select("row, file, mended(line) AS line").filter("json_valid(line)")
        lines.create_view(name)

    def _load(self, part: Path) -> None:
        self._connection.read_parquet(str(part)).create_view("part")
        try:
            found = self.query(_script("results"))
        except duckdb.InvalidInputException:  # Checking each line first would cost every sound file a second parse.
            self._has_bad_lines, files = True, list(self.spool.files.values())
            for (number,) in self.query("SELECT file FROM part WHERE NOT json_valid(mended(line))"):
                files[number].table.losses.damaged += 1
            self._view("part", part)
            found = self.query(_script("results"))
        known = dict(self.outcomes.by_id)
        for number, path, status, *rest in found:
            status = Status(status) if status in list(Status) else Status.ERROR
            known.setdefault(number, Outcome(number, tuple(path), status, *rest))
        self.outcomes = Outcomes(known.values())
        golds = {f"gold_{place}": names for place, names in enumerate(self._fill_meanings())}
        columns = {**_FIELDS, "completion": self.completion_columns, "value": [self.by or USUAL_BY], **golds}
        fields, paths = self.extraction(columns, "part")
        fields = f"WITH fields AS (SELECT *, [{', '.join(golds)}] AS golds FROM ({fields})), "
        self.query(_script("rows").replace("WITH ", fields, 1), paths=paths)
        self.query("DROP TABLE found")

    def _fill_meanings(self) -> list[tuple[str, ...]]:
        """Tells SQL what the outcomes mean. Returns the columns that a `gold_place` stands for, counted from 1."""
        golds: dict[tuple[str, ...], int] = {USUAL_GOLDS: 1}
        ranks: dict[SpecPath, int] = {(spec,): rank for rank, spec in enumerate(self.outcomes.checkers)}
        meanings = []
        for outcome in self.outcomes.by_id.values():
            description = self.outcomes.descriptions.get(outcome.path)
            spec = description.spec if description and len(outcome.path) == 1 else None
            column = spec and (outcome.gold_column or spec.options.get("solution"))
            is_for_row = outcome.status not in (Status.SKIPPED, Status.BAD_INPUT)
            meanings.append(
                (
                    outcome.id,
                    spec.weight if spec else None,
                    ranks.get(outcome.path) if is_for_row else None,
                    golds.setdefault((column,), len(golds) + 1) if column else 1,
                    outcome.solved,
                    outcome.status not in UNGRADED,
                    outcome.status is Status.OK and not (outcome.has_parts or (description and description.builtin)),
                    outcome.is_cut_off,
                )
            )
        self.fill("meanings", meanings)
        return list(golds)


def _script(name: str) -> str:
    return Path(__file__).with_name("sql").joinpath(f"{name}.sql").read_text()


def _pointers(column: str) -> list[str]:
    """A dot may be part of a column's name, or lead into a nested object."""
    pointer = "/" + column.replace("~", "~0").replace("/", "~1")
    return [pointer, pointer.replace(".", "/")]


@functools.lru_cache(4096)
def _marked_answer(ending: str) -> str:
    with contextlib.suppress(NoAnswer):
        if (found := final_answer(Reply(ending))).marked:
            return found.text
    return ""


def _no_room(folder: Path, error: Exception) -> FileError:
    return FileError(
        f"Cannot keep a working copy of the rows in {folder.parent}: {str(error).splitlines()[0]}. "
        "Set TMPDIR to a folder with room for them, uncompressed."
    )
