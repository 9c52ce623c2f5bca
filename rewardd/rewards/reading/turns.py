"""Decides whose text counts. Trainers decode a whole rollout, with its end tokens, other turns and tools' output."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..reply import Reply, Tags

_END_OF_TEXT = re.compile(r"<(?:\|(?:endoftext|end_of_text|eos|return)\||/s|eos|eoa)>")
_PADDING = re.compile(r"<(?:\|(?:pad|finetune_right_pad_id)\||｜▁pad▁｜|pad)>")
# The group `own` opens the assistant's turn, and `other` another's. `resumed` hands it back after a tool's output.
# Any other match ends a turn. Every pattern starts with a literal, because the regex engine can skip ahead to one.
_BOUNDARIES = (
    re.compile(
        r"<(?:(?P<own>(?:\|im_start\|>|seed:bos>)assistant\n?|\|start_header_id\|>assistant<\|end_header_id\|>"
        r"|(?:start_of_turn|\|turn)>model\n?|(?:\|assistant\||｜Assistant｜|\|CHATBOT_TOKEN\|)>)"
        r"|(?P<resumed>/tool_response>|｜tool▁outputs▁end｜>)"
        r"|\|(?:im_end|eot_id|eom_id|eot|EOT|end|endofturn|end_of_turn|END_OF_TURN_TOKEN|observation)\|>"
        r"|(?P<other>(?:\|im_start\|>|\|start_header_id\|>|start_of_turn>)(?:user|system|tool|ipython)|\|user\|>|｜User｜>)"
        r"|(?:｜end▁of▁sentence｜|end_of_turn|turn\||seed:eos|tool_response)>)"
    ),
    re.compile(r"\[(?:(?P<own>\|assistant\|\])|\|(?:endofturn|user|tool)\|\]|e~\[)"),
    re.compile(r"\]~b\](?:(?P<own>ai\n?)|user|tool)"),
)
# Where special tokens were skipped in decoding, only the roles' names are left, each at the end of a line.
_BARE_ROLES = re.compile(r"(?<![^\n>])(?:(?P<own>assistant)|user|tool)\n")
_BARE_EXCHANGE = re.compile(r"(?<![^\n>])(?:user|tool)\n")
_ANY_TOKEN = re.compile(r"<(?:[|｜es]|/s|pad|tu|/?tool_r)")  # how each of the tokens above starts, if with `<`
_CHANNEL = re.compile(r"<\|channel\|>\s*(\w+)")


class Turn(NamedTuple):
    """The assistant's last turn."""

    text: str  # with its think block in the reply's think tags, wherever the model or the template put it
    ended: bool  # whether the model chose to stop, as opposed to running out of tokens


def last_turn(reply: Reply) -> Turn:
    text, tags = reply.content, reply.tags
    if not reply.end_tokens and _is_plain(text):
        return Turn(_with_think_block(text, reply, is_first=True), ended=False)
    text, ended = _before_the_end(text, reply.end_tokens)
    if "<|message|>" in text:
        return Turn(_from_channels(text, tags), ended)
    if text.startswith("analysis") and "assistantfinal" in text:  # gpt-oss, decoded without its special tokens
        thought, _, final = text.removeprefix("analysis").rpartition("assistantfinal")
        return Turn(tags.think_open + thought + tags.think_close + final, ended)
    start, end = _own_spans(text)[-1]
    return Turn(_with_think_block(text[start:end], reply, is_first=not start), ended or end < len(text))


def own_turns(reply: Reply) -> list[Reply]:
    """Each of the assistant's turns as a reply of its own, for a reward that looks at what it did on the way."""
    text, _ = _before_the_end(reply.content, reply.end_tokens)
    if "<|message|>" in text:
        return [reply]
    return [
        reply._replace(content=text[start:end], prefilled=reply.prefilled and not start)
        for start, end in _own_spans(text)
    ]


def _is_plain(text: str) -> bool:
    """Whether it surely holds no special token and no role's name. Most completions are told so in two quick passes."""
    return not (_ANY_TOKEN.search(text) or "assistant" in text or "~" in text or ("|" in text and "[|" in text))


def _with_think_block(text: str, reply: Reply, *, is_first: bool) -> str:
    tags = reply.tags
    if reply.reasoning is not None:
        return tags.think_open + reply.reasoning + tags.think_close + text
    return tags.think_open + text if reply.prefilled and is_first else text


def _before_the_end(text: str, end_tokens: tuple[str, ...]) -> tuple[str, bool]:
    if "<" not in text and not end_tokens:
        return text, False
    end = found.start() if (found := _END_OF_TEXT.search(text)) else len(text)
    for token in end_tokens:
        if 0 <= (position := text.find(token)) < end:
            end = position
    kept = _PADDING.sub("", text[:end])
    return kept, len(kept) < len(text)


def _own_spans(text: str) -> list[tuple[int, int]]:
    """Where each of the assistant's turns starts and ends. A completion starts inside its first."""
    patterns = _BOUNDARIES if "~" in text or ("|" in text and "[|" in text) else _BOUNDARIES[:1]
    boundaries = [match for pattern in patterns for match in pattern.finditer(text)]
    if "assistant\n" in text and _BARE_EXCHANGE.search(text):
        boundaries += _BARE_ROLES.finditer(text)
    boundaries.sort(key=re.Match.start)
    spans: list[tuple[int, int]] = []
    start: int | None = 0  # None while another is speaking
    is_anothers_turn = False
    for index, boundary in enumerate(boundaries, 1):
        is_anothers_turn = boundary.lastgroup == "other" or (is_anothers_turn and boundary.lastgroup != "own")
        following = boundaries[index].start() if index < len(boundaries) else len(text)
        resumes = boundary.lastgroup == "resumed" and not is_anothers_turn and text[boundary.end() : following].strip()
        if start is not None:
            spans.append((start, boundary.start()))
        start = boundary.end() if boundary.lastgroup == "own" or resumes else None
    return spans if start is None else [*spans, (start, len(text))]


def _from_channels(text: str, tags: Tags) -> str:
    """gpt-oss writes messages on channels: `analysis` is its think block, and only `final` is its reply."""
    thoughts: list[str] = []
    final = None
    for message in re.split(r"<\|(?:end|call)\|>", text):
        header, _, content = message.partition("<|message|>")
        channel = _CHANNEL.search(header)
        if not channel or re.search(r"<\|start\|>(?!assistant)", header):
            continue
        if channel[1] == "analysis":
            thoughts.append(content.replace(tags.think_close, "").replace(tags.answer_open, ""))
            final = None
        elif channel[1] == "final":
            final = content
    if not thoughts:
        return final or ""
    return tags.think_open + "\n".join(thoughts) + ("" if final is None else tags.think_close + final)
