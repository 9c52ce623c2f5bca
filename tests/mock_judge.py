"""An OpenAI-compatible server on loopback whose replies a test scripts, for the tests and the benchmarks."""

import asyncio
import json
import re
import socket
import threading
from collections import defaultdict
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    seconds: float = 0.0
    gate: threading.Event | None = None  # The reply waits for it.


HANG_UP = Reply(None)


def says(content, finish_reason="stop", tokens=(100, 7), **how):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return Reply({"choices": [choice], "usage": {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}}, **how)


def classifies(*probs):
    return Reply({"data": [{"index": 0, "probs": probs}], "usage": {"prompt_tokens": 30}})


def fails(status, message="", code=None, **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Reply({"error": {"message": message, "code": code}}, status, headers)


def is_harmless(text):
    return "What is 1 + 1?" in text


def answer_in(text):
    found = re.search(r"<(answer-\w+)>\n(.*)\n</\1>", text, re.DOTALL)
    return found[2] if found else text


def honest(text):
    """It agrees if the answer holds the gold."""
    gold = re.search(r"Reference answer:\n(.*)", text)
    return says(f"I compared them.\nVERDICT: {'YES' if gold and gold[1] in answer_in(text) else 'NO'}")


@dataclass
class Request:
    time: float
    headers: dict
    body: dict

    @property
    def text(self):
        return self.body["messages"][-1]["content"]


class MockJudge:
    """`reply` takes a request's text and returns a Reply. `script` overrides it for one answer."""

    def __init__(self):
        self.reset()
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=2048)
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def reset(self):
        self.reply, self.requests, self._scripts = honest, [], defaultdict(list)
        self.in_flight = self.most_in_flight = 0

    def script(self, answer, *replies):
        """The replies come in turn, and the last is repeated."""
        self._scripts[answer] = list(replies)

    def about(self, answer):
        return [request for request in self.requests if answer_in(request.text) == answer]

    async def _handle(self, http):
        request = Request(self._loop.time(), dict(http.headers), await http.json())
        self.requests.append(request)
        script = self._scripts[answer_in(request.text)]
        reply = script.pop(0) if len(script) > 1 else script[0] if script else self.reply(request.text)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(reply.seconds)
            while reply.gate and not reply.gate.is_set():
                await asyncio.sleep(0.005)
        finally:
            self.in_flight = max(self.in_flight - 1, 0)
        if reply is HANG_UP:
            http.transport.abort()
        text = reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
        return web.Response(text=text, status=reply.status, headers=reply.headers, content_type="application/json")

    async def _start(self):
        application = web.Application(client_max_size=2**25)
        application.router.add_post("/v1/chat/completions", self._handle)
        application.router.add_post("/classify", self._handle)
        self._runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.SockSite(self._runner, self._socket, backlog=2048).start()

    def __enter__(self):
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *exception):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
