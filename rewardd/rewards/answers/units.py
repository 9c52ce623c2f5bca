"""What may follow a number without being part of it: a known unit, or a counted noun."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

# A line per unit, or units split by "|": its spellings, in the singular.
_TABLE = """
mm millimeter millimetre | cm centimeter centimetre 厘米 | dm decimeter | m meter metre 米 | km kilometer kilometre
nm nanometer | μm micrometer micron | Å angstrom | in inch | ft foot feet | yd yard | mi mile
pc parsec | acre | ha hectare
mg milligram | g gram | kg kilogram kilo | lb pound | oz ounce | ton | tonne
ms millisecond | s sec second 秒 | min minute | h hr hour | day 天 | week | month | yr year | decade | century centurie
mL ml milliliter millilitre | L l liter litre | gal gallon | qt quart | pint | cup | tsp teaspoon | tbsp tablespoon
$ \\$ dollar usd | ¢ cent | € euro | £ | ¥ yuan yen 元 | ₹ rupee | % percent pct
° deg degree 度 | rad radian | C celsius | F fahrenheit | K kelvin
N newton | kN | J joule | kJ | cal calorie | kcal | eV | keV | MeV | erg | W watt | kW kilowatt | kWh
Hz hertz | kHz | MHz | GHz
V volt | A amp ampere | Ω ohm | Pa pascal | kPa | atm | mol mole | dB decibel | byte | kB | MB | GB | rpm | wpm
"""
_UNITS = {spelling: entry.split()[0] for entry in re.split(r"[|\n]", _TABLE) for spelling in entry.split()}
_UNITS |= {"mph": "mi / h", "kph": "km / h", "kmh": "km / h", "cc": "cm ^3"}
_ALSO_PRODUCTS = frozenset("mg ms dm pc ha mi nm cc".split())  # m times g
_POWERS = {"square": "^2", "sq": "^2", "cubic": "^3"}
_POSTFIX_POWERS = {"squared": "^2", "cubed": "^3"}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SCALES |= {"万": 10**4, "亿": 10**8}

# Words that change or doubt a value, and words of a sentence that has not ended. No noun phrase holds one.
_NOT_NOUNS = frozenset(
    """squared cubed factorial root power plus minus divided multiplied over mod modulo doubled tripled halved twice
    negative negated reciprocal half halves third thirds quarter fourth fourths fifth fifths sixths eighths tenths
    hundredths thousandths hundreds thousands millions billions dozens lakh crore pi tau theta alpha beta phi infinity
    imaginary not no never nor neither except excluded wrong false incorrect impossible invalid maybe perhaps possibly
    least most less fewer than above below greater higher lower larger smaller onwards
    is are was were be has have can will would
    but so then if because since which that the we it to by with let wait etc""".split()
)


class Unit(NamedTuple):
    measure: str = ""  # in a canonical spelling
    nouns: frozenset[str] = frozenset()

    def agrees_with(self, other: Unit) -> bool:
        if not any(self) or not any(other):
            return True
        if self.measure or other.measure:
            pair = {self.measure, other.measure}
            return len(pair) == 1 or pair in ({"°", "C"}, {"°", "F"})
        return self.nouns <= other.nouns or other.nouns <= self.nouns


def canonical(word: str) -> str | None:
    if word in _UNITS or len(word) == 1:
        return _UNITS.get(word)
    lower = word.lower()
    stems = (lower, *(lower.removesuffix(end) for end in ("s", "es") if len(lower) > len(end) + 1))
    return next((_UNITS[stem] for stem in stems if stem in _UNITS), None)


def is_unmistakable(letters: str) -> bool:
    """Whether letters in plain italics are a unit, and not a product of variables."""
    return letters not in _ALSO_PRODUCTS and (
        letters in _UNITS
        or letters in ("WPM", "MPH", "RPM", "USD")
        or letters in _POWERS
        or letters in ("lbs", "hrs", "per")
    )


def read_unit(words: Sequence[str]) -> Unit | None:
    """The unit that a suffix's words and signs spell, or None if they are not one."""
    parts: list[str] = []
    nouns: set[str] = set()
    power = ""
    for word, following in zip(words, [*words[1:], ""], strict=True):
        lower = word.lower()
        if lower in _POWERS and following:
            power = _POWERS[lower]
        elif parts and (lower in _POSTFIX_POWERS or word.startswith("^")):
            parts.append(_POSTFIX_POWERS.get(lower, word))
        elif lower in ("per", "/") and following:
            parts.append("/")
        elif lower in ("unit", "units") or (word.startswith("^") and not nouns and len(words) > 1):
            power = ""  # "square units" says no more than a bare number does
        elif (unit := canonical(word)) and not (lower == "in" and following.isalpha()):
            parts += [unit, power] if power else [unit]
            power = ""
        elif word.isalpha() and (len(word) > 1 or not word.isascii()) and lower not in _NOT_NOUNS | SCALES.keys():
            nouns.add(re.sub(r"(?<=[sxh])es$|s$", "", re.sub("ies$", "y", lower)))
        elif word not in (".", "*", "-") or (word != "." and not following):
            return None
    if parts[:1] == ["/"]:  # "5 apples per day" counts apples
        parts = []
    measure = re.sub(r"(\S+) \^-(\d)", r"/ \1 ^\2", " ".join(parts)).replace(" ^1", "").removesuffix(" /")
    return Unit(re.sub(r"^° (?=[CFK]$)", "", measure), frozenset(nouns))


def following(prose: str) -> str:
    """The prose after a quantity, as far as it changes the quantity's meaning: a unit, a scale, "squared"."""
    taken = ""
    for match in re.finditer(r"\s*(/|[a-zA-Z]+[²³]?|.)", prose[:60], re.DOTALL):
        word = match[1].rstrip("²³")
        lower = word.lower()
        modifies = lower in SCALES or lower in (*_POWERS, *_POSTFIX_POWERS, "factorial", "am", "pm")
        if not (modifies or (taken and lower in ("per", "/")) or (canonical(word) and lower not in ("in", "a"))):
            break
        taken += match[0]
    return re.sub(r"\s*(?:\bper|/)$", "", taken)
