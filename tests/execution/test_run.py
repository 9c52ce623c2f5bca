"""Scripts and cells, through the client."""

import os
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import column, items, wait_until
from tests.jail import escapes
from tests.strangers import needs_a_second_user, relayed_by_nobody
from trainer_client import AccessError, Client, SpecError

FILES = """
import os, shutil, sqlite3, tempfile
print(os.listdir(), os.getcwd() == os.path.expanduser('~') == tempfile.gettempdir())
open('helper.py', 'w').write('x = 7'); os.utime('helper.py', (5, 5)); os.chmod('helper.py', 0o640)
found = os.stat(shutil.copy2('helper.py', tempfile.mkdtemp()))
sqlite3.connect('db').execute('create table t(a)'); print(1, file=open(os.devnull, 'w'))
import helper
print(helper.x, found.st_mtime, oct(found.st_mode))"""
SCRIPTS = {
    "print(input() * 2)\n1 + 1": ("ok", 0, "abab\n"),
    "print(open(0).read(), __name__)": ("ok", 0, "ab __main__\n"),
    "print(1); raise SystemExit(3)": ("error", 3, "1\n"),
    "import os; os._exit(0)": ("ok", 0, ""),
    "import ctypes; ctypes.string_at(0)": ("error", -signal.SIGSEGV, ""),
    "def f(:": ("error", 1, ""),
    "x = 'a' * 10**9": ("memory", 1, ""),
    "print('so far')\nwhile True: pass": ("timeout", None, "so far\n"),
    "import atexit; atexit.register(print, 'last'); exit()": ("ok", 0, "last\n"),
    "import atexit; atexit.register(print, 'last'); exit(2)": ("error", 2, "last\n"),
    "print(open('/dev/stdin').read(), file=open('/dev/stdout', 'w'))": ("ok", 0, "ab\n"),
    "class Out:\n  def __del__(self, show=print): show('gone')\nout = Out()": ("ok", 0, "gone\n"),
    "out = open(1, 'w'); out.write('unflushed')": ("ok", 0, "unflushed"),
    "import threading; threading.Timer(0.05, print, ['late']).start()": ("ok", 0, "late\n"),
    "import asyncio; print(asyncio.run(asyncio.to_thread(abs, -2)))": ("ok", 0, "2\n"),
    "import os; os.write(1, b'\\xff')": ("ok", 0, "\ufffd"),
    FILES: ("ok", 0, "[] True\n7 5.0 0o100640\n"),
}


@pytest.fixture
def cell(tool):
    session = uuid.uuid4().hex
    yield lambda code, **options: tool.run(code, session=session, **options)
    tool.end_session(session)


def test_scripts_end_as_they_would_under_python(tool):
    ran = {code: tool.run(code, stdin="ab", timeout=0.3) for code in SCRIPTS}
    assert {code: (each.status, each.exit_code, each.stdout) for code, each in ran.items()} == SCRIPTS


def test_output_keeps_both_ends_and_a_flood_is_stopped(tool):
    long = tool.run("print('first' + 'x' * 5_000_000 + 'last')")
    assert (long.status, long.stdout[:6], long.stdout[-6:]) == ("ok", "firstx", "xlast\n")
    assert len(long.stdout) <= 2**20 and "bytes left out" in long.stdout
    assert tool.run("while True: print('x' * 100_000)").status == "output"


def test_cpp_is_compiled_and_its_failures_are_told_apart(tool):
    source = """#include <cstdio>
        int deep(int n) { volatile char frame[100]; return n ? deep(n - 1) + !!frame : 0; }
        char* volatile block;
        int main() { int n; scanf("%d", &n); while (!n) block = 0; if (n < 0) block = new char[1 << 30];
                     printf("%d", deep(n)); }"""
    ran = [tool.run(source, language="C++", stdin=given, timeout=0.3) for given in ("500000", "0", "-1")]
    assert [(each.status, each.stdout) for each in ran] == [("ok", "500000"), ("timeout", ""), ("memory", "")]
    broken = tool.run("int main() { missing(); }", language="cpp")
    assert broken.status == "compile_error" and "'missing' was not declared" in broken.stderr


