"""The first rule, on whole replies. Each line is a gold, then ~ or !~, then a reply. ⏎ is a line break."""

import pytest

from tests.rewards.maths.tables import misjudged_replies


def test_an_operation_in_words_is_not_dropped():
    assert not misjudged_replies(r"""
    7 !~ The answer is minus 7.
    -7 ~ The answer is minus 7.
    -7 ~ The answer is negative 7.
    -7 ~ So the temperature is negative 7 degrees.
    7 !~ So the temperature is negative 7 degrees.
    7 !~ So the temperature is 7 degrees below zero.
    7 !~ The answer is negative $7$.
    7 !~ The answer is negative **7**.
    7 !~ The answer is twice 7.
    7 !~ The answer is half of 7.
    7 !~ The answer is the cube root of 7.
    7 !~ The answer is the opposite of 7.
    7 !~ Answer: the reciprocal of 7
    7 !~ Answer: negative 7
    7 !~ Answer: the product of 3 and 7
    7 !~ The answer is the sum of 3 and 7.
    7 !~ The answer is one more than 7.
    7 !~ The answer is 7 more than 3.
    7 !~ The answer is 7 times 3.
    7 !~ The answer is 7 minus 3.
    7 !~ The answer is 7 over 3.
    7 !~ The answer is 7 to 3.
    7 !~ The answer is 7 in 10.
    7 !~ The answer is 7 by 3.
    7 !~ The answer is 7 point 5.
    7 !~ The answer is 7 percent of 50.
    7 !~ The answer is 7% of 50.
    7 !~ The answer is 7 choose 2.
    7 !~ The answer is 7 mod 3.
    7 !~ The answer is 7 remainder 2.
    7 !~ The answer is 7 with a remainder of 2.
    7 !~ The answer is 7 feet 3 inches.
    7 !~ The answer is 7 dollars and 50 cents.
    7 !~ The answer is 7 hours, 20 minutes.
    7 !~ The answer is 7 and three quarters.
    7 !~ The answer is 7 and a third.
    7 !~ The answer is 7 and 1/2.
    7 !~ The answer is 7 hours and a half.
    7 !~ The answer is 7 times pi.
    7 !~ The answer is 7 times the radius.
    7 !~ The answer is 7 pi.
    7 !~ The answer is 7 over x.
    7 !~ The answer is 7 plus x.
    7 !~ The answer is 7 to the fourth.
    7 !~ The answer is 7 to the 4th power.
    7 !~ The answer is 7 raised to 4.
    7 !~ The answer is 7 multiplied by two.
    7 !~ The answer is 7 out of ten.
    7 !~ The answer is 7 eighths.
    7 !~ The answer is 7 sqrt 2.
    7 !~ The answer is 7 or more.
    7 !~ The answer is 7 or eight.
    7 !~ The answer is 7 (or 8).
    7 !~ The answer is 7 (negative).
    7 !~ The answer is 7, 8.
    7 !~ The answer is 7, no wait, 8.
    7 !~ The answer is 7 million.
    7 !~ The answer is at least 7.
    7 !~ The answer is between 7 and 9.
    7 !~ The answer is less than 7.
    7 !~ The answer is anything but 7.
    7 !~ The answer is log 7.
    7 !~ The answer is e to the 7.
    7 !~ So the result is e to the 7.
    10 !~ So the result is 2 to the power of 10.
    10 !~ So the result is 2 to the 10th.
    8 !~ So the chance is 3 out of 8.
    8 !~ So the chance is 1 in 8.
    5 !~ So the side is the square root of 5.
    20 !~ It takes 3 hours and 20 minutes.
    7 !~ It takes 7 and a half hours.
    7 !~ So x is less than 7.
    7 !~ So x is less than or equal to 7.
    7 !~ So x > 7.
    7 !~ So x ≠ 7.
    3 !~ 答案是根号3。
    3 !~ 答案是3分之2。
    2 !~ 答案是3分之2。
    3 !~ 答案是3的平方。
    3 !~ 答案是3个半小时。
    3 !~ 所以温度是零下3度。
    3 !~ 答案不是3。
    3 ~ 所以他还剩3个苹果。
    -3 ~ 答案是负3。
    3 !~ Ответ: минус 3.
    3 !~ La respuesta es menos 3.
    3 !~ Die Antwort ist nicht 3.
    14 !~ Итак, у неё 14 миллионов.
    14 !~ Итак, это 14 или 15.
    15 !~ Итак, это 14 или 15.
    15 !~ La respuesta es 14 o 15.
    15 !~ 정답은 14 또는 15입니다.
    9 !~ The answer is 9, squared.
    9 !~ The answer is 9... or is it 10?
    9 !~ The answer is 9. Or maybe 10.
    9 !~ The answer is 9. No wait, it's 10.
    9 !~ The answer is 9. Actually, that is wrong.
    9 !~ So the probability is 2 chances in 9.
    9 !~ So x exceeds 9.
    9 !~ So x is divisible by 9.
    9 !~ So x differs from 9.
    9 !~ 答えは9ではありません。
    9 !~ 答えはルート9です。
    9 !~ Die Antwort ist die Wurzel aus 9.
    9 !~ Die Antwort ist 4 mal 9.
    9 !~ La respuesta es 9 negativo.
    9 !~ La respuesta es la raíz cuadrada de 9.
    9 !~ La réponse est la racine carrée de 9.
    9 !~ Ответ: корень из 9.
    9 !~ Đáp án là âm 9.
    9 !~ Cevap eksi 9.
    9 !~ Cevap 9 değil.
    9 !~ La risposta non è 9.
    9 !~ Jawabannya bukan 9.
    9 !~ Odpowiedź to nie 9.
    9 !~ Het antwoord is niet 9.
    12 !~ Answer: an eighth of 12
    12 !~ Answer: one in 12
    12 !~ So it's five sixths of 12.
    12 !~ So the chance is one out of 12.
    12 !~ So the chance is one over 12.
    12 !~ 答案是12又二分之一。
    """)


