"""Whose text counts, and which part of it is the final answer."""

import pytest

from rewardd.rewards.answers import final_answer
from rewardd.rewards.reading import NoAnswer, layout_of, visible
from rewardd.rewards.reply import Reply

ANALYSIS = "<|channel|>analysis<|message|>Maybe \\boxed{Rome}.<|end|>"
FINAL = "<|start|>assistant<|channel|>final<|message|>Paris<|return|>"
END_TOKENS = """<|endoftext|> <|im_end|> <|eot_id|> </s> <|user|> <|observation|> <|return|> <turn|> <seed:eos>
<|END_OF_TURN_TOKEN|> [|endofturn|] [e~[ <｜end▁of▁sentence｜> <end_of_turn>""".split()


@pytest.mark.parametrize("token", END_TOKENS)
def test_nothing_counts_after_an_end_token(token):
    assert visible(Reply(f"Paris{token} \\boxed{{Rome}}")) == ("Paris", "Paris", False, True)


@pytest.mark.parametrize(
    "completion",
    [
        "Rome<|im_end|>\n<|im_start|>user\nNo.<|im_end|>\n<|im_start|>assistant\nParis<|im_end|>\n",
        "Paris<|im_end|>\n<|im_start|>user\nRome<|im_end|>",
        "Rome<|observation|>Oslo<|assistant|>Paris<|user|>",
        "Rome<tool_call>{}</tool_call>user\n<tool_response>\\boxed{Oslo}</tool_response>\nassistant\nParis",
        "Rome<tool_response>Oslo</tool_response>Paris",
        "Paris<tool_response>Oslo</tool_response>\n",
        "Paris<tool_response>Oslo, cut off",
        "Rome<tool_response>Oslo</tool_response>\nuser\nNo.\nassistant\nParis",
        "Paris<|endoftext|><|im_start|>assistant\nRome",
        ANALYSIS + FINAL,
        "analysisMaybe Rome.assistantfinalParis",
        "<think>Rome</think>Paris",
    ],
)
def test_only_the_assistants_last_turn_is_visible(completion):
    assert visible(Reply(completion)).text.strip() == "Paris"


def test_the_analysis_channel_is_the_think_block():
    assert layout_of(Reply(ANALYSIS + FINAL)) == "<think>Maybe \\boxed{Rome}.</think>Paris"


@pytest.mark.parametrize(
    "completion",
    [
        "Paris",
        "<think>Rome</think><answer> Paris </answer> Oslo",
        r"So \boxed{\text{Paris}}.",
        "It is <|begin_of_box|>Paris<|end_of_box|>, not Rome.",
        "The answer is **Paris**, because it is the capital.",
        r"\boxed{Rome} was a guess. The answer is Paris.",
        r"\boxed{Paris}. So the answer is Paris in France.",
        "Answer: 'Paris'",
        '```json\n{"why": "The answer is Rome", "answer": "Paris"}\n```',
        "The answer is Paris. A wrong answer is Rome.",
        "The answer is Paris. Do you think the answer is Rome?",
        "The answer is Paris. If the answer is Rome, the map is off.",
    ],
)
def test_the_final_answer_is_found(completion):
    answer = final_answer(Reply(completion))
    assert (answer.text, answer.hedged) == ("Paris", False)


@pytest.mark.parametrize("completion", [r"\boxed{Paris}, \boxed{Rome}", "The answer is Paris or Rome.", "Maybe Paris"])
def test_several_candidates_are_a_hedge(completion):
    assert final_answer(Reply(completion)).hedged


@pytest.mark.parametrize("bound", ["x greater than or equal to 2", "at least 5", "5 or more", "18 years or older"])
def test_a_bound_is_no_hedge(bound):
    assert final_answer(Reply(f"The answer is {bound}.")) == (bound, True, False)


@pytest.mark.parametrize(
    ("completion", "reason"),
    [
        ("<think>Paris", "never closed"),
        (ANALYSIS, "never closed"),
        ("<answer> </answer>", "no text"),
        (r"\boxed{Paris} or \boxed{", "cut off"),
        (r"It is not \boxed{Paris}.", "denied"),
        ("Paris. The answer is", "cut off"),
        ("Paris is large. " * 30, "too long"),
    ],
)
def test_a_reply_with_no_answer_says_why(completion, reason):
    with pytest.raises(NoAnswer) as raised:
        final_answer(Reply(completion))
    assert reason in raised.value.reason
