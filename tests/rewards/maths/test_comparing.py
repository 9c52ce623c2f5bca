"""Tables of (gold, boxed answer): what matches, and what must not."""

import pytest

from rewardd.rewards.reply import Reply
from tests.rewards.calling import accuracy
from trainer_client import Result


def table(text):
    return [tuple(side.strip() for side in line.split(" ~ ")) for line in text.strip().splitlines()]


SAME = table(r"""
2\sqrt{3} ~ \sqrt{12}
2\sqrt{3} ~ 2√3
0.5 ~ \frac12
2.5 ~ ２．５
(1, -2) ~ （１，－２）
(-\infty, \infty) ~ \text{all real numbers}
\text{All real numbers} ~ \mathbb{R}
0.5 ~ {1 \over 2}
0.5 ~ \sin{\pi \over 6}
\pi ~ \approx 3.14159
5 ~ \text{The answer is } 5
5 ~ \color{red}{5}
5 ~ x^* = 5
5 ~ \text{Area}_{ABC} = 5
2i ~ 2\sqrt{-1}
3, 4 ~ 3.5 \pm 0.5
x = 1, y = 2 ~ \begin{cases} x = 1 \\ y = 2 \end{cases}
\frac{3}{4} ~ \frac{6}{8}
\frac{3}{4} ~ ¾
-\frac{3}{4} ~ \frac{-3}{4}
-\frac{3}{4} ~ −0.75
-2.5 ~ -2\frac{1}{2}
2.5 ~ 2½
5 ~ \frac{10}{2}
5 ~ 5.00
5 ~ +5
5 ~ 5.
7 ~ 007
5 ~ \text{five}
25 ~ \text{twenty-five}
1234 ~ 1,234
1234.5 ~ \$1,234.50
-5 ~ -\$5
1,234 ~ 1234
900,\!000 ~ 9 \times 10^5
3e-7 ~ 3 \times 10^{-7}
3e-7 ~ 3 × 10⁻⁷
0.0000003 ~ 3E-7
1024 ~ 2^{10}
120 ~ 5!
20 ~ \binom{6}{3}
20 ~ {6 \choose 3}
3 ~ \log_2 8
2 ~ \log 100
-2 ~ \sqrt[3]{-8}
\frac{1}{2} ~ \sin 30^\circ
\frac{1}{2} ~ \cos(\pi/3)
-1 ~ e^{i\pi}
\frac13 ~ 0.\overline{3}
\frac16 ~ 0.1\overline{6}
\frac13 ~ 0.333333
0.333333 ~ \frac13
\pi ~ 3.14159
\pi ~ π
2\pi ~ 2*pi
1.41421356 ~ \sqrt2
6.02214e23 ~ 6.022141 \times 10^{23}
\frac{\sqrt{2}}{2} ~ \frac{1}{\sqrt{2}}
1+\sqrt{2} ~ \sqrt{3+2\sqrt{2}}
2^{2023} ~ 2 \cdot 4^{1011}
\frac{1}{45!} ~ \frac{46}{46!}
e^{-1000} ~ \frac{1}{e^{1000}}
3+4i ~ 4i+3
3.0 - 4.0i ~ 3-4\mathrm{i}
\frac{1}{2}+\frac{1}{2}i ~ \frac{1+i}{2}
52_8 ~ 52_{8}
35 ~ 35\%
35\% ~ 35
0.35 ~ 35\%
7/20 ~ 35 \text{ percent}
35\% ~ 0.35
\frac13 ~ 33.3333\%
5 ~ 5 \text{ cm}
5 ~ 5\,\mathrm{m}
5 ~ 5 cm
5 ~ 5 \text{ m/s}^2
5 ~ 5 \text{ square units}
5 ~ 5 \text{ red apples}
5 ~ 5 \text{ min}
5 \text{ apples} ~ 5
1 \text{ box} ~ 1 \text{ boxes}
5 \text{ cm}^2 ~ 5 \text{ square centimeters}
5 \text{ mph} ~ 5 \text{ miles per hour}
5 \text{ m} ~ 5m
2gh ~ 2\,g\,h
12 m ~ 12 \text{ meters}
\$5 ~ 5 \text{ dollars}
30^\circ ~ 30 \text{ degrees}
30 ~ 30°
-4 ~ -4^\circ \text{C}
8000000 ~ 8 \text{ million}
2500000 ~ \$2.5 \text{ million}
15 ~ 15^{\text{th}}
12 ~ \textbf{(C) } 12
x**2 + 2*x + 1 ~ (x+1)^2
exp(x) ~ e^x
log(x) + C ~ \ln x + C
x**2 + C ~ x^2 + c
\frac{x^2-1}{x-1} ~ x+1
\sin 2x ~ 2\sin x\cos x
1 ~ \sin^2 x + \cos^2 x
\sqrt{x^2} ~ |x|
\sqrt{x}\sqrt{y} ~ \sqrt{xy}
2\ln x ~ \ln x^2
\arcsin x ~ \sin^{-1} x
n ~ \lfloor n/2 \rfloor + \lceil n/2 \rceil
\binom{n}{2} ~ \frac{n(n-1)}{2}
(n+1)! ~ (n+1) n!
2^{n+1} ~ 2 \cdot 2^n
(-1)^{n+2} ~ (-1)^n
abc ~ c b a
\alpha + \beta ~ β + α
a_1 + a_2 ~ a_{2} + a_{1}
2*Integral(x*cos(x), x) + C ~ 2x\sin x + 2\cos x + C
3 ~ x = 3
x = 3 ~ 3
x = 3 ~ 3 = x
16 ~ m + n = 16
6 ~ 3 + 3 = 6
6 ~ x = 2 \cdot 3 = 6
6 ~ \text{Area} = 6
\frac13 ~ \frac13 \approx 0.33
\frac{1+\sqrt{97}}{8} \approx 1.36 ~ \frac{\sqrt{97}+1}{8}
y = 2x + 3 ~ 2x + 3
y = 2x + 3 ~ 4x - 2y + 6 = 0
y = 2x + 3 ~ x = \frac{y-3}{2}
xy = 1 ~ y = \frac{1}{x}
f(x) = x + 1 ~ y = 1 + x
f(z) = z^2 ~ f(x) = x^2
f(x) = 1 ~ f(x) = 1 \text{ for all } x \in \mathbb{R}
2x ~ \frac{dy}{dx} = 2x
(1, 2) ~ \left(1, \frac{4}{2}\right)
(1, 2) ~ (x, y) = (1, 2)
(1, 2) ~ x = 1, y = 2
(2, 251, 252) ~ (2,251,252)
x = 1, y = 2 ~ y = 2, x = 1
1, 2, 3 ~ 3, 1, \text{ and } 2
1, 2 ~ x = 2 \text{ or } x = 1
1, 2 ~ x_1 = 2, x_2 = 1
1, 2 ~ \text{maximum} = 2, \text{minimum} = 1
$1$,$234$ ~ 234, 1
\{1, 2\} ~ \{2, 1\}
\{1, 2\} ~ 2, 1
\{1, 2\} ~ x \in \{2, 1\}
\{-2\} ~ -2
\emptyset ~ \{\}
(1,2),(3,4) ~ (3,4), (1,2)
\pm 3 ~ -3, 3
1 \pm \sqrt{2} ~ x = 1 - \sqrt2, x = 1 + \sqrt2
\frac{-1 \pm \sqrt5}{2} ~ -\frac12 \pm \frac{\sqrt5}{2}
0.5 ~ 0.5 \text{ or } \frac12
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ~ \begin{bmatrix} 1 & 2 \\ 3 & 8/2 \end{bmatrix}
\begin{pmatrix} 1 \\ 2 \end{pmatrix} ~ (1, 2)
\begin{pmatrix} 1 \\ 2 \end{pmatrix} ~ \frac12 \begin{pmatrix} 2 \\ 4 \end{pmatrix}
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ~ [[1, 2], [3, 4]]
(1, 2, 3) ~ [1, 2, 3]
[1, 2) ~ 1 \le x < 2
[1, 2) ~ \{x \mid 2 > x \geq 1\}
(1, 2) ~ 1 < x < 2
x > 3 ~ (3, +\infty)
x > 3 ~ 3 < x
x \in [-2, 7] ~ [-2, 7]
2a - 5 > 0 ~ a > 2.5
(-\infty, 1) \cup (3, \infty) ~ x < 1 \text{ or } x > 3
(-\infty, 1) \cup (3, \infty) ~ (3, ∞) ∪ (-∞, 1)
x \neq 2 ~ (-\infty, 2) \cup (2, \infty)
x \neq 2 ~ \mathbb{R} \setminus \{2\}
(1, 3) ~ x > 1 \text{ and } x < 3
(-\infty, \infty) ~ \mathbb{R}
a < b < c ~ c > b > a
\infty ~ +\infty
C ~ c
A ~ A 12
C ~ \text{(C) } 12
C ~ C. \text{Paris}
(B) ~ \textbf{B}
\text{Evelyn} ~ evelyn
yes ~ \text{Yes}
\text{east} ~ \text{East.}
\text{no solution} ~ \text{No solution}
\text{4:30 p.m.} ~ 4:30 \text{ PM}
4:30 PM ~ 16:30
4:30 ~ 04:30
5:8 ~ 5 : 8
1:2:3 ~ 2:4:6
9^{9^{9^9}} ~ 9^{9^{9^{9}}}
\sum_{k=1}^{n} k^2 ~ \sum_{k=1}^{n} k \cdot k
\int_0^1 x \, dx ~ \frac12
""")

