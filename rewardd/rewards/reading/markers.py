"""Finds the markers of stated answers, such as "The answer is", and tells how each stands in its sentence."""

import enum
import itertools
import re
from collections.abc import Iterator

_MOST_TRIED = 12

# Each entry is the word for "answer", less a first letter that has two cases, and the verb that may follow it.
_OTHER_LANGUAGES = {
    **{"espuesta": "es la|es", "esposta": "é", "isposta": "è", "éponse": "est", "ntwort": "ist|lautet"},
    **{"awaban": "adalah", "evap": "", "Jibu": "ni", "jibu": "ni", "áp án": "là", "dpowiedź": "to", "válasz": ""},
    **{"твет": "—", "ідповідь": "—", "πάντηση": "είναι", "תשובה": "היא", "الإجابة": "هي", "الجواب": "هو"},
    "ntwoord": "is",
    **{"उत्तर": r"है|(?=\(?[A-J\d])", "উত্তর": "হলো?", "సమాధానం": "", "คำตอบ": "คือ", "答え": "は", "正解": "は", "답": "은"},
}
_IN_ANOTHER_LANGUAGE = "|".join(
    rf"{noun}(?:nya)?(?: (?:final|corre[ck]t|corrett|giust|yang benar)\w?)?"
    rf"[* ]{{0,3}}(?:[:：]|(?:{verb or ':'})(?-i:(?![a-z])))"
    for noun, verb in _OTHER_LANGUAGES.items()
)
# The words that can be a marker are looked for as literals, from the end, and only then is their context matched.
_WORDS = ("nswer", "NSWER", "option", "choice", "答案", "故选", "####", "\nA:")
_ENDING = 300  # characters. Only there are the other languages' many words looked for.
_MARKER = re.compile(
    r"(?P<english>(?:nswer|option|choice)s?[* ]{0,4}(?:(?P<colon>[:：=]|(?<![nNeE] )[-–](?=[* ]* )|—)"
    r"|(?:to (?:[\w']+ ){1,6}?)?(?:is|are|(?:would|should|must|will) be)\b"
    r"(?! (?:\w+ly |indeed |also )?"
    r"(?:correct|right|consistent|valid|reasonable|the same|asked|supposed|expected|worth)\b))"
    r"|nswer(?<=final answer)(?=[* ]{0,4}(?:\n|\Z|[-\d$\\→⇒]))|nswer(?= (?-i:\(?[A-J]\)?)[.*]*[ \t]*(?:\n|\Z)))"
    r"|故选|答案(?:】|[*\s]{0,3}[是为:：])|(?P<line>####(?<![^\n]####)(?!#)|\nA:(?![^\n]{0,200}\n+B:))"
    rf"|(?P<foreign>{_IN_ANOTHER_LANGUAGE})",
    re.IGNORECASE,
)
# What may come before the noun. In "a wrong answer = -2" or "each answer is worth 5" it is no marker.
_OWN = "final correct right best exact numerical simplified short only true actual required desired likely most".split()
_LEAD = re.compile(
    rf"(?:(?:[^\w\s]|\n|\A|\d|\b(?:the|my|our|means|so|thus|hence|therefore|and|then|final))[\s_]*"
    rf"(?:(?:{'|'.join(_OWN)})[ _])*a|\b(?:correct|right|best) )\Z",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(
    r"(?:\b(?:if|whether|suppose|assume|unless|not|cannot|never|doubt|mistake to|wrong to)\b|n['’]t )[^,.:;\n]*\Z", re.I
)

_CORRECTING = "no wait oops sorry actually correction oh hmm edit rather".split()
CORRECTS = rf"{'|'.join(_CORRECTING)}|(?:up)?on (?:reflection|second thoughts?)|scratch that"
_CONCLUDING = "so thus hence therefore but final correct".split()
_FILLERS = frozenset(
    """a the my our i we think believe guess mean means which that and then or maybe perhaps yes okay ok well now
    finally overall in conclusion summary again indeed""".split()
).union(_OWN, _CORRECTING, _CONCLUDING)
_SENTENCE_START = re.compile(r"(?s).*(?:[.!?][*\"”$]*\s|[\n。]|\\\])")
_CORRECTS = re.compile(rf"\W*(?:{CORRECTS})\b|.*\b(?:I|my)\b.* (?:mis|error|wrong)", re.IGNORECASE)
_CONDITION = re.compile(
    r"\b(?:if|when|unless|suppos\w+|assum\w+|provided|otherwise|for \W*(?:\w*\W*[=<>\d]|example|instance))"
    r"|\A\W*(?:(?:si|se|wenn|falls|sonst|если|eğer|jika|nếu)\b|如果|若|假[如设]|もし|만약|यदि|अगर|ถ้า)",
    re.IGNORECASE,
)
# A circumstance, as in "with labelled seats". The text after an option's label may say anything.
_QUALIFIED = re.compile(r"(?!\W*[A-J][.):]).*? (?:for|with(?:out)?|under|in (?:the|that|this|an?)|according) ")
_GOVERNS = re.compile(r"\A\W*(?:suppose|assume)\b|[:,：，][* ]*\Z", re.IGNORECASE)
_UNREAL = re.compile(
    r"\bif (?!(?:we|you|I) (?!had|were|\w+ed\b)).*\b(?:were|had|would|\w+ed)\b|^\W*(?:had|were) "
    r"|(?<!\bI )(?<!\bwe )(?<!\bme )\b(?:think|say|believe|claim|guess)s?\b",
    re.IGNORECASE,
)


class Standing(enum.IntEnum):
    """How a stated answer stands in its sentence, from the weakest claim to the strongest."""

    UNREAL = enum.auto()  # "If repeats were allowed, ..." or "Some think ..."
    CONDITIONAL = enum.auto()  # "For n = 3, ..."
    EMBEDDED = enum.auto()  # after any other words
    ALONE = enum.auto()  # a sentence by itself
    EMPHATIC = enum.auto()  # also called final, or a correction


def markers_backwards(text: str, after: int) -> Iterator[re.Match[str]]:
    """The markers past a position, from the last to the first."""
    for position in itertools.islice(_words_backwards(text, after), _MOST_TRIED):
        if marker := _MARKER.match(text, position):
            lead = text[max(position - 60, 0) : position]
            if not marker["english"] or (_LEAD.search(lead) and not _SUPPOSED.search(lead)):
                yield marker


def standing_of(marker: re.Match[str], claim: str) -> tuple[Standing, int]:
    """How the marker stands, given the claim that follows it, and where its sentence starts."""
    window = max(marker.start() - 200, 0)
    start = stop.end() if (stop := _SENTENCE_START.match(marker.string, window, marker.start())) else window
    lead = marker.string[start : marker.start()]
    words = re.findall(r"\w+", lead.lower())
    is_alone = _FILLERS.issuperset(words) if marker["english"] else len(words) <= 5 and not re.search(r"\d", lead)
    if not is_alone and _UNREAL.search(f"{lead} {marker[0]}"):
        return Standing.UNREAL, start
    if _CONDITION.search(lead) or ((not marker["colon"] or " if " in claim[:9]) and _CONDITION.search(claim, 0, 200)):
        return Standing.CONDITIONAL, start
    clause = re.findall(r"\w+", re.split(r"[,;:]", lead)[-1].lower())
    is_plain = _FILLERS.issuperset(clause)
    if (_CORRECTS.match(lead) and not _QUALIFIED.match(" ".join(["", *clause]))) or (is_plain and "final" in clause):
        return Standing.EMPHATIC, start
    if start > window and _is_under_a_condition(marker.string[window:start].rstrip(), lead):
        return Standing.CONDITIONAL, start
    is_concluded = is_plain and "would" not in marker[0] and any(word in _CONCLUDING for word in clause)
    is_alone = is_alone and bool(marker["colon"] or not _QUALIFIED.match(claim, 0, 200))
    return Standing.ALONE if is_alone or is_concluded else Standing.EMBEDDED, start


def _is_under_a_condition(before: str, lead: str) -> bool:
    """Whether the line or the sentence before runs on into this one, and sets a condition."""
    previous = before[stop.end() :] if (stop := _SENTENCE_START.match(before)) else before
    if not (_GOVERNS.search(previous) or lead.startswith("the")) or _CORRECTS.match(previous):
        return False
    is_a_step = re.search(r"\b(?:we|I)\b", previous)  # "If we add the second, we get:"
    return bool(_UNREAL.search(previous) or (_CONDITION.search(previous) and not is_a_step))


def _words_backwards(text: str, after: int) -> Iterator[int]:
    positions = {word: position for word in _WORDS if (position := text.rfind(word, after)) >= 0}
    start = max(after, len(text) - _ENDING)
    ending = text[start:]
    positions |= {word: start + ending.rfind(word) for word in _OTHER_LANGUAGES if word in ending}
    while positions and positions[word := max(positions, key=positions.__getitem__)] >= 0:
        yield positions[word]
        positions[word] = text.rfind(word, after, positions[word])
