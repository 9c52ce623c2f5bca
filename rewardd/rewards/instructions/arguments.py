"""The types of constraints' arguments. A row's values are checked against them before any reply is looked at."""

from enum import Enum
from typing import Annotated

from msgspec import Meta

Text = Annotated[str, Meta(pattern=r"\S")]  # A blank keyword would occur in every reply.
Texts = Annotated[list[Text], Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0)]
Position = Annotated[int, Meta(ge=1)]

# What langdetect can answer. No reply could be in any other language.
_LANGUAGES = """
    af ar bg bn ca cs cy da de el en es et fa fi fr gu he hi hr hu id it ja kn ko lt
    lv mk ml mr ne nl no pa pl pt ro ru sk sl so sq sv sw ta te th tl tr uk ur vi zh-cn zh-tw zh
"""
Language = Annotated[str, Meta(pattern=f"^({'|'.join(_LANGUAGES.split())})$")]


class Bound(Enum):
    LESS_THAN = "less than"
    AT_LEAST = "at least"

    def holds(self, count: int, bound: int) -> bool:
        return count < bound if self is Bound.LESS_THAN else count >= bound
