"""Two ranks of GRPOTrainer, with a function that logs on one rank only, an asynchronous reward and a route."""

import json
import os

import recipe
import tiny
import trl
from datasets import Dataset
from transformers import set_seed

from trainer_client import async_reward, reward, sandboxed

RANK = int(os.environ["RANK"])


def one_sided(completions, log_metric, log_extra, **kwargs):
    if RANK == 1:
        log_metric("only_here", 3)
        log_extra("note", ["seen"] * len(completions))
    return [{"score": 0.5, f"key_of_rank_{RANK}": 1}] * len(completions)


set_seed(0)
model, tokenizer = tiny.language_model(["1", tiny.answer(1), tiny.answer(2)])
sizes = {"max_steps": 3, "per_device_train_batch_size": 16, "num_generations": 8, "max_completion_length": 2}
config = trl.GRPOConfig("out", use_cpu=True, bf16=False, report_to="none", logging_steps=1, ddp_timeout=60, **sizes)
dataset = Dataset.from_list([{"prompt": "1", "solution": "1", "task": task} for task in "aaab"] * 25)
trainer = trl.GRPOTrainer(
    model,
    [async_reward("accuracy"), sandboxed(one_sided), reward("routed")],
    config,
    dataset,
    processing_class=tokenizer,
)
trainer.train()
if RANK == 0:
    print("RESULT", json.dumps([trl.__version__, config.world_size, trainer.state.log_history[:-1]]))
recipe.let_gloo_finish()
