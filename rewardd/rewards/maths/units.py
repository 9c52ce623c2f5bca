"""Reads what follows a number: a unit, and a remainder of other words. No unit is ever converted."""

import collections
import enum
import re
from collections.abc import Sequence
from typing import NamedTuple

from . import vocabulary

Unit = frozenset[tuple[str, int]]  # each symbol with its power

# Each entry is a symbol, then its names in the singular. Case counts in a symbol, and not in a name.
_PREFIXES = """T tera | G giga 吉 | M mega 兆 | k kilo 千 | h hecto | d deci 分 | c centi 厘 | m milli 毫 | μ micro 微
    | n nano 纳 | p pico 皮 | f femto"""
_METRIC = """m meter metre 米 | g gram gramme 克 | s second 秒 | L liter litre 升 | mol mole 摩尔 | K kelvin
    | M molar | A ampere amp 安 安培 | V volt 伏 伏特 | W watt 瓦 瓦特 | J joule 焦 焦耳 | N newton 牛 牛顿
    | Pa pascal 帕 | Hz hertz 赫兹 | C coulomb | F farad | Ω ohm 欧 欧姆 | H henry | T tesla | S siemens | Wb weber
    | eV electronvolt | cal calorie 卡 | bar | B byte | bit | Wh 瓦时 | Ah | Bq becquerel | Gy | Sv sievert | Ci curie
    | pc parsec | rad radian 弧度 | Da dalton | bps | lm lumen | lx lux | cd candela | yr | VA | Eq"""
_OTHERS = """in inch 英寸 | ft foot feet 英尺 | yd yard | mi mile 英里 | Å angstrom | AU | ly | acre
    | ha hectare 公顷 | 亩 | lb pound 磅 | oz ounce | ton 吨 | tonne | slug | amu | 斤 | gal gallon | qt quart | pint
    | cup | tsp teaspoon | tbsp tablespoon | min minute 分钟 | h hour hr 小时 | day 天 | week 周 | month 个月
    | yr year 年 | decade | century centurie | $ dollar usd 美元 | ¢ cent | € euro | £ | ¥ yuan yen 元 | ₹ rupee
    | % percent pct | ‰ | ppm | ppb | ° degree deg 度 | C celsius centigrade 摄氏度 | F fahrenheit 华氏度
    | sr steradian | atm atmosphere | torr | psi | mmHg | erg | dyn dyne | hp horsepower | Btu | dB decibel | rpm
    | wpm | rev revolution | knot | lbf | kg kilo 公斤 | km 公里 | μm micron | s sec | € eur | £ gbp | ₹ inr | ¥ rmb cny
    | dBm | ksi | bpm | mpg | debye | arcsec asec
    | arcmin | aJ | zJ | hartree | bohr | cP | u | D | G gauss | t | lightspeed | Cal | nmi 海里
    | KiB | MiB | GiB | TiB"""
_COMPOUNDS = {"mph": "mi / h", "kph": "km / h", "kmh": "km / h", "cc": "cm ^3", "Nm": "N m", "kWh": "kW h"}
_COMPOUNDS |= {"kgm": "kg m", "cu": "cubic"}
_RESPELLED = {"mm Hg": "mmHg", "eV / c": "eV / lightspeed", "ms ^-": "m s ^-"}
_MISSPELT = {"l": "L", "ml": "mL", "Kg": "kg", "KG": "kg", "Km": "km", "KM": "km", "CM": "cm", "KJ": "kJ", "KB": "kB"}


def _entries(table: str) -> list[list[str]]:
    return [entry.split() for entry in table.split("|")]


_SYMBOLS = {
    **{prefix + unit: prefix + unit for prefix, *_ in _entries(_PREFIXES) for unit, *_ in _entries(_METRIC)},
    **{unit: unit for unit, *_ in _entries(f"{_METRIC} | {_OTHERS}")},
    **{"\\$": "$", "um": "μm", "uF": "μF", "ug": "μg"},
    **_MISSPELT,
}
_NAMES = {
    **{
        prefix_name + name: prefix + unit
        for prefix, *prefix_names in _entries(_PREFIXES)
        for unit, *names in _entries(_METRIC)
        for prefix_name in prefix_names
        for name in names
        if name.isascii() == prefix_name.isascii()
    },
    **{name: unit for unit, *names in _entries(f"{_METRIC} | {_OTHERS}") for name in names},
    **{unit: unit for unit, *_ in _entries(_OTHERS) if unit.islower() and len(unit) > 1},
}
_POWERS_BEFORE = {"square": 2, "sq": 2, "cubic": 3, "平方": 2, "立方": 3}
_POWERS_AFTER = {"squared": 2, "cubed": 3}
_DEGREES = [frozenset({("°", 1), (scale, 1)}) for scale in "CF"]
_POWER = re.compile(r"\^-?\d")
_VERBS = frozenset("is are was were has have".split())
_PER = ("/", "per", "每")
_EXTRA = ("more", "additional", "extra")  # "3 more hours" counts hours
_PREPOSITIONS = ("of", "per", "/", "in", "on", "for", "a")

