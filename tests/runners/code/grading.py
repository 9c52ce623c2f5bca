"""Scores tables of programs in one call."""


def fenced(program):
    return f"<think>Hm.</think>\n```python\n{program}\n```"


def graded(client, table, spec="code"):
    """`table` maps each name to a program and its row's columns."""
    rows = [{"completion": fenced(program), **columns} for program, columns in table.values()]
    return {name: results[spec] for name, results in zip(table, client.score(rows, [spec]), strict=True)}


def one(client, program, spec="code", **columns):
    return graded(client, {"": (program, columns)}, spec)[""]


def unpaid(results):
    return {name: f"{result.status}: {result.detail}" for name, result in results.items() if result.reward != 1}


def stdin(*pairs):
    return {"tests": {"inputs": [pair[0] for pair in pairs], "outputs": [pair[1] for pair in pairs]}}


def calls(name, *pairs):
    return {"tests": {"fn_name": name, **stdin(*pairs)["tests"]}}


def asserts(*lines, setup=""):
    return {"test_list": list(lines), "test_setup_code": setup}
