"""Reads an answer and a gold as mathematics, and compares them. The first rule is to account for every word.

A text goes one way:

choose     `answers` takes one of the texts that `reading` marked, or asks `prose`, which uses `stretches` and
           `modifiers`. `golds` does so for the gold.
read       `readings` runs `choices`, `normalise`, `tokens`, `phrases`, and the parser: `structures` over `expressions`,
           with `numerals` and `units`. What that cannot read goes to `second_opinion`. The outcome is a `tree`.
compare    `matching` pairs the two readings, and `compare` walks their trees, with `equations`, `regions` and `forms`.
compute    `values` decides whether two expressions are equal, by having `evaluate` compute them at `points`.
"""
