"""Calls each name of `trl.rewards`, and rewardd's of that name, in the same way. Usage: trl_rewards.py ROWS"""

import functools
import inspect
import json
import random
import sys

import trl.rewards

import trainer_client

rows = json.loads(sys.argv[1])
texts = [row["completion"] for row in rows]
texts += [f"<think>Hm.</think>{text}" for text in texts] + [f"Hm.<end>{text}" for text in texts]
golds = [row["solution"] for row in rows] * 3
completions = [[{"role": "assistant", "content": text}] for text in texts]
layouts = ["", " <think></think>", "<think></think>", "<think><think></think>", "<think>a</think></think>", "<think>a"]
conversations = [[{"content": text}, {"role": "assistant", "content": "Done."}] for text in texts + layouts]
seeded = random.Random(0)
ids = [seeded.choices(range(3), k=length) for length in range(len(texts))]


def calls(module, **style):
    reasoning = functools.partial(module.reasoning_accuracy_reward, completions, golds, **style)
    return {
        "accuracy": module.accuracy_reward(completions, golds, None, **style),
        "reasoning": reasoning(),
        "delimiters": reasoning(["<end>", "</think>"]),
        "format": module.think_format_reward(conversations),
        "cosine": module.get_cosine_scaled_reward(30, -2, -0.25, 0.1, 3, **style)(completions, golds, ids),
        "repetition": module.get_repetition_penalty_reward()(ids),
        "bigrams": module.get_repetition_penalty_reward(2, -0.5)(completion_ids=ids, completions=completions),
        "overlong": module.get_soft_overlong_punishment(20, 7)(ids),
        "no cache": module.get_soft_overlong_punishment(max_completion_len=20, soft_punish_cache=0)(ids),
    }


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return [
        (p.name, None if p.default is p.empty else p.default) for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD
    ]


def interface(module):
    """Each name's signature, and the logged name and the signature of the reward that it is or makes."""
    found = {}
    for name in trl.rewards.__all__:
        if name.endswith(("_reward", "_punishment")):
            public = getattr(module, name)
            required = [1 for _, default in signature(public) if default is None]
            function = public(*required) if name.startswith("get_") else public
            found[name] = [signature(public), function.__name__, signature(function)]
    return found


theirs, ours = calls(trl.rewards), calls(trainer_client, style="trl")
print("RESULT", json.dumps([theirs, ours, interface(trl.rewards), interface(trainer_client)]))
