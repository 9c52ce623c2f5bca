"""Whether the text rewards take time linear in a completion's length. Usage: linearity.py [PREFIX ...]

Each reward, and each constraint of `instructions`, scores each hostile text at two lengths. The longer is 8 times the
shorter, so its CPU time should grow about 8 times. Quadratic work would grow 64 times. With prefixes, only the
rewards whose names start with one are measured.
"""

import sys
import time
from collections.abc import Callable, Iterator

from tests.rewards.calling import scored
from tests.rewards.constraint_cases import CASES

LONG, FACTOR = 2**18, 8
MOST_GROWTH = 24
NOISE = 0.02  # seconds. Growth is not judged where even the longer text takes less.


def repeated(unit: str, before: str = "", after: str = "") -> Callable[[int], str]:
    return lambda length: before + unit * (length // len(unit)) + after


UNITS = ["a", "word ", " ", "\n", ".", "a.", ". ", "A. ", "?!", "a-", "[", "<<", "*", "-", '"', "```", "Time ", "é"]
UNITS += ['{"a":', "\\boxed{", "The answer is ", "<tool_call>", '<tool_call>{"name": "f"}</tool_call>']
UNITS += [
    "1",
    "1, ",
    "$",
    "\\(",
    "(",
    "\\boxed{1} ",
    "\\boxed{1}, ",
    "<|begin_of_box|>",
    "<|im_end|>",
    "user\nassistant\n",
]
UNITS += ["<|channel|>", "<|message|>", '{"answer": ', "Answer: 1\n", "#### ", "not ", "the a of ", "B ", "!", "答案是"]
UNITS += [
    "x ```a\n",
    "```a\n",
    "````\n```\n",
    ', "a',
    '\\"',
    "<arg_value>",
    "<s>",
    "~~a",
    "<b>",
    "<think>a</think>",
    "</think>",
]
UNITS += [
    "<information>",
    "<tool_response>a</tool_response>",
    "[f(x=",
    "[f(x=1)]",
    '{"name": "f", "input": {}}',
    "-\\boxed{1}/",
]
UNITS += [
    '{"input": {',
    "<function=f>",
    "<function=f><parameter=x>",
    "[TOOL_CALLS]f[ARGS]{",
    ". Wait, ",
    "<|start|>",
    "✅",
]
TEXTS = {repr(unit): repeated(unit, after="x") for unit in UNITS} | {
    "a long answer block": repeated("the word, ", "<answer>", "</answer>"),
    "a long box": repeated("1 + ", "\\boxed{", "1}"),
    "a long stated answer": repeated("1 or ", "The answer is ", "2."),
    "a long statement after a box": repeated("the word, ", "\\boxed{1} Answer: ", "2."),
    "a long JSON answer": repeated("not a ", '{"answer": "', '"}'),
    "a list of different objects": lambda length: str([{"a": n} for n in range(length // 14)]).replace("'", '"'),
}


def scorers() -> Iterator[tuple[str, Callable[[str], object]]]:
    def scorer(name: str, fields: dict[str, object], **options: object) -> Callable[[str], object]:
        return lambda text: scored(name, text, fields, **options)

    for gold in ("7", "x = 1, y = 2", "B", "Paris", "No", "H2O"):
        yield f"accuracy, for the gold {gold}", scorer("accuracy", {"solution": gold})
    yield "format", scorer("format", {})
    yield "format:layout=boxed", lambda text: scored("format", "<think>a</think>" + text, {}, layout="boxed")
    yield "countdown", scorer("countdown", {"nums": [1, 2], "target": 3})
    for how in ("exact", "squad", "f1", "json"):
        yield f"match:how={how}", scorer("match", {"solution": "[1]"}, how=how)
    yield "schema", scorer("schema", {"schema": {"uniqueItems": True, "items": {"required": ["a"]}}})
    yield "tool_calls", scorer("tool_calls", {"solution": [{"name": "f"}]})
    yield "overlong", scorer("overlong", {}, max_len=9, cache=1, length="chars")
    yield "repetition:unit=words", scorer("repetition", {}, unit="words")
    yield "repetition", lambda text: scored("repetition", "", {"completion_ids": list(text.encode())})
    for name, arguments, *_ in CASES:
        yield name, scorer("instructions", {"instruction_id_list": [name], "kwargs": [arguments]})


def cpu_seconds(score: Callable[[str], object], text: str) -> float:
    began = time.process_time()
    score(text)
    return time.process_time() - began


def growth(score: Callable[[str], object], make: Callable[[int], str]) -> tuple[float, float]:
    """How many times longer the longer text takes, and its seconds."""
    short, long = min(cpu_seconds(score, make(LONG // FACTOR)) for _ in range(2)), cpu_seconds(score, make(LONG))
    if long > max(NOISE, MOST_GROWTH * short):  # It may have been a pause to collect garbage.
        long = min(long, cpu_seconds(score, make(LONG)))
    return long / short if long > NOISE else 0.0, long


def main() -> None:
    worst = []
    for name, score in scorers():
        if not name.startswith(tuple(sys.argv[1:]) or ""):
            continue
        measured = {label: growth(score, make) for label, make in TEXTS.items()}
        times, steepest = max((times, label) for label, (times, _) in measured.items())
        seconds, slowest = max((seconds, label) for label, (_, seconds) in measured.items())
        grows = f"grows at most {times:.0f} times, on {steepest}" if times else "is too quick to show growth"
        print(f"{name}: at most {1000 * seconds:.0f} ms for {LONG:,} characters, on {slowest}; {grows}", flush=True)
        worst.append((times, name))
    times, name = max(worst)
    print(f"For {FACTOR} times the length, the steepest growth is {times:.0f} times, for {name}.")
    if times > MOST_GROWTH:
        raise SystemExit(f"That is over {MOST_GROWTH} times, so it is not linear.")


if __name__ == "__main__":
    main()
