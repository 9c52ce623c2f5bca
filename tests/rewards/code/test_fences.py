import pytest

from rewardd.rewards.code.datasets import read_problem
from rewardd.rewards.code.fences import program_in
from rewardd.rewards.reading import NoAnswer
from rewardd.rewards.reply import Reply

TESTS = {"tests": {"inputs": ["1\n"], "outputs": ["3\n"]}}
READS, CPP = read_problem(TESTS), read_problem(TESTS, "cpp")
DEFINES = read_problem({"test_list": ["assert triple(1) == 3"]})
TRIPLE, MAIN = "def triple(n):\n    return 3 * n\n", "int main() { int n; std::cin >> n; }\n"

FOUND = [
    "```python\nright\n```",
    "```\nright\n```",
    "``` Python3\r\nright\r\n```\r\n",
    "~~~py\nright\n~~~",
    "Here it is: ```python\nright```",
    "```python\nwrong\n```\nBetter:\n```python\nright\n``` That is all.",
    "```python\nright\n```\n```text\nwrong\n```\n```bash\nwrong\n```",
    "```python\nright\n```\n```python\nwrong, and cut off",
    "```python\nwrong, and given up\n```python\nright\n```",
    "Use ```this``` and ```that```\n```python\nright\n```",
    "1. Like so:\n   ```python\n   right\n   ```",
    "<think>```python\nwrong\n```</think><answer>```python\nright\n```</answer>",
    "<think>```python\nwrong\n```</think><answer>\nright\n</answer>",
    "<answer> right </answer>",
    "```python\nright\n```\n<answer>See above.</answer>",
    "```python\nright\n```<|im_end|>\n```python\nwrong\n```",
]
NONE = [
    "",
    "print(1)",
    "```python\nprint(1)",
    "```cpp\nint main() {}\n```",
    "```python\n\n```",
    "<think>```python\nprint(1)\n```",
    "<think>```python\nprint(1)\n```</think>Done.",
    "<answer>```python\nprint(1)</answer>",
]


@pytest.mark.parametrize("completion", FOUND)
def test_the_program_is_the_last_closed_block_of_the_final_answer(completion):
    assert program_in(Reply(completion), READS).strip() == "right"


def test_a_space_after_the_answer_tag_is_no_indentation():
    assert program_in(Reply("<answer> if n:\n  pass\nelse: pass</answer>"), READS).startswith("if n:\n  p")


@pytest.mark.parametrize("completion", NONE)
def test_completions_without_a_program(completion):
    with pytest.raises(NoAnswer):
        program_in(Reply(completion), READS)


@pytest.mark.parametrize(
    ("fence", "program"),
    [
        ("```", "s = '```'\n# ends with ```\n"),
        ("````", 's = """\n```\n"""\n'),
        ("```", 'def f():\n    """Like so:\n    ```python\n    f()\n    ```\n    """\n'),
    ],
)
def test_a_program_may_hold_backticks(fence, program):
    assert program_in(Reply(f"{fence}python\n{program}{fence}"), READS) == program


@pytest.mark.parametrize(
    ("problem", "program", "later"),
    [
        (READS, "print(3 * int(input()))\n", ["python\nprint(3)", "\n3", "\npython a.py < in", "python\n..."]),
        (READS, "import sys\nprint(sys.stdin.read())\n", ["python\nimport io, sys\nsys.stdin = io.StringIO('1')"]),
        (DEFINES, TRIPLE, ["python\nfrom solution import triple\nx = triple(2)", "python\ndef test():\n    triple(1)"]),
        (CPP, MAIN, ["\n3", "cpp\nreturn 3 * n;", "python\nprint(input())", "\ng++ a.cpp && ./a.out"]),
    ],
)
def test_a_later_fence_that_holds_no_program_is_passed_over(problem, program, later):
    completion = f"```\n{program}\n\n```\n```\n{program}```\n" + "".join(f"```{text}\n```\n" for text in later)
    assert program_in(Reply(completion), problem) == program


@pytest.mark.parametrize(
    ("prompt", "completion"),
    [
        ("Write it.\n```python\n", TRIPLE),
        ("Write it.\n```python", "\n" + TRIPLE + "```"),
        ("Write it.\n```\n", TRIPLE + "```\nSo:\n```python\ntriple(1)\n```"),
        ("Write it.\n```python\ndef triple(n):\n", "    return 3 * n\n```"),
        ("Complete it.\n\ndef triple(n):\n", "    return 3 * n\n<|endoftext|>"),
        ("def triple(n):\n", "```python\n    return 3 * n\n```"),
        ("def triple(", "n):\n    return 3 * n\n"),
        ([{"role": "user", "content": "Write it."}, {"role": "assistant", "content": "```python\n"}], TRIPLE + "```"),
        ("Mend it.\n```python\ndef triple(n):\n    return n\n```\n", f"Here:\n```\n{TRIPLE}```"),
    ],
)
def test_a_completion_continues_what_its_prompt_opens(prompt, completion):
    assert program_in(Reply(completion), DEFINES, prompt).strip() == TRIPLE.strip()


@pytest.mark.parametrize("completion", ["", "Done", "pass"])
def test_a_program_in_the_prompt_is_not_the_completions(completion):
    with pytest.raises(NoAnswer):
        program_in(Reply(completion), DEFINES, TRIPLE)
