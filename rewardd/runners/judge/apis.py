"""The two kinds of request: OpenAI's chat completion for a judge, and vLLM's classification for a reward model."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec

from .responses import Ending, ModelResponse

_SMALLEST_CONTEXT_TOKENS = 512
_NEARLY_ALL = 0.95  # Of max_tokens. Some servers stop a few tokens short of it.


class Api(NamedTuple):
    """A route of a model's server. `read` takes a body and the request's parameters, and raises for another shape."""

    what: str
    route: Callable[[str], str]  # From the path of the entry's url.
    defaults: Mapping[str, object]
    read: Callable[[bytes, Mapping[str, object]], ModelResponse]


class _TextPart(msgspec.Struct):
    text: str = ""


class _ChatMessage(msgspec.Struct):
    content: str | list[_TextPart] | None = None
    refusal: str | None = None


class _ChatChoice(msgspec.Struct):
    message: _ChatMessage | None = None
    finish_reason: str | None = None
    error: object = None


class _TokenCounts(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _ChatCompletion(msgspec.Struct):
    choices: list[_ChatChoice]
    usage: _TokenCounts | None = None


class _Scores(msgspec.Struct):
    probs: list[float]


class _Classification(msgspec.Struct):
    data: list[_Scores]
    usage: _TokenCounts | None = None


def _read_chat(body: bytes, parameters: Mapping[str, object]) -> ModelResponse:
    completion = msgspec.json.decode(body, type=_ChatCompletion, strict=False)
    choice, usage = completion.choices[0], completion.usage or _TokenCounts()
    message, finish = choice.message or _ChatMessage(), (choice.finish_reason or "").lower()
    parts = message.content or message.refusal or ""
    content = parts if isinstance(parts, str) else "".join(part.text for part in parts)
    ending, reason = Ending.ANSWERED, ""
    if finish in ("abort", "error") or choice.error:
        ending, reason = Ending.TRANSIENT, "the judge's server broke off the reply"
    elif finish.startswith("content_filter") or message.refusal:
        ending, reason = Ending.REJECTED, "the judge's server filtered the text"
    elif finish == "length" and _had_no_room(content, usage, parameters):
        ending, reason = Ending.REJECTED, "the text left the judge no room to reply"
    elif finish == "length":  # Its last line may be a draft, or "SCORE: 1" cut from "SCORE: 10".
        reason = "the judge's reply was cut off by max_tokens"
    prompt_tokens, completion_tokens = max(usage.prompt_tokens or 0, 0), max(usage.completion_tokens or 0, 0)
    return ModelResponse(ending, reason, content, prompt_tokens=prompt_tokens, completion_tokens=completion_tokens)


def _had_no_room(content: str, usage: _TokenCounts, parameters: Mapping[str, object]) -> bool:
    """Whether a reply was cut off because the prompt filled the context, and not because the judge ran on."""
    most = parameters.get("max_completion_tokens") or parameters.get("max_tokens")
    read = usage.prompt_tokens or 0
    written = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - read)  # Only the total may count thinking.
    if isinstance(most, int) and (written or usage.completion_tokens is not None):
        return written < _NEARLY_ALL * most
    return read > written if read + written >= _SMALLEST_CONTEXT_TOKENS else not content.strip()


def _read_score(body: bytes, parameters: Mapping[str, object]) -> ModelResponse:
    found = msgspec.json.decode(body, type=_Classification)
    tokens = max((found.usage and found.usage.prompt_tokens) or 0, 0)
    return ModelResponse(Ending.ANSWERED, score=found.data[0].probs[-1], prompt_tokens=tokens)


CHAT = Api("a chat completion", lambda path: f"{path}/chat/completions", {"temperature": 0}, _read_chat)
CLASSIFY = Api(
    "a classification", lambda path: f"{path.removesuffix('/v1')}/classify", {"use_activation": False}, _read_score
)
