"""Other inputs of the kinds in `misgradings`. Each line is a gold, then ~ or !~, then a reply. ⏎ is a line break."""

import pytest

from rewardd.rewards.answers import final_answer, is_hedge
from rewardd.rewards.definition import Unusable
from rewardd.rewards.reply import Reply
from tests.rewards.calling import accuracy
from tests.rewards.maths.tables import misjudged_boxed, misjudged_replies

ANSWERS = [r"\boxed{12}", "The answer is 12.", "So we see that the answer is 12.", "**Final answer:** 12", "Answer: 12"]
ASIDES = """If repeats were allowed, the answer would be 16. | With replacement, the answer is 16.
    | Had we counted zero, the answer would be 16. | For n = 4, the answer is 16. | When x is odd the answer is 16.
    | Some would say the answer is 16. | A common mistake: the answer is 16. | The answer would be 16 if order mattered.
    | (In base 6 the answer is 16.) | The answer is 16 for n = 4. | If not, then the answer is 16.
    | Without the constraint the answer is 16. | Otherwise, the answer is 16. | The answer is 16 digits long.
    | Check that the answer is 16 less than the total. | Wait, for n = 4 the answer is 16.
    | Note: the textbook's answer is 16. | The answer is 16 times the width. | Wait, 8 + 8 = 16.
    | For 5 people, the final answer is 16."""
CORRECTIONS = """The answer is 16. | Wait, the answer is 16. | So the final answer is 16. | Correction: 16.
    | Actually, it is 16. | No, wait, it's 16. | Oops, that should be 16. | I missed a case, so the answer is 16.
    | Sorry, I made a mistake, the answer is 16. | **Correction:** 16
    | Sorry, I meant 16. | Actually 16. | Final answer: she has 16 apples."""


@pytest.mark.parametrize("answer", ANSWERS)
@pytest.mark.parametrize(
    ("later", "stands", "falls"), [(ASIDES, "12", "16"), (CORRECTIONS, "16", "12")], ids=["aside", "correction"]
)
def test_only_a_sentence_by_itself_replaces_an_answer(answer, later, stands, falls):
    replies = [f"{answer}⏎{sentence.strip()}" for sentence in later.split("|")]
    assert not misjudged_replies("\n".join(f"{stands} ~ {reply}\n{falls} !~ {reply}" for reply in replies))
    texts = [reply.replace("⏎", "\n") for reply in replies]
    assert [text for text in texts if stands not in final_answer(Reply(text), falls).text] == []
    assert [text for text in texts if accuracy(Reply(text), falls, require="boxed").reward] == []


def test_an_answer_under_a_condition_counts_where_there_is_no_other():
    assert not misjudged_replies(r"""
    55 ~ For n = 1 the answer is 1. For n = 2 the answer is 3. Thus, for n = 10, the answer is 55.
    12 ~ There are 12 ways. If repeats were allowed, the answer would be 16.
    16 !~ There are 12 ways. If repeats were allowed, the answer would be 16.
    8 ~ If we add 5 and 3, the answer is 8.
    """)