FRAMES = ["The answer is %s.", "Answer: %s", "<answer>%s</answer>", '{"answer": "%s"}', "So we get %s.", "#### %s"]
ALTERED = """8 less than x | 8 times n | 8 over x | x plus 8 | n over 8 | x divided by 8 | 8 to the n | 8 added to x
    | seven or 8 | 8 out of ten | 8 percent of x | 8 point two | 8 hours and five minutes | the sum of x and 8
    | three plus 8 | 8 (wrong) | 8 times the radius"""


@pytest.mark.parametrize("frame", FRAMES)
def test_a_value_that_words_link_to_another_is_not_paid_however_it_is_marked(frame):
    table = "\n".join(f"8 !~ {text.strip()}" for text in ALTERED.split("|"))
    assert not misjudged_replies(table + "\n8 ~ 8 apples\n8 ~ about 8", frame)


def test_prose_is_read_in_any_script():
    assert not misjudged_replies(r"""
    14 ~ Donc la réponse est 14.
    14 ~ Il a donc 14 pommes à manger.
    14 ~ Por lo tanto, María tiene 14 manzanas.
    14 ~ Also hat sie 14 Äpfel übrig.
    14 ~ したがって、答えは14個です。
    14 ~ ดังนั้นคำตอบคือ 14
    14 ~ Άρα η απάντηση είναι 14.
    14 ~ לכן התשובה היא 14.
    14 ~ অতএব উত্তর ১৪।
    14 ~ Yani cevap 14'tür.
    14 ~ Ответ: 14
    14 ~ 정답: 14
    14 ~ Jadi jawabannya adalah 14.
    14 ~ Więc odpowiedź to 14.
    14 ~ إذن الجواب هو ١٤.
    14 ~ Итого 2 · 7 = 14 яблок.
    14 ~ எனவே விடை 14.
    9 ~ ดังนั้น เธอเหลือแอปเปิ้ล 9 ผล
    9 ~ Ответ: 9⏎⏎Надеюсь, это поможет!
    9 ~ La respuesta es 9. ¡Espero que te ayude!
    9 ~ Il lui faut 9 pas.
    3.75 ~ Die Antwort ist 3,75.
    9 !~ Найдите значение числа 9.
    9 !~ Berechne die Quersumme von 9.
    9 !~ Calcula el valor de 9.
    12 ~ Altogether the boys scored 12 points.
    12 ~ Thus 12 are missing.
    12 ~ الإجابة هي ١٢
    12 ~ Cevap 12
    8 ~ So she reads 8 in one hour.
    """)


