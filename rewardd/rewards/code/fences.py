"""Chooses the program in a reply. That is decided from the text alone, and never by running the candidates."""

import ast
import contextlib
import re
import textwrap
from collections.abc import Iterator

from ..reading import NoAnswer, visible
from ..reading.literals import blanked, left_open
from ..reply import Reply
from .assertions import Defining
from .problem import Language, Problem
from .stored import PARSING_ERRORS, leniently

_MOST_WEIGHED = 20  # of a reply's last fences
_STARTS_CODE = re.compile(r"^(?:from \S+ import |import |def |async def |class |@)", re.MULTILINE)
_READS_INPUT = frozenset(("input", "stdin", "open", "fileinput", "read", "readline", "read_text"))
_CPP_SIGNS = (
    r"\bmain\s*\([^;{]{0,200}\{",
    r"\b(?:cin|\w*scanf|getchar\w*|f?gets|f?read|ifstream|stdin)\b",
    r";|#include",
)


def program_in(reply: Reply, problem: Problem, prompt: object = None) -> str:
    """The last candidate that holds a program, or else the one that is most like one. Raises NoAnswer."""
    prefix = _prefix(prompt)
    reply = reply._replace(opened=reply.opened or left_open(prefix, reply.content))
    seen = visible(reply)
    candidates = _fenced(seen.body, problem.language) or _fenced(seen.text, problem.language)
    before_fences = seen.text.removeprefix(reply.opened).partition("```")[0]
    if reply.opened and seen.text.startswith(reply.opened):  # The closing mark is often the stop string.
        candidates.insert(0, (reply.opened + before_fences).partition("\n")[2])
    elif not candidates and seen.has_block and "```" not in seen.body:
        candidates.append(seen.body.lstrip(" \t"))  # A space after the tag is no indentation.
    if problem.language is Language.PYTHON and not reply.opened:
        continued = [*_continued(prefix, before_fences), *(_continued(prefix, candidates[-1]) if candidates else ())]
        candidates = continued + candidates
    programs = [_dedented(candidate) for candidate in candidates if candidate.strip()]
    if not programs:
        raise NoAnswer("no code", f"the answer has no closed block of {problem.language.title}")
    last_first = programs[: -_MOST_WEIGHED - 1 : -1]
    return max(last_first, key=lambda program: _likeness(program, problem)) if programs[1:] else programs[0]


def _prefix(prompt: object) -> str:
    """The text that the completion continues: a plain prompt, or the assistant's message with which a chat ends."""
    if isinstance(prompt, list) and prompt and isinstance(prompt[-1], dict) and prompt[-1].get("role") == "assistant":
        prompt = prompt[-1].get("content")
    return prompt if isinstance(prompt, str) else ""


def _fenced(text: str, language: Language) -> list[str]:
    fences = (
        fence for fence in blanked(text).fences if not fence.language or Language.named(fence.language) is language
    )
    return [fence.code.replace("\r\n", "\n") for fence in fences if fence.code.endswith("\n")]


def _continued(prompt: str, text: str) -> Iterator[str]:
    """The prompt's code with the text after it, if the text goes on with a function that the prompt opens."""
    if "def " not in prompt or not text.strip():
        return
    starts = [found.start() for found in _STARTS_CODE.finditer(prompt)]
    for head in (prompt[start:] for start in dict.fromkeys(starts[:3] + starts[-1:])):
        if text.startswith("  ") and not head.endswith("\n") and head.rstrip(" ").endswith(('"""', ":")):
            head += "\n"
        if tree := _parsed(head + text):
            if any(isinstance(node, Defining) and _spans(node, head) for node in tree.body):
                yield head + text
            return


def _spans(node: ast.stmt, head: str) -> bool:
    """Whether a definition starts in the prompt's code and ends after it."""
    return node.lineno <= len(head.splitlines()) and (node.end_lineno or 0) > head.count("\n")


def _dedented(program: str) -> str:
    """A block in a list is indented as a whole."""
    return textwrap.dedent(program) if program.lstrip("\n").startswith((" ", "\t")) else program


def _likeness(program: str, problem: Problem) -> tuple[bool, ...]:
    """Whether it holds a program, and then weaker signs that it is meant as one."""
    if problem.language is Language.CPP:
        has_main, reads, is_code = (re.search(sign, program) is not None for sign in _CPP_SIGNS)
        return has_main and reads, has_main, is_code
    if not (tree := _parsed(program)):
        is_meant = any(re.search(rf"\b(?:def|class) {re.escape(name)}\b", program) for name in problem.wanted)
        return False, is_meant or "input(" in program or "stdin" in program, False
    nodes = list(ast.walk(tree))
    if problem.wanted:
        defined = {node.name for node in nodes if isinstance(node, Defining)}
        defined |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        signs = [name in defined for name in problem.wanted]
    else:
        used = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load))
        signs = [any((node.id if isinstance(node, ast.Name) else node.attr) in _READS_INPUT for node in used)]
    return all(signs), any(signs), any(isinstance(node, ast.Call | ast.ImportFrom | Defining) for node in nodes)


def _parsed(program: str) -> ast.Module | None:
    with contextlib.suppress(*PARSING_ERRORS), leniently():
        return ast.parse(program)
    return None