def test_a_sign_a_bar_or_an_or_beside_a_box_belongs_to_the_answer():
    assert not misjudged_replies(r"""
    5 !~ So it is −\boxed{5}.
    5 !~ So $x = - \boxed{5}$.
    -5 ~ So it is -$\boxed{5}$.
    5 !~ $x = \pm\boxed{5}$
    -x-1 ~ $-\boxed{x+1}$
    -x+1 !~ $-\boxed{x+1}$
    -\frac12 ~ $-\boxed{\frac{1}{2}}$
    5 ~ Result:⏎- \boxed{5}
    5 ~ Answer - \boxed{5}
    1 !~ \boxed{1}/2
    0.5 ~ \boxed{1}/2
    2 !~ 1/\boxed{2}
    0.75 ~ $\frac{\boxed{3}}{4}$
    3 !~ $\dfrac{\boxed{3}}{4}$
    4 !~ $\frac{3}{\boxed{4}}$
    -0.75 ~ $-\frac{\boxed{3}}{\boxed{4}}$
    0.75 ~ \boxed{3}/\boxed{4}
    5 ~ She earns \boxed{5}/hour.
    3 ~ It costs \boxed{3} million.
    5 !~ $\boxed{5}$ or $6$
    5 !~ \(\boxed{5}\) (or 6)
    5 !~ $\boxed{5} \text{ or } 6$
    5 !~ \boxed{5}, or maybe 6.
    5 !~ \boxed{5}. Or maybe 6.
    5 !~ \boxed{5}, maybe 6.
    5 !~ \boxed{5} or more
    5 !~ \boxed{5}⏎OR⏎6
    5 !~ \boxed{5} apples or 6 apples
    20 !~ \boxed{20} (correction: 18)
    120 ~ \boxed{120} minutes, or 2 hours
    6 !~ Either 5 or \boxed{6}.
    6 !~ So $x = 5$ or $x = \boxed{6}$.
    B !~ \boxed{B} or C
    C !~ It is B or \boxed{C}.
    5, 6 ~ The roots are \boxed{5} or 6.
    0.5 ~ It is \boxed{0.5} or 1/2.
    \frac13 ~ It is $\boxed{\frac13}$, or approximately 0.33.
    5 ~ So $2x = 10$, or $x = \boxed{5}$.
    19 !~ It is \boxed{19}. That is wrong.
    """)


def test_a_stated_answer_goes_on_over_lines_of_its_own_shape():
    assert not misjudged_replies(r"""
    2 !~ The answer is:⏎2⏎5
    2, 5 ~ The answers are:⏎2⏎5
    2 !~ Final answer:⏎$x = 2$⏎⏎$x = 5$
    x=2, y=5 ~ **Answer:**⏎x = 2⏎y = 5
    2, 5 ~ Answer:⏎1. 2⏎2. 5
    2, 5 ~ Answer:⏎* 2⏎* 5
    A !~ Answer:⏎(A) iron⏎(B) zinc
    A !~ Answer:⏎a) iron⏎b) zinc
    A !~ **Answer:**⏎**A.** iron⏎⏎**B.** zinc
    BD ~ Answer:⏎- B) tin⏎- D) zinc
    Paris !~ Answer:⏎Paris⏎Rome
    Paris ~ Answer: Paris⏎Confidence: high
    8 ~ Answer: 8⏎5 + 3 = 8
    B ~ Answer: B) Paris⏎⏎A) London is in England.
    18 ~ Answer — 18
    18 ~ Final answer - 18
    -18 !~ Answer - 18
    -18 !~ Answer:⏎- 18
    18 ~ Answer:⏎• 18
    -18 ~ Answer: -18
    18 !~ Answer: –18
    """)


def test_wrapping_is_no_part_of_an_answer():
    assert not misjudged_replies(r"""
    20 !~ The answer is ~~20~~ 18.
    20 !~ ~~The answer is 20.~~
    20 !~ ~~\boxed{20}~~
    18 ~ The answer is <s>20</s> 18.
    18 ~ The answer is <del>20</del> 18.
    18 ~ \boxed{\cancel{20} 18}
    18 ~ \boxed{18 ✅}
    18 ~ **Answer:** 👉 18
    B ~ Answer: B ✓
    18 ~ <answer>🎯 18</answer>
    18 ~ So she has <b>18</b> apples in 3 bags. 🎉
    18 ~ <b>Answer:</b> 18<br/>Thanks
    18 !~ Answer: 18 ❌
    18 !~ Answer: 1✅8
    18 ~ \boxed{18 \ (3 \times 6)}
    3/4 ~ The answer is 3/4 (0.75).
    18 !~ The answer is 18 (19).
    18 !~ The answer is 18 (3 × 7).
    0.75 !~ The answer is 0.5 (3/4).
    """)