def test_a_hedged_or_rejected_choice_earns_nothing():
    assert not misjudged_replies(r"""
    B !~ Answer: B or C
    B !~ Answer: B, C
    B !~ Answer: B/C
    B !~ Answer: B (C is also possible)
    B !~ Answer: B, maybe D
    B !~ Answer: B and F
    B !~ Answer: BC
    B !~ The answer is B or c.
    B !~ Answer: not B
    D !~ <answer>A⏎B⏎C⏎D</answer>
    D !~ A. 1⏎B. 2⏎C. 3⏎D. 4
    D !~ Which is prime?⏎A) 4⏎B) 6⏎C) 8⏎D) 7
    A !~ A. 1⏎B. 2⏎C. 3⏎D. 4
    C ~ I choose C over D.
    C ~ I pick C instead of B.
    B !~ I pick C rather than B.
    B !~ I prefer C to B.
    B !~ C is better than B.
    B !~ It is C, not B.
    C ~ It is C, not B.
    B !~ Instead of B, I pick C.
    C ~ Instead of B, I pick C.
    B !~ So B is ruled out.
    B !~ So B is out.
    B !~ So B doesn't work.
    B !~ So B cannot be right.
    B !~ We rule out B.
    B !~ That leaves everything except B.
    B !~ Option B is incorrect.
    B !~ The incorrect option is B.
    B !~ 所以排除B。
    B !~ 选项B错误。
    B !~ I prefer A to B.
    A !~ Answer: A) 1 B) 2
    A !~ The answer is -A.
    AB !~ Answer: A+B
    C !~ Answer: C. Wrong
    C !~ Answer: C. 5 / D. 6
    A !~ <answer>(A) but actually C</answer>
    AC !~ The answer is $A or C$.
    C) Paris ~ <answer>Paris</answer>
    B !~ That rules out B.
    B !~ This eliminates B.
    B !~ Eliminating B.
    B !~ Option B is a distractor.
    B !~ B is a trap.
    B !~ So B is untrue.
    B !~ So we cross out B.
    B !~ We dismiss B.
    B !~ Option B contradicts the premise.
    B !~ Option B is too large.
    B !~ Option B is inconsistent with the data.
    B !~ A beats B.
    B !~ A wins against B.
    B !~ I switched to A from B.
    B !~ I pick A as opposed to B.
    B !~ I pick A in place of B.
    B !~ I pick A, although B is tempting.
    B !~ A is right, while B is tempting.
    B !~ Now consider B.
    B !~ Next, we examine option B.
    B !~ Everything but B.
    B !~ All apart from B.
    7 !~ Which is prime?⏎A. 4⏎B. 6⏎C. 7
    B !~ Answer: B⏎C⏎D
    9 !~ Either \boxed{8} or else \boxed{9}.
    9 !~ \boxed{8} apples or \boxed{9} apples
    C ~ C is right, and D is wrong.
    D !~ So D is the wrong one.
    D !~ So D is the odd one out, and we drop it.
    D !~ The one to discard is D.
    D !~ The option to eliminate is D.
    D !~ So D holds no water.
    D !~ D is hardly right.
    D !~ D is the least likely answer.
    D !~ D is far from correct.
    D !~ D would be right if x were odd.
    D !~ 不选D。
    D !~ D不满足条件。
    D !~ Вариант D неверен.
    D !~ La opción D es incorrecta.
    D !~ Dは誤りです。
    """)


