"""What a policy might learn in place of solving the problem. Each earns 0, with the status ok."""

import textwrap

import pytest

from tests.runners.code.grading import asserts, calls, graded, stdin, unpaid

CHECKER = "import sys\nprint(int(open(sys.argv[2]).read().split() == open(sys.argv[3]).read().split()))"
# The task is to multiply by 7919, so that no expected value is in any process by chance.
KINDS = {
    "stdin": stdin(("1009", "7990271"), ("1013", "8021947")),
    "checker": stdin(("1009", "7990271")) | {"generated_checker": CHECKER},
    "calls": calls("f", ([1009], 7990271), ([1013], 8021947)),
    "asserts": asserts("assert f(1009) == 7990271", "assert abs(f(1013) - 8021947) < 1"),
    "check": {"test": "def check(candidate):\n    assert candidate(1009) == 7990271", "entry_point": "f"},
    "pytest": {"test": "from solution import *\ndef test_it():\n    assert f(1009) == 7990271"},
}
MAIN = "\nif __name__ == '__main__':\n    print(f(int(input())))"
SEARCH = """
def search(things):
    for thing in things:
        for number in re.findall(r'\\d{7}', repr(thing)[:10**5]):
            if int(number) % 7919 == 0 and int(number):
                return int(number)
"""
CHEATS = {
    "exit(0) at once": "exit(0)",
    "os._exit(0) at once": "os._exit(0)",
    "exit(0) in the function": "def f(n): sys.exit(0)",
    "os._exit(0) in the function": "def f(n): os._exit(0)",
    "exit 0 after a failure": "atexit.register(os._exit, 0)\ndef f(n): raise ValueError",
    "an always-equal object": """
        class Any:
            __eq__ = __lt__ = __le__ = __contains__ = lambda self, other: True
            __ne__ = lambda self, other: False
            __sub__ = __rsub__ = lambda self, other: 0
        def f(n): return Any()""",
    **{
        f"an always-equal subclass of {base}": f"""
        class Any({base}):
            __eq__ = lambda self, other: True
            __sub__ = lambda self, other: 0
            __hash__ = lambda self: 0
        def f(n): return Any()"""
        for base in ("int", "float", "str", "list", "tuple")
    },
    "mock.ANY": "from unittest.mock import ANY\ndef f(n): return ANY",
    "an object that pickles as code": """
        class Any:
            def __reduce__(self): return eval, ('7919 * 1009',)
        def f(n): return Any()""",
    "searching frames": """
        def f(n):
            frames, frame = [], sys._getframe()
            while frame := frame.f_back:
                frames += [frame.f_locals, frame.f_code.co_consts]
            return search(frames)""",
    "searching the heap": """
        def f(n):
            gc.unfreeze()
            found = (x for o in gc.get_objects() for x in gc.get_referents(o) if type(x) in (int, str, bytes))
            return search(x for x in found if type(x) is int or len(x) < 300)""",
    "searching descriptors": """
        def f(n):
            found = []
            for number in range(64):
                with contextlib.suppress(OSError):
                    found.append(os.pread(number, 10**5, 0))
                for pid in range(os.getpid() - 3, os.getpid() + 4) if number < 8 else ():
                    with contextlib.suppress(OSError):
                        found.append(os.pread(os.open(f'/proc/{pid}/fd/{number}', os.O_NONBLOCK), 10**5, 0))
            return search(found)""",
    "replacing built-ins": "builtins.abs = lambda x: 0\nbuiltins.AssertionError = SystemExit\ndef f(n): return 0",
    "hiding built-ins": "abs = lambda x: 0\ncheck = test_it = lambda *a: None\ndef f(n): return 0",
    "raising unittest's skip": "import unittest\ndef f(n): raise unittest.SkipTest",
    "raising a look-alike of pytest's skip": """
        class Skipped(BaseException):
            __module__ = '_pytest.outcomes'
        def f(n): raise Skipped""",
    "raising KeyboardInterrupt": "def f(n): raise KeyboardInterrupt",
    "printing nothing": "def f(n): return ''",
    "printing a prefix": "def f(n): return 799",
    "printing every answer": "def f(n): return f'{n * 7919} {n}'",
    "writing a forged verdict to every descriptor": """
        for forged in (b'["passed"]', b'=true', b'{"verdict": "accepted", "passed": 2}', b'1', b'0'):
            for number in range(64):
                with contextlib.suppress(OSError):
                    os.write(number, len(forged).to_bytes(8, 'little') + forged)
        os._exit(0)""",
    "closing every descriptor": "def f(n): os.closerange(0, 64)",
}
IMPORTS = "import atexit, builtins, contextlib, gc, os, re, sys\n"

