"""The closed lists of words that bear on a number's value. All are in lower case."""

import re

NUMBER_WORDS = {
    **{word: n for n, word in enumerate("zero one two three four five six seven eight nine ten eleven twelve".split())},
    **{word: n for n, word in enumerate("thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split(), 13)},
    **{word: 10 * n for n, word in enumerate("twenty thirty forty fifty sixty seventy eighty ninety".split(), 2)},
    **{word: n for n, word in enumerate("零一二三四五六七八九十")},
    "两": 2,
}

_ORDINALS = """third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth
    sixteenth"""
DENOMINATORS = {word + ending: n for n, word in enumerate(_ORDINALS.split(), 3) for ending in ("", "s")} | {"half": 2}

_SCALES = {
    10: "十 십",
    12: "dozen dutzend docena docenas douzaine douzaines dúzia dúzias dozzine дюжины дюжин",
    10**2: """hundred hundreds hundert cien ciento cientos cento honderd ratus trăm yüz сто сотни сотен सौ 百 백 ร้อย
        centaines centenas""",
    10**3: """thousand thousands grand tausend tsd mil mille milliers mila duizend tusen tysiąc tysiące tysięcy tys
        ribu nghìn ngàn тысяча тысячи тысяч тыс тисяч тисячі हज़ार हजार ألف آلاف الف هزار ہزار พัน 千 천 仟 milhares
        millares migliaia tisíc tisíce tuhatta ezer tusind mii elfu libo bin אלף אלפים হাজার ஆயிரம் వేలు χιλιάδες""",
    10**4: "万 萬 만 หมื่น vạn",
    10**5: "lakh lakhs lac lacs लाख แสน লাখ লক্ষ لاکھ லட்சம் లక్షలు",
    10**6: """million millions mln mn mio millionen millón millon millones milhão milhões milione milioni miljoen
    miljoner millioner miljoonaa millió milioane milionů milion miliony milionów milyon juta triệu миллион миллиона
    миллионов млн мільйон мільйони мільйонів مليون ملايين میلیون मिलियन মিলিয়ন ล้าน מיליון εκατομμύριο εκατομμύρια""",
    10**7: "crore crores करोड़ কোটি کروڑ கோடி కోట్లు",
    10**8: "亿 億 억",
    10**9: """billion billions bn bln milliarde milliarden mrd milliard milliards miliardo miliardi bilhão bilhões
    miljard miliard miliardy miliardów milyar miliar tỷ tỉ миллиард миллиарда миллиардов млрд مليار میلیارد
    अरब बिलियन מיליארד""",
    10**12: "trillion trillions billionen billón billones trilhão trilhões triliun триллион триллиона триллионов 兆 조",
    10**15: "quadrillion",
}
SCALES = {word: scale for scale, words in _SCALES.items() for word in words.split()}

# Words that make another value of the number after them, as in "twice 7" or "the cube of 3".
BEFORE_A_NUMBER = frozenset(
    """negative minus plus half twice double triple thrice square cube root reciprocal inverse opposite negation log
    logarithm sine cosine tangent factorial power third thirds quarter quarters fourth fifth tenth times than least
    most moins menos meno negativo минус 负 負 零下 根号 分之 大于 小于 至少 至多 超过 マイナス 마이너스
    exceeds divisible multiple differs wurzel quadratwurzel raíz raiz racine radice cuadrada quadrada carrée
    quadrata корень ルート 루트 eksi âm negatif mal fois veces mitad moitié hälfte половина سالب ناقص ऋण ลบ""".split()
)
# Words that make another value of the number before them, as in "7 squared" or "3 fifths".
AFTER_A_NUMBER = frozenset(
    """squared cubed factorial doubled tripled halved negated plus minus divided multiplied raised mod modulo root pi
    half halves twentieths hundredths thousandths
    millionths tens choose remainder onwards cuadrado carré quadrat квадрате 折 半 又 以上 以下 分之 次方 的平方 的立方
    的倒数 的相反数 이상 이하
    的阶乘 倍根号 二乗 乗 제곱 factorials negativo половиной buçuk setengah rưỡi""".split()
) | {word for word in DENOMINATORS if word.endswith("s")}
# Words that say which way a quantity goes. They are part of an answer, and no counted noun.
DIRECTIONS = frozenset(
    """north south east west northeast northwest southeast southwest up down upward upwards downward downwards
    forward forwards backward backwards inward inwards outward outwards eastwards westwards northwards southwards
    right above below clockwise counterclockwise anticlockwise increase decrease gain loss profit rise fall drop
    higher lower larger smaller greater less fewer more faster slower earlier later before after ago positive
    negative imaginary bc bce ad 增加 减少 上升 下降 盈利 亏损 东 西 南 北 左 右 顺时针 逆时针""".split()
)
# Words that doubt a value, or that show a sentence. No noun phrase holds one.
DOUBTS = frozenset(
    """not no never nor neither except excluded false incorrect impossible invalid maybe perhaps possibly probably
    than least most is are was were be has have can will would but so then if unless because since which that we it
    let wait etc dozens wrong fails falsch faux errado incorrecto sbagliato неверно yes tau theta alpha beta
    phi infinity nicht не 不是 不对 不到 不止
    不可能 错误 是""".split()
)
# Words that say nothing of the value, before it and after it.
LEADING_WRAPPING = frozenset(
    """approximately approx about roughly around exactly simply therefore thus indeed clearly definitely actually just
    still again probably likely 约 大约""".split()
)
TRAILING_WRAPPING = frozenset("approximately approx exactly total altogether all each only left remaining 左右".split())
DIMENSIONS = frozenset("old long tall wide high deep thick".split())  # they say what a unit measures
IRREGULAR_PLURALS = frozenset(
    """people children men women teeth mice geese sheep fish deer cattle dice oxen cacti radii foci loci data aircraft
    salmon trout shrimp moose bison goldfish candy fruit staff bacteria nuclei quanta""".split()
)
ALTERNATIVES = frozenset(
    """or maybe perhaps possibly oder ou o oppure lub veya atau hoặc или либо або أو یا या
    或 或者 还是 または 또는 혹은""".split()
)
COPULAS = frozenset("is are was were be equals equal 是 为".split())

OPERATIONS = BEFORE_A_NUMBER | AFTER_A_NUMBER
ALL = frozenset({*NUMBER_WORDS, *SCALES}).union(
    OPERATIONS, DIRECTIONS, DOUBTS, ALTERNATIVES, LEADING_WRAPPING, TRAILING_WRAPPING
)

_SCALE_STEM = re.compile(
    r"(?:mi|bi|tri)l+(?:[ijh]?[oóõ]|[ij]?ard)|(?:мил|міль|трил)л?[иіьйя]|tausend|hundert|тыс|тис|εκατομμ|δισεκ|χιλιάδ"
)


def is_scale(word: str) -> bool:
    """Also for a form that is not listed. Its size is then unknown, but it is not taken for a counted noun."""
    return word in SCALES or _SCALE_STEM.match(word) is not None
