"""Each mistake in a configuration gives one line, with its place and its cure."""

import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardd.configuration.reading import read_configuration
from rewardd.settings import SettingsError
from tests.harness import column, items, rewardd


def read(folder, text):
    (folder / "c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_configuration(folder / "c.yaml", [], {})


def repeated(entry, count):
    """Each entry names the one before it."""
    entries = [entry.format(n=n, m=n - 1) for n in range(1, count + 1)]
    return "\n  ".join(["rewards:", "a0: &a0 {use: format}", *entries])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("reward:\n  a: accuracy", "line 1: Unknown key: 'reward'. Did you mean 'rewards'"),
        ("rewards:\n  a:\n    fallbak: [accuracy]", r"line 3 \(rewards.a\).*Did you mean 'fallback'"),
        ("rewards:\n  a: accuracy\n  a: format", "line 3.*comes twice"),
        ("rewards:\n  a: {sum: [accuracy], use: format}", "line 2.*exactly one of"),
        ("rewards:\n  a: {require: format}", "line 2.*exactly one of"),
        ("rewards:\n  a: {route: source}", "line 2.*needs cases"),
        ("rewards:\n  a: {sum: [accuracy], default: skip}", "belongs to a route"),
        ("rewards:\n  a: {route: s, cases: {x: skip}}", "scores nothing"),
        ("rewards:\n  a: {route: s, cases: {x: }}", r"rewards.a.cases.x.*must be a reward's spec"),
        ("rewards:\n  a: {sum: []}", "at least one entry"),
        ("rewards:\n  a: [format, format]", "comes twice"),
        ("rewards:\n  a: [cosine:max_len=1,length=chars]", r"rewards.a.2.*put quotes around"),
        ("rewards:\n  accuracy: format", "Choose another name"),
        ("rewards:\n  my reward: format", "cannot be a reward's name"),
        ("rewards:\n\ta: format", "line 2: this is not YAML.*Indent with spaces"),
        ("rewards: [accuracy]", "must be a mapping"),
        ("rewards:\n  a: &a {sum: [*a]}", "contain itself"),
        ("plugins:\n  mine: nowhere.py:f", "line 2.*no file"),
        ("plugins:\n  mine: nothing", "NAME=module:function"),
        ("# Nothing yet.", "is empty"),
        (b"rewards: \xff", "Save it as UTF-8"),
        ('rewards: "\\UFFFFFFFF"', "Save it as UTF-8"),
        ("rewards: " + "[" * 1000 + "]" * 1000, "line 1: Values may be nested 32 deep"),
        ("rewards:\n  a: {<<: 5}", r"line 2 \(rewards.a\): `<<` takes a mapping"),
        ("rewards:\n  a: {<<: [[]]}", "`<<` takes a mapping"),
        (repeated("a{n}: a{m}", 400), "Rewards may be nested 32 deep"),
        (repeated("a{n}: &a{n} [*a{m}]", 400), "Values may be nested 32 deep"),
        (repeated("a{n}: &a{n} [*a{m}, *a{m}]", 30), "may take 1 MiB"),
        (repeated("a{n}: &a{n} {{<<: [*a{m}, *a{m}]}}", 30), "may take 1 MiB"),
        (repeated("a{n}: [a{m}, 'a{m}:weight=2']", 30), "may have 10,000 parts"),
        ("#" * 2**21, "may take 1 MiB"),
        ("rewards:\n  a: [b]\n  b: {use: a, require: format}", r"line 3 \(rewards.b.use\): .* cycle: a -> b -> a"),
        ("plugins:\n  mine: " + "x" * 5000 + ".py:f", "no file"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_in_the_files_form(tmp_path, text, message):
    with pytest.raises(SettingsError, match=message) as raised:
        read(tmp_path, text)
    assert re.fullmatch(r".*c\.yaml.*", str(raised.value))


@pytest.mark.parametrize(
    ("rewards", "message"),
    [
        ("a: format\n  b: [a, acuracy]", r"line 3 \(rewards.b.2\): Unknown reward: 'acuracy'. Did you mean"),
        ("a: [code, acuracy]", r"line 2 \(rewards.a.2\): Unknown reward"),
        ("a: format:layout=box", r"line 2 \(rewards.a\): .*Did you mean 'boxed'"),
    ],
)
@pytest.mark.slow
def test_a_mistake_in_a_part_stops_the_service_at_start(tmp_path, rewards, message):
    (tmp_path / "c.yaml").write_text(f"rewards:\n  {rewards}")
    done = rewardd("serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", f"--config={tmp_path}/c.yaml")
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert re.search(message, line)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_with_anchors_and_keys_that_look_like_other_things(tmp_path, encoding):
    text = "rewards:\r\n  a: &a {route: s, cases: {no: format, 1.10: skip, é: format}}\r\n  b: {<<: *a, route: t}\r\n"
    rewards = read(tmp_path, text.encode(encoding)).rewards
    assert (rewards["b"].column, rewards["b"].cases) == ("t", {"no": "format", "1.10": None, "é": "format"})


def test_a_mapping_that_overrides_a_merged_key_can_be_named_again(tmp_path):
    text = "rewards:\n  a: &a {use: format}\n  b: &b {<<: *a, use: accuracy}\n  c: *b"
    assert [part.spec.text for part in read(tmp_path, text).rewards["c"].parts] == ["accuracy"]


def test_the_deepest_rewards_that_are_allowed_can_be_scored(serve, tmp_path):
    (tmp_path / "c.yaml").write_text(repeated("a{n}: {{use: a{m}, require: tag_count}}", 31))
    completion = "<think>\na\n</think>\n<answer>\nb\n</answer>"
    [result] = column(serve(f"--config={tmp_path}/c.yaml").client(), items(completion), "a31")
    assert (result.reward, result.status) == (1, "ok")


def test_a_plugins_file_is_found_beside_the_configuration(tmp_path):
    (tmp_path / "mine.py").touch()
    [plugin] = read(tmp_path, "plugins: ['mine=mine.py:f,network=true']").plugins
    assert (plugin.source, plugin.grants.network) == (str(tmp_path / "mine.py"), True)


WORDS = ["rewards", "plugins", "sum", "route", "cases", "default", "use", "require", "skip", "format", "a", "~", "''"]
TREES = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda entries: f"[{', '.join(entries)}]")
        | st.lists(st.tuples(st.sampled_from(WORDS), inner), max_size=3).map(
            lambda pairs: "{" + ", ".join(f"{key}: {value}" for key, value in pairs) + "}"
        )
    ),
)


@settings(max_examples=150)
@given(TREES, st.sampled_from(["%s", "rewards: {a: %s}", "plugins: %s"]))
def test_any_yaml_is_a_configuration_or_a_clear_mistake(tmp_path, tree, frame):
    with contextlib.suppress(SettingsError):
        assert all(combination.parts for combination in read(tmp_path, frame % tree).rewards.values())
