"""Reads and compares answers, as a pipeline:

locate     `locate`, with `boxes` and `sentences`: which text is the final answer. `gold` does so for the gold.
normalise  `tokens`: one spelling for each thing.
parse      `parse`, with `units`: a `tree`. `reading` holds the result for one text.
compare    `judge` picks the rule: `words`, or `compare` on trees, with `regions` and `values`, on `evaluate`.
           `symbolic` hands what the small parser does not know to math-verify and sympy.
"""
