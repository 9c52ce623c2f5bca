"""One request to an OpenAI-compatible server, and what its response means.

The address and the key go no further than this module. aiohttp's exceptions name the address, so their text is never
used, and whatever the server wrote is redacted before it is passed on.
"""

from __future__ import annotations

import contextlib
import email.utils
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import aiohttp
import msgspec

from .entry import Judge

_MOST_BYTES = 8 * 2**20
_QUOTED_CHARS = 160
_KEY_PIECE = 6  # Servers echo a key with its middle starred out, so a piece of this length counts as the key.

_ABOUT_THE_TEXT = re.compile(
    r"context[ _](?:length|size|window)|too (?:long|large|many tokens)|maximum (?:model |allowed )?length"
    r"|content[ _](?:filter|policy|management)|flagged|moderation",
    re.IGNORECASE,
)


class Outcome(str, Enum):
    """How a request ended. The values are a metric's labels."""

    ANSWERED = "answered"
    DECLINED = "declined"  # The server will not take this text: it is too long, or was filtered.
    REJECTED = "rejected"  # The server will not take this request, and either the text or the entry may be why.
    MISCONFIGURED = "misconfigured"
    TRANSIENT = "transient"  # Trying again may help.
    FAILED = "failed"


@dataclass(frozen=True)
class Response:
    """What came of one request."""

    outcome: Outcome
    reason: str = ""  # A fixed phrase.
    quote: str = ""  # Some of what the server wrote, fit to be shown.
    content: str = ""  # The judge's whole reply, which must not be shown.
    retry_after: float = 0.0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def detail(self) -> str:
        return f"{self.reason}: {self.quote}" if self.quote else self.reason


NO_REPLY = Response(Outcome.FAILED, "the judge did not reply in time")


class _Part(msgspec.Struct):
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class Endpoint:
    """The connections to one judge's server."""

    def __init__(self, judge: Judge, on_response: Callable[[Response], None]) -> None:
        self._judge, self._on_response = judge, on_response
        self._has_answered = False
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),  # Turns bound the requests in flight.
            timeout=aiohttp.ClientTimeout(),  # The caller keeps the deadline, on a clock that allows for suspension.
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Authorization": f"Bearer {judge.key}"} if judge.key else {},
        )

    async def ask(self, text: str) -> Response:
        response = NO_REPLY
        try:
            response = await self._post(text)
        except aiohttp.ClientSSLError:
            response = Response(Outcome.FAILED, "the judge's certificate or TLS was not accepted")
        except (aiohttp.ClientError, OSError, UnicodeError):  # The last is for a host's name that DNS cannot hold.
            response = Response(Outcome.TRANSIENT, "the connection to the judge failed")
        finally:
            self._on_response(response)
        return response

    async def close(self) -> None:
        await self._session.close()

    async def _post(self, text: str) -> Response:
        judge = self._judge
        request = {**judge.parameters, "messages": [{"role": "user", "content": text}]}
        # A redirect could take the key, and the dataset, to another host.
        async with self._session.post(judge.url, json=request, proxy=judge.proxy, allow_redirects=False) as response:
            body = bytearray()
            async for piece in response.content.iter_any():
                body += piece
                if len(body) > _MOST_BYTES:
                    return Response(Outcome.FAILED, "the judge's response is too large")
        if response.status < 300:
            return self._completion(body)
        said = body[:4000].decode(errors="replace")
        return self._error(response.status, said, _seconds(response.headers.get("Retry-After", "")))

    def _completion(self, body: bytearray) -> Response:
        try:
            completion = msgspec.json.decode(body, type=_Completion)
            choice = completion.choices[0]
        except (msgspec.DecodeError, UnicodeError, RecursionError, IndexError):
            return Response(Outcome.FAILED, "the judge's response is not a chat completion")
        self._has_answered = True
        message, usage = choice.message or _Message(), completion.usage or _Usage()
        parts = message.content or ""
        content = parts if isinstance(parts, str) else "".join(part.text for part in parts)
        outcome, reason = Outcome.ANSWERED, ""
        if choice.finish_reason == "content_filter" or message.refusal:
            outcome, reason = Outcome.DECLINED, "the judge's server filtered the text"
        elif choice.finish_reason == "length":  # Its last line may be a draft, or "SCORE: 1" cut from "SCORE: 10".
            outcome, reason = Outcome.FAILED, "the judge's reply was cut off by max_tokens"
        return Response(
            outcome,
            reason,
            quote=self._redacted(content[-4 * _QUOTED_CHARS :])[-_QUOTED_CHARS:],
            content=content,
            prompt_tokens=max(usage.prompt_tokens or 0, 0),
            completion_tokens=max(usage.completion_tokens or 0, 0),
        )

    def _error(self, status: int, said: str, retry_after: float) -> Response:
        reason, quote = f"the judge's server answered {status}", self._redacted(said)[: 2 * _QUOTED_CHARS]
        if status == 402 or (status == 429 and "insufficient_quota" in said):
            return Response(Outcome.FAILED, "the judge's quota is used up")
        if status in (408, 409, 429) or status >= 500:
            return Response(Outcome.TRANSIENT, reason, quote, retry_after=retry_after)
        if status == 401:
            return Response(Outcome.MISCONFIGURED, "its server refused the key (401). Check key_env and its variable")
        if status < 400:
            return Response(Outcome.MISCONFIGURED, f"{reason}, and redirects are not followed. Give the final url")
        if status == 413 or (status != 404 and _ABOUT_THE_TEXT.search(said)):
            outcome = Outcome.REJECTED if self._may_blame_a_parameter(said) else Outcome.DECLINED
            return Response(outcome, "the judge's server found the text too long, or filtered it", quote)
        if status in (404, 405):
            # A gateway gives a bare 404 while the server behind it is being replaced.
            if self._has_answered and "model" not in said.lower():
                return Response(Outcome.TRANSIENT, reason)
            cure = f"Check the model {self._judge.parameters['model']!r}, and the url, which often ends in /v1"
            return Response(Outcome.MISCONFIGURED, f"{reason}. {cure}", quote)
        if status == 403:  # A firewall says this of a text that looks like an attack.
            return Response(Outcome.REJECTED, "the judge's server refused the key or the text (403)")
        return Response(Outcome.REJECTED, reason, quote)

    def _may_blame_a_parameter(self, said: str) -> bool:
        """A `max_tokens` that leaves no room for any text is refused in the same words as a text that is too long."""
        names = self._judge.parameters.keys() - {"model"}
        if names & {"max_tokens", "max_completion_tokens"}:
            names |= {"completion", "max_new_tokens"}
        return any(name in said for name in names)

    def _redacted(self, text: str) -> str:
        """The text on one line, without any word that holds the address or a piece of the key."""
        url = self._judge.url
        hidden = {
            secret[start : start + _KEY_PIECE].lower()
            for secret in (self._judge.key, url.query_string)
            for start in range(max(len(secret) - _KEY_PIECE, 0) + 1)
        }
        hidden = (hidden | {url.host or "", url.path, f":{url.port}", "://", "***"}) - {""}
        return " ".join("[hidden]" if any(map(word.lower().__contains__, hidden)) else word for word in text.split())


def _seconds(retry_after: str) -> float:
    """The header gives either a number of seconds or a date."""
    with contextlib.suppress(ValueError):
        return max(0.0, float(retry_after))
    with contextlib.suppress(ValueError, OverflowError):
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0.0
