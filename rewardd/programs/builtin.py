"""The built-in rewards as a program."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any

import msgspec

from trainer_client.errors import SpecError
from trainer_client.results import Field, Part, Status
from trainer_client.spec import Spec

from ..rewards.reply import Reply, Tags, Unusable
from ..rewards.table import REWARDS
from .binding import Binding, Option, Signature, bind, option_of
from .grades import BadInput, Grade, Payload, Sent, clip, read_columns, read_fields

_SHARED = {"prefilled": Option("bool"), "think_tags": Option("str"), "answer_tags": Option("str")}
_PROMPT = Field("prompt", "prompt", optional=True, part=Part.TAIL)


@functools.cache
def signature_of(name: str) -> Signature:
    """After the reply, a reward's positional parameters are its fields, and the keyword-only ones its options."""
    reward = REWARDS[name]
    hints = typing.get_type_hints(reward.function)
    _, *parameters = inspect.signature(reward.function).parameters.values()
    fields = [
        Field(p.name, p.name, part=Part.LENGTH if p.name == "completion_ids" else Part.WHOLE)
        for p in parameters
        if p.kind is not p.KEYWORD_ONLY
    ]
    options = {p.name: option_of(p, hints[p.name]) for p in parameters if p.kind is p.KEYWORD_ONLY} | _SHARED
    return Signature("builtin", (*fields, _PROMPT), options | ({"wrong": Option("float")} if reward.pass_fail else {}))


def bind_builtin(spec: Spec) -> tuple[Binding, float]:
    """The binding, and the reward's floor."""
    reward = REWARDS[spec.reward]
    binding = bind(spec, spec.reward, signature_of(spec.reward))
    options = binding.options
    try:
        Tags.named(options.get("think_tags", "think"), options.get("answer_tags", "answer"))
        reward.check(options)
    except ValueError as error:
        raise SpecError(f"{spec.text!r}: {error}") from None
    if "style" in options and (ignored := next((key for key in reward.not_with_style if key in options), None)):
        raise SpecError(
            f"{spec.text!r}: a style copies another scorer, so {ignored} would have no effect. Remove one of the two."
        )
    unread = reward.unread(options) | ({"prompt"} if {"prefilled", "style"} & options.keys() else set())
    fields = tuple(field for field in binding.fields if field.name not in unread)
    return Binding(spec.reward, fields, options), reward.floor(options)


class Builtins:
    info = None

    def __init__(self) -> None:
        from ..rewards.answers import symbolic

        symbolic.warm()
        for _ in range(10):  # the interpreter specialises code that has run, and every child inherits that
            self.rehearse()

    def rehearse(self) -> None:
        reply = "<think>So it is **3**.</think>\n<answer>The answer is $\\boxed{\\frac{1}{2} x}$.</answer>"
        for binding in _REHEARSAL:
            grade = _grader(binding)
            grade((reply, '{"solution": "$0.5 x^2$"}', None))
            grade(("It is \\boxed{0.25}", '{"solution": "1"}', None))

    def start(self, setup: Any) -> Callable[[Payload], list[Grade]]:
        graders = [_grader(binding) for binding in msgspec.convert(setup[0], list[Binding])]
        return lambda payload: [graders[payload[0]](payload[1][0])]


def _grader(binding: Binding) -> Callable[[Sent], Grade]:
    options = dict(binding.options)
    tags = Tags.named(options.pop("think_tags", "think"), options.pop("answer_tags", "answer"))
    prefilled, wrong = options.pop("prefilled", None), options.pop("wrong", 0.0)
    function = functools.partial(REWARDS[binding.reward].function, **options)

    def grade(sent: Sent) -> Grade:
        completion, fields_json, reasoning = sent
        try:
            fields = read_fields(read_columns(fields_json), binding.fields)
            prompt = fields.pop("prompt", None)
            opened = isinstance(prompt, str) and prompt.rstrip().endswith(tags.think_open)
            verdict = function(Reply(completion, reasoning, tags, opened if prefilled is None else prefilled), **fields)
        except (BadInput, Unusable) as error:
            return Grade(Status.BAD_INPUT, detail=clip(str(error)))
        extras = "" if verdict.correct is None else f'{{"acc":{verdict.correct:.1f}}}'
        return Grade(Status.OK, verdict.reward or wrong, clip(verdict.answer), clip(verdict.detail), extras)

    return grade


_REHEARSAL = (Binding("accuracy", (Field("solution", "solution"),), {}), Binding("format", (), {}))
