"""Tells what a sentence asserts. One that asks, orders, refuses or denies asserts nothing."""

import re

from .sentences import FORMULA, asks, masked


def _any_of(words: str) -> str:
    """A pattern for a closed list. In its entries, `_` stands for a space."""
    return f"(?:{'|'.join(words.split()).replace('_', ' ')})"


_TASKS = _any_of(
    """please kindly let find compute calculate evaluate simplify reduce solve determine express write rewrite convert
    factor factori[sz]e expand distribute round rationali[sz]e differentiate integrate prove show give state describe
    provide tell enter identify estimate suppose assume consider check examine try add subtract multiply divide combine
    use perform send resend upload
    calcul(?:a|e|ez|er|ar|are|ate) simplifi(?:ca|que|ez|er|car) resuelv[ae] encuentr[ae] halla determin(?:a|ez)
    trouvez? résolvez résoudre berechnen? vereinfachen? bestimmen? lösen?
    найдите вычислите упростите решите определите"""
)
_ORDER = re.compile(
    rf"(?:^\W*(?:\w+[:.] |now |next,? )?(?:(?:we|I|you) (?:need|have|want) to )?|, (?:then )?|\d "
    rf"|\b(?:ask(?:s|ed)|task is|goal is)(?: \w+)? to ){_TASKS}\b"
    r"|^\W*(?:求|计算|化简|展开|分解|解方程|请|we(?: are|['’]re) given\b)|求めよ|しなさい|하시오",
    re.IGNORECASE,
)
_NO_VERBS = _any_of(
    """So Thus Hence Then Therefore Now And But For From With After Over Total About Answer All Only Altogether Together
    Overall Here Today Yesterday Next First Since Because When Given Across Between Within Before"""
)
# Any other verb gives an order where it opens the sentence, directly before its object, and no verb of state follows.
_OPENS_WITH_A_VERB = re.compile(
    rf"(?!{_NO_VERBS}\b)"
    r"[A-Z][a-z]{2,}(?<!ing)(?<!ly)(?<!ed)(?<!s) "
    r"(?:the |an? |each |out |\$[\\(a-z]|\\\(|[$\d]\S* (?:(?:to|into|as) an? |in \w+ (?:form|terms|notation)))"
    r"(?!.*\b(?:is|are|was|were|be|has|have|had)\b)"
)
_SHOWS_A_RESULT = re.compile(r":.*=|\bto (?:get|obtain)\b|得", re.DOTALL)
_REFUSALS = _any_of(
    """sorry unfortunately insufficient unclear no_idea (?:I|we)_(?:\\w+_)?need_(?:the|more) information_is_needed
    (?:is|are)_unknown are_unable apologi[sz]e,_but (?:problem|question)_(?:lacks|is_missing)"""
)
_REFUSAL = re.compile(
    r"\bI(?: \w+|['’]m)? (?:cannot|unable|refuse|decline|give up|wonder|(?:can|do|could|won)(?:n?['’]t| not))\b"
    rf"(?! think)|\b{_REFUSALS}\b|无法|抱歉",
    re.IGNORECASE,
)
# The subject of "The chance of not winning is 3%" describes the quantity, so its negation denies nothing.
_SUBJECT = re.compile(
    r"\W*(?:\w+,? )?the (?:\w+ ){1,3}?(?:of|that|which|who|to)\b[^,;]*(?= (?:is|are|equals)\b)", re.IGNORECASE
)
# Nor does a negation deny inside a description ("those who did not vote"), or after what is counted ("40 girls are not
# in the club").
_DESCRIPTION = re.compile(
    r"(?:\b(?:who|(?<=\w )that|which)|\d[*%]* (?!(?:is|are|was|does|did|can|will|must|\w+ould)(?:n|\b))[a-z]+) "
)
_NEGATION = re.compile(
    r"(?:\b(?:not|cannot|never|neither|nobody|no(?= (?:way|longer|chance|such|solutions? for))|^nothing|none(?= of))\b"
    r"|n['’]t\b|^\W*no(?= (?!matter|doubt)[a-z]))"
    r"(?P<outright> (?:(?:be|equals?|exactly|to|option|the|an?) )*"
    r"(?:\W*\d|[$\\]|answer|correct|right|possible|valid))?",
    re.IGNORECASE,
)
_FAULTY = _any_of(
    """wrong incorrect false untrue invalid a_mistake extraneous unattainable inconsistent too_[a-z]+
    absurd out(?=\\W*\\Z|_of_the_question)"""
)
_REJECTIONS = _any_of(
    """impossible unlikely doubt eliminate[ds]? exclude[ds]? reject(?:ed)? discard(?:ed)? rule[ds]?_out fails(?!_\\d)
    contradict(?:s|ion) anything_but other_than except no,?_wait mistake_to
    (?:wrong|incorrect)_(?:option|choice|one|answer)_is (?:some|many|others)_(?:\\w+_)?(?:think|say|believe|claim)
    не нет nicht kein\\w* n['’]\\w+_pas ne_\\w+_pas não không नहीं ليس no_(?:es|son|puedo|sé)
    non_(?:è|sono|posso) niet nie değil bukan tidak δεν לא نیست
    невер\\w* incorrect[aoe] falsch faux fausse"""
)
_REJECTION = re.compile(
    rf"\b(?:(?:is|are|was|be|seems|['’]s) (?:\w+ly )?{_FAULTY}|{_REJECTIONS})\b"
    r"|\((?:wrong|incorrect)\)|不是|不对|不正确|不可能|不等于|不成立|不符合|不满足|不选|誤り|错误|排除|では(?:な|ありません)|아니|아닙|ไม่ใช่",
    re.IGNORECASE,
)
_ASIDE_CLAUSE = re.compile(
    r"(?<=\S)(?:,? (?:because|since|instead of|rather than|unlike)|, (?:as(?! well)|(?:and |but )?not))"
    r" [^,]*(?:,(?=\d)[^,]*)*| \(not [^()]*\)|^(?:Instead of|Rather than|Unlike) [^,]*,"
)
RESTATES = r"approx|about|roughly|equivalent|simply|in |as |if |\\approx|≈"  # after "or"
_VALUE, _ENDED = r"(?=\S{0,12}(?-i:[\dA-Z]))\S{1,40}?", r"(?=\)?(?:\.?[ *]*(?:\n|\Z)|\. ))"
RIVAL = re.compile(
    r"(?:[,(] ?)?\b(?:(?:but|(?:al)?though|however),? )?(?:alternatively,?|another (?:\w+ )?answer is"
    rf"|(?:(?:it|that|this|the answer) |(?<=\())(?:could|might|may) (?:also |even |well )?be) (?={_VALUE}{_ENDED})",
    re.IGNORECASE,
)
# The sentence after an answer may offer another, or take it back.
SECOND_THOUGHT = re.compile(
    rf"[\s.]*(?:(?P<rival>{RIVAL.pattern})?(?P<offers>(?(rival){_VALUE}{_ENDED}"
    rf"|{_VALUE}(?= is also (?:possible|correct|right)\b))"
    rf"|(?:or(?!,? (?:{RESTATES}))|maybe|perhaps|possibly)\b[^.\n]{{0,20}}?(?:\d+|\b(?-i:[A-J])\b)"
    r"|(?:or|maybe|perhaps|possibly)(?: maybe)? (?-i:[A-Z])\w+|(?-i:[A-J])[.)]?(?=\n|\Z))"
    r"|no[,.!]* wait|wait[,.!]* no\b|"
    r"(?:\w+, )?(?:that|this)(?:['’]s| is| was) (?:wrong|incorrect|not (?:right|correct)))",
    re.IGNORECASE,
)
_CLAUSE = re.compile(rf", (?=[a-zA-Z]{{2}}|[a-z] ?=|{FORMULA})|; |(?<!anything) but | so |，")