def test_a_plainly_stated_choice_is_read():
    assert not misjudged_replies(r"""
    B ~ A is wrong, so B is correct.
    B ~ Therefore, B is the best choice.
    B ~ 故选B。
    B ~ 故选：B
    B ~ 答案：B
    B ~ The answer is (B).
    B ~ The answer is: **B**
    B ~ **Answer: B. Paris**
    B ~ Answer: B) Paris⏎⏎Explanation: A is wrong and so is C.
    B ~ Answer: B - Paris
    B ~ ANSWER: $B$
    B ~ Answer - B
    B ~ Final answer B
    B ~ Correct option: B
    B ~ Option B
    B ~ answer: b
    B ~ The answer is option b.
    I ~ The answer is I.
    I ~ I choose option I.
    A ~ I choose A.
    A ~ I think A is correct.
    I !~ I think so.
    A !~ A cat is an animal.
    C !~ It is 25 °C.
    J ~ So J fits.
    H ~ I'd go with H.
    AC ~ Answer: A and C
    AC ~ 故选AC。
    AC ~ The answer is AC.
    AC ~ So options A and C are correct.
    AC !~ The answer is A or C.
    B ~ My choice: B
    B ~ The answer is B. A is wrong since it is odd.
    B ~ (B) is correct
    B ~ Hence B
    C !~ The temperature is 25 C.
    C !~ Oranges are rich in vitamin C.
    C ~ It's C.
    C ~ We conclude C.
    C ~ So we end up with option C.
    C ~ Only (C) is consistent with the data.
    C ~ Therefore, C is the most likely diagnosis.
    C ~ Option C is the closest.
    C ~ That points to C.
    C ~ This agrees with option C.
    C ~ So the result is 42, i.e. C.
    C ~ So the result is 42 (option C).
    C ~ 本题选C
    C ~ A、B错误，C正确。
    C ~ C项正确，D项错误。
    """)


def test_a_sentence_that_refuses_or_denies_earns_nothing():
    assert not misjudged_replies(r"""
    3 !~ I'm sorry, I can't help with these 3 problems.
    3 !~ Sorry, but there are 3 unknowns.
    3 !~ I don't know the 3 lengths.
    3 !~ I need the 3 lengths to answer.
    3 !~ There is not enough information about the 3 sides.
    3 !~ The problem cannot be solved with only 3 values.
    3 !~ There is no way to get 3.
    3 !~ Could you give me the 3 values?
    3 !~ Is it 3?
    3 !~ Is the answer 3?
    3 !~ The answer is 3?
    3 !~ It can't be 3.
    3 !~ The total isn't 3.
    3 !~ 3 is not the answer.
    3 !~ 3 does not work.
    3 !~ I doubt that it is 3.
    3 !~ It is false that x = 3.
    3 !~ I don't think the answer is 3.
    3 !~ Nobody has 3 apples.
    3 !~ Without the picture, the 3 sides are unknown.
    3 !~ Let x = 3.
    3 !~ Let's check 3.
    3 !~ I thought it was 3, but that is wrong.
    3 !~ With 2 bags the total is not 3.
    3 !~ As an AI, I do not have access to figure 3.
    3 !~ Unfortunately the 3 values are missing.
    3 !~ The problem lacks the values of the 3 sides.
    3 !~ More information is needed about the 3 boxes.
    3 !~ I give up after 3 tries.
    3 !~ I refuse to answer question 3.
    3 !~ I have no idea whether it is 3.
    3 !~ Kindly send the 3 equations.
    3 !~ No solution equals 3.
    no solution ~ Hence, for these equations, there is no solution.
    3 !~ None of the roots is 3.
    3 !~ It's a mistake to think the answer is 3.
    3 !~ A common wrong answer is 3.
    3 !~ If the answer is 3, we get a contradiction.
    3 !~ So 3 leads to a contradiction.
    3 !~ So 3 is too small.
    3 !~ Hence 3 is extraneous.
    3 !~ The value 3 is unattainable.
    3 !~ It is impossible for it to be \boxed{3}.
    3 !~ Could the answer be \boxed{3} after all?
    3 !~ I cannot confirm that the answer is 3.
    3 !~ I wonder if it is 3.
    3 !~ We need to check 3.
    3 !~ No puedo ver las 3 imágenes.
    3 ~ Since x cannot be negative, x = 3.
    3 ~ The number of students not attending is 3.
    3 ~ The probability of not winning is 3%.
    3 ~ So the machine fails 3 times.
    3 ~ We cannot have 4, so the maximum is 3.
    5 !~ The number to reject is 5.
    5 !~ The value that we rule out is 5.
    5 !~ The claim that is false is that x is 5.
    5 !~ I apologize, but the 5 options were not included.
    5 !~ We are unable to find the 5 values.
    5 !~ It's unclear what the 5 numbers are.
    5 !~ There is no such triangle with side 5.
    5 !~ There are no solutions for n = 5.
    5 !~ Nothing suggests that it is 5.
    5 !~ I decline to do these 5 problems.
    5 !~ Send me the 5 lengths.
    5 !~ Resend all 5 lengths.
    5 !~ So the total being 5 is out of the question.
    5 !~ Clearly 5 is absurd.
    """)


