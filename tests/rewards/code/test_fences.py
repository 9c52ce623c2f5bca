import pytest

from rewardd.rewards.code.fences import find_program
from rewardd.rewards.code.problem import Language
from rewardd.rewards.reading import NoAnswer
from rewardd.rewards.reply import Reply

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
    assert find_program(Reply(completion), Language.PYTHON).strip() == "right"


def test_a_space_after_the_answer_tag_is_no_indentation():
    assert find_program(Reply("<answer> if n:\n  pass\nelse: pass</answer>"), Language.PYTHON).startswith("if n:\n  p")


@pytest.mark.parametrize("completion", NONE)
def test_completions_without_a_program(completion):
    with pytest.raises(NoAnswer):
        find_program(Reply(completion), Language.PYTHON)


@pytest.mark.parametrize(
    ("fence", "program"),
    [
        ("```", "s = '```'\n# ends with ```\n"),
        ("````", 's = """\n```\n"""\n'),
        ("```", 'def f():\n    """Like so:\n    ```python\n    f()\n    ```\n    """\n'),
    ],
)
def test_a_program_may_hold_backticks(fence, program):
    assert find_program(Reply(f"{fence}python\n{program}{fence}"), Language.PYTHON) == program
