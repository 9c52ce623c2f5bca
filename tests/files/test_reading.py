"""Files as people save them read like clean ones, or get a message that names the cause."""

import csv
import gzip
import io
import json

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardd.files.folders import Tables
from rewardd.files.items import as_item
from rewardd.files.reading import FileError

COLUMNS = ["completion", "solution"]
ROWS = [{"completion": 'So, "é";\nit is 7', "solution": "007"}, {"completion": "b", "solution": "1.50"}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def delimited(rows=ROWS, header=COLUMNS, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows([header, *(row.values() for row in rows)])
    return text.getvalue()


def parquet():
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), data)
    return data.getvalue()


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [{column: as_item(row, COLUMNS).get(column) for column in COLUMNS} for row in rows_at(folder / name)]


def rows_at(*paths):
    return [row for batch in Tables(paths).batches(COLUMNS) for row in batch]


SAVED = {
    "clean.jsonl": LINES,
    "windows.jsonl": "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n").rstrip(),
    "lines.json": LINES,
    "array.json": "\ufeff\n" + json.dumps(ROWS, indent=1),
    "array.JSON.gz": gzip.compress(json.dumps(ROWS).encode()),
    "verl_dump.jsonl": "".join(
        json.dumps({"input": "?", "output": r["completion"], "gts": r["solution"]}) + "\n" for r in ROWS
    ),
    "clean.csv": delimited(),
    "excel.csv": "\ufeffsep=;\r\n" + delimited(delimiter=";") + ";\r\n\r\n",
    "titled.csv": "Run 7, all rows\n\n" + delimited(header=[" Completion", "SOLUTION "], lineterminator="\n"),
    "appended.csv": delimited(ROWS[:1]) + "b,1.50\n",
    "spaced.csv": delimited().replace(",solution", ", solution").replace(",007", ", 007").replace(",1.50", ', "1.50"'),
    "clean.tsv": delimited(delimiter="\t"),
    "clean.csv.gz": gzip.compress(delimited().encode()),
    "clean.parquet": parquet(),
    "clean.parquet.gz": gzip.compress(parquet()),
}
BROKEN = {
    "cut.jsonl": (LINES + '{"completion": "a', "line 3, is not JSON"),
    "scalar.jsonl": (LINES + "5\n", "line 3, is not a JSON object"),
    "cut.json": (json.dumps(ROWS)[:-5], "after element 1"),
    "comma.json": ("[{},]", "after element 1: parse error"),
    "wide.csv": ("completion,solution\na,1,2\n", "line 2, has 3 cells"),
    "quote.csv": ('completion,solution\n"a,1\n', "double quotes"),
    "twice.csv": ("completion,solution,solution\n", "two columns"),
    "utf16.csv": (delimited().encode("utf-16"), "Save it as UTF-8"),
    "cut.jsonl.gz": (gzip.compress(LINES.encode())[:-9], "not a whole gzip"),
    "cut.parquet": (parquet()[:-9], "not a whole Parquet"),
    "book.xlsx": (b"PK", "Save"),
}


@pytest.mark.parametrize("name", SAVED)
def test_it_reads_like_the_clean_file(tmp_path, name):
    assert read(tmp_path, name, SAVED[name]) == ROWS


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_gets_its_cause(tmp_path, name):
    with pytest.raises(FileError, match=BROKEN[name][1]):
        read(tmp_path, name, BROKEN[name][0])


@pytest.mark.parametrize(
    ("name", "text"), [("a.jsonl", "\n"), ("a.json", "[]"), ("a.csv", ""), ("a.csv", "completion,solution\n")]
)
def test_a_file_with_no_rows_is_refused(tmp_path, name, text):
    with pytest.raises(FileError, match="has no rows"):
        read(tmp_path, name, text)


def test_large_integers_stay_exact_in_an_array(tmp_path):
    assert read(tmp_path, "a.json", json.dumps([{"solution": [10**30 + 1, 0.5]}]))[0]["solution"] == [10**30 + 1, 0.5]


cells = st.text(st.sampled_from('a1,;\t"\n\r \\é\u2028'), max_size=12)


@given(
    st.lists(st.fixed_dictionaries({"completion": cells.map("x".__add__), "solution": cells}), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_any_cells_survive_a_csv_file(tmp_path, rows, delimiter):
    ordered = [{column: row[column] for column in COLUMNS} for row in rows]
    assert read(tmp_path, "a.csv", delimited(ordered, delimiter=delimiter)) == rows


@given(
    st.lists(st.lists(st.sampled_from([*COLUMNS, "input", "output", "gts", "7"]), min_size=2, max_size=2), min_size=1),
    st.sampled_from(["", "Run 7\n", "Run 7, all rows\n\n", "Solution\n"]),
    st.sampled_from([COLUMNS, ["completion", "answer"]]),
)
def test_no_row_is_taken_for_the_header(tmp_path, cells, title, header):
    rows = [dict(zip(header, row, strict=True)) for row in cells]
    (tmp_path / "a.csv").write_text(title + delimited(rows, header))
    assert rows_at(tmp_path / "a.csv") == rows


@pytest.mark.parametrize("shape", ["{}\n", "[{}]"])
def test_a_programs_tests_may_be_huge(tmp_path, shape):
    row = f'{{"completion": "{"1 " * 2**23}", "solution": 1{"0" * 5000}}}'
    [read_back] = read(tmp_path, "a.json", shape.format(row))
    assert (len(read_back["completion"]), read_back["solution"] == 10**5000) == (2**24, True)
