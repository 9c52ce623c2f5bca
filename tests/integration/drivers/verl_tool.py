"""verl's own agent loop with scripted generation, and SandboxFusion's clients. Its argument is the endpoint."""

import asyncio
import json
import os
import sys
from pathlib import Path

import sandbox_fusion
import transformers
import verl_two_nodes
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from verl.experimental.agent_loop.agent_loop import DictConfigWrap, ToolListWrap
from verl.experimental.agent_loop.tool_agent_loop import ToolAgentLoop
from verl.tools.tool_registry import initialize_tools_from_config
from verl.utils.dataset.rl_dataset import RLHFDataset
from verl.utils.reward_score.sandbox_fusion.utils import check_correctness
from verl.workers.rollout.replica import TokenOutput

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
PROGRAMS = {
    "python": ["print(2 * int(input()))", "print(4)", "exit(1)", "while True: pass"],
    "cpp": ['#include <cstdio>\nint main() { int n; scanf("%d", &n); printf("%d", 2 * n); }', "int main("],
}


def byte_tokenizer():
    core = Tokenizer(models.BPE({byte: n for n, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    special = {"eos_token": "<|im_end|>", "pad_token": "<pad>", "bos_token": "<|im_start|>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, chat_template=TEMPLATE, **special)


class Script:
    def __init__(self, tokenizer, cells):
        calls = [json.dumps({"name": "code_interpreter", "arguments": {"code": cell}}) for cell in cells]
        turns = [*(f"<tool_call>{call}</tool_call>" for call in calls), "Done."]
        self._turns = [tokenizer.encode(f"{turn}<|im_end|>") for turn in turns]

    async def generate(self, **_):
        return TokenOutput(token_ids=self._turns.pop(0))


async def rollouts(address):
    tool = {"type": "native", "address": address, "name": "code_interpreter"}
    Path("tools.yaml").write_text(
        json.dumps({"tools": [{"class_name": "trainer_client.tools.verl.PythonTool", "config": tool}]})
    )
    tools, tokenizer = ToolListWrap(initialize_tools_from_config("tools.yaml")), byte_tokenizer()
    # Under full determinism, these rollouts all have one request id.
    overrides = [f"actor_rollout_ref.rollout.{value}" for value in ("response_length=2000", "full_determinism=true")]
    config = verl_two_nodes.configured({"overrides": overrides})

    async def rollout(cells):
        parts = (Script(tokenizer, cells), tokenizer, None, RLHFDataset, DictConfigWrap(config.data))
        loop = ToolAgentLoop(DictConfigWrap(config), *parts, tools=tools)
        output = await loop.run({}, raw_prompt=[{"role": "user", "content": "Go."}])
        turns = tokenizer.decode(output.response_ids).split("<|im_start|>tool\n")[1:]
        return [turn.partition("<|im_end|>")[0] for turn in turns]

    return await asyncio.gather(
        *(rollout([f"```python\nx = {n}\n```", "x * 7"]) for n in (6, 7)), rollout(["'x' in dir()"])
    )


if __name__ == "__main__":
    address, endpoint = os.environ["REWARDD_ADDRESS"], sys.argv[1]
    tests = {"inputs": ["2", "21"], "outputs": ["4", "42"]}
    verdicts = {
        language: [
            check_correctness(
                f"{endpoint}/run_code", tests, code, 1 if language == "python" else 20, language=language
            )[0]
            for code in codes
        ]
        for language, codes in PROGRAMS.items()
    }
    requests = [
        sandbox_fusion.RunCodeRequest(code=codes[0], language=name, stdin="4") for name, codes in PROGRAMS.items()
    ]
    official = [
        sandbox_fusion.run_code(request, endpoint, max_attempts=1).run_result.stdout.strip() for request in requests
    ]
    print(
        "RESULT", json.dumps({"rollouts": asyncio.run(rollouts(address)), "verdicts": verdicts, "official": official})
    )