def test_cells_share_variables_and_files_and_show_their_last_value(cell):
    assert cell("x = 20; open('note', 'w').write('kept'); None").stdout == ""
    assert cell("print(open('note').read())\nx + 1").stdout == "kept\n21\n"
    assert [cell("open(0).read()", stdin=text).stdout for text in "ab"] == ["'a'\n", "'b'\n"]
    assert cell("exit(4)").exit_code == 4
    assert cell("while True: print('x' * 100_000)").status == "output"
    last = cell("x")
    assert (last.stdout, last.restarted) == ("20\n", False)


def test_a_traceback_has_only_the_cells_own_lines(cell):
    cell("import json\ndef parse(text):\n    return json.loads(text)")
    stderr = cell("parse('{')").stderr
    assert [line.split('"')[1] for line in stderr.splitlines() if "File " in line] == ["<cell 2>", "<cell 1>"]
    assert "return json.loads(text)" in stderr and "JSONDecodeError" in stderr


def test_a_slow_cell_is_interrupted_and_only_a_stubborn_one_loses_the_variables(cell):
    assert cell("x = 1\nwhile True: pass", timeout=0.1).status == "timeout"
    assert cell("x").stdout == "1\n"
    stubborn = cell("import signal; signal.signal(signal.SIGVTALRM, signal.SIG_IGN)\nwhile True: pass", timeout=0.1)
    after = cell("x")
    assert (stubborn.status, stubborn.restarted, after.restarted) == ("timeout", False, True)
    assert "NameError" in after.stderr and not cell("1").restarted


def test_sessions_share_nothing_and_an_ended_one_leaves_nothing(tool):
    cell = "import os, random, numpy\nx = 1\nos.getcwd(), random.random(), numpy.random.rand()"
    first, second = (eval(tool.run(cell, session=name).stdout) for name in ("", "other"))
    assert not set(first) & set(second)
    for name in ("", "other"):
        tool.end_session(name)
    again = tool.run("x", session="other")
    assert not os.path.exists(first[0]) and not again.restarted and "NameError" in again.stderr


def test_sleeping_and_looping_programs_hold_up_no_reward_and_no_quick_call(tool_server, tool):
    slow = ["import time; time.sleep(300)"] * 4 + ["while True: pass"] * 4
    with ThreadPoolExecutor(len(slow)) as pool, tool_server.client() as other:
        stuck = [pool.submit(other.run, code, timeout=200) for code in slow]
        wait_until(lambda: len(list(tool_server.temporary.glob("*/jail-*/*"))) >= len(slow))
        assert tool.run("print(1)", timeout=0.2).stdout == "1\n"
        assert column(tool, items("<think>a</think><answer>b</answer>"), "format")[0].status == "ok"
        assert not any(future.done() for future in stuck)
        other.close()
    wait_until(lambda: not tool_server.metric("rewardd_busy_workers"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"code": "#" * (2**20 + 1)}, "the most is 1,048,576"),
        ({"code": None}, "must be text"),
        ({"timeout": float("nan")}, "up to 600"),
        ({"language": "rust"}, "Use python or cpp"),
        ({"language": "cpp", "session": "s"}, "Only Python has sessions"),
    ],
)
def test_a_bad_request_is_refused_with_the_cure(tool, options, message):
    with pytest.raises(SpecError, match=message):
        tool.run(**{"code": "1", **options})


def test_no_escape_works_from_a_session_beside_another(tool_server):
    assert escapes.not_held(tool_server, "session") == {}


@needs_a_second_user
def test_a_stranger_may_score_on_an_anonymous_service_but_not_run_code(serve):
    with relayed_by_nobody(serve("--allow-anonymous").address) as address, Client(address) as stranger:
        assert column(stranger, items("a"), "format")[0].status == "ok"
        with pytest.raises(AccessError, match="Only the user who started rewardd"):
            stranger.run("1")
