"""Finds the response in one of OpenRLHF's queries, which hold the prompt too.

The prompt often has an example answer, so it must go. But a query is decoded from tokens: it may have gained a special
token or white space, and a long prompt has lost its start. This is plain searching, in time n log n.
"""

import bisect
import re

# Decoding may put special tokens, or the rest of a character that was cut in two, at the start of a query.
_LEAD = re.compile(r"(?:<[^<>\s]{1,30}>|\ufffd)*")
_LEAST_OVERLAP = 8


def response_in(query: str, prompt: str) -> str:
    if query.startswith(prompt):
        return query[len(prompt) :]
    text, asked = "".join(query.split()), "".join(prompt.split())
    end = _prompt_end(text, asked)
    # `end` does not count white space, so it must be turned back into a position in the query.
    position = bisect.bisect_left(range(len(query)), end, key=lambda cut: len("".join(query[:cut].split())))
    return query[position:]


def _prompt_end(text: str, prompt: str) -> int:
    """Where the prompt ends in the text. Neither has any white space."""
    # If the text holds a suffix of the prompt, it holds every shorter one too, so bisection finds the longest.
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
