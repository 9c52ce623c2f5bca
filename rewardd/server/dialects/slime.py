"""slime's `--rm-url`."""

from aiohttp import web

from ..scoring import Scorer
from .labels import Labels, columns_of_label
from .single_items import SingleItems, read_body

SECONDS = 110.0  # It gives up after 120 s.


class Slime:
    """Answers with a bare number. Every key of the body is a column."""

    def __init__(self, scorer: Scorer) -> None:
        self._items = SingleItems(scorer, Labels("--label-key", sends_again=False), SECONDS)

    async def handle(self, request: web.Request) -> web.Response:
        body = await read_body(request, "response", '{"prompt": ..., "response": ..., "label": ...}')
        from_label = columns_of_label(body["label"]) if "label" in body else {}
        row = from_label | body if body.get("label") is None else body | from_label
        [summed] = await self._items.score(request, [row | {"completion": body["response"]}])
        return web.json_response(summed.score)
