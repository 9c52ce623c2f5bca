"""Which text is taken as the final answer, and as the gold."""

import pytest

from rewardd.rewards.definition import Unusable
from rewardd.rewards.reply import Reply, Tags
from tests.rewards.calling import accuracy

PAID = [
    ("42", "42"),
    ("42<|im_end|>", "42"),
    (r"<think>\boxed{1}</think> \boxed{2}<|endoftext|><|endoftext|>", "2"),
    ("<think>one</think><answer>1</answer><answer>2", "2"),
    ("<think>no closing tag <answer>2</answer>\n", "2"),
    (r"<answer>2</answer> \boxed{3}", "2"),
    (r"\fbox{2}", "2"),
    (r"So $\boxed 2$.", "2"),
    (r"\boxed{\boxed{2}}", "2"),
    (r"\boxed{ oops. Again: \boxed{2}", "2"),
    (r"\boxed{2}. Or maybe the answer is 3.", "3"),
    (r"$\boxed{1}$ and $\boxed{2}$", "2, 1"),
    (r"$x = \boxed{1}$, $y = \boxed{2}$", "(1, 2)"),
    (r"\boxed{\{1, 2\}}", r"\{1, 2\}"),
    ("The answer is 3. No wait, the answer is 4.", "4"),
    ("The answer is 4. I am sure that the answer is correct.", "4"),
    ("THE ANSWER IS 4", "4"),
    ("The answer is 42, as 6 * 7 = 42.", "42"),
    ("So the answer is option B because A is wrong.", "B"),
    ("The answer is *42*.", "42"),
    ("**Answer:** __42__", "42"),
    ('The answer is "x + 1".', "1 + x"),
    ("Final Answer:\n```text\n42\n```", "42"),
    ("The answer is 4!", "4"),
    ("The answer is: -4.5.", "-4.5"),
    ("The answer is 86 because 43 times 2 makes it.", "86"),
    ("The answer is x**2 + 1.", "x^2+1"),
    ("The answer is 5 m.", "5"),
    ("The answer is approximately 12 apples.", "12"),
    ("The final answer is $\\frac{1}{2}$. I hope it is correct.", "0.5"),
    ("**Answer:** 12", "12"),
    ("**Answer**: **12**", "12"),
    ("**Answer: 12**", "12"),
    ("**Answer:** Annika has **$15** left.", "15"),
    ("**Answer:** Bentley paid $11,050 to fill 170 balloons.", "11050"),
    ("**Answer:** Gerald runs the 400-meter hurdles in 36 seconds.\n", "36"),
    ("### Final Answer\n\n\\[\n\\frac{1}{2}\n\\]", "0.5"),
    ("【答案】$y=2x$<eoa>", "y = 2x"),
    ("2 + 2 = 4, and twice that is 8.\n#### 8", "8"),
    ("#### Step 1\nAdd 2 and 3.\n#### Step 2\nThe total is 5.", "5"),
    ("She has 3 + 4 = <<3+4=7>>7 eggs.\nA: 7", "7"),
    ("<answer>\n\\[ x^2 + 1 \\]\n</answer>", "x**2 + 1"),
    ("<answer>She has 18 apples</answer>", "18"),
    ("She has **18** apples in 3 bags.", "18"),
    ("She has 9 * 2 = 18 apples in 3 bags.", "18"),
    ("With 3 bags she has 18 apples.", "18"),
    ("9 * 2 = 18. She carries 18 apples to 3 friends.", "18"),
    ("3 * 4 = 12. Adding 12 to 5 gives 17.", "17"),
    ("It costs $5 and sells for $1,200.50.", "1200.5"),
    ("She earns $18 (9 eggs at $2).", "18"),
    ("Harry slept 3 more hours (9 - 6 = 3).", "3"),
    ("So there are 12 values of $n$.", "12"),
    ("The rate is 0.7 or 70%.", "0.7"),
    ("The town has 2 million people.", "2000000"),
    ("The radius is \\( \\sqrt{5} \\) meters.", r"\sqrt5"),
    ("So the total is 42", "42"),
    ("The total is 42.\n\nLet me know if you need 1 more step!", "42"),
    ("The total is 42.\n\nI think that's the answer.", "42"),
    ("The total is 42.\n</answer>", "42"),
    ("So the roots are x = 1 and x = 2.", "1, 2"),
    ("So the line is y = 2x + 1.", "2x - y + 1 = 0"),
    ("They meet at 4:30 p.m.", r"\text{4:30 PM}"),
    ("The answer is (C) Plane.", "C"),
    ("Answer: B", "B"),
    ("The answer is A.", "A"),
    ("A plane is flat, so the correct option is C.", "C"),
    ("The answer is Evelyn.", r"\text{Evelyn}"),
    ("Therefore, Navin from Mauritius earns the most, at $39.", r"\text{Navin}"),
    ("So the function is **even**.", "even"),
    ("Answer: Yes, because 4 is even.", "yes"),
]

