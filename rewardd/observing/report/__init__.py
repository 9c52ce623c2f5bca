"""What a run is learning, worked out from its log or from scored files in one pass and in bounded memory.

    rows ──> run ──┬──> ledger, timeline                tallies of single results, in all and by step
                   └──> groups ──> timeline, prompts    what only a whole group shows: spread, and agreed answers

`diagnosis` then draws the findings from these, and `tables` and `page` present them.
"""
