"""tool_calls: the completion makes the gold's calls, in any order, and no others."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Literal, NamedTuple

from trainer_client.contract.columns import split_completion
from trainer_client.contract.descriptions import MESSAGES_FIELD, Field, Role
from trainer_client.contract.results import Result

from .definition import Definition, Unusable, paid
from .json_values import Json, NotJson, comparable, parse, stored
from .options import PassFail
from .probes import Probe, Probes, Sample, worthless
from .reading import NoAnswer, own_turns, visible
from .reply import Reply

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"


class ToolCallsOptions(PassFail, frozen=True, kw_only=True):
    credit: Literal["all", "share"] = "all"


class ToolCall(NamedTuple):
    name: str
    arguments: dict[str, Json]

    def to_json(self) -> str:
        return json.dumps(self._asdict(), ensure_ascii=False)


def tool_calls(reply: Reply, options: ToolCallsOptions, solution: Json, messages: Json = None) -> Result:
    wanted = _gold(solution)
    try:
        made = list(_in_messages(messages, reply) if isinstance(messages, list | dict) else _in_text(reply))
    except NoAnswer as error:
        return Result(0.0, reason=error.reason, detail=str(error))
    answer = ", ".join(call.to_json() for call in made if call)
    missing, extra = wanted.copy(), []
    for call in made:
        if call and (index := next((i for i, gold in enumerate(missing) if _same(gold, call)), None)) is not None:
            del missing[index]
        else:
            extra.append(call)
    if not missing and not extra:
        return paid(answer)
    share = 2 * (len(wanted) - len(missing)) / (len(wanted) + len(made)) if options.credit == "share" else 0.0
    detail = f"wanted: {', '.join(call.to_json() for call in missing)}" if missing else ""
    reason = _reason(missing, extra)
    return Result(share, answer=answer, reason=reason, detail=f"{reason}; {detail}" if detail else reason)


def _reason(missing: list[ToolCall], extra: list[ToolCall | None]) -> str:
    if None in extra:
        return "a call cannot be read"
    if missing and extra:
        return "a call differs from the gold's"
    return "a call is missing" if missing else "a call was not asked for"


def _same(gold: ToolCall, call: ToolCall) -> bool:
    return gold.name == call.name and _same_value(gold.arguments, call.arguments)


def _same_value(gold: Json, value: Json) -> bool:
    """A key that is null in the gold may be left out, because Parquet pads each object with other rows' keys."""
    if isinstance(gold, dict) and isinstance(value, dict):
        return value.keys() <= gold.keys() and all(_same_value(inner, value.get(key)) for key, inner in gold.items())
    if isinstance(gold, list) and isinstance(value, list):
        return len(gold) == len(value) and all(map(_same_value, gold, value))
    return type(gold) not in (list, dict) and comparable(gold) == comparable(value)


def _call(value: Json) -> ToolCall | None:
    """None for what is not a call. In OpenAI's shape, the call is under "function"."""
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict) or not isinstance(name := value.get("name"), str):
        return None
    arguments = next((value[key] for key in ("arguments", "parameters") if value.get(key) not in (None, "")), {})
    try:
        arguments = parse(arguments) if isinstance(arguments, str) else arguments
    except NotJson:
        return None
    return ToolCall(name, arguments) if isinstance(arguments, dict) else None


def _listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _gold(solution: Json) -> list[ToolCall]:
    calls = [_call(stored(entry, "a call of the gold")) for entry in _listed(stored(solution, "the gold"))]
    if None in calls:
        raise Unusable('the gold must be a list of calls, each {"name": "...", "arguments": {...}}')
    return list(filter(None, calls))


def _in_messages(messages: Json, reply: Reply) -> Iterator[ToolCall | None]:
    for message in _listed(messages):
        if not isinstance(message, dict) or message.get("role", "assistant") != "assistant":
            continue
        parsed = [_call(entry) for entry in _listed(message.get("tool_calls") or [])]
        yield from parsed
        content, reasoning = split_completion(message) or ("", None)
        # A parser may leave the blocks that it has read in the content, and those are the same calls.
        known = {call.to_json() for call in parsed if call}
        written = _in_text(
            reply._replace(content=content, reasoning=reasoning, prefilled=reply.prefilled and not parsed)
        )
        yield from (call for call in written if not call or call.to_json() not in known)


def _in_text(reply: Reply) -> Iterator[ToolCall | None]:
    """The last block may be left open, since its closing tag is often the stop string."""
    for turn in own_turns(reply):
        for block in visible(turn).text.split(_OPEN)[1:]:
            try:
                yield from map(_call, _listed(parse(block.partition(_CLOSE)[0])) or [None])
            except NotJson:
                yield None


def _completion(sample: Sample[ToolCallsOptions], calls: list[ToolCall]) -> str:
    return sample.laid_out("".join(_OPEN + call.to_json() + _CLOSE for call in calls) or "No tool is needed.")


def _wrong(sample: Sample[ToolCallsOptions]) -> Iterator[Probe]:
    if _gold(sample.fields["solution"]):  # Otherwise any text without a call is right.
        yield from worthless(sample)
    yield Probe("a call that was not asked for", _completion(sample, [ToolCall("xyzzy", {})]))


TOOL_CALLS = Definition(
    name="tool_calls",
    role=Role.CORRECTNESS,
    function=tool_calls,
    options=ToolCallsOptions,
    fields=(Field("solution", "solution"), MESSAGES_FIELD),
    probes=Probes(right=lambda sample: _completion(sample, _gold(sample.fields["solution"])), wrong=_wrong),
)