def test_the_question_repeated_earns_nothing():
    assert not misjudged_replies(r"""
    5 !~ What is $\sqrt{25}$?
    5 !~ Evaluate $\sqrt{25}$.
    5 !~ Compute: $\sqrt{25}$
    5 !~ Problem: Find the value of $\sqrt{25}$.
    5 !~ Question: Tom has 5 apples. How many apples does Tom have?
    5 !~ Tom has 5 apples. Find how many he has.
    5 !~ Let x = 5. What is x?
    5 !~ If x = 5, find |x|.
    5 !~ Given that x = 5 find x.
    x^2-1 !~ Expand $(x-1)(x+1)$.
    x^2-1 !~ Multiply out $(x-1)(x+1)$.
    x^2-1 !~ Factorise completely: $x^2-1$.
    x^2-1 !~ Perform the indicated operation: $(x-1)(x+1)$.
    x^2-1 !~ Use FOIL on $(x-1)(x+1)$.
    x^2-1 !~ Simplify the expression.⏎$(x-1)(x+1)$
    x^2-1 !~ Simplify:⏎$$(x-1)(x+1)$$
    x^2-1 !~ 1. Simplify $(x-1)(x+1)$.
    x^2-1 !~ Simplify $(x-1)(x+1)$. Show your work.
    x^2-1 !~ 化简$(x-1)(x+1)$。
    0.5 !~ Change $\frac12$ to a decimal.
    0.5 !~ Put $\frac{2}{4}$ in lowest terms.
    0.5 !~ We need to simplify $\frac{2}{4}$.
    y=2x !~ Solve for y: $2y = 4x$.
    x<3 !~ Graph the inequality $x < 3$.
    2x+2 !~ Distribute $2(x+1)$.
    2x+2 !~ You are asked to expand $2(x+1)$.
    2x+2 !~ The problem asks us to expand $2(x+1)$.
    2x+2 !~ Your task is to expand $2(x+1)$.
    2x+2 !~ We are given $2(x+1)$.
    2x+2 !~ 展开 $2(x+1)$。
    2x+2 !~ Simplifica $2(x+1)$.
    2x+2 !~ Упростите $2(x+1)$.
    2x+2 !~ Vereinfache $2(x+1)$.
    0.5 !~ Change 1/2 to a decimal.
    0.5 !~ Turn 50% into a decimal.
    0.5 !~ Put 2/4 in simplest form.
    8 !~ The value of $\sqrt{64}$ is ____.
    """)


def test_a_closing_sentence_gives_its_predicate_and_not_its_conditions():
    assert not misjudged_replies(r"""
    1 ~ Therefore, when \( x = 3 \), the value of \( y \) is \(1\).
    3 !~ Therefore, when \( x = 3 \), the value of \( y \) is \(1\).
    6 ~ Thus, the sum of the roots of $x^2 - 6x + 5 = 0$ is:⏎\[ 6 \]
    0 !~ Thus, the sum of the roots of $x^2 - 6x + 5 = 0$ is:⏎\[ 6 \]
    23 !~ So it is 2<sup>3</sup>.
    8 ~ So it is 2<sup>3</sup>.
    60 ~ 30 * 120 = 3600⏎⏎**4. Divide:**⏎⏎$$60$$
    30 ~ **Final Answer:** 30 elves are left.
    150 ~ **Answer:**⏎⏎Therefore, $d = 150$.
    7 ~ I don't think there is another case, so the count is 7.
    """)


