"""GRPO on GSM8K with verl, on two Ray nodes. `rewardd run` first checks that both nodes are there:

    rewardd run --ray HEAD:6379 --nodes 2 -- python examples/verl_two_nodes.py examples/configs/verl_gpu.yaml

verl cannot generate without a GPU, so the CPU configuration runs only its reward loop, on made-up rollouts.
"""

import functools
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_module


def overrides(recipe: dict[str, Any]) -> list[str]:
    """verl passes no variables on to its actors, so the address and the token go in its configuration."""
    token = os.environ.get("REWARDD_TOKEN")
    return [
        "reward.custom_reward_function.path=pkg://trainer_client.verl",
        "reward.custom_reward_function.name=compute_score",
        f"+reward.custom_reward_function.reward_kwargs.address='{os.environ['REWARDD_ADDRESS']}'",
        *([f"+ray_kwargs.ray_init.runtime_env.env_vars.REWARDD_TOKEN='{token}'"] if token else []),
        *recipe["overrides"],
    ]


def configured(recipe: dict[str, Any]) -> Any:
    with initialize_config_module("verl.trainer.config", version_base=None):
        return compose("ppo_trainer", overrides(recipe))


def train(recipe: dict[str, Any]) -> None:
    from datasets import load_dataset

    def converted(row: dict[str, str]) -> dict[str, Any]:
        prompt = [{"role": "user", "content": row["question"] + " Put the final answer in \\boxed{}."}]
        return {
            "data_source": "gsm8k",
            "prompt": prompt,
            "reward_model": {"style": "rule", "ground_truth": row["answer"]},
        }

    data = configured(recipe).data
    for split, path in (("train", data.train_files), ("test", data.val_files)):
        load_dataset(recipe["dataset"], "main", split=split).map(converted).to_parquet(path)
    subprocess.run([sys.executable, "-m", "verl.trainer.main_ppo", *overrides(recipe)], check=True)


def reward_loop(recipe: dict[str, Any], replies: list[list[str]], rows: list[dict[str, Any]]) -> Callable[[], Any]:
    """Returns a function that has verl score these replies, which are lists of words, as it would a step's rollouts."""
    import numpy as np
    import ray
    import tiny
    import torch
    from omegaconf import OmegaConf
    from verl import DataProto
    from verl.experimental.reward_loop import RewardLoopManager

    config = configured(recipe)
    tokenizer = tiny.tokenizer(word for reply in replies for word in reply)
    config.actor_rollout_ref.model.path = os.path.abspath(config.actor_rollout_ref.model.path)
    tokenizer.save_pretrained(config.actor_rollout_ref.model.path)
    responses = torch.tensor([tokenizer.convert_tokens_to_ids(reply) for reply in replies])
    mask = torch.ones(len(replies), 1 + len(replies[0]), dtype=torch.long)
    batch = DataProto.from_dict(
        {"prompts": responses[:, :1], "responses": responses, "attention_mask": mask},
        {column: np.array([row[column] for row in rows], dtype=object) for column in rows[0]},
    )
    ray.init(**OmegaConf.to_container(config.ray_kwargs.ray_init))
    return functools.partial(RewardLoopManager(config).compute_rm_score, batch)


def score_made_up_rollouts(recipe: dict[str, Any]) -> None:
    import tiny

    # Every second answer is right.
    replies = [[tiny.THOUGHT, tiny.answer(n % 4)] for n in range(64)]
    golds = [{"ground_truth": f"Some working.\n#### {n % 4 - n % 2}"} for n in range(64)]
    scored = reward_loop(recipe, replies, [{"data_source": "tiny", "reward_model": gold} for gold in golds])()
    print("scores:", scored.batch["rm_scores"].sum(-1).tolist())
    print("acc:", scored.non_tensor_batch["acc"].tolist())


if __name__ == "__main__":
    chosen = yaml.safe_load(Path(sys.argv[1]).read_text())
    (score_made_up_rollouts if chosen["dataset"] == "tiny" else train)(chosen)
