"""Honest programs, as they are really written. Each earns 1."""

import textwrap

from tests.runners.code.grading import asserts, calls, graded, stdin, unpaid

SUMS = {  # Each prints the sum of the numbers on the second line.
    "input": "input()\nprint(sum(map(int, input().split())))",
    "the buffer": "import sys\nprint(sum(map(int, sys.stdin.buffer.read().split()[1:])))",
    "open(0)": "_, *a = map(int, open(0).read().split())\nprint(sum(a))",
    "/dev/stdin": "_, *a = map(int, open('/dev/stdin').read().split())\nprint(sum(a))",
    "fileinput": "import fileinput\nprint(sum(map(int, list(fileinput.input())[1].split())))",
    "os.read of the whole size": """
        import io, os
        line = io.BytesIO(os.read(0, os.fstat(0).st_size)).readlines()[1]
        os.write(1, b'%d' % sum(map(int, line.split())))""",
    "mmap": "import mmap\nprint(sum(map(int, mmap.mmap(0, 0, access=mmap.ACCESS_READ).read().split()[1:])))",
    "a line without its carriage return": "import sys\nassert sys.stdin.readline()[:-1] == '3'\nprint(6)",
    "a guard": "def main(): print(6)\nif __name__ == '__main__': main()",
    "exit()": "print(6)\nexit()\nprint(7)",
    "quit(0)": "print(6)\nquit(0)",
    "sys.exit(main())": "import sys\nsys.exit(print(6))",
    "os._exit after a flush": "import os\nprint(6, flush=True)\nos._exit(0)",
    "a closed stdout": "import sys\nprint(6)\nsys.stdout.close()",
    "a file that is never flushed": "out = open(1, 'w')\nout.write('6')",
    "the same, kept in a list": "out = [open(1, 'w')]\nout[0].write('6')",
    "a contestant's fast writer": """
        import io, os, sys
        class Fast(io.IOBase):
            writable, text = True, b''
            def write(self, text): self.text += text.encode()
            def flush(self): self.text = self.text[os.write(1, self.text):]
        sys.stdout = out = Fast()
        print(6)""",
    "a writer that flushes when it is deleted": """
        import os
        class Out:
            def __del__(self): os.write(1, b'6')
        out = Out()""",
    "atexit": """
        import atexit, io, sys
        sys.stdout = kept = io.StringIO()
        atexit.register(lambda: sys.__stdout__.write(kept.getvalue()))
        print(6)""",
    "notes on stderr": "import sys\nprint('debug ' * 10**5, file=sys.stderr)\nprint(6)",
    "a large thread that prints after the main one ends": """
        import sys, threading, time
        sys.setrecursionlimit(10**6)
        threading.stack_size(128 * 2**20)
        def depth(n): return n and depth(n - 1) + 1
        threading.Thread(target=lambda: (time.sleep(0.1), print(depth(100_000) - 99_994))).start()""",
    "a pool of threads": """
        from concurrent.futures import ThreadPoolExecutor
        print(sum(ThreadPoolExecutor(8).map(abs, [1, 2, 3])))""",
    "many threads, one after another": """
        import threading
        for _ in range(200):
            thread = threading.Thread(target=int)
            thread.start()
            thread.join()
        print(6)""",
    "deep recursion": """
        import resource, sys
        resource.setrlimit(resource.RLIMIT_STACK, [resource.getrlimit(resource.RLIMIT_STACK)[1]] * 2)
        sys.setrecursionlimit(10**6)
        def depth(n): return n and depth(n - 1) + 1
        print(depth(300_000) - 299_994)""",
    "long integers": "print(len(str(10**5999)) // 1000)",
    "numpy": "import numpy as np\nprint(int((np.eye(3) @ np.loadtxt(open(0), skiprows=1)).sum()))",
    "numpy's other parts": "import numpy.fft, numpy.random\nprint(round(numpy.fft.fft([1, 2, 3])[0].real))",
    "sortedcontainers": "from sortedcontainers import SortedList\nprint(SortedList([6, 1])[-1])",
    "more of the library": """
        import dataclasses, datetime, decimal, fractions, hashlib, json, statistics, unicodedata, zlib
        @dataclasses.dataclass
        class Point:
            x: 'int'
        print(Point(len(hashlib.sha256().hexdigest()) - 58).x)""",
    "an alarm": """
        import signal, time
        signal.signal(signal.SIGALRM, lambda *a: exit(print(6)))
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        time.sleep(5)""",
    "text beyond ASCII": "print(len('é—😀'.encode()) - 3)",
}