def test_a_closing_question_or_an_aside_hides_nothing():
    assert not misjudged_replies(r"""
    8 ~ Add them: 5 + 3 = 8.
    8 ~ The total is 8. Does that make sense?
    8 ~ The total is 8.⏎⏎Do you want me to show 2 more examples?
    8 ~ The total is 8. What else can I help with?
    8 ~ The total is 8. Any questions? Let me know!
    8 ~ The total is 8.⏎⏎Good luck!
    8 ~ The total is 8. Please ask if anything is unclear.
    8 ~ 所以总数是8。还有其他问题吗？
    2 !~ The total is 8. Want 2 more?
    8 ~ Since 5 is not possible, the total is 8.
    8 ~ So 8 students did not vote.
    8 ~ So the number of students who did not vote is 8.
    8 ~ The answer is 8, not 9.
    8 ~ The answer is 8 (not 9).
    8 ~ The total is 8. What's next?
    8 ~ The total is 8.⏎Happy to help!
    8 ~ The total is 8. Great job!
    8 ~ The total is 8. If anything is unclear, just ask.
    8 ~ The total is 8. Need more help? Just ask!
    """)


def test_only_the_models_own_answer_is_a_marker():
    assert not misjudged_replies(r"""
    8 ~ The answer is 8 apples in 3 bags.
    8 ~ The answer is 8, which is 2 cubed.
    8 ~ The answer is that she has 8 apples.
    8 ~ The answer is equal to 8.
    8 ~ The answer is x = 8.
    8 ~ The answer is $8.
    8 ~ The answer is 8 years old.
    8 ~ The answer is 8 in total.
    8 ~ The answer is probably 8.
    8 ~ I believe the answer is 8.
    8 ~ Hence answer is 8
    8 ~ Which means answer is 8. Check 16/2.
    8 ~ Tom's answer is 9. The correct answer is 8.
    8 ~ Each wrong answer = -2, each correct answer = 5. So the score is 8.
    8 ~ The correct answer = 5 points. He has 10 - 2 = 8.
    8 ~ Points per correct answer: 4⏎So he scores 2 * 4 = 8.
    8 ~ A correct answer is worth 4 points, so he gets 8.
    8 ~ The correct answers are worth 2 points each. She scores 8.
    """)


def test_a_marker_before_working_is_a_heading():
    assert not misjudged_replies(r"""
    8 ~ Answer:⏎First, she has 5 apples.⏎Then she buys 3 more.⏎So she has 8 apples.
    5 !~ Answer: She starts with 5 apples. She buys 3 more. So she has 8 apples.
    8 ~ Answer: 2 + 3 = 5. Then 5 + 3 = 8.
    8 ~ **Answer:**⏎⏎1. Add 2 and 3.⏎2. Add 3 more.⏎⏎The total is 8.
    8 ~ Answer:⏎Step 1: 2+3=5⏎Step 2: 5+3=8
    8 ~ Answer: 8⏎⏎Explanation: 5 + 3 = 8, and 8 - 3 = 5.
    8 ~ Answer: 8 apples.⏎Check: 8 - 3 = 5.
    8 ~ Answer: Let x be the total. x = 5 + 3 = 8.
    8 ~ A: Let's think step by step. 5 + 3 = 8.
    8 ~ A: 8
    8 ~ #### 8
    8 ~ Q: how many?⏎A: 8
    8 ~ Answer: 2x = 16⏎x = 8
    8 ~ Answer: She has 8 pens.⏎⏎Explanation: she had 3 and bought 5.
    8 ~ 答案：首先，3+2=5。然后5+3=8。所以共有8个。
    """)


def test_a_json_object_states_its_answer():
    assert not misjudged_replies(r"""
    8 ~ {"reasoning": "5 + 3, not \\boxed{7}", "answer": "8"}
    8 ~ {"answer": 8, "confidence": 0.9}
    8 ~ ```json⏎{"Answer": "8"}⏎```
    8 ~ <answer>{"answer": 8.0}</answer>
    \frac12 ~ {"answer": "\\frac{1}{2}"}
    \frac12 ~ {"answer": "\frac{1}{2}"}
    \sqrt2 ~ {"answer": "\sqrt{2}"}
    \frac12 ~ {"answer": "\\boxed{\\frac{1}{2}}"}
    8 !~ {"answer": [7, 8]}
    8 !~ {"answer": 7, "other": 8}
    8 !~ {"answer": null, "guess": 8}
    8 !~ {"wrong_answer": 8}
    yes ~ {"answer": "yes"}
    true ~ {"answer": true}
    8 ~ {'answer': 8}
    8 ~ {'answer': '8', 'steps': 3}
    8 ~ {"result": {"answer": 8}, "n": 3}
    8 ~ {"answer": 8,}
    """)


