"""Rows on which the real scorers are right, wrong and silent, to hold the styles against."""

ROWS = [
    {"completion": completion, "solution": solution, "completion_ids": [0] * (5 * index)}
    for index, (completion, solution) in enumerate(
        [
            (r"<think>a</think> \boxed{\frac{1}{2}}", "0.5"),
            (r"<think>\boxed{4}</think> <answer>5</answer>", "4"),
            (r"<think>a<think>b</think> \boxed{2}", r"2\sqrt{3}"),
            (r" <think>a</think> \boxed{2\sqrt{3}}", r"2\sqrt{3}"),
            (r"<think> \boxed{\pi}", r"\pi"),
            ("The answer is 7.", "7"),
            ("The final answer is $7$. I hope it is correct.", "7"),
            (r"\boxed{0.00000009}", "0.00000004"),
            (r"\boxed{10}, or rather \boxed{12}", "12"),
            (r"\boxed{5 \text{ cm}}", "$5$"),
            (r"\boxed{49+216}", "265"),
            (r"\boxed{x = 3}", "$3$"),
            ("", "1"),
        ]
    )
]
