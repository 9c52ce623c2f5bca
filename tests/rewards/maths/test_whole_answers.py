"""The first rule, on boxed answers. Each line is a gold, then ~ or !~, then an answer."""

from tests.rewards.maths.tables import misjudged_boxed


def test_a_gold_that_only_starts_with_a_capital_is_no_choice():
    assert not misjudged_boxed(r"""
    A e^{x} !~ A e^{2x}
    I R !~ I
    H_2O !~ H
    A \cap B !~ A \cup B
    A, 3 !~ A, 4
    B = 5 !~ B = 6
    B = 5 !~ B
    A (1, 2) !~ A (3, 4)
    A(1, 2) !~ A
    F (x) !~ F (y)
    E (X + Y) !~ E
    C (x+1) !~ C
    A or B !~ A
    A \text{ and } B \text{ are independent} !~ A
    I \text{ and } II !~ I
    A 3 by 3 matrix !~ A
    $B$ wins !~ B
    A' !~ A
    C 2^n !~ C
    A 2^{t/5} !~ A
    A (\theta) !~ A
    G (\alpha + \beta) !~ G
    """)


def test_a_choice_may_have_its_own_text_and_no_other_choice():
    assert not misjudged_boxed(r"""
    C. 12 !~ C. 13
    C. 12 !~ D. 12
    C. 12 ~ C
    C. 12 ~ 12
    (C) Paris ~ C
    C (Paris) ~ C
    C) Paris ~ Paris
    C ~ C (Paris)
    C ~ C: 42
    C ~ \text{C: Paris}
    C !~ C: 4, K: 2
    C !~ C: wrong
    C: 42 !~ C
    B ~ \textbf{(B)}\ \frac{1}{2}
    B ~ \text{B. 5 J}
    B ~ \text{(B) Vitamin C}
    B ~ \text{(B) Both A and C}
    A ~ \text{(A) I and II only}
    A ~ (A)\ 25^\circ C
    A ~ \text{A. True}
    B ~ \text{B. False}
    A !~ A. B. C. D.
    A !~ (A) (B)
    A !~ A/B
    A !~ A) 1 B) 2
    A !~ \text{A. 1, B. 2}
    A !~ \text{(A) or maybe (B)}
    A !~ \text{(A) 12 or B}
    A !~ \text{(A) is incorrect}
    A !~ \text{(A) no, B}
    A !~ \text{(A) but actually C}
    A !~ \text{not A}
    A !~ A^2
    A !~ -A
    G !~ g
    g !~ G
    a !~ A + 0 x
    E !~ e
    I !~ i
    C !~ \text{C) otherwise D}
    C !~ \text{C. If not, then D}
    C !~ \text{C. Wrong}
    C !~ \text{C. The answer is D}
    C !~ \text{C. 5; d. 6}
    """)


def test_several_choices_match_with_any_separator():
    assert not misjudged_boxed(r"""
    AC !~ A
    AC !~ ABC
    AC !~ A or C
    AC ~ C, A
    A, C ~ AC
    A, C ~ \text{A and C}
    ABD ~ A、B、D
    ABD ~ A;B;D
    A C ~ (A)(C)
    BD ~ \text{B}, \text{D}
    BD ~ \{B, D\}
    ACD ~ \text{A \& C \& D}
    ACD ~ A|C|D
    ACD ~ \text{A. C. D.}
    """)


def test_other_runs_of_capitals_are_words():
    assert not misjudged_boxed(r"""
    HHT !~ HTH
    XI !~ IX
    CAB !~ ABC
    ABC !~ CBA
    BAD !~ ABD
    DCBA !~ ABCD
    ABBA !~ BAAB
    HH, HT !~ HH, TH
    \text{RGB} !~ BGR
    H H T !~ T H H
    CO !~ Co
    XIV !~ XVI
    HHT ~ \text{HHT}
    YES ~ yes
    True ~ \text{true}
    Amy ~ \text{amy}
    T, F, T !~ T, T, F
    True, False, True !~ \text{True, True, False}
    yes, no !~ \text{no, yes}
    """)