def test_a_verdict_or_a_letter_may_come_with_its_reason_or_its_text():
    assert not misjudged_replies(r"""
    No ~ Answer: No, since 6 does not divide it.
    No ~ <answer>No — it is not continuous.</answer>
    No ~ No⏎⏎It has no inverse.
    No ~ 18 = 2 * 9. So no, it isn't prime.
    Yes !~ No, 18 is not prime.
    No !~ Yes, there is no remainder.
    No !~ No, wait, yes.
    Yes !~ Yes. No.
    Yes !~ Yes, or maybe not.
    No !~ No one knows.
    No !~ No, I cannot answer that.
    True ~ True: no prime is larger.
    False ~ False. It is not true for 2.
    False ~ Therefore the claim is **false**.
    False !~ The statement is not false.
    True !~ The statement is not true.
    True !~ True. The statement is false.
    False !~ It is true or it is false.
    C ~ The answer is c) 12.
    C ~ \boxed{\text{c) zinc}}
    A !~ a) iron, b) zinc
    C ~ 정답: C
    C ~ 따라서 답은 C
    C ~ คำตอบคือ (C)
    C ~ सही उत्तर: C
    C ~ इसलिए उत्तर C है
    C ~ 答えは（C）です
    C ~ Die richtige Antwort lautet C
    C ~ La réponse est (C)
    C ~ Ответ: C
    C ~ الإجابة هي (C)
    C ~ Jibu ni C
    C !~ 정답은 C가 아닙니다
    C !~ 정답은 B 또는 C입니다
    """)


def test_what_is_no_mathematics_matches_by_spelling():
    assert not misjudged_boxed(r"""
    18-24 !~ 19-25
    18-24 !~ -6
    18-24 ~ 18\text{--}24
    18–24 ~ 18 - 24 \text{ years}
    20-30 cm !~ 20-30 mm
    20-30 cm ~ 20\text{-}30\,\text{cm}
    10\%-20\% !~ 20\%-30\%
    $10-$20 !~ $20-$30
    1.5-2.5 !~ 2-3
    1/2-3/4 !~ 1/4-1/2
    3-1 !~ 2-0
    3-1 !~ 2
    2021/11/04 !~ 2021/04/11
    2021-11-04 ~ \text{2021-11-04}
    B-A-D-C !~ B-D-A-C
    B-A-D-C ~ \text{B - A - D - C}
    II-I-III !~ II-III-I
    b-a-d-c !~ b-c-a-d
    B, A, D, C !~ A, B, C, D
    B, A, D, C ~ B,A,D,C
    AaBb !~ \text{aaBB}
    \text{AaBb} !~ \text{AABB}
    AaBb ~ \text{AaBb}
    CC(=O)OC !~ COC(=O)C
    CC(Cl)C !~ CCC(Cl)
    c1ccccc1O !~ c1ccccc1N
    Oc1ccccc1C !~ Oc1cccc(C)c1
    C=CCC !~ CC=CC
    CH3-CH2-OH !~ CH3-OH-CH2
    CH3OCH3 !~ C2H6O
    CoCl2 !~ \text{COCl}_2
    Co !~ \text{CO}
    NO ~ \ce{NO}
    SO_4^{2-} ~ \ce{SO4^2-}
    SO4^2- ~ SO₄²⁻
    Fe3+ ~ \text{Fe}^{3+}
    Fe^{3+} !~ Fe^{2+}
    O_2^- !~ O^{2-}
    Cl^- !~ Cl
    Na+ !~ Na^-
    CuSO4·5H2O ~ \text{CuSO}_4 \cdot 5\text{H}_2\text{O}
    (NH4)2SO4 ~ (\mathrm{NH}_4)_2\mathrm{SO}_4
    2H2 + O2 -> 2H2O ~ 2\text{H}_2 + \text{O}_2 \rightarrow 2\text{H}_2\text{O}
    CO2 ~ B) CO_2
    A- !~ A
    6 - 5i ~ -5i + 6
    3-2t ~ -2t+3
    a-b-c ~ a-c-b
    P_0V_0 ~ V_0P_0
    mgR ~ Rmg
    N(N+1)/2 ~ \frac{N^2+N}{2}
    C_1+C_2 ~ C_2+C_1
    """)


