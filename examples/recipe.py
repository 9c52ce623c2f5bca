"""What the TRL recipes share: a YAML file names the model, dataset and rewards, and holds GRPOConfig's values."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from accelerate import PartialState
from datasets import Dataset, load_dataset
from torch import distributed
from transformers import set_seed
from trl import GRPOConfig, GRPOTrainer, TrlParser

from trainer_client import reward

INSTRUCTION = "Think inside <think> </think> tags. Then give only the final answer inside <answer> </answer> tags."

Row = dict[str, Any]


@dataclass
class Recipe:
    model: str = "tiny"  # a name on the Hugging Face Hub, a folder, or "tiny"
    dataset: str = "tiny"
    subset: str | None = None  # The dataset's configuration, if it has several.
    rewards: list[str] = field(default_factory=list)


def train(
    prompted: Callable[[Row], Row],
    tiny_rows: Callable[[], list[Row]],
    tiny_model: Callable[[], tuple[Any, Any]],
    more_rewards: Sequence[Any] = (),
    **trainer_options: Any,
) -> Any:
    """`prompted` adds the prompt, and what the rewards need, to a row of either dataset."""
    if os.environ.get("DS_ACCELERATOR") == "cpu" and "WORLD_SIZE" in os.environ:
        # Left to itself, accelerate finds no backend for DeepSpeed on a CPU, and each rank believes that it is alone.
        os.environ["ACCELERATE_USE_DEEPSPEED"] = "true"
        PartialState(backend="gloo")
    recipe, config = TrlParser((Recipe, GRPOConfig)).parse_args_and_config()
    set_seed(config.seed)
    if recipe.model == "tiny":  # vLLM would otherwise take most of the machine's memory for its cache.
        config.vllm_gpu_memory_utilization, config.vllm_max_model_length = 0.1, 256
    is_tiny = recipe.dataset == "tiny"
    data = Dataset.from_list(tiny_rows()) if is_tiny else load_dataset(recipe.dataset, recipe.subset, split="train")
    model, processor = _saved(tiny_model, config) if recipe.model == "tiny" else (recipe.model, None)
    trainer = GRPOTrainer(
        model=model,
        processing_class=processor,
        reward_funcs=[*map(reward, recipe.rewards), *more_rewards],
        train_dataset=data.map(prompted),
        args=config,
        **trainer_options,
    )
    trainer.train()
    trainer.save_model()
    stage = trainer.accelerator.state.deepspeed_plugin.zero_stage if trainer.is_deepspeed_enabled else None
    trainer.accelerator.print(
        f"Trained {trainer.state.global_step} steps. World size {config.world_size}, ZeRO stage {stage}."
    )
    trainer.save_state()
    let_gloo_finish()
    return trainer


def let_gloo_finish() -> None:
    """Keeps a CPU rank from aborting at exit, with "terminate called without an active exception".

    gloo's thread needs the GIL to free the last collective's tensors, and dies if Python is shutting down by then.
    torch has no call that waits for it: `destroy_process_group` leaves it running while a trainer holds the group.
    """
    if distributed.is_initialized() and distributed.get_backend() == "gloo":
        time.sleep(1)


def _saved(tiny_model: Callable[[], tuple[Any, Any]], config: Any) -> tuple[str, Any]:
    """From a folder, the tiny model loads as a real one does, which ZeRO-3 and vLLM both need."""
    model, processor = tiny_model()
    folder = os.path.join(config.output_dir, "tiny")
    with config.main_process_first():
        model.save_pretrained(folder)
        processor.save_pretrained(folder)
    return folder, processor