def test_equations_of_calculus_are_compared_side_by_side():
    assert not misjudged_boxed(r"""
    \lim_{x\to 0} \frac{\sin x}{x} = 1 !~ \lim_{x\to 0} \cos x = 1
    \lim_{x\to 0} \frac{\sin x}{x} = 1 !~ 1 = 1
    \sum_{k=1}^{4} k = 10 !~ \sum_{k=1}^{2} 5 = 10
    \sum_{k=1}^{4} k = 10 !~ 5 + 5 = 10
    \sum_{k=1}^{4} k = 10 !~ \sum_{k=1}^{5} k = 15
    \sum_{k=1}^{4} k = 10 ~ \sum_{j=1}^{4} j = 10
    \sum_{k=1}^{4} k = 10 ~ 10
    \sum_{i=1}^{n} i = \frac{n(n+1)}{2} ~ \sum_{k=1}^{n} k = \frac{n^2+n}{2}
    \int_0^1 2x\,dx = 1 ~ \int_{0}^{1} 2t \, \mathrm{d}t = 1
    \int_0^1 2x\,dx = 1 !~ \int_0^2 2x\,dx = 1
    \int x\,dx = \frac{x^2}{2} + C ~ \int x dx = x^2/2 + C
    \int x\,dx = \frac{x^2}{2} + C !~ \int x dx = x^2 + C
    \frac{d}{dx} x^3 = 3x^2 ~ 3x^2
    \frac{d}{dx} x^3 = 3x^2 ~ \frac{d}{dx}(x^3) = 3 x^{2}
    \frac{d}{dx} x^3 = 3x^2 !~ \frac{d}{dx} x^2 = 2x
    \frac{dy}{dx} = 2 !~ \frac{y}{x} = 2
    \frac{dy}{dx} = 2x ~ 2x
    \frac{dy}{dx} = 2x !~ \frac{dx}{dy} = 2x
    dy/dx = 2 !~ y/x = 2
    \frac{\partial f}{\partial x} = y !~ \frac{\partial f}{\partial y} = y
    \prod_{k=1}^{3} k = 6 !~ \sum_{k=1}^{3} k = 6
    \lim_{x\to 0^+} \frac{1}{x} = \infty !~ \lim_{x\to 0^-} \frac{1}{x} = \infty
    \lim_{n\to\infty} a_n = 3 ~ \lim_{k \to \infty} a_k = 3
    \lim_{n\to\infty} a_n = 3 !~ \lim_{n\to\infty} b_n = 3
    \sum_{n=1}^{\infty} a_n x^n !~ \sum_{k=1}^{\infty} a_n x^k
    \sum_{n=0}^{\infty} \frac{x^n}{n!} ~ \sum_{k=1}^{\infty} \frac{x^{k-1}}{(k-1)!}
    \sum_{n=0}^{\infty} x^n !~ \sum_{n=1}^{\infty} x^n
    \sum_{n=0}^{\infty} x^{2n} !~ \sum_{k=0}^{\infty} x^{3k}
    \sum_{n \geq 0} x^n ~ \sum_{k \geq 0} x^k
    \sum^{\infty}_{n=0} x^n ~ \sum_{k=0}^{\infty} x^k
    \sin^2 x + \cos^2 x = 1 !~ 1 = 1
    \log_2 8 = 3 !~ \log_3 27 = 3
    """)


def test_a_gold_that_is_a_sum_a_limit_or_an_integral_stands_for_its_value():
    assert not misjudged_boxed(r"""
    \sum_{n=1}^{\infty} \frac{1}{n^2} ~ \frac{\pi^2}{6}
    \sum_{n=0}^{\infty} \frac{1}{2^n} ~ 2
    \sum_{n=1}^{\infty} \frac{(-1)^{n+1}}{n} ~ \ln 2
    \sum_{n=0}^{\infty} 2^n !~ -1
    \sum_{k=1}^{10} k^2 ~ 385
    \sum_{k=1}^{n} k ~ \frac{n(n+1)}{2}
    \prod_{k=1}^{5} k ~ 120
    \lim_{x\to 0} \frac{\sin x}{x} ~ 1
    \lim_{n\to\infty} (1+\frac{1}{n})^n ~ e
    \lim_{x\to\infty} x e^{-x} ~ 0
    \lim_{x\to 0} \frac{1-\cos x}{x^2} ~ \frac12
    \int_0^\infty e^{-x} dx ~ 1
    \int_{-\infty}^{\infty} e^{-x^2}\,dx ~ \sqrt{\pi}
    \int_0^1 \frac{1}{\sqrt{x}} dx ~ 2
    \int_0^1 \frac{dx}{1+x^2} ~ \frac{\pi}{4}
    \int_{-1}^1 x\,dx ~ 0
    \int_0^a x\,dx ~ a^2/2
    \int_0^1 \int_0^1 xy \,dx\,dy ~ \frac14
    \int_0^1 x^2 dx ~ 0.333333
    \int_0^1 x^2 dx !~ 0.33
    \frac{d}{dx} \sin x ~ \cos x
    \int 2x \, dx ~ x^2 + C
    """)


