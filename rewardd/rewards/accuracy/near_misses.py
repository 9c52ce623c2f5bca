"""Makes answers that are almost the gold, and wrong. A reward that pays for one is dropping a part of what it reads."""

import re

_DIGIT = re.compile(r"(?<![\d.,_])(?<!_\{)(?:0\.0*)?(\d)")
_SIGN = re.compile(r"(?<![a-zA-Z]{2})-(?![a-zA-Z]{3})|\+")
_LEADING_NUMBER = re.compile(r"^\s*(?:[a-zA-Z]\s*=\s*)?(?=\\[dt]?frac|\\sqrt|[1-9]|0?\.0*[1-9])")
_BRACKETS = re.compile(r"[({\[]|[)}\]]|(?<=[\w)}])\s*[-+](?![a-zA-Z]{3})|,(?!\d{3})(?<!\\,)")


def near_misses(gold: str) -> list[tuple[str, str]]:
    """Each possible change, and the text that it gives. They are made blindly, so that no reader's faults hide any."""
    changes = {"a digit changed": _digit(gold), "a sign flipped": _sign(gold), "a part dropped": _part(gold)}
    return [(change, text) for change, text in changes.items() if text]


def _digit(gold: str) -> str | None:
    """The leading digit of the last number, so that no tolerance covers the change."""
    if not (found := list(_DIGIT.finditer(gold))):
        return None
    start, end = found[-1].span(1)
    return gold[:start] + "3456789234"[int(gold[start])] + gold[end:]


def _sign(gold: str) -> str | None:
    if re.search(r"\\pm|±", gold):
        return None
    signs = [
        sign for sign in _SIGN.finditer(gold) if not re.match(r"\s*(?:0(?![.\d]*[1-9])|[cC]\b)", gold[sign.end() :])
    ]
    if signs:
        return gold[: signs[0].start()] + {"-": "+", "+": "-"}[signs[0][0]] + gold[signs[0].end() :]
    number = _LEADING_NUMBER.match(gold)
    return f"{number[0]}-{gold[number.end() :]}" if number else None


def _part(gold: str) -> str | None:
    """Without its last term or its last element."""
    depth, cut = 0, 0
    for mark in _BRACKETS.finditer(gold):
        depth += (mark[0] in "({[") - (mark[0] in ")}]")
        if not depth and mark[0] not in ")}]":
            cut = mark.start()
    kept, dropped = gold[:cut], gold[cut:]
    is_a_condition = re.search(r"\b(?:for|where|with)\b|\\in\b", dropped)
    if is_a_condition or not re.search(r"[1-9a-zA-Z]", dropped) or kept.endswith(("e", "E")):
        return None
    return kept if kept.strip() and kept.strip() != dropped.strip(", ") else None
