"""One request to a model's server, and what its status means.

The address and the key go no further than this module. aiohttp's exceptions name the address, so their text is never
used, and whatever the server wrote passes through `quote` before it is shown.
"""

import contextlib
import email.utils
import re
import time
from collections.abc import Callable, Sequence

import aiohttp
import msgspec

from ...rewards.judge.questions import ChatTurn
from .apis import CHAT, CLASSIFY, Api
from .entry import Judge
from .responses import NO_REPLY, Ending, ModelResponse

_MOST_BYTES = 8 * 2**20
_ERROR_BYTES = 600
_QUOTED_CHARS = 600
_SECRET_PIECE = 6  # Servers echo a key with its middle starred out, so a piece of this length counts as the key.

# Waiting cures most 429s. These two it does not, so they go to the experiment like any other 4xx.
_LASTING_429 = re.compile("request too large|insufficient_quota", re.IGNORECASE)
_CURES = {
    "temperature": "Set `temperature: null` in its entry, which leaves it out",
    "max_tokens": "Lower `max_tokens` in its entry, or replace it with `params: {max_completion_tokens: N}`",
}


class _ErrorCode(msgspec.Struct):
    code: int | str | None = None


class _ErrorBody(msgspec.Struct):
    error: _ErrorCode | None = None


class ModelEndpoint:
    """The connections to one model's server."""

    def __init__(self, judge: Judge, on_response: Callable[[ModelResponse], None]) -> None:
        self._judge, self._on_response = judge, on_response
        self._has_answered = False
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),  # Turns bound the requests in flight.
            timeout=aiohttp.ClientTimeout(),  # The caller keeps the deadline, on a clock that allows for suspension.
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Content-Type": "application/json", **judge.headers},
        )
        url, path = judge.url, judge.url.path.rstrip("/")
        self._urls = {api.what: url.with_path(api.route(path)).with_query(url.query) for api in (CHAT, CLASSIFY)}
        hidden = {
            secret[start : start + _SECRET_PIECE]
            for secret in (*url.query.values(), *(word for text in judge.secrets for word in text.split()))
            for start in range(max(len(secret) - _SECRET_PIECE, 0) + 1)
        }
        hidden |= {url.host or "", f":{url.port}", "://", "***", *(route.path for route in self._urls.values())}
        self._hidden = re.compile("|".join(map(re.escape, hidden - {""})), re.IGNORECASE)

    async def post(self, api: Api, messages: Sequence[ChatTurn]) -> ModelResponse:
        response = NO_REPLY
        try:
            response = await self._post(api, messages)
        except aiohttp.ClientSSLError:
            response = ModelResponse(Ending.FAILED, "the judge's certificate or TLS was not accepted")
        except (aiohttp.ClientError, OSError, UnicodeError):  # The last is for a host's name that DNS cannot hold.
            response = ModelResponse(Ending.TRANSIENT, "the connection to the judge failed")
        finally:
            self._on_response(response)
        return response

    def quote(self, text: str) -> str:
        """The text's end on one line, without any word that holds the address or a piece of a secret."""
        words = text[-2 * _QUOTED_CHARS :].split()
        return " ".join("[hidden]" if self._hidden.search(word) else word for word in words)[-_QUOTED_CHARS:]

    async def close(self) -> None:
        await self._session.close()

    async def _post(self, api: Api, messages: Sequence[ChatTurn]) -> ModelResponse:
        judge = self._judge
        parameters = {key: value for key, value in {**api.defaults, **judge.parameters}.items() if value is not None}
        request = msgspec.json.encode({**parameters, "messages": messages})
        # A redirect could take the key, and the dataset, to another host.
        async with self._session.post(
            self._urls[api.what], data=request, proxy=judge.proxy, allow_redirects=False
        ) as response:
            received = bytearray()
            async for piece in response.content.iter_any():
                received += piece
                if len(received) > _MOST_BYTES:
                    return ModelResponse(Ending.FAILED, "the judge's response is too large")
        body, status = bytes(received), response.status
        if status < 300:
            try:
                if not (error := msgspec.json.decode(body, type=_ErrorBody).error):
                    answer = api.read(body, parameters)
                    self._has_answered = True
                    return answer
            except (msgspec.DecodeError, UnicodeError, RecursionError, IndexError):
                return ModelResponse(Ending.FAILED, f"the judge's response is not {api.what}")
            # OpenRouter has already sent 200 when the model behind it fails.
            status = int(str(error.code)) if re.fullmatch(r"[45]\d\d", str(error.code)) else 502
        return self._error(status, body[:_ERROR_BYTES].decode(errors="replace"), response.headers.get("Retry-After"))

    def _error(self, status: int, said: str, retry_after: str | None) -> ModelResponse:
        reason = f"the judge's server answered {status}"
        if status < 400:
            return ModelResponse(Ending.MISCONFIGURED, reason, cure="Give the final url: redirects are not followed")
        # A gateway gives a bare 404 while the server behind it is being replaced.
        is_moving = status in (404, 405) and self._has_answered and "model" not in said.lower()
        if status in (408, 409) or status >= 500 or is_moving or (status == 429 and not _LASTING_429.search(said)):
            return ModelResponse(Ending.TRANSIENT, reason, said, retry_after=_seconds(retry_after or ""))
        return ModelResponse(Ending.REJECTED, reason, said, cure=self._cure(status, said))

    def _cure(self, status: int, said: str) -> str:
        if status == 401:
            return "It refused the key. Check key_env and headers, and their variables"
        if status in (404, 405):
            return f"Check the model {self._judge.parameters['model']!r}, and the url, which often ends in /v1"
        return next((cure for name, cure in _CURES.items() if name in said), "")


def _seconds(retry_after: str) -> float:
    """The header gives either a number of seconds or a date."""
    with contextlib.suppress(ValueError):
        return max(0.0, float(retry_after))
    with contextlib.suppress(ValueError, OverflowError):
        return max(0.0, email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0.0