def test_math_verify_reads_what_the_own_parser_cannot():
    assert not misjudged_boxed(r"""
    \begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix} ~ -2
    \begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix} !~ 2
    \det\begin{pmatrix} a & b \\ c & D \end{pmatrix} ~ aD - bc
    \det\begin{pmatrix} a & b \\ c & D \end{pmatrix} !~ ad - bc
    \Gamma(5) ~ 24
    \sqrt{\pi} ~ \Gamma(1/2)
    17 \bmod 5 ~ 2
    2 !~ 17 \bmod 5
    -2 !~ \begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix}
    \begin{pmatrix} 1 \\ 2 \end{pmatrix} ~ \begin{pmatrix} 1 & 2 \end{pmatrix}^T
    \begin{pmatrix} 1 \\ 2 \end{pmatrix} ~ (1, 2)^T
    """)


def test_a_gap_parts_two_equations():
    assert not misjudged_boxed(r"""
    x=2 \quad y=5 ~ y = 5, x = 2
    x=2 y=5 !~ x=9 y=5
    x=2\;y=5 !~ 5
    x=a \quad y=b !~ x=c \quad y=b
    x=2 \\ y=5 !~ x=3 \\ y=5
    x=2, y=5 ~ \begin{aligned} x &= 2 \\ y &= 5 \end{aligned}
    x=2, y=5 ~ \left\{\begin{array}{l} x = 2 \\ y = 5 \end{array}\right.
    x=-2, y=\frac12 ~ x=-2 \qquad y=\frac{1}{2}
    x=2, y=5 ~ x = 2 \quad \text{and} \quad y = 5
    x=2, y=5 ~ x = 2,\ \quad y = 5
    5 !~ x=2 \quad y=5
    5 !~ x = 2y = 5 z
    6 !~ x = 2 y = 6
    x = 2 \hspace{1cm} y = 3 ~ x=2, y=3
    x=2, y=3 ~ x = 2 \enspace y = 3
    x=2, y=3 ~ x = 2 \newline y = 3
    """)


def test_named_values_keep_their_names():
    assert not misjudged_boxed(r"""
    y_1=1, y_2=2 !~ y_1=2, y_2=1
    x_1=1, x_2=2 ~ x_1=2, x_2=1
    x_1=1, x_2=2, x_3=3, y=1 !~ x_1=1, x_2=2, x_3=4, y=1
    x_1=1, y_1=2 !~ x_1=2, y_1=1
    x_0=1, x_5=2 !~ x_0=2, x_5=1
    x_1=1, x_2=2 !~ x_3=1, x_4=2
    a_1=3, a_2=7 ~ a_2=7, a_1=3
    a_1=3, a_2=7 ~ 3, 7
    a_1=3, a_2=7 !~ 7, 3
    P(A)=0.2, P(B)=0.3 !~ P(A)=0.3, P(B)=0.2
    f(-1)=2, f(1)=3 !~ f(-1)=3, f(1)=2
    f(1)=5 !~ f(2)=5
    g(3)=1 !~ g(6)=2
    f'(1)=5 !~ f(1)=5
    \text{min}=1, \text{max}=2 !~ \text{min}=2, \text{max}=1
    \text{min}=1, \text{max}=2 ~ \text{max}=2, \text{min}=1
    \text{mean: } 3, \text{median: } 4 !~ \text{mean: } 4, \text{median: } 3
    \sin x = 1, \cos x = 0 !~ \sin x = 0, \cos x = 1
    P(X=1)=0.2, P(X=2)=0.8 !~ P(X=1)=0.8, P(X=2)=0.2
    P(X=1)=0.2 ~ 0.2
    E(X_1 X_2)=4.25 ~ \frac{17}{4}
    x=2, y=3 ~ (x, y) = (2, 3)
    (x,y)=(2,3) ~ x=2, y=3
    (x,y)=(2,3) ~ y=3, x=2
    (2,3) !~ y=2, x=3
    (a) 5 (b) 7 !~ (a) 7 (b) 5
    (a) 5; (b) 7 ~ 5, 7
    (1) 5; (2) 7 ~ 5, 7
    (1) 5; (2) 7 !~ 14, 5
    """)


