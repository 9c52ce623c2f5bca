"""A process scores many calls, so what its caches hold must not bear on a verdict."""

from rewardd.rewards.maths.arithmetic import WorkBudget
from rewardd.rewards.maths.readings import read
from rewardd.rewards.maths.values import Values


def test_a_comparison_counts_the_same_work_when_its_values_are_remembered(monkeypatch):
    spent = []
    monkeypatch.setattr(WorkBudget, "spend", lambda self, work: spent.append(work))
    gold, answer = read(r"\sin(34 q) + \frac{q}{977}").tree, read(r"2 \sin(17 q) \cos(17 q) + q / 977").tree
    assert Values().equal(gold, answer)
    cold = spent.copy()
    assert Values().equal(gold, answer)
    assert cold
    assert spent == cold * 2
