"""match: the final answer as text, with no mathematics."""

import contextlib
import json
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from trainer_client.contract.descriptions import GOLD_FIELD, Role
from trainer_client.contract.results import Result

from .answers import final_answer
from .definition import Definition, Unusable, paid, unpaid
from .json_values import Json, NotJson, comparable, json_answer, parse, stored
from .options import PassFail
from .probes import Probe, Probes, Remark, Sample, worthless
from .reading import visible
from .reply import Reply

_DIFFERS = "differs from the gold"
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:an?|the)\b")
_TWINS = str.maketrans(dict.fromkeys("‐‑‒–—−", "-") | dict.fromkeys("‘’ʼ′", "'") | dict.fromkeys("“”„″«»「」", '"'))
_TYPE = re.compile(r"\\(?:text(?:bf|it|rm|tt)?|math(?:rm|bf|it)|mbox|emph)\s*\{((?:[^{}\\]|\\.)*)\}")
_ESCAPE = re.compile(r"\\([&%$#_{}])|\\[ ,;:]|\\q?quad\b|(?<=[\w.}])~(?=[\w\\])")
_ACCENTS = dict(zip("`'^~\"=cHvr", "\u0300\u0301\u0302\u0303\u0308\u0304\u0327\u030b\u030c\u030a", strict=True))
_ACCENTED = re.compile(r"""\\([`'^~"=]|[cHvr](?=\{))(?:\{([a-zA-Z])\}|([a-zA-Z]))""")
# A closing ! or ? is a full stop only after a word, since `5!` is not 5. A ? also needs a title that is a question.
_WRAPPED = re.compile(
    r"""(["'`$]|\*{1,3})(?P<inside>.+)\1|\\\((?P<formula>.+)\\\)|(?P<stopped>.+)(?:(?<!\.)[.。]|(?<=[^\W\d]{2})!)"""
    r"|(?P<asked>(?:wh\w+|how|is|are|do|does|can) .+)\?"
)
_MOST_WRAPPINGS = 8
_LIST_AS_TEXT = re.compile(r"""\[\s*['"].*['"]\s*\]""", re.DOTALL)


class MatchOptions(PassFail, frozen=True, kw_only=True):
    """How the answer and the gold are compared."""

    how: Literal["exact", "squad", "f1", "json"] = "exact"


def match(reply: Reply, options: MatchOptions, solution: Json) -> Result:
    if options.how == "json":
        values = [comparable(gold) for gold in _values(solution)]
        answer, value = json_answer(reply)
        return paid(answer) if comparable(value) in values else unpaid(_DIFFERS, answer)
    normalised = _exact if options.how == "exact" else _squad
    texts = _texts(solution)
    golds = [normalised(gold) for gold in texts]
    # A gold may be long, or may itself read like a statement, as the title "Love Is the Answer" does.
    if normalised(body := visible(reply).body) in golds:
        return paid(body.strip())
    answer = final_answer(reply, texts[0]).text
    if (said := normalised(answer.replace("\\ ", " "))) in golds:  # In a box, a space may be written as in LaTeX.
        return paid(answer)
    # A stated answer ends at its first full stop, which may be that of "St. Louis".
    line = body[body.rfind(answer) :].partition("\n")[0]
    if line.startswith((answer + ".", answer + "!")) and normalised(line) in golds:
        return paid(line)
    if options.how == "f1" and (best := max(_f1(said, gold) for gold in golds)):
        return Result(best, answer=answer, reason="shares only some words with the gold" if best < 1 else "")
    return unpaid(_DIFFERS, answer)


def _exact(text: str) -> str:
    """Without case and wrapping, and with one spelling for look-alike characters and for LaTeX's escapes."""
    if "\\" in text or "~" in text:
        text = _ACCENTED.sub(lambda accent: (accent[2] or accent[3]) + _ACCENTS[accent[1]], text)
        text = _ESCAPE.sub(lambda escape: escape[1] or " ", _TYPE.sub(r"\1", _TYPE.sub(r"\1", text)).replace("--", "-"))
    # A raised digit keeps a mark, or 10² would be 102.
    text = unicodedata.normalize("NFKC", re.sub("(?=[⁰¹²³⁴-⁹])(?<![⁰¹²³⁴-⁹])", "^", text.translate(_TWINS)))
    text = " ".join(text.casefold().split())
    for _ in range(_MOST_WRAPPINGS):
        if not (wrapped := _WRAPPED.fullmatch(text)):
            break
        text = wrapped[wrapped.lastgroup or 0].strip() or text
    return text


def _squad(text: str) -> str:
    """A text of which nothing would be left, such as the choice "A", keeps its articles, or else its punctuation."""
    bare = text.lower().translate(_NO_PUNCTUATION)
    return " ".join(_ARTICLE.sub(" ", bare).split() or bare.split() or text.split())


def _f1(said: str, gold: str) -> float:
    ours, theirs = Counter(said.split()), Counter(gold.split())
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def _target(solution: Json) -> Json:
    """Takes off verl's wrapping, which an HTTP trainer's label holds as JSON text."""
    wrapped = solution
    if isinstance(solution, str) and solution.startswith("{"):
        with contextlib.suppress(NotJson):
            wrapped = parse(solution)
    return wrapped["target"] if isinstance(wrapped, dict) and "target" in wrapped else solution


def _texts(solution: Json) -> list[str]:
    target = _target(solution)
    golds = target if isinstance(target, list) else [target]
    if any(isinstance(gold, list | dict) for gold in golds):
        raise Unusable('the gold must be text, a list of texts, or {"target": [...]}. For other values set how=json')
    # pandas turns a column of whole numbers into floats.
    golds = [*golds, *(int(gold) for gold in golds if isinstance(gold, float) and gold.is_integer())]
    if texts := [str(gold) for gold in golds if gold is not None and str(gold).strip()]:
        return texts
    raise Unusable("the gold is empty")


def _values(solution: Json) -> list[Json]:
    """A list of JSON texts holds the accepted values. Any other list is itself the value."""
    listed = solution["target"] if isinstance(solution, dict) and solution.keys() == {"target"} else solution
    if isinstance(listed, list) and listed and all(isinstance(entry, str) for entry in listed):
        with contextlib.suppress(NotJson):
            return [parse(str(entry)) for entry in listed]
    return [stored(solution, "the gold")]


def _right(sample: Sample[MatchOptions]) -> str:
    solution = sample.fields["solution"]
    return sample.laid_out(json.dumps(_values(solution)[0]) if sample.options.how == "json" else _texts(solution)[0])


def _wrong(sample: Sample[MatchOptions]) -> Iterator[Probe]:
    yield from worthless(sample)
    yield Probe("a wrong answer", sample.laid_out('"xyzzy"'))


def _remarks(sample: Sample[MatchOptions]) -> Iterator[Remark]:
    solution = sample.fields["solution"]
    if sample.options.how != "json" and isinstance(solution, str) and _LIST_AS_TEXT.fullmatch(solution):
        yield Remark("the gold is a list stored as text, so only all of that text matches", "Store it as a list.")


MATCH = Definition(
    name="match",
    role=Role.CORRECTNESS,
    function=match,
    options=MatchOptions,
    fields=(GOLD_FIELD,),
    probes=Probes(right=_right, wrong=_wrong, remarks=_remarks),
)
