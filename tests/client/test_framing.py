"""The client finds out which tags its trainer leaves out. tests/integration does the same with a real GRPOTrainer."""

from types import SimpleNamespace

import pytest

from tests.harness import column, items
from trainer_client import reward

WHOLE = "<think>hm</think><answer>4</answer>"
OPENED = WHOLE.removeprefix("<think>")
STOPPED = WHOLE.removesuffix("</answer>")
CUT_OFF = r"Maybe \boxed{4}. But wait"


def rewards(client, spec, *completions):
    return [result.reward for result in column(client, items(*completions, solution="4"), spec)]


class Trainer:
    """It has what TRL's trainers have. Its template ends a prompt with `ending`."""

    def __init__(self, ending, *, special=(), **generation_kwargs):
        def render(messages, tokenize, add_generation_prompt):
            return messages[0]["content"] + ending * add_generation_prompt

        tokens = dict(enumerate(SimpleNamespace(content=token, special=True) for token in special))
        self.processing_class = SimpleNamespace(apply_chat_template=render, added_tokens_decoder=tokens)
        self.args = SimpleNamespace(generation_kwargs=generation_kwargs)

    def log_metric(self, name, value):
        pass

    def call(self, function, *completions):
        prompts = [[{"role": "user", "content": "Start with <think>, please."}]] * len(completions)
        return function(completions, prompts=prompts, solution=["4"] * len(completions), log_metric=self.log_metric)


def test_eight_completions_show_an_opened_block_and_are_already_scored_so(client, caplog):
    assert rewards(client, "accuracy", *[OPENED] * 8, CUT_OFF) == [1] * 8 + [0]
    assert rewards(client, "format", OPENED) == [1]
    assert sum("as with prefilled=true" in message for message in caplog.messages) == 1


def test_a_few_opened_blocks_among_other_models_plain_replies_cost_those_nothing(client, caplog):
    thoughtful = "Let me see. " * 20 + OPENED
    assert rewards(client, "accuracy", *["So it is \\boxed{4}."] * 40, *[thoughtful] * 8) == [1] * 48
    assert "prefilled" not in caplog.text


@pytest.mark.parametrize("cut_off", [CUT_OFF, "Let me see. " * 20 + "Maybe \\boxed{4}."])
def test_an_opened_block_is_found_although_most_thinking_is_cut_off(client, cut_off):
    thoughtful = "Let me see. " * 20 + OPENED
    assert rewards(client, "accuracy", *[cut_off] * 100, *[thoughtful] * 8) == [0] * 100 + [1] * 8


def test_the_evidence_adds_up_over_calls_but_not_over_rewards(client):
    assert rewards(client, "accuracy", *[OPENED] * 7, CUT_OFF) == [1] * 8
    assert [rewards(client, "format", OPENED) for _ in range(8)] == [[0]] * 7 + [[1]]


def test_a_stop_string_is_found_out_too(client, caplog):
    assert rewards(client, "format", *[STOPPED.removeprefix("<think>")] * 8) == [1] * 8
    assert "as with stop=answer" in caplog.text


@pytest.mark.parametrize(
    "mention", ["<think>Use <answer> tags, and", "<think>Use <answer> tags.</think> 4", "Use <answer> tags.</think> 4"]
)
def test_thinking_that_names_the_answer_tag_shows_no_stop_string(client, caplog, mention):
    rewards(client, "format", *[mention] * 8, *["Use <answer> tags, and"] * (8 if mention[0] == "U" else 0))
    assert rewards(client, "format", STOPPED, STOPPED.removeprefix("<think>")) == [0, 0]
    assert "stop=answer" not in caplog.text


def test_other_tags_are_found_out_for_the_rewards_that_read_them(client):
    assert rewards(client, "format:think_tags=plan", *[OPENED.replace("think", "plan")] * 8) == [1] * 8
    assert rewards(client, "format", WHOLE) == [1]


@pytest.mark.parametrize("dropped", [OPENED, STOPPED])
def test_a_policy_that_only_sometimes_drops_a_tag_is_not_paid_for_it(client, dropped):
    assert rewards(client, "format", *[dropped] * 17, *[WHOLE] * 2) == [0] * 17 + [1] * 2


def test_a_policy_that_learns_to_drop_the_tag_is_not_paid_for_it(client):
    rewards(client, "format", *[WHOLE] * 100)
    assert set(rewards(client, "format", *[OPENED] * 1000)) == {0}


def test_a_stated_option_wins_and_a_style_stays_as_it_is(client):
    assert rewards(client, "format", *[OPENED] * 8) == [1] * 8
    assert [rewards(client, spec, OPENED) for spec in ("format:prefilled=false", "format:style=trl")] == [[0], [0]]


@pytest.mark.parametrize("ending", ["<think>\n", "<think>\nOkay,"])
def test_the_template_is_asked_so_that_no_evidence_is_needed(client, ending):
    assert Trainer(ending).call(reward("accuracy", client), CUT_OFF, OPENED) == [0, 1]


@pytest.mark.parametrize("ending", ["assistant:", "<think>\n\n</think>\n\n"])
def test_a_trainer_that_leaves_no_tag_out_outweighs_the_evidence(client, ending):
    assert set(Trainer(ending).call(reward("format", client), *[OPENED] * 8, *[STOPPED] * 80)) == {0}
    assert set(Trainer(ending).call(reward("format", client), *[OPENED] * 800)) == {0}


def test_a_trainer_with_a_stop_string_lets_the_completions_tell(client):
    assert Trainer("", stop=["</answer>"]).call(reward("format", client), *[STOPPED] * 8) == [1] * 8


def test_a_block_whose_end_the_tokenizer_hides_is_not_taken_for_open(client):
    assert Trainer("<think>", special=["</think>"]).call(reward("accuracy", client), r"hm \boxed{4}") == [1]