def test_vectors_moduli_exponents_and_determinants():
    assert not misjudged_boxed(r"""
    \mathbf{a}\times\mathbf{b} !~ \mathbf{b}\times\mathbf{a}
    \mathbf{a}\times\mathbf{b} !~ \mathbf{a}\cdot\mathbf{b}
    \mathbf{a}\times\mathbf{b} ~ -\vec{b}\times\vec{a}
    \vec a\cdot\vec b ~ \mathbf{b}\cdot\mathbf{a}
    \vec a\times\vec b ~ a \times b
    \vec a\times\vec b !~ b \times a
    \vec a\times(\vec b+\vec c) ~ \vec a\times\vec b+\vec a\times\vec c
    \vec a\times(\vec b\times\vec c) !~ (\vec a\times\vec b)\times\vec c
    \vec v\times q\vec B !~ q\vec B\times\vec v
    \hat i\times\hat j ~ \hat k
    \overrightarrow{AB}\times\overrightarrow{AC} !~ \overrightarrow{AC}\times\overrightarrow{AB}
    \nabla\times\mathbf{E} !~ \nabla\cdot\mathbf{E}
    \vec F = m\vec a ~ \mathbf{F} = m\mathbf{a}
    2i+3j ~ 2\hat{\imath}+3\hat{\jmath}
    2\vec{i}+3\vec{j} ~ 3\hat{\mathbf{j}}+2\hat{\mathbf{i}}
    2\vec{i}+3\vec{j} !~ 3\hat{i}+2\hat{j}
    5\hat{n} ~ 5\mathbf{n}
    \hat{p} !~ p
    x \equiv 2 \pmod{5} ~ x ≡ 2 (mod 5)
    x \equiv 2 \pmod{5} ~ x \equiv 2 \mod 5
    x \equiv 2 \pmod{11} ~ x \equiv 2 \text{ mod } 11
    x \equiv 2 \pmod 5 ~ x \equiv 2 \quad (\mathrm{mod}\ 5)
    x \equiv 2 \pmod{5} !~ x \equiv 2 \pmod{7}
    2 \bmod 5 !~ 2 \bmod 7
    n \bmod 3 ~ n \operatorname{mod} 3
    3.2e-5 ~ 3.2\text{e-5}
    3.2e-5 ~ 3.2\,\mathrm{E}{-5}
    3.2e-5 ~ 3.2\mathrm{e}-5
    3e8 ~ 3\mathrm{e}8
    3e8 ~ 3\text{e}{+8}
    3.2e-5 !~ 3.2\text{e}{-6}
    0.5 !~ 5\mathrm{e}-1
    5 !~ 101_2
    101 !~ 101_{2}
    12 ~ 12_{10}
    \begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix} ~ -2
    -2 !~ \begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix}
    2\det\left(\begin{bmatrix} a & 0 & 0 \\ 0 & b & 1 \\ 0 & 1 & c \end{bmatrix}\right) ~ 2a(bc - 1)
    \det(A)^2 !~ \det(B)^2
    \begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix} ~ \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}^{\top}
    \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} !~ \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}^T
    (1+\sqrt2)^{6000} ~ (3+2\sqrt2)^{3000}
    (1+\sqrt2)^{6000} !~ (3+2\sqrt2)^{3000} + 1
    (\sqrt2-1)^{5000} ~ \frac{1}{(\sqrt2+1)^{5000}}
    \sqrt{10^{200}+1} - 10^{100} ~ \frac{1}{\sqrt{10^{200}+1} + 10^{100}}
    \sqrt{10^{200}+1} - 10^{100} !~ 0
    e^{2000} e^{1000} ~ e^{3000}
    """)


def test_a_tools_result_and_a_programs_text_are_no_answer():
    assert not misjudged_replies(r"""
    42 !~ <code>print(6 * 7)</code><interpreter>42</interpreter>
    42 !~ <search>six sevens</search><information>The answer is 42.</information>
    42 !~ <search>x</search><information><answer>42</answer></information>
    42 !~ <search>x</search><information>The answer is 42.
    42 ~ ```python⏎print(6 * 7)⏎```⏎```output⏎41⏎```⏎So the answer is 42.
    42 ~ \boxed{42}⏎```python⏎print("\\boxed{41}")⏎```⏎```output⏎\boxed{41}⏎```⏎Done.
    42 ~ The total is 42.⏎```python⏎x = 41⏎```
    42 !~ <think>Try.<interpreter>ok</interpreter>So \boxed{42}, but
    42 ~ ```⏎\boxed{42}⏎```
    """)


