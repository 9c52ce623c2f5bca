"""Tiny random models that train on a CPU in seconds. Each word of their vocabulary is a whole block of a reply."""

from collections.abc import Iterable
from typing import Any

import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

THOUGHT = "<think>Hm.</think>"
_TEMPLATE = (
    "{% for message in messages %}{% if message.content is string %}{{ message.content }} {% else %}"
    "{% for part in message.content %}{{ '<image>' if part.type == 'image' else part.text }} {% endfor %}"
    "{% endif %}{% endfor %}"
)


def answer(text: object) -> str:
    return f"<answer>\\boxed{{{text}}}</answer>"


def tokenizer(words: Iterable[str]) -> Any:
    vocabulary = {word: index for index, word in enumerate(dict.fromkeys(["<pad>", "<eos>", "<unk>", THOUGHT, *words]))}
    core = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    special = {"pad_token": "<pad>", "eos_token": "<eos>", "unk_token": "<unk>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, chat_template=_TEMPLATE, **special)


def language_model(words: Iterable[str]) -> tuple[Any, Any]:
    """The model and its tokenizer."""
    made = tokenizer(words)
    return transformers.LlamaForCausalLM(_text_config(made)), made


def vision_model(words: Iterable[str]) -> tuple[Any, Any]:
    """The model and its processor. An image becomes four tokens."""
    made = tokenizer(words)
    made.add_special_tokens({"additional_special_tokens": ["<image>"]})
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(image_size=32, patch_size=16, **sizes),
        text_config=_text_config(made),
        image_token_index=made.convert_tokens_to_ids("<image>"),
    )
    processor = transformers.LlavaProcessor(
        transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32}),
        made,
        patch_size=16,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=_TEMPLATE,
    )
    return transformers.LlavaForConditionalGeneration(config), processor


def _text_config(made: Any) -> Any:
    # vLLM needs heads of at least 32 dimensions.
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    special = {"pad_token_id": made.pad_token_id, "eos_token_id": made.eos_token_id, "bos_token_id": None}
    return transformers.LlamaConfig(vocab_size=len(made), **sizes, **special)
