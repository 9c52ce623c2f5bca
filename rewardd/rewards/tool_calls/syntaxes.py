"""Reads the calls of a turn. Each model family's syntax is an entry in `_SYNTAXES`."""

import contextlib
import json
import re
from collections.abc import Callable

from ..json_values import Json, NotJson, parse, unique
from ..reading import Segment, SegmentKind
from ..reading.controls import CALL_CLOSINGS, CALL_OPENINGS
from ..reading.literals import blanked
from .calls import ARGUMENT_KEYS, NotACall, ToolCall, Untyped, call_of, named_call
from .notation import Notation

_NAME = r"(?P<name>[\w.-]{1,200})"
_OPENINGS = re.compile(rf"(?:\s*(?:{'|'.join(map(re.escape, CALL_OPENINGS))}))+\s*")
_CLOSINGS = re.compile(rf"(?:[\s;,]|```|{'|'.join(map(re.escape, CALL_CLOSINGS))})*")
_PYTHON_CALL = re.compile(rf"\s*{_NAME}\(")
_QWEN_ARGUMENT = re.compile(r"\s*<parameter=([^<>\n]{1,100})>\n?(.*?)\n?</parameter>", re.DOTALL)
_GLM_ARGUMENT = re.compile(r"\s*<arg_key>([^<\n]*)</arg_key>\s*<arg_value>(.*?)</arg_value>", re.DOTALL)
_DECODER = json.JSONDecoder()

_KEYS = "|".join((*ARGUMENT_KEYS, "kwargs", "action_input", "tool_input"))
_IS = r"""["']? ?:\s*"""
_TEXT = r"""(?:"(?:[^"\\\n]|\\.){0,300}"|'[^'\n]{0,300}')"""
_TO_A_KEY = rf"""\s*(?:["']?\w{{1,30}}{_IS}(?:{_TEXT}|\w{{1,20}}),\s*){{0,4}}["']?"""  # past a few plain members
_NAMED = rf"(?:(?:\w{{1,9}}_)?name|tool|function|action){_IS}{_TEXT}"
_KEYWORD_CALL = r"[\w.-]{1,200}\(\s*(?:\w+ ?=(?!=)|\)|\{\")"
# What is a call though no token marks it: JSON, a Python list, ReAct, and what is left where tokens were skipped.
_UNMARKED = re.compile(
    r"(?<![^}\n](?![\[{\nct]))(?:"  # This spares most places a try of each alternative.
    rf"""(?:\[\s*)?\{{(?:(?={_TO_A_KEY}{_NAMED}){_TO_A_KEY}(?:{_KEYS}){_IS}"""
    rf"""|{_TO_A_KEY}(?:function(?:_call)?{_IS}\{{\s*"(?:name|arguments)"|"""
    rf"""(?:{_KEYS}){_IS}\{{(?=(?s:.{{0,2000}}?)\}},\s*"name": ?")))"""
    rf"""|\[\s*{_KEYWORD_CALL}|\A\s*{_KEYWORD_CALL}(?=(?s:.*)(?<=\))\s*\Z)|\n{_KEYWORD_CALL}(?=.*(?<=\))\s*\Z)"""
    r"""|(?:\A\s*|(?<=[}\n]))[\w.-]{1,200}(?:\{"|\[ARGS\])|\{(?<=\w\{)(?<!boxed\{)"[^"\n]{1,100}":|\[ARGS\]"""
    r"""|\A\s*\[[\w.-]{2,200}\([^\n]{1,2000}\)\]\s*\Z|\bcall:[\w.-]{1,200}\{|\nAction Input:|to=functions\.)"""
)
# The tags of a call whose opening is missing or misspelled.
_CALL_TAG = re.compile(r"</?(?:tool_(?:call|code|name)|function_call|arg_key)s?[\s>]|<parameter=", re.IGNORECASE)


def calls_in(segments: list[Segment]) -> list[ToolCall | None]:
    """The calls that a turn's text makes, with None for each stretch that looks like a call and cannot be read."""
    calls, fenced = list[ToolCall | None](), list[ToolCall | None]()
    for kind, text in segments:
        if kind is SegmentKind.CALL:
            calls += _marked(text)
        elif kind is SegmentKind.PROSE or kind is SegmentKind.RESULT:
            found = _unmarked(text) or [None] * bool("<" in text and _CALL_TAG.search(blanked(text).text))
            calls += (
                found if kind is SegmentKind.PROSE else [None] * len(found)
            )  # A made-up result makes no right call.
        for language, code, *_ in blanked(text).fences if kind is SegmentKind.FENCE else ():
            code = code.strip()
            if language.startswith("tool_c") or (_UNMARKED.match(code) and (language != "python" or code[0] == "[")):
                fenced += _marked(code)
            elif language == "json":
                fenced += _unmarked(code)
    # A fence that holds nothing but a call makes that call, unless it only shows one that is made elsewhere.
    return calls + [call for call in fenced if call not in calls]


