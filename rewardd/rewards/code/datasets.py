"""Finds a problem's tests among a row's columns, and reads them by their shape."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from trainer_client.contract.descriptions import GOLD_FIELD

from ..definition import Missing, Unusable
from . import conditions, scripts
from .cases import Pair, read_calls, read_stdin
from .compare import scale_of
from .conditions import Row
from .problem import NO_SCRIPT, TESTS_BYTES, Language, NoTests, Problem, Script, Stdin, TestCode
from .stored import leniently, opened

# The columns that hold tests, in the order in which they are tried. Those in one group are put together.
TEST_COLUMNS = (
    ("tests",),
    ("input_output",),
    ("public_test_cases", "private_test_cases"),
    ("official_tests",),
    ("public_tests", "private_tests", "generated_tests"),
    ("verification_info",),
    ("verifier_metadata",),
    ("test_list",),
    ("test_cases",),
    ("test",),
)
GOLD = GOLD_FIELD.name
LANGUAGE = "row_language"  # The field for the column `language`. That name is taken by the option.
_CODE_KEYS = ("assert_case", "functional", "pytest")
_PAIR_KEYS = (("inputs", "outputs"), ("stdin", "stdout"), ("input", "output"))
_CALL_TYPES, _STDIN_TYPES = ("functional", "function_call"), ("stdin", "stdin_stdout")


def read_problem(row: Row, language: str | None = None) -> Problem:
    """`row` has the reward's fields. Raises Unusable, with the cause, if they hold no tests that can be run."""
    row = _without_nulls(row)
    conditions.require_not_interactive(row)
    with leniently():
        try:
            problem = _read_row(row | {LANGUAGE: language or row.get(LANGUAGE)}, depth=0)
        except RecursionError:
            raise Unusable("the tests are nested too deeply.") from None
    if sum(len(case.input) + len(case.expected) for case in problem.cases) > TESTS_BYTES:
        raise Unusable(f"the tests are over {TESTS_BYTES >> 20} MiB. Keep fewer of them.")
    if isinstance(problem.kind, TestCode) and not problem.wanted and problem.kind.names.from_solution is None:
        # Many datasets keep a reference program in `solution`, and the asserts in it would pass whatever is tested.
        raise NoTests("there are no tests: this code never uses the program.")
    return replace(
        problem,
        seconds=conditions.seconds_of(row),
        megabytes=conditions.megabytes_of(row),
        scale=scale_of(case.expected for case in problem.cases),
    )


def _read_row(row: Row, depth: int) -> Problem:
    row = _without_nulls(row)
    if "verifier_metadata" in row:  # Nemotron has this column for every task, and keeps only code's tests in it.
        holder = opened(row.pop("verifier_metadata"))
        if isinstance(holder, dict) and holder.get("unit_tests"):
            row["verifier_metadata"] = holder["unit_tests"]
    groups = [[name for name in group if name in row] for group in TEST_COLUMNS]
    if isinstance(row.get("generated_tests"), int | float):  # open-r1's Codeforces has only their number there
        groups = [names for names in groups if names != ["generated_tests"]]
    if row.get("entry_point") and row.get("test"):  # LeetCodeDataset's `input_output` is only for reading
        groups.insert(1, ["test"])
    elif ["test_list"] in groups and isinstance(row.get("test"), str):  # MBPP+ keeps MBPP's few tests beside its own.
        groups.insert(groups.index(["test_list"]), ["test"])
    if not any(groups):
        if GOLD not in row:
            raise Missing("there are no tests: no known column has any. Name the column with tests=COLUMN.")
        groups = [[GOLD]]
    for names in filter(None, groups):
        column = names[0]
        try:
            values = []
            for column in names:
                values.append(opened(row[column]))
            column = " and ".join(names)
            if problem := _read_values([value for value in values if not _is_blank(value)], row, depth):
                return problem
        except Unusable as error:
            error.args = (f"{column}: {error}",)
            raise
    raise NoTests(f"there are no tests in {', '.join(name for names in groups for name in names)}.")


def _without_nulls(holder: Row) -> dict[str, object]:
    """A table pads its rows and objects with the other rows' keys. Their values are null, or in pandas NaN."""
    return {
        name: value
        for name, value in holder.items()
        if value is not None and not (isinstance(value, float) and math.isnan(value))
    }


def _is_blank(value: object) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], (), {})


def _read_values(values: Sequence[object], row: Row, depth: int) -> Problem | None:
    """None means that they are empty."""
    match values:
        case [str(code)]:
            return _read_code(code, row)
        case [[str(inner)]] if inner.lstrip().startswith(("[", "{", "eJ")) and depth < 3:  # a gold in a list of one
            gold = opened(inner)
            is_one_test = isinstance(gold, dict) and isinstance(gold.get("input"), str)
            return _read_values([[gold] if is_one_test else gold], row, depth + 1)
        case [[str(), *_] as texts] if all(str(text).lstrip().startswith("{") for text in texts):
            values = [[opened(text) for text in texts]]
        case [[str(), *_] as asserts]:
            return _read_code(asserts, row)
        case [dict(holder)] if depth < 3 and (inner_row := _as_row(_without_nulls(holder), row)) is not None:
            return _read_row(inner_row, depth + 1)
        case [{"language": language}] if not row.get(LANGUAGE):
            row = {**row, LANGUAGE: language}
    pairs = [pair for value in values for pair in _pairs(value, row)]
    return _read_pairs(pairs, row) if pairs else None