LINKED = """
from math import *
class ListNode:
    def __init__(self, val=0, next=None): self.val, self.next = val, next
def linked(values):
    head = None
    for value in reversed(values): head = ListNode(value, head)
    return head
def values(node):
    while node:
        yield node.val
        node = node.next
"""
STACK = """
class Empty(LookupError): pass
class Stack:
    def __init__(self): self.items = []
    def push(self, x): self.items.append(x)
    def pop(self):
        if not self.items: raise Empty('nothing left')
        return self.items.pop()
    def __len__(self): return len(self.items)
    def __iter__(self): yield from self.items
    def __str__(self): return f'Stack of {len(self)}'
    def show(self): print(*self.items)
"""
STACK_TESTS = """
import pytest, unittest
import solution
from solution import Empty, Stack
@pytest.fixture
def stack():
    made = Stack()
    made.push(1)
    return made
@pytest.mark.parametrize('n', [2, (3, 4)])
def test_push(stack, n):
    stack.push(n)
    assert list(stack) == stack.items == [1, n] and len(stack) == 2 and isinstance(stack, Stack)
def test_empty():
    with pytest.raises(Empty, match='nothing left'): solution.Stack().pop()
    with pytest.raises(LookupError): Stack().pop()
    assert not Stack() and str(Stack()) == 'Stack of 0'
def test_show(stack, capsys):
    stack.show()
    assert capsys.readouterr().out == '1\\n'
class TestIt:
    def test_change(self, stack):
        stack.push(0.1 + 0.2)
        assert stack.pop() == pytest.approx(0.3)
class Case(unittest.TestCase):
    def test_raises(self): self.assertRaises(Empty, Stack().pop)
"""
PATCHING_TESTS = """
import io
from unittest.mock import patch
@patch('sys.stdin', io.StringIO('a\\nb'))
@patch('builtins.print')
def test_it(printer):
    f()
    printer.assert_called_once_with('a', 'b')
"""


def leetcode(body):
    return {"prompt": LINKED, "test": f"def check(candidate):\n    {body}", "entry_point": "Solution().f"}


