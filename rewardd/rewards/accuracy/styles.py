"""Other scorers' verdicts, faults included. These are frozen: people compare runs by them."""

import functools
from typing import Literal

from trainer_client.contract.results import Result

from ..definition import Unusable, paid, unpaid
from ..reply import Reply, first_one_line_block

Style = Literal["trl", "verl", "open-r1", "r1-v"]


@functools.cache
def version_notices(style: Style | None) -> tuple[str, ...]:
    """Says so if the installed math-verify is not the one with which the style's scorer runs."""
    from importlib.metadata import version

    imitated = "0.5.2" if style == "open-r1" else "0.9.0"
    if not style or (installed := version("math-verify")) == imitated:
        return ()
    return (
        f"style={style} imitates a scorer that runs with math-verify {imitated}, but the service has {installed}, so "
        f"some verdicts will differ. For the same verdicts, install math-verify=={imitated} where the service runs.",
    )


def styled(style: Style, reply: Reply, solution: object) -> Result:
    from .verify import ANCHORED, EXPRESSIONS, LATEX, extract, verified  # only a fork server loads math-verify

    if not isinstance(solution, str | int | float):
        raise Unusable(f"with a style, the gold must be text or a number, not a {type(solution).__name__}")
    text, gold_text = reply.content, str(solution)
    if style == "r1-v":
        answer = extract(text)
        sides = [(first_one_line_block(side, reply.tags), side) for side in (text, gold_text)]
        said, wanted = ((whole if block is None else block).strip() for block, whole in sides)
        right = verified(answer, extract(gold_text)) or said == wanted
    elif style == "verl":
        answer = extract(text, EXPRESSIONS, LATEX)
        right = verified(extract(f"\\boxed{{{gold_text}}}", LATEX), answer)
    else:
        if not (gold := extract(gold_text, first_only=style == "open-r1")):
            raise Unusable(f"style={style} cannot parse the gold. Put it between $ signs, or drop the style")
        answer = extract(text, ANCHORED[style], first_only=True)
        right = verified(gold, answer)
    # The answer is shown as the text that was parsed, because str() of a sympy value can raise or hang.
    read = next((entry for entry in answer if isinstance(entry, str)), "")
    return paid(read) if right else unpaid("differs from the gold" if answer else "no answer was found", read)
