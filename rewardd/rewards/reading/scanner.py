"""Cuts a decoded text into turns and segments, in one pass over its tokens and tags."""

import re

from ..reply import Reply, Tags
from .controls import CALL_CLOSINGS, CALL_OPENINGS, NAMED_TURNS, RESULT_ENDS, Control, controls_for
from .literals import blanked
from .segments import (
    ANSWER_CLOSE,
    ANSWER_OPEN,
    CALL,
    FENCE,
    PROSE,
    REASONING,
    RESULT,
    THINK,
    THINKING,
    Segment,
    SegmentKind,
    Speaker,
    Turn,
)

_BETWEEN_TURNS = (Control.END_OF_TEXT, Control.END_OF_TURN, Control.TURN, Control.CHANNEL, Control.RESULT)
_USUAL = Reply("")[1:5]  # no think block apart or open, and no tags or end tokens of the user's
_TAGS = Tags()
_IN_BRACKETS = re.compile(r"\[[T/|]")
_ROLE = re.compile(r"(assistant|model|ai|user|system|developer|tool|ipython|environment)(?:<\|end_header_id\|>)?\n?")
# Where special tokens were skipped in decoding, only a role's name is left, on a line of its own.
_ROLE_LINE = re.compile(r"\s*(assistant|user|tool)\n")
_LAST_ROLE_LINE = re.compile(r"(?<![^\n>])(?:user|tool)\n\s*\Z")
_ASSISTANTS_LINE = re.compile(r"(?<![^\n>])assistant\n")
_MORE_CALLS = re.compile(rf"\s*(?:{'|'.join(map(re.escape, (*CALL_OPENINGS, *CALL_CLOSINGS)))})")
_HEADER = re.compile(r"(?:<\|start\|>([^<\s]*))?[^\n]{0,200}?<\|message\|>")
_HAS_NO_TOKENS = re.compile(r"assistantfinal|commentary to=|\wcommentary json")
_HEADER_WITHOUT_TOKENS = re.compile(
    r"(?:\A|(functions\.[\w.-]{1,100} to=)?assistant)(?: ?(to=\S{1,100}?(?=commentary)))?"
    r"((?:analysis|final|commentary)(?: to=\S{1,100} (?:json|code)|(?(2) json|(?!)))?)"
)


def scanned(text: str, reply: Reply) -> list[Turn]:
    """The turns of a text that starts inside one of the assistant's."""
    if text.startswith(("analysis", "commentary to=", " to=", "to=")) and _HAS_NO_TOKENS.search(text):
        text = _HEADER_WITHOUT_TOKENS.sub(r"<|end|><|start|>\1assistant \2<|channel|>\3<|message|>", text)
    if reply[1:5] == _USUAL and (segments := _in_a_usual_layout(text)):
        return [Turn(Speaker.ASSISTANT, segments)]
    return _Scanner(text, reply).turns()


def _in_a_usual_layout(text: str) -> list[Segment] | None:
    """What the scanner would make of mere prose, or of a think block and then prose with at most one answer block."""
    if not text.startswith(_TAGS.think_open):
        return None if _may_hold_a_token(text) else [Segment(PROSE, text)]
    thought, closing, rest = text.partition(_TAGS.think_close)
    before, opening, rest = rest.partition(_TAGS.answer_open)
    answer, ending, after = rest.partition(_TAGS.answer_close)
    # A tag may be inside a JSON string.
    if not closing or '"' in text or _may_hold_a_token(thought[1:] + before + answer + after):
        return None
    kinds = THINK, PROSE, ANSWER_OPEN, PROSE, ANSWER_CLOSE, PROSE
    pieces = thought + closing, before, opening, answer, ending, after
    return [Segment(kind, piece) for kind, piece in zip(kinds, pieces, strict=True) if piece]


def _may_hold_a_token(text: str) -> bool:
    """A search for one character is many times quicker than one for a pattern."""
    return "<" in text or "`" in text or "~" in text or ("[" in text and bool(_IN_BRACKETS.search(text)))


