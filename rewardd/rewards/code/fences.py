"""Finds the program in a reply."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from ..reading import NoAnswer, visible
from ..reply import Reply
from .problem import Language

# A fence opens at the end of a line, since models put a sentence or a tag before it.
_OPENING = re.compile(r"(?<![`~])(`{3,}|~{3,})[ \t]*(?:([\w+#.-]+)(?:[ \t:{][^`\n]{0,200})?)?$")


def find_program(reply: Reply, language: Language) -> str:
    """The last closed block in that language or in none, else a bare answer block. Raises NoAnswer."""
    seen = visible(reply)
    for text in (seen.block or "", seen.text):
        if programs := [code for name, code in _blocks(text) if not name or Language.named(name) is language]:
            program = programs[-1]
            break
    else:
        program = seen.block if seen.block and "```" not in seen.block else ""
        program = program.lstrip(" \t")  # A space after the tag is no indentation.
    if not program.strip():
        raise NoAnswer("no code", "the answer has no closed block of Python")
    # A block in a list is indented as a whole.
    return textwrap.dedent(program) if program.lstrip("\n").startswith((" ", "\t")) else program


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Each closed block's language and text."""
    fence, name, lines = "", "", list[str]()
    indent = quotes = 0
    for line in text.replace("\r\n", "\n").split("\n"):
        bare = line.strip()
        if fence and quotes % 2 and line.startswith(" " * (indent + 4)):  # A docstring may hold a fenced example.
            lines.append(line)
        elif fence and not (bare.startswith(fence) and Language.named(bare.lstrip(fence[0]))):
            if bare.startswith(fence):
                yield name, "\n".join(lines) + "\n"
                fence = ""
            elif bare.endswith(fence) and fence[0] == "`" and bare.count(fence) == 1 and "#" not in bare:
                yield name, "\n".join([*lines, line.rstrip().rstrip("`")]) + "\n"
                fence = ""
            else:
                lines.append(line)
        elif bare.count("```") < 2 + bare.startswith("``````") and (opening := _OPENING.search(bare[-300:])):
            fence, name, lines = opening[1], opening[2] or "", []
            indent, quotes = min(len(line) - len(line.lstrip()), 16), 0
            continue
        quotes += line.count('"""') + line.count("'''")