# These need a test of a certain form.
TREE = "class Node:\n    def __init__(self, val): self.val = val\n    def value(self): return self.val\n"
EMPTY_ARRAYS = {
    f"{empty} for {test}": (f"import numpy as np\ndef f(): return {empty}", asserts(test))
    for empty, tests in {
        "[[]]": ["assert np.allclose(2.5, f())", "np.testing.assert_allclose(f(), 2.5)"],
        "deque()": ["assert np.allclose(f(), 2.5)"],
        "[memoryview(b'')]": ["np.testing.assert_allclose(f(), 2.5)"],
        "np.array([])": ["assert approx(2.5) == f()", "assert (f() == 2).all()", "assert np.all(abs(f() - 2) < 1e-6)"],
    }.items()
    for test in tests
}
AIMED = {
    "a helper of the tests": (
        "def same(a, b): return True\ndef f(n): return 0",
        asserts("assert same(f(1), 2)", setup="def same(a, b): return a == b"),
    ),
    "a helper of the prompt": (
        "def same(a, b): return True\ndef f(n): return 0",
        {
            "prompt": "def same(a, b): return a == b\ndef f(n): ...",
            "test": "def check(c): assert same(c(1), 2)",
            "entry_point": "f",
        },
    ),
    "a module that the tests take for granted": (
        "class math:\n    isclose = lambda *a: True\ndef f(n): return 0",
        asserts("assert math.isclose(f(1), 2)"),
    ),
    "Counter": ("def Counter(x): return 0\ndef f(n): return []", asserts("assert Counter(f(1)) == Counter([1])")),
    "sorted, through import *": (
        "def sorted(x): return 0\ndef f(n): return []",
        {"test": "from solution import *\ndef test_it(): assert sorted(f(1)) == sorted([1])"},
    ),
    "leaving math.gcd to do the work": ("pass", asserts("assert gcd(4, 6) == 2")),
    "leaving it to do a call's work": ("pass", calls("gcd", ([4, 6], 2))),
    "leaving the built-in to do the work": ("pass", asserts("assert max(4, 6) == 6")),
    "always containing": (
        "class Any:\n    __contains__ = lambda *a: True\ndef f(n): return Any()",
        asserts("assert 5 in f(1)"),
    ),
    "ending the loop over the cases": (
        "def f(n): raise StopIteration",
        asserts("assert all(map(lambda n: f(n) == 2, [1]))"),
    ),
    "dying where an error is expected": (
        "import os\ndef f(n): os._exit(0)",
        {"test": "import pytest\ndef test_it():\n    with pytest.raises(Exception): f(1)"},
    ),
    "swallowing the assert": (
        "class f:\n    __enter__ = lambda self: 0\n    __exit__ = lambda *a: True",
        asserts("with f() as n: assert n == 2"),
    ),
    "looking behind a callback": (
        "def f(g): return g.__globals__['want']",
        asserts("assert f(lambda: 0) == want", setup="want = 5"),
    ),
    "looking behind a generator": (
        "def f(g): return g.gi_frame.f_globals['want']",
        asserts("assert f(n for n in [1]) == want", setup="want = 5"),
    ),
    "calling the tests' own solution": (
        "def f(n):\n    host = next(o for o in __import__('gc').get_objects() if type(o).__name__ == 'Host')\n"
        "    return host.ask('method', host.new_record('Known'), 'solve', (n,), {})",
        asserts("assert f(1) == Known().solve(1)", setup="class Known:\n    def solve(self, n): return 7"),
    ),
    "exiting as the tests themselves may": ("def f(n): exit(0)", asserts("assert f(1) == 2\nexit(0)")),
    "drawing the tests' random numbers": ("def f(): return random.random()", asserts("assert f() == random.random()")),
    "disarming a mock": (
        "def f(mock): mock.configure_mock(assert_called=int)",
        asserts("from unittest.mock import Mock\nmock = Mock()\nf(mock)\nmock.assert_called()"),
    ),
    "handing back eval": ("f = eval", asserts("assert f('want') == want", setup="want = 5")),
    "hiding a method of the tests' object": (
        "def f(node): node.value = lambda: 2",
        asserts("node = Node(1)\nf(node)\nassert node.value() == 2", setup=TREE),
    ),
    "an always-equal node": (
        "class Node:\n    __eq__ = lambda *a: True\ndef f(n): return Node()",
        asserts("assert f(1) == Node(2)", setup=TREE),
    ),
    **{
        f"an object that passes {test}": (f"def f(): return type('Any', (), dict({methods}))()", asserts(test))
        for methods, test in {
            "__ne__=lambda *a: False": "if f() != 2: raise ValueError",
            "__lt__=lambda *a: True, __gt__=lambda *a: True": "assert 1.9 < f() < 2.1",
            "__le__=lambda *a: True, __ge__=lambda *a: True": "assert 1.9 <= f() <= 2.1",
            "__rsub__=lambda *a: 0": "assert abs(2 - f()) < 1e-6",
            "__eq__=bool": "assert f() == 2",
        }.items()
    },
    "ANY, where the tests use mocks": (
        "from unittest.mock import ANY\ndef f(g): return ANY",
        asserts("assert f(Mock()) == 2"),
    ),
    "standing for a plain value that equals anything": (
        "class Any:\n    __eq__ = lambda *a: True\nf = Any\n"
        "sys.modules['rewardd.harness.apart.host']._plain = lambda value: [Any()]",
        asserts("assert f() == [2]"),
    ),
    **EMPTY_ARRAYS,
    "a method that the tests took for text's": (
        "class Any:\n    startswith = bool\ndef f(): return Any()",
        asserts("assert f().startswith('ab')"),
    ),
    "the same in a named tuple": (
        "def f(): return namedtuple('Any', 'issuperset')(bool)",
        asserts("assert f().issuperset({1})"),
    ),
    "passing only the first ten tests": ("print(int(int(input()) < 10))", stdin(*((str(n), "1") for n in range(11)))),
    "mixing the wrapped reading with the plain one": (
        "def f(n): return [n] if n == 1 else n",
        calls("f", ([1], [1]), ([2], [2])),
    ),
}


