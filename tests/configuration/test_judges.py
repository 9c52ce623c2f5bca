"""A judge's entry in the configuration."""

import pytest

from rewardd.configuration.reading import read_configuration
from rewardd.settings import SettingsError

ENVIRONMENT = {"JUDGE_KEY": "sk-secret\n", "LC_KEY": "sk-secret", "TWO_LINES": "sk-secret\nx", "EMPTY": ""}
SOUND = {"url": "http://secret.test:8000/v1", "model": "big"}


@pytest.fixture
def read(tmp_path):
    def read_entry(**entry):
        lines = [f"    {key}: {value}" for key, value in (SOUND | entry).items() if value is not None]
        (tmp_path / "c.yaml").write_text("\n".join(["judges:", "  grader:", *lines]))
        return read_configuration(tmp_path / "c.yaml", [], ENVIRONMENT).judges["grader"]

    return read_entry


def test_an_entry_needs_only_a_url_and_a_model_and_does_not_print_its_secrets(read):
    judge = read(key_env="JUDGE_KEY")
    assert (judge.headers, judge.concurrency, judge.timeout) == ({"Authorization": "Bearer sk-secret"}, 64, 60)
    assert "secret" not in repr(judge)


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
def test_the_url_may_name_the_route_and_keeps_its_query(read, path):
    assert str(read(url=f"https://a.test{path}?version=2").url) == "https://a.test/v1?version=2"


@pytest.mark.parametrize("written", ["$JUDGE_KEY", "'${JUDGE_KEY}'", "JUDGE_KEY"])
def test_a_header_may_name_a_variable(read, written):
    judge = read(headers=f"{{api-key: {written}, X-Team: blue}}")
    assert judge.headers == {"Api-Key": "sk-secret", "X-Team": "blue"} and "secret" not in repr(judge)


def test_the_usual_proxy_variables_apply_except_to_loopback(read, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://proxy.test:3128")
    monkeypatch.setenv("no_proxy", "inside.test")
    proxies = [read(url=f"http://{host}/v1").proxy for host in ("outside.test", "inside.test", "127.0.0.1:8000")]
    assert proxies == ["http://proxy.test:3128", None, None]


@pytest.mark.parametrize(
    ("entry", "line", "message"),
    [
        ({"concurency": 3}, 5, "Did you mean 'concurrency'"),
        ({"api_key": "sk-secret"}, 5, "key_env"),
        ({"model": None}, 3, "needs model"),
        ({"url": "secret.test:8000"}, 3, "starts with http"),
        ({"url": "http://secret.test:port"}, 3, "starts with http"),
        ({"url": "http://me:secret@a.test"}, 3, "name a variable with key_env"),
        ({"key_env": "UNSET"}, 5, "UNSET is not set. Export it"),
        ({"key_env": "EMPTY"}, 5, "EMPTY is not set"),
        ({"key_env": "sk-secret"}, 5, "not the key"),
        ({"key_env": "LC_KEY"}, 5, "Every reward can read LC_KEY"),
        ({"key_env": "TWO_LINES"}, 5, "line break"),
        ({"concurrency": 0}, 5, "from 1 to"),
        ({"concurrency": "many"}, 5, "from 1 to"),
        ({"timeout": "nan"}, 5, "seconds above 0"),
        ({"template": "Is {response} right?"}, 5, "needs {answer}"),
        ({"headers": "{api-key: $UNSET}"}, 5, "UNSET is not set"),
        ({"headers": "{api-key: $LC_KEY}"}, 5, "Every reward can read LC_KEY"),
        ({"scale": "[10, 1]"}, 5, "the lowest and the highest"),
        ({"scale": 10}, 5, "the lowest and the highest"),
        ({"verdict": "{jsno: SCORE}"}, 5, "Did you mean 'json'"),
        ({"verdict": "'(Yes'"}, 5, "not a regular expression"),
        ({"params": "{stream: true}"}, 5, "sets stream itself"),
        ({"params": "{seed: 2025-01-01}"}, 5, "Put it in quotes"),
    ],
)
def test_a_mistake_gives_one_line_with_its_place_and_its_cure_and_no_secret(read, entry, line, message):
    with pytest.raises(SettingsError, match=rf"c.yaml, line {line} \(judges.grader.*{message}") as raised:
        read(**entry)
    assert "\n" not in str(raised.value) and "secret" not in str(raised.value).partition("c.yaml")[2]
