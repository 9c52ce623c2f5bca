"""RLOOTrainer, with an asynchronous reward beside a plain one."""

import json

import tiny
from datasets import Dataset
from transformers import set_seed
from trl import RLOOConfig, RLOOTrainer

from trainer_client import async_reward, format_reward

set_seed(0)
model, tokenizer = tiny.language_model(["1", tiny.answer(1), tiny.answer(2)])
dataset = Dataset.from_list([{"prompt": "1", "solution": "1"}] * 100)
model.save_pretrained("model"), tokenizer.save_pretrained("model"), dataset.to_json("data/train.jsonl")
sizes = {"max_steps": 40, "per_device_train_batch_size": 16, "num_generations": 8, "max_completion_length": 2}
config = RLOOConfig("out", learning_rate=1e-3, beta=0, use_cpu=True, bf16=False, report_to="none", **sizes)
trainer = RLOOTrainer(model, [async_reward("accuracy"), format_reward], config, dataset, processing_class=tokenizer)
trainer.train()
print("RESULT", json.dumps(trainer.state.log_history[:-1]))
