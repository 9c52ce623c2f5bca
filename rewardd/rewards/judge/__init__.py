"""The parts of `judge` and `reward_model` that need no network.

reward     Decides what a served model is asked about an item.
criteria   Reads a rubric that is graded criterion by criterion.
openers    Recognises text that announces an answer and gives none.
questions  What the judge is shown, and how the policy's text is fenced in it.
verdicts   Reads the judge's reply.
"""