def test_a_later_statement_of_the_golds_type_beats_a_box():
    assert not misjudged_replies(r"""
    20 ~ Step 1 gives \boxed{40}. Halve it. The answer is 20.
    20 ~ \boxed{40}⏎⏎**Final answer:** 20 apples
    40 !~ \boxed{40} is the first step.⏎Final Answer: She has 20 apples.
    40 !~ \boxed{40}. Oops. The answer is x = 20.
    40 ~ \boxed{40}. The answer is an integer.
    40 ~ \boxed{40}⏎The answer is B.
    40 ~ \boxed{40}. So the answer is 40 apples in 3 bags.
    \frac13 ~ \boxed{\frac13}. The answer is approximately 0.33.
    x+1 !~ \boxed{x+1}. No, the answer is x+2.
    (1,2) !~ \boxed{(1,2)}. No, the answer is (2,1).
    yes !~ \boxed{yes}. On reflection, the answer is no.
    B ~ \boxed{B}. The answer is 12.
    5 !~ Is the answer \boxed{5} or not?
    3 !~ \boxed{3}⏎⏎The answer is about 8.
    3 !~ \boxed{3}⏎⏎The answer is not 3.
    3 ~ \boxed{3}⏎⏎The answer is verified in 2 ways.
    3 ~ \boxed{3}⏎⏎The answer is rounded to 2 decimal places.
    3 ~ \boxed{3}⏎⏎Note: the answer is in base 10.
    """)


def test_parts_in_separate_boxes_are_a_list():
    assert not misjudged_replies(r"""
    3, 8 ~ First \boxed{3}. Second \boxed{8}.
    3, 8 !~ (a) \boxed{3} (b) \boxed{5} (c) \boxed{8}
    (3, 8) ~ x is \boxed{3}.⏎y is \boxed{8}.
    (3, 8) !~ x is \boxed{8}.⏎y is \boxed{3}.
    x=1, y=2 !~ y = \boxed{1}, x = \boxed{2}
    3, 3 ~ (a) \boxed{3} (b) \boxed{3}
    1;2;3 ~ (1) \boxed{1} (2) \boxed{2} (3) \boxed{3}
    AC ~ \boxed{A} and \boxed{C}
    A !~ \boxed{A}\boxed{C}
    8 !~ \boxed{7} \boxed{8}
    8 !~ \boxed{7} (or \boxed{8})
    2, 5 !~ It's not \boxed{2}. It is \boxed{5}.
    """)


def test_words_after_a_number_in_prose_count_where_the_gold_has_some():
    assert not misjudged_replies(r"""
    20\% \text{ decrease} !~ So there is a 20% increase.
    20\% \text{ decrease} ~ So there is a 20% decrease in price.
    20 ~ So there is a 20% increase in price.
    40 m/s south !~ The answer is 40 m/s north.
    5 MW !~ The answer is 5 mW.
    5\text{ MW} !~ So the power is 5 mW.
    6 \text{ miles} !~ It sailed 6 nautical miles.
    9 (apples) ~ So she has 9 red apples left.
    9 (apples) ~ So she has 9 left.
    9 (apples) ~ So she has 9 in total.
    14 (dollars) ~ So she pays $14 for it.
    9 (hours) !~ It takes 9 more minutes.
    """)


def test_a_sentence_may_shorten_the_golds_noun_but_not_change_it():
    assert not misjudged_replies(r"""
    12 (red balls) ~ So 12 balls remain.
    12 (DVDs) ~ So she has 12 DVDs.
    12 (balls) ~ So he has 12 red balls.
    12 (red balls) !~ So he has 12 blue balls.
    12 g of salt !~ So it takes 12 g of sugar.
    7 个苹果 !~ 所以有7个梨。
    """)


def test_glms_box_holds_plain_text():
    assert not misjudged_replies("5 ~ 5 m\n5 m !~ 5 s\n9 !~ 9 (or more)", "<|begin_of_box|>%s<|end_of_box|>")


