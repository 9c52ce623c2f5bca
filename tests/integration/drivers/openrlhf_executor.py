"""OpenRLHF's own executor, with a stand-in for vLLM that gives fixed responses. Usage: openrlhf_executor.py URL"""

import asyncio
import json
import sys
from types import SimpleNamespace

import tiny
from openrlhf.utils.agent import SingleTurnAgentExecutor

tokenizer = tiny.tokenizer(["Like", "this:", "Go.", *map(tiny.answer, "12")])
PROMPT = f"Like this: {tiny.THOUGHT} {tiny.answer(1)} Go."


async def rollout(response, max_length):
    async def generate(*arguments, **options):
        tokens = tokenizer(f"{response} <eos>")["input_ids"]
        return SimpleNamespace(outputs=[SimpleNamespace(token_ids=tokens, finish_reason="stop", logprobs=None)])

    sampling = SimpleNamespace(max_tokens=4, logprobs=None)
    output = await SingleTurnAgentExecutor(sys.argv[1]).execute(
        PROMPT, "1", sampling, max_length, tokenizer, SimpleNamespace(generate=generate)
    )
    return output["reward"], output["extra_logs"]["accuracy"]


responses = [f"{tiny.THOUGHT} {tiny.answer(1)}", f"{tiny.THOUGHT} {tiny.answer(2)}", "Go."]
print("RESULT", json.dumps([[asyncio.run(rollout(response, length)) for response in responses] for length in (99, 6)]))