def test_an_approximation_must_be_the_value_rounded():
    assert not misjudged_boxed(r"""
    \sqrt2 !~ \sqrt2 \approx 1.42
    \sqrt2 ~ \sqrt2 \approx 1.41
    1.45 !~ \sqrt2 \approx 1.45
    \pi \approx 3.14 !~ \pi \approx 3.2
    \pi \approx 3.14 !~ 3.15
    \pi \approx 3.14 ~ 3.14
    e \approx 2.718 !~ e \approx 2.8
    x \approx 2.72 !~ x \approx 2.7
    f(2) \approx 0.766 !~ f(2) \approx 0.79
    \frac13 ~ \frac13 \approx 33.3\%
    5 \text{ m} \approx 16.4 \text{ ft} !~ 6 \text{ m} \approx 16.4 \text{ ft}
    5 \text{ m} = 500 \text{ cm} !~ 6 \text{ m} = 500 \text{ cm}
    """)


def test_units_differ_by_prefix_case_and_power():
    assert not misjudged_boxed(r"""
    5 \text{ km} !~ 5 \text{ mm}
    5\,\mu\text{m} !~ 5\text{ m}
    5\,\mu m !~ 5\,mm
    5 mW !~ 5 MW
    5 \text{ Mb} !~ 5 \text{ MB}
    5 \text{ ms} !~ 5 \text{ m/s}
    5 \text{ ms} !~ 5 \text{ mS}
    5 \text{ nF} !~ 5 \text{ pF}
    5 \text{ k}\Omega !~ 5 \text{ M}\Omega
    5 \text{ k}\Omega ~ 5 \text{ kiloohms}
    5 \text{ MeV} !~ 5 \text{ meV}
    5 \text{ Pm} !~ 5 \text{ pm}
    5 \text{ PW} !~ 5 \text{ pW}
    5 \text{ fluid ounces} !~ 5 \text{ ounces}
    5 \text{ light years} !~ 5 \text{ years}
    5 \text{ metric tons} !~ 5 \text{ tons}
    5 \text{ square feet} !~ 5 \text{ feet}
    5 \text{ kilowatt hours} !~ 5 \text{ kilowatts}
    5 \text{ kWh} ~ 5 \text{ kilowatt-hours}
    5 \text{ m/s} !~ 5 \text{ m/s}^2
    5 \text{ m/s} ~ 5 \text{ m s}^{-1}
    5 \text{ N m} ~ 5 \text{ N}\cdot\text{m}
    5厘米 !~ 5毫米
    5千克 !~ 5克
    5立方米 !~ 5平方米
    5平方千米 !~ 5平方米
    5小时 !~ 5分钟
    5千米 ~ 5\text{ km}
    5平方厘米 ~ 5\text{ cm}^2
    5 ~ 5千米/时
    5 ~ 5\text{个}
    5元 !~ 5万元
    5海里 !~ 5公里
    5角 !~ 5分
    25^\circ C !~ 25^\circ F
    25 \text{ K} !~ 25^\circ\text{C}
    5 \text{ километров} !~ 5 \text{ метров}
    7 \text{ ms}^{-1} ~ 7 \text{ m/s}
    7 \text{ square units} !~ 7 \text{ cubic units}
    7 千瓦 !~ 7 千瓦时
    7 \text{ km/h left} !~ 7 \text{ km/h}
    """)


