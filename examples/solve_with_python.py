"""Tool-integrated mathematics, as in ReTool: the policy runs Python while it works, and only its answer is scored."""

import json
from typing import Any

import recipe
import tiny
import torch
from tokenizers import Regex, decoders, pre_tokenizers
from trl.chat_template_utils import qwen3_instruct_2507_chat_template

from trainer_client.tools import PythonEnvironment

INSTRUCTION = "Use the python tool for any calculation. End with the final answer in \\boxed{}."
_NUMBERS = (1, 2, 3)


def prompted(row: recipe.Row) -> recipe.Row:
    return {"prompt": [{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": row["problem"]}]}


def tiny_rows() -> list[recipe.Row]:
    return [{"problem": f"Square {n}", "answer": str(n * n)} for n in _NUMBERS] * 50


def tiny_model() -> Any:
    """Its chat template is Qwen's, so that TRL can parse its calls. One word of its vocabulary is a whole call."""
    calls = [{"name": "python", "arguments": {"code": f"{n} ** 2"}} for n in _NUMBERS]
    blocks = [f"<tool_call>\n{json.dumps(call)}\n</tool_call>" for call in calls] + [
        tiny.answer(n * n) for n in _NUMBERS
    ]
    model, tokenizer = tiny.language_model(["<|im_start|>", "<|im_end|>", "assistant", "\n", *"12349", *blocks])
    tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"\n|\d|assistant"), "isolated")
    tokenizer.backend_tokenizer.decoder = decoders.Fuse()
    tokenizer.add_tokens(["<|im_start|>", *blocks])
    tokenizer.add_special_tokens({"eos_token": "<|im_end|>"})
    tokenizer.chat_template = qwen3_instruct_2507_chat_template
    model.config.eos_token_id = model.generation_config.eos_token_id = tokenizer.eos_token_id
    _cold_start(model, tokenizer, calls)
    return model, tokenizer


def _cold_start(model: Any, tokenizer: Any, calls: list[dict[str, Any]]) -> None:
    """Teaches it to make a call and to repeat the result. Only half of these calls fit their problem."""
    numbered = list(zip(_NUMBERS, calls, strict=True))
    rollouts = [
        [
            *prompted(row)["prompt"],
            {"role": "assistant", "content": "", "tool_calls": [{"type": "function", "function": call}]},
            {"role": "tool", "content": str(n * n)},
            {"role": "assistant", "content": tiny.answer(n * n)},
        ]
        for row, fitting in zip(tiny_rows(), numbered, strict=False)
        for n, call in (fitting, *numbered)
    ]
    tokens = tokenizer.apply_chat_template(rollouts, tools=[PythonEnvironment().python], return_tensors="pt")[
        "input_ids"
    ]
    labels = tokens.clone()
    labels[:, : tokens[0].tolist().index(tokenizer.convert_tokens_to_ids("assistant"))] = -100  # That is the prompt.
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
    for _ in range(250):
        model(tokens, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()


if __name__ == "__main__":
    recipe.train(prompted, tiny_rows, tiny_model, environment_factory=PythonEnvironment)
