"""Runs a table whose lines are `gold ~ text` for what is paid, and `gold !~ text` for what is not."""

import re

from rewardd.rewards.reply import Reply
from tests.rewards.calling import accuracy


def misjudged_replies(table, frame="%s"):
    """The lines that accuracy gets wrong, and those that it refuses without a reason."""
    wrong = []
    for line in map(str.strip, table.strip().splitlines()):
        gold, sign, text = re.split(" (!?~) ", line.replace("⏎", "\n"), maxsplit=1)
        result = accuracy(Reply(frame % text), gold)
        if (result.reward, bool(result.reason)) != ((1, False) if sign == "~" else (0, True)):
            wrong.append(line)
    return wrong


def misjudged_boxed(table):
    return misjudged_replies(table, r"\boxed{%s}")