@pytest.mark.parametrize(
    "gold",
    [
        "Suppose there are finitely many primes. Then their product plus one has no prime factor.",
        "By symmetry the angles are equal. Therefore the triangle is isosceles.",
        "Draw the diagonal. It cuts the square in half. Each half is a right triangle. The claim follows.",
        "We add 3 and 4 to get 7. Then we double it.",
        "Half of it is 7. So all is 14.",
        "Let $x$ be the width. Then $2x = 10$.",
        "Observe that f is increasing. It follows that the root is unique.",
        "Applying AM-GM to the three terms yields the bound. Equality holds when all are equal.",
        "Sea x el número de manzanas. Entonces 2x = 8, por lo tanto x = 4.",
        "设宽为x，则长为2x。由题意得2x+x=12，解得x=4。",
        pytest.param("x + 1 = 2 x\n" * 300, id="many lines of working"),
    ],
)
def test_a_worked_solution_with_no_marked_answer_is_no_gold(gold):
    with pytest.raises(Unusable, match="worked solution"):
        accuracy(Reply("3"), gold)


def test_a_matrix_of_many_lines_is_a_gold_however_long():
    gold = "\\begin{pmatrix}\n" + " \\\\\n".join(f"{n} & {n + 1} & 0" for n in range(300)) + "\n\\end{pmatrix}"
    assert accuracy(Reply(f"\\boxed{{{' '.join(gold.split())}}}"), gold).reward == 1


def test_a_later_statement_under_a_circumstance_is_an_aside():
    assert not misjudged_replies(r"""
    24 ~ \boxed{24}⏎The answer is 120 for labelled seats.
    24 ~ \boxed{24}⏎With labels we get 5!, so the answer would be 120.
    24 ~ \boxed{24}⏎Actually, in the labelled variant the answer is 120.
    24 ~ \boxed{24}⏎If order mattered, the answer would be \boxed{120}.
    B ~ Answer: B⏎The answer would be D without friction.
    24 ~ 答案是 24。如果允许重复，答案是 120。
    24 ~ \boxed{24}⏎Если порядок важен, ответ: 120.
    120 ~ If order mattered, the answer would be \boxed{120}.
    120 ~ \boxed{24}⏎Por lo tanto, la respuesta es 120.
    D ~ Answer: B⏎Wait, the answer is (D) increases with time.
    13 ~ The answer is 12.⏎Wait, after recounting the answer is 13.
    13 ~ The answer is 12. On second thought, it is 13.
    13 ~ The answer is 12. Actually, I think it's 13.
    """)


def test_a_box_keeps_a_spaced_sign_and_a_rival_of_its_own_sort():
    assert not misjudged_replies(r"""
    -7 ~ \[ - \boxed{7} \]
    -7 ~ $-\,\boxed{7}$
    -0.75 ~ $\frac{-\boxed{3}}{4}$
    B !~ \boxed{B}/C
    B !~ (A) or \boxed{B}
    x+1 !~ $x-1$ or $\boxed{x+1}$
    blue !~ red or \boxed{blue}
    24 !~ \boxed{24} and/or 25
    4 !~ \boxed{4} oder 5
    20 !~ \cancel{\boxed{20}}
    C ~ It is 42 or $\boxed{\text{(C)}}$.
    3 ~ So $2x = 6$ or $\boxed{x = 3}$.
    300 ~ It is 3 m or \boxed{300} cm.
    """)


def test_formulas_on_several_lines_are_one_answer():
    assert not misjudged_replies(r"""
    2, 5 ~ The answers are:⏎\[ x = 2 \]⏎\[ x = 5 \]
    2, 5 ~ Answer:⏎$$⏎x=2⏎$$⏎$$⏎x=5⏎$$
    x<2 !~ Answer:⏎x < 2⏎x > 5
    x+1 !~ Answer:⏎$x+1$⏎$x-1$
    12 !~ Answer: 12⏎and 13
    yes !~ Answer:⏎yes⏎no
    12 ~ Answer: 12⏎---
    """)


