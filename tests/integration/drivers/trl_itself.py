"""Loads the GPU configurations in TRL's parser, and scores rows with TRL's own rewards."""

import json
import sys

import recipe
from trl import GRPOConfig, TrlParser
from trl.rewards import accuracy_reward, get_cosine_scaled_reward, think_format_reward

if sys.argv[1] == "parse":
    chosen, config = TrlParser((recipe.Recipe, GRPOConfig)).parse_args_and_config(
        ["--config", sys.argv[2], "--use_cpu"]
    )
    print(
        "RESULT",
        json.dumps([chosen.model, chosen.rewards, config.hf_deepspeed_config.config["zero_optimization"]["stage"]]),
    )
else:
    rows = json.loads(sys.argv[2])
    completions = [[{"content": row["completion"]}] for row in rows]
    golds, tokens = ([row[key] for row in rows] for key in ("solution", "completion_ids"))
    scores = [
        accuracy_reward(completions, golds),
        think_format_reward(completions),
        get_cosine_scaled_reward(30)(completions, golds, tokens),
    ]
    print("RESULT", json.dumps(scores))
