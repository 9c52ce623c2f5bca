"""Which tests can run apart, and what `mode=together` gives those that cannot."""

import gzip
import json
import textwrap
from collections import defaultdict
from pathlib import Path

from tests.runners.code.grading import asserts, graded, unpaid

TOGETHER = "code:mode=together"
POINT = "@__import__('dataclasses').dataclass(order=True)\nclass Point:\n    x: int\ndef f(x): return Point(x)"
BOX = "class Box:\n    def __init__(self, items): self.items = items\n    def add(self, x): self.items.append(x)"


def case(body, imports="import unittest"):
    """A file as BigCodeBench has it."""
    body = textwrap.indent(textwrap.dedent(body), " " * 8)
    return {"test": f"{imports}\nclass TestCases(unittest.TestCase):\n    def test_it(self):\n{body}"}


# Each is a right program, with tests that only one process can run.
ONE_PROCESS = {
    "a patched library": (
        "import os\ndef f(): return os.getcwd()",
        asserts("from unittest import mock\nwith mock.patch.object(os, 'getcwd', lambda: 5): assert f() == 5"),
    ),
    "a patch by assignment": ("import math\ndef f(): return math.pi", asserts("math.pi = 3\nassert f() == 3")),
    "a patched helper": (
        "def g(): return 1\ndef f(): return g()",
        case("with unittest.mock.patch(__name__ + '.g', lambda: 2): assert f() == 2", "import unittest.mock"),
    ),
    "a watched sleep": (
        "import time\ndef f(): time.sleep(9)",
        asserts("with patch('time.sleep') as sleep: f()\nsleep.assert_called_once()"),
    ),
    "a variable of the environment": (
        "import os\ndef f(): return os.getenv('A')",
        asserts("os.environ.update(A='1')\nassert f() == '1'"),
    ),
    "a file of the tests'": (
        "def f(p): return open(p).read()",
        asserts("Path('a').write_text('1')\nassert f('a') == '1'"),
    ),
    "a file of the program's": ("def f(): open('a', 'w')", case("f()\nself.assertTrue(os.path.exists('a'))")),
    "tmp_path and caplog": (
        "import logging\ndef f(p): logging.error(p.name)",
        {"test": "def test_it(tmp_path, caplog):\n    f(tmp_path / 'a')\n    assert caplog.messages == ['a']"},
    ),
    "an async test": ("async def f(): return 1", {"test": "async def test_it(): assert await f() == 1"}),
    "equal instances": (POINT, asserts("want = Point(1)\nassert f(1) == want")),
    "a list of instances": (POINT, case("self.assertEqual([f(1)], [Point(1)])")),
    "ordered instances": (POINT, asserts("assert Point(1) < Point(2)")),
    "the type of an instance": (POINT, asserts("assert type(f(1)) is Point")),
    "a signature": (POINT, asserts("assert list(inspect.signature(f).parameters) == ['x']")),
    "a generator's type": ("def f(): yield", asserts("assert isinstance(f(), types.GeneratorType)")),
    "a list that an object keeps": (BOX, asserts("a = []\nbox = Box(a)\nbox.add(1)\nassert a == [1]")),
    "a list of an object's": (BOX, asserts("box = Box([])\nbox.items.append(1)\nassert box.items == [1]")),
    "a global": ("n = 0\ndef f():\n    global n\n    n += 1", asserts("f()\nassert n == 1")),
    "a library's value": ("import array\ndef f(): return array.array('i')", asserts("assert f() == array.array('i')")),
    "an enum of the tests'": ("def f(c): return c.value", asserts("class C(enum.Enum): A = 1\nassert f(C.A) == 1")),
    "a mock with methods": ("def f(m): return m.g()", asserts("m = Mock()\nm.g.return_value = 1\nassert f(m) == 1")),
    "a patch by keyword": (
        "import time\ndef f(): return time.time()",
        asserts("with patch(target='time.time', return_value=7): assert f() == 7"),
    ),
    "a variable that the program sets": (
        "import os\ndef f(): os.environ['A'] = '1'",
        asserts("f()\nassert os.environ['A'] == '1'"),
    ),
    "a file that the tests read": ("def f(): open('a', 'w')", asserts("f()\nassert Path('a').read_text() == ''")),
    "a file that they look for": ("def f(): open('a', 'w')", asserts("f()\nassert Path('a').is_file()")),
    "an exception's cause": (
        "def f(): raise KeyError from OSError()",
        asserts("with pytest.raises(KeyError) as caught: f()\nassert caught.value.__cause__"),
    ),
    "instances as parameters": (
        POINT,
        {"test": "@pytest.mark.parametrize('x, want', [(1, Point(1))])\ndef test_it(x, want): assert f(x) == want"},
    ),
    "the program's import": ("from math import comb\ndef f(): return 6", asserts("assert f() == comb(4, 2)")),
}


