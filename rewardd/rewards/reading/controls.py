"""The tokens and tags that give a decoded rollout its structure. A new model's are entries in these tables."""

import enum
import functools
import itertools
import re

from ..reply import Tags


class Control(enum.Enum):
    """What a token or a tag does."""

    END_OF_TEXT = enum.auto()
    PADDING = enum.auto()
    END_OF_TURN = enum.auto()
    TURN = enum.auto()  # It starts a turn. The speaker's name is in it, or follows it.
    CHANNEL = enum.auto()  # It starts the header of one of gpt-oss's messages.
    THINK = enum.auto()
    THINK_END = enum.auto()
    ANSWER = enum.auto()
    ANSWER_END = enum.auto()
    CALL = enum.auto()
    CALL_END = enum.auto()
    RESULT = enum.auto()  # A tool's turn, between two of the assistant's.
    INLINE_RESULT = enum.auto()  # A tool's output, pasted into the assistant's turn.
    FENCE = enum.auto()


_CALL_TAGS = """tool_call tool_calls toolcall TOOLCALL tool_use function_call function_calls functioncall
    seed:tool_call minimax:tool_call atem:function_calls""".split()
# These only frame calls. The openings of `_CALL_STARTS` are a part of the call itself.
CALL_OPENINGS = (
    *(f"<{name}>" for name in _CALL_TAGS),
    *"""[TOOL_CALLS] <|python_tag|> <|tool_call> <|tool_call|> <|tool_call_start|> <|tool_call_begin|> <|START_ACTION|>
    <|tool_calls_section_begin|> <｜tool▁calls▁begin｜> <｜tool▁call▁begin｜> <|content_invoke_tool_json|>""".split(),
)
CALL_CLOSINGS = (
    *(f"</{name}>" for name in _CALL_TAGS),
    *"""</function> </invoke> <tool_call|> <|/tool_call|> <|tool_call_end|> <|END_ACTION|> <|tool_calls_section_end|>
    <｜tool▁calls▁end｜> <｜tool▁call▁end｜>""".split(),
)
_CALL_STARTS = ("<function=", "<function name=", "<invoke name=", "<｜DSML｜", *(f"<{name} " for name in _CALL_TAGS))

RESULT_ENDS = {
    "<tool_response>": "</tool_response>",
    "<|tool_response>": "<tool_response|>",
    "[TOOL_RESULTS]": "[/TOOL_RESULTS]",
    "<｜tool▁outputs▁begin｜>": "<｜tool▁outputs▁end｜>",
    "<｜tool▁output▁begin｜>": "<｜tool▁output▁end｜>",
    "<interpreter>": "</interpreter>",
    "<information>": "</information>",
}
# The tokens that name whose turn they start.
NAMED_TURNS = {
    **dict.fromkeys(("<|assistant|>", "<｜Assistant｜>", "<|CHATBOT_TOKEN|>", "[|assistant|]"), "assistant"),
    **dict.fromkeys(("<|user|>", "<｜User｜>", "[|user|]"), "user"),
    **dict.fromkeys(("<|observation|>", "[|tool|]"), "tool"),
}

_TOKENS = {
    Control.END_OF_TEXT: "<|endoftext|> <|end_of_text|> <|eos|> <|return|> </s> <eos> <eoa>".split(),
    Control.PADDING: "<|pad|> <|finetune_right_pad_id|> <｜▁pad▁｜> <pad>".split(),
    Control.END_OF_TURN: """<|im_end|> <|eot_id|> <|eom_id|> <|eot|> <|EOT|> <|end|> <|call|> <|endofturn|>
        <|end_of_turn|> <|END_OF_TURN_TOKEN|> <｜end▁of▁sentence｜> <end_of_turn> <turn|> <seed:eos> [|endofturn|]
        [e~[""".split(),
    Control.TURN: [*NAMED_TURNS, *"<|im_start|> <|start_header_id|> <start_of_turn> <|turn> <seed:bos> ]~b]".split()],
    Control.CHANNEL: ["<|start|>", "<|channel|>"],
    Control.THINK: ["[THINK]", "<|channel>thought"],
    Control.THINK_END: ["[/THINK]", "<channel|>"],
    Control.CALL: [*CALL_OPENINGS, *_CALL_STARTS],
    Control.CALL_END: list(CALL_CLOSINGS),
    Control.RESULT: list(RESULT_ENDS),
    Control.INLINE_RESULT: ["<interpreter>", "<information>"],
    Control.FENCE: ["```", "~~~"],
}


@functools.lru_cache(64)
def controls_for(tags: Tags, end_tokens: tuple[str, ...]) -> tuple[dict[str, re.Pattern[str]], dict[str, Control]]:
    """A pattern for the tokens and tags that start with each character, and what each of them does.

    The engine skips ahead to one first character several times faster than to any of a set.
    """
    table = {token: control for control, tokens in _TOKENS.items() for token in tokens}
    table |= dict.fromkeys(end_tokens, Control.END_OF_TEXT)
    table |= zip(tags, (Control.THINK, Control.THINK_END, Control.ANSWER, Control.ANSWER_END), strict=True)
    groups = itertools.groupby(sorted(table, reverse=True), key=lambda token: token[0])
    return {first: re.compile("|".join(map(re.escape, tokens))) for first, tokens in groups}, table
