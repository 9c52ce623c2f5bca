"""A real GRPOTrainer on mathematics, code and the Python tool. Its generation is scripted, with faults planted."""

import json
import random
import re
import sys

import transformers
from datasets import Dataset
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen3_instruct_2507_chat_template

from trainer_client import reward
from trainer_client.tools import python

HOSTILE = sys.argv[1]
STEPS, TURN = 24, 12  # From step 12 on, mathematics collapses and code gets worse.
chance = random.Random(0)


def row(source, n):
    question = {"math": f"What is {n} times 7?", "code": f"Add {n} to a number.", "tool": f"Square {n} with the tool."}
    gold = {"math": str(7 * n), "code": None, "tool": HOSTILE if n == 12 else "" if n % 4 == 3 else str(n * n)}
    return {
        "prompt": [{"role": "user", "content": f"{question[source]} {HOSTILE}"}],
        "data_source": source,
        "solution": gold[source],
        "input_output": json.dumps({"inputs": ["1\n"], "outputs": [f"{n + 1}\n"]}) if source == "code" else None,
        "mood": n % 8,
        HOSTILE: HOSTILE,
    }


def reply(conversation, step):
    """What the policy says next. A reply without its end token was cut off."""
    verb, n = re.search(r"(What is|Add|Square) (\d+)", conversation).groups()
    n, end = int(n), "<|im_end|>"
    if result := re.search(r"<tool_response>\n(\d+)", conversation):
        return f"The tool says so: \\boxed{{{result[1]}}}{end}"
    if verb == "Square":
        if n != 12 and chance.random() < 0.4:
            return "<think>It is a square, but wait, " + "let me think again, " * 6
        code = (
            f"print({n} ** 2 + {0 if n == 12 or chance.random() < 0.7 else chance.randrange(99)})\nprint({HOSTILE!r})"
        )
        return f"<tool_call>\n{json.dumps({'name': 'python', 'arguments': {'code': code}})}\n</tool_call>{end}"
    if verb == "Add":
        added = n if chance.random() < (0.9 if step < TURN else 0.15) else chance.randrange(100, 999)
        return f"<think>{HOSTILE}</think>\n```python\nprint(int(input()) + {added})\n```{end}"
    answer = 42 if step >= TURN else 7 * n + (chance.random() < 0.4) * chance.randrange(1, 99)
    return f"<think>Seven of them. {HOSTILE}</think>\nThe answer is \\boxed{{{answer}}}.{end}"


class ScriptedTrainer(GRPOTrainer):
    def _generate_single_turn(self, prompt_ids, *arguments, **options):
        texts = [reply(text, self.state.global_step) for text in tokenizer.batch_decode(prompt_ids)]
        return tokenizer(texts)["input_ids"], None, None


rows = [row(source, n) for n in range(10, 10 + 2 * STEPS) for source in ("math", "code", "tool")]
core = Tokenizer(models.BPE())
core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(False, use_regex=False), decoders.ByteLevel()
corpus = [HOSTILE, python.__doc__, *qwen3_instruct_2507_chat_template.split("\\n")] * 2
core.train_from_iterator(
    corpus, trainers.BpeTrainer(vocab_size=900, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
)
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|im_end|>", pad_token="<pad>")
tokenizer.add_tokens(["<|im_start|>"])
tokenizer.chat_template = qwen3_instruct_2507_chat_template
sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
config = transformers.LlamaConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **sizes)
batches = {"per_device_train_batch_size": 24, "per_device_eval_batch_size": 24, "num_generations": 4}
ScriptedTrainer(
    transformers.LlamaForCausalLM(config),
    [reward(spec) for spec in ("task", "format", "moody:role=shaping", "schema:optional=true")],
    GRPOConfig(
        "out",
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        max_steps=STEPS,
        max_completion_length=1024,
        shuffle_dataset=False,
        eval_strategy="steps",
        eval_steps=8,
        save_strategy="no",
        report_to="none",
        **batches,
    ),
    Dataset.from_list(rows),
    Dataset.from_list([row(source, n) for n in (65, 66) for source in ("math", "code", "tool")]),
    processing_class=tokenizer,
    tools=[python],
).train()