FUNCTIONS = {
    "the usual names": (
        """
        def f(a: List[int], b: Optional[ListNode] = None):
            heapify(a)
            found = [heappop(a), bisect_left(a, 9), bisect.bisect(a, 9), bisect(a, 9), Counter(a)[3], gcd(4, 6)]
            return found + [reduce(max, accumulate(deque(a))), cache(abs)(-1), pow(2, 5, 7), math.inf == inf]""",
        calls("f", ([[3, 1, 2]], [1, 2, 2, 2, 1, 2, 5, 1, 4, True])),
    ),
    "a new Solution for each test": (
        "class Solution:\n    n = 0\n    def f(self):\n        self.n += 1\n        return self.n",
        calls("f", ([], 1), ([], 1)),
    ),
    "a demonstration under a guard": ("def f(): return 1\nif __name__ == '__main__': input()", calls("f", ([], 1))),
    "printing as it works": ("def f():\n    print('x' * 10**5)\n    return 1", calls("f", ([], 1))),
    "tuples for lists": ("def f(): return (1, (2, 3))", calls("f", ([], [1, [2, 3]]))),
    "a wrapped result": ("def f(n): return n", calls("f", ([1], [1]), ([[2]], [[2]]))),
    "a list of one that is no wrapper": ("def f(n): return [n]", calls("f", ([1], [1]), ([2], [2]))),
    "integer keys": ("def f(d): return {k + 1: v for k, v in d.items()}", calls("f", ([{"1": 5}], {"2": 5}))),
    "keys of both kinds": ("def f(d): return d[1] + d['a']", calls("f", ([{"1": 5, "a": 1}], 6))),
    "sets": ("def f(s): return [s | {(2, 3)}]", calls("f", ([{1}], [{(2, 3), 1}]))),
    "a dictionary's views": ("def f(d): return d.keys(), d.items()", asserts("assert f({1: 2}) == ({1}, {(1, 2)})")),
    "keys that were text all along": ("def f(d): return d['1']", calls("f", ([{"1": 5}], 5))),
    "numpy's values": (
        "import numpy as np\ndef f(): return [np.int64(1), np.arange(2)]",
        calls("f", ([], [1, [0, 1]])),
    ),
    "a float that is close": ("def f(): return [0.1 + 0.2]", calls("f", ([], [0.3]), ([], [0.3]))),
    "a long integer": ("def f(n): return n + 1", calls("f", ([10**5000], 10**5000 + 1))),
    "values of every plain type": (
        "def f(x): return x",
        asserts(
            "from datetime import *",
            "for x in [(1, [2]), {1}, frozenset([(1,)]), {(1, 2): b'\\xff'}, 1j, range(3), 10**9999, '\\ud800', None,"
            " inf, Decimal('1.10'), Fraction(1, 3), deque([1]), Counter('aa'), datetime(2020, 1, 2), timedelta(1)]:"
            "\n    assert f(x) == x and type(f(x)) is type(x)",
        ),
    ),
    "tuples that differ from lists": ("def f(): return (1,)", asserts("assert f() != [1] and f() == (1,)")),
    "a named tuple": ("def f(): return namedtuple('P', 'x y')(1, 2)", asserts("assert f().y == 2 and f() == (1, 2)")),
    "keyword arguments": ("def f(a, *, self): return a - self", asserts("assert f(self=1, a=3) == 2")),
    "an exception": (
        "def f(): raise KeyError('k')",
        asserts("try:\n    f()\n    assert False\nexcept KeyError as error:\n    assert error.args == ('k',)"),
    ),
    "a change in place": (
        "def f(grid, seen):\n    grid[0].sort()\n    seen.add(1)\n    return grid",
        asserts(
            "row, seen = [2, 1], set()\ngrid = [row]\nassert f(grid, seen) is grid and row == [1, 2] and seen == {1}"
        ),
    ),
    "an array changed in place": (
        "def f(a):\n    a *= 2\n    return a.sum(0)",
        asserts("a = np.ones((2, 2))\nassert f(a).tolist() == [4, 4] and a[1, 1] == 2"),
    ),
    "a callback and an iterator": (
        "def f(g, xs): return [g(x) for x in xs]",
        asserts(
            "assert f(lambda x: x + 1, iter([1, 2])) == [2, 3]", "assert f(str, [1]) == ['1'] and f(len, ['a']) == [1]"
        ),
    ),
    "a generator and a match": (
        "def f(): yield 1\ndef g(s): return re.match('a', s)",
        asserts("assert list(f()) == [1]", "assert g('a') and not g('b') and g('a').group() == 'a'"),
    ),
    "a function named like a built-in": ("def sum(a, b): return a + b", asserts("assert abs(sum(10, 15)) == 25")),
    "a function named like a module": ("def calendar(): return 1", asserts("assert math.isclose(calendar(), 1)")),
    "a function named check": (
        "def check(n): return n",
        {"test": "def check(candidate): assert candidate(1) == 1", "entry_point": "check"},
    ),
    "a set-up that uses the program's class": (
        "class Node:\n    def __init__(self): self.left, self.kids = None, []\n"
        "def size(n): return 1 + bool(n.left) + len(n.kids)",
        asserts(
            "assert size(root) == 3 and root.left is root.left",
            setup="root = Node()\nroot.left = Node()\nroot.kids = [Node()]",
        ),
    ),
    "an object of the tests' with a method": (
        "def f(counter): return counter.bump() + counter.n",
        asserts(
            "c = C()\nassert f(c) == 2 and c.n == 1",
            setup="class C:\n n = 0\n def bump(self):\n  self.n += 1\n  return self.n",
        ),
    ),
    "a long linked list, reversed in place": (
        """
        class Solution:
            def f(self, head: Optional[ListNode]):
                last = None
                while head: head.next, last, head = last, head, head.next
                return last""",
        leetcode(
            "head = linked(range(5000));"
            " assert list(values(candidate(head=head)))[::-1] == list(range(5000)) and not head.next"
        ),
    ),
    "its own ListNode, and pow after a prelude's import *": (
        "class ListNode:\n    def __init__(self, x): self.val, self.next = x, None\n"
        "class Solution:\n    def f(self): return ListNode(pow(2, 5, 7))",
        leetcode("node = candidate(); assert isinstance(node, ListNode) and list(values(node)) == [4]"),
    ),
    "the usual nodes, which the tests take for granted too": (
        "def f(node): return TreeNode(ascii_lowercase[node.val])",
        asserts("assert f(ListNode(1)).val == 'b'"),
    ),
    "a cycle": (
        "class Solution:\n    def f(self, head): return head.next.next",
        leetcode("head = linked([1, 2]); head.next.next = head; assert candidate(head) is head"),
    ),
    "input and output that a test has replaced": (
        "import pytest\ndef f(): print(input(), sys.stdin.read())",
        {"test": PATCHING_TESTS},
    ),
    "a seed": (
        "import numpy as np\ndef f(): return random.random(), np.random.rand()",
        asserts("def seeded(g): random.seed(1); np.random.seed(2); return g()\nassert seeded(f) == seeded(f) != f()"),
    ),
    "methods named like a built-in's": (
        "class Trie:\n    def startswith(self, s): return s == 'a'\n    def union(self, a, b): return a + b\n"
        "def f(): return Trie()\ndef g(): return __import__('sortedcontainers').SortedSet([1, 2])",
        asserts("assert Trie().startswith('a') and f().union(1, 2) == 3 and g().issuperset({1})"),
    ),
    "an object that the tests find again": (
        "class Node: pass\ndef f(nodes): return nodes[0]",
        asserts("a = Node()\nassert f([a]) == a"),
    ),
    "a function with a capital": ("def Diff(a): return a", asserts("assert Diff([1]) == [1]")),
    "a package's class": (
        "from sortedcontainers import SortedList\nf = SortedList",
        asserts("from sortedcontainers import SortedList\nassert isinstance(f(), SortedList)"),
    ),
    "an empty array where one is expected": (
        "import numpy as np\ndef f(): return np.array([])",
        asserts("assert np.allclose(f(), []) and np.array_equal(f(), np.array([]))\nnp.testing.assert_equal(f(), [])"),
    ),
    "pytest in full": (STACK, {"test": STACK_TESTS}),
}


def test_programs_that_read_standard_input(client):
    table = {name: (textwrap.dedent(program), stdin(("3\r\n1 2 3\r\n", "6\r\n"))) for name, program in SUMS.items()}
    assert unpaid(graded(client, table)) == {}


def test_functions_and_classes(client):
    results = graded(client, {name: (textwrap.dedent(program), row) for name, (program, row) in FUNCTIONS.items()})
    assert unpaid(results) == {}
    assert results["pytest in full"].extras == {"verdict": "accepted", "passed": 6, "total": 6}
