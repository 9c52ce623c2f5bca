"""An output replaces no good file, and shows a private row to nobody new."""

import os
import stat

import pytest

from rewardd.files.folders import Tables
from rewardd.files.reading import FileError
from rewardd.files.writing import output_file, row_writer


def rows_at(path):
    return [row for batch in Tables([path]).batches(["solution"]) for row in batch]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz"])
def test_an_output_takes_its_name_only_when_it_is_whole(tmp_path, name):
    row = {"completion": "\ud83d é\u2028"}
    with row_writer(tmp_path / name, "--output", []) as write:
        write(row)
    with pytest.raises(KeyboardInterrupt), row_writer(tmp_path / name, "--output", []) as write:
        write({"completion": "half"})
        raise KeyboardInterrupt
    assert rows_at(tmp_path / name) == [row]
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("folder", "file", "earlier", "expected"),
    [
        (0o755, 0o644, None, 0o644),
        (0o755, 0o600, None, 0o600),
        (0o755, 0o640, None, 0o640),
        (0o700, 0o644, None, 0o600),
        (0o755, 0o600, 0o666, 0o600),
        (0o755, 0o644, 0o600, 0o600),
        (0o755, 0o444, None, 0o644),
    ],
)
def test_an_output_is_no_wider_than_its_input(tmp_path, folder, file, earlier, expected):
    source, output = tmp_path / "in/rows.jsonl", tmp_path / "out.html"
    source.parent.mkdir(folder)
    source.touch(file)
    if earlier:
        output.touch()
        output.chmod(earlier)
    with output_file(output, "--html", [source]) as draft:
        draft.write_text("private")
        assert stat.S_IMODE(draft.parent.stat().st_mode) == 0o700
    assert stat.S_IMODE(output.stat().st_mode) == expected


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_output_that_is_an_input_is_refused(tmp_path, link):
    (output := tmp_path / "rows.jsonl").write_text("{}\n")
    inputs = Tables([tmp_path]).files
    if link:
        link(output, output := tmp_path / "other.html")
    with pytest.raises(FileError, match="would replace a file that is being read"), output_file(output, "-o", inputs):
        pass
    assert output.read_text() == "{}\n"


@pytest.mark.parametrize("name", ["kept.csv", "kept.csv.gz", "kept.jsonl"])
def test_a_tables_rows_are_written_again_as_they_were(tmp_path, name):
    (source := tmp_path / "in.csv").write_text('prompt;solution\n"a,\n""é""";007\n=1;-3\n')
    with row_writer(tmp_path / name, "--keep", [source], like_input=True) as write:
        for row in rows_at(source):
            write(row)
    assert rows_at(tmp_path / name) == [{"prompt": 'a,\n"é"', "solution": "007"}, {"prompt": "=1", "solution": "-3"}]
