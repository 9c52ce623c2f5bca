"""The constraints that Ai2's and NVIDIA's training sets add to IFEval's. The parameters have the datasets' names.

Each follows what its prompt asks, since that is all that the policy sees. So words are counted as a reader would.
"""

import itertools
import re
from collections.abc import Callable, Iterator

from . import ifeval
from .arguments import Bound, Count, Position, Text
from .prose import TWINS, has_shape, parts_between, spoken_sentences, spoken_words, unmarked, whole_word


def copy(text: str, prompt_to_repeat: Text) -> bool:
    return text.translate(TWINS).lower() == prompt_to_repeat.translate(TWINS).strip().lower()


def copying_multiple(text: str, prompt_to_repeat: Text, N: Position) -> bool:
    copies = parts_between(text, "******")
    return len(copies) == N and all(copy(part, prompt_to_repeat) for part in copies)


def copy_span(text: str, prompt_to_repeat: Text, n_start: Count, n_end: Count) -> bool:
    return copy(text, prompt_to_repeat[n_start:n_end])


def repeat_phrase(text: str, phrase: Text, small_n: Count) -> bool:
    wanted = spoken_words(phrase)
    runs = [run for line in text.split("\n") for run in _runs(spoken_words(line), wanted)]
    return len(runs) == small_n and all(
        len(run) == len(wanted) and sum(map(str.__ne__, run, wanted)) == 1 for run in runs
    )


def _runs(words: list[str], phrase: list[str]) -> Iterator[list[str]]:
    """The stretches that go from the phrase's first word to its last."""
    start = None
    for index, word in enumerate(words):
        if start is None or (word == phrase[0] and word not in phrase[1:]):
            start = index if [word] == phrase[:1] else None
        elif word == phrase[-1] and (index - start + 1 >= len(phrase) or word not in phrase[1:-1]):
            yield words[start : index + 1]
            start = None


def _count(text: str, keyword: str) -> int:
    return len(whole_word(unmarked(keyword).casefold()).findall(unmarked(text).casefold()))


def word_once(text: str, keyword: Text) -> bool:
    return _count(text, keyword) == 1


def word_frequency(text: str, keyword: Text, frequency: Count, relation: Bound) -> bool:
    return relation.holds(_count(text, keyword), frequency)


def count_increment_word(text: str, keyword1: Text, keyword2: Text) -> bool:
    return _count(text, keyword1) == 1 and _count(text, keyword2) == 2


def exclude_word(text: str, keyword: Text) -> bool:
    return not _count(text, keyword)


def no_adjacent_consecutive(text: str) -> bool:
    initials = (word[0] for word in spoken_words(text))
    return not any(a.isalpha() and b.isalpha() and ord(b) == ord(a) + 1 for a, b in itertools.pairwise(initials))


def palindrome(text: str) -> bool:
    return any(word.isalpha() and len(word) > 1 and word == word[::-1] for word in spoken_words(text))


def keyword_position(text: str, keyword: Text, n: Position, m: Position) -> bool:
    return any(_starts_with(words[m - 1 :], keyword) for words in spoken_sentences(text)[n - 1 : n])


def start_end(text: str) -> bool:
    found = spoken_words(text)
    return len(found) > 1 and found[0] == found[-1]


def _starts_with(words: list[str], keyword: str) -> bool:
    return bool(wanted := spoken_words(keyword)) and words[: len(wanted)] == wanted


def _ends_with(words: list[str], keyword: str) -> bool:
    return bool(wanted := spoken_words(keyword)) and words[-len(wanted) :] == wanted


def first_word_answer(text: str, first_word: Text) -> bool:
    return _starts_with(spoken_words(text), first_word)


def first_word_sentences(text: str, first_word: Text) -> bool:
    return all(_starts_with(words, first_word) for words in spoken_sentences(text) or [[]])


def last_word_answer(text: str, last_word: Text) -> bool:
    return _ends_with(spoken_words(text), last_word)


def last_word_sentences(text: str, last_word: Text) -> bool:
    return all(_ends_with(words, last_word) for words in spoken_sentences(text) or [[]])


def _paragraphs(text: str) -> list[str]:
    return list(filter(spoken_words, parts_between(text.replace("* * *", "***"), "***")))


def counting_composition(text: str, n_sent: Position, n_words: Position) -> bool:
    found = [list(map(len, spoken_sentences(paragraph))) for paragraph in _paragraphs(text)]
    return len(found) == 3 and all(len(lengths) == n_sent and set(lengths) == {n_words} for lengths in found)


def count_unique(text: str) -> bool:
    found = spoken_words(text)
    return len(set(found)) == len(found) > 0


def lowercase_counting(text: str, N: Count) -> bool:
    return sum(map(str.islower, spoken_words(text, keep_case=True))) <= N


def letter_counting(text: str, N: Count, relation: Bound) -> bool:
    return relation.holds(len(re.findall("[a-zA-Z]", text)), N)


def sentence_hyphens(text: str) -> bool:
    joined = re.split(r"(?<=[.!?])-", text)
    return not re.search(r"\s-|-\s", text) and all(len(spoken_sentences(part)) == 1 for part in joined)


CHECKS: dict[str, Callable[..., bool]] = {
    "copy:copy": copy,
    "copy:copying_simple": copy,
    "copy:copying_multiple": copying_multiple,
    "new:copy_span_idx": copy_span,
    "copy:repeat_phrase": repeat_phrase,
    "keywords:word_once": word_once,
    "keywords:word_count_different_numbers": word_frequency,
    "letters:letter_counting2": ifeval.letter_frequency,
    "count:count_increment_word": count_increment_word,
    "keywords:exclude_word_harder": exclude_word,
    "keywords:no_adjacent_consecutive": no_adjacent_consecutive,
    "keywords:palindrome": palindrome,
    "keywords:keyword_specific_position": keyword_position,
    "keywords:start_end": start_end,
    "first_word:first_word_answer": first_word_answer,
    "first_word:first_word_sent": first_word_sentences,
    "last_word:last_word_answer": last_word_answer,
    "last_word:last_word_sent": last_word_sentences,
    "paragraphs:paragraphs": lambda text: len(_paragraphs(text)) == 2,
    "paragraphs:paragraphs2": lambda text: len(list(filter(spoken_words, re.split(r"\n\s*\n", text)))) == 2,
    "count:counting_composition": counting_composition,
    "count:count_unique": count_unique,
    "count:lowercase_counting": lowercase_counting,
    "letters:letter_counting": letter_counting,
    "punctuation:punctuation_dot": lambda text: "." not in text,
    "punctuation:punctuation_exclamation": lambda text: "!" not in text,
    "detectable_format:square_brackets": lambda text: has_shape(text, "[]", r"(\[w\])+"),
    "detectable_format:bigram_wrapping": lambda text: has_shape(text, "<>", "(<<ww>>)+(w|<<w>>)?"),
    "detectable_format:sentence_hyphens": sentence_hyphens,
}