class _Scanner:
    """Keeps track of who is speaking, and of the kind of the text that has no segment yet."""

    def __init__(self, text: str, reply: Reply) -> None:
        self._text, self._reply = text, reply
        self._blank, fences = blanked(text)
        self._fences = {fence.start: fence for fence in fences}
        self._patterns, self._controls = controls_for(reply.tags, reply.end_tokens)
        self._tokens = self._find_tokens()
        self._turns: list[Turn] = []
        self._speaker: Speaker | None = Speaker.ASSISTANT  # It is nobody between two turns.
        self._segments = [] if reply.reasoning is None else [Segment(REASONING, reply.reasoning)]
        self._kind = THINK if reply.prefilled and reply.reasoning is None else PROSE
        self._at = 0  # where the text starts that has no segment yet
        self._may_be_open = reply.reasoning is None and reply.prefilled is None  # The prompt may have opened a block.
        self._is_resumed = False  # A turn that only the end of a tool's result starts is no turn while it is blank.

    def turns(self) -> list[Turn]:
        stop, is_padded = len(self._text), False
        while self._tokens:
            token = self._tokens.pop()
            control, (start, position) = self._controls[token[0]], token.span()
            if start < self._at:
                continue
            if control is Control.END_OF_TEXT and not self._blank.startswith("[TOOL_RESULTS]", position):
                stop = start
                break
            if control is Control.PADDING:
                self._cut(start, resume=position)
                is_padded = True
            elif control in _BETWEEN_TURNS and not (control is Control.RESULT and self._kind in THINKING):
                self._between_turns(control, token)
            elif self._speaker is Speaker.ASSISTANT:
                self._inside_a_turn(control, token)
        self._switch(None, stop, stop, ended=is_padded or stop < len(self._text))
        return self._turns

    def _find_tokens(self) -> list[re.Match[str]]:
        """From the last to the first."""
        patterns = [pattern for first, pattern in self._patterns.items() if first in self._blank]
        tokens = [token for pattern in patterns for token in pattern.finditer(self._blank)]
        return sorted(tokens, key=re.Match.start, reverse=True)

    def _between_turns(self, control: Control, token: re.Match[str]) -> None:
        start, end = token.span()
        if control is Control.CHANNEL:
            self._message(start)
        elif control is Control.RESULT:
            self._tools_turn(token)
        elif control is not Control.TURN:
            self._switch(None, start, end)
            self._role_line()
        elif token[0] in NAMED_TURNS:
            self._switch(Speaker.named(NAMED_TURNS[token[0]]), start, end)
        elif role := _ROLE.match(self._text, end):
            self._switch(Speaker.named(role[1]), start, role.end())

    def _inside_a_turn(self, control: Control, token: re.Match[str]) -> None:
        start, end = token.span()
        if control is Control.THINK_END and self._kind is not REASONING:
            self._close_think_block(start, end)
        elif control is Control.RESULT or control is Control.INLINE_RESULT:
            self._insert(RESULT, start, self._result_end(token)[1])
        elif control is Control.FENCE:
            if (fence := self._fences.get(start)) and (fence.language == "output" or self._kind is PROSE):
                self._insert(RESULT if fence.language == "output" else FENCE, start, fence.end)
            elif self._text.startswith("```output\n", start) and self._text.find("```", end) < 0:  # It was cut off.
                self._insert(RESULT, start, len(self._text))
        elif self._kind in THINKING:
            pass
        elif control is Control.THINK:
            self._cut(start, then=THINK)
        elif control is Control.ANSWER or control is Control.ANSWER_END:
            self._cut(start, then=PROSE)
            self._insert(ANSWER_OPEN if control is Control.ANSWER else ANSWER_CLOSE, start, end)
        elif control is Control.CALL and self._kind is not CALL:
            self._cut(start, then=CALL)
        elif control is Control.CALL_END and self._kind is CALL and not _MORE_CALLS.match(self._blank, end):
            self._cut(end, then=PROSE)

    def _close_think_block(self, start: int, end: int) -> None:
        if self._kind is not THINK:
            self._cut(start, then=THINK)
            if self._may_be_open:  # That is only a guess, so it hides no call.
                self._segments = [s if s.kind in (CALL, RESULT) else Segment(THINK, s.text) for s in self._segments]
        self._cut(end, then=PROSE)
        self._may_be_open = False

    def _tools_turn(self, token: re.Match[str]) -> None:
        start, (close, end) = token.start(), self._result_end(token)
        if self._speaker not in (Speaker.ASSISTANT, None):  # The turn has a header of its own, and ends with a token.
            self._speaker = Speaker.TOOL
            self._segments.append(Segment(RESULT, self._text[token.end() : close]))
            self._kind, self._at = RESULT, end
            return
        role = _LAST_ROLE_LINE.search(self._text, max(start - 20, self._at), start)
        self._switch(Speaker.TOOL, role.start() if role else start, token.end())
        self._switch(Speaker.ASSISTANT, close, end)
        self._is_resumed = True
        self._role_line()

    def _result_end(self, opening: re.Match[str]) -> tuple[int, int]:
        """Where its closing tag starts and ends. A fence that a tool's output leaves open may have blanked that."""
        closing = RESULT_ENDS[opening[0]]
        close = self._blank.find(closing, opening.end())
        if close < 0 and (close := self._text.find(closing, opening.end())) >= 0:
            self._blank = self._text
            self._tokens = self._find_tokens()
        return (close, close + len(closing)) if close >= 0 else (len(self._text), len(self._text))

    def _role_line(self) -> None:
        """Takes a role's bare name, which counts only here: right after a tool's result or the end of a turn."""
        if not (role := _ROLE_LINE.match(self._text, self._at)):
            return
        self._switch(Speaker.named(role[1]), self._at, role.end())
        if role[1] != "assistant" and (own := _ASSISTANTS_LINE.search(self._blank, self._at)):
            self._switch(Speaker.ASSISTANT, *own.span())

    def _message(self, start: int) -> None:
        """gpt-oss writes messages on channels. One with a recipient is a call, and only `final` is the reply."""
        if not (header := _HEADER.match(self._text, start)):
            return
        if self._text.startswith((" to=", "to="), self._at) and start - self._at < 200:
            start = self._at  # The prompt holds the start of the first header.
        while self._tokens and self._tokens[-1].start() < header.end():
            self._tokens.pop()
        self._is_resumed |= not start
        self._switch(Speaker.named(header[1] or "assistant"), start, header.end())
        if self._speaker is not Speaker.ASSISTANT:
            return
        if self._turns and self._turns[-1].thinking:
            self._segments = self._turns.pop().segments
        if (recipient := self._text.find("to=", start, header.end())) >= 0:
            self._kind, self._at = CALL, recipient
        elif "<|channel|>" in header[0] and "final" not in header[0]:
            self._kind = REASONING

    def _cut(self, end: int, *, then: SegmentKind | None = None, resume: int = 0) -> None:
        """Makes a segment of the text up to there."""
        if end > self._at:
            self._segments.append(Segment(self._kind, self._text[self._at : end]))
        self._kind, self._at = then or self._kind, resume or end

    def _insert(self, kind: SegmentKind, start: int, end: int) -> None:
        outer = self._kind
        self._cut(start, then=kind)
        self._cut(end, then=outer)

    def _switch(self, speaker: Speaker | None, end: int, resume: int, *, ended: bool = True) -> None:
        """Ends the turn, and starts the speaker's."""
        thinking = self._kind in THINKING
        self._cut(end, then=RESULT if speaker is Speaker.TOOL else PROSE, resume=resume)
        if self._speaker and not (self._is_resumed and not any(text.strip() for _, text in self._segments)):
            self._turns.append(Turn(self._speaker, self._segments, ended, thinking))
        self._speaker, self._segments, self._may_be_open, self._is_resumed = speaker, [], False, False
