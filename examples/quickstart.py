"""GRPO with TRL on a CPU, in about a minute. A tiny model learns to think and then to box the digit it was given.

Two of its words are answers that hang sympy, and it tries them now and then.
"""

from collections.abc import Sequence
from typing import Any

import tiny
from datasets import Dataset
from transformers import set_seed
from trl import GRPOConfig, GRPOTrainer

from trainer_client import accuracy_reward, format_reward  # in place of trl.rewards

DIGITS = "123456"
HANGS = ("9^{9^{9^{9}}}", "4E999999999")


def trainer(logged_only: Sequence[Any] = (), steps: int = 250) -> Any:
    set_seed(0)
    model, tokenizer = tiny.language_model([*DIGITS, *map(tiny.answer, [*DIGITS, *HANGS])])
    return GRPOTrainer(
        model=model,
        processing_class=tokenizer,
        reward_funcs=[accuracy_reward, format_reward, *logged_only],
        train_dataset=Dataset.from_list([{"prompt": digit, "solution": digit} for digit in DIGITS * 100]),
        args=GRPOConfig(
            output_dir="outputs/quickstart",
            max_steps=steps,
            learning_rate=1e-3,
            per_device_train_batch_size=48,
            num_generations=8,
            max_completion_length=2,
            reward_weights=[1, 1, *[0] * len(logged_only)],
            logging_steps=10,
            save_strategy="no",
            report_to="none",
            use_cpu=True,
            bf16=False,
            gradient_checkpointing=False,
        ),
    )


if __name__ == "__main__":
    (run := trainer()).train()
    print("step  accuracy  format")
    for entry in run.state.log_history[:-1:2]:
        accuracy, layout = entry["rewards/accuracy_reward/mean"], entry["rewards/format_reward/mean"]
        print(f"{entry['step']:4}  {accuracy:8.2f}  {layout:6.2f}  {'#' * round(40 * accuracy)}")
