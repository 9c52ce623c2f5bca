"""verl 0.6.1's own code loads the adapter by its path, and its reward manager calls it."""

import json

import numpy as np
import tiny
import torch
import verl
from omegaconf import OmegaConf
from verl.trainer.ppo.reward import get_custom_reward_fn
from verl.workers.reward_manager import NaiveRewardManager

import trainer_client.verl

function = {
    "path": trainer_client.verl.__file__,
    "name": "compute_score_sync",
    "reward_kwargs": {"reward": ["accuracy"]},
}
tokenizer = tiny.tokenizer(map(tiny.answer, range(2)))
manager = NaiveRewardManager(tokenizer, 0, get_custom_reward_fn(OmegaConf.create({"custom_reward_function": function})))
responses = torch.tensor(tokenizer([f"{tiny.THOUGHT} {tiny.answer(n)}" for n in range(2)])["input_ids"])
batch = verl.DataProto.from_dict(
    {"prompts": responses[:, :1], "responses": responses, "attention_mask": torch.ones(2, 3, dtype=torch.long)},
    {"data_source": np.array(["tiny"] * 2, dtype=object), "reward_model": np.array([{"ground_truth": "1"}] * 2)},
)
print("RESULT", json.dumps([verl.__version__, manager(batch).sum(-1).tolist()]))
