"""Reads a completion, as text or as messages, into its turns. Every reward starts from these."""

import json
from collections.abc import Iterator, Mapping

from trainer_client.contract.columns import THOUGHT_KEYS

from ..reply import Reply
from .scanner import scanned
from .segments import CALL, PROSE, REASONING, RESULT, THINKING, Segment, Speaker, Turn

_CALL_PARTS = ("tool_use", "server_tool_use", "mcp_tool_use", "function_call", "tool_call", "custom_tool_call")
_RESULT_PARTS = ("tool_result", "mcp_tool_result", "function_call_output", "custom_tool_call_output")


def turns_of(reply: Reply) -> list[Turn]:
    """Every turn, the tools' and the user's too."""
    if not isinstance(reply.messages, list | dict):
        return scanned(reply.opened + reply.content, reply)
    return [turn for message in _objects(reply.messages) for turn in _in_message(message, reply)]


def own_turns(reply: Reply) -> list[Turn]:
    return assistants(turns_of(reply))


def assistants(turns: list[Turn]) -> list[Turn]:
    """The assistant's turns. There is at least one, though it may be empty."""
    return [turn for turn in turns if turn.speaker is Speaker.ASSISTANT] or [Turn(Speaker.ASSISTANT, [])]


def written(reply: Reply) -> list[str]:
    """All that the assistant wrote, with its thinking and its calls, in pieces between which a word ends."""
    pieces: list[str] = []
    for turn in own_turns(reply):
        pieces += [text for kind, text in turn.segments if kind is REASONING]
        pieces.append(turn.without(REASONING, RESULT))
    return pieces


def transcript(reply: Reply) -> list[tuple[str, str]]:
    """Each turn's speaker and text, with calls and results, and without think blocks."""
    texts = ((turn.speaker.value, turn.without(*THINKING).strip()) for turn in turns_of(reply))
    return [(speaker, text) for speaker, text in texts if text]


def _in_message(message: Mapping[str, object], reply: Reply) -> Iterator[Turn]:
    content = message.get("content")
    parts = [message] if message.get("type") in (*_CALL_PARTS, *_RESULT_PARTS) else _objects(content)
    for part in parts:
        if part.get("type") in _RESULT_PARTS:
            yield Turn(Speaker.TOOL, [Segment(RESULT, _text_of(part.get("content") or part.get("output")))], True)
    speaker, text = Speaker.named(str(message.get("role") or "assistant")), _text_of(content)
    if speaker is not Speaker.ASSISTANT or message.get("type") in _RESULT_PARTS:
        if text:
            yield Turn(speaker, [Segment(RESULT if speaker is Speaker.TOOL else PROSE, text)], True)
        return
    calls: list[object] = [part for part in parts if part.get("type") in _CALL_PARTS]
    for given in filter(None, map(message.get, ("tool_calls", "function_call"))):
        calls += given if isinstance(given, list) else [given]
    thoughts = [*map(message.get, THOUGHT_KEYS), *(part.get("thinking") for part in parts)]
    texts = dict.fromkeys(thought for thought in thoughts if isinstance(thought, str))  # vLLM gives one under two keys.
    # A parser that found calls has got past the think block.
    alone = reply._replace(reasoning="".join(texts) if texts else None, prefilled=None if calls else reply.prefilled)
    turns = scanned(text, alone)
    turns[0].segments.extend(Segment(CALL, json.dumps(call, ensure_ascii=False)) for call in calls)
    yield from turns


def _objects(value: object) -> list[Mapping[str, object]]:
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "".join(text for part in _objects(content) if isinstance(text := part.get("text"), str))
    return content if isinstance(content, str) else "" if content is None else json.dumps(content, ensure_ascii=False)
