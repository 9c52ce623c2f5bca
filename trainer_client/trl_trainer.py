"""What TRL does not tell its rewards. They ask the trainer itself, to which the hook `log_metric` is bound."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from .contract.columns import Row
from .contract.framing import Omission, Suspicion
from .contract.requests import groups_of
from .process import clock

_PROMPTS_ASKED = 16


class Rounds:
    """A trainer calls its rewards one after another for a batch, and the other ranks wait for all of those calls."""

    def __init__(self) -> None:
        self._batch, self._began = 0, 0.0
        self._rewards: set[str] = set()

    def began(self, reward: str, arguments: Mapping[str, Any]) -> float | None:
        """When the first of our rewards was called for this batch. Each of them is passed the same lists."""
        batch = arguments.get("messages", arguments.get("prompts"))
        if batch is None or arguments.get("trainer_state") is None:
            return None
        if id(batch) != self._batch or reward in self._rewards:
            self._batch, self._began, self._rewards = id(batch), clock.now(), set()
        self._rewards.add(reward)
        return self._began


class TrainerView:
    """The trainer behind one call of a reward function. Without one, it knows nothing."""

    def __init__(self, arguments: Mapping[str, Any], rows: Sequence[Row]) -> None:
        self._trainer: Any = getattr(arguments.get("log_metric"), "__self__", None)
        self._rows = rows

    @property
    def split(self) -> str:
        return "eval" if getattr(getattr(self._trainer, "model", None), "training", True) is False else ""

    def ask(self, suspicion: Suspicion) -> bool | None:
        """Whether the trainer leaves the tag out, or None if the completions must tell."""
        try:
            if suspicion.omission is Omission.THINK_OPEN:
                return self._template_opens(suspicion)
            return None if self._may_stop_at(suspicion.closing) else False
        except Exception:  # There is no trainer, or it is of another kind, or its template refuses the prompt.
            return None

    def _template_opens(self, block: Suspicion) -> bool | None:
        prompts = dict(zip(groups_of(self._rows), (row["prompt"] for row in self._rows), strict=True))
        asked = list(prompts.values())[:_PROMPTS_ASKED]
        if any(isinstance(prompt, str) or prompt[-1]["role"] == "assistant" for prompt in asked):
            return None
        if self._is_hidden(block.closing):  # Taken for open, a block that is never seen to close would score 0.
            return None
        answers = set()
        for prompt in asked:
            without, text = self._rendered(prompt, False), self._rendered(prompt, True)
            added = text[len(os.path.commonprefix([without, text])) :]  # noqa: RUF071 - These are no paths.
            answers.add(
                text.rstrip().endswith(block.opening) or added.rfind(block.opening) > added.rfind(block.closing)
            )
        return answers.pop() if len(answers) == 1 else None

    def _rendered(self, prompt: Any, add_generation_prompt: bool) -> str:
        trainer = self._trainer
        options = {name: value for name in ("chat_template", "tools") if (value := getattr(trainer, name, None))}
        options |= getattr(trainer, "chat_template_kwargs", None) or {}
        template = trainer.processing_class.apply_chat_template
        return str(template(prompt, tokenize=False, add_generation_prompt=add_generation_prompt, **options))

    def _may_stop_at(self, tag: str) -> bool:
        """Some generators keep a stop string in the text, so even one that is set must show in the completions."""
        settings = self._trainer.args.generation_kwargs or {}
        stops = any(key.startswith(("stop", "eos")) for key in settings)
        return stops or bool(getattr(self._trainer, "rollout_func", None)) or self._is_hidden(tag)

    def _is_hidden(self, tag: str) -> bool:
        """TRL decodes completions without their special tokens."""
        tokenizer = getattr(self._trainer.processing_class, "tokenizer", self._trainer.processing_class)
        added = getattr(tokenizer, "added_tokens_decoder", {}).values()
        return any(token.special and token.content == tag for token in added)