def test_words_after_a_unit_must_agree():
    assert not misjudged_boxed(r"""
    30^\circ \text{N} !~ 30^\circ \text{S}
    5 \text{ m up} !~ 5 \text{ m down}
    5 \text{ units left} !~ 5 \text{ units right}
    5 \text{ N to the left} !~ 5 \text{ N to the right}
    5 \text{ m left} !~ 5 \text{ m}
    \$5 \text{ profit} !~ \$5 \text{ loss}
    20\% \text{ increase} !~ 20\%
    20 !~ 20\% \text{ decrease}
    5 \text{ mol O}_2 !~ 5 \text{ mol N}_2
    5 \text{ g of salt} !~ 5 \text{ g of sugar}
    300 \text{ BC} !~ 300 \text{ AD}
    5 \text{ years older} !~ 5 \text{ years younger}
    3 \text{ more apples} !~ 3 \text{ fewer apples}
    3 \text{ apples} !~ 3 \text{ fewer apples}
    5 \text{ red balls} !~ 5 \text{ blue balls}
    5 \text{ feet long} !~ 5 \text{ feet wide}
    40 \text{ m/s north} ~ 40\,\mathrm{m/s}\ \text{North}
    """)


def test_formulas_are_tried_past_their_constants():
    assert not misjudged_boxed(r"""
    \lceil n/500 \rceil !~ 1
    \min(n, 10^6) !~ n
    \min(x, -5000) !~ -5000
    |x - 5000| !~ 5000 - x
    \sqrt{(x-9000)^2} !~ 9000 - x
    \gcd(n+5, 2027) !~ 1
    \gcd(2n+1, 1009) !~ 1
    \gcd(n, 4054) !~ \gcd(n, 2)
    \text{lcm}(n, 2027) !~ 2027 n
    \lfloor \sqrt{n}/300 \rfloor !~ 0
    \lfloor \log_{1000} n \rfloor !~ 0
    \lfloor 0.001 n \rfloor !~ 0
    \lfloor n/2^{20} \rfloor !~ 0
    \lfloor (n+1)/2024 \rfloor !~ \lfloor n/2024 \rfloor
    \lfloor n/100/100 \rfloor !~ 0
    \lfloor n/11! \rfloor !~ 0
    \max(a, b, 9999) !~ 9999
    n \bmod 1000 !~ n
    x + e^{-5000} !~ x
    \binom{n}{100000} !~ 0
    \lfloor n/10^{100} \rfloor !~ 0
    \lfloor n/2024 \rfloor ~ \lfloor 2n/4048 \rfloor
    \max(x, 5000) ~ \frac{x+5000+|x-5000|}{2}
    \binom{n}{200} ~ \binom{n+1}{201} - \binom{n}{201}
    \lfloor \log_{10} n / 5 \rfloor !~ 0
    \gcd(2n + 3, 2027) !~ 1
    \lfloor 1.001 n \rfloor !~ n
    \lfloor \sqrt[10]{n} \rfloor !~ 1
    """)


def test_a_list_of_intervals_is_not_its_union():
    assert not misjudged_boxed(r"""
    (0,1), (2,3) !~ (0,1) \cup (2,3)
    [0,1], [2,3] !~ [0,1] \cup [2,3]
    (0,1) \cup (2,3) !~ (0,1), (2,3)
    [0,5], [1,2] !~ [0,5], [1,3]
    [0, 2], [1, 3] !~ [0, 3]
    x \ge 4, x \ge 1 !~ x \ge 9, x \ge 1
    x \ge 4, y \ge 1 !~ x \ge 4, y \ge 2
    \mathbb{R}, [3,\infty) !~ \mathbb{R}
    x < 5, x > 1, x > 0 !~ 1 < x < 5
    (-\infty,\infty), [3,\infty) ~ \mathbb{R}, [3, +\infty)
    x \geq -3, x \neq 0 ~ [-3, 0) \cup (0, \infty)
    [0, \infty), [2, \infty) !~ [2, \infty), [0, \infty)
    x \ne 0, 1 ~ x \ne 0, x \ne 1
    """)