DIFFERENT = table(r"""
2\sqrt{3} ~ 2
2 ~ 2\sqrt{3}
5 ~ -5
12 ~ 1 2
\frac{17}{5} ~ 32/5
3 ~ 2.9999999
1000000 ~ 1000001
1234567 ~ 1.23457e6
\frac13 ~ 0.33333
\frac13 ~ 0.333334
\pi ~ 3.14
\pi ~ \frac{355}{113}
1e-30 ~ 2e-30
0 ~ e^{-1000}
e^{-1000} ~ e^{-1001}
\sqrt2 ~ \sqrt2 + 10^{-200}
\pi \cdot 10^{200} ~ \pi \cdot 10^{200} + 1
262537412640768744 ~ e^{\pi\sqrt{163}}
1, 234 ~ 1,234
1 ~ \frac{0}{0}
\infty ~ -\infty
35 ~ 3500\%
35\% ~ 0.35\%
35\% ~ 3500
5 ~ 5x
5 ~ 5m
5 ~ 5 m
5 ~ 5\text{x}
5 ~ 5\mathrm{e}
5 ~ 5\text{i}
5 ~ 5\pi
5 ~ 5 \text{ pi}
2 n ~ 2
3mg ~ 3
5 ~ 5 \text{ squared}
5 ~ 5 \text{ factorial}
5 ~ 5 \text{ is wrong}
5 ~ \text{not } 5
5 ~ \text{negative } 5
5 ~ 5 \text{ or more}
5 ~ 5 \text{ and a half}
5 ~ 5 \text{ thousand}
5 ~ 5 \text{ hundredths}
5 ~ 5!
5 ~ 5 \text{ times two}
5 ~ 5 \text{ less}
5 ~ > 5
5 ~ x > 5
5 ~ x \neq 5
5 ~ 5 +
5 ~ 5 \unknown
5 \text{ cm} ~ 5 \text{ m}
1 \text{ m} ~ 100 \text{ cm}
5 \text{ cm}^2 ~ 5 \text{ cm}
5 \text{ apples} ~ 5 \text{ oranges}
\$5 ~ 5 \text{ cents}
\frac{\pi}{6} ~ 30^\circ
265 ~ 49+216
156 ~ 12 \times 13
12 ~ 144 \div 12
\frac56 ~ \frac12 + \frac13
4+i ~ (3+2i)+(1-i)
55 ~ \sum_{k=1}^{10} k
\frac{x^2}{2} ~ \int x \, dx
x ~ \sqrt{x^2}
5 - x ~ |x - 5|
xy ~ |xy|
x ~ \lfloor x \rfloor
\lfloor n/2 \rfloor ~ \lfloor (n-1)/2 \rfloor
\lfloor n/2 \rfloor ~ n/2
x + y ~ 2x
R - r ~ r - R
x^2 + C ~ x^2
f(a + b) ~ f(a) + f(b)
Integral(x*cos(x), x) + C ~ x\sin x - \cos x + C
6 ~ 2 + 3 = 6
6 ~ x = 5 = 6
6 ~ 1 = 2 = 3 = 6
x = 6 ~ x = 5 = 6
6 ~ 5 \approx 6
7 ~ 2x + 1 = 7
x = 3 ~ y = 3
x = 3 ~ x^2 = 9
y = 2x + 3 ~ y = 2x - 3
y = 2x + 3 ~ x = x
y = 2x + 3 ~ 3
x + y - 1 = 0 ~ 0
(1, 2) ~ (2, 1)
(1, 2) ~ (1, 2, 3)
(1, 2) ~ \{1, 2\}
(1, 2) ~ x = 2, y = 1
x = 1, y = 2 ~ x = 2, y = 1
1, 2 ~ 2
1, 2 ~ 1, 2, 3
1, 2 ~ 1, 1
2 ~ 1, 2
2 ~ \{1, 2\}
2 ~ \pm 2
1 \pm \sqrt2 ~ 1 + \sqrt2
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ~ \begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix}
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ~ (1, 2, 3, 4)
[1, 2) ~ [1, 2]
[1, 2] ~ (1, 2)
[1, 2] ~ 1, 2
x > 3 ~ x \ge 3
x > 3 ~ y > 3
x > 3 ~ -x > -3
x > 3 ~ 3
(-\infty, 1) \cup (3, \infty) ~ x > 3
(3, 1) ~ 5 < x < 2
C ~ D
C ~ \text{C or D}
C ~ (C), (D)
B ~ B C D
C ~ C + 1
\text{listen} ~ \text{silent}
no ~ on
yes ~ \text{yes or no}
\text{even} ~ \text{not even}
4:20 ~ 0.2
4:20 ~ 1:5
4:30 \text{ PM} ~ 4:30 \text{ AM}
\frac58 ~ 5:8
5:8 ~ 8:5
1:2 ~ 0:0
9^{9^{9^9}} ~ 9^{9^{9^8}}
\sum_{k=1}^{n} k^2 ~ \sum_{k=1}^{n} k^3
\int_0^1 x \, 2So the total is 4234, 1dx ~ \frac12
""")


