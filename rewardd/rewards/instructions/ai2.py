"""The constraints that Ai2's and NVIDIA's training sets add to IFEval's. The parameters have the datasets' names."""

import itertools
import re
from collections.abc import Callable, Iterator

from . import ifeval
from .arguments import Count, Position, Relation, Text
from .prose import occurrences, parts_between, sentences, tokens, whole_word, words


def copy(text: str, prompt_to_repeat: Text) -> bool:
    return text.lower() == prompt_to_repeat.strip().lower()


def copying_multiple(text: str, prompt_to_repeat: Text, N: Position) -> bool:
    copies = parts_between(text, "******")
    return len(copies) == N and all(copy(part, prompt_to_repeat) for part in copies)


def copy_span(text: str, prompt_to_repeat: Text, n_start: Count, n_end: Count) -> bool:
    return copy(text, prompt_to_repeat[n_start:n_end])


def repeat_phrase(text: str, phrase: Text, small_n: Count) -> bool:
    wanted = phrase.split()
    runs = [run.split() for run in _runs(text, wanted[0], wanted[-1])]
    return len(runs) == small_n and all(
        len(run) == len(wanted) and sum(map(str.__ne__, run, wanted)) == 1 for run in runs
    )


def _runs(text: str, first: str, last: str) -> Iterator[str]:
    """The stretches of each line that go from one word to the next occurrence of another."""
    opening, closing = whole_word(first), whole_word(last)
    for line in text.split("\n"):
        position = 0
        while (start := opening.search(line, position)) and (end := closing.search(line, start.end())):
            position = end.end()
            yield line[start.start() : position]


def word_once(text: str, keyword: Text) -> bool:
    return occurrences(text, keyword) == 1


def count_increment_word(text: str, keyword1: Text, keyword2: Text) -> bool:
    return occurrences(text, keyword1) == 1 and occurrences(text, keyword2) == 2


def exclude_word(text: str, keyword: Text) -> bool:
    return f" {keyword.strip()} " not in text


def no_adjacent_consecutive(text: str) -> bool:
    initials = (word[0] for word in text.lower().split())
    return not any(a.isalpha() and b.isalpha() and ord(b) == ord(a) + 1 for a, b in itertools.pairwise(initials))


def palindrome(text: str) -> bool:
    return any(token[0].isalnum() and token == token[::-1] for token in tokens(text.lower()))


def keyword_position(text: str, keyword: Text, n: Position, m: Position) -> bool:
    return any(tokens(sentence)[m - 1 : m] == [keyword.strip()] for sentence in sentences(text)[n - 1 : n])


def start_end(text: str) -> bool:
    found = tokens(text.lower())
    return len(found) > 1 and found[0] == found[-1]


def first_word_answer(text: str, first_word: Text) -> bool:
    wanted = tokens(first_word.lower())
    return tokens(text.lower())[: len(wanted)] == wanted


def first_word_sentences(text: str, first_word: Text) -> bool:
    return all(first_word_answer(sentence, first_word) for sentence in sentences(text))


def last_word_answer(text: str, last_word: Text) -> bool:
    wanted = _without_punctuation(last_word)
    return _without_punctuation(text)[-len(wanted) :] == wanted


def _without_punctuation(text: str) -> list[str]:
    return re.sub(r"[^\w\s]", "", text.lower()).split()


def last_word_sentences(text: str, last_word: Text) -> bool:
    return all(last_word_answer(sentence, last_word) for sentence in sentences(text))


def two_paragraphs_by_stars(text: str) -> bool:
    return ifeval.number_paragraphs(text, 2)


def two_paragraphs_by_blank_lines(text: str) -> bool:
    return sum(filled for filled, _ in itertools.groupby(bool(line.strip()) for line in text.split("\n"))) == 2


def counting_composition(text: str, n_sent: Position, n_words: Position) -> bool:
    paragraphs = parts_between(text, "***")
    return len(paragraphs) == 3 and all(
        len(found) == n_sent and all(len(tokens(sentence)) == n_words for sentence in found)
        for found in map(sentences, paragraphs)
    )


def count_unique(text: str) -> bool:
    found = tokens(text)
    return len(set(found)) == len(found)


def lowercase_counting(text: str, N: Count) -> bool:
    return sum(map(str.islower, words(text))) <= N


def letter_counting(text: str, N: Count, relation: Relation) -> bool:
    return relation.holds(len(re.findall("[a-zA-Z]", text)), N)


def no_dot(text: str) -> bool:
    return "." not in text


def no_exclamation(text: str) -> bool:
    return "!" not in text


def square_brackets(text: str) -> bool:
    return all(word.startswith("[") and word.endswith("]") for word in text.split())


def bigram_wrapping(text: str) -> bool:
    """A last word that has no partner is free."""
    found = text.split()
    pairs = list(zip(found[::2], found[1::2], strict=False))
    return bool(pairs) and all(first.startswith("<<") and second.endswith(">>") for first, second in pairs)


def sentence_hyphens(text: str) -> bool:
    joined = re.split(r"(?<=[.!?])-", text)
    return not re.search(r"\s-|-\s", text) and all(len(sentences(part)) == 1 for part in joined)


CHECKS: dict[str, Callable[..., bool]] = {
    "copy:copy": copy,
    "copy:copying_simple": copy,
    "copy:copying_multiple": copying_multiple,
    "new:copy_span_idx": copy_span,
    "copy:repeat_phrase": repeat_phrase,
    "keywords:word_once": word_once,
    "keywords:word_count_different_numbers": ifeval.keyword_frequency,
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
    "paragraphs:paragraphs": two_paragraphs_by_stars,
    "paragraphs:paragraphs2": two_paragraphs_by_blank_lines,
    "count:counting_composition": counting_composition,
    "count:count_unique": count_unique,
    "count:lowercase_counting": lowercase_counting,
    "letters:letter_counting": letter_counting,
    "punctuation:punctuation_dot": no_dot,
    "punctuation:punctuation_exclamation": no_exclamation,
    "detectable_format:square_brackets": square_brackets,
    "detectable_format:bigram_wrapping": bigram_wrapping,
    "detectable_format:sentence_hyphens": sentence_hyphens,
}
