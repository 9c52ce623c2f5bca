"""GRPOTrainer under a template that opens the think block, and then under one that does not."""

import json

import tiny
from datasets import Dataset
from transformers import set_seed
from trl import GRPOConfig, GRPOTrainer

from trainer_client import Client, reward


def history(ending):
    set_seed(0)
    client = Client()
    model, tokenizer = tiny.language_model(["1", "Hm.</think>", tiny.answer(1), r"\boxed{1}"])
    tokenizer.chat_template += "{% if add_generation_prompt %}" + ending + "{% endif %}"
    stated = {"found": {}, "true": {"prefilled": True}, "false": {"prefilled": False}}
    rewards = [
        reward(name, client, name=f"{name}_{label}", **options)
        for name in ("accuracy", "format")
        for label, options in stated.items()
    ]
    rows = Dataset.from_list([{"prompt": [{"role": "user", "content": "1"}], "solution": "1"}] * 100)
    sizes = {"max_steps": 3, "per_device_train_batch_size": 128, "num_generations": 8, "max_completion_length": 2}
    config = GRPOConfig("out", use_cpu=True, bf16=False, report_to="none", logging_steps=1, **sizes)
    trainer = GRPOTrainer(model, rewards, config, rows, rows.select([0]), processing_class=tokenizer)
    trainer.train()
    steps = trainer.state.log_history[:-1]
    trainer.evaluate()
    return {each.__name__: [step[f"rewards/{each.__name__}/mean"] for step in steps] for each in rewards}


print("RESULT", json.dumps([history("<think>\n"), history("assistant:")]))