def test_an_equal_number_in_brackets_may_follow_a_noun():
    assert not misjudged_replies(r"""
    18 ~ Answer: 18 apples (3 × 6)
    18 ~ So the area is 18 cm² (3 × 6).
    18 ~ The answer is \(18\) (i.e., \(3 \times 6\)).
    18 ~ \boxed{18 \text{ (3 × 6)}}
    18 !~ The answer is 18 apples (3 × 7).
    1/3 ~ The answer is 1/3 (≈ 0.333).
    2 !~ Answer: 2 (≈ 3)
    5 ~ So x = 5 by equation (2).
    12 ~ The total is 12 (5 red, 7 blue).
    """)


def test_order_counts_in_any_date_sequence_or_cross_product():
    assert not misjudged_boxed(r"""
    2021-04-11T10:00 !~ 2021-11-04T10:00
    16-Jan-2025 !~ 15-Jan-2024
    1980s-1990s !~ 1990s-2000s
    S2-S3-S1 !~ S2-S1-S3
    Gly-Ser-Ala !~ Gly-Ala-Ser
    \hat{\theta}\times\hat{r} !~ \hat{r}\times\hat{\theta}
    -\hat{x}\times\hat{z} ~ \hat{z}\times\hat{x}
    \hat{r}\times\vec{r} !~ \vec{r}\times\hat{r}
    \mathbf{F}_2\times\mathbf{F}_1 !~ \mathbf{F}_1\times\mathbf{F}_2
    \mathbf{a}·\mathbf{b} !~ \mathbf{a}×\mathbf{b}
    """)


def test_other_kinds_in_a_whole_reply():
    assert not misjudged_replies(r"""
    C2H6O ~ Therefore, the molecular formula is C2H6O.
    AgCl ~ So the precipitate is AgCl.
    Yes !~ Yes, if n is even; no otherwise.
    True !~ True for even n, false for odd n.
    No !~ No, I mean yes it is prime.
    No ~ No, if n = 2 it fails.
    B ~ La respuesta correcta es la B.
    C !~ उत्तर (C) नहीं है
    C !~ 答えは(C)ではありません
    C !~ 정답은 (C)가 아닙니다
    B ~ **b)** Paris
    False ~ That's false.
    False ~ False. The value is 12, so the statement cannot be true.
    42 ~ <h3>Answer: 42</h3>
    42 !~ ```output⏎\boxed{42}
    """)


def test_a_phrase_that_qualifies_a_value_is_not_the_answer():
    assert not misjudged_replies(r"""
    12 ~ The total is 12, of which 5 are red.
    12 ~ The total is 12 for 3 people.
    12 ~ The maximum is 12, where x = 3.
    12 ~ The total is 12, which is 3 more than before.
    5 !~ There are 12 marbles, 5 of which are red.
    12 !~ There are 12 marbles, 5 of which are red.
    5 !~ So she has 12 apples, including 5 green ones.
    5 ~ There are 12 marbles, of which **5** are red.
    5 ~ There are 12 marbles, of which 12 - 7 = 5 remain.
    18 ~ The price is 6 for a pen, so 3 pens cost 18.
    18 ~ The cost of 3 pens, including tax, is $18.
    12 !~ Some think the total is 12.
    True !~ Some think that the statement is true.
    """)


@pytest.mark.parametrize("answer", [r"\boxed{24}", "The answer is 24", r"\[⏎\boxed{24}⏎\]"])
def test_a_rival_that_is_offered_after_an_answer_is_a_hedge(answer):
    rivals = [". It could also be 25.", ", but it might be 25.", " (could also be 25)", "⏎Alternatively, 25."]
    rivals += ["⏎25 is also possible.", "⏎Another possible answer is 25.", "⏎or 25"]
    remarks = ["⏎It could also be written as 4!.", "⏎Alternatively, 4 × 6 = 24.", "⏎It could be 25 if zero counted."]
    lines = [f"{gold} !~ {answer}{rival}" for rival in rivals for gold in (24, 25)]
    assert not misjudged_replies("\n".join(lines + [f"24 ~ {answer}{remark}" for remark in remarks]))


