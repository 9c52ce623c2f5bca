"""Finds the response in one of OpenRLHF's queries, which hold the prompt too.

The prompt often has an example answer, so it must go. But a query is decoded from tokens: it may have gained a special
token or white space, and a long prompt has lost its start. This is plain searching, in time n log n.
"""

from __future__ import annotations

import bisect
import re

_LEAD = re.compile(r"(?:<[^<>\s]{1,30}>|\ufffd)*")  # special tokens, and half a character
_LEAST_OVERLAP = 8


def response_in(query: str, prompt: str) -> str:
    if query.startswith(prompt):
        return query[len(prompt) :]
    text, asked = "".join(query.split()), "".join(prompt.split())
    end = _prompt_end(text, asked)
    # Back from a count of characters other than white space to a position.
    position = bisect.bisect_left(range(len(query)), end, key=lambda cut: len("".join(query[:cut].split())))
    return query[position:]


def _prompt_end(text: str, prompt: str) -> int:
    # The longest end of the prompt that is in the text. If one is, so is every shorter one.
    longest = bisect.bisect_left(range(1, len(prompt) + 1), True, key=lambda size: prompt[-size:] not in text)
    if not longest:
        return 0
    found = text.find(prompt[-longest:])
    lead = match.end() if (match := _LEAD.match(text)) else 0
    if found <= lead:
        return found + longest
    # The response may quote more of the prompt than the query kept at its start.
    start = prompt.find(text[lead : lead + 2 * _LEAST_OVERLAP])
    if start >= 0 and text.startswith(prompt[start:], lead):
        return lead + len(prompt) - start
    return found + longest if longest >= min(len(prompt), _LEAST_OVERLAP) else 0
