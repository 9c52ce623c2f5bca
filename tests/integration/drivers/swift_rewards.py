"""ms-swift's own code, from importing a plugin file to the tensor of rewards. Usage: swift_rewards.py PLUGIN_FILE"""

import json
import sys

from swift.rl_core.data import GRPOSample
from swift.rl_core.grpo_algorithm import compute_rewards_per_func
from swift.rlhf_trainers.utils import resolve_reward_funcs
from swift.utils import import_external_file

import_external_file(sys.argv[1])
functions, names = resolve_reward_funcs(["rewardd_accuracy", "rewardd_format", "length_cosine"], args=object())
samples = [
    GRPOSample(
        messages=[{"role": "user", "content": "?"}, {"role": "assistant", "content": completion}],
        extra={"solution": "2"},
        response_token_ids=[[7] * 50],
    )
    for completion in ("<think>hm</think><answer>2</answer>", r"\boxed{3}")
]
print("RESULT", json.dumps([names, compute_rewards_per_func(samples, functions, None, "cpu").tolist()]))
