"""Lays out rollouts for reading."""

import contextlib
import itertools
import json
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup, escape

from trainer_client.analytics.tallies import part_spec

from ...files.records import KEYS
from ...rewards.reading import SegmentKind, turns_of
from ...rewards.reply import Reply
from ..examples import COMPLETION_COLUMNS, PROMPT_COLUMNS, as_json, as_text, first_of
from ..report.rollouts import Rollout
from ..report.run import Run

_EXCERPT_CHARS = 240
_KINDS = {
    SegmentKind.THINK: "think",
    SegmentKind.REASONING: "think",
    SegmentKind.CALL: "call",
    SegmentKind.RESULT: "result",
}


class Passage(NamedTuple):
    """A piece of a transcript. Its `kind` is think, call, result or prose."""

    kind: str
    title: str
    text: str


def prompt_of(rollout: Rollout) -> list[Passage]:
    prompt = first_of(rollout.record, *PROMPT_COLUMNS)
    if isinstance(prompt, list) and all(isinstance(message, Mapping) for message in prompt):
        return [Passage("prose", str(message.get("role")), as_text(message)) for message in prompt]
    return [Passage("prose", "prompt", as_text(prompt))] if prompt else []


def completion_of(rollout: Rollout) -> Iterator[Passage]:
    """The turns as the rewards read them."""
    given = first_of(rollout.record, rollout.main.description.completion_column, *COMPLETION_COLUMNS)
    reply = Reply(given) if isinstance(given, str) else Reply(as_text(given), messages=given)
    for turn in turns_of(reply):
        for kind, segments in itertools.groupby(turn.segments, lambda segment: _KINDS.get(segment.kind, "prose")):
            if kind == "call":
                yield from (_call(segment.text) for segment in segments)
            elif text := "".join(segment.text for segment in segments).strip("\n"):
                yield Passage(kind, "tool result" if kind == "result" else turn.speaker.value, text)


def _call(text: str) -> Passage:
    """A call in JSON is shown with each argument on lines of its own, so that a program reads as one."""
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        call = json.loads(text.strip().removeprefix("<tool_call>").removesuffix("</tool_call>"))
        call = call.get("function", call)
        arguments = json.loads(call["arguments"]) if isinstance(call["arguments"], str) else call["arguments"]
        shown = [
            f"{name}:\n{as_text(value)}" if arguments.keys() - {name} else as_text(value)
            for name, value in arguments.items()
        ]
        return Passage("call", f"call {call['name']}({', '.join(arguments)})", "\n\n".join(shown))
    return Passage("call", "call", text)


def own_columns(rollout: Rollout) -> dict[str, str]:
    shown = KEYS - {"group", "split", "left_out", "found"} | {*COMPLETION_COLUMNS, "prompt"}
    columns = {name: value for name, value in rollout.record.items() if name not in shown and value is not None}
    return {name: value if isinstance(value, str) else as_json(value) for name, value in columns.items()}


def advantage_terms(run: Run, group: Sequence[Rollout]) -> list[dict[str, float]]:
    """For each rollout, how much of its advantage comes from each reward."""
    found: dict[str, dict[str, float]] = {rollout.item: defaultdict(float) for rollout in group}
    rewarded = [rollout for rollout in group if rollout.advantage is not None]
    for path, weight, _ in run.terms if rewarded else ():
        values = [weight * (rollout.example(path).result.reward or 0) for rollout in rewarded]
        mean = statistics.fmean(values)
        for rollout, value in zip(rewarded, values, strict=True):
            found[rollout.item][path[-1]] += round(value - mean, 9)
    return list(found.values())


def marked(text: str, sought: str | None) -> Markup:
    """The text, escaped, with each place at which the sought one stands marked."""
    pieces = re.split(f"({re.escape(sought)})", text, flags=re.IGNORECASE) if sought else [text]
    return Markup().join(Markup("<mark>{}</mark>").format(p) if n % 2 else escape(p) for n, p in enumerate(pieces))


def excerpt(text: str, sought: str | None) -> str:
    """What lies around the sought text, or else the end, where an answer is."""
    match = re.search(re.escape(sought), text, re.IGNORECASE) if sought else None
    start = max(0, match.start() - _EXCERPT_CHARS // 3 if match else len(text) - _EXCERPT_CHARS)
    end = start + _EXCERPT_CHARS
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


HELPERS = {
    helper.__name__: helper for helper in (prompt_of, completion_of, own_columns, marked, excerpt, as_text, part_spec)
}
