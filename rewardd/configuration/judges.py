"""Reads a judge's entry in the configuration. No message here repeats an address or a key, since it goes to the log."""

import contextlib
import json
import math
import re
import urllib.request
from collections.abc import Mapping

from yarl import URL

from trainer_client.process.variables import is_inherited

from ..rewards.judge.questions import PLACEHOLDER
from ..rewards.judge.verdicts import Scale, VerdictFormat
from ..runners.functions.binding import MOST_CONCURRENCY
from ..runners.judge.entry import Judge
from ..settings import Endpoint
from .yaml_values import YamlValue

_COMMON_PARAMETERS = ("temperature", "max_tokens")
_KEYS = ("url", "model", "key_env", "headers", "concurrency", "timeout", "system", "template", "verdict", "scale")
_CONCURRENCY = 64
_TIMEOUT_SECONDS = 60.0
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)\}?")


def read_judge(name: str, value: YamlValue, environment: Mapping[str, str]) -> Judge:
    """Call it before the environment is scrubbed, which takes the key and the proxy's variables away."""
    entries = value.entries((*_KEYS, *_COMMON_PARAMETERS, "params"))
    if missing := [key for key in ("url", "model") if key not in entries]:
        example = '{url: "http://HOST:8000/v1", model: NAME}'
        raise value.mistake(f"A judge needs {' and '.join(missing)}. Write at least {example}.")
    url = _url(entries["url"])
    written = entries["headers"].entries() if "headers" in entries else {}
    headers = {key.title(): _header(key, entry, environment) for key, entry in written.items()}
    secrets = tuple(headers.values())
    if "key_env" in entries:
        variable = entries["key_env"].text("the name of the variable that holds the key, such as JUDGE_KEY")
        secrets += (_secret(entries["key_env"], variable, environment),)
        headers.setdefault("Authorization", f"Bearer {secrets[-1]}")
    scale = _scale(entries["scale"]) if "scale" in entries else None
    return Judge(
        name=name,
        url=url,
        headers=headers,
        secrets=secrets,
        proxy=_proxy(url),
        parameters=_parameters(entries),
        concurrency=_concurrency(entries["concurrency"]) if "concurrency" in entries else _CONCURRENCY,
        timeout=_timeout(entries["timeout"]) if "timeout" in entries else _TIMEOUT_SECONDS,
        system=entries["system"].text("the system message") if "system" in entries else None,
        template=_template(entries["template"]) if "template" in entries else None,
        verdict=_verdict(entries["verdict"], scale) if "verdict" in entries else VerdictFormat(scale=scale),
    )


def _url(value: YamlValue) -> URL:
    what = "an address that starts with http:// or https://, such as http://HOST:8000/v1"
    with contextlib.suppress(ValueError):
        url = URL(value.text(what))
        if url.user or url.password:
            raise value.mistake("The url holds a user or a password. Remove it, and name a variable with key_env.")
        if url.scheme in ("http", "https") and url.host:
            return url.with_path(re.sub(r"(/chat/completions|/classify)?/*$", "", url.path)).with_query(url.query)
    raise value.mistake(f"This must be {what}.")


def _header(name: str, value: YamlValue, environment: Mapping[str, str]) -> str:
    """A variable is written as $NAME or ${NAME} or, as for key_env, is the whole value."""
    text = value.text("a header's value, such as $JUDGE_KEY")
    if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and text.isascii() and text.isprintable()):
        raise value.mistake("A header's name and value must be ASCII, each on one line. Correct this one.")
    if text in environment and text.isupper():
        return _secret(value, text, environment)
    return _VARIABLE.sub(lambda variable: _secret(value, variable[1], environment), text)


def _secret(value: YamlValue, variable: str, environment: Mapping[str, str]) -> str:
    if not (key := environment.get(variable, "").strip()):
        if not re.fullmatch(r"[A-Z][A-Z0-9_]*|[a-z_]+", variable):  # It may be the key itself.
            raise value.mistake("No variable has this name. Give the name of the one that holds the key, not the key.")
        raise value.mistake(f"{variable} is not set. Export it where the service starts, or remove this line.")
    if is_inherited(variable):
        raise value.mistake(f"Every reward can read {variable}. Keep the key in another variable, such as JUDGE_KEY.")
    if not (key.isascii() and key.isprintable()):
        raise value.mistake(f"{variable} holds a line break or a character that is not ASCII. Set it to the key alone.")
    return key


def _proxy(url: URL) -> str | None:
    host = url.host or ""
    direct = Endpoint(host, 0).is_loopback or urllib.request.proxy_bypass(host)
    return None if direct else urllib.request.getproxies().get(url.scheme)


def _parameters(entries: Mapping[str, YamlValue]) -> dict[str, object]:
    given = {key: entries[key] for key in _COMMON_PARAMETERS if key in entries}
    given |= entries["params"].entries() if "params" in entries else {}
    parameters: dict[str, object] = {"model": entries["model"].text("the model's name")}
    for key, value in given.items():
        if key in ("model", "messages", "stream"):
            raise value.mistake(f"rewardd sets {key} itself. Remove it from params.")
        parameters[key] = value.plain()
        try:
            json.dumps(parameters[key], allow_nan=False)
        except (TypeError, ValueError):
            raise value.mistake("This cannot be sent as JSON. Put it in quotes.") from None
    return parameters


def _concurrency(value: YamlValue) -> int:
    what = f"a whole number from 1 to {MOST_CONCURRENCY}"
    with contextlib.suppress(ValueError):
        if 1 <= (number := int(value.text(what))) <= MOST_CONCURRENCY:
            return number
    raise value.mistake(f"This must be {what}.")


def _timeout(value: YamlValue) -> float:
    what = "a number of seconds above 0"
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(value.text(what))) < math.inf:
            return seconds
    raise value.mistake(f"This must be {what}.")


def _template(value: YamlValue) -> str:
    template = value.text("the text that the judge is sent, in quotes or after |")
    if not {"answer", "reply", "transcript"} & set(PLACEHOLDER.findall(template)):
        others = "{question}, {gold}, {rubric} and {fence}"
        raise value.mistake(f"A template needs {{answer}}, {{reply}} or {{transcript}}. It may have {others}.")
    return template


def _verdict(value: YamlValue, scale: Scale | None) -> VerdictFormat:
    what = "a regular expression, such as 'Decision: (Yes|No)', or {json: KEY}"
    if value.is_mapping and (entries := value.entries(("json",))):
        return VerdictFormat(json_key=entries["json"].text("the key that holds the verdict"), scale=scale)
    try:
        return VerdictFormat(pattern=re.compile(value.text(what)), scale=scale)
    except re.error as error:
        raise value.mistake(f"This is not a regular expression ({error}). Put it in single quotes.") from None


def _scale(value: YamlValue) -> Scale:
    what = "the lowest and the highest score, such as [1, 10]"
    with contextlib.suppress(ValueError):
        low, high = (float(element.text(what)) for element in value.elements())
        if -math.inf < low < high < math.inf:
            return Scale(low, high)
    raise value.mistake(f"This must be {what}.")
