"""Saves the models that the tests serve, since they run without a network: SmolLM2, and the same with a score head."""

import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

torch.manual_seed(0)
for name, kind, options in [
    ("judge", AutoModelForCausalLM, {}),
    ("scorer", AutoModelForSequenceClassification, {"num_labels": 1}),
]:
    if not (folder := Path(sys.argv[1], name)).joinpath("tokenizer.json").exists():
        kind.from_pretrained(MODEL, dtype=torch.float32, **options).save_pretrained(folder)
        AutoTokenizer.from_pretrained(MODEL).save_pretrained(folder)