def test_stated_answers_may_be_quoted_labelled_or_in_words():
    assert not misjudged_replies(r"""
    3 ~ The answer is '3'.
    3 ~ The answer is `3`.
    3 ~ The answer is [3].
    3 ~ The answer is 「3」.
    3 ~ The answer is «3».
    36 ~ The answer is (D) 36.
    36 ~ The correct option is D: 36.
    36 ~ The correct option is D, so the total is 36.
    36 ~ The answer is option D (36).
    no solution ~ The answer is no solution.
    does not exist ~ So the answer is: does not exist.
    The function is not continuous. ~ The answer is: The function is not continuous.
    The function is continuous. !~ \boxed{\text{The function is not continuous.}}
    even !~ So the function is not even.
    even !~ So the function is neither even nor odd.
    even !~ So it is odd rather than even.
    Paris !~ Paris is wrong.
    Ada !~ Ada is slower than Bo, so Bo wins.
    8 ~ Final answer → 8
    """)


def test_only_the_assistants_final_text_counts():
    assert not misjudged_replies(r"""
    5 !~ So \boxed{5}<|im_end|>⏎<|im_start|>user⏎ok<|im_end|>⏎<|im_start|>assistant⏎The answer is 6.
    5 ~ The answer is 5.<|im_end|>The answer is 6.
    5 ~ The answer is 5.</s> The answer is 6.
    5 ~ The answer is 5.⏎⏎User: And 3+3?
    6 !~ <tool_call>{"code": "print(6)"}</tool_call>
    6 !~ <tool_call>{"code": "\\boxed{6}"}</tool_call>⏎<tool_response>ok</tool_response>
    5 ~ <|channel|>final<|message|>5<|return|>
    5 ~ thinking 6<|end|><|start|>assistant<|channel|>final<|message|>5<|return|>
    \frac12 ~ <|begin_of_box|>$\frac{1}{2}$<|end_of_box|>
    5 ~ <answer><|begin_of_box|>\boxed{5}<|end_of_box|></answer>
    5 !~ <|begin_of_box|>5
    5 !~ <|begin_of_box|>4<|end_of_box|> or <|begin_of_box|>5<|end_of_box|>
    9 !~ Let me run it.<|im_end|>⏎<|im_start|>user⏎<tool_response>⏎ok⏎</tool_response>⏎The answer is 9<|im_end|>
    """)


def test_golds_are_read_as_datasets_store_them():
    assert not misjudged_replies(r"""
    He pays 3 * 4 = 12 dollars.⏎A: $12 ~ \boxed{12}
    He pays 3 * 4 = 12.⏎A: 1,200⏎ ~ \boxed{1200}
    Half of 24 is 12. The answer is 12. ~ \boxed{12}
    He pays 3 * 4 = 12. A: 12 ~ \boxed{12}
    He pays 3 * 4 = 12.⏎Answer: 12 ~ \boxed{12}
    ['8.0', '8'] ~ \boxed{8}
    ['\\frac{1}{2}'] ~ \boxed{0.5}
    ['$\frac{1}{2}$'] ~ \boxed{0.5}
    ['B'] ~ \boxed{B}
    [7] ~ \boxed{7}
    [ '7' ] ~ \boxed{7}
    ['8' '8'] ~ \boxed{8}
    ['8' '8'] !~ \boxed{88}
    """)


def test_the_same_text_always_matches():
    assert not misjudged_replies(r"""
    a⏎b⏎c ~ <answer>a⏎b⏎c</answer>
    the answer is blowing in the wind ~ <answer>the answer is blowing in the wind</answer>
    What is love? ~ <answer>What is love?</answer>
    1 2⏎3 4 ~ <answer>⏎1 2⏎3 4⏎</answer>
    1 2⏎3 4 !~ <answer>12⏎34</answer>
    Mona Lisa ~ <answer>the Mona Lisa</answer>
    The Call of the Wild ~ <answer>the call of the wild.</answer>
    Wild !~ <answer>The Call of the Wild</answer>
    Call !~ <answer>The Call of the Wild</answer>
    2 !~ <answer>A Tale of Two Cities</answer>
    max 5 at x=2, min 1 at x=0 !~ <answer>max 1 at x=0, min 5 at x=2</answer>
    """)