def test_scale_words_are_part_of_the_number():
    assert not misjudged_boxed(r"""
    7 !~ 7 \text{ Milliarden}
    7 !~ 7 \text{ milhões}
    7 !~ 7 \text{ миллионов}
    7 !~ 7 \text{ тысяч}
    7 !~ 7 \text{ lakh}
    7 !~ 7 \text{ triệu}
    7 !~ 7 \text{ mil}
    7 !~ 7 \text{ Mio.}
    7 !~ 7 \text{ bin}
    7 !~ 7 \text{ miljoonaa}
    7 !~ 7 \text{ milliers}
    7 !~ 7 \text{ millardos}
    7 !~ 7 \text{ milionu}
    7 !~ 7 \text{ миллионам}
    7 !~ 7 \text{ εκατομμύρια}
    7 !~ 7 مليون
    7 !~ 7 लाख
    7 !~ 7百万
    7 !~ 7k
    7 !~ \$7\text{M}
    7000000 ~ 7 \text{ Millionen}
    7000000 ~ 7百万
    30000000 ~ 3千万
    35000 ~ 3万5千
    35000 ~ 3.5万
    200000000 ~ 2億
    50000 ~ 5만
    205 ~ \text{two hundred and five}
    25 ~ 二十五
    12 ~ 十二
    -7 ~ \text{negative seven}
    7.5 ~ 7 \text{ and a half}
    2.5 \text{ million} ~ 2,500,000
    4 !~ 4 \text{ tisíc}
    4 !~ 4 \text{ אלף}
    4 !~ 4 \text{ מיליון}
    4 !~ 4 \text{ লাখ}
    4 !~ 4 \text{ কোটি}
    4 !~ 4 \text{ milhares}
    4000000 ~ 4 \text{ Mio. Euro}
    4000 ~ 4 \text{ bin}
    """)


def test_a_gold_may_have_its_unit_in_brackets():
    assert not misjudged_boxed(r"""
    9 (apples) ~ 9 \text{ apples}
    9 (apples) !~ 9 \text{ pears}
    9 (apples) !~ 8
    9 (km) !~ 9 \text{ m}
    9 (m) ~ 9
    9 (cm^2) ~ 9
    9 (cm2) ~ 9
    9 (mph) ~ 9
    9 (km/h) ~ 9
    9 (miles per hour) ~ 9
    3/4 (cup) ~ 0.75
    1 1/2 (cups) ~ 1.5
    9 (T-shirts) ~ 9
    9 (quarters) ~ 9
    9 (more books) ~ 9
    9 (times) ~ 9
    9 (third graders) ~ 9
    9 (children's books) ~ 9
    9 (money) ~ 9
    9 (g) ~ 9
    9 (%) ~ 9
    9 (°C) ~ 9
    9 (degrees Fahrenheit) ~ 9
    9 (boys and girls) ~ 9
    9 (square units) ~ 9
    9 (cans) ~ 9
    9 (M&Ms) ~ 9
    14 (dollars) ~ \$14
    14 (dollars) ~ \$14.00
    1,200 (people) ~ 1200
    9 !~ 9 (x)
    9 !~ 9 (\text{or more})
    9 !~ 9 (\text{million})
    9 !~ 9 (\text{wrong})
    9 !~ 9 (\text{negative})
    9 !~ 9 (\text{maybe } 10)
    12 ($) ~ 12
    12 (dozen) ~ 12
    12 (halves) ~ 12
    1 (can) ~ 1
    12 (2-liter bottles) ~ 12
    3:30 (p.m.) ~ 3:30 \text{ PM}
    3 (half dollars) ~ 3
    3 (3rd graders) ~ 3
    3 (pages, in total) ~ 3
    """)


def test_digits_and_separators_of_other_countries_are_read():
    assert not misjudged_boxed(r"""
    0.125 ~ 0{,}125
    1234 ~ 1{,}234
    -3.5 ~ -3{,}5
    3.14159 ~ 3{,}14159
    3.5 ~ 3{,}5\,\text{cm}
    1234.5 ~ 1.234{,}5
    375 !~ 3{,}75
    42 ~ ४२
    42 ~ ๔๒
    4.2 ~ ٤٫٢
    42 ~ ۴۲
    12345678 ~ 1,23,45,678
    1000000 ~ 1'000'000
    1000000 ~ 1.000.000
    5,25,125 ~ 125, 25, 5
    1234.56 ~ 1.234,56
    2.5 ~ 2,5
    1234567 ~ 1~234~567
    12500 ~ 12\text{,}500
    """)


