"""Each planted fault is named, and a healthy run gets no finding, whatever its size and however its rows come."""

import itertools
import random

import pytest

from tests.observing.runs import ONE_ANSWER, TRUE_ANSWER, WRONG_GOLD, MadeUpRun, found, report_on, save, scored_row

FAULTS = {"dead_format": True, "wrong_gold": True, "collapse": 0.2}
ALL_THREE = [("collapse", "accuracy"), ("stuck", "format"), ("suspect_gold", "accuracy")]
SIZES = {
    "tiny": {"steps": 12, "prompts_per_step": 4, "group_size": 4},
    "epochs": {"steps": 30, "prompts_per_step": 8, "group_size": 4, "dataset": 24},
}
HEALTHY = {
    "plain": {},
    "multiple choice": {"options": tuple("ABCD")},
    "yes or no": {"options": ("yes", "no"), "skill": (0.5, 0.8)},
    "0 or 1": {"options": ("0", "1"), "skill": (0.5, 0.8)},
    "hard prompts": {"hard": 0.4},
    "hard choices": {"options": tuple("ABCD"), "hard": 0.2},
    "hard yes or no": {"options": ("yes", "no"), "hard": 0.1, "skill": (0.5, 0.8)},
    "easy": {"skill": (0.7, 0.97)},
    "barely solved": {"skill": (0, 0.1)},
}


def by_step(run):
    return [scored_row(item, step=step) for step, items in enumerate(run) for item in items]


def one_reward_a_call(run):
    steps = [[scored_row(item, step=step) for item in items] for step, items in enumerate(run)]
    return [row | {"rewards": {s: row["rewards"][s]}} for rows in steps for s in ("accuracy", "format") for row in rows]


def shuffled_without_steps(run):
    return [scored_row(item) for items in run for item in random.Random(0).sample(items, len(items))]


def without_prompts(run):
    return [scored_row(item | {"prompt": None}) for items in run for item in items]


LAYOUTS = [by_step, one_reward_a_call, shuffled_without_steps, without_prompts]


@pytest.fixture
def report(tmp_path):
    return lambda rows, **options: report_on(save(tmp_path / "scored.jsonl", rows), **options)


@pytest.fixture
def findings_of(tmp_path):
    """The findings of several runs, by name. One report on them all is quicker than one on each."""

    def findings(runs):
        report = report_on(*(save(tmp_path / f"{name}.jsonl", rows) for name, rows in runs.items()))
        return {name: [f for f in report["findings"] if f["run"] == f"{tmp_path}/{name}.jsonl"] for name in runs}

    return findings


@pytest.mark.parametrize("size", SIZES)
def test_three_faults_are_each_named_and_the_same_run_without_them_is_quiet(findings_of, size):
    runs = {layout.__name__: layout(MadeUpRun(**SIZES[size], **FAULTS)) for layout in LAYOUTS}
    for layout, findings in findings_of(runs).items():
        assert found({"findings": findings}) == ALL_THREE, layout
        collapse, _, gold = (finding["detail"] for finding in findings)
        assert ONE_ANSWER in collapse
        assert f"agree on '{TRUE_ANSWER}', and not on the gold '{WRONG_GOLD}'" in gold
    healthy = {layout.__name__: layout(MadeUpRun(**SIZES[size])) for layout in LAYOUTS}
    assert findings_of(healthy) == {layout: [] for layout in healthy}


@pytest.mark.parametrize(("seed", "size"), list(enumerate(SIZES)))
def test_healthy_runs_of_other_shapes_are_quiet(findings_of, seed, size):
    runs = {shape: by_step(MadeUpRun(**SIZES[size], **HEALTHY[shape], seed=seed)) for shape in HEALTHY}
    assert findings_of(runs) == {shape: [] for shape in HEALTHY}


def test_a_run_of_more_steps_than_are_kept_apart_says_when_it_collapsed(report):
    long = report(by_step(MadeUpRun(steps=1500, prompts_per_step=1, group_size=4, **FAULTS)))
    assert found(long) == ALL_THREE
    assert "from step 1,200 on" in long["findings"][0]["detail"]
    assert len(long["steps"]) == 750


