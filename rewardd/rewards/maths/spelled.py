"""Golds that are not plainly mathematics, and would lose their order or their case if they were computed.

They are dates, ranges, scores, orders, genotypes, chemical formulas and SMILES. Each matches by its spelling.
"""

import functools
import re
import unicodedata

from . import units

_TYPESETTING = re.compile(
    r"\\(?:ce|text(?:bf|it|rm)?|math(?:rm|bf|it|sf)|rm|boxed|left|right|q?quad)(?![a-z])|\\[,;:! ()]|\*\*|[{}$`~\"]"
)
_TWINS = str.maketrans(dict.fromkeys("‐‑‒–—−", "-") | {"⟶": "→", "⋅": "·", "•": "·"})
_SIGNS = {"^\\circ": "°", "^{\\circ}": "°"}
_SIGNS |= {"\\longrightarrow": "→", "\\rightarrow": "→", "\\to": "→", "->": "→", "--": "-", "\\cdot": "·", "\\%": "%"}
_RAISED = re.compile("(?<![⁰¹²³⁴-⁹])(?=[⁰¹²³⁴-⁹])")

_ELEMENTS = frozenset(
    """H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr Nb
    Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au Hg
    Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am""".split()
)
# No formula counts 0 or 1 of an atom, while physics numbers its letters so.
_FORMULA = re.compile(
    r"(?:[_^]\d+){0,2}(?!\d)(?:[A-Z][a-z]?|[()\[\]·]|_?(?:[2-9]|[1-9]\d)(?!\d))+(?:(?:\^\d?|\d)?[-+])?"
)
_SMILES = re.compile(r"(?:Cl|Br|[CNOSPFIHcnos()]|\[\d*[A-Zn][\w@+-]*\]|(?<=[A-Za-z)\]\d])_?\d|[-=#/\\.](?=[A-Zc\[]))+")
_NUMBER = r"\d+(?:[.,/]\d+)*[%°]?"
_ITEM = r"(?:[A-Z]+\d*|[A-Z][a-z]{2,}|[iv]+|\(\d\))"
_ORDERED = re.compile(
    rf"{_NUMBER}(?:-{_NUMBER})+(?:T[\d:]+Z?)?|\d+(?P<suffix>[a-zA-Z])-\d+(?P=suffix)"  # a range, a score or a date
    r"|\d{1,4}/\d{1,2}/\d{2,4}|\d+-[A-Z][a-z]{2,}-\d+"
    rf"|{_ITEM}(?:[-→]{_ITEM}){{2,}}|[a-z](?:[-→][a-z]){{3,}}"  # an order
    r"|[A-Z]{1,2}\^?[-+]|e\^[-+]|(?i:(?:(?P<gene>[a-z])(?P=gene)){2,})"  # a grade, a blood type or a genotype
)
_LABELLED = re.compile(rf"(?P<range>{_NUMBER}(?: ?- ?{_NUMBER})+) ?(?P<label>(?P<word>[^\W\d_]+).*)")
_LABEL = re.compile(r"\(?[A-J][.)] ")
_LONGEST = 300


@functools.lru_cache(maxsize=1024)
def is_spelled(gold: str) -> bool:
    if len(gold) > _LONGEST or gold.removeprefix("-").replace(".", "", 1).isdigit() or _LABEL.match(gold):
        return False
    spelling, _ = split(gold)
    if re.fullmatch(r"[A-J](?:[,;][A-J]){2,}", spelling):  # Choices are listed in the alphabet's order.
        return list(spelling[::2]) != sorted(spelling[::2])
    return "\\ce{" in gold or _ORDERED.fullmatch(spelling) is not None or _is_chemical(spelling)


def keeps_spelled_parts(gold: str, answer: str) -> bool:
    """Whether the answer spells each range and each carbon compound that is an item, a term or a side of the gold."""
    spelling = split(_LABEL.sub("", gold))[0] if re.search(r"C|[-–] ?\d", gold) else ""
    items = [item.strip("()\\") for item in re.split(r"[,;=]|and", spelling)]
    terms = [term.lstrip("0123456789") for item in items for term in item.split("+")]
    parts = [term for term in terms if "C" in term and len(re.findall("[A-Z]", term)) > 2 and _is_chemical(term)]
    items = [item for item in items if not ("/" in item and "-" in item)]  # `x = 1/2-1/3` is a difference.
    parts += [item for item in items if item[:1].isdigit() and _ORDERED.fullmatch(item)]
    spelled = split(answer)[0].replace("_", "") if parts else ""
    return all(part.replace("_", "") in spelled for part in parts)


def split(text: str) -> tuple[str, str]:
    """A text's spelling without its typesetting, and any unit or noun after a range."""
    text = unicodedata.normalize("NFKC", _RAISED.sub("^", text[: 4 * _LONGEST])).translate(_TWINS)
    for written, sign in _SIGNS.items():
        text = text.replace(written, sign)
    text = " ".join(_TYPESETTING.sub("", text.replace("\\$", "")).split()).removesuffix(".")
    labelled = _LABELLED.fullmatch(text)
    spelling, label = labelled.group("range", "label") if labelled and _is_label(labelled) else (text, "")
    return re.sub(r" (?!\d)|(?<!\d) ", "", spelling), label


def _is_label(labelled: re.Match[str]) -> bool:
    """In `6 - 5i` and `3 - 2t` the letter is a factor. In `20-30 m` it is a unit."""
    word = labelled["word"]
    if len(word) == 1 and (" " in labelled["range"] or labelled.start("label") == labelled.end("range")):
        return False
    return units.is_unit_word(word) or (len(word) > 3 and word != "sqrt")


def _is_chemical(spelling: str) -> bool:
    """Whether it is made of elements' symbols in a way that a word or a product of letters is not."""
    spelling = re.sub(r"\((?:aq|[slg])\)", "", spelling)
    symbols = re.findall("[A-Z][a-z]?", spelling)
    if not symbols or (spelling.isalpha() and (spelling.isupper() or len(symbols) == 1)):
        return "c1" in spelling and _SMILES.fullmatch(spelling) is not None
    if _ELEMENTS.issuperset(symbols) and ("→" in spelling or _FORMULA.fullmatch(spelling)):
        return len(symbols) > 1 or len(symbols[0]) > 1 or spelling[0] in "_^" or spelling[-1] in "+-"
    return ("c1" in spelling or ("C" in spelling and len(symbols) > 1)) and _SMILES.fullmatch(spelling) is not None


def is_same(gold: str, answer: str) -> bool:
    """A raised digit is not a lowered one, unless one side is plain text, which cannot show the difference."""
    is_plain = any("^" not in side and "_" not in side for side in (gold, answer))
    scripts = r"[_^]" if is_plain else r"_|\^(?!\d)"
    return re.sub(scripts, "", gold) == re.sub(scripts, "", answer)
