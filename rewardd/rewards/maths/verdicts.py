"""Reads Yes, No, True or False out of a text that also gives the reason."""

import re

from ..reading import sentences, stances

_TYPE = re.compile(r"\\(?:text[a-z]*|math(?:rm|bf))\{|[{}*$]")
_OPENS = re.compile(
    r"\W*(?:(?:so|thus|therefore|hence)\W+)?(\w+)(?:[\"'_ ]*(?:[,.;:!—–(\n]|- |\Z)| (?=because|since|as ))",
    re.IGNORECASE,
)
_CLOSES = re.compile(r"(?:\bis|\bare|['’]s)(?: indeed| always| therefore)? (true|false)\W*\Z", re.IGNORECASE)
_BY_CASES = re.compile(r"(?:\A|[,.;\n] ?|and |but )(\w+)[,:]? (?:if|when|for|otherwise)\b")
_DOUBT = re.compile(r"\A\W*or\b|\b(?:wait|actually|maybe|perhaps|possibly|whether|depends)\b", re.IGNORECASE)


def verdict_in(text: str, verdicts: tuple[str, ...]) -> str | None:
    """Which of the two words the text or its closing sentence gives. All of it if it gives each for some cases."""
    if not verdicts or (text := _TYPE.sub("", text)).isalpha():
        return None
    if {word.lower() for word in _BY_CASES.findall(text[-300:])}.issuperset(verdicts):
        return text
    closing = sentences.closing(text).sentence
    said = {_opening_verdict(part, verdicts) for part in (text, closing)}
    claim = stances.without_asides(closing)
    if (closes := _CLOSES.search(claim)) and not re.search(r"\b(?:if|or|suppose|assume)\b", claim, re.IGNORECASE):
        lead = claim[: closes.start()]
        said.add(None if _DOUBT.search(lead) or stances.asserted(lead) != lead else closes[1].lower())
    said &= set(verdicts)
    return said.pop() if len(said) == 1 else None


def _opening_verdict(text: str, verdicts: tuple[str, ...]) -> str | None:
    if not (opening := _OPENS.match(text)) or (word := opening[1].lower()) not in verdicts:
        return None
    reason, other = text[opening.end() :], verdicts[word == verdicts[0]]
    # The other word is a verdict too where it stands by itself. In "there is no remainder" it does not.
    gives_the_other = re.search(rf"(?<!not )(?<!not be )\b{other}\b(?!(?<!yes) [a-z])", reason, re.IGNORECASE)
    return None if gives_the_other or _DOUBT.search(reason) or stances.refuses(reason) else word