@pytest.mark.parametrize("options", [tuple("ABCD"), ("yes", "no")])
def test_a_collapse_onto_one_option(report, options):
    run = MadeUpRun(group_size=4, options=options, skill=(0.5, 0.8), collapse=0.25)
    assert found(report(by_step(run))) == [("collapse", "accuracy")]


def test_a_collapse_that_the_policy_came_out_of_is_no_finding(report):
    rows = by_step(MadeUpRun(**SIZES["epochs"], skill=(0.5, 0.5), collapse=0.3))
    assert found(report(row | {"step": 29 - row["step"]} for row in reversed(rows))) == []


def test_prompts_that_are_always_or_never_solved_give_no_spread(report):
    flat = report(by_step(MadeUpRun(**SIZES["tiny"], skill=(2, 2), hard=0.5)))
    assert found(flat) == [("no_spread", "accuracy")]
    prompts = flat["prompts"]
    assert prompts["always_solved"] + prompts["never_solved"] == prompts["count"] == 48
    assert len(prompts["never"]) == prompts["never_solved"] > 10


def with_reward(rows, spec, value):
    return [row | {"rewards": row["rewards"] | {spec: value(row)}} for row in rows]


@pytest.mark.parametrize(
    ("spec", "result", "expected"),
    [
        ("overlong:max_len=9,cache=2", {"reward": 0.0}, []),
        ("mine", {"reward": 0.0, "role": "shaping"}, []),
        ("tag_count", {"reward": 1.0}, []),
        ("overlong:max_len=9,cache=2", {"reward": -1.0}, ["stuck"]),
        ("mine", {"reward": 0.0}, ["stuck"]),
        ("mine", {"reward": None, "status": "skipped"}, ["skipped"]),
        ("mine", {"reward": None, "status": "bad_input", "detail": "no gold"}, ["bad_input"]),
    ],
)
def test_a_reward_that_never_varies_is_a_finding_unless_it_may_rest(report, spec, result, expected):
    rows = with_reward(by_step(MadeUpRun(**SIZES["tiny"])), spec, lambda row: result)
    assert found(report(rows)) == [(kind, spec) for kind in expected]


def test_a_reward_that_dies_during_the_run_is_named_with_the_step(report):
    rows = by_step(MadeUpRun(**SIZES["epochs"]))
    stuck, drop = report(with_reward(rows, "format", lambda row: {"reward": float(row["step"] < 20)}))["findings"]
    assert stuck["detail"].startswith("format is stuck at its floor of 0 from step 20 on")
    assert drop["detail"].startswith("format fell from 1 to 0, and stayed down from step 20 on")


def with_fall(steps, *, routed, sources="b"):
    """Three datasets that are solved four times in five, but for some `sources` in some steps."""
    chance, rows = random.Random(0), []
    for step, source, _ in itertools.product(range(60), "abc", range(8)):
        result = {"reward": float(chance.random() < (0.06 if source in sources and step in steps else 0.8))}
        task = result | {"case": source, "parts": {"accuracy": result}} if routed else result
        rows.append({"step": step, "prompt": f"{step}{source}", "data_source": source, "rewards": {"task": task}})
    return rows


def test_a_drop_names_its_case_and_step_unless_it_is_general_or_over(findings_of):
    runs = {
        "case": with_fall(range(35, 60), routed=True),
        "dataset": with_fall(range(35, 60), routed=False),
        "general": with_fall(range(35, 60), routed=False, sources="abc"),
        "over": with_fall(range(25, 45), routed=True),
    }
    drops = {
        name: [(f["reward"], f.get("case"), f["step"]) for f in findings if f["kind"] == "drop"]
        for name, findings in findings_of(runs).items()
    }
    assert drops == {
        "case": [("task", "b", 35)],
        "dataset": [("task", "b", 35)],
        "general": [("task", None, 35)],
        "over": [],
    }