def _as_row(holder: dict[str, object], row: Row) -> Row | None:
    """An object that holds tests under a key, and perhaps their helpers beside them, is read like a row."""
    columns = {name for group in TEST_COLUMNS for name in group}
    code = next((holder[key] for key in _CODE_KEYS if holder.get(key)), None)
    if code is None and (holder.get("inputs") or columns.isdisjoint(holder)):
        return None
    around = {name: value for name, value in row.items() if name not in columns}
    around[LANGUAGE] = row.get(LANGUAGE) or holder.get("language")
    return {**around, **holder} if code is None else {**around, **holder, "tests": code}


def _pairs(value: object, row: Row) -> list[Pair]:
    if isinstance(value, list | tuple):
        function = _function(row)
        return [_pair(test, number, function) for number, test in enumerate(value, 1)]
    if not isinstance(value, dict):
        raise Unusable(f"tests cannot be read from a value of type {type(value).__name__}.")
    keys = next((keys for keys in _PAIR_KEYS if any(map(value.get, keys))), _PAIR_KEYS[-1])
    if not any(key in value for key in (*keys, "inputs", "stdin", *_CODE_KEYS, "test_cases")):
        raise Unusable(f"an object with the keys {', '.join(map(str, value))[:80]} is no known form of tests.")
    inputs, outputs = (value.get(key) or [] for key in keys)
    if not isinstance(inputs, list | tuple) or not isinstance(outputs, list | tuple):
        raise Unusable(f"{keys[0]} and {keys[1]} must be lists.")
    if len(inputs) != len(outputs):
        raise Unusable(f"there are {len(inputs)} inputs but {len(outputs)} outputs.")
    if any(isinstance(value.get(key), list) for key in ("type", "testtype", "fn_name")):
        # `datasets` turns a sequence of objects into an object of lists.
        lists = {key: each for key, each in value.items() if isinstance(each, list) and len(each) == len(inputs)}
        return _pairs([dict(zip(lists, test, strict=True)) for test in zip(*lists.values(), strict=True)], row)
    function = None if "stdin" in keys else _function(value) or _function(row)
    return [Pair(given, expected, function) for given, expected in zip(inputs, outputs, strict=True)]


def _pair(test: object, number: int, function: str | None) -> Pair:
    if not isinstance(test, dict) or "input" not in test or "output" not in test:
        raise Unusable(f"test {number} is not an object with an input and an output.")
    kind = test.get("testtype") or test.get("type")
    function = None if kind in _STDIN_TYPES else _function(test) or function
    if kind and kind not in (*_STDIN_TYPES, *_CALL_TYPES):
        raise Unusable(f"test {number} is of the unknown type {str(kind)[:40]!r}.")
    if kind in _CALL_TYPES and not function:
        raise Unusable(f"test {number} is a call, but neither fn_name nor metadata's func_name names the function.")
    return Pair(test["input"], test["output"], function)


def _function(holder: Row) -> str | None:
    metadata = holder.get("metadata")
    if isinstance(metadata, str) and "func_name" in metadata:
        metadata = opened(metadata)
    name = (
        holder.get("fn_name") or holder.get("func_name") or (isinstance(metadata, dict) and metadata.get("func_name"))
    )
    return str(name) if name else None


def _read_pairs(pairs: list[Pair], row: Row) -> Problem:
    function = pairs[0].function
    if any(pair.function != function for pair in pairs):
        raise Unusable("the tests are not all for the same function, or all for standard input.")
    if function:
        return Problem(*read_calls(pairs, function), prelude=_python_prelude(row))
    checker = row.get("checker") or row.get("generated_checker")
    kind = Stdin(scripts.parsed(checker, "the checker")[0] if checker else None, *conditions.files_of(row))
    language = conditions.language_of(row.get(LANGUAGE))
    prelude = scripts.read_prelude(row["prelude"]) if row.get("prelude") and language is Language.PYTHON else NO_SCRIPT
    return Problem(kind, read_stdin(pairs), prelude, language)


def _read_code(tests: str | Sequence[object], row: Row) -> Problem:
    prelude, setup = _python_prelude(row), scripts.parsed(row.get("test_setup_code") or "", "the set-up")[0]
    read = scripts.read_file if isinstance(tests, str) else scripts.read_list
    return Problem(read(tests, row.get("entry_point"), setup.source, prelude), prelude=prelude)


def _python_prelude(row: Row) -> Script:
    """The prelude of tests that use the program's functions, which only a program in Python has."""
    if (language := conditions.language_of(row.get(LANGUAGE))) is not Language.PYTHON:
        raise Unusable(f"{language.title} is run only on tests of standard input. Leave the row out.")
    return scripts.read_prelude(row["prelude"]) if row.get("prelude") else scripts.prelude_in_prompt(row.get("prompt"))