def test_compound_units_are_read():
    assert not misjudged_boxed(r"""
    8.3 ~ 8.3\,\mathrm{J\,mol^{-1}\,K^{-1}}
    8.3 ~ 8.3\ \mathrm{kg\cdot m/s^2}
    8.3 ~ 8.3\,\mathrm{W/(m^2\cdot K)}
    8.3 ~ 8.3\,\frac{\text{m}}{\text{s}}
    8.3 ~ 8.3\,\mathrm{\frac{J}{mol\cdot K}}
    8.3 ~ 8.3\,\mathrm{\mu s}
    8.3 ~ 8.3 \, \mu\Omega
    8.3 ~ 8.3\,\mathrm{k\Omega}
    8.3 ~ 8.3\,\Omega\cdot\text{m}
    8.3 ~ 8.3 \Omega
    8.3 ~ 8.3 µF
    8.3 ~ 8.3\,\mathring{A}
    8.3 ~ 8.3\,\text{°C}
    8.3 ~ 8.3\,^\circ\text{C/min}
    8.3 ~ 8.3\,\text{s}^{-1}
    8.3 ~ 8.3\,\text{g/cm}^3
    8.3 ~ 8.3\text{ g/cm³}
    8.3 ~ 8.3\,\text{mol/L}
    8.3 ~ 8.3 \text{ sq. ft.}
    8.3 ~ 8.3 \text{ units}^2
    8.3 ~ 8.3 \text{ rev/min}
    8.3 ~ 8.3\,\text{L·atm/(mol·K)}
    3 \times 10^8 ~ 3\times10^{8}\,\mathrm{m/s}
    4.2 ~ 4.2\,\mathring{\text{A}}
    4.2 ~ 4.2\,\overset{\circ}{A}
    4.2 ~ 4.2\,\text{MeV}/c^2
    4.2 ~ 4.2\,\text{u}
    4.2 ~ 4.2\,\text{D}
    4.2 ~ 4.2\,\text{mm Hg}
    4.2 ~ 4.2\,\text{arcsec}
    4.2 ~ 4.2\,\text{Gyr}
    4.2 ~ 4.2\,\text{kVA}
    4.2 ~ 4.2\,\text{dBm}
    4.2 ~ 4.2\,\text{ksi}
    4.2 ~ 4.2\,\text{gauss}
    4.2 ~ 4.2\,\text{mEq/L}
    4.2 ~ 4.2\,\text{bpm}
    4.2 ~ 4.2\,\text{mpg}
    4.2 ~ 4.2\,\text{t}
    4.2 ~ 4.2\,\text{kgm/s}
    4.2 ~ 4.2\,\frac{\text{J}}{\text{mol}\cdot\text{K}}
    4.2 ~ 4.2\,\frac{\mathrm{kg}}{\mathrm{m}^{3}}
    4.2 ~ 4.2\,\upmu\text{m}
    4.2 ~ 4.2\,\text{\textmu m}
    4.2 ~ 4.2\,\si{m/s}
    4.2 ~ 4.2\,{\rm m/s}
    4.2 ~ 4.2\text{ cu ft}
    4.2 ~ 4.2\text{ EUR}
    5 ~ 5\,\mathrm{aJ}
    5 ~ 5\,\mathrm{zJ}
    5 ~ 5\,\mathrm{u}
    5 ~ 5\,\mathrm{D}
    5 ~ 5\,\mathrm{photons} \mathrm{~s}^{-1}
    5 ~ 5\,\text{electrons}/\mathrm{m}^3
    5 ~ 5\,\mathrm{molecule}^{-1}
    5 ~ 5\,\mathrm{G}
    5 ~ 5\,\mathrm{min}^{-1}
    5 ~ 5\,\text{sec}^{-1}
    5 ~ 5\,\mathrm{bohr}
    5 ~ 5\,\mathrm{cP}
    """)


