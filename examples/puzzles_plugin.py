"""reasoning-gym's puzzle scorers as one plugin. Each row names its own scorer, in `metadata.source_dataset`:

    pip install reasoning-gym
    rewardd run --isolation item --plugin puzzles=examples/puzzles_plugin.py:puzzles -- python train.py

The risk: several of these scorers pass the policy's answer to `eval`, or to sympy's parser, which calls it. So a policy
can run any Python. The plugin is granted no network, variables or folders, and must never be. But the sandbox is made
for accidents and is no boundary against an attack: such code can read what the service's user can, and can set its own
reward. `--isolation item` keeps it from changing other items' rewards. Run the service as a user who has no secrets.
"""

import json
from typing import Any

from reasoning_gym import get_score_answer_fn
from reasoning_gym.factory import DATASETS
from reasoning_gym.utils import extract_answer

# Making a scorer can take most of a second. At import, that is paid once and not in every call.
SCORERS = {name: get_score_answer_fn(name) for name in DATASETS if name != "composite"}


def puzzles(
    completions: list[Any], question: list[str], metadata: list[Any], answer: list[str | None] | None = None
) -> list[float]:
    """`answer` is optional, because puzzles with many solutions have none."""
    rows = zip(completions, question, metadata, answer or [None] * len(completions), strict=True)
    return [score(*row) for row in rows]


def score(completion: Any, question: str, metadata: Any, answer: str | None) -> float:
    text = completion if isinstance(completion, str) else completion[-1]["content"]
    # Each puzzle's metadata has other keys, so a table of several puzzles must store it as JSON text.
    metadata = json.loads(metadata) if isinstance(metadata, str) else metadata
    scorer = SCORERS[metadata["source_dataset"]]
    said = extract_answer(text.rpartition("</think>")[2])
    return float(scorer(said, {"question": question, "answer": answer, "metadata": metadata})) if said else 0.0
