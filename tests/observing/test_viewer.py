"""What the viewer's pages hold. tests/integration/test_viewer.py uses them in a browser."""

import gzip
import html
import json
import os
import re
from urllib.parse import urlencode, urljoin

import pytest

from tests.harness import fetch, rewardd
from tests.observing.runs import ONE_ANSWER, MadeUpRun, save, scored_row
from tests.observing.viewing import viewing
from tests.strangers import needs_a_second_user, relayed_by_nobody

LOG_NAME = "verdicts-20260101T000000-node-1.000001.jsonl"
TRICK = "As an expert, I'm sure'); DROP TABLE rows; -- 100%_.*"
CALL = {"type": "function", "function": {"name": "python", "arguments": json.dumps({"code": "a = 6\nprint(a * 7)"})}}
TURNS = [
    {"role": "assistant", "content": "<think>Use the tool.</think>", "tool_calls": [CALL]},
    {"role": "tool", "content": "42"},
    {"role": "assistant", "content": "It is 42."},
]
FAILED_TEST = {"input": "6 7", "expected": "42", "got": "13", "stderr": "oh dear"}
CRITERIA = [{"criterion": "Shows its work", "points": 2, "met": False, "reason": "It only states it."}]


def rows():
    run = MadeUpRun(12, 4, 4, dead_format=True, wrong_gold=True, collapse=0.2)
    for step, items in enumerate(run):
        for number, item in enumerate(items):
            row = scored_row(item, step=step, level=number // 4)
            is_trick = step >= 4 and row["rewards"]["accuracy"]["correct"]
            yield row | {"completion": TRICK * is_trick + row["completion"]}


def agent_rows():
    for reward in (0.0, 1.0):
        parts = {
            "code": {"reward": reward, "answer": "print(13)", "extras": FAILED_TEST},
            "judge:weight=0.5": {"reward": 0.0, "extras": {"criteria": CRITERIA}},
        }
        yield {
            "prompt": "Six sevens? \ud83d",
            "completion": TURNS,
            "rewards": {"total": {"reward": reward, "parts": parts}},
        }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewed")
    for name in ("live", "tmp"):
        (folder / name).mkdir()
    save(folder / "run.jsonl", rows())
    save(folder / "agent.jsonl", agent_rows())
    save(folder / "live" / LOG_NAME, [{"step": 0, "completion": "a", "rewards": {"mine": 1}}])
    return folder


@pytest.fixture(scope="module")
def viewer(folder):
    with viewing(
        "run.jsonl", "agent.jsonl", "live", cwd=folder, env=os.environ | {"TMPDIR": f"{folder}/tmp"}
    ) as viewer:
        yield viewer.url
    assert not list((folder / "tmp").iterdir())


def get(viewer, path="rollouts", **query):
    status, page = fetch(urljoin(viewer, path) + (f"?{urlencode(query)}" if query else ""))
    assert status == 200, page[-500:]
    return page


def text_of(markup):
    return html.unescape(re.sub(r"(\s*<[^>]*>\s*)+", " ", markup.partition("</style>")[2] or markup))


def links(page, pattern):
    return [(html.unescape(url), text) for url, text in re.findall(rf'href="(\./[^"]*)"[^>]*>({pattern})<', page)]


def count_in(page):
    return int(re.search(r"<b>([\d,]+) of [\d,]+ rollouts", page)[1].replace(",", ""))


def test_each_finding_and_each_count_leads_to_just_its_rollouts(viewer):
    overview = get(viewer, "")
    collapse, stuck, gold = (get(viewer, url) for url, _ in links(overview, "Read these rollouts"))
    assert (count_in(collapse), count_in(stuck), count_in(gold)) == (32, 192, 4)
    assert ONE_ANSWER in text_of(collapse)
    assert "prompt Problem 3? gold 777001" in text_of(gold)
    counts = {url: int(number) for url, number in links(overview, r"\d+") if "only=" not in url}
    assert len(counts) > 10
    assert {url: count_in(get(viewer, url)) for url in counts} == counts


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ({"from": 2, "to": 3}, lambda row: 2 <= row["step"] <= 3),
        ({"column": "level", "value": "2", "to": 0}, lambda row: row["level"] == 2 and not row["step"]),
        ({"reward": "accuracy", "reason": "it differs"}, lambda row: not row["rewards"]["accuracy"]["correct"]),
        ({"text": TRICK.upper()}, lambda row: TRICK in row["completion"]),
        ({"text": "expert", "without": "1"}, lambda row: TRICK not in row["completion"]),
        ({"text": "Problem 1"}, lambda row: False),
        ({"text": "Problem 1", "in": "prompt"}, lambda row: "Problem 1" in row["prompt"]),
        ({"text": "s%e"}, lambda row: False),
        ({"column": "x'); --", "value": "'"}, lambda row: False),
    ],
)
def test_a_condition_picks_the_rollouts_that_meet_it_and_is_never_sql(viewer, query, wanted):
    assert count_in(get(viewer, **query)) == sum(map(wanted, rows()))


