"""How accuracy reads golds as datasets store them: are they paid when given back, and refused when changed?"""

import argparse
import collections
import re
from collections.abc import Iterator
from pathlib import Path

from rewardd.files.reading import Table
from rewardd.rewards.accuracy.near_misses import near_misses
from rewardd.rewards.accuracy.reward import AccuracyOptions, accuracy
from rewardd.rewards.definition import Unusable
from rewardd.rewards.reply import Reply

_PAIR = re.compile(
    r"\((-?\d+), ?(-?\d+)\)|= ?(-?\d+)(?![\d.^/])[^=]*, *[a-z] ?= ?(-?\d+)(?![\d.^/])|frac\{(\d+)\}\{(\d+)\}"
)
_UNIT = re.compile(r"(?<![a-zA-Z\\])(?:(k|c|m|kilo|centi|milli)?(m|g|L|J|W|Pa|V|s|meters?|grams?|liters?))(?![a-zA-Z])")
_LABELLED = re.compile(r"\d\$? ?(?:\\,|\(|\\mathrm|\\text)")


def is_paid(completion: str, gold: str) -> bool:
    try:
        return accuracy(Reply(completion), AccuracyOptions(list="any"), gold).reward == 1
    except Unusable:
        return False


def boxed(text: str) -> str:
    return f"So it is \\boxed{{{text}}}."


def swapped(gold: str) -> str | None:
    """With two values exchanged whose order counts: in a pair, after two names, or in a fraction."""
    for pair in _PAIR.finditer(gold):
        first, second = (group for group in range(1, 7) if pair[group] is not None)
        if pair[first] != pair[second] and len(set(re.findall(r"([a-z]) ?=", gold))) != 1:
            between = gold[pair.end(first) : pair.start(second)]
            return gold[: pair.start(first)] + pair[second] + between + pair[first] + gold[pair.end(second) :]
    return None


def with_another_prefix(text: str) -> str | None:
    if not (label := _LABELLED.search(text)) or not (unit := _UNIT.search(text, label.end())):
        return None
    prefixes = ("kilo", "milli") if len(unit[2]) > 2 else ("k", "m")
    return text[: unit.start()] + prefixes[unit[1] == prefixes[0]] + unit[2] + text[unit.end() :]


def trials(gold: str, right: str | None) -> Iterator[tuple[str, str, str]]:
    """Each trial's name, completion and gold."""
    yield "the gold, boxed", boxed(gold), gold
    yield "the gold, in an answer block", f"<think>So.</think><answer>{gold}</answer>", gold
    if right:
        yield "a right answer in another spelling", boxed(right), gold
    for change, text in near_misses(gold):
        yield f"WRONG: {change}", boxed(text), gold
    if exchanged := swapped(gold):
        yield "WRONG: values swapped", boxed(exchanged), gold
    for labelled in filter(None, (gold, right)):  # some datasets have the unit only in their right answer
        if prefixed := with_another_prefix(labelled):
            yield "WRONG: a unit's prefix changed", boxed(prefixed), labelled
    for completion in (boxed(f"\\text{{not }} {gold}"), f"The answer is not {gold}."):
        yield 'WRONG: "not" added', completion, gold


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a file with the column solution, and perhaps the column right")
    parser.add_argument("--show", action="store_true", help="print each trial that goes the wrong way")
    arguments = parser.parse_args()
    tried, paid = collections.Counter[str](), collections.Counter[str]()
    for row, _ in Table(arguments.file).rows(["solution", "right"]):
        for name, completion, gold in trials(str(row["solution"]), row.get("right")):
            was_paid = is_paid(completion, gold)
            tried[name] += 1
            paid[name] += was_paid
            if arguments.show and was_paid == name.startswith("WRONG"):
                print(f"{name}: {completion[:200]!r} for {gold[:200]!r}")
    print("| Answer | Tried | Paid | Share |\n| --- | --- | --- | --- |")
    for name, count in sorted(tried.items(), key=lambda entry: entry[0].startswith("WRONG")):
        print(f"| {name} | {count:,} | {paid[name]:,} | {paid[name] / count:.2%} |")


if __name__ == "__main__":
    main()