def test_labels_quotes_and_arbitrary_constants_are_wrapping():
    assert not misjudged_boxed(r"""
    36 ~ \text{(D) } 36
    36 ~ (D)\ 36
    36 ~ \text{D: } 36
    36 ~ \textbf{D.}\ 36
    36 !~ \text{D. } 35
    58 ~ '58'
    58 ~ "58"
    58 ~ ‘58’
    y=cx^2 ~ y=cx^2 \quad (c \text{ is an arbitrary constant})
    f(x)=ax+b ~ f(x)=ax+b \text{ for some constants } a, b
    f(x)=ax+b ~ f(x)=ax+b, \text{ where } a \text{ and } b \text{ are constants}
    f(x)=x+c ~ f(x)=x+c,\ c\in\mathbb{R}
    f(x)=x+c ~ f(x)=x+c \text{ for any real number } c
    f(x)=x+c ~ f(x)=x+c \text{ for some } c \in \mathbb{R}
    f(x)=x+c ~ f(x)=x+c \text{ for a constant } c
    f(x)=x+c ~ f(x)=x+c \text{ for some constant } c \in \mathbb{R}
    f(x)=x+c ~ f(x)=x+c \text{ for some } c
    x^2+C ~ x^2+C, \text{ where } C \text{ is the constant of integration}
    f(x)=x+c !~ f(x)=x+c \text{ for some constant } c > 0
    f(x)=x !~ f(x)=x \text{ for } x > 0
    f(x)=cx ~ f(x) = cx \text{ (c constant)}
    f(x)=cx ~ f(x) = cx \text{ with } c \text{ an arbitrary constant}
    """)


def test_recurring_decimals_and_other_spellings_are_read():
    assert not misjudged_boxed(r"""
    1/6 ~ 0.1\dot{6}
    1/7 ~ 0.\dot{1}4285\dot{7}
    41/333 ~ 0.\dot{1}\dot{2}\dot{3}
    4/3 ~ 1.\dot3
    1/3 ~ 0.\bar{3}
    0.3 !~ 0.\dot{3}
    0 !~ 0.(3)
    21 ~ 21\text{st}
    2 ~ 2^\text{nd}
    y \ne 2 ~ y \not= 2
    y \ne 2 ~ y!=2
    120 ~ 5!=120
    x \le 2 ~ x ≦ 2
    \frac12 ~ 1⁄2
    \sqrt2 ~ 2^{.5}
    \frac{1}{2} ~ \nicefrac{1}{2}
    2/3 ~ 0.6̇
    2/3 ~ 0.6̅
    2/3 ~ 0.666...
    2/3 ~ 0.6666\ldots
    x \ne 3 ~ x =/= 3
    \frac12 ~ \sfrac{1}{2}
    \frac12 ~ \text{one half}
    \frac23 ~ \text{two thirds}
    \frac23 ~ \text{two-thirds}
    5 ~ \large 5
    5 ~ \mathtt{5}
    5 ~ \texttt{5}
    5 ~ \textsf{5}
    """)


def test_case_counts_in_variables():
    assert not misjudged_boxed(r"""
    T !~ t
    2R !~ 2r
    \Omega !~ \omega
    mv^2 !~ MV^2
    Mgh !~ mgh
    mc^2 !~ mC^2
    y = Ax !~ y = ax
    Rate !~ Tare
    x^2 + 1 !~ X^2 + 1
    """)


def test_words_that_alter_a_number_are_not_dropped():
    assert not misjudged_boxed(r"""
    5 !~ 5 \text{ or so, not sure}
    5 !~ \text{at least } 5
    5 !~ 5 \text{ at most}
    5 !~ 5^+
    5 !~ 5\ldots
    5 !~ 5 \text{ thirds}
    5 !~ 5 \text{ times larger}
    5 !~ 5 \text{ degrees below zero}
    5 !~ 5 \text{ to the power of n}
    5 !~ 5以上
    5 !~ 5个半
    5 !~ 5的平方
    5 !~ 5折
    5 !~ 5 \text{ неверно}
    5 !~ 5 \text{ в квадрате}
    5 !~ 5 \text{ al cuadrado}
    5 !~ 5 \text{ ist falsch}
    5 !~ 5 \text{ au carré}
    5 !~ 5\text{ xs} y
    5 !~ 5 abs
    3 !~ 3 \text{ hours } 20 \text{ minutes}
    x = 5 !~ x \approx 5 \text{ or } 6
    5 !~ x = 6 \text{ m} = 5 \text{ m}
    5 !~ 5 \text{ elevenths}
    5 !~ 5 \text{ factorials}
    5 !~ 5 \text{ fails}
    5 !~ 5 \text{ é errado}
    5 !~ 5 \text{ の二乗}
    5 !~ 5 \text{ 제곱}
    5 !~ 5 \text{ 的阶乘}
    5 !~ 5 \text{ 倍根号二}
    5 !~ 5 \text{ с половиной}
    5 !~ 5 \text{ buçuk}
    """)
