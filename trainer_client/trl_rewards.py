"""The names of `trl.rewards`, with its signatures and logged names."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from .contract.columns import split_completion
from .trl import Rewards, Wrapper, reward

_ACCURACY = reward("accuracy")
_THINK_FORMAT = reward("format", style="trl", name="think_format_reward")


def think_format_reward(completions: Sequence[Any], **kwargs: Any) -> Rewards:
    """1 for a completion that starts with its only think block, and closes it."""
    # TRL looks at a conversation's first message, where rewardd's own rewards look at the last.
    return _THINK_FORMAT([entry[:1] if isinstance(entry, list) else entry for entry in completions], **kwargs)


def accuracy_reward(
    completions: Sequence[Any],
    solution: Sequence[Any] | None = None,
    log_extra: Callable[[str, list[Any]], None] | None = None,
    **kwargs: Any,
) -> Rewards:
    """The reward `accuracy`. `style="trl"` gives TRL's verdicts."""
    # `solution` has a default so that a dataset without it gets an error that lists the columns.
    style = _styled(kwargs.get("style"))
    accuracy = reward("accuracy", name="accuracy_reward", **style) if style else _ACCURACY
    return accuracy(completions, solution=solution, log_extra=log_extra, **kwargs)


def reasoning_accuracy_reward(
    completions: Sequence[Any],
    solution: Sequence[Any],
    reasoning_delimiters: Sequence[str] | None = None,
    log_extra: Callable[[str, list[Any]], None] | None = None,
    **kwargs: Any,
) -> Rewards:
    """`accuracy` of what follows the reasoning, and 0 if that never ends. `style="trl"` gives TRL's verdicts."""
    delimiters = ["</think>"] if reasoning_delimiters is None else reasoning_delimiters
    answers = [_after_reasoning(completion, delimiters) for completion in completions]
    accuracy = reward("accuracy", name="reasoning_accuracy_reward", prefilled=False, **_styled(kwargs.get("style")))
    # An open think block is sent in place of unfinished reasoning, so that the logs give that as the reason.
    sent = ["<think>" if answer is None else answer for answer in answers]
    rewards = accuracy(sent, solution=solution, log_extra=log_extra, **kwargs)
    return [0.0 if answer is None else value for answer, value in zip(answers, rewards, strict=True)]


def _after_reasoning(completion: Any, delimiters: Sequence[str]) -> Any:
    """None if the reasoning never ends. What is not a completion is left for the service to report."""
    if (texts := split_completion(completion)) is None:
        return completion
    text, reasoning = texts
    if delimiter := next((delimiter for delimiter in delimiters if delimiter in text), None):
        return text.rpartition(delimiter)[2]
    return None if reasoning is None else text


def _styled(style: object) -> Mapping[str, Any]:
    """A trainer passes a dataset's column named "style" as a list, and that is no option."""
    return {"style": style} if isinstance(style, str) else {}


class _Cosine(Wrapper):
    """The cosine reward with TRL's signature."""

    def __call__(
        self,
        completions: Sequence[Any],
        solution: Sequence[Any],
        completion_ids: Sequence[Sequence[int]],
        **kwargs: Any,
    ) -> Rewards:
        return self._function(completions, solution=solution, completion_ids=completion_ids, **kwargs)


class _Penalty(Wrapper):
    """A reward of the token ids alone, so it needs no completions and sends none."""

    def __call__(self, completion_ids: Sequence[Sequence[int]], **kwargs: Any) -> Rewards:
        kwargs["completions"] = [""] * len(completion_ids)
        return self._function(completion_ids=completion_ids, **kwargs)


def get_cosine_scaled_reward(
    max_len: int,
    min_value_wrong: float = -1.0,
    max_value_wrong: float = -0.5,
    min_value_correct: float = 0.5,
    max_value_correct: float = 1.0,
    *,
    style: Literal["trl"] | None = None,
) -> Callable[..., Rewards]:
    """The reward `cosine`. With `style="trl"`, answers get TRL's verdicts."""
    function = reward(
        "cosine",
        name="cosine_scaled_reward",
        max_len=max_len,
        min_value_wrong=min_value_wrong,
        max_value_wrong=max_value_wrong,
        min_value_correct=min_value_correct,
        max_value_correct=max_value_correct,
        **_styled(style),
    )
    return _Cosine(function)


def get_repetition_penalty_reward(ngram_size: int = 3, max_penalty: float = -1.0) -> Callable[..., Rewards]:
    """The reward `repetition`."""
    if max_penalty > 0:  # TRL raises this at once, and the service would say so only at the first step.
        raise ValueError(f"A positive max_penalty would pay for repeating. Write {-max_penalty}.")
    name = "repetition_penalty_reward"
    return _Penalty(reward("repetition", name=name, ngram_size=ngram_size, max_penalty=max_penalty))


def get_soft_overlong_punishment(max_completion_len: int, soft_punish_cache: int) -> Callable[..., Rewards]:
    """The reward `overlong`."""
    name = "soft_overlong_punishment_reward"
    return _Penalty(reward("overlong", name=name, max_len=max_completion_len, cache=soft_punish_cache))
