"""Composes the GPU recipe with verl's own configuration, and scores rows with verl's own scorer."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    import verl_two_nodes
    import yaml
    from verl.trainer.ppo.reward import get_custom_reward_fn
    from verl.utils.reward_score.math_verify import compute_score

    config = verl_two_nodes.configured(yaml.safe_load(Path(sys.argv[1]).read_text()))
    scores = [compute_score(row["completion"], row["solution"]) for row in json.loads(sys.argv[2])]
    module = get_custom_reward_fn(config).args[0].__module__
    print("RESULT", json.dumps([config.trainer.nnodes, config.trainer.save_freq, module, scores]))