def test_a_condition_may_stand_on_the_line_before_its_statement():
    assert not misjudged_replies(r"""
    12 ~ \boxed{12}⏎If repeats were allowed:⏎The answer would be 16.
    12 ~ \boxed{12}⏎If repeats were allowed:⏎The answer would be \boxed{16}.
    12 ~ \boxed{12}⏎**For n = 3:**⏎⏎Answer: 16
    12 ~ \boxed{12}⏎If order matters⏎the answer is 16.
    12 ~ \boxed{12}⏎Suppose repeats are allowed. Then the answer is 16.
    12 ~ \boxed{12}⏎Answer: 16 if order matters
    12 ~ \boxed{12}⏎One might think the answer is \boxed{16}.
    16 ~ For n = 3:⏎The answer is 16.
    16 ~ \boxed{12}⏎Wait, if I recount:⏎The answer is 16.
    16 ~ Answer: 12⏎If we add the second box, we get:⏎Answer: 16
    """)


def test_a_sign_or_a_bar_reaches_a_box_through_wrapping():
    assert not misjudged_replies(r"""
    -5 ~ x = -(\boxed{5})
    -5 ~ x = -\left(\boxed{5}\right)
    -5 ~ x = -**\boxed{5}**
    5 ~ - **\boxed{5}**
    0.75 ~ $\frac{\boxed{3}}4$
    0.75 ~ \( \boxed{3} \)/4
    -0.75 ~ \boxed{3}/-4
    5 ~ \(\boxed{5}\)/day
    5 !~ \boxed{5} ou 6
    6 !~ 5 or possibly \boxed{6}
    3 ~ \boxed{3} o'clock
    \frac13 ~ $$\boxed{\frac13}$$⏎or about 33%.
    """)


def test_a_part_of_a_gold_keeps_its_spelling_and_its_order():
    assert not misjudged_boxed(r"""
    2 CH3CN !~ 2 CH3NC
    CH_3CN, H_2O !~ CH_3NC, H_2O
    CH_3CN, H_2O ~ H_2O, CH_3CN
    CH_3COOC_2H_5 + H_2O !~ C_2H_5COOCH_3 + H_2O
    X = CH_3CN !~ CH_3NC
    X = CH_3CN ~ CH_3CN
    B) CH_3CN ~ B
    B) CH_3CN !~ CH_3NC
    B) 18-24 !~ 19-25
    18^\circ-24^\circ !~ 19^\circ-25^\circ
    1914-1918 \text{ and } 1939-1945 !~ 1915-1919 \text{ and } 1940-1946
    B; A; D; C !~ A; B; C; D
    y = C_1e^x + C_2e^{-x} ~ y = C_2e^{-x} + C_1e^x
    x = 1-2i ~ x = -2i+1
    x = 1/2-1/3 ~ 1/6
    \mathbf{AB}\times\mathbf{AC} !~ \mathbf{AC}\times\mathbf{AB}
    \mathbf{AB}\times\mathbf{AC} !~ \mathbf{AB}\cdot\mathbf{AC}
    \mathbf{AB}\times\mathbf{AC} ~ -\overrightarrow{AC}\times\overrightarrow{AB}
    \boldsymbol{\Omega}\times\mathbf{r} !~ \mathbf{r}\times\boldsymbol{\Omega}
    \mathbf{r}\times\dot{\mathbf{r}} !~ \dot{\mathbf{r}}\times\mathbf{r}
    """)


def test_a_bound_hides_no_hedge_and_may_be_in_words():
    assert not any(map(is_hedge, ["three or fewer", "two or more people", "a dozen or more", "5 kg or heavier"]))
    assert all(map(is_hedge, ["5 or more or 3", "3 or 5 or more", "2 lions or tiger", "higher or lower"]))