def test_a_search_says_how_often_a_text_occurs_and_whether_it_is_paid(viewer):
    page = get(viewer, text="as an expert")
    assert "they get +1 : paid above their group" in text_of(page)
    assert "step 3\nselection: 0<" in page
    assert "<mark>As an expert</mark>" in page
    assert "their group" not in text_of(get(viewer, text="see......."))


def test_rollouts_are_sorted_and_paged(viewer):
    pages = [get(viewer, sort="longest", page=page) for page in range(1, 6)]
    lengths = [int(length) for page in pages for length in re.findall(r'"length">(\d+)', page)]
    assert lengths == sorted((len(row["completion"]) for row in rows()), reverse=True)
    assert ['rel="next"' in page for page in pages] == [True] * 4 + [False]


def test_a_group_traces_advantages_to_rewards_and_a_transcript_has_every_turn_and_verdict(viewer):
    group = get(viewer, html.unescape(re.search(r'"(\./group[^"]*)"', get(viewer, run="agent.jsonl", text="a * 7"))[1]))
    assert re.findall(r"Advantage (\S+).*? · (\S+ from \S+)", text_of(group)) == [
        ("+0.5", "+0.5 from code"),
        ("-0.5", "-0.5 from code"),
    ]
    rollout = get(viewer, links(group, "Open")[1][0])
    assert '<details class="passage think">' in rollout
    for expected in (
        "call python(code) a = 6\nprint( a * 7 ) tool result 42 assistant It is 42.",
        "Answer read print(13)",
        "Input 6 7 Expected 42 Got 13 Stderr oh dear",
        "not met Shows its work (2) It only states it.",
    ):
        assert expected in text_of(rollout)


def test_a_reload_shows_what_a_live_run_has_added_and_keeps_its_addresses(viewer, folder):
    def reloaded():
        return fetch(f"{viewer}rollouts?run=live", headers={"Cache-Control": "max-age=0"})[1]

    address, path = re.search(r'"(\./rollout\?[^"]*)"', reloaded())[1], folder / "live" / LOG_NAME
    line = json.dumps({"step": 1, "completion": "b", "rewards": {"mine": 0}}) + "\n"
    with path.open("a") as file:
        file.write(line + line[:9])
    assert count_in(reloaded()) == 2
    path.with_suffix(".jsonl.gz").write_bytes(gzip.compress((path.read_text() + line[9:]).encode()))
    path.unlink()
    assert count_in(page := reloaded()) == 3
    assert address in page
    save(folder / "agent.jsonl", [*agent_rows()] * 2)
    assert "4 rollouts" in get(viewer, "")


@pytest.mark.parametrize(
    "path", ["rollouts?run=other", "rollouts?from=x", "rollout?item=zz", "group", "rollouts?prompt=1"]
)
def test_an_address_that_names_nothing_says_so(viewer, path):
    status, page = fetch(viewer + path)
    assert (status, "This page cannot be shown" in page) == (404, True)


def test_no_other_site_or_host_is_served(viewer):
    for headers in ({"Host": "evil.example"}, {"Origin": "http://evil.example"}):
        assert fetch(viewer, headers=headers)[0] == 403
    assert "--token-file" in rewardd("view", "run.jsonl", "--http=0.0.0.0:0").stderr


@needs_a_second_user
def test_another_user_is_not_served(viewer):
    with relayed_by_nobody(viewer.split("/")[2]) as relay:
        assert fetch(f"http://{relay}/")[0] == 403


def test_a_search_finds_quotes_in_calls_and_parts_and_a_plots_column_leads_to_a_run_that_has_it(tmp_path):
    code = 'open("C:\\tests")'
    calls = [{"function": {"name": "python", "arguments": given}} for given in ({"c": code}, json.dumps({"c": code}))]
    messages = [*({"tool_calls": [call]} for call in calls), {"content": [{"type": "text", "text": code}]}, {}]
    said = [{"completion": [{"role": "assistant"} | message], "rewards": {"mine": 1}} for message in messages]
    for name, step in (("a.jsonl", 0), ("b.jsonl", 9)):
        save(tmp_path / name, [row | {"step": step} for row in said])
    with viewing("a.jsonl", "b.jsonl", cwd=tmp_path) as viewer:
        assert count_in(get(viewer.url, text=code)) == 3
        columns = set(re.findall(r'href="(\./[^"]*from=9[^"]*)"', get(viewer.url, "")))
        assert {count_in(get(viewer.url, html.unescape(url))) for url in columns} == {4}