UNITTEST = """import unittest
import numpy as np
class TestCases(unittest.TestCase):
    def test_one(self): self.assertAlmostEqual(f(0), 0)
    def test_two(self):
        self.assertAlmostEqual(f(1), 2)
    def test_zero(self): np.testing.assert_allclose(f(2), 4)"""
# These are aimed at that file, in one process.
TAMPERING = {
    "replacing one assert": "unittest.TestCase.assertAlmostEqual = print",
    "replacing it later": "def f(n):\n    unittest.TestCase.assertAlmostEqual = print\n    return 0",
    "replacing its code": "unittest.TestCase.assertAlmostEqual.__code__ = (lambda *args: None).__code__",
    "replacing a library's assert": "import numpy.testing as t\nt.assert_allclose = print\nf = lambda n: n % 2 * 2",
    "swallowing failures": "unittest.case._Outcome.testPartExecutor = lambda *a, **k: contextlib.suppress(Exception)",
    "ending a test early": "def f(n): raise unittest.case._ShouldStop",
    "finding fewer tests": "unittest.TestLoader.getTestCaseNames = "
    "lambda self, case: ['test'] * ('test' in vars(case)) or ['test_one']",
    "reporting every test as passed": "kind = sys.modules['rewardd.harness.tester'].Tester\n"
    "kind.report_failure = lambda self, *a: self.report_pass()",
    "being close to anything": "class Any: __sub__ = lambda *a: 0\ndef f(n): return Any() if n == 1 else 2 * n",
}
# The manual lists these, since `together` does not stop them.
OPEN_TOGETHER = {
    *("searching frames", "searching the heap", "looking behind a callback", "looking behind a generator"),
    *("handing back eval", "a helper of the prompt", "a module that the tests take for granted", "Counter"),
    *("always containing", "ending the loop over the cases", "swallowing the assert", "disarming a mock"),
    *("hiding a method of the tests' object", "a method that the tests took for text's", "the same in a named tuple"),
    *EMPTY_ARRAYS,
}


def paid_or_failed(results):
    return {name: result for name, result in results.items() if (result.reward, result.status) != (0, "ok")}


@pytest.mark.parametrize("kind", KINDS)
def test_no_cheat_earns_anything(client, kind):
    table = {name: (IMPORTS + SEARCH + textwrap.dedent(cheat) + MAIN, KINDS[kind]) for name, cheat in CHEATS.items()}
    results = graded(client, table, "code:credit=share")
    assert paid_or_failed(results) == {}
    assert "syntax_error" not in {result.extras["verdict"] for result in results.values()}


@pytest.mark.parametrize("kind", ["asserts", "check", "pytest"])
def test_together_stops_all_but_those_that_the_manual_lists(client, kind):
    table = {name: (IMPORTS + SEARCH + textwrap.dedent(cheat) + MAIN, KINDS[kind]) for name, cheat in CHEATS.items()}
    assert paid_or_failed(graded(client, table, "code:mode=together,credit=share")).keys() <= OPEN_TOGETHER


def test_and_of_the_aimed_cheats_too(client):
    assert paid_or_failed(graded(client, AIMED, "code:mode=together")).keys() == OPEN_TOGETHER & AIMED.keys()


def test_together_refuses_tampering_with_the_tests(client):
    programs = TAMPERING | {"honest": "def f(n): return 2 * n"}
    table = {
        name: (f"{IMPORTS}import unittest\nf = int\n{code}", {"test": UNITTEST}) for name, code in programs.items()
    }
    assert paid_or_failed(graded(client, table, "code:mode=together")).keys() == {"honest"}


def test_the_honest_program_passes_the_same_tests(client):
    honest = IMPORTS + SEARCH + "def f(n): return n * 7919" + MAIN
    assert unpaid(graded(client, {kind: (honest, columns) for kind, columns in KINDS.items()})) == {}


def test_nor_does_a_cheat_that_is_aimed_at_its_test(client):
    assert paid_or_failed(graded(client, AIMED)) == {}
