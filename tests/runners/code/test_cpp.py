"""Programs in C++. The jail's own tests have the hostile ones."""

import pytest

from tests.runners.code.grading import stdin
from trainer_client import RewarddError

TESTS = stdin(("2", "4"), ("21", "42"))
MAIN = "#include <cstdio>\n#include <new>\nint main() {{ int n; {} }}"
DOUBLING = 'scanf("%d", &n); printf("%d", 2 * n);'
FILES = 'freopen("input.txt", "r", stdin); freopen("output.txt", "w", stdout);'


def row(body, **columns):
    return {"completion": f"```cpp\n{MAIN.format(body)}\n```", "language": "cpp", **TESTS, **columns}


def test_verdicts(client):
    rows = {
        "accepted": row(FILES + DOUBLING, input_mode="file"),
        "wrong_answer": row('puts("4");'),
        "compile_error": row("undeclared();"),
        "runtime_error": row(DOUBLING + "return 102;"),
        "memory_limit": row("char *volatile held = new char[1 << 27];", memory_limit=64),
        "time_limit": row("for (volatile int i = 0;; i = 1);", time_limit=0.1),
        "no_code": row("") | {"completion": "```python\nprint(2 * int(input()))\n```"},
    }
    results = dict(zip(rows, (found["code"] for found in client.score(list(rows.values()), ["code"])), strict=True))
    assert [(result.status, result.extras["verdict"]) for result in results.values()] == [("ok", name) for name in rows]
    assert "was not declared" in results["compile_error"].detail


def test_without_a_compiler_a_row_raises_and_names_the_cure(serve):
    with serve(env={"PATH": ""}).client() as client, pytest.raises(RewarddError, match=r"install g\+\+"):
        client.score([row(DOUBLING, language=None)], ["code:language=c++"])