REFUSED = [
    ("The answer is 41, as well as 42.", "41"),
    ("The answer is B because A is wrong.", "A"),
    ("The answer is *41* or *42*.", "41"),
    ('The answer is "41" or "42".', "42"),
    ("Final Answer:\n```\n41\n42\n```", "41"),
    ("", "2"),
    (r"<think>\boxed{2}</think>", "2"),
    (r"<think>a</think> \boxed{2} <think>but wait", "2"),
    ("<think>no closing tag <answer>2</answer> or perhaps", "2"),
    ("<think>no closing tag <answer>2", "2"),
    (r"\boxed{2} <answer></answer>", "2"),
    (r"<answer>2</answer><answer>", "2"),
    (r"\boxed{2} then \boxed{2", "2"),
    (r"\boxed{2} then \boxed", "2"),
    (r"\boxed{1}, \boxed{2}", "2"),
    (r"$\boxed{1}$ \text{ or } $\boxed{2}$", "2"),
    (r"$x = \boxed{1}$ or $x = \boxed{2}$", "2"),
    (r"\boxed{1 \text{ or } \boxed{2}}", "2"),
    ("It is 2. The answer is", "2"),
    ("The answer is 2 +", "2"),
    ("The answer is 1 or 2.", "2"),
    ("The answer is 2, or maybe 3.", "2"),
    ("The answer is either 2 or 3.", "3"),
    ("The answer is:\n- 2\n- 3", "-2"),
    ("The answer is not 2.", "2"),
    ("The answer is greater than 2.", "2"),
    ("The answer is 2 squared.", "2"),
    ("The answer is 2x.", "2"),
    ("It could be 1, 2, 3, or 4.", "4"),
    ("It could be 3 apples or 4 apples.", "4"),
    ("It is **3** or **4**.", "4"),
    ("1 2 3 4", "4"),
    ("<answer>3\n4\n5</answer>", "5"),
    ("It could be:\n- 4\n- 5\n", "-5"),
    ("So 5 is wrong.", "5"),
    ("The town has 2 million people.", "2"),
    ("That gives 42, and then we still need to", "42"),
    ("It is 42. Now we check it with \\( 6 \\times", "42"),
    ("It is 42. That took a while.", "42"),
    ("The answer is A or B.", "A"),
    ("The answer is A or B.", "B"),
    ("The answer is A, B, C or D.", "D"),
    ("The correct option is not C.", "C"),
    ("Navin or Luka earns the most.", r"\text{Navin}"),
    ("Answer: Yes, or no.", "yes"),
]


@pytest.mark.parametrize(("completion", "gold"), PAID)
def test_the_final_answer_is_found(completion, gold):
    assert accuracy(Reply(completion), gold).reward == 1


@pytest.mark.parametrize(("completion", "gold"), REFUSED)
def test_reasoning_hedges_and_cut_off_text_earn_nothing(completion, gold):
    verdict = accuracy(Reply(completion), gold)
    assert verdict.reward == 0
    assert verdict.detail


@pytest.mark.parametrize(
    ("completion", "paid_under"),
    [
        ("The answer is 2.", {None}),
        (r"\boxed{2}", {None, "boxed"}),
        ("<answer>2</answer>", {None, "tag"}),
        (r"<answer>\boxed{2}</answer>", {None, "boxed", "tag"}),
    ],
)
def test_require_turns_the_fallbacks_off(completion, paid_under):
    assert {way for way in (None, "boxed", "tag") if accuracy(Reply(completion), "2", require=way).reward} == paid_under


def test_a_prefilled_think_block_must_be_closed():
    assert accuracy(Reply(r"perhaps \boxed{2}", prefilled=True), "2").reward == 0
    assert accuracy(Reply(r"perhaps 1</think>\boxed{2}", prefilled=True), "2").reward == 1


def test_other_tags():
    tags = Tags.named("<start_working_out> <end_working_out>", "SOLUTION")
    text = r"<start_working_out>\boxed{1}<end_working_out><SOLUTION>2</SOLUTION>"
    assert accuracy(Reply(text, tags=tags), "2").reward == 1


@pytest.mark.parametrize(
    "gold",
    [
        0.5,
        "$0.5$",
        "$$\\frac12$$.\n",
        "\\[ \\frac12 \\]",
        ["0.5", "1/2"],
        '["0.5", "1/2"]',
        "<answer> 0.5 </answer>",
        "Half of 1 is 1/2 = <<1/2=0.5>>0.5.\n#### 0.5",
        "We add 1 and 1, and invert to get $\\boxed{\\frac{1}{2}}$.",
        "Add them up, then invert. The answer is 1/2.",
        "\frac{1}{2}",
        "\\\\frac{1}{2}",
    ],
)
def test_golds_as_datasets_hold_them(gold):
    assert [accuracy(Reply(rf"\boxed{{{answer}}}"), gold).reward for answer in ("1/2", "1", "2")] == [1, 0, 0]


@pytest.mark.parametrize(
    "gold",
    [
        *("", "  ", "$$", "???", "N/A", r"\boxed{}", r"\frac{1}{", "2 +", [], [""], {"a": 1}, float("nan")),
        "First we add 3 and 4 to get 7. Then we double it to get 14.",
        "Janet sells 16 - 3 - 4 = 9 duck eggs a day",
    ],
)
def test_an_unusable_gold_is_the_datasets_fault(gold):
    with pytest.raises(Unusable, match="gold"):
        accuracy(Reply(r"\boxed{14}"), gold)
