"""The spec grammar, `NAME[:key=value,...]`, and the options that every reward has."""

import difflib
import json
import math
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from .errors import SpecError

COMMON_OPTIONS = ("name", "timeout", "on_failure", "ungraded", "weight")

NAME = re.compile(r"[A-Za-z_][\w.-]*(@[0-9a-f]+)?")  # The suffix marks a function that `sandboxed` shipped.
_OPTION = re.compile(r'\s*(\w+)\s*=\s*("(?:[^"\\]|\\.)*"|\[[^\]]*\]|(?![\s"])[^,]*)\s*(?:,|\Z)')
_GRAMMAR = 'Write NAME or NAME:key=value,key=value. A value that holds a comma goes in double quotes: key="a,b".'


@dataclass(frozen=True)
class Spec:
    """A parsed spec. `text` is the spec as it was given."""

    text: str
    reward: str
    options: Mapping[str, str]  # Without the common options, which have the attributes below.
    name: str | None
    timeout: float | None
    on_failure: float | None
    ungraded: float | None
    weight: float
    null_on_failure: bool

    @property
    def label(self) -> str:
        """What a trainer logs it as: the same on every rank, and different for different specs."""
        return self.name or self.reward.partition("@")[0] + self.suffix

    @property
    def portable(self) -> str:
        """Its text, with a shipped function named as the plugin that would replay it."""
        name = self.reward.partition("@")[0]
        text = self.text.replace(self.reward, name, 1)
        return name if name != self.reward and text == f"{name}:name={name}" else text

    @property
    def suffix(self) -> str:
        """The options, in characters that every experiment tracker takes."""
        pairs = sorted(parse_options(self.text.partition(":")[2]))
        exact = "".join(f"_{key}_{value}" for key, value in pairs)
        safe = re.sub(r"[^\w.-]+", "", exact, flags=re.ASCII)
        return safe if safe == exact else f"{safe[:60]}_{zlib.crc32(exact.encode()):08x}"


@lru_cache(maxsize=1024)
def parse_spec(text: str) -> Spec:
    reward, _, rest = text.partition(":")
    if not NAME.fullmatch(reward := reward.strip()):
        raise SpecError(f"{text!r} is not a reward spec. {_GRAMMAR}")
    options: dict[str, str] = {}
    for key, value in parse_options(rest):
        if key in options:
            raise SpecError(f"{text!r} gives the option {key!r} twice. Remove one.")
        options[key] = value
    name = options.pop("name", None)
    if null_on_failure := options.get("on_failure", "").lower() in ("null", "none"):
        del options["on_failure"]
    numbers = {key: as_number(key, options.pop(key)) for key in COMMON_OPTIONS if key in options}
    if numbers.get("timeout", 1) <= 0:
        raise SpecError(f"The timeout in {text!r} must be a number of seconds above 0.")
    timeout, on_failure, ungraded = map(numbers.get, ("timeout", "on_failure", "ungraded"))
    return Spec(text, reward, options, name, timeout, on_failure, ungraded, numbers.get("weight", 1.0), null_on_failure)


def parse_options(text: str) -> Iterator[tuple[str, str]]:
    position, end = 0, len(text.rstrip())
    while position < end:
        if not (match := _OPTION.match(text, position)):
            raise SpecError(f"Cannot read the option {text[position:]!r}. {_GRAMMAR}")
        key, value = match.groups()
        try:
            yield key, json.loads(value) if value.startswith('"') else value.rstrip()
        except ValueError as error:
            raise SpecError(f"The value of {key!r} is not a JSON string ({error}). Double any backslash.") from None
        position = match.end()


def with_options(spec: str, options: Mapping[str, object]) -> str:
    """Appends options given as Python values to a spec."""
    for key, value in options.items():
        text = value if isinstance(value, str) else json.dumps(value)
        plain = re.fullmatch(r'[^\s,"\[]([^,\n\r]*[^\s,])?', text)
        spec += f"{',' if ':' in spec else ':'}{key}={text if plain else json.dumps(text)}"
    return spec


def as_number(key: str, text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise SpecError(f"The option {key!r} takes a number, not {text!r}.")


def as_flag(key: str, text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise SpecError(f"The option {key!r} takes true or false, not {text!r}.")
    return text.lower() in ("true", "1")


def unknown(what: str, given: str, valid: Iterable[str]) -> SpecError:
    names = sorted(valid)
    guess = "".join(f" Did you mean {name!r}?" for name in difflib.get_close_matches(given, names, n=1))
    return SpecError(f"Unknown {what}: {given!r}.{guess} Valid ones: {', '.join(names)}.")