CHINESE_WORDS = frozenset(word for word in (*_NAMES, *_SYMBOLS, *_POWERS_BEFORE, *_PER) if word >= "\u4e00")
ONLY_UPRIGHT = frozenset("uDGt")  # these letters are far more often variables
# In plain italics, other runs of letters are products: `mg` is m times g.
UNMISTAKABLE = frozenset(
    """mm cm km kg mL ml mol mmol Hz kHz MHz GHz kJ MJ kcal cal eV keV MeV GeV kW mW MW GW kWh kPa MPa Pa atm kN mA
    kV mV dB kB MB GB TB in ft yd lb lbs oz gal qt tsp tbsp hr hrs yr yrs min sec mph kph rpm wpm WPM MPH RPM USD rad
    deg sq per psi ppm mmHg""".split()
)

_ALTERING = vocabulary.DOUBTS.union(
    vocabulary.ALTERNATIVES - {"o"}, vocabulary.AFTER_A_NUMBER, {"π"}, filter(str.isascii, vocabulary.NUMBER_WORDS)
)


class Meaning(enum.Enum):
    """What a remainder does to the value before it."""

    COUNTED = enum.auto()  # it only names what is counted, so the other side may leave it out
    DIRECTION = enum.auto()  # "north", "increase"
    ALTERATION = enum.auto()  # "squared", "at least"
    UNKNOWN = enum.auto()


class Label(NamedTuple):
    """All that follows a value."""

    unit: Unit = frozenset()
    remainder: tuple[str, ...] = ()  # the words that are no unit, with nouns in the singular
    meaning: Meaning = Meaning.COUNTED

    @property
    def counts(self) -> bool:
        return self.meaning is Meaning.COUNTED

    @property
    def is_clause(self) -> bool:
        """Whether the remainder looks like the rest of a sentence."""
        has_a_verb = not _VERBS.isdisjoint(self.remainder)
        return self.meaning is Meaning.UNKNOWN or (not self.counts and (has_a_verb or len(self.remainder) > 2))

    @property
    def is_base(self) -> bool:
        return any(symbol.startswith("base_") and symbol != "base_10" for symbol, _ in self.unit)

    @property
    def is_percent(self) -> bool:
        return self.unit == {("%", 1)}


def symbol_of(word: str) -> str | None:
    if word in _SYMBOLS or len(word) == 1:
        return _SYMBOLS.get(word) or _NAMES.get(word)
    lower = word.lower()
    stems = (lower, *(lower.removesuffix(ending) for ending in ("s", "es") if len(lower) > len(ending) + 1))
    return next((_NAMES[stem] for stem in stems if stem in _NAMES), None)


def is_unit_word(word: str) -> bool:
    lower = word.lower()
    return symbol_of(word) is not None or lower in _COMPOUNDS or lower in (*_POWERS_BEFORE, "unit", "units")


def is_plural(noun: str) -> bool:
    return noun in vocabulary.IRREGULAR_PLURALS or (noun.endswith("s") and not noun.endswith(("ss", "us", "is")))


def read_label(pieces: Sequence[str], *, singular: bool) -> Label | None:
    """None unless each piece is part of a unit or a word. A power is one piece, such as `^-2`.

    With `singular`, a noun need not be in the plural to be what is counted.
    """
    spelled = [_COMPOUNDS.get(piece) or _COMPOUNDS.get(piece.lower(), piece) for piece in pieces if piece != "."]
    joined = " ".join(spelled)
    for written, meant in _RESPELLED.items():
        joined = joined.replace(written, meant)
    pieces = joined.split()
    if len(pieces) > 1 and pieces[0].lower() in _EXTRA:
        pieces = pieces[1:]
    unit, length = _leading_unit(pieces)
    words = [piece for piece in pieces[length:] if piece not in ("-", "'", "(", ")")]
    if (words and _POWER.fullmatch(words[0])) or pieces[-1:] in (["-"], ["/"]):
        return None
    if not all(word == "/" or word[0].isalpha() or _POWER.fullmatch(word) for word in words):
        return None
    while words and words[-1].lower() in vocabulary.TRAILING_WRAPPING and not _is_leftward(words, unit):
        words = words[:-2] if words[-2:-1] == ["in"] else words[:-1]
    if not words:
        return Label(unit)
    return Label(unit, tuple(map(_stem, words)), _meaning(words, singular=singular and not unit))