def _marked(text: str) -> list[ToolCall | None]:
    """All of the text must be calls, and the tokens around them. The last token is often the stop string."""
    notation, calls = Notation(text), list[ToolCall | None]()
    while notation.at < len(text) and calls[-1:] != [None]:
        notation.take(_OPENINGS)
        calls += _next_calls(notation) or [None]
        notation.take(_CLOSINGS)
    return calls


def _unmarked(text: str) -> list[ToolCall | None]:
    notation, calls = Notation(text), list[ToolCall | None]()
    while calls[-1:] != [None] and (found := _UNMARKED.search(text, notation.at)):
        notation.at = found.end() - len(found[0].lstrip())
        calls += _next_calls(notation) or [None]
    return calls


def _next_calls(notation: Notation) -> list[ToolCall]:
    """Empty if the syntax is not known, or if some of it cannot be read."""
    with contextlib.suppress(NotACall, NotJson):
        for opening, read in _SYNTAXES:
            if found := notation.take(opening):
                return read(found.groupdict().get("name", ""), notation)
    return []


def _json(notation: Notation) -> Json:
    start = notation.at
    try:
        _, notation.at = _DECODER.raw_decode(notation.text, start)
        return parse(notation.text[start : notation.at])  # This is strict, and limits the depth.
    except (ValueError, RecursionError):
        raise NotACall("it is not JSON") from None


def _json_calls(name: str, notation: Notation) -> list[ToolCall]:
    value = _json(notation)
    return [call_of(entry) for entry in (value if isinstance(value, list) and value else [value])]


def _json_arguments(name: str, notation: Notation) -> list[ToolCall]:
    return [named_call(name, _json(notation))]


def _python_list(name: str, notation: Notation) -> list[ToolCall]:
    def call() -> ToolCall:
        if not (found := notation.take(_PYTHON_CALL)):
            raise NotACall("the list holds something else than calls")
        return ToolCall(found["name"], notation.members("=", ")"))

    return notation.listed(call, "]")


def _tagged(argument: re.Pattern[str]) -> Callable[[str, Notation], list[ToolCall]]:
    def read(name: str, notation: Notation) -> list[ToolCall]:
        arguments = iter(lambda: notation.take(argument), None)
        return [ToolCall(name, unique([(found[1], Untyped(found[2])) for found in arguments]))]

    return read


# How each syntax opens, with the function's name if that comes first, and what reads the rest.
_SYNTAXES: list[tuple[re.Pattern[str], Callable[[str, Notation], list[ToolCall]]]] = [
    (re.compile(opening), read)
    for opening, read in (
        (r"(?=\{|\[\s*\{)", _json_calls),  # Qwen 2.5 and 3, Llama, and a message's parsed call
        (r"\[(?=\s*[\w.-]+\()", _python_list),  # BFCL, and Llama's lists
        (rf"{_NAME}\(", lambda name, notation: [ToolCall(name, notation.members("=", ")"))]),  # Olmo
        (rf"call:{_NAME}\{{", lambda name, notation: [ToolCall(name, notation.members(":", "}"))]),  # Gemma
        (rf"<function={_NAME}>\s*(?=\{{)", _json_arguments),  # Llama's other syntax
        (rf"<function={_NAME}>", _tagged(_QWEN_ARGUMENT)),  # Qwen3-Coder, Qwen 3.5 and later, Nemotron
        (rf"to=(?:functions\.)?{_NAME}[^\n]{{0,200}}?<\|message\|>\s*", _json_arguments),  # gpt-oss
        (rf"function<｜tool▁sep｜>{_NAME}\s*```(?:json)?\s*", _json_arguments),  # DeepSeek V3
        (rf"{_NAME}<｜tool▁sep｜>\s*", _json_arguments),  # DeepSeek V3.1
        (rf"{_NAME}(?:(?:\[CALL_ID\]\w+)?\[ARGS\]|(?=\{{))\s*", _json_arguments),  # Mistral
        (rf"{_NAME}(?=\s*(?:<arg_key>|</tool_call>))", _tagged(_GLM_ARGUMENT)),  # GLM
    )
]
