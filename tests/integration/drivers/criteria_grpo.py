"""A tiny model that learns from a judge's verdicts on three criteria."""

import json

import tiny
from datasets import Dataset
from transformers import set_seed
from trl import GRPOConfig, GRPOTrainer

from trainer_client import reward

RUBRIC = [{"criterion": f"Names {word}", "points": points} for word, points in [("tea", 3), ("cake", 1), ("rum", -2)]]

set_seed(0)
model, tokenizer = tiny.language_model(["tea", "rum", "ink", "sand", "Order"])
trainer = GRPOTrainer(
    model=model,
    processing_class=tokenizer,
    reward_funcs=[reward("judge:using=grader,criteria=rubric,name=criteria")],
    train_dataset=Dataset.from_list([{"prompt": "Order", "rubric": RUBRIC}] * 200),
    args=GRPOConfig(
        max_steps=40,
        learning_rate=3e-3,
        per_device_train_batch_size=16,
        num_generations=8,
        max_completion_length=2,
        logging_steps=10,
        save_strategy="no",
        report_to="none",
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
    ),
)
trainer.train()
print("RESULT", json.dumps([entry["reward"] for entry in trainer.state.log_history[:-1]]))