def units_agree(first: Unit, second: Unit) -> bool:
    """A unit on one side alone is ignored. A bare degree sign may stand for either scale of temperature."""
    if not first or not second or first == second:
        return True
    if any(symbol == "unit" for symbol, _ in first | second):  # "square units" may be any unit of area
        return {power for _, power in first} == {power for _, power in second}
    return first | second in _DEGREES


def _leading_unit(pieces: Sequence[str]) -> tuple[Unit, int]:
    """The longest unit that the pieces start with, and how many pieces it takes. All after a `/` is below the line."""
    factors: list[tuple[str, int]] = []
    sign = power = 1
    length = taken = 0
    for index, piece in enumerate(pieces):
        lower, following = piece.lower(), pieces[index + 1 : index + 2]
        raised = int(piece[1:]) if _POWER.fullmatch(piece) else _POWERS_AFTER.get(lower)
        if lower in _POWERS_BEFORE and following:
            power = _POWERS_BEFORE[lower]
        elif lower in _PER:
            sign = -1
        elif piece in ("*", "-", "(") and factors:
            pass
        elif raised and factors:
            factors[-1] = (factors[-1][0], factors[-1][1] * raised)
            length, taken = index + 1, len(factors)
        elif piece == ")" and factors:
            length = index + 1
        elif symbol := "unit" if lower in ("unit", "units") else symbol_of(piece):
            if lower == "in" and following and following[0].isalpha() and following[0].lower() not in _PER:
                break
            factors.append((symbol, sign * power))
            power, length, taken = 1, index + 1, len(factors)
        else:
            break
    powers: collections.Counter[str] = collections.Counter()
    for symbol, exponent in factors[:taken]:
        powers[symbol] += exponent
    if powers.get("unit") == 1:  # "5 units" says no more than a bare number does
        del powers["unit"]
    if any(powers[scale] for scale in "CFK"):
        powers.pop("°", None)
    return frozenset(powers.items()), length


def _is_leftward(words: Sequence[str], unit: Unit) -> bool:
    """ "5 m/s left" is a direction, but "5 dollars left" is what remains."""
    return words[-1].lower() == "left" and (
        words[-2:-1] == ["the"] or any(s in "mN°" or power < 0 for s, power in unit)
    )


def _meaning(words: Sequence[str], *, singular: bool) -> Meaning:
    lower = [word.lower() for word in words]
    if lower[0] in _VERBS:
        return Meaning.UNKNOWN
    is_linked = lower[0] in ("to", "的", "の", "의") or (lower[0] == "times" and lower[1:2] not in ([], ["a"], ["per"]))
    if is_linked or not _ALTERING.isdisjoint(lower) or any(map(vocabulary.is_scale, lower)):
        return Meaning.ALTERATION
    if not "".join(words).isascii():  # other languages' plurals cannot be told
        return Meaning.COUNTED if vocabulary.DIRECTIONS.isdisjoint(lower) else Meaning.DIRECTION
    length = next((index for index, word in enumerate(lower) if word in _PREPOSITIONS), len(words))
    if _POWER.fullmatch(lower[-1]):  # "photons s^-1"
        return Meaning.COUNTED if is_plural(lower[0]) or lower[-1][1] == "-" else Meaning.UNKNOWN
    if lower[-1] in vocabulary.DIRECTIONS or lower[length - 1] in vocabulary.DIRECTIONS or lower[-1] == "left":
        return Meaning.DIRECTION
    if len(lower[-1]) == 1 or lower[-1] in _PREPOSITIONS:
        return Meaning.UNKNOWN
    noun = lower[length - 1]
    is_substance = re.fullmatch(r"(?=.*[a-z\d])(?:[A-Z][a-z]?\d*){2,}", words[length - 1]) is not None
    # German nouns have a capital, and many forms of the plural.
    is_german = len(words) == 1 and re.fullmatch(r"[A-Z][a-z]{3,}(?<!ed)(?<!ly)", words[0]) is not None
    is_measured = not length or noun in vocabulary.DIMENSIONS  # "30 feet of rope", "30 feet long"
    is_counted = is_plural(noun) or singular or is_substance or is_german or is_measured
    return Meaning.COUNTED if is_counted else Meaning.UNKNOWN


def _stem(word: str) -> str:
    """Case is kept where it may tell two substances or symbols apart."""
    if len(word) > 2 and (symbol := symbol_of(word)):
        return symbol
    if len(word) <= 2 or word in _VERBS or not (word[1:].islower() or word.isupper()):
        return "per" if word == "/" else word
    return re.sub(r"es?$|(?<!s)s$", "", re.sub(r"ies?$", "y", word.lower()))