def verdict(gold, answer, **options):
    return accuracy(Reply(rf"So \boxed{{{answer}}}."), gold, **options)


@pytest.mark.parametrize(("gold", "answer"), SAME)
def test_an_equal_answer_is_paid(gold, answer):
    assert verdict(gold, answer) == Result(1.0, answer=answer)


@pytest.mark.parametrize(("gold", "answer"), DIFFERENT)
def test_a_different_answer_is_refused_with_what_was_read_and_why(gold, answer):
    result = verdict(gold, answer)
    reward, read, detail = result.reward, result.answer, result.detail
    assert (reward, read) == (0.0, answer)
    assert detail


@pytest.mark.parametrize(
    ("gold", "answer", "reward"),
    [
        ("x^2 - 1", "-1 + x^2", 1),
        ("x^2 - 1", "(x-1)(x+1)", 0),
        ("x^2 + 2x", "x^2 + x + x", 0),
        ("(x-1)(x+1)", "(1+x)(x-1)", 1),
        ("(x-1)(x+1)", "x^2 - 1", 0),
        ("2(x-3)(x+4)", "(2x-6)(x+4)", 0),
        ("(x+1)^2", "(x+1)(x+1)", 1),
        ("x(x-1)(x+1)", "x(x^2-1)", 0),
        ("x^2/2 + 1/2", r"\frac{1}{2}x^2 + 0.5", 1),
    ],
)
def test_form_same_asks_for_the_golds_expansion_or_factors(gold, answer, reward):
    assert verdict(gold, answer).reward == 1
    assert verdict(gold, answer, form="same").reward == reward


@pytest.mark.parametrize(
    ("gold", "answer", "reward"),
    [(r"\pi", "3.14", 1), (r"\pi", "3.1", 0), ("3e6", "3.01e6", 1), ("1e-9", "0", 0), ("(1.5, 2)", "(1.501, 2)", 1)],
)
def test_rel_tol_loosens_numbers(gold, answer, reward):
    assert verdict(gold, answer, rel_tol=0.01).reward == reward