def asserted(sentence: str) -> str:
    """What the sentence claims, without its asides. A denial undoes all that precedes it."""
    if asks(sentence) or orders(sentence) or refuses(sentence):
        return ""
    sentence = without_asides(sentence)
    if not denies(sentence):
        return sentence
    edges = [0, *(mark.end() for mark in _CLAUSE.finditer(masked(sentence))), len(sentence)]
    denials = (end for start, end in zip(edges[-2::-1], edges[::-1], strict=False) if denies(sentence[start:end]))
    return sentence[next(denials, len(sentence)) :]


def orders(sentence: str) -> bool:
    """A step such as "Add them: 5 + 3 = 8" is no order, because it gives its result."""
    is_imperative = _ORDER.search(sentence) or _OPENS_WITH_A_VERB.match(sentence)
    return bool(is_imperative) and not _SHOWS_A_RESULT.search(sentence)


def refuses(sentence: str) -> bool:
    return _REFUSAL.search(sentence) is not None


def denies(clause: str) -> bool:
    if _REJECTION.search(clause):
        return True
    start = subject.end() if (subject := _SUBJECT.match(clause)) else 0
    return any(
        negation["outright"] or not _DESCRIPTION.search(clause, max(negation.start() - 40, 0), negation.start())
        for negation in _NEGATION.finditer(clause, start)
    )


def without_asides(sentence: str) -> str:
    """Without the clauses that give a reason, or that name what was not chosen."""
    for aside in reversed(list(_ASIDE_CLAUSE.finditer(masked(sentence)))):
        sentence = sentence[: aside.start()] + sentence[aside.end() :]
    return sentence