@pytest.mark.parametrize("seed", range(3))
def test_a_short_dip_that_is_long_over_is_no_drop(report, seed):
    chance = random.Random(seed)
    skills = [0.05 if 20 <= step < 30 else 0.7 for step in range(60) for _ in range(16)]
    rows = [
        {"step": n // 16, "group": n // 4, "rewards": {"mine": float(chance.random() < skill)}}
        for n, skill in enumerate(skills)
    ]
    assert report(rows)["findings"] == []


def test_a_fall_after_a_rise_is_a_drop(report):
    chance = random.Random(0)
    skills = [step / 70 if step < 60 else 0.4 for step in range(90) for _ in range(32)]
    rows = [
        {"step": n // 32, "group": n // 4, "rewards": {"mine": float(chance.random() < skill)}}
        for n, skill in enumerate(skills)
    ]
    assert [(finding["kind"], finding["step"]) for finding in report(rows)["findings"]] == [("drop", 60)]


def test_many_rollouts_that_are_cut_off_are_named_by_any_sign_of_it(findings_of):
    rows = by_step(MadeUpRun(**SIZES["epochs"]))
    unclosed = {"accuracy": {"reward": 0.0, "reason": "the think block is never closed"}}

    def with_sign(sign, every=3, start=0):
        return [row | sign if n % every == 0 and row["step"] >= start else row for n, row in enumerate(rows)]

    runs = {
        "reason": with_sign({"rewards": unclosed}),
        "column": with_sign({"finish_reason": "length"}, start=20),
        "text": with_sign({"completion": "<think>But wait"}),
        "message": with_sign({"completion": [{"role": "assistant", "reasoning_content": "But wait", "content": ""}]}),
        "few": with_sign({"finish_reason": "length"}, every=25),
    }
    kinds = {name: [(f["kind"], f.get("step")) for f in findings] for name, findings in findings_of(runs).items()}
    always = [("truncated", None)]
    assert kinds == {"reason": always, "column": [("truncated", 20)], "text": always, "message": always, "few": []}


def test_one_dead_dataset_among_healthy_ones_is_named(report):
    rows = [row | {"source": "abc"[n // 4 % 3]} for n, row in enumerate(by_step(MadeUpRun(**SIZES["epochs"])))]
    rows = with_reward(
        rows, "accuracy", lambda row: {"reward": 0.0} if row["source"] == "b" else row["rewards"]["accuracy"]
    )
    broken_down = report(rows, by="source")
    assert [(f["kind"], f["reward"], f["case"]) for f in broken_down["findings"]] == [("stuck", "accuracy", "b")]
    assert [entry["value"] for entry in broken_down["by"] if entry["mean"] == 0] == ["b"]


@pytest.mark.parametrize(("faults", "expected"), [(FAULTS, ["collapse", "suspect_gold"]), ({}, [])])
def test_a_users_function_need_not_say_which_answer_it_read(report, faults, expected):
    rows = by_step(MadeUpRun(**SIZES["tiny"], **faults))
    rows = [row | {"rewards": {"mine": row["rewards"]["accuracy"]["reward"]}} for row in rows]
    assert found(report(rows)) == [(kind, "mine") for kind in expected]


def test_in_a_large_run_the_groups_that_agree_by_luck_are_listed_and_are_no_finding(report):
    large = report(by_step(MadeUpRun(steps=40, prompts_per_step=32, group_size=4, mistakes=2)))
    assert found(large) == []
    assert large["prompts"]["agreed"][0]["agreeing"] == 4


def test_answers_agree_however_they_are_typeset(report):
    spellings = [r"\frac{1}{4p^2}", r"\dfrac{1}{4 p^{2}}", r"\frac{1}{4p^2}.", r"$\tfrac{1}{4p^2}$"]
    rows = [{"prompt": "p", "rewards": {"accuracy": {"reward": 0, "answer": answer}}} for answer in spellings]
    [suspect] = report(by_step(MadeUpRun(**SIZES["tiny"])) + rows)["prompts"]["suspect"]
    assert (suspect["answer"], suspect["agreeing"]) == (spellings[0], 4)
