"""Reads an answer and a gold as mathematics, and compares them. The first rule is to account for every word.

A text goes one way:

choose     `extraction` takes the value out of the answer's text, with `verdicts`, or with `prose`, which uses
           `stretches` and `modifiers`. `golds` does so for the gold.
read       `readings` runs `choices`, `normalise`, `tokens`, `phrases`, and the parser: `structures` over `expressions`,
           with `numerals`, `units` and `algebra`. The outcome is a `tree`.
compare    `matching` pairs the two readings, and `compare` walks their trees, with `equations`, `regions` and `forms`.
           A gold that is no mathematics is `spelled`.
compute    `values` decides whether two expressions are equal, by having `evaluate` compute them at `points`.
"""