def test_tests_that_need_one_process_are_bad_input_whatever_the_program(client):
    table = ONE_PROCESS | {f"{name}, wrong": ("1 / 0", row) for name, (_, row) in ONE_PROCESS.items()}
    results = graded(client, table)
    assert {
        name: r.detail for name, r in results.items() if "mode=together" not in r.detail or r.reward is not None
    } == {}


def test_together_pays_them(client):
    assert unpaid(graded(client, ONE_PROCESS, TOGETHER)) == {}


def test_both_modes_tell_right_from_wrong_where_the_tests_look_past_a_plain_result(client):
    sorted_list = "from sortedcontainers import SortedList\ndef f(): return SortedList([2, {}])"
    rows = {  # Each program is right with 1 in its gap, and wrong with 3.
        "a library's list": (sorted_list, asserts("assert f() == [1, 2] and not [1, 2] != f()")),
        "a library's number": ("import sympy\ndef f(): return [sympy.Integer({})]", asserts("assert f() == [1]")),
        "a dict with methods": (
            "class D(dict):\n  g = len\ndef f(): return D(a={})",
            asserts("assert f() == {'a': 1}"),
        ),
        "a matrix": (
            "import numpy\ndef f(): return numpy.matrix([[{}]])",
            asserts("assert np.array_equal(f(), [[1]])"),
        ),
        "a time zone": (
            "import datetime, zoneinfo\ndef f(): return datetime.time({}, tzinfo=zoneinfo.ZoneInfo('UTC'))",
            asserts("assert f().hour == 1"),
        ),
        "a docstring": ("def f(): '{}'", asserts("assert f.__doc__ == '1'")),
        "a format": ("class A:\n  __format__ = lambda s, f: f * {}", asserts("assert f'{A():x}' == 'x'")),
        "standard error": (
            "import sys\ndef f(): sys.stderr.write('{}')",
            {"test": "def test_it(capsys):\n  f()\n  out, err = capsys.readouterr()\n  assert err == '1'"},
        ),
        "a table with instances": (
            "class Node: pass\ndef f(node): return {}",
            asserts("for node, want in [(Node(), 1)]: assert f(node) == want"),
        ),
    }
    table = {(name, gap): (code.format(gap), row) for name, (code, row) in rows.items() for gap in (1, 3)}
    for spec in ("code", TOGETHER):
        rewards = {key: result.reward for key, result in graded(client, table, spec).items()}
        assert rewards == {(name, gap): float(gap == 1) for name, gap in table}


def test_together_runs_the_rows_tests_and_not_the_programs_own(client):
    program = "import json as j\ndef f(): return '1'\ndef test_mine(): assert False\nif __name__ == '__main__': input()"
    [result] = graded(client, {"": (program, case("self.assertEqual(j.loads(f()), 1)"))}, TOGETHER).values()
    assert result.extras == {"verdict": "accepted", "passed": 1, "total": 1}


def test_the_rows_that_were_misgraded(client):
    with gzip.open(Path(__file__).parents[2] / "data/misgradings.jsonl.gz", "rt") as file:
        rows = [row for row in map(json.loads, file) if row["reward"].partition(":")[0] == "code"]
    by_spec, wrong = defaultdict(list), {}
    for row in rows:
        if row["id"] != "44-5":  # Its checker loops for 6 s. The integration tests have it.
            by_spec[row["reward"]].append(row)
    for spec, alike in by_spec.items():
        for row, results in zip(alike, client.score(alike, [spec]), strict=True):
            if results[spec].reward not in row["expected"] or results[spec].status not in ("ok", "bad_input"):
                wrong[row["id"]] = results[spec].detail
    assert (len(rows) > 70, wrong) == (True, {})


def test_a_package_that_the_jail_lacks_is_named(client):
    table = {"program": ("import sklearn.svm", asserts("assert f()")), "tests": ("f = 1", asserts("assert pd.isna(f)"))}
    program, tests = graded(client, table).values()
    assert (program.reward, program.extras["missing_package"]) == (0, "scikit-learn")
    assert (tests.reward, "--packages pandas" in tests.detail) == (None, True)
