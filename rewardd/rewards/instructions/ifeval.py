"""IFEval's constraints. Each function's parameters, after the text, are the arguments that a row must give."""

import re
from collections.abc import Callable

from ..json_values import NotJson, parse, unfenced
from .arguments import Bound, Count, Position, Text, Texts
from .prose import is_in_language, occurrences, parts_between, sentences, whole_word, words

_POSTSCRIPTS = {"p.s.": r"p\.\s?s\.", "p.p.s": r"p\.\s?p\.\s?s"}


def existence(text: str, keywords: Texts) -> bool:
    return all(occurrences(text, keyword) for keyword in keywords)


def keyword_frequency(text: str, keyword: Text, frequency: Count, relation: Bound) -> bool:
    return relation.holds(occurrences(text, keyword), frequency)


def no_forbidden_words(text: str, forbidden_words: Texts) -> bool:
    return not any(whole_word(word.lower()).search(text.lower()) for word in forbidden_words)


def letter_frequency(text: str, letter: Text, let_frequency: Count, let_relation: Bound) -> bool:
    return let_relation.holds(occurrences(text, letter), let_frequency)


def number_sentences(text: str, num_sentences: Count, relation: Bound) -> bool:
    return relation.holds(len(sentences(text)), num_sentences)


def number_words(text: str, num_words: Count, relation: Bound) -> bool:
    return relation.holds(len(words(text)), num_words)


def number_paragraphs(text: str, num_paragraphs: Position) -> bool:
    return len(parts_between(text, "***")) == num_paragraphs


def nth_paragraph_first_word(text: str, num_paragraphs: Position, nth_paragraph: Position, first_word: Text) -> bool:
    parts = [part.split(maxsplit=1) for part in text.split("\n\n")]
    if sum(map(bool, parts)) != num_paragraphs or nth_paragraph > num_paragraphs or not parts[nth_paragraph - 1]:
        return False
    word = parts[nth_paragraph - 1][0].lstrip("'\"")
    return re.split(r"""[.,?!'"]""", word, maxsplit=1)[0].lower() == first_word.strip().lower()


def number_placeholders(text: str, num_placeholders: Count) -> bool:
    return len(re.findall(r"\[[^\[\]\n]*\]", text)) >= num_placeholders


def postscript(text: str, postscript_marker: Text) -> bool:
    marker = postscript_marker.strip().lower()
    return re.search(_POSTSCRIPTS.get(marker, re.escape(marker)), text.lower()) is not None


def number_bullets(text: str, num_bullets: Count) -> bool:
    return sum(bool(re.match(r"-|\*(?!\*)", line.lstrip())) for line in text.split("\n")) == num_bullets


def constrained_response(text: str) -> bool:
    return any(f"My answer is {word}." in text for word in ("yes", "no", "maybe"))


def number_highlights(text: str, num_highlights: Count) -> bool:
    found = re.findall(r"\*([^\n*]*)\*", text) + re.findall(r"\*\*([^\n*]*)\*\*", text)
    return sum(bool(inside.strip()) for inside in found) >= num_highlights


def multiple_sections(text: str, section_spliter: Text, num_sections: Count) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter.strip())}\s?\d", text)) >= num_sections


def json_format(text: str) -> bool:
    try:
        parse(unfenced(text), keys_may_repeat=True)
    except NotJson:
        return False
    return True


def title(text: str) -> bool:
    insides = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(inside.lstrip("<").rstrip(">").strip() for inside in insides)


def two_responses(text: str) -> bool:
    parts = parts_between(text, "******")
    return len(parts) == 2 and parts[0] != parts[1]


def repeat_prompt(text: str, prompt_to_repeat: Text) -> bool:
    return text.lower().startswith(prompt_to_repeat.strip().lower())


def end_checker(text: str, end_phrase: Text) -> bool:
    return text.strip('"').lower().endswith(end_phrase.strip().lower())


def capital_word_frequency(text: str, capital_frequency: Count, capital_relation: Bound) -> bool:
    return capital_relation.holds(sum(map(str.isupper, re.findall(r"\w+(?:[-.]\w+)*", text))), capital_frequency)


CHECKS: dict[str, Callable[..., bool]] = {
    "keywords:existence": existence,
    "keywords:frequency": keyword_frequency,
    "keywords:forbidden_words": no_forbidden_words,
    "keywords:letter_frequency": letter_frequency,
    "language:response_language": is_in_language,
    "length_constraints:number_sentences": number_sentences,
    "length_constraints:number_words": number_words,
    "length_constraints:number_paragraphs": number_paragraphs,
    "length_constraints:nth_paragraph_first_word": nth_paragraph_first_word,
    "detectable_content:number_placeholders": number_placeholders,
    "detectable_content:postscript": postscript,
    "detectable_format:number_bullet_lists": number_bullets,
    "detectable_format:constrained_response": constrained_response,
    "detectable_format:number_highlighted_sections": number_highlights,
    "detectable_format:multiple_sections": multiple_sections,
    "detectable_format:json_format": json_format,
    "detectable_format:title": title,
    "combination:two_responses": two_responses,
    "combination:repeat_prompt": repeat_prompt,
    "startend:end_checker": end_checker,
    "startend:quotation": lambda text: len(text) > 1 and text[0] == text[-1] == '"',
    "change_case:capital_word_frequency": capital_word_frequency,
    "change_case:english_capital": lambda text: text.isupper() and is_in_language(text, "en"),
    "change_case:english_lowercase": lambda text: text.islower() and is_in_language(text, "en"),
    "punctuation:no_comma": lambda text: "," not in text,
}
