"""SandboxFusion's routes."""

import json
import re

import pytest

from tests.harness import after, fetch
from tests.jail.escapes import RUN_CODE_KEY

# Each has the reply's status, and the status and return code of its compile_result and run_result.
REPLIES = [
    ({"code": "print(input())", "stdin": "a"}, ("Success", None, ("Finished", 0))),
    ({"code": "exit(2)", "stdin": None, "files": {}, "fetch_files": []}, ("Failed", None, ("Finished", 2))),
    ({"code": "import time; time.sleep(60)", "run_timeout": 0.1}, ("Failed", None, ("TimeLimitExceeded", None))),
    ({"code": "b'x' * 80_000_000", "memory_limit_MB": 50}, ("Failed", None, ("Finished", 1))),
    ({"code": "int main() {}", "language": "cpp"}, ("Success", ("Finished", 0), ("Finished", 0))),
    ({"code": "int main(", "language": "cpp"}, ("Failed", ("Finished", 1), None)),
    (
        {"code": "#include <regex>", "language": "cpp", "compile_timeout": 0.01},
        ("Failed", ("TimeLimitExceeded", None), None),
    ),
]


def post(server, body, **options):
    status, text = fetch(f"{server.http}/{RUN_CODE_KEY}/run_code", body, **options)
    return status, json.loads(text)


@pytest.mark.parametrize(("body", "expected"), REPLIES)
def test_replies_have_sandbox_fusions_shape(tool_server, body, expected):
    status, reply = post(tool_server, {"language": "python", "memory_limit_MB": -1, **body})
    results = [
        reply[key] and (reply[key]["status"], reply[key]["return_code"]) for key in ("compile_result", "run_result")
    ]
    assert (status, reply["files"], (reply["status"], *results)) == (200, {}, expected)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"code": "", "files": {"a": "YQ=="}}, "files and fetch_files"),
        ({"code": "", "language": "java"}, "Use python or cpp"),
        ({"code": "", "run_timeout": "long"}, "run_timeout"),
        ({"code": "#" * (2**20 + 1)}, "Send less"),
        (b"{", "truncated"),
    ],
)
def test_what_cannot_be_run_is_refused_with_the_cause(tool_server, body, message):
    status, reply = post(tool_server, body)
    assert (status, reply["status"]) == (400, "SandboxError") and message in reply["message"]


def test_the_routes_need_the_flag_and_the_key_and_refuse_a_web_page(server, tool_server):
    assert fetch(f"{tool_server.http}/{RUN_CODE_KEY}/v1/ping") == (200, '"pong"')
    urls = [f"{server.http}/{RUN_CODE_KEY}", server.http, tool_server.http, f"{tool_server.http}/wrong"]
    assert [fetch(f"{url}/run_code", {"code": "1"})[0] for url in urls] == [404] * 4
    assert post(tool_server, {"code": "1"}, headers={"Origin": "http://example.test"})[0] == 403
    assert RUN_CODE_KEY not in tool_server.log


def test_a_late_answer_is_a_504_and_the_next_try_takes_up_the_same_work(serve):
    impatient = after("from rewardd.server import run_code; run_code._SPARE_SECONDS = -19.8")
    server = serve("--run-code", command=impatient)
    url = re.search(r"endpoint is (http\S+)", server.log)[1] + "/run_code"
    statuses = []
    while 200 not in statuses and len(statuses) < 100:
        statuses.append(fetch(url, {"code": "import time; time.sleep(0.5)"})[0])
    assert set(statuses[:-1]) == {504} and statuses[-1] == 200
