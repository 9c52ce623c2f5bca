"""Throws random and mutated answers at the rewards, and reports what raises or stalls. Usage: fuzz.py SECONDS [SEED]"""

import contextlib
import sys

from rewardd.rewards.definition import Unusable
from rewardd.rewards.reading.controls import controls_for
from rewardd.rewards.reply import Reply, Tags
from tests.fuzzing import fuzz
from tests.rewards.calling import accuracy, countdown, format_, scored
from tests.rewards.maths.test_comparing import DIFFERENT, SAME
from tests.rewards.maths.test_finding import PAID, REFUSED

PIECES = [
    *r"""
    0 1 2 7 10 99 1000 65536 999999999 0.5 .3 1e9 1e-3999 4E999999999 1,000 x y n f e i m C a_1 + - * / ^ ** !
    !! _ ' = < \le > \ne \approx \in \cup \cap \setminus , : ; . ... ( ) [ ] { } \{ \} | $ \( \) \[ \] & \\ % \%
    \$ ^\circ \pm \mp \pi \infty \frac \frac{ }{ \sqrt \sqrt[ \sqrt{ \binom \choose \log \log_ \ln \exp \sin
    \tan \cot \coth \arcsin asech \lfloor \rfloor \lceil \rceil \overline \text{ \mathrm{ \boxed{ \left( \right)
    \begin{pmatrix} \end{pmatrix} \begin{array} \sum_{k=1}^{ \prod_{k=1}^{ \int_0^ \lim_{x\to dx \Gamma( \bmod
    \angle \dot \emptyset \mathbb{R} gcd( lcm( max( abs( Integral( binomial( factorial( or and not is cm million
    squared per twenty for all pm ² ½ √ ∞ π − × ٣ ① 万 和 <think> </think> <answer> </answer> #### A: Answer:
    """.split(),
    *r"\vec \hat{i} \times \det \begin{vmatrix} \end{vmatrix} \pmod{ \ce{ CH3 Na^+ Yes, ~~ <b> ✅ Correction:".split(),
    *(" ", "\n", "\x00", "\ud800", "The answer is "),
]
# What gives a rollout its structure, and what calls are made of.
STRUCTURE = [
    *controls_for(Tags(), ())[1],
    *"""```python\n \n```\n ```output\n <|message|> to=functions.f [ARGS] call:f{ <|"|> <parameter=x> </parameter>
    <arg_key>x</arg_key> <arg_value> </arg_value> [f(x= {"name": "f", "arguments": {"x": " ' ) ] } , 1 analysis
    \nuser\n \nassistant\n </tool_response>""".split(" "),
]
SEEDS = [text for pair in (*SAME, *DIFFERENT, *PAID, *REFUSED) for text in pair]
STALL_SECONDS = 2


def mutated(chance, text):
    for _ in range(chance.choice([0, 1, 1, 2, 3, 8])):
        at = chance.randint(0, len(text))
        piece = chance.choice(chance.choice([PIECES, PIECES, SEEDS, STRUCTURE])) * chance.choice(
            [1] * 12 + [2, 5, 25, 300]
        )
        text = text[:at] + piece + text[at + chance.choice([0, 0, 1, 3]) :]
    return text


def case(chance):
    gold, answer = chance.choice(SAME + DIFFERENT) if chance.random() < 0.7 else chance.sample(SEEDS, 2)
    frame = chance.choice(
        ["\\boxed{%s}", "\\boxed{%s}", "<answer>%s</answer>", "The answer is %s.", "So we get %s here."]
    )
    if chance.random() < 0.3:
        return "".join(chance.choices(STRUCTURE, k=chance.randint(1, 14))), gold
    return frame % mutated(chance, answer), mutated(chance, gold) if chance.random() < 0.4 else gold


def score_every_way(completion, gold):
    reply = Reply(completion)
    verdicts = [format_(reply, layout="boxed"), *(countdown(reply, [1, 2, 7], 9, style=s) for s in (None, "mini-r1"))]
    verdicts += [
        scored("tool_calls", completion, {"solution": [{"f": {"x": [1, ""]}}]}),
        scored("instructions", completion, {"instruction_id_list": ["count:count_unique"]}),
        scored("schema", completion, {"schema": {"type": "object"}}),
    ]
    with contextlib.suppress(Unusable):
        verdicts.append(scored("match", completion, {"solution": gold}))
        verdicts += [accuracy(reply, gold), accuracy(reply, gold, rel_tol=0.01, form="same")]
    return {verdict.reward for verdict in verdicts}


def main(seconds, seed=0):
    fuzz(
        seconds,
        seed,
        case=case,
        attempt=score_every_way,
        stall_seconds=2 * STALL_SECONDS,  # accuracy runs twice
        is_ours=lambda file: "rewardd" in file,
        shown=lambda completion, gold: f"{completion[:300]!a} {gold[:300]!a}",
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
